/* Staging: bringing a few rows into the plan's precision and layout, to stream against panels. */
#ifndef WM_STAGING_H
#define WM_STAGING_H

#include "base/team.h"
#include "kernel/plan.h"

/* Where rows come from. */
typedef struct {
    wm_matrix X;
    const double *halves; /* as plan.h defines them, or NULL to compute them */
    const float *copy;    /* all rows, already staged as dense float32, or NULL */
    bool bits;            /* every value is 0 or 1, and that is worth using */
} wm_row_store;

/* Fills in the store's halves, from the arena. */
wm_status wm_measure_rows(wm_row_store *store, const wm_kernel *kernel, const wm_control *control,
                          wm_arena *arena);

/* Points into the store and the worker's WM_SCRATCH_ROWS. */
typedef struct {
    int64_t n_rows;
    double halves[WM_MOST_STAGED];
    const void *dense[WM_MOST_STAGED];
    int64_t ends[WM_MOST_STAGED]; /* of each sparse row's entries */
    int64_t *columns;
    double *values;
} wm_staged;

WM_INLINE int64_t wm_staged_length(const wm_staged *staged, const wm_kernel_plan *plan, int64_t r) {
    return plan->sparse ? staged->ends[r] - (r ? staged->ends[r - 1] : 0) : plan->n_cols;
}

/* Stages n <= WM_MOST_STAGED listed rows. False if memory ran out. */
bool wm_stage(wm_staged *staged, const wm_kernel_plan *plan, const wm_row_store *store,
              const int64_t *list, int64_t n, wm_worker *worker);
/* Starts loading rows that will be staged next. */
void wm_prefetch_rows(const wm_kernel_plan *plan, const wm_row_store *store, const int64_t *list,
                      int64_t n);

#endif
