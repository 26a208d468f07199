/* The cache of kernel rows, against a list that is kept in the order of use. */
#include "kernel/cache.h"

#include "check.h"

enum { KEYS = 24, LENGTH = 45, BYTES = 2000 };

typedef struct {
    int64_t n, keys[KEYS]; /* the next to be evicted is first */
    bool in_round[KEYS];
    int64_t length, columns[LENGTH];
} reference;

static double entry(int64_t key, int64_t column) { return (double)(100 * key + column); }

static int64_t below(int64_t n) { return (int64_t)((draw() + 1) / 2 * (double)n); }

static bool take_out(reference *r, int64_t key) {
    const int64_t before = r->n;
    r->n = 0;
    for (int64_t i = 0; i < before; i++) {
        if (r->keys[i] != key) r->keys[r->n++] = r->keys[i];
    }
    return r->n < before;
}

/* Returns whether the row was refused. */
static bool fetch(wm_cache *cache, reference *r, int64_t key) {
    const bool held = take_out(r, key), full = r->n == cache->capacity;
    CHECK((wm_cache_find(cache, key) != NULL) == held);
    if (!held) {
        void *row = wm_cache_claim(cache, key);
        CHECK(!row == (full && r->in_round[r->keys[0]]));
        if (!row) return true;
        if (full) take_out(r, r->keys[0]);
        for (int64_t c = 0; c < r->length; c++) {
            wm_real_set(row, c, cache->float64, entry(key, r->columns[c]));
        }
    }
    r->keys[r->n++] = key;
    r->in_round[key] = true;
    return false;
}

static void demote(wm_cache *cache, reference *r, int64_t key) {
    wm_cache_demote(cache, key);
    if (!take_out(r, key)) return;
    memmove(r->keys + 1, r->keys, (size_t)r->n++ * sizeof *r->keys);
    r->keys[0] = key;
}

static void narrow(wm_cache *cache, reference *r) {
    int64_t kept[LENGTH], n = 0;
    for (int64_t c = 0; c < r->length; c++) {
        if (c % 3 == 0) continue;
        kept[n] = c;
        r->columns[n++] = r->columns[c];
    }
    wm_cache_narrow(cache, kept, r->length = n);
}

static void compare(const wm_cache *cache, const reference *r) {
    int64_t n_held = 0;
    for (int64_t key = 0; key < KEYS; key++) n_held += wm_cache_peek(cache, key) != NULL;
    CHECK(n_held == r->n);
    for (int64_t i = 0; i < r->n; i++) {
        const void *row = wm_cache_peek(cache, r->keys[i]);
        CHECK(row);
        for (int64_t c = 0; c < r->length; c++) {
            CHECK(wm_real_get(row, c, cache->float64) == entry(r->keys[i], r->columns[c]));
        }
    }
}

void check_cache(void) {
    wm_arena arena = {0};
    wm_cache cache;
    wm_cache_init(&cache, &arena, BYTES, KEYS);
    for (int pass = 0; pass < 4; pass++) {
        reference r = {.length = LENGTH};
        for (int64_t c = 0; c < LENGTH; c++) r.columns[c] = c;
        wm_cache_reset(&cache, LENGTH, pass % 2);
        CHECK(cache.capacity == (pass % 2 ? 5 : 10)); /* rows of 384 and 192 bytes, once aligned */
        int refusals = 0;
        for (int step = 1; step <= 2000; step++) {
            const int64_t action = below(12);
            if (action == 0) {
                wm_cache_next_round(&cache);
                memset(r.in_round, 0, sizeof r.in_round);
            }
            if (action == 1) demote(&cache, &r, below(KEYS));
            else refusals += fetch(&cache, &r, below(KEYS));
            if (step % 400 == 0) narrow(&cache, &r);
            compare(&cache, &r);
        }
        CHECK(refusals > 0 && cache.capacity == KEYS);
    }
    wm_cache_reset(&cache, BYTES, false); /* a row larger than the cache */
    CHECK(!wm_cache_claim(&cache, 0));
    wm_arena_free(&arena);
}
