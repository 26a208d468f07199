/* One sweep of dual coordinate descent over the rows that are awake. */
#ifndef WM_SWEEP_H
#define WM_SWEEP_H

#include "linear/fit.h"

/* All that a visit needs to know of a row, in one cache line. */
typedef struct {
    _Alignas(WM_CACHE_LINE) wm_row row;
    double target, cost, share;
    double stiffness; /* how far the margin moves when the share moves by 1 */
    double memo;      /* for a hinge, the step per unit of gradient; else the share's logit */
} wm_visit;

#define WM_LARGEST_LOGIT 40

/* norm2 is that of the row, with the intercept's rho. */
WM_INLINE wm_visit wm_visit_of(const wm_linear_loss *loss, wm_row row, double target, double cost,
                               double share, double norm2) {
    const double stiffness = cost * norm2, size = fabs(share);
    const double memo = loss->logistic
                            ? wm_fclip(log(size / (1 - size)), -WM_LARGEST_LOGIT, WM_LARGEST_LOGIT)
                            : 1 / (stiffness + (loss->shape.squared ? 0.5 : 1e-150));
    return (wm_visit){row, target, cost, share, stiffness, memo};
}

/* The intercept is base + rho * the sum of the alphas. Moving the base to the intercept after each
 * sweep frees it: that is the method of multipliers. Moving it to 1 - rho / bias^2 of the intercept
 * gives the penalised one, with less coupling between the rows than a constant feature has. */
typedef struct {
    wm_fit *fit;
    wm_visit *visits; /* one for each of the block's rows */
    int64_t *awake, n_awake;
    double rho, *intercepts, *bases; /* n_outputs of each */
    double band;                     /* a row with more slack falls asleep */
    /* Sums over the last sweep, each row as it was met: */
    double mismatch, violation2, gain, moves;
    double worst_violation;
    double visited; /* a row counts for the fraction of its classes that were awake */
    /* Crammer-Singer only: */
    double *shares;   /* [rows][k] */
    int32_t *classes; /* [rows][k + 1]: how many are awake, then which */
    double *work;     /* [2][k] */
} wm_sweep;

/* Visits awake[begin .. end - 1], and moves those that stay awake to awake[kept ..]. Returns the
 * new `kept`. */
int64_t wm_sweep_rows(wm_sweep *sweep, int64_t begin, int64_t end, int64_t kept);

int64_t wm_sweep_classes(wm_sweep *sweep, int64_t begin, int64_t end, int64_t kept);
/* Lists as awake whatever is within the band, by the block's margins. */
void wm_wake_rows(wm_sweep *sweep);
void wm_wake_classes(wm_sweep *sweep);

#endif
