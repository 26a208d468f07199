/* What the weighted degree's two ways of working share. */
#ifndef WM_DEGREE_H
#define WM_DEGREE_H

#include "base/common.h"

/* What the words that start at one place add to R, if `run` bases match from there on. */
WM_INLINE int64_t wm_run_value(int degree, int64_t run) {
    const int64_t words = wm_min(run, degree);
    return words * (2 * degree - words + 1) / 2;
}

/* R(x, x). */
int64_t wm_degree_norm(int degree, const uint8_t *bases, int64_t length);

#endif
