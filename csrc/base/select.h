/* Selection in expected linear time. Keys must not be NaN. Items are reordered. */
#ifndef WM_SELECT_H
#define WM_SELECT_H

#include "base/common.h"

typedef struct {
    double key;
    union {
        int64_t index;
        double weight;
    };
} wm_keyed;

/* Moves the k items of largest key to the front. */
void wm_select_largest(wm_keyed *items, int64_t n, int64_t k);
double wm_smallest_key(const wm_keyed *items, int64_t n);

/* Minimises a convex function whose derivative is slope + curvature * x, plus the weight of every
 * kink whose key is below x. Where an interval is optimal, returns its midpoint or its finite end.
 */
double wm_minimise_kinks(wm_keyed *kinks, int64_t n, double slope, double curvature);

#endif
