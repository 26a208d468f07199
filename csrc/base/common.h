/* Small helpers that every layer uses. */
#ifndef WM_COMMON_H
#define WM_COMMON_H

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <string.h>

#include "widemargin.h"

#if defined(_MSC_VER) && !defined(__clang__)
#define WM_INLINE static __forceinline
#define WM_UNROLL
#else
#define WM_INLINE static inline __attribute__((always_inline, unused))
#define WM_UNROLL _Pragma("GCC unroll 16")
#endif

#define WM_CACHE_LINE 64

WM_INLINE int64_t wm_min(int64_t a, int64_t b) { return a < b ? a : b; }
WM_INLINE int64_t wm_max(int64_t a, int64_t b) { return a > b ? a : b; }
WM_INLINE int64_t wm_clip(int64_t x, int64_t low, int64_t high) {
    return wm_max(low, wm_min(x, high));
}
WM_INLINE int64_t wm_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
WM_INLINE int64_t wm_round_up(int64_t a, int64_t b) { return wm_ceil_div(a, b) * b; }

/* Unlike fmin and fmax, these compile to one instruction. A NaN in either argument gives b. */
WM_INLINE double wm_fmin(double a, double b) { return a < b ? a : b; }
WM_INLINE double wm_fmax(double a, double b) { return a > b ? a : b; }
WM_INLINE double wm_fclip(double x, double low, double high) {
    return wm_fmax(low, wm_fmin(high, x));
}

/* Arrays whose precision is known only at run time. */
WM_INLINE int64_t wm_real_size(bool float64) { return float64 ? 8 : 4; }
WM_INLINE void *wm_real_at(const void *array, int64_t i, bool float64) {
    return (char *)array + i * wm_real_size(float64);
}
WM_INLINE double wm_real_get(const void *array, int64_t i, bool float64) {
    return float64 ? ((const double *)array)[i] : ((const float *)array)[i];
}
WM_INLINE void wm_real_set(void *array, int64_t i, bool float64, double value) {
    if (float64) ((double *)array)[i] = value;
    else ((float *)array)[i] = (float)value;
}
/* to[i * step] = from[places[i]]. Calls with constant precisions compile to tight loops. */
WM_INLINE void wm_gather(void *to, int64_t step, bool to_float64, const void *from, bool float64,
                         const int64_t *places, int64_t n) {
    for (int64_t i = 0; i < n; i++)
        wm_real_set(to, i * step, to_float64, wm_real_get(from, places[i], float64));
}

#define WM_ZERO(array, count) memset(array, 0, (size_t)(count) * sizeof *(array))
#define WM_COPY(to, from, count) memcpy(to, from, (size_t)(count) * sizeof *(to))

#endif
