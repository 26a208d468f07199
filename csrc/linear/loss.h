/* What the linear solvers need to know of a loss. */
#ifndef WM_LOSS_H
#define WM_LOSS_H

#include "simd/simd.h"

typedef struct {
    wm_loss_shape shape;  /* as the solvers aim at it */
    wm_loss_shape stated; /* as it is assessed */
    wm_respond *respond;
    wm_assess *assess;
    wm_find_slack *slack; /* not for the logistic loss */
    bool logistic;
    /* The slope at which shares answer margins; infinite where the loss has kinks. */
    double slope;
} wm_linear_loss;

wm_linear_loss wm_loss_of(const wm_linear_settings *settings);

/* Rows begin .. end - 1, and the padding after them. begin is a multiple of WM_PAD. */
wm_loss_rows wm_slice(const wm_loss_rows *rows, int64_t n_outputs, int64_t begin, int64_t end);

/* The feasible share nearest to this one. */
WM_INLINE double wm_clip_share(const wm_loss_shape *shape, double target, double share) {
    const double edge = shape->two_sided ? shape->cap : target * shape->cap;
    const double other_edge = shape->two_sided ? -shape->cap : 0;
    return wm_fclip(share, wm_fmin(edge, other_edge), wm_fmax(edge, other_edge));
}

/* For a hinge, how far the margin must move before the share wants to leave its bound. Not
 * positive for a share that is free, or that wants to leave already. */
WM_INLINE double wm_slack(const wm_loss_shape *shape, double target, double margin, double share) {
    const double miss = target - margin;
    const double excess = shape->two_sided ? fabs(miss) - shape->epsilon : target * miss;
    const double at_cap = fabs(share) == shape->cap ? share * miss - shape->epsilon : 0;
    return share == 0 ? -excess : at_cap;
}

#endif
