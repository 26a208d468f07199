/* What the sources of sequence kernels share. */
#ifndef WM_SEQUENCE_SOURCE_H
#define WM_SEQUENCE_SOURCE_H

#include "kernel/source.h"

/* A source of a normalised kernel, with a copy of the state; or NULL. Its values cost too much for
 * float32 to save any time, so it has only float64. */
wm_source *wm_sequence_source(int64_t n_rows, const void *state, int64_t state_bytes,
                              wm_source_ops ops);

#endif
