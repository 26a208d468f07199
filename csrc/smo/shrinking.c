#include "smo/shrinking.h"

#include "base/select.h"
#include "smo/tuning.h"

void wm_shrinking_init(wm_shrinking *s, wm_arena *arena, int64_t n) {
    *s = (wm_shrinking){.snapshots = WM_NEW(arena, wm_term, 3 * n),
                        .keys = WM_NEW(arena, double, n),
                        .order = WM_NEW(arena, int64_t, n),
                        .bands = WM_NEW(arena, uint8_t, n),
                        .changes = WM_NEW(arena, wm_term, n)};
}

static void push_level(wm_shrinking *s, const wm_gradient *g, int64_t begin, int64_t end,
                       double due) {
    wm_level *level = &s->levels[s->n_levels];
    wm_term *items = s->n_levels++ ? level[-1].snapshot.items + level[-1].snapshot.n : s->snapshots;
    *level = (wm_level){end, {items, begin}, g->problem->report.work.cycles, due};
    for (int64_t p = 0; p < begin; p++) {
        items[p] = (wm_term){g->index[p], wm_coefficient(g->problem, g->index[p])};
    }
}

void wm_make_levels(wm_shrinking *s, wm_gradient *g, const double *cuts, int n_cuts,
                    double violation) {
    /* A counting sort by band, after which ends[b] is the end of band b. */
    int64_t ends[WM_MOST_LEVELS + 2] = {0}, n = g->n_active;
    for (int64_t p = 0; p < n; p++) {
        int band = 0;
        for (int c = 0; c < n_cuts; c++) band += s->keys[p] > cuts[c];
        s->bands[p] = (uint8_t)band;
        ends[band + 1]++;
    }
    if ((double)ends[1] > WM_MOST_KEPT * (double)n || ends[1] == 0) return;
    for (int b = 0; b < n_cuts; b++) ends[b + 1] += ends[b];
    for (int64_t p = 0; p < n; p++) s->order[ends[s->bands[p]]++] = p;
    wm_deactivate_rows(g, s->order, ends[0]);

    for (int b = n_cuts - 1; b >= 0; b--) {
        /* A level takes at least a quarter of the rows, which keeps all snapshots within 3n terms.
         */
        if (b > 0 && (4 * ends[b] > 3 * n || 4 * ends[0] > 3 * ends[b])) continue;
        const bool safe = cuts[b] > WM_SAFE_CLEARANCE * violation;
        push_level(s, g, ends[b], n, safe ? 0 : WM_DUE_FRACTION * violation);
        n = ends[b];
    }
}

static bool has_free_variable(const wm_gradient *g, int64_t p) {
    const int last = g->problem->n_groups - 1;
    return g->up[0][p] == g->low[0][p] || g->up[last][p] == g->low[last][p];
}

/* Sets each active row's key to its clearance. Returns how many are free or clearly violate. */
static int64_t measure_clearances(wm_shrinking *s, const wm_gradient *g, const wm_kkt *kkt) {
    /* Equal clearances, as at a start from zero, are told apart by a hash of the position. */
    const double jitter = 0x1p-32 * 0.01 * kkt->violation;
    int64_t n_needed = 0;
    for (int64_t p = 0; p < g->n_active; p++) {
        const double clearance = has_free_variable(g, p) ? -DBL_MAX : wm_clearance(g, kkt, p);
        s->keys[p] = clearance + jitter * (double)((uint32_t)p * 2654435761u);
        n_needed += clearance < -0.05 * kkt->violation;
    }
    return n_needed;
}

/* Estimates the keys below which lie `size` of n rows, WM_LEVEL_GROWTH times as many, and so on. */
static int choose_cuts(const wm_shrinking *s, int64_t n, int64_t size, double *cuts) {
    const int64_t step = 1 + n / WM_CLEARANCES_SAMPLED;
    wm_keyed sample[WM_CLEARANCES_SAMPLED];
    int64_t n_sampled = 0;
    for (int64_t p = 0; p < n; p += step) sample[n_sampled++] = (wm_keyed){-s->keys[p]};
    int n_cuts = 0;
    for (; (double)size < WM_MOST_KEPT * (double)n && s->n_levels + n_cuts < WM_MOST_LEVELS;
         size *= WM_LEVEL_GROWTH) {
        const int64_t k = 1 + size / step;
        wm_select_largest(sample, n_sampled, k);
        cuts[n_cuts++] = -wm_smallest_key(sample, k);
    }
    return n_cuts;
}

bool wm_shrink(wm_shrinking *s, wm_gradient *g, const wm_kkt *kkt) {
    const int64_t n = g->n_active, n_free = g->n_free;
    /* Restoring empties the cache. So shrink only once long rows have wasted as much work as
     * computing the free variables' rows again would take. */
    const double refilling = wm_value_cycles(g) * (double)n_free * (double)n;
    if (g->products.cached && g->products.repeated_cycles < refilling) return false;

    /* Some rows that are not needed yet stay too, for they soon will be. */
    const int64_t n_needed = measure_clearances(s, g, kkt);
    const int64_t n_extra = wm_max(n_needed - n_free, 0) * 3 / 4 + n_free / 5 + 64;
    double cuts[WM_MOST_LEVELS];
    const int n_cuts = choose_cuts(s, n, n_needed + n_extra, cuts);
    if (n_cuts) wm_make_levels(s, g, cuts, n_cuts, kkt->violation);
    g->problem->report.work.shrinks += g->n_active < n;
    return g->n_active < n;
}

static wm_terms list_changes(const wm_shrinking *s, const wm_gradient *g, const wm_level *level) {
    int64_t n = 0;
    for (int64_t t = 0; t < level->snapshot.n; t++) {
        const wm_term then = level->snapshot.items[t];
        s->changes[n] = (wm_term){then.index, wm_coefficient(g->problem, then.index) - then.value};
        n += s->changes[n].value != 0;
    }
    return (wm_terms){s->changes, n};
}

bool wm_restore_is_due(const wm_shrinking *s, const wm_gradient *g, double violation) {
    const wm_level *level = &s->levels[s->n_levels - 1];
    const wm_source *source = wm_source_of(g);
    const double row_cost = source->linear ? wm_row_cycles(source->features)
                                           : wm_value_cycles(g) * wm_near_fraction(g) *
                                                 (double)list_changes(s, g, level).n;
    const double patience = violation <= level->due ? WM_DUE_PATIENCE : WM_EARLY_PATIENCE;
    return g->problem->report.work.cycles - level->cycles >
           patience * (row_cost + WM_REVIEW_CYCLES / 3) * (double)(level->end - g->n_active);
}

double wm_values_to_restore(const wm_shrinking *s, const wm_gradient *g) {
    double values = 0;
    for (const wm_level *level = s->levels; level < s->levels + s->n_levels; level++)
        values += (double)(level->end - level->snapshot.n) * (double)list_changes(s, g, level).n;
    return values;
}

void wm_restore_level(wm_shrinking *s, wm_gradient *g) {
    const wm_level *level = &s->levels[--s->n_levels];
    wm_reactivate_rows(g, level->end, list_changes(s, g, level));
    g->problem->report.work.restores++;
}
