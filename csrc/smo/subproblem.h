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
    wm_buffer newton_memory;
} wm_subproblem_memory;

/* Changes the slots' values until their violation is down to `goal`, or for at most max_updates
 * pair updates. `violation` is about what it starts from. Returns the number of updates. */
int64_t wm_solve_subproblem(wm_slots *slots, double violation, double goal, int64_t max_updates,
                            wm_subproblem_memory *memory, wm_worker *worker, wm_work *work);

#endif
