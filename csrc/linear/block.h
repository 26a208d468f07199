/* A block of rows, and the passes over it.
 *
 * Newton's method and the certificate see the rows only through requests, whose replies add up
 * over blocks. So they run unchanged whether the rows are here or spread over a cluster.
 * A vector of coefficients is [n_outputs][n_cols + 1], as in wm_linear_problem.
 */
#ifndef WM_BLOCK_H
#define WM_BLOCK_H

#include "linear/loss.h"
#include "matrix/matrix.h"
#include "matrix/sums.h"

/* A request names any of these stages, which run in this order. */
enum {
    WM_START = 1 << 0, /* lists the rows of positive cost, with zero margins and the warm shares */
    /* Over all those rows: */
    WM_MEASURE = 1 << 1, /* margins of the request's vector */
    WM_ADJUST = 1 << 2,  /* shifts the margins and scales the shares */
    WM_GUESS = 1 << 3,   /* shares that answer the margins, with any kink rounded off evenly */
    WM_ASSESS = 1 << 4,  /* the loss sums */
    WM_COMBINE = 1 << 5, /* adds X'alpha to the reply's vector */
    WM_ANCHOR = 1 << 6,  /* anchors the shares; with a pull, rows beyond both bands sit out */
    /* Over the live rows, until the next WM_MEASURE: */
    WM_DIRECT = 1 << 7,    /* takes the request's vector as the search direction */
    WM_PROBE = 1 << 8,     /* the line sums at each of the steps */
    WM_ADVANCE = 1 << 9,   /* takes steps[0], and adds X'(alpha - anchor) to the reply's vector */
    WM_FORGET = 1 << 10,   /* the caller has zeroed its Hessian */
    WM_HESSIAN = 1 << 11,  /* adds the change in X' curve X to the reply's matrix */
    WM_PICK = 1 << 12,     /* lists the rows that curve */
    WM_DIAGONAL = 1 << 13, /* over those: adds the diagonal of X' curve X to the reply's vector */
    WM_PRODUCT = 1 << 14   /* over those: adds X' curve X times the request's vector */
};

#define WM_MOST_STEPS 16

typedef struct {
    int64_t stages;
    double shift, scales[2];    /* the scales of positive shares and of negative ones */
    double band, band_per_norm; /* the second bounds slack^2 / norm(x)^2, for outsize rows */
    double slope, pull, memory; /* as in wm_response; with no pull there is no anchor */

    int64_t n_steps;
    double steps[WM_MOST_STEPS];
} wm_request;

/* Only doubles, so that totals add up as arrays. */
typedef struct {
    double rows, stored, cost, norm2; /* WM_START: sums over rows; norm2 is weighted by cost */
    double travel2;                   /* WM_MEASURE: sum of squared changes of margin */
    wm_loss_sums sums;                /* WM_ASSESS */
    double live;                      /* WM_ANCHOR */
    double line[WM_MOST_STEPS][2];    /* WM_PROBE */
    wm_move_sums moves;               /* WM_ADVANCE */
} wm_totals;

#define WM_N_TOTALS ((int64_t)(sizeof(wm_totals) / sizeof(double)))

typedef struct {
    wm_request request;
    const double *input;
    wm_totals totals;
    double *vector, *matrix; /* added to; the matrix is laid out as in matrix/cholesky.h */
} wm_pass;

typedef struct {
    int64_t all, live, picked;
    int64_t screened; /* the live rows are copies, whose shares are newer than the originals */
} wm_row_counts;

/* Every array lies in one `state` of wm_block_doubles, which holds no pointers. */
typedef struct {
    const wm_matrix *X;
    const double *norms;
    const wm_linear_settings *settings;
    const wm_linear_problem *problem;
    wm_linear_loss loss;
    wm_worker *worker;
    int threads;
    wm_buffer *partials;

    wm_row_counts *counts;
    wm_loss_rows all, copies;
    int64_t *all_index, *copy_index; /* rows of X */
    int64_t *origin;                 /* each copy's place among all */
    double *held;                    /* the curve of each live row as the Hessian has it */
    int64_t *picked;                 /* live rows that a curvature pass visits */
} wm_block;

int64_t wm_block_doubles(int64_t n_rows, int64_t n_outputs);
/* Points the block's arrays into the state. */
void wm_block_attach(wm_block *block, double *state, int64_t n_rows);
void wm_block_answer(const wm_block *block, wm_pass *pass);
/* The stages from WM_FORGET on. */
void wm_block_answer_curvature(const wm_block *block, wm_pass *pass);
/* Runs the job over n rows, adding to the pass's totals and to `length` entries of `vector`. */
void wm_block_sum(const wm_block *block, wm_pass *pass, int64_t n, double cycles_per_row,
                  wm_sum_job job, double *vector, int64_t length);

/* The context of such a job. */
typedef struct {
    const wm_block *block;
    const wm_pass *pass;
} wm_pass_context;

WM_INLINE const wm_loss_rows *wm_live_rows(const wm_block *block) {
    return block->counts->screened ? &block->copies : &block->all;
}

WM_INLINE const int64_t *wm_live_index(const wm_block *block) {
    return block->counts->screened ? block->copy_index : block->all_index;
}

WM_INLINE int64_t wm_block_size(const wm_block *block) {
    return block->settings->n_outputs * (block->X->n_cols + 1);
}

/* out[n][n_outputs] = f(x) for at most WM_BLOCK_ROWS listed rows. */
void wm_block_multiply(const wm_block *block, const int64_t *list, int64_t n, const double *vector,
                       double *out);
/* vector += X'alphas for as many, and alphas[n][n_outputs]. Zero alphas cost nothing. */
void wm_block_combine(const wm_block *block, const int64_t *list, int64_t n, const double *alphas,
                      double *vector);

#endif
