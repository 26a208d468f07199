/* One problem on its way to a solution: the state that all the linear solvers have in common. */
#ifndef WM_FIT_H
#define WM_FIT_H

#include "linear/block.h"

typedef struct {
    const wm_linear_settings *settings;
    const wm_linear_problem *problem;
    wm_linear_loss loss;
    wm_linear_report *report;
    wm_worker *worker;
    const wm_block *block;     /* the rows, if they are here */
    const wm_cluster *cluster; /* or else the way to them */
    wm_buffer *message;        /* to and from the cluster */
    wm_arena *arena;           /* the running solver's memory, freed when it returns */
    double deadline;

    int64_t n_cols, size; /* size counts all coefficients */
    int64_t n_penalised;  /* of each output: all but a free intercept, which is last */
    double *w;            /* the model */
    double *v;            /* X'alpha, as of the last pass that summed it */
    double n_rows, cost;  /* the rows of positive cost, and the sum of their costs */
    double class_excess;  /* of that sum: see wm_totals */
    double rates[2];      /* if the rows are a sample: see sample.c */
    double norm2;         /* their mean squared norm, weighted by cost */
    double dot_cycles, visit_cycles, hessian_cycles; /* of one row: see tuning.h */

    /* As of the last wm_certify: */
    double scale;         /* the primal objective, with each row's loss capped: see EXCESS_CAP */
    double error;         /* the gap, or as much of it as was computed, over the scale */
    double rounding;      /* what the gap allows for it */
    double margin_change; /* root mean square, since the time before */
} wm_fit;

/* Has all the blocks answer the pass, from zeroed totals. False if the call has been stopped. */
bool wm_ask(wm_fit *fit, wm_pass *pass);
/* Whether time remains, and the call has not been stopped. */
bool wm_in_time(const wm_fit *fit);
/* Whether iterations and time remain. If not, sets the report's outcome. */
bool wm_may_go_on(wm_fit *fit);

/* If so, descent hands over, to leave Newton's method the other half. */
WM_INLINE bool wm_half_of_iterations_spent(const wm_fit *fit) {
    return fit->settings->max_iter >= 0 && 2 * fit->report->work.epochs >= fit->settings->max_iter;
}

WM_INLINE bool wm_is_free_intercept(const wm_fit *fit, int64_t j) {
    return fit->settings->free_intercept && j % (fit->n_cols + 1) == fit->n_cols;
}

/* The inner product of two vectors over their penalised coefficients. */
double wm_penalised_dot(const wm_fit *fit, const double *a, const double *b);

/* sample.c: a fit over a sample of the rows, held in the arena. Its vectors and report are those of
 * the whole. NULL if the rows are too few, or the call has stopped. A cluster's blocks have yet to
 * draw it, by WM_START. */
wm_fit *wm_draw_sample(const wm_fit *whole, wm_arena *arena);

#endif
