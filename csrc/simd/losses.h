/* The vectorised losses of linear models, over arrays padded to WM_PAD with rows of cost 0.
 *
 * A row's cost is its weight times C, and its margin is its decision value f(x). Its beta is its
 * signed dual variable alpha over its cost. At the optimum, beta is minus the derivative of the
 * row's loss with respect to its margin. */
#ifndef WM_LOSSES_H
#define WM_LOSSES_H

#include "base/common.h"

/* A beta lies between low and high, and has the sign of its target unless the loss is two_sided.
 * Only a quantile's bounds differ in size. */
typedef struct {
    double epsilon, low, high;
    bool two_sided, squared, logistic;
    double violation_allowed; /* a row whose KKT violation is larger counts as a violator */
    double excess_cap;        /* capped_loss counts no row as further than this beyond its kink */
    int64_t n_outputs;
} wm_loss_shape;

/* target and cost hold one value a row, the others n_outputs. */
typedef struct {
    int64_t n;
    double *target, *cost;
    double *margin, *change; /* f(x), and its change along the search direction */
    double *beta;
    double *prox_center; /* the augmented Lagrangian's multiplier: an earlier beta */
    double *curvature;   /* D in the Hessian, I + slope X'DX */
} wm_loss_rows;

/* A point on the search line, and how the loss is smoothed there. With m = margin + step * change,
 * a hinge's beta is slope * (target - m + prox_weight * prox_center), shrunk by the tube and
 * clipped to its range. Its curvature is its cost if the beta is strictly inside that range, and
 * zero otherwise. newton.c derives this. */
typedef struct {
    double slope, prox_weight, step;
    bool commit;   /* store margin, beta and curvature */
    double memory; /* a row keeps at least this fraction of its old curvature */
} wm_line_point;

typedef struct {
    double loss, capped_loss;
    double dual;      /* the dual objective, without its penalty term */
    double row_gaps;  /* the rows' terms of the duality gap: see linear/certificate.c */
    double alphas[2]; /* sums of the positive alphas and of the negative ones' sizes */
    double violators;
} wm_loss_sums;

/* What differs between a loss of one output and that of Crammer and Singer. */
typedef struct {
    /* Adds to line[0] the sum of cost * (beta - prox_center) * change, and to line[1] that of
     * curvature * change^2. They give the first and second derivatives along the search line. If
     * prox_weight is zero, so is every prox_center. */
    void (*differentiate)(const wm_loss_shape *, const wm_loss_rows *, const wm_line_point *,
                          double *line);
    /* Adds the rows' terms to the sums. */
    void (*evaluate)(const wm_loss_shape *, const wm_loss_rows *, wm_loss_sums *);
    /* A row's clearance is how far its margin must move before its beta should leave its bound. It
     * is not positive for a beta between its bounds, or one that should leave already. The logistic
     * loss has none. */
    void (*clearance)(const wm_loss_shape *, const wm_loss_rows *, double *clearances);
} wm_loss_functions;

typedef struct {
    double moved, moved2; /* sums of cost * abs(beta - prox_center), and of cost * its square */
    double curved, stale; /* rows with curvature; rows whose curvature has drifted */
} wm_move_sums;

/* A value has drifted once it differs by more than this part of what it was. */
#define WM_DRIFT 0.1

typedef struct {
    wm_loss_functions one_output;
    /* Sets alphas = cost * (beta - prox_center), and adds to the sums. Drift is measured from
     * `in_hessian`. Here `cost` has a value for each beta, not for each row. */
    void (*tally)(const wm_loss_rows *rows, bool centered, const double *in_hessian, double *alphas,
                  wm_move_sums *sums);
    /* Lists the places below n where `now` has drifted from `before`, or from zero if that is NULL.
     * Returns their number. The arrays need no padding. */
    int64_t (*list_drifted)(const double *now, const double *before, int64_t n, int64_t *places);
} wm_loss_ops;

#endif
