/* A random sample of a fit's rows, weighted so that its objective estimates that of the whole. */
#ifndef WM_SAMPLE_H
#define WM_SAMPLE_H

#include "linear/fit.h"

typedef struct {
    wm_fit fit; /* shares its vectors and its report with the whole */
    wm_block block;
} wm_sample;

/* How many rows are worth drawing: perhaps none. */
int64_t wm_sample_size(const wm_fit *whole);
/* Draws about `size` rows, into the arena. Their margins and shares are zero. False if the call
 * has been stopped. */
bool wm_draw_sample(const wm_fit *whole, int64_t size, wm_arena *arena, wm_sample *sample);

#endif
