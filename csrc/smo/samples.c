/* Starting from nested random samples, each solved roughly to start the next.
 *
 * The rows outside a sample wait in layers, as shrunk rows do. A sum that is not zero is paid in by
 * instalments: each sample gets its share, on the rows that the sample before it found neediest. */
#include <stdlib.h>

#include "base/random.h"
#include "smo/smo.h"

#define SMALLEST_SAMPLE 500
#define SAMPLE_GROWTH 4
#define MOST_SAMPLES 12
#define ROUGHLY 0.1 /* a sample's violation falls to this fraction of the first */

bool wm_worth_sampling(const wm_smo *smo) {
    return smo->settings->shrinking && !smo->cached && (double)smo->n > SMALLEST_SAMPLE;
}

void wm_defer_sums(wm_smo *smo) {
    double *solution = smo->problem->solution;
    for (int64_t v = 0; v < smo->problem->n_rows * smo->settings->width; v++) {
        smo->groups[wm_group_of(smo, v)].owed += solution[v];
        solution[v] = 0;
    }
}

/* The size of the payment that brings the active rows up to their share of the group's sum. */
static double instalment(const wm_smo *smo, int g) {
    const int width = smo->settings->width;
    const double owed = smo->groups[g].owed;
    double active_room = 0, all_room = 0, paid = 0;
    for (int64_t p = 0; p < smo->n; p++) {
        for (int64_t v = smo->index[p] * width; v < (smo->index[p] + 1) * width; v++) {
            const double bound = smo->problem->bounds[v];
            if (wm_group_of(smo, v) != g || !(bound * owed > 0)) continue;
            all_room += fabs(bound);
            if (p < smo->n_active) active_room += fabs(bound), paid += smo->problem->solution[v];
        }
    }
    if (smo->n_active == smo->n || isinf(active_room)) return fabs(owed);
    return wm_fmax(fabs(owed + paid) * active_room / all_room - fabs(paid), 0);
}

static int by_falling_key(const void *a, const void *b) {
    const wm_keyed *first = a, *second = b;
    if (first->key != second->key) return first->key < second->key ? 1 : -1;
    return first->index < second->index ? -1 : 1;
}

static int64_t pay(wm_smo *smo, int g, int64_t n_moves) {
    const int width = smo->settings->width;
    const double *bounds = smo->problem->bounds, sign = copysign(1, smo->groups[g].owed);
    double *solution = smo->problem->solution;
    int64_t n = 0;
    for (int64_t p = 0; p < smo->n_active; p++) {
        for (int64_t v = smo->index[p] * width; v < (smo->index[p] + 1) * width; v++) {
            if (wm_group_of(smo, v) != g || !(sign * (bounds[v] - solution[v]) > 0)) continue;
            smo->keyed[n++] = (wm_keyed){sign * smo->residual[p], .index = v};
        }
    }
    double left = instalment(smo, g);
    const double negligible = 1e-13 * left;
    for (int64_t i = 0, n_sorted = 0; i < n && left > negligible; i++) {
        if (i == n_sorted) {
            const int64_t more = wm_min(64 + i, n - i);
            wm_select_largest(smo->keyed + i, n - i, more);
            qsort(smo->keyed + i, (size_t)more, sizeof(wm_keyed), by_falling_key);
            n_sorted += more;
        }
        const int64_t v = smo->keyed[i].index;
        const bool fills = fabs(bounds[v] - solution[v]) <= left + negligible;
        const double value = fills ? bounds[v] : solution[v] + sign * left;
        smo->moves[n_moves++] = (wm_term){v / width, value - solution[v]};
        left -= fabs(value - solution[v]);
        smo->groups[g].owed -= value - solution[v];
        wm_set_variable(smo, v, value);
    }
    if (smo->n_active == smo->n) smo->groups[g].owed = 0;
    return n_moves;
}

void wm_pay_instalments(wm_smo *smo) {
    int64_t n_moves = 0;
    for (int g = 0; g < smo->n_groups; g++) {
        if (smo->groups[g].owed != 0) n_moves = pay(smo, g, n_moves);
    }
    smo->norm2 += wm_moves_times_fit(smo, n_moves);
    wm_apply_start(smo, n_moves);
    smo->norm2 += wm_moves_times_fit(smo, n_moves);
}

void wm_start_from_samples(wm_smo *smo) {
    double cuts[MOST_SAMPLES], *keys = smo->sums, share = 1;
    int n_cuts = 0;
    for (; share * (double)smo->n > SMALLEST_SAMPLE && n_cuts < MOST_SAMPLES; n_cuts++)
        share /= SAMPLE_GROWTH;
    for (int c = 0; c < n_cuts; c++, share *= SAMPLE_GROWTH) cuts[c] = share;
    uint64_t random = 0;
    for (int64_t p = 0; p < smo->n; p++)
        keys[p] = (double)(int64_t)(wm_random(&random) >> 12) * 0x1p-52;
    wm_split_rows(smo, keys, cuts, n_cuts, true);
    wm_pay_instalments(smo);
}

bool wm_sample_is_solved(const wm_smo *smo) {
    const bool sampling = smo->n_layers > 0 && smo->layers[0].sample;
    return sampling && smo->violation <= ROUGHLY * smo->first_violation;
}
