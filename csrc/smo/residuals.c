/* Keeping the residuals in step with the coefficients. Sums are float64 in either precision. */
#include "base/spans.h"
#include "smo/smo.h"

#define CACHED_CYCLES 0.5 /* to apply one cached value */
#define MOVES_AT_ONCE (WM_MOST_SLOTS + 2 * WM_PAD)

typedef struct {
    const double *weights; /* padded with zeros */
    double *sums;
    void *const *cache_rows; /* for each weight: its row to read or to fill, or NULL */
    int64_t n;
    bool float64;
} update;

static void subtract_block(void *context, const wm_kernel_block *block) {
    const update *u = context;
    wm_subtract_weighted(block, u->weights + block->column, u->sums + block->row);
    if (u->cache_rows) wm_copy_columns(block, u->cache_rows);
}

static void subtract_cached_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const update *u = context;
    for (int64_t m = 0; m < u->n; m++) {
        wm_add_reals(u->sums + begin, -u->weights[m],
                     wm_real_at(u->cache_rows[m], begin, u->float64), u->float64, end - begin);
    }
}

typedef struct {
    const wm_matrix *X;
    const int64_t *rows;
    const double *vector;
    double *sums;
} linear_update;

static void subtract_linear_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const linear_update *u = context;
    double dots[WM_BATCH_ROWS];
    for (; begin < end; begin += WM_BATCH_ROWS) {
        const int64_t n = wm_min(WM_BATCH_ROWS, end - begin);
        wm_ops_of(u->X)->multiply(u->X, u->rows + begin, n, u->vector, dots);
        wm_add(u->sums + begin, -1, dots, n);
    }
}

/* Under the linear kernel the moved rows add up to one vector. */
static void subtract_linear(wm_smo *smo, int64_t n_moves, const int64_t *rows, int64_t n_rows,
                            double *sums) {
    const wm_matrix *X = &smo->source->store.X;
    double *vector = wm_reserve(smo->worker, &smo->dense_vector, X->n_cols * 8);
    if (!vector) return;
    WM_ZERO(vector, X->n_cols);
    wm_ops_of(X)->combine(X, smo->list, n_moves, smo->weights, vector);
    linear_update job = {X, rows, vector, sums};
    wm_for_spans(smo->worker, n_rows, WM_PAD, wm_row_cycles(X), subtract_linear_span, &job);
    smo->work += wm_row_cycles(X) * (double)(n_moves + n_rows);
}

/* Takes the first n of smo->list and smo->weights. */
static void subtract_listed(wm_smo *smo, int64_t n, const int64_t *rows, int64_t n_rows,
                            double *sums, void *const *cache_rows) {
    WM_ZERO(smo->weights + n, WM_PAD);
    update job = {smo->weights, sums, cache_rows, n, smo->float64};
    const wm_kernel_request request = {rows,         smo->list,      n_rows, n,
                                       smo->float64, subtract_block, &job};
    wm_evaluate(&smo->evaluator, &request, smo->worker);
    smo->work += wm_recipe_of(smo)->cycles * (double)n * (double)n_rows;
}

void wm_subtract_moves(wm_smo *smo, int64_t n_moves, const int64_t *rows, int64_t n_rows,
                       double *sums) {
    if (n_moves == 0) return;
    for (int64_t m = 0; m < n_moves; m++) {
        smo->list[m] = smo->problem->rows[smo->moves[m].index];
        smo->weights[m] = smo->moves[m].value;
    }
    if (wm_recipe_of(smo)->kernel.kind == WM_LINEAR)
        subtract_linear(smo, n_moves, rows, n_rows, sums);
    else subtract_listed(smo, n_moves, rows, n_rows, sums, NULL);
}

static void apply_through_cache(wm_smo *smo, const wm_term *moves, int64_t n_moves) {
    void *found[MOVES_AT_ONCE], *claimed[MOVES_AT_ONCE];
    double found_weights[MOVES_AT_ONCE];
    int64_t n_found = 0, n_missing = 0, n_evicted = 0;
    wm_cache_next_round(&smo->cache);
    for (int64_t m = 0; m < n_moves; m++) {
        if ((found[n_found] = wm_cache_find(&smo->cache, moves[m].index))) {
            found_weights[n_found++] = moves[m].value;
        } else {
            smo->list[n_missing] = moves[m].index;
            smo->weights[n_missing++] = moves[m].value;
        }
    }
    update job = {found_weights, smo->residual, found, n_found, smo->float64};
    wm_for_spans(smo->worker, smo->n_active, 2048, CACHED_CYCLES * (double)n_found,
                 subtract_cached_span, &job);
    for (int64_t m = 0; m < n_missing; m++) {
        const int64_t index = smo->list[m];
        /* A row that two variables moved is listed twice. */
        claimed[m] = wm_cache_peek(&smo->cache, index) ? NULL : wm_cache_claim(&smo->cache, index);
        n_evicted += smo->has_moved[index];
        smo->has_moved[index] = true;
        smo->list[m] = smo->problem->rows[index];
    }
    subtract_listed(smo, n_missing, smo->row, smo->n_active, smo->residual, claimed);
    const double reading = CACHED_CYCLES * (double)n_found * (double)smo->n_active;
    smo->work += reading;
    smo->reworked +=
        reading + wm_recipe_of(smo)->cycles * (double)n_evicted * (double)smo->n_active;
}

void wm_apply_moves(wm_smo *smo, int64_t n_moves) {
    if (!smo->cached) {
        wm_subtract_moves(smo, n_moves, smo->row, smo->n_active, smo->residual);
        return;
    }
    for (int64_t m = 0; m < n_moves && !wm_stopped(smo->worker); m += MOVES_AT_ONCE) {
        apply_through_cache(smo, smo->moves + m, wm_min(MOVES_AT_ONCE, n_moves - m));
    }
}

static void apply_through_tile(wm_smo *smo, const int64_t *slots, int64_t n_moves) {
    const wm_subproblem *sub = &smo->sub;
    double fresh[WM_MOST_SLOTS];
    for (int64_t s = 0; s < sub->n; s++) fresh[s] = smo->residual[sub->position[s]];
    for (int64_t m = 0; m < n_moves; m++) {
        wm_add_reals(fresh, -smo->moves[m].value, wm_tile_row(sub, slots[m]), sub->float64, sub->n);
    }
    for (int64_t s = 0; s < sub->n; s++) smo->residual[sub->position[s]] = fresh[s];
}

double wm_moves_times_fit(const wm_smo *smo, int64_t n_moves) {
    double sum = 0;
    for (const wm_term *move = smo->moves; move < smo->moves + n_moves; move++) {
        const double residual = smo->residual[smo->position[move->index]];
        sum += move->value * (smo->problem->targets[move->index] - residual);
    }
    return sum;
}

static void note_load(wm_smo *smo, wm_term move, double diagonal) {
    const int64_t index = move.index;
    smo->moved_load += move.value * move.value * diagonal;
    const double c = wm_coefficient(smo, index), load = c * c * diagonal;
    smo->total_load += load - smo->load[index];
    smo->load[index] = load;
    smo->largest_diagonal = wm_fmax(diagonal, smo->largest_diagonal);
}

void wm_apply_start(wm_smo *smo, int64_t n_moves) {
    for (const wm_term *move = smo->moves; move < smo->moves + n_moves; move++) {
        note_load(smo, *move, wm_diagonal_size(smo->source, smo->problem->rows[move->index]));
    }
    wm_apply_moves(smo, n_moves);
}

bool wm_accept_subproblem(wm_smo *smo) {
    const wm_subproblem *sub = &smo->sub;
    const double *solution = smo->problem->solution;
    int64_t slots[WM_MOST_SLOTS], n_moves = 0;
    for (int64_t s = 0; s < sub->n; s++) {
        const int64_t v = sub->variable[s], index = smo->index[sub->position[s]];
        if (v < 0 || sub->value[s] == solution[v]) continue;
        slots[n_moves] = s;
        smo->moves[n_moves++] = (wm_term){index, sub->value[s] - solution[v]};
        wm_set_variable(smo, v, sub->value[s]);
        note_load(smo, smo->moves[n_moves - 1], fabs(wm_real_get(sub->diagonal, s, sub->float64)));
    }
    smo->norm2 += wm_moves_times_fit(smo, n_moves);
    if (smo->whole) apply_through_tile(smo, slots, n_moves);
    else wm_apply_moves(smo, n_moves);
    smo->norm2 += wm_moves_times_fit(smo, n_moves);
    for (int64_t m = 0; smo->cached && m < n_moves; m++) {
        if (!wm_slot_is_free(sub, slots[m])) wm_cache_demote(&smo->cache, smo->moves[m].index);
    }
    return n_moves > 0;
}
