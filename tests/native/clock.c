/* Stands in for the core's clock, so that polls and deadlines can fall at repeatable places. */
#include <stdatomic.h>

#include "check.h"

double system_now(void), system_roughly_now(void), wm_now(void), wm_roughly_now(void);

bool clock_counts_calls;

double wm_now(void) {
    static atomic_long calls;
    return clock_counts_calls ? (double)++calls : system_now();
}

double wm_roughly_now(void) { return clock_counts_calls ? wm_now() : system_roughly_now(); }
