/* What Newton's method and proximal Newton have in common: the step, the Hessian and the direction.
 *
 * The direction solves (ridge + slope X'DX) direction = -gradient, where D holds the rows'
 * curvatures. The ridge is 1, from the penalty, or a little damping for a free intercept.
 */
#ifndef WM_LINEAR_SYSTEM_H
#define WM_LINEAR_SYSTEM_H

#include "linear/fit.h"

typedef struct {
    wm_fit *fit;
    wm_request smoothing; /* the slope, prox_weight and band that every pass is made with */
    double *center_v;     /* X'alpha at the prox centers, if there is a prox_weight */
    double l1_weight;     /* of the L1 penalty, which is 1 in the end */
    double *gradient, *direction;
    double imbalance;         /* the sum of the sizes of the free intercepts' gradients */
    wm_move_sums moves;       /* of the last step */
    double stale;             /* rows whose curvature has drifted from the Hessian's */
    double *hessian, *factor; /* X'DX, and the system's Cholesky factor; NULL until they pay */
    bool rebuild;             /* the Hessian cannot be updated, and must be summed anew */
    double factored; /* how many rows had curvature when the factor was made; 0 if there is none */
    double *residual, *search, *product, *preconditioner; /* of conjugate gradients */
    double cg_cycles; /* spent on conjugate gradients since the last factor */
    bool easy;        /* their last solve was short: see EASY_CG_STEPS */
} wm_system;

/* All these return false if the call has been stopped. */

/* Moves the rows' margins by this step along the last direction, after any other `stages`. Sets
 * their betas and curvatures, and the fit's v. `memory` is as in wm_line_point. */
bool wm_take_step(wm_system *system, int64_t stages, double step, double memory);
/* Allocates the Hessian and its factor. */
bool wm_hold_hessian(wm_system *system);
/* Brings a held Hessian up to date. */
bool wm_update_hessian(wm_system *system);
/* Factors the present system, to precondition later ones, unless the last factor will serve. */
bool wm_keep_factor(wm_system *system);
/* Sets the direction from the gradient: exactly, or by conjugate gradients to CG_RESIDUAL. */
bool wm_solve_system(wm_system *system);

/* line_search.c: moves w along the direction and returns the step, or 0 if none helps. `descent` is
 * the derivative at step 0. The rows are left with the direction, for wm_take_step. */
double wm_search_line(const wm_system *system, double descent);

#endif
