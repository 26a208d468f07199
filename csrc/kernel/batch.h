/* A few rows, staged in the recipe's precision and layout to be streamed against panels. */
#ifndef WM_BATCH_H
#define WM_BATCH_H

#include "base/team.h"
#include "kernel/recipe.h"

/* Where rows come from. */
typedef struct {
    wm_matrix X;
    const double *halves; /* half of each row's squared norm, or NULL to compute them */
    const float *copy;    /* the rows as a float32 dense recipe stages them, or NULL */
} wm_row_store;

/* Points into the store and the worker's WM_SCRATCH_ROWS. */
typedef struct {
    int64_t n_rows;
    double halves[WM_BATCH_ROWS];
    const void *dense[WM_BATCH_ROWS];
    int64_t ends[WM_BATCH_ROWS]; /* of each sparse row's entries */
    int64_t *columns;
    double *values;
} wm_batch;

/* Stages n <= WM_BATCH_ROWS listed rows. False if memory ran out. */
bool wm_stage(wm_batch *batch, const wm_recipe *recipe, const wm_row_store *store,
              const int64_t *list, int64_t n, wm_worker *worker);
/* Starts loading rows that will be staged next. */
void wm_prefetch_rows(const wm_recipe *recipe, const wm_row_store *store, const int64_t *list,
                      int64_t n);

#endif
