/* The precision of the gradient: how far rounding may have moved each residual, and what to do
 * about it. docs/certificate.md explains the whole.
 *
 * Every row has a worst-case bound on the error of its residual. A row is in doubt if an error that
 * large could bring it to the margin. Those rows and the support vectors are computed again in
 * float64. The others satisfy the optimality conditions, and add nothing to either objective,
 * whatever their errors are. */
#ifndef WM_PRECISION_H
#define WM_PRECISION_H

#include "smo/kkt.h"

/* A solve makes one or more attempts, each a descent followed by a check. The states are:
 *
 *   float32, attempt 0   Most solves end here.
 *   float32, later       The check failed narrowly. A small move from the recomputed residuals adds
 *                        only a small error, so float32 can correct its own answer.
 *   float64, any attempt All residuals have been recomputed, and kernel values are float64.
 *
 * The precision is the gradient's, and never goes back to float32 within a problem. */
typedef struct {
    bool may_switch; /* to float64 */
    int attempt;
    double *error; /* by index; it does not cover the moves below */
    /* Of the moves since wm_update_errors: their number, and the sum of abs(move) times the size
     * in that row's wm_row_bounds. */
    double n_moves, travel;

    /* The rest is measured or estimated. It steers the solver, and proves nothing. */
    double largest_change; /* of a residual, when rows were last recomputed */
    /* Typical errors follow from c^2 K(x, x): by index, in all, and summed over all moves. */
    double *load, total_load, moved_load, largest_diagonal;

    wm_term *support; /* this and the rest are working memory */
    int64_t *positions;
    double *residuals;
} wm_accuracy;

void wm_accuracy_init(wm_accuracy *accuracy, wm_arena *arena, int64_t most_rows, bool may_switch);
/* These go with wm_compute_gradient, wm_scale_gradient and wm_adopt_gradient. */
void wm_reset_errors(wm_accuracy *accuracy, const wm_gradient *gradient);
void wm_scale_errors(wm_accuracy *accuracy, const wm_gradient *gradient, double scale);
void wm_adopt_errors(wm_accuracy *accuracy, const wm_gradient *gradient);
/* Counts moves that have been applied to the gradient. */
void wm_count_moves(wm_accuracy *accuracy, const wm_gradient *gradient, wm_terms moves);

/* The error that float64 typically leaves in a residual. */
double wm_float64_noise(const wm_accuracy *accuracy);
/* The violation that this attempt should work towards. */
double wm_attempt_goal(const wm_accuracy *accuracy, const wm_gradient *gradient, double tolerance);

/* All rows must be active for the functions below, and this one comes first. */
void wm_update_errors(wm_accuracy *accuracy, const wm_gradient *gradient);
/* The largest violation that the exact residuals can have. */
double wm_worst_violation(const wm_accuracy *accuracy, const wm_gradient *gradient);
/* The largest error of a row in doubt. */
double wm_largest_doubt(const wm_accuracy *accuracy, const wm_gradient *gradient,
                        const wm_kkt *kkt);

/* Recomputes in float64 the residuals of the support vectors and of the rows in doubt, which
 * without a wm_kkt are all rows. True if it did, which outdates the wm_kkt; false if that would
 * halve no error. */
bool wm_recompute_rows(wm_accuracy *accuracy, wm_gradient *gradient, const wm_kkt *kkt);
/* Moves to the next state, after an attempt that ended with this outcome and failed its check.
 * `recomputed` says if that check changed any residual. False if no further attempt would help. */
bool wm_next_attempt(wm_accuracy *accuracy, wm_gradient *gradient, wm_outcome outcome,
                     double tolerance, bool recomputed);

#endif
