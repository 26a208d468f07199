/* The working set: the worst violators on both sides, and the last set's free variables. */
#include "smo/smo.h"

static int64_t set_size(const wm_smo *smo) {
    const int64_t wanted =
        wm_max(wm_clip(smo->n_active / 20, 256, 512), wm_min(smo->n_free / 2, 1024));
    return wm_min(wm_round_up(wanted, 64), smo->most_slots);
}

bool wm_all_fit(const wm_smo *smo) {
    /* With no row shrunk, that also spares every later update of other rows. */
    const int64_t beside_free = smo->n_layers == 0 ? 4 * smo->n_free : smo->n_free / 2;
    const int64_t most = wm_min(384 + smo->n_free + beside_free, smo->most_slots - 2 * WM_PAD);
    return smo->n_active * smo->settings->width <= most;
}

/* Finds up to k positions of largest sign * (residual + offset), among those not barred. `items`
 * has room for 4k. Returns their number, and the largest key through `best`. */
WM_INLINE int64_t find_leaders(const wm_smo *smo, const double *offsets, const double sign,
                               int64_t k, wm_keyed *items, double *best) {
    const double *residual = smo->residual;
    double threshold = -DBL_MAX;
    int64_t n = 0;
    for (int64_t p = 0, end = smo->n_active; p < end; p++) {
        const double key = sign * (residual[p] + offsets[p]);
        items[n] = (wm_keyed){key, .index = p};
        n += key > threshold;
        if (n == 4 * k) {
            wm_select_largest(items, n, k);
            n = k;
            threshold = wm_smallest_key(items, k);
        }
    }
    wm_select_largest(items, n, k);
    n = wm_min(n, k);
    *best = -INFINITY;
    for (int64_t i = 0; i < n; i++) *best = wm_fmax(items[i].key, *best);
    return n;
}

/* The mean score of the last working set's free variables, which outliers do not sway. */
static double level_of(const wm_smo *smo, int g) {
    const wm_subproblem *sub = &smo->sub;
    const wm_group *group = &smo->groups[g];
    double sum = 0, count = 0;
    for (int64_t s = wm_group_start(sub, g); sub->n > 0 && s < sub->ends[g]; s++) {
        if (!wm_slot_is_free(sub, s)) continue;
        const int64_t v = sub->variable[s], p = smo->position[v >> (smo->settings->width - 1)];
        sum += smo->residual[p] + wm_tube_offset(smo, smo->problem->bounds[v]);
        count++;
    }
    if (count > 0) return sum / count;
    if (isfinite(group->top) && isfinite(group->bottom)) return (group->top + group->bottom) / 2;
    return isfinite(group->top) ? group->top : isfinite(group->bottom) ? group->bottom : 0;
}

void wm_survey(wm_smo *smo) {
    const int64_t k = set_size(smo) / (2 * smo->n_groups);
    smo->violation = 0;
    for (wm_group *g = smo->groups; g < smo->groups + smo->n_groups; g++) {
        g->n_risers = find_leaders(smo, g->rise, 1, k, g->risers, &g->top);
        g->n_fallers = find_leaders(smo, g->fall, -1, k, g->fallers, &g->bottom);
        g->bottom = -g->bottom;
        g->level = level_of(smo, (int)(g - smo->groups));
        smo->violation = wm_fmax(g->top - g->bottom, smo->violation);
    }
}

/* The variable behind a row's rising or falling score. */
static int64_t mover_of(const wm_smo *smo, int group, int64_t position, bool rising) {
    const int64_t index = smo->index[position];
    if (smo->settings->width == 1) return index;
    if (smo->n_groups == 2) return 2 * index + group;
    const double *beta = smo->problem->solution + 2 * index;
    return 2 * index + (rising ? beta[1] < 0 : beta[0] == 0);
}

static void add_slot(wm_smo *smo, int64_t variable) {
    if (smo->chosen_in[variable] == smo->round) return;
    smo->chosen_in[variable] = smo->round;
    smo->newest_first[smo->sub.n++] = variable;
}

static void add_leaders(wm_smo *smo, int g, int64_t from, int64_t to) {
    const wm_group *group = &smo->groups[g];
    for (int64_t i = from; i < wm_min(to, group->n_risers); i++) {
        add_slot(smo, mover_of(smo, g, group->risers[i].index, true));
    }
    for (int64_t i = from; i < wm_min(to, group->n_fallers); i++) {
        add_slot(smo, mover_of(smo, g, group->fallers[i].index, false));
    }
}

/* New violators go first, so the free variables that have stayed longest are the ones dropped. */
static void choose_some(wm_smo *smo, int g, const int64_t *free, int64_t n_free) {
    wm_group *group = &smo->groups[g];
    const int64_t size = set_size(smo) / smo->n_groups, end = smo->sub.n + size;
    int64_t n_kept = 0;
    for (int64_t i = 0; i < n_free; i++) n_kept += wm_group_of(smo, free[i]) == g;
    const int64_t each_side = (size - wm_min(n_kept, size / 2)) / 2;
    wm_select_largest(group->risers, group->n_risers, each_side);
    wm_select_largest(group->fallers, group->n_fallers, each_side);
    add_leaders(smo, g, 0, each_side);
    for (int64_t i = 0; i < n_free && smo->sub.n < end; i++) {
        if (wm_group_of(smo, free[i]) == g) add_slot(smo, free[i]);
    }
    add_leaders(smo, g, each_side, each_side + (end - smo->sub.n) / 2);
}

static void choose_all(wm_smo *smo, int g) {
    const int width = smo->settings->width;
    for (int64_t p = 0; p < smo->n_active; p++) {
        for (int64_t v = smo->index[p] * width; v < (smo->index[p] + 1) * width; v++) {
            if (wm_group_of(smo, v) == g) add_slot(smo, v);
        }
    }
}

/* A variable gets the slot whose part of the tile is its own already, if there is one. */
static void assign_slots(wm_smo *smo, int64_t begin, int64_t end) {
    wm_subproblem *sub = &smo->sub;
    int64_t homeless[WM_MOST_SLOTS], n_homeless = 0;
    for (int64_t s = begin; s < end; s++) sub->variable[s] = -1;
    for (int64_t i = begin; i < end && smo->newest_first[i] >= 0; i++) {
        const int64_t v = smo->newest_first[i], s = smo->slot_of[v];
        const bool at_home = begin <= s && s < wm_min(end, sub->n_held) && sub->variable[s] < 0 &&
                             sub->held[s] == smo->problem->rows[v >> (smo->settings->width - 1)];
        if (at_home) sub->variable[s] = v;
        else homeless[n_homeless++] = v;
    }
    for (int64_t i = 0, s = begin; i < n_homeless; s++) {
        if (sub->variable[s] >= 0) continue;
        sub->variable[s] = homeless[i];
        smo->slot_of[homeless[i++]] = s;
    }
}

static void choose(wm_smo *smo) {
    wm_subproblem *sub = &smo->sub;
    const int width = smo->settings->width;
    int64_t free[WM_MOST_SLOTS], n_free = 0;
    for (int64_t i = 0; i < sub->n; i++) {
        const int64_t v = smo->newest_first[i];
        if (v >= 0 && wm_slot_is_free(sub, smo->slot_of[v]) &&
            smo->position[v / width] < smo->n_active) {
            free[n_free++] = v;
        }
    }
    smo->whole = wm_all_fit(smo);
    sub->n = 0;
    sub->n_groups = smo->n_groups;
    for (int g = 0; g < smo->n_groups; g++) {
        if (smo->whole) choose_all(smo, g);
        else choose_some(smo, g, free, n_free);
        while (sub->n % WM_PAD) smo->newest_first[sub->n++] = -1;
        sub->ends[g] = sub->n;
        assign_slots(smo, wm_group_start(sub, g), sub->n);
    }
}

static void describe_slots(wm_smo *smo) {
    wm_subproblem *sub = &smo->sub;
    for (int64_t s = 0; s < sub->n; s++) {
        const int64_t v = sub->variable[s];
        /* Padding repeats the first row. */
        const int64_t p = v < 0 ? 0 : smo->position[v / smo->settings->width];
        const double bound = v < 0 ? 0 : smo->problem->bounds[v];
        sub->position[s] = p;
        sub->row[s] = smo->row[p];
        sub->low[s] = wm_fmin(bound, 0);
        sub->high[s] = wm_fmax(bound, 0);
        sub->value[s] = v < 0 ? 0 : smo->problem->solution[v];
        sub->score[s] = smo->residual[p] + wm_tube_offset(smo, bound);
    }
}

void wm_choose_working_set(wm_smo *smo) {
    const bool unchanged = smo->whole;
    smo->round++;
    if (!unchanged) choose(smo);
    describe_slots(smo);
    if (!unchanged) wm_fill_tile(smo);
}
