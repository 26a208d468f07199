/* Setting up a solver's state for a problem. */
#include "smo/smo.h"

static void allocate_subproblem(wm_subproblem *sub, wm_arena *arena, int64_t slots) {
    int64_t **lists[] = {&sub->variable, &sub->position, &sub->row, &sub->held};
    double **numbers[] = {&sub->low, &sub->high, &sub->value, &sub->score};
    void **vectors[] = {&sub->residual, &sub->rise, &sub->fall, &sub->diagonal, &sub->tags};
    for (int i = 0; i < 4; i++) *lists[i] = WM_NEW(arena, int64_t, slots);
    for (int i = 0; i < 4; i++) *numbers[i] = WM_NEW(arena, double, slots);
    for (int i = 0; i < 5; i++) *vectors[i] = WM_NEW(arena, double, slots);
}

void wm_smo_allocate(wm_smo *smo, wm_arena *arena, int64_t n, int64_t cache_bytes) {
    const int64_t variables = n * smo->settings->width;
    smo->n_groups = smo->settings->two_sums ? 2 : 1;
    smo->evaluator.source = smo->source;
    smo->index = WM_NEW(arena, int64_t, n);
    smo->row = WM_NEW(arena, int64_t, n);
    smo->residual = WM_NEW(arena, double, n);
    smo->position = WM_NEW(arena, int64_t, n);
    for (wm_group *g = smo->groups; g < smo->groups + smo->n_groups; g++) {
        g->rise = WM_NEW(arena, double, n);
        g->fall = WM_NEW(arena, double, n);
        g->risers = WM_NEW(arena, wm_keyed, 2 * smo->most_slots);
        g->fallers = WM_NEW(arena, wm_keyed, 2 * smo->most_slots);
    }
    allocate_subproblem(&smo->sub, arena, smo->most_slots);
    smo->chosen_in = WM_ZEROS(arena, int64_t, variables);
    smo->newest_first = WM_NEW(arena, int64_t, smo->most_slots);
    smo->slot_of = WM_ZEROS(arena, int64_t, variables);
    smo->cached = cache_bytes > 0;
    if (smo->cached) wm_cache_init(&smo->cache, arena, cache_bytes, n);
    smo->has_moved = WM_NEW(arena, bool, n);
    smo->snapshots = WM_NEW(arena, wm_term, 3 * n);
    smo->coarse = WM_NEW(arena, bool, n);
    smo->load = WM_NEW(arena, double, n);
    smo->moves = WM_NEW(arena, wm_term, variables + 1);
    smo->list = WM_NEW(arena, int64_t, variables + 1);
    smo->other_list = WM_NEW(arena, int64_t, 2 * n);
    smo->weights = WM_NEW(arena, double, variables + WM_PAD);
    smo->sums = WM_NEW(arena, double, n);
    smo->keyed = WM_NEW(arena, wm_keyed, variables);
}

void wm_smo_release(wm_smo *smo) {
    wm_evaluator_free(&smo->evaluator);
    wm_buffer_free(&smo->sub.tile_memory);
    wm_buffer_free(&smo->sub.newton_memory);
    wm_buffer_free(&smo->dense_vector);
}

static void refresh_row(wm_smo *smo, int64_t p) {
    const int width = smo->settings->width;
    for (int g = 0; g < smo->n_groups; g++) {
        smo->groups[g].rise[p] = -INFINITY;
        smo->groups[g].fall[p] = INFINITY;
    }
    for (int64_t v = smo->index[p] * width; v < (smo->index[p] + 1) * width; v++) {
        const double bound = smo->problem->bounds[v], value = smo->problem->solution[v];
        const double offset = wm_tube_offset(smo, bound);
        const wm_group *g = &smo->groups[wm_group_of(smo, v)];
        g->rise[p] = wm_fmax(value < wm_fmax(bound, 0) ? offset : -INFINITY, g->rise[p]);
        g->fall[p] = wm_fmin(value > wm_fmin(bound, 0) ? offset : INFINITY, g->fall[p]);
    }
}

void wm_set_variable(wm_smo *smo, int64_t v, double value) {
    const double bound = smo->problem->bounds[v];
    smo->n_free += wm_is_free(value, bound) - wm_is_free(smo->problem->solution[v], bound);
    smo->problem->solution[v] = value;
    refresh_row(smo, smo->position[v >> (smo->settings->width - 1)]);
}

int64_t wm_list_support(wm_smo *smo) {
    int64_t n = 0;
    for (int64_t i = 0; i < smo->problem->n_rows; i++) {
        smo->moves[n] = (wm_term){i, wm_coefficient(smo, i)};
        n += smo->moves[n].value != 0;
    }
    return n;
}

double wm_norm2(const wm_smo *smo) {
    double sum = 0;
    for (int64_t p = 0; p < smo->n; p++) {
        const int64_t index = smo->index[p];
        sum += wm_coefficient(smo, index) * (smo->problem->targets[index] - smo->residual[p]);
    }
    return sum;
}

void wm_forget_rows(wm_smo *smo) {
    smo->whole = false;
    smo->reworked = 0;
    if (!smo->cached) return;
    wm_cache_reset(&smo->cache, smo->n_active, smo->float64);
    WM_ZERO(smo->has_moved, smo->problem->n_rows);
}

static bool takes_part(const wm_smo *smo, int64_t index) {
    const int width = smo->settings->width;
    const double *bounds = smo->problem->bounds + index * width;
    return bounds[0] != 0 || bounds[width - 1] != 0;
}

static bool all_have_positions(const wm_smo *smo) {
    for (int64_t i = 0; i < smo->problem->n_rows; i++) {
        if (smo->position[i] < 0 && takes_part(smo, i)) return false;
    }
    return true;
}

static void give_positions(wm_smo *smo, bool keep_idle) {
    smo->n = 0;
    for (int64_t i = 0; i < smo->problem->n_rows; i++) {
        smo->position[i] = keep_idle || takes_part(smo, i) ? smo->n : -1;
        smo->index[smo->n] = i;
        smo->row[smo->n] = smo->problem->rows[i];
        smo->n += smo->position[i] >= 0;
    }
    smo->n_active = smo->n;
}

static void scale_residuals(wm_smo *smo, const wm_smo_problem *previous) {
    const double scale = smo->problem->start_scale;
    for (int64_t p = 0; p < smo->n; p++) {
        const int64_t i = smo->index[p];
        const double fit = previous->targets[i] - smo->residual[p];
        smo->residual[p] = smo->problem->targets[i] - scale * fit;
        smo->load[i] *= scale * scale;
    }
    smo->total_load *= scale * scale;
    smo->moved_load *= scale * scale;
    smo->coarse_error *= scale;
}

static void compute_residuals(wm_smo *smo) {
    for (int64_t p = 0; p < smo->n; p++) {
        const int64_t i = smo->index[p];
        smo->residual[p] = smo->problem->targets[i];
        smo->load[i] = 0;
        smo->coarse[i] = !smo->float64;
    }
    smo->total_load = smo->moved_load = smo->largest_diagonal = smo->coarse_error = 0;
    wm_apply_start(smo, wm_list_support(smo));
}

void wm_smo_load(wm_smo *smo, wm_smo_problem *problem, const wm_smo_problem *previous,
                 bool keep_idle) {
    const int width = smo->settings->width;
    smo->problem = problem;
    smo->sub.n = 0;
    if (!previous) {
        /* What the lane solved before must not sway the result. */
        smo->sub.n_held = 0;
        WM_ZERO(smo->slot_of, problem->n_rows * width);
    }
    smo->whole = false;
    smo->work = smo->next_shrink = smo->reworked = 0;
    const bool scaled = previous && problem->start_scale > 0;
    if (scaled && all_have_positions(smo)) {
        scale_residuals(smo, previous);
    } else {
        if (!(previous && keep_idle && smo->float64 == smo->source->starts_float64)) {
            smo->float64 = smo->source->starts_float64;
            give_positions(smo, keep_idle);
            wm_forget_rows(smo);
        }
        if (smo->settings->cold && !scaled && wm_worth_sampling(smo)) wm_defer_sums(smo);
        compute_residuals(smo);
    }
    for (int64_t p = 0; p < smo->n; p++) refresh_row(smo, p);
    smo->n_free = 0;
    for (int64_t v = 0; v < problem->n_rows * width; v++) {
        smo->n_free += wm_is_free(problem->solution[v], problem->bounds[v]);
    }
    smo->norm2 = wm_norm2(smo);
}
