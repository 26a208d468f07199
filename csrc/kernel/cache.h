/* Kernel rows in a fixed amount of memory, evicted least recently used first. Keys are small
 * integers, and every row has the same length. */
#ifndef WM_CACHE_H
#define WM_CACHE_H

#include "base/team.h"

typedef struct {
    int64_t key;          /* -1 while empty */
    int64_t newer, older; /* a ring, closed by a sentinel after the last possible slot */
    int64_t round;        /* of the last use */
} wm_cache_slot;

typedef struct {
    char *memory;
    int64_t bytes, most_keys;
    int64_t *slot_of; /* for each key, or -1 */
    wm_cache_slot *slots;
    int64_t length, row_bytes, capacity, used, round;
    bool float64;
} wm_cache;

/* Takes its memory from the arena; pages are touched only as rows arrive. Reset it before use. */
void wm_cache_init(wm_cache *cache, wm_arena *arena, int64_t bytes, int64_t most_keys);
/* Empties the cache and sets the shape of its rows. */
void wm_cache_reset(wm_cache *cache, int64_t length, bool float64);
/* Rows found or claimed after this call stay until the next one. */
WM_INLINE void wm_cache_next_round(wm_cache *cache) { cache->round++; }
/* The key's row or NULL, without counting as a use. */
WM_INLINE void *wm_cache_peek(const wm_cache *cache, int64_t key) {
    return cache->slot_of[key] < 0 ? NULL : cache->memory + cache->slot_of[key] * cache->row_bytes;
}
/* The key's row or NULL. */
void *wm_cache_find(wm_cache *cache, int64_t key);
/* Memory for a missing key's row, which the caller fills; NULL if this round has used every slot.
 */
void *wm_cache_claim(wm_cache *cache, int64_t key);
/* Makes the key's row, if cached, the next to be evicted. */
void wm_cache_demote(wm_cache *cache, int64_t key);
/* Keeps only the listed entries of every row, so that more rows fit. `kept` ascends. */
void wm_cache_narrow(wm_cache *cache, const int64_t *kept, int64_t length);

#endif
