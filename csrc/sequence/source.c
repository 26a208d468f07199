#include "sequence/source.h"

wm_source *wm_sequence_source(int64_t n_rows, const void *state, int64_t state_bytes,
                              wm_source_ops ops) {
    wm_source *source = wm_new_source(n_rows, state, state_bytes);
    if (!source) return NULL;
    ops.state = source->state;
    source->ops[true] = ops;
    return source;
}
