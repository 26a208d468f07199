/* Counting bits, on any CPU. */
#ifndef WM_BITS_H
#define WM_BITS_H

#include "base/common.h"

WM_INLINE int wm_count_ones(uint64_t x) {
    x -= (x >> 1) & 0x5555555555555555u;
    x = (x & 0x3333333333333333u) + ((x >> 2) & 0x3333333333333333u);
    return (int)((((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0fu) * 0x0101010101010101u) >> 56);
}

/* The place of the lowest one, in an x that is not 0. */
WM_INLINE int wm_lowest_one(uint64_t x) {
#ifdef __GNUC__
    return __builtin_ctzll(x);
#else
    return wm_count_ones(~x & (x - 1));
#endif
}

#endif
