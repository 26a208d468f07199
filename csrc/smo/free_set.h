#ifndef WM_FREE_SET_H
#define WM_FREE_SET_H

#include "smo/slots.h"

/* Minimises over the free variables by Newton's method. Updates their values, and the slots'
 * present scores, which are multiples of `unit` in the tile's precision. */
void wm_newton_on_free_set(wm_slots *slots, void *scores, double unit, wm_buffer *memory,
                           wm_worker *worker);

#endif
