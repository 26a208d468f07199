/* The problem over a working set, with all other variables fixed. */
#ifndef WM_SUBPROBLEM_H
#define WM_SUBPROBLEM_H

#include "base/team.h"
#include "simd/simd.h"

/* The most slots that the scans of simd/smo_ops.h can number. */
#define WM_MOST_SLOTS 2048

/* Each variable has a slot. Slots are ordered by group, and each group is padded to WM_PAD with
 * slots whose bounds are both 0. */
typedef struct {
    int64_t n;
    int n_groups;
    int64_t ends[2];   /* of each group's slots */
    int64_t *variable; /* -1 for padding */
    int64_t *position, *row;
    double *low, *high, *value;
    double *score; /* the objective's rate of descent as the variable rises, at the start */

    bool float64;
    void *tile; /* [n][stride] kernel values */
    int64_t stride;
    int64_t *held, n_held; /* the rows that the tile was last filled for */

    /* Working memory. `residual` is the running score, in `unit`s and shifted for each group. */
    void *residual, *rise, *fall, *diagonal, *tags;
    double unit;
    wm_buffer tile_memory, newton_memory;
} wm_subproblem;

WM_INLINE void *wm_tile_row(const wm_subproblem *sub, int64_t slot) {
    return wm_real_at(sub->tile, slot * sub->stride, sub->float64);
}

WM_INLINE int64_t wm_group_start(const wm_subproblem *sub, int group) {
    return group ? sub->ends[0] : 0;
}

WM_INLINE bool wm_slot_is_free(const wm_subproblem *sub, int64_t slot) {
    return sub->low[slot] < sub->value[slot] && sub->value[slot] < sub->high[slot];
}

WM_INLINE double wm_update_cycles(const wm_subproblem *sub) { return 100 + (double)sub->n / 2; }

/* Changes `value` until the violation is down to `goal`, or for at most max_updates pair updates.
 * `violation` is about what it starts from. Returns the number of updates. */
int64_t wm_solve_subproblem(wm_subproblem *sub, double violation, double goal, int64_t max_updates,
                            wm_worker *worker);

/* Minimises over the free variables by Newton's method, and updates `value` and `residual`. */
void wm_newton_on_free_set(wm_subproblem *sub, wm_worker *worker);

#endif
