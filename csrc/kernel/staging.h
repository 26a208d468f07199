/* Staging: bringing a few rows into the plan's precision and layout, to stream against panels. */
#ifndef WM_STAGING_H
#define WM_STAGING_H

#include "base/team.h"
#include "kernel/plan.h"

/* Where rows come from. */
typedef struct {
    wm_matrix X;
    const double *halves; /* half of each row's squared norm, or NULL to compute them */
    const float *copy;    /* all rows, already staged as dense float32, or NULL */
} wm_row_store;

/* Fills in the store's halves, from the arena. */
wm_status wm_measure_rows(wm_row_store *store, const wm_control *control, wm_arena *arena);

/* Points into the store and the worker's WM_SCRATCH_ROWS. */
typedef struct {
    int64_t n_rows;
    double halves[WM_MOST_STAGED];
    const void *dense[WM_MOST_STAGED];
    int64_t ends[WM_MOST_STAGED]; /* of each sparse row's entries */
    int64_t *columns;
    double *values;
} wm_staged;

/* Stages n <= WM_MOST_STAGED listed rows. False if memory ran out. */
bool wm_stage(wm_staged *staged, const wm_kernel_plan *plan, const wm_row_store *store,
              const int64_t *list, int64_t n, wm_worker *worker);
/* Starts loading rows that will be staged next. */
void wm_prefetch_rows(const wm_kernel_plan *plan, const wm_row_store *store, const int64_t *list,
                      int64_t n);

#endif
