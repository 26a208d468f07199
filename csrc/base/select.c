#include "base/select.h"

#include "base/random.h"

/* Moves the items above the pivot (or equal to it) to the front, without a branch to mispredict. */
WM_INLINE int64_t gather_front(wm_keyed *items, int64_t n, double pivot, bool equal) {
    int64_t front = 0;
    for (int64_t i = 0; i < n; i++) {
        const wm_keyed item = items[i];
        items[i] = items[front];
        items[front] = item;
        front += equal ? item.key == pivot : item.key > pivot;
    }
    return front;
}

typedef struct {
    double pivot;
    int64_t above, not_below;
} split;

/* Orders the items as above, equal to and below a random pivot. */
static split partition(wm_keyed *items, int64_t n, uint64_t *random) {
    const double pivot = items[wm_random_below(random, n)].key;
    const int64_t above = gather_front(items, n, pivot, false);
    const int64_t equal = gather_front(items + above, n - above, pivot, true);
    return (split){pivot, above, above + wm_max(equal, 1)};
}

void wm_select_largest(wm_keyed *items, int64_t n, int64_t k) {
    uint64_t random = 0;
    while (0 < k && k < n) {
        const split at = partition(items, n, &random);
        if (k <= at.above) {
            n = at.above;
        } else {
            items += at.not_below;
            n -= at.not_below;
            k -= at.not_below;
        }
    }
}

double wm_smallest_key(const wm_keyed *items, int64_t n) {
    double smallest = INFINITY;
    for (int64_t i = 0; i < n; i++) smallest = wm_fmin(items[i].key, smallest);
    return smallest;
}

static double total_weight(const wm_keyed *kinks, int64_t n) {
    double total = 0;
    for (int64_t i = 0; i < n; i++) total += kinks[i].weight;
    return total;
}

/* Where the derivative passes zero; an infinity if it never does. */
static double crossing(wm_keyed *kinks, int64_t n, double slope, double curvature) {
    uint64_t random = 0;
    double low = -INFINITY, high = INFINITY;
    while (n > 0) {
        const split at = partition(kinks, n, &random);
        const double passed = total_weight(kinks + at.above, n - at.above);
        if (slope + passed + curvature * at.pivot < 0) {
            slope += passed;
            low = at.pivot;
            n = at.above;
        } else {
            high = at.pivot;
            kinks += at.not_below;
            n -= at.not_below;
        }
    }
    if (curvature > 0) return wm_fclip(-slope / curvature, low, high);
    return slope < 0 ? high : low;
}

double wm_minimise_kinks(wm_keyed *kinks, int64_t n, double slope, double curvature) {
    if (curvature > 0) return crossing(kinks, n, slope, curvature);
    /* A stretch counts as flat if its slope is within the rounding of the summed weights. */
    const double flat = 1e-13 * fabs(slope) + DBL_MIN;
    const double first = crossing(kinks, n, slope + flat, 0);
    double next = INFINITY;
    for (int64_t i = 0; i < n; i++) {
        if (kinks[i].key <= first) slope += kinks[i].weight;
        else next = wm_fmin(next, kinks[i].key);
    }
    const double last = slope > flat ? first : next;
    if (isfinite(first) && isfinite(last)) return first + (last - first) / 2;
    return isfinite(first) ? first : isfinite(last) ? last : 0;
}
