#include "smo/working_set.h"

_Static_assert(2 * WM_SET_FOR_FREE_MOST <= WM_MOST_SLOTS, "the neighbours must fit wm_violators");

void wm_working_set_init(wm_working_set *set, wm_arena *arena, int64_t most_variables,
                         int64_t most_slots) {
    set->slots.tile.most_slots = most_slots;
    set->chosen_in = WM_ZEROS(arena, int64_t, most_variables);
    set->nearness = WM_NEW(arena, double, most_variables);
    set->slot_of = WM_NEW(arena, int64_t, most_variables);
}

void wm_clear_working_set(wm_working_set *set, const wm_smo_problem *problem, bool keep_tile) {
    set->slots.n = 0;
    if (keep_tile) return;
    set->slots.tile.n_held = 0;
    WM_ZERO(set->slot_of, wm_n_variables(problem));
}

static int64_t set_size(const wm_working_set *set, const wm_gradient *g) {
    const int64_t usual =
        wm_clip(g->n_active / WM_ROWS_PER_SLOT, WM_USUAL_SET_LEAST, WM_USUAL_SET_MOST);
    const bool triangle = wm_source_of(g)->ops[g->float64].triangle != NULL;
    const int64_t most = triangle ? WM_SET_BESIDE_TRIANGLE : WM_SET_FOR_FREE_MOST;
    const int64_t wanted = wm_max(usual, wm_min(g->n_free / 2, most));
    return wm_min(wm_round_up(wanted, WM_SMALLEST_SET), set->slots.tile.most_slots);
}

bool wm_is_local(const wm_working_set *set, const wm_gradient *g) {
    const wm_kernel *kernel = wm_source_of(g)->kernel;
    return g->n_free > set_size(set, g) && kernel && !wm_rounds_are_expensive(g) &&
           g->problem->report.iterations > WM_UPDATES_BEFORE_LOCAL * g->n_free &&
           wm_traits_of(kernel, 0).translation_invariant;
}

bool wm_suits_lazy_tile(const wm_source_ops *ops, int64_t n_rows, int width, int64_t most_slots) {
    const bool worth_keeping =
        n_rows <= WM_LAZY_ROWS_IF_CHEAP || ops->looks_up || ops->cycles > WM_WORTH_CACHING_CYCLES;
    return worth_keeping && n_rows * width + 2 * WM_PAD <= wm_min(ops->held_columns, most_slots);
}

bool wm_fits_lazily(const wm_working_set *set, const wm_gradient *g) {
    return wm_all_active(g) && wm_suits_lazy_tile(&wm_source_of(g)->ops[g->float64], g->n,
                                                  g->problem->width, set->slots.tile.most_slots);
}

bool wm_all_fit(const wm_working_set *set, const wm_gradient *g) {
    /* With no row shrunk a larger tile pays, for no kernel value is needed ever again. */
    const int64_t bounded = wm_all_active(g) ? 4 * g->n_free : g->n_free / 2;
    const int64_t most =
        wm_min(WM_WHOLE_SET_EXTRA + g->n_free + bounded, set->slots.tile.most_slots - 2 * WM_PAD);
    return wm_holds_all(set, g) || wm_fits_lazily(set, g) ||
           g->n_active * g->problem->width <= most;
}

/* Finds up to k positions of largest finite sign * (residual + offset), and returns the largest. */
WM_INLINE double find_largest(const wm_gradient *g, const double *residual, const double *offsets,
                              const double sign, int64_t k, wm_violators *found) {
    wm_keyed *items = found->items;
    double threshold = -DBL_MAX, largest = -INFINITY;
    int64_t n = 0;
    for (int64_t p = 0, end = g->n_active; k == 0 && p < end; p++)
        largest = wm_fmax(sign * (residual[p] + offsets[p]), largest);
    for (int64_t p = 0, end = g->n_active; k > 0 && p < end; p++) {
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
    found->n = wm_min(n, k);
    for (int64_t i = 0; i < found->n; i++) largest = wm_fmax(items[i].key, largest);
    return largest;
}

/* The mean score of the last set's free variables, which outliers sway less than m and M. */
static double estimate_bias(const wm_slots *slots, const wm_gradient *g, int group, double m,
                            double M) {
    double sum = 0, count = 0;
    for (int64_t s = wm_group_start(slots, group); slots->n > 0 && s < slots->ends[group]; s++) {
        if (!wm_slot_is_free(slots, s)) continue;
        const int64_t v = slots->variable[s];
        sum += g->residual[wm_position_of(g, v)] + wm_tube_offset(g->problem, v);
        count++;
    }
    if (count > 0) return sum / count;
    if (isfinite(m) && isfinite(M)) return (m + M) / 2;
    return isfinite(m) ? m : isfinite(M) ? M : 0;
}

wm_kkt wm_find_violators(wm_working_set *set, const wm_gradient *g) {
    const int64_t k = wm_all_fit(set, g) ? 0 : set_size(set, g) / (2 * g->problem->n_groups);
    wm_kkt kkt = {0};
    for (int group = 0; group < g->problem->n_groups; group++) {
        const double m = kkt.m[group] =
            find_largest(g, g->residual, g->up[group], 1, k, &set->up[group]);
        const double M = kkt.M[group] =
            -find_largest(g, g->residual, g->low[group], -1, k, &set->low[group]);
        set->bias_estimate[group] = kkt.bias_estimate[group] =
            estimate_bias(&set->slots, g, group, m, M);
        kkt.violation = wm_fmax(m - M, kkt.violation);
    }
    return kkt;
}

/* The variable behind a row's score in I_up, or in I_low. */
static int64_t variable_behind(const wm_gradient *g, int group, int64_t position, bool up) {
    const int64_t index = g->index[position];
    if (g->problem->width == 1) return index;
    if (g->problem->n_groups == 2) return 2 * index + group;
    const double *beta = g->problem->solution + 2 * index;
    return 2 * index + (up ? beta[1] < 0 : beta[0] == 0);
}

static void add_variable(wm_working_set *set, int64_t variable) {
    if (set->chosen_in[variable] == set->round) return;
    set->chosen_in[variable] = set->round;
    set->newest_first[set->slots.n++] = variable;
}

static void add_violators(wm_working_set *set, const wm_gradient *g, int group, int64_t from,
                          int64_t to) {
    for (int up = 1; up >= 0; up--) {
        const wm_violators *side = up ? &set->up[group] : &set->low[group];
        for (int64_t i = from; i < wm_min(to, side->n); i++) {
            add_variable(set, variable_behind(g, group, side->items[i].index, up));
        }
    }
}

/* New violators go first, so the free variables that have stayed longest are the ones dropped. */
static void choose_some(wm_working_set *set, const wm_gradient *g, int group, const int64_t *free,
                        int64_t n_free) {
    const int64_t size = set_size(set, g) / g->problem->n_groups, end = set->slots.n + size;
    int64_t n_kept = 0;
    for (int64_t i = 0; i < n_free; i++) n_kept += wm_group_of(g->problem, free[i]) == group;
    const int64_t each_side = (size - wm_min(n_kept, size / 2)) / 2;
    wm_select_largest(set->up[group].items, set->up[group].n, each_side);
    wm_select_largest(set->low[group].items, set->low[group].n, each_side);
    add_violators(set, g, group, 0, each_side);
    for (int64_t i = 0; i < n_free && set->slots.n < end; i++) {
        if (wm_group_of(g->problem, free[i]) == group) add_variable(set, free[i]);
    }
    add_violators(set, g, group, each_side, each_side + (end - set->slots.n) / 2);
}

/* Near rows are the strongly coupled ones. Solving them together, as in a Schwarz method, takes far
 * fewer rounds than solving rows from all over, each of which its neighbours then disturb. */
static void choose_local(wm_working_set *set, wm_gradient *g, int group) {
    const int64_t size = set_size(set, g) / g->problem->n_groups, end = set->slots.n + size;
    wm_violators *sides[2] = {&set->up[group], &set->low[group]};
    wm_terms worst = {(wm_term[2]){{0}}, 0};
    for (int side = 0; side < 2; side++) {
        wm_select_largest(sides[side]->items, sides[side]->n, 1);
        if (sides[side]->n)
            worst.items[worst.n++] = (wm_term){g->index[sides[side]->items->index], -1};
    }
    double *nearness = set->nearness, *offsets = g->spare;
    WM_ZERO(nearness, g->n_active);
    wm_subtract_products(&g->products, worst, g->row, g->n_active, g->float64, nearness);
    const double bias = set->bias_estimate[group], *up = g->up[group], *low = g->low[group];
    for (int64_t p = 0; p < g->n_active; p++) {
        const bool would_move = (g->residual[p] + up[p] > bias) | (g->residual[p] + low[p] < bias);
        offsets[p] = (would_move & (nearness[p] > 0)) ? 0 : -INFINITY;
    }
    find_largest(g, nearness, offsets, 1, (int64_t)(WM_LOCAL_FRACTION * (double)size),
                 &set->neighbours);
    for (int64_t i = 0; i < set->neighbours.n; i++) {
        const int64_t p = set->neighbours.items[i].index;
        add_variable(set, variable_behind(g, group, p, g->residual[p] + up[p] > bias));
    }
    const int64_t each_side = (end - set->slots.n) / 2;
    for (int side = 0; side < 2; side++)
        wm_select_largest(sides[side]->items, sides[side]->n, each_side);
    add_violators(set, g, group, 0, each_side);
}

static void choose_all(wm_working_set *set, const wm_gradient *g, int group) {
    const int width = g->problem->width;
    for (int64_t p = 0; p < g->n_active; p++) {
        for (int64_t v = g->index[p] * width; v < (g->index[p] + 1) * width; v++) {
            if (wm_group_of(g->problem, v) == group) add_variable(set, v);
        }
    }
}

/* A variable gets its last slot back if the tile still holds its row there. */
static void assign_slots(wm_working_set *set, const wm_smo_problem *problem, int64_t begin,
                         int64_t end) {
    const wm_tile *tile = &set->slots.tile;
    int64_t *variable = set->slots.variable, unplaced[WM_MOST_SLOTS], n_unplaced = 0;
    for (int64_t s = begin; s < end; s++) variable[s] = -1;
    for (int64_t i = begin; i < end && set->newest_first[i] >= 0; i++) {
        const int64_t v = set->newest_first[i], s = set->slot_of[v];
        const bool held = begin <= s && s < wm_min(end, tile->n_held) && variable[s] < 0 &&
                          tile->held[s] == problem->rows[wm_index_of(problem, v)];
        if (held) variable[s] = v;
        else unplaced[n_unplaced++] = v;
    }
    for (int64_t i = 0, s = begin; i < n_unplaced; s++) {
        if (variable[s] >= 0) continue;
        variable[s] = unplaced[i];
        set->slot_of[unplaced[i++]] = s;
    }
}

static void choose(wm_working_set *set, wm_gradient *g) {
    wm_slots *slots = &set->slots;
    int64_t free[WM_MOST_SLOTS], n_free = 0;
    for (int64_t i = 0; i < slots->n; i++) {
        const int64_t v = set->newest_first[i];
        if (v >= 0 && wm_slot_is_free(slots, set->slot_of[v]) &&
            wm_position_of(g, v) < g->n_active) {
            free[n_free++] = v;
        }
    }
    if (wm_all_fit(set, g)) set->whole_version = g->version;
    set->round++;
    slots->n = 0;
    slots->n_groups = g->problem->n_groups;
    for (int group = 0; group < slots->n_groups; group++) {
        if (wm_holds_all(set, g)) choose_all(set, g, group);
        else if (wm_is_local(set, g)) choose_local(set, g, group);
        else choose_some(set, g, group, free, n_free);
        while (slots->n % WM_PAD) set->newest_first[slots->n++] = -1;
        slots->ends[group] = slots->n;
        assign_slots(set, g->problem, wm_group_start(slots, group), slots->n);
    }
}

bool wm_choose_working_set(wm_working_set *set, wm_gradient *g) {
    const bool changes = !wm_holds_all(set, g);
    if (changes) choose(set, g);
    wm_slots *slots = &set->slots;
    for (int64_t s = 0; s < slots->n; s++) {
        const int64_t v = slots->variable[s];
        /* Padding repeats the first row. */
        const int64_t p = slots->position[s] = v < 0 ? 0 : wm_position_of(g, v);
        const double bound = v < 0 ? 0 : g->problem->bounds[v];
        slots->lower[s] = wm_fmin(bound, 0);
        slots->upper[s] = wm_fmax(bound, 0);
        slots->value[s] = v < 0 ? 0 : g->problem->solution[v];
        slots->score[s] = g->residual[p] + (v < 0 ? 0 : wm_tube_offset(g->problem, v));
    }
    return changes;
}

static void apply_through_tile(const wm_slots *slots, wm_gradient *g, wm_terms moves,
                               const int64_t *moved) {
    const wm_tile *tile = &slots->tile;
    double residuals[WM_MOST_SLOTS];
    wm_term known[WM_MOST_SLOTS];
    for (int64_t s = 0; s < slots->n; s++) residuals[s] = g->residual[slots->position[s]];
    for (int64_t m = 0; m < moves.n; m++) {
        wm_add_reals(residuals, -moves.items[m].value, wm_tile_row(tile, moved[m]), tile->float64,
                     slots->n);
    }
    for (int64_t s = 0; s < slots->n; s++) known[s] = (wm_term){slots->position[s], residuals[s]};
    wm_apply_moves(g, moves, &(wm_terms){known, slots->n});
}

wm_terms wm_accept_working_set(const wm_working_set *set, wm_gradient *g, wm_term *items) {
    int64_t moved[WM_MOST_SLOTS];
    const wm_slots *slots = &set->slots;
    wm_terms moves = {items, 0};
    for (int64_t s = 0; s < slots->n; s++) {
        const int64_t v = slots->variable[s];
        if (v < 0 || slots->value[s] == g->problem->solution[v]) continue;
        moved[moves.n] = s;
        items[moves.n++] = wm_set_variable(g, v, slots->value[s]);
    }
    if (wm_holds_all(set, g)) apply_through_tile(slots, g, moves, moved);
    else wm_apply_moves(g, moves, NULL);
    /* A variable that has reached a bound is unlikely to move again. */
    for (int64_t m = 0; m < moves.n; m++) {
        if (!wm_slot_is_free(slots, moved[m])) wm_demote_row(&g->products, items[m].index);
    }
    return moves;
}
