/* What the linear solvers need to know of a loss. */
#ifndef WM_LOSS_H
#define WM_LOSS_H

#include "linear/tuning.h"
#include "simd/simd.h"

typedef struct {
    wm_loss_shape shape;  /* what the solvers minimise: see KINK_CLEARANCE */
    wm_loss_shape stated; /* what the certificate evaluates */
    wm_loss_functions functions;
    /* The second derivative of the loss, over curvature / cost. Infinite where it has kinks. */
    double slope;
} wm_linear_loss;

wm_linear_loss wm_loss_of(const wm_linear_settings *settings);

/* Rows begin .. end - 1, and the padding after them. begin is a multiple of WM_PAD. */
wm_loss_rows wm_slice(const wm_loss_rows *rows, int64_t n_outputs, int64_t begin, int64_t end);

/* The feasible beta nearest to this one. */
WM_INLINE double wm_clip_beta(const wm_loss_shape *shape, double target, double beta) {
    const double edge = shape->two_sided ? shape->high : target * shape->high;
    const double other_edge = shape->two_sided ? shape->low : 0;
    return wm_fclip(beta, wm_fmin(edge, other_edge), wm_fmax(edge, other_edge));
}

/* One row's clearance, as in wm_loss_functions. For the hinges only. */
WM_INLINE double wm_clearance(const wm_loss_shape *shape, double target, double margin,
                              double beta) {
    const double residual = target - margin;
    const double excess = shape->two_sided ? fabs(residual) - shape->epsilon : target * residual;
    const bool bounded = (beta == shape->low) | (beta == shape->high);
    const double at_bound = bounded ? copysign(1, beta) * residual - shape->epsilon : 0;
    return beta == 0 ? -excess : at_bound;
}

#endif
