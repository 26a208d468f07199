/* Checked allocation. All memory is aligned to a cache line. */
#ifndef WM_MEMORY_H
#define WM_MEMORY_H

#include "base/common.h"

/* Owns any number of arrays, freed together. Starts as {0}. After one failure `failed` stays set,
 * so a run of allocations needs a single check. */
typedef struct {
    void *newest;
    bool failed;
} wm_arena;

void *wm_arena_take(wm_arena *arena, int64_t count, int64_t item_size, bool zeroed);
void wm_arena_free(wm_arena *arena);

#define WM_NEW(arena, type, count) ((type *)wm_arena_take(arena, count, sizeof(type), false))
#define WM_ZEROS(arena, type, count) ((type *)wm_arena_take(arena, count, sizeof(type), true))

/* One array that is reused and grows on demand. Starts as {0}. */
typedef struct {
    wm_arena arena;
    void *data;
    int64_t bytes;
} wm_buffer;

/* At least this many bytes, or NULL. Growing discards the contents. */
void *wm_buffer_reserve(wm_buffer *buffer, int64_t bytes);
void wm_buffer_free(wm_buffer *buffer);

#endif
