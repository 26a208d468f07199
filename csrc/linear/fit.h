/* One problem on its way to a solution, as all the linear solvers share it. */
#ifndef WM_FIT_H
#define WM_FIT_H

#include "linear/block.h"

typedef struct {
    const wm_linear_settings *settings;
    wm_linear_loss loss;
    wm_linear_report *report;
    wm_worker *worker;
    const wm_block *block;     /* the rows, if they are here */
    const wm_cluster *cluster; /* or else the way to them */
    wm_buffer message;         /* to and from the cluster */
    double deadline;

    int64_t n_cols, size; /* size counts all coefficients */
    double *w;            /* the model */
    double *v;            /* X'alpha, as of the last pass that summed it */
    double n_rows, row_length, cost;
    double norm2; /* of a typical row */
    bool sparse;

    /* As of the last wm_certify: */
    double scale;  /* the primal objective, with no row's loss allowed to swamp it */
    double error;  /* the gap, or as much of it as was computed, over the scale */
    double travel; /* how far a typical margin had moved since the time before */
} wm_fit;

/* Runs a pass over all the blocks, from zeroed totals. False if the call has been stopped. */
bool wm_ask(wm_fit *fit, wm_pass *pass);
/* Whether iterations and time remain. If not, sets the report's outcome. */
bool wm_may_go_on(wm_fit *fit);
/* Roughly the CPU cycles of one row's dot product. */
double wm_fit_row_cycles(const wm_fit *fit);

/* Whether coefficient j is a free intercept. */
WM_INLINE bool wm_is_free(const wm_fit *fit, int64_t j) {
    return fit->settings->free_intercept && j % (fit->n_cols + 1) == fit->n_cols;
}

/* The inner product of two vectors over their penalised coefficients. */
double wm_penalised_dot(const wm_fit *fit, const double *a, const double *b);

/* Judges w and the rows' shares, and says whether the fit is over. If it is, or if `thorough`,
 * the intercept is the best one, the shares are feasible, v is theirs and the report is true. */
bool wm_certify(wm_fit *fit, bool thorough);
/* The change of a free intercept that minimises the loss at the rows' present margins. */
double wm_best_shift(wm_fit *fit);

/* Scales down the shares of Crammer-Singer until they suit free intercepts. WM_ADJUST must follow,
 * to set each row's own share. */
void wm_balance_classes(const wm_block *block);

/* The solvers. Each starts from w, and from the rows' margins and shares, and ends certified. */
void wm_newton(wm_fit *fit, bool cold); /* a cold start may be improved on */
void wm_proximal_newton(wm_fit *fit);
/* Gives up, returning false, once finishing looks dearer than `rival_cycles`. */
bool wm_descend(wm_fit *fit, double rival_cycles);
/* Roughly the CPU cycles that each would take: for the whole fit, and for one epoch. */
double wm_newton_cycles(const wm_fit *fit);
double wm_epoch_cycles(const wm_fit *fit);

#endif
