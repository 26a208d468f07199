/* SplitMix64 (Steele, Lea and Flood, 2014). The state is the caller's. */
#ifndef WM_RANDOM_H
#define WM_RANDOM_H

#include "base/common.h"

WM_INLINE uint64_t wm_random(uint64_t *state) {
    uint64_t z = *state += 0x9e3779b97f4a7c15u;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9u;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebu;
    return z ^ (z >> 31);
}

/* Uniform on 0 .. n - 1. */
WM_INLINE int64_t wm_random_below(uint64_t *state, int64_t n) {
    return (int64_t)((double)(int64_t)(wm_random(state) >> 12) * 0x1p-52 * (double)n);
}

WM_INLINE void wm_shuffle(uint64_t *state, int64_t *items, int64_t n) {
    for (int64_t i = n - 1; i > 0; i--) {
        const int64_t j = wm_random_below(state, i + 1), item = items[i];
        items[i] = items[j];
        items[j] = item;
    }
}

#endif
