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
    wm_arena arena;
};

/* Whether the plan's precision serves a row with half this squared norm. */
bool wm_predictor_trusts(const wm_predictor *predictor, double half);
/* Roughly the cycles that all the sums of one row take. */
double wm_prediction_cycles(const wm_predictor *predictor);

#endif
