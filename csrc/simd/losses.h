/* The vectorised losses of linear models, over arrays padded to WM_PAD with rows of cost 0. */
#ifndef WM_LOSSES_H
#define WM_LOSSES_H

#include "base/common.h"

/* A row's share is its signed alpha over its cost. It lies within +-cap, on the side of its target
 * unless two_sided. */
typedef struct {
    double epsilon, cap;
    bool two_sided, squared;
    double near, far; /* the KKT violation that counts, and the excess at which loss is capped */
    int64_t n_outputs;
} wm_loss_shape;

/* target and cost hold one value a row, the others n_outputs. */
typedef struct {
    int64_t n;
    double *target, *cost;
    double *margin, *change; /* f(x), and its change along the search direction */
    double *share;
    double *anchor; /* the augmented Lagrangian's multiplier, as a share */
    double *curve;  /* cost times the rate at which the share answers the margin, over the slope */
} wm_loss_rows;

/* The share that answers margin + step * change is slope * (target - that + pull * anchor), less
 * the tube and within its range. */
typedef struct {
    double slope, pull, step;
    bool commit;   /* store margin, share and curve */
    double memory; /* the part of its old curve that a row keeps, at least */
} wm_response;

typedef struct {
    double loss, capped_loss;
    double dual;      /* the dual objective, without its penalty term */
    double mismatch;  /* sum of the rows' complementarity gaps */
    double alphas[2]; /* sums of the positive alphas and of the negative ones' sizes */
    double violators;
} wm_loss_sums;

/* Adds the sums of cost * (share - anchor) * change and of curve * change^2 to line[2]. With no
 * pull, the anchor counts as zero. */
typedef void wm_respond(const wm_loss_shape *shape, const wm_loss_rows *rows,
                        const wm_response *response, double *line);
/* Adds the rows' terms to the sums. */
typedef void wm_assess(const wm_loss_shape *shape, const wm_loss_rows *rows, wm_loss_sums *sums);

/* How far each row's margin must move before its share wants to leave its bound. Not positive for
 * a share that is free, or that wants to leave already. */
typedef void wm_find_slack(const wm_loss_shape *shape, const wm_loss_rows *rows, double *slacks);

typedef struct {
    double moved, moved2; /* sums of cost * abs(share - anchor), and of cost * its square */
    double curved, stale; /* how many curves are not zero, and how many have drifted from `held` */
} wm_move_sums;

/* A value has drifted once it differs by more than this part of what it was. */
#define WM_DRIFT 0.1

typedef struct {
    wm_respond *respond_hinge, *respond_logistic;
    wm_assess *assess_hinge, *assess_logistic;
    wm_find_slack *slack_hinge;
    /* Here `cost` has a value for each share. Sets alphas = cost * (share - anchor). */
    void (*tally)(const wm_loss_rows *rows, bool anchored, const double *held, double *alphas,
                  wm_move_sums *sums);
    /* Lists the places below n where `now` has drifted from `before`, or from zero if that is NULL.
     * Returns their number. The arrays need no padding. */
    int64_t (*list_drifted)(const double *now, const double *before, int64_t n, int64_t *places);
} wm_loss_ops;

#endif
