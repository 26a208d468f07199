/* Parallel sums of vectors over rows. */
#ifndef WM_SUMS_H
#define WM_SUMS_H

#include "base/team.h"

/* Rows are handed over in blocks of at most this many, which start at its multiples. */
#define WM_BLOCK_ROWS 256

/* Adds the terms of rows begin .. end - 1 to `scalars` and `vector`. */
typedef void (*wm_sum_job)(void *context, int64_t begin, int64_t end, double *scalars,
                           double *vector, wm_worker *worker);

typedef struct {
    int64_t n_rows;
    double cycles_per_row;
    int64_t n_scalars, length;
    double *scalars, *vector; /* added to */
    wm_sum_job job;
    void *context;
} wm_sum;

/* The rows are cut into parts that depend on `threads` but not on who runs them, so the result is
 * repeatable. `partials` is working memory. */
void wm_add_over_rows(wm_worker *worker, int threads, wm_buffer *partials, const wm_sum *sum);

#endif
