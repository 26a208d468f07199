#include "kernel/cache.h"

void wm_cache_init(wm_cache *cache, wm_arena *arena, int64_t bytes, int64_t most_keys) {
    *cache = (wm_cache){.memory = WM_NEW(arena, char, bytes),
                        .bytes = bytes,
                        .most_keys = most_keys,
                        .slot_of = WM_NEW(arena, int64_t, most_keys),
                        .slots = WM_NEW(arena, wm_cache_slot, most_keys + 1)};
    for (int64_t key = 0; !arena->failed && key < most_keys; key++) cache->slot_of[key] = -1;
}

static void set_length(wm_cache *cache, int64_t length) {
    cache->length = length;
    cache->row_bytes = wm_round_up(wm_max(length, 1) * wm_real_size(cache->float64), WM_CACHE_LINE);
    cache->capacity = wm_min(cache->bytes / cache->row_bytes, cache->most_keys);
}

void wm_cache_reset(wm_cache *cache, int64_t length, bool float64) {
    for (int64_t slot = 0; slot < cache->used; slot++) cache->slot_of[cache->slots[slot].key] = -1;
    cache->used = 0;
    cache->slots[cache->most_keys].newer = cache->slots[cache->most_keys].older = cache->most_keys;
    cache->float64 = float64;
    set_length(cache, length);
}

static void unlink_slot(wm_cache_slot *slots, int64_t slot) {
    slots[slots[slot].newer].older = slots[slot].older;
    slots[slots[slot].older].newer = slots[slot].newer;
}

static void link_after(wm_cache_slot *slots, int64_t slot, int64_t older) {
    slots[slot].older = older;
    slots[slot].newer = slots[older].newer;
    slots[slots[older].newer].older = slot;
    slots[older].newer = slot;
}

static void *use(wm_cache *cache, int64_t slot) {
    link_after(cache->slots, slot, cache->slots[cache->most_keys].older);
    cache->slots[slot].round = cache->round;
    return cache->memory + slot * cache->row_bytes;
}

void *wm_cache_find(wm_cache *cache, int64_t key) {
    const int64_t slot = cache->slot_of[key];
    if (slot < 0) return NULL;
    unlink_slot(cache->slots, slot);
    return use(cache, slot);
}

void *wm_cache_claim(wm_cache *cache, int64_t key) {
    int64_t slot = cache->used;
    if (slot < cache->capacity) {
        cache->used++;
    } else {
        slot = cache->slots[cache->most_keys].newer;
        if (slot == cache->most_keys || cache->slots[slot].round == cache->round) return NULL;
        cache->slot_of[cache->slots[slot].key] = -1;
        unlink_slot(cache->slots, slot);
    }
    cache->slots[slot].key = key;
    cache->slot_of[key] = slot;
    return use(cache, slot);
}

void wm_cache_demote(wm_cache *cache, int64_t key) {
    const int64_t slot = cache->slot_of[key];
    if (slot < 0) return;
    unlink_slot(cache->slots, slot);
    link_after(cache->slots, slot, cache->most_keys);
}

void wm_cache_narrow(wm_cache *cache, const int64_t *kept, int64_t length) {
    const int64_t old_row_bytes = cache->row_bytes;
    set_length(cache, length);
    /* No entry moves up in memory, so the rows can be gathered in place. */
    for (int64_t slot = 0; slot < cache->used; slot++) {
        const void *from = cache->memory + slot * old_row_bytes;
        void *to = cache->memory + slot * cache->row_bytes;
        for (int64_t c = 0; c < length; c++) {
            wm_real_set(to, c, cache->float64, wm_real_get(from, kept[c], cache->float64));
        }
    }
}
