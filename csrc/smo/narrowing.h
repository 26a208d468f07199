/* Narrowing a subproblem to the variables that are likely to move, since a pair update costs in
 * proportion to the slots. The narrow tile copies its lines from the wide one as it needs them. */
#ifndef WM_NARROWING_H
#define WM_NARROWING_H

#include "smo/slots.h"

/* Takes the free variables and the worst violators, or returns NULL if that would save little or
 * memory ran out. The result lives in `memory`, and its variables are the wide slots' numbers.
 * `complete` says if it has every violator. */
wm_slots *wm_narrow(wm_slots *wide, wm_buffer *memory, wm_worker *worker, bool *complete);
/* Writes the narrow slots' values back. */
void wm_widen(const wm_slots *narrow, wm_slots *wide);

#endif
