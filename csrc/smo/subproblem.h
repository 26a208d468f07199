/* Solving the subproblem. */
#ifndef WM_SUBPROBLEM_H
#define WM_SUBPROBLEM_H

#include "smo/slots.h"

/* Not a power of two, which would map the same slot of each array to one set of the CPU's cache. */
#define WM_SLOTS_APART (WM_MOST_SLOTS + 40)

/* Working memory, which starts as {0}. The arrays hold numbers in the tile's precision. */
typedef struct {
    _Alignas(WM_CACHE_LINE) double scores[WM_SLOTS_APART]; /* in `unit`s, shifted for each group */
    double up[WM_SLOTS_APART], low[WM_SLOTS_APART], diagonal[WM_SLOTS_APART], tags[WM_SLOTS_APART];
    wm_buffer newton_memory, narrow_memory;
} wm_subproblem_memory;

/* What a round is to do: bring the violation, from about this, down to the goal. */
typedef struct {
    double violation, goal;
    int64_t max_updates;
    /* The pair updates that this would take, if the free variables are the optimum's; else 0. */
    int64_t expected_updates;
} wm_round;

/* Changes the slots' values, and returns the number of pair updates. */
int64_t wm_solve_subproblem(wm_slots *slots, wm_round round, wm_subproblem_memory *memory,
                            wm_worker *worker, wm_work *work);

#endif
