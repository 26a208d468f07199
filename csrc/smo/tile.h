#ifndef WM_TILE_H
#define WM_TILE_H

#include "smo/gradient.h"
#include "smo/slots.h"

/* Sets the tile up for the slots' rows, in the gradient's precision. Unless it is to be lazy, this
 * fills all its lines. */
void wm_fill_tile(wm_slots *slots, wm_gradient *gradient, bool lazy);
/* Fills the lines of those of these n > 0 slots that have none yet. */
void wm_fill_lines(wm_tile *tile, const int64_t *slots, int64_t n);
void wm_tile_free(wm_tile *tile);

#endif
