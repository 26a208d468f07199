/* A sweep of dual coordinate descent: sweep.c for one output, class_sweep.c for several. */
#ifndef WM_SWEEP_H
#define WM_SWEEP_H

#include "linear/block.h"
#include "linear/momentum.h"

/* All that a visit needs to know of a row, in one cache line. */
typedef struct {
    _Alignas(WM_CACHE_LINE) wm_row row;
    double target, cost, beta;
    double q; /* how far the margin moves when beta moves by 1: the cost times LIBLINEAR's Q_ii */
    union {
        double step_size; /* a hinge's step for each unit of gradient */
        double logit;     /* of a logistic row's abs(beta) */
    };
} wm_dual_row;

/* Row i, with its cost divided by `rho`. norm2 is its squared norm plus the intercept_rho. */
WM_INLINE wm_dual_row wm_dual_row_of(const wm_linear_loss *loss, wm_row row,
                                     const wm_loss_rows *rows, int64_t i, double rho,
                                     double norm2) {
    const double cost = rows->cost[i] / rho, q = cost * norm2, size = fabs(rows->beta[i]);
    wm_dual_row r = {row, rows->target[i], cost, rows->beta[i], q};
    if (loss->shape.logistic)
        r.logit = wm_fclip(log(size / (1 - size)), -LARGEST_LOGIT, LARGEST_LOGIT);
    else r.step_size = 1 / (q + (loss->shape.squared ? 0.5 : 1e-150));
    return r;
}

/* Sums over the rows that a sweep moved, each as it was just before its move. */
typedef struct {
    double row_gaps, gain; /* their terms of the duality gap, and what they added to the dual */
    double moves, violation2, worst_violation;
    double visited; /* moved or not; a row counts for the fraction of its classes that are active */
} wm_sweep_sums;

WM_INLINE void wm_add_sweep_sums(wm_sweep_sums *to, wm_sweep_sums more) {
    to->row_gaps += more.row_gaps;
    to->gain += more.gain;
    to->moves += more.moves;
    to->violation2 += more.violation2;
    to->worst_violation = wm_fmax(to->worst_violation, more.worst_violation);
    to->visited += more.visited;
}

typedef struct {
    const wm_block *block;
    double *w;
    wm_dual_row *rows; /* one for each of the block's */
    int64_t *active, n_active;
    double *violations; /* of each active row, just before its last move */
    /* Each of the n_outputs intercepts moves by intercept_rho times any change of its alphas. */
    double intercept_rho, *intercepts;
    double band; /* a row with more clearance than this is shrunk */
    wm_sweep_sums sums;
    /* Crammer-Singer only: */
    double *betas;    /* [rows][k] */
    int32_t *classes; /* [rows][k + 1]: how many are active, then which */
    double *work;     /* [2][k] */
} wm_sweep;

/* These visit active[begin .. end - 1], and move the rows that stay active to active[kept ..]. They
 * return the new `kept`. */
int64_t wm_sweep_rows(wm_sweep *sweep, int64_t begin, int64_t end, int64_t kept);
int64_t wm_sweep_classes(wm_sweep *sweep, int64_t begin, int64_t end, int64_t kept);
/* These make active whatever the block's margins put within the band. */
void wm_unshrink_rows(wm_sweep *sweep);
void wm_unshrink_classes(wm_sweep *sweep);

/* momentum.c, for a hinge of one output. */
typedef struct {
    wm_trail *w, *betas;
    wm_trail intercept;  /* less its base: see descent.c */
    double dual, alphas; /* before the last push: the dual value, and the sum of the alphas */
    double pushes;       /* since the last restart */
} wm_momentum;

/* False if the call has been stopped. */
bool wm_start_momentum(wm_momentum *momentum, const wm_sweep *sweep, double base, wm_arena *arena);
/* Pushes the solution on, the way that it has moved since the last call. Returns its dual value,
 * without the intercept's term. */
double wm_apply_momentum(wm_momentum *momentum, wm_sweep *sweep, double base);

#endif
