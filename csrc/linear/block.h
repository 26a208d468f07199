/* A block of rows: what one problem knows of each, and the products that the passes are made of. */
#ifndef WM_BLOCK_H
#define WM_BLOCK_H

#include "linear/loss.h"
#include "linear/request.h"
#include "matrix/matrix.h"
#include "matrix/sums.h"

typedef struct {
    int64_t all, active, listed;
    int64_t shrunk; /* the active rows are copies, whose betas are newer than the originals */
} wm_row_counts;

/* Every array lies in one `state` of wm_block_doubles. That holds no pointers, so a cluster can
 * copy or move it. */
typedef struct {
    const wm_matrix *X;
    const double *norms;
    const wm_linear_settings *settings;
    const wm_linear_problem *problem;
    wm_linear_loss loss;
    wm_worker *worker;
    int threads;
    double deadline; /* after which the Hessian takes no more rows */
    wm_buffer *partials;

    wm_row_counts *counts;
    wm_loss_rows all, copies;
    int64_t *all_index, *copy_index; /* rows of X */
    int64_t *origin;                 /* each copy's place among all */
    double *in_hessian;              /* each active row's curvature as the Hessian has it */
    int64_t *listed;                 /* the active rows that a pass of curvature.c visits */
} wm_block;

int64_t wm_block_doubles(int64_t n_rows, int64_t n_outputs);
/* Points the block's arrays into the state. */
void wm_block_attach(wm_block *block, double *state, int64_t n_rows);

/* sample.c: lists at most so many of one block's rows in another, which may be the same one.
 * Returns their number. */
int64_t wm_sample_rows(const wm_block *from, const double rates[2], int64_t most,
                       const wm_block *to);

/* At most WM_BLOCK_ROWS rows of a pass, and the partial sums that they add to. */
typedef struct wm_chunk {
    const wm_block *block;
    const wm_pass *pass;
    void (*job)(const struct wm_chunk *);
    int64_t begin, end;
    wm_totals *totals;
    double *out;
    wm_worker *worker;
} wm_chunk;

/* Runs the job over n rows in parallel, adding to the pass's totals and to out[length]. */
void wm_block_sum(const wm_block *block, wm_pass *pass, int64_t n, double cycles_per_row,
                  void (*job)(const wm_chunk *), double *out, int64_t length);

WM_INLINE const int64_t *wm_active_index(const wm_block *block) {
    return block->counts->shrunk ? block->copy_index : block->all_index;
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
