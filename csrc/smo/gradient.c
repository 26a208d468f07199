#include "smo/gradient.h"

void wm_gradient_init(wm_gradient *g, wm_arena *arena, wm_evaluator evaluator,
                      const wm_smo_problem *largest, int64_t cache_bytes) {
    const int64_t n = largest->n_rows;
    *g = (wm_gradient){.index = WM_NEW(arena, int64_t, n),
                       .row = WM_NEW(arena, int64_t, n),
                       .position = WM_NEW(arena, int64_t, n),
                       .residual = WM_NEW(arena, double, n),
                       .spare = WM_NEW(arena, double, n)};
    for (int group = 0; group < largest->n_groups; group++) {
        g->up[group] = WM_NEW(arena, double, n);
        g->low[group] = WM_NEW(arena, double, n);
    }
    wm_products_init(&g->products, arena, evaluator, n, wm_n_variables(largest), cache_bytes);
}

/* Cached rows run over the active positions, in one precision. */
static void forget_cached_rows(wm_gradient *g) {
    g->version++;
    wm_reset_cache(&g->products, g->n_active, g->float64);
}

static bool takes_part(const wm_smo_problem *problem, int64_t index) {
    const double *bounds = problem->bounds + index * problem->width;
    return bounds[0] != 0 || bounds[problem->width - 1] != 0;
}

void wm_keep_positions(wm_gradient *g, wm_smo_problem *problem) {
    g->problem = problem;
    g->version++;
    wm_begin_products(&g->products, problem->rows, &problem->report.work);
}

void wm_assign_positions(wm_gradient *g, wm_smo_problem *problem, bool keep_idle, bool float64) {
    wm_keep_positions(g, problem);
    g->n = 0;
    for (int64_t i = 0; i < problem->n_rows; i++) {
        g->position[i] = keep_idle || takes_part(problem, i) ? g->n : -1;
        g->index[g->n] = i;
        g->row[g->n] = problem->rows[i];
        g->n += g->position[i] >= 0;
    }
    g->n_active = g->n;
    g->float64 = float64;
    forget_cached_rows(g);
}

bool wm_positions_suit(const wm_gradient *g, const wm_smo_problem *problem) {
    for (int64_t i = 0; i < problem->n_rows; i++) {
        if (g->position[i] < 0 && takes_part(problem, i)) return false;
    }
    return true;
}

static void set_offsets(wm_gradient *g, int64_t p) {
    const wm_smo_problem *problem = g->problem;
    for (int group = 0; group < problem->n_groups; group++) {
        g->up[group][p] = -INFINITY;
        g->low[group][p] = INFINITY;
    }
    for (int64_t v = g->index[p] * problem->width; v < (g->index[p] + 1) * problem->width; v++) {
        const double bound = problem->bounds[v], value = problem->solution[v];
        const double offset = wm_tube_offset(problem, v);
        double *up = g->up[wm_group_of(problem, v)], *low = g->low[wm_group_of(problem, v)];
        up[p] = wm_fmax(value < wm_fmax(bound, 0) ? offset : -INFINITY, up[p]);
        low[p] = wm_fmin(value > wm_fmin(bound, 0) ? offset : INFINITY, low[p]);
    }
}

void wm_refresh_norm2(wm_gradient *g) {
    double sum = 0;
    for (int64_t p = 0; p < g->n; p++) {
        const int64_t index = g->index[p];
        sum += wm_coefficient(g->problem, index) * (g->problem->targets[index] - g->residual[p]);
    }
    g->norm2 = sum;
}

static void finish_start(wm_gradient *g) {
    for (int64_t p = 0; p < g->n; p++) set_offsets(g, p);
    g->n_free = 0;
    for (int64_t v = 0; v < wm_n_variables(g->problem); v++) {
        g->n_free += wm_variable_is_free(g->problem, v);
    }
    wm_refresh_norm2(g);
}

void wm_compute_gradient(wm_gradient *g, wm_terms support) {
    for (int64_t p = 0; p < g->n; p++) g->residual[p] = g->problem->targets[g->index[p]];
    wm_subtract_cached(&g->products, support, g->row, g->n, g->float64, g->residual);
    finish_start(g);
}

void wm_scale_gradient(wm_gradient *g, const wm_smo_problem *previous, double scale) {
    for (int64_t p = 0; p < g->n; p++) {
        const double fit = previous->targets[g->index[p]] - g->residual[p];
        g->residual[p] = g->problem->targets[g->index[p]] - scale * fit;
    }
    finish_start(g);
}

void wm_adopt_gradient(wm_gradient *g, const double *fits) {
    for (int64_t p = 0; p < g->n; p++)
        g->residual[p] = g->problem->targets[g->index[p]] - fits[g->index[p]];
    finish_start(g);
}

wm_terms wm_list_support(const wm_smo_problem *problem, wm_term *items) {
    int64_t n = 0;
    for (int64_t i = 0; i < problem->n_rows; i++) {
        items[n] = (wm_term){i, wm_coefficient(problem, i)};
        n += items[n].value != 0;
    }
    return (wm_terms){items, n};
}

wm_term wm_set_variable(wm_gradient *g, int64_t v, double value) {
    const wm_term move = {wm_index_of(g->problem, v), value - g->problem->solution[v]};
    g->n_free -= wm_variable_is_free(g->problem, v);
    g->problem->solution[v] = value;
    g->n_free += wm_variable_is_free(g->problem, v);
    set_offsets(g, g->position[move.index]);
    return move;
}

static double moves_times_fit(const wm_gradient *g, wm_terms moves) {
    double sum = 0;
    for (const wm_term *move = moves.items; move < moves.items + moves.n; move++) {
        const double residual = g->residual[g->position[move->index]];
        sum += move->value * (g->problem->targets[move->index] - residual);
    }
    return sum;
}

void wm_apply_moves(wm_gradient *g, wm_terms moves, const wm_terms *known) {
    /* A move d changes c'Kc by d'Kc + d'K(c + d). */
    g->norm2 += moves_times_fit(g, moves);
    if (!known)
        wm_subtract_cached(&g->products, moves, g->row, g->n_active, g->float64, g->residual);
    for (int64_t i = 0; known && i < known->n; i++) {
        g->residual[known->items[i].index] = known->items[i].value;
    }
    g->norm2 += moves_times_fit(g, moves);
}

/* Reorders the active part of an array of 8-byte items. */
static void reorder(const wm_gradient *g, void *array, const int64_t *order) {
    char *spare = g->spare;
    for (int64_t p = 0, n = g->n_active; p < n; p++) {
        memcpy(spare + 8 * p, (char *)array + 8 * order[p], 8);
    }
    memcpy(array, spare, (size_t)g->n_active * 8);
}

void wm_deactivate_rows(wm_gradient *g, const int64_t *order, int64_t n_active) {
    reorder(g, g->index, order);
    reorder(g, g->row, order);
    reorder(g, g->residual, order);
    for (int group = 0; group < g->problem->n_groups; group++) {
        reorder(g, g->up[group], order);
        reorder(g, g->low[group], order);
    }
    for (int64_t p = 0; p < g->n_active; p++) g->position[g->index[p]] = p;
    wm_narrow_cache(&g->products, order, n_active);
    g->n_active = n_active;
    g->version++;
}

void wm_reactivate_rows(wm_gradient *g, int64_t n_active, wm_terms changes) {
    wm_subtract_products(&g->products, changes, g->row + g->n_active, n_active - g->n_active,
                         g->float64, g->residual + g->n_active);
    g->n_active = n_active;
    forget_cached_rows(g);
}

void wm_switch_to_float64(wm_gradient *g) {
    g->float64 = true;
    forget_cached_rows(g);
}

void wm_exact_residuals(wm_gradient *g, wm_terms support, bool symmetric, const int64_t *positions,
                        int64_t n, int64_t *rows, double *residuals) {
    for (int64_t i = 0; i < n; i++) {
        rows[i] = g->row[positions[i]];
        residuals[i] = g->problem->targets[g->index[positions[i]]];
    }
    const int64_t done = symmetric ? support.n : 0;
    if (symmetric) wm_subtract_symmetric(&g->products, support, residuals);
    wm_subtract_products(&g->products, support, rows + done, n - done, true, residuals + done);
    g->problem->report.work.recomputed_rows += (double)n;
}
