#define _DEFAULT_SOURCE
#include "base/memory.h"

#include <stdlib.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

/* Faulting a kernel cache in by 4 KiB pages costs several times as much as filling it. */
static void prefer_huge_pages(char *start, size_t bytes) {
#ifdef MADV_HUGEPAGE
    const size_t page = 4096, skipped = page - (uintptr_t)start % page;
    if (bytes >= (size_t)4 << 20) madvise(start + skipped, bytes - skipped, MADV_HUGEPAGE);
#else
    (void)start, (void)bytes;
#endif
}

void *wm_arena_take(wm_arena *arena, int64_t count, int64_t item_size, bool zeroed) {
    const size_t header = sizeof(void *) + WM_CACHE_LINE;
    if (count < 0 || (double)count * (double)item_size > (double)(SIZE_MAX / 4)) {
        arena->failed = true;
    }
    if (arena->failed) return NULL;
    const size_t bytes = (size_t)count * (size_t)item_size + header;
    char *block = zeroed ? calloc(bytes, 1) : malloc(bytes);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    prefer_huge_pages(block, bytes);
    *(void **)block = arena->newest;
    arena->newest = block;
    return block + header - (uintptr_t)(block + header) % WM_CACHE_LINE;
}

void wm_arena_free(wm_arena *arena) {
    while (arena->newest) {
        void *block = arena->newest;
        arena->newest = *(void **)block;
        free(block);
    }
    arena->failed = false;
}

void *wm_buffer_reserve(wm_buffer *buffer, int64_t bytes) {
    if (!buffer->data || bytes > buffer->bytes) {
        wm_arena_free(&buffer->arena);
        buffer->data = WM_NEW(&buffer->arena, char, bytes);
        buffer->bytes = bytes;
    }
    return buffer->data;
}

void wm_buffer_free(wm_buffer *buffer) {
    wm_arena_free(&buffer->arena);
    buffer->data = NULL;
}
