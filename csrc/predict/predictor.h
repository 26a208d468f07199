/* The inside of a wm_predictor. */
#ifndef WM_PREDICTOR_H
#define WM_PREDICTOR_H

#include "kernel/panel.h"

struct wm_predictor {
    wm_expansion expansion;
    wm_kernel_plan plan;
    wm_row_store store;
    wm_extent extent;
    int64_t n_panels;
    wm_panel *panels;
    int64_t coef_stride; /* 1, or n_outputs padded to the vector length */
    int64_t strip;       /* coef is [coef_stride / strip][vectors][strip] */
    void *coef;
    bool float64; /* of coef and the sums */
    /* For each sum, its coefficients' sizes times their vectors'. NULL if float64 was asked for. */
    double *weights;
    wm_arena arena;
};

/* Whether the plan's precision serves a row with half this squared norm. */
bool wm_predictor_trusts(const wm_predictor *predictor, double half);
/* Times a sum's weight, this bounds how far that sum of such a row is from its float64 value. */
double wm_decision_error(const wm_predictor *predictor, double half, int64_t n_stored);
/* For n listed rows, or the first n if the list is NULL: writes their sums to `out`, or if that is
 * NULL, their entries of wm_find_winners. */
wm_status wm_predict_rows(const wm_predictor *predictor, const wm_matrix *X, const int64_t *list,
                          int64_t n, const wm_control *control, double *out, int32_t *winners);
/* Roughly the cycles that all the sums of one row take. */
double wm_prediction_cycles(const wm_predictor *predictor);

/* The number of the sum that decides between two classes. It is positive for the lower one. */
WM_INLINE int64_t wm_pair_of(const wm_expansion *model, int64_t a, int64_t b) {
    const int64_t low = wm_min(a, b), high = wm_max(a, b);
    return low * (2 * model->n_classes - low - 3) / 2 + high - 1;
}

#endif
