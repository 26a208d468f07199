#include "smo/samples.h"

#include <stdlib.h>

#include "base/random.h"
#include "smo/tuning.h"

void wm_draw_samples(wm_shrinking *shrinking, wm_gradient *g) {
    double cuts[WM_MOST_LEVELS / 2], fraction = 1;
    int n_cuts = 0;
    for (; fraction * (double)g->n > WM_SMALLEST_SAMPLE && n_cuts < WM_MOST_LEVELS / 2; n_cuts++)
        fraction /= WM_SAMPLE_GROWTH;
    for (int c = 0; c < n_cuts; c++, fraction *= WM_SAMPLE_GROWTH) cuts[c] = fraction;
    uint64_t random = 0;
    for (int64_t p = 0; p < g->n; p++)
        shrinking->keys[p] = (double)(int64_t)(wm_random(&random) >> 12) * 0x1p-52;
    wm_make_levels(shrinking, g, cuts, n_cuts, 0);
}

double wm_find_lacking(const wm_smo_problem *problem, double lacking[2]) {
    double size = 0;
    lacking[0] = problem->sums[0], lacking[1] = 0;
    lacking[problem->n_groups - 1] += problem->sums[1];
    for (int64_t v = 0; v < wm_n_variables(problem); v++) {
        lacking[wm_group_of(problem, v)] -= problem->solution[v];
        size += fabs(problem->solution[v]);
    }
    /* Making up for rounding errors would only take some variable off its bound. */
    for (int group = 0; group < 2; group++) lacking[group] *= fabs(lacking[group]) > 1e-12 * size;
    return size;
}

double wm_moves_to_fill(const wm_gradient *g, const double lacking[2]) {
    const double amount = fabs(lacking[0]) + fabs(lacking[1]);
    const int64_t n = wm_n_variables(g->problem);
    double bounds = DBL_MIN;
    for (int64_t v = 0; amount > 0 && v < n; v++) bounds += fabs(g->problem->bounds[v]);
    return amount / bounds * (double)n;
}

/* How much the active rows must add, to hold a part of the sum in proportion to their bounds. */
static double amount_to_add(const wm_gradient *g, int group, double lacking) {
    const wm_smo_problem *problem = g->problem;
    double active_bounds = 0, all_bounds = 0, held = 0;
    for (int64_t p = 0; p < g->n; p++) {
        for (int64_t v = g->index[p] * problem->width; v < (g->index[p] + 1) * problem->width;
             v++) {
            const double bound = problem->bounds[v];
            if (wm_group_of(problem, v) != group || !(bound * lacking > 0)) continue;
            all_bounds += fabs(bound);
            if (p < g->n_active) active_bounds += fabs(bound), held += problem->solution[v];
        }
    }
    if (wm_all_active(g) || isinf(active_bounds)) return fabs(lacking);
    return wm_fmax(fabs(lacking + held) * active_bounds / all_bounds - fabs(held), 0);
}

static int by_falling_key(const void *a, const void *b) {
    const wm_keyed *first = a, *second = b;
    if (first->key != second->key) return first->key < second->key ? 1 : -1;
    return first->index < second->index ? -1 : 1;
}

static void fill_sum(wm_gradient *g, int group, double *lacking, wm_keyed *keyed, wm_terms *moves) {
    const int width = g->problem->width;
    const double *bounds = g->problem->bounds, *solution = g->problem->solution;
    const double sign = copysign(1, *lacking);
    int64_t n = 0;
    for (int64_t p = 0; p < g->n_active; p++) {
        for (int64_t v = g->index[p] * width; v < (g->index[p] + 1) * width; v++) {
            if (wm_group_of(g->problem, v) == group && sign * (bounds[v] - solution[v]) > 0)
                keyed[n++] = (wm_keyed){sign * g->residual[p], .index = v};
        }
    }
    double left = amount_to_add(g, group, *lacking);
    const double negligible = 1e-13 * left;
    for (int64_t i = 0, n_sorted = 0; i < n && left > negligible; i++) {
        if (i == n_sorted) { /* few variables may be needed, so they are sorted a part at a time */
            const int64_t more = wm_min(64 + i, n - i);
            wm_select_largest(keyed + i, n - i, more);
            qsort(keyed + i, (size_t)more, sizeof(wm_keyed), by_falling_key);
            n_sorted += more;
        }
        const int64_t v = keyed[i].index;
        const bool fills = fabs(bounds[v] - solution[v]) <= left + negligible;
        const wm_term move = wm_set_variable(g, v, fills ? bounds[v] : solution[v] + sign * left);
        moves->items[moves->n++] = move;
        left -= fabs(move.value);
        *lacking -= move.value;
    }
    if (wm_all_active(g)) *lacking = 0;
}

wm_terms wm_fill_sums(wm_gradient *g, double lacking[2], wm_keyed *keyed, wm_term *items) {
    wm_terms moves = {items, 0};
    for (int group = 0; group < g->problem->n_groups; group++) {
        if (lacking[group] != 0) fill_sum(g, group, &lacking[group], keyed, &moves);
    }
    return moves;
}
