/* A block's side of ADMM. consensus.c states the method. */
#include "base/random.h"
#include "linear/answers.h"
#include "linear/sweep.h"

/* Replies with the rhos, and keeps their roots. In each round the block's model u starts from
 * 2 w + carried, so `carried` sums up the multipliers and the over-relaxation of earlier rounds. */
static void start(const wm_block *block, double *roots, double *carried, wm_pass *pass) {
    const wm_matrix *X = block->X;
    const int64_t d = X->n_cols;
    const double unit = pass->request.admm_start.cost_unit;
    const double constant2 = pass->request.admm_start.constant2;
    double *rhos = pass->vector;
    for (int64_t i = 0; i < block->counts->all; i++) {
        const wm_row row = wm_row_of(X, block->all_index[i]);
        wm_ops_of(X)->add_squares_to(&row, X->center, unit * block->all.cost[i], rhos);
        rhos[d] += unit * block->all.cost[i] * constant2;
    }
    const double bias2 = block->settings->bias * block->settings->bias;
    for (int64_t j = 0; j <= d; j++) {
        if (rhos[j] > 0) rhos[j] = pow(RHO_FLOOR + rhos[j], RHO_POWER);
        if (j == d && constant2 > 0) rhos[j] *= bias2 / constant2;
        roots[j] = sqrt(rhos[j]);
        carried[j] = -pass->input[j];
    }
}

/* Writes the row's values times their columns' scales, and returns their squared norm. */
static double scale_row(const wm_matrix *X, const wm_row *row, const double *scales, double *out) {
    if (!X->indptr) wm_ops_of(X)->densify(row, X->n_cols, X->center, true, out);
    for (int64_t e = 0; e < row->count; e++) {
        out[e] = X->indptr ? wm_real_get(row->values, e, X->float64) *
                                 scales[wm_index_at(X, row->indices, e)]
                           : out[e] * scales[e];
    }
    return wm_dot(out, out, row->count);
}

/* With column j divided by sqrt(rho_j), the block's problem is an ordinary SVM dual. This sweeps
 * scaled copies of the rows that are within the band. `own` is the block's model, in those units.
 */
static void sweep_copies(const wm_block *block, const wm_request *request, const double *scales,
                         double *own, wm_arena *arena) {
    const wm_matrix *X = block->X;
    const wm_loss_rows *rows = &block->all;
    const wm_loss_shape *shape = &block->loss.shape;
    const double band = request->admm_round.band;
    int64_t *chosen = block->listed, n = 0, n_values = 0;
    for (int64_t i = 0; i < block->counts->all; i++) {
        if (wm_clearance(shape, rows->target[i], rows->margin[i], rows->beta[i]) > band) continue;
        chosen[n++] = i;
        n_values += wm_row_of(X, block->all_index[i]).count;
    }
    wm_matrix copies = *X;
    copies.float64 = true, copies.center = NULL;
    wm_block scaled = *block;
    scaled.X = &copies;
    const double constant = block->settings->bias * scales[X->n_cols];
    double intercept = constant * own[X->n_cols], *values = WM_NEW(arena, double, n_values);
    wm_sweep sweep = {.block = &scaled,
                      .w = own,
                      .rows = WM_NEW(arena, wm_dual_row, n),
                      .violations = WM_NEW(arena, double, n),
                      .active = WM_NEW(arena, int64_t, n),
                      .n_active = n,
                      .intercept_rho = constant * constant,
                      .intercepts = &intercept,
                      .band = band / ADMM_NARROWING};
    if (!wm_allocated(block->worker, arena)) return;
    for (int64_t at = 0; at < n; at++) {
        const int64_t i = chosen[at];
        wm_row row = wm_row_of(X, block->all_index[i]);
        const double norm2 = scale_row(X, &row, scales, values) + sweep.intercept_rho;
        row.values = values;
        values += row.count;
        sweep.rows[at] =
            wm_dual_row_of(&block->loss, row, rows, i, request->admm_round.rho_scale, norm2);
        sweep.active[at] = at;
    }
    uint64_t random = block->settings->seed + (uint64_t)request->admm_round.number;
    for (int sweeps = 0; sweeps < ADMM_SWEEPS && !wm_stopped(block->worker); sweeps++) {
        wm_shuffle(&random, sweep.active, sweep.n_active);
        sweep.n_active = wm_sweep_rows(&sweep, 0, sweep.n_active, 0);
    }
    for (int64_t at = 0; at < n; at++) rows->beta[chosen[at]] = sweep.rows[at].beta;
    if (constant > 0) own[X->n_cols] = intercept / constant;
}

static void run_round(const wm_block *block, const double *roots, double *carried, wm_pass *pass,
                      wm_arena *arena) {
    const int64_t size = wm_block_size(block);
    const double *w = pass->input;
    double *scales = WM_NEW(arena, double, size), *own = WM_NEW(arena, double, size);
    if (!wm_allocated(block->worker, arena)) return;
    wm_pass rows = {.request.stages = WM_MARGINS, .input = w};
    wm_block_answer(block, &rows);
    for (int64_t j = 0; j < size; j++) {
        scales[j] = roots[j] > 0 ? 1 / roots[j] : 0;
        own[j] = (2 * w[j] + carried[j]) * roots[j];
    }
    sweep_copies(block, &pass->request, scales, own, arena);
    for (int64_t j = 0; j < size; j++) {
        const double move = own[j] - (2 * w[j] + carried[j]) * roots[j];
        pass->vector[j] = pass->request.admm_round.rho_scale * roots[j] * move;
        carried[j] = (RELAXATION - 2) * w[j] + (1 - RELAXATION) * own[j] * scales[j];
    }
    rows.request.stages = WM_EVALUATE;
    wm_block_answer(block, &rows);
    pass->totals = rows.totals;
}

void wm_answer_admm(const wm_block *block, double *kept, wm_pass *pass, wm_arena *arena) {
    double *carried = kept + wm_block_size(block);
    if (pass->request.kind == WM_ADMM_START) start(block, kept, carried, pass);
    else run_round(block, kept, carried, pass, arena);
}
