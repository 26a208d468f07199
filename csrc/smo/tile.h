#ifndef WM_TILE_H
#define WM_TILE_H

#include "smo/gradient.h"
#include "smo/slots.h"

/* Fills the tile for the rows at n positions, in the gradient's precision. */
void wm_fill_tile(wm_tile *tile, wm_gradient *gradient, const int64_t *positions, int64_t n);

#endif
