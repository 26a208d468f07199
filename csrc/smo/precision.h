/* The precision of the gradient: how wrong rounding has made it, and when to do better. */
#ifndef WM_PRECISION_H
#define WM_PRECISION_H

#include "base/select.h"
#include "smo/kkt.h"

/* A solve only ever moves down this list. */
typedef enum {
    WM_ALL_FLOAT32, /* kernel values are computed in float32 */
    WM_MIXED,       /* they are float64, but rows far from the margin still hold float32 ones */
    WM_ALL_FLOAT64
} wm_stage_of_precision;

typedef struct {
    wm_stage_of_precision stage;
    bool may_refine;
    int recomputations;   /* of the whole gradient, in WM_ALL_FLOAT64 */
    bool *holds_float32;  /* by index */
    double float32_error; /* of a residual, estimated from a sample */
    double float32_bias;  /* the fraction of that which may follow the coefficients' signs */
    /* float64's error follows from c^2 K(x, x): by index, in all, and summed over all moves. */
    double *load, total_load, moved_load, largest_diagonal;
    wm_term *support; /* this and the rest are working memory */
    wm_keyed *keyed;
    int64_t *positions;
    double *residuals;
} wm_accuracy;

void wm_accuracy_init(wm_accuracy *accuracy, wm_arena *arena, int64_t most_rows, bool may_refine);
/* Follow wm_compute_gradient and wm_scale_gradient. */
void wm_reset_errors(wm_accuracy *accuracy, const wm_gradient *gradient);
void wm_scale_errors(wm_accuracy *accuracy, const wm_gradient *gradient);
/* Counts the error of a move that has been made. `diagonal` is the size of K(x, x) for its row. */
void wm_count_move(wm_accuracy *accuracy, const wm_smo_problem *problem, wm_term move,
                   double diagonal);
void wm_measure_float32_error(wm_accuracy *accuracy, wm_gradient *gradient);
double wm_float64_error(const wm_accuracy *accuracy);
/* The violation to work towards in the present precision. */
double wm_reachable_tolerance(const wm_accuracy *accuracy, const wm_smo_problem *problem,
                              double tolerance);

/* Called when the solver has ended with all rows active. If the outcome cannot be trusted, this
 * makes the gradient more exact and returns true, and the solver must go on. If it can do no
 * better, it may change the outcome to WM_ROUNDING_LIMIT. */
bool wm_refine_gradient(wm_accuracy *accuracy, wm_gradient *gradient, const wm_kkt *kkt,
                        double tolerance, wm_outcome *outcome);

#endif
