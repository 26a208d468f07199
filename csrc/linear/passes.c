/* The stages of a pass, which request.h lists, on one block of rows. */
#include "linear/answers.h"
#include "linear/crammer_singer.h"

/* Zeroes the rows between n and the next multiple of WM_PAD. */
static void pad(const wm_loss_rows *rows, int64_t n, int64_t k) {
    const int64_t count = wm_round_up(n, WM_PAD) - n;
    WM_ZERO(rows->target + n, count);
    WM_ZERO(rows->cost + n, count);
    WM_ZERO(rows->margin + n * k, count * k);
    WM_ZERO(rows->beta + n * k, count * k);
    WM_ZERO(rows->prox_center + n * k, count * k);
    WM_ZERO(rows->curvature + n * k, count * k);
}

static void take_warm_betas(const wm_block *block) {
    const wm_loss_rows *all = &block->all;
    const int64_t k = block->settings->n_outputs;
    for (int64_t i = 0; i < block->counts->all; i++) {
        const double *alphas = block->problem->duals + block->all_index[i] * k;
        double *betas = all->beta + i * k;
        for (int64_t c = 0; c < k; c++) betas[c] = alphas[c] / all->cost[i];
        if (k > 1) wm_clip_class_betas(all->target[i], betas, k);
        else *betas = wm_clip_beta(&block->loss.shape, all->target[i], *betas);
    }
}

static void start(const wm_block *block, const wm_request *request, wm_totals *totals) {
    const wm_linear_problem *problem = block->problem;
    const wm_loss_rows *all = &block->all;
    const int64_t k = block->settings->n_outputs, n_rows = block->X->n_rows;
    const bool binary = !block->settings->regression && k == 1;
    const double C[2] = {problem->C[0], problem->C[binary]}, signs[2] = {-1, 1};
    double costs = 0, norms = 0;
    int64_t n = 0;
    for (int64_t i = 0; i < n_rows; i++) {
        const bool positive = problem->labels[i] == problem->positive;
        const double cost = problem->weights[i] * C[positive];
        if (!(cost > 0)) continue;
        block->all_index[n] = i;
        all->target[n] = binary ? signs[positive] : problem->labels[i];
        all->cost[n++] = cost;
        costs += cost;
        norms += cost * block->norms[i];
    }
    *block->counts = (wm_row_counts){.all = n};
    if (binary) totals->class_excess += wm_dot(all->cost, all->target, n);
    if (request->rates[0] > 0) n = wm_sample_rows(block, request->rates, n, block);
    WM_ZERO(all->margin, n * k);
    WM_ZERO(all->beta, n * k);
    pad(all, n, k);
    if (problem->duals && problem->warm_duals) take_warm_betas(block);
    totals->rows += (double)n;
    totals->stored += (double)n * wm_mean_row_length(block->X);
    totals->cost += costs;
    totals->norm2 += norms;
}

static void return_copied_betas(const wm_block *block) {
    const int64_t k = block->settings->n_outputs;
    const double *from = block->copies.beta;
    for (int64_t i = 0, n = block->counts->active; i < n; i++) {
        for (int64_t c = 0; c < k; c++) block->all.beta[block->origin[i] * k + c] = from[i * k + c];
    }
    block->counts->shrunk = false;
}

/* A prox_center midway between the bounds spreads the smoothed part evenly around the kink. */
static void infer_betas(const wm_block *block, wm_loss_rows rows, const wm_request *request) {
    const wm_loss_shape *shape = &block->loss.shape;
    const double middle = shape->two_sided || shape->squared ? 0 : 0.5;
    if (shape->n_outputs > 1) WM_ZERO(rows.prox_center, rows.n * shape->n_outputs);
    else
        for (int64_t i = 0; i < rows.n; i++) rows.prox_center[i] = middle * rows.target[i];
    rows.change = rows.margin; /* any finite values will do for a step of zero */
    block->loss.functions.differentiate(
        shape, &rows, &(wm_line_point){request->slope, request->prox_weight, 0, true},
        (double[2]){0, 0});
}

static void visit_all(const wm_chunk *chunk) {
    const wm_block *block = chunk->block;
    const wm_request *request = &chunk->pass->request;
    const int64_t k = block->settings->n_outputs, n = chunk->end - chunk->begin;
    const int64_t *list = block->all_index + chunk->begin;
    const wm_loss_rows rows = wm_slice(&block->all, k, chunk->begin, chunk->end);
    double *work = wm_scratch(chunk->worker, WM_SCRATCH_SUMS, WM_BLOCK_ROWS * k * 8);
    if (!work) return;
    if (request->stages & WM_MARGINS) {
        WM_COPY(work, rows.margin, n * k);
        const double *w = chunk->pass->input;
        if (!request->constant) wm_block_multiply(block, list, n, w, rows.margin);
        for (int64_t at = 0; request->constant && at < n * k; at++)
            rows.margin[at] = block->settings->bias * w[(at % k + 1) * (block->X->n_cols + 1) - 1];
        wm_add(work, -1, rows.margin, n * k);
        chunk->totals->margin_change2 += wm_dot(work, work, n * k);
    }
    if (request->stages & WM_RESCALE) {
        const double shift = request->shift, up = request->scales[0], down = request->scales[1];
        for (int64_t i = 0; i < n * k; i++) {
            rows.margin[i] += shift;
            rows.beta[i] *= rows.beta[i] > 0 ? up : down;
        }
        if (k > 1) wm_sum_own_betas(&rows, k);
    }
    if (request->stages & WM_INFER_BETAS) infer_betas(block, rows, request);
    if (request->stages & WM_EVALUATE)
        block->loss.functions.evaluate(&block->loss.stated, &rows, &chunk->totals->sums);
    if (request->stages & WM_COMBINE) {
        for (int64_t c = 0; c < k; c++) {
            for (int64_t i = 0; i < n; i++) work[i * k + c] = rows.cost[i] * rows.beta[i * k + c];
        }
        wm_block_combine(block, list, n, work, chunk->out);
    }
}

/* Lists the rows within the band, among begin .. end - 1. */
static int64_t list_active(const wm_block *block, const wm_request *request, int64_t begin,
                           int64_t end, int64_t *places) {
    const wm_loss_rows rows = wm_slice(&block->all, block->settings->n_outputs, begin, end);
    const int64_t *index = block->all_index + begin, n = end - begin;
    double clearances[WM_BLOCK_ROWS];
    block->loss.functions.clearance(&block->loss.shape, &rows, clearances);
    const double band = request->band, band_per_norm = request->band_per_norm;
    int64_t count = 0;
    for (int64_t i = 0; i < n; i++) {
        places[count] = i;
        count += !((clearances[i] > band) &
                   (clearances[i] * clearances[i] > band_per_norm * block->norms[index[i]]));
    }
    return count;
}

/* Copies the rows that stay active, so that the passes over them read memory in order. */
static int64_t copy_active(const wm_block *block, const wm_request *request) {
    const wm_loss_rows all = block->all, copies = block->copies;
    const int64_t k = block->settings->n_outputs;
    const double quantile = block->settings->quantile;
    int64_t n = 0, places[WM_BLOCK_ROWS];
    for (int64_t begin = 0, end = block->counts->all; begin < end; begin += WM_BLOCK_ROWS) {
        const int64_t count =
            list_active(block, request, begin, wm_min(begin + WM_BLOCK_ROWS, end), places);
        for (int64_t p = 0; p < count; p++, n++) {
            const int64_t i = block->origin[n] = begin + places[p];
            block->copy_index[n] = block->all_index[i];
            copies.target[n] = all.target[i];
            copies.cost[n] = all.cost[i];
            for (int64_t c = 0; c < k; c++) {
                const double beta = copies.prox_center[n * k + c] = all.beta[i * k + c];
                copies.margin[n * k + c] = all.margin[i * k + c];
                /* A row whose beta is between its bounds had curvature. */
                copies.curvature[n * k + c] =
                    all.cost[i] *
                    ((beta != 0) & (2 * (quantile - 1) < beta) & (beta < 2 * quantile));
            }
        }
    }
    pad(&copies, n, k);
    return n;
}

static void recenter(const wm_block *block, const wm_request *request) {
    wm_row_counts *counts = block->counts;
    const int64_t k = block->settings->n_outputs;
    counts->shrunk = request->prox_weight > 0;
    counts->active = counts->shrunk ? copy_active(block, request) : counts->all;
    WM_ZERO(block->all.change, wm_round_up(counts->active, WM_PAD) * k);
    WM_ZERO(block->in_hessian, wm_round_up(counts->active, WM_PAD) * k);
}

static void take_step(const wm_chunk *chunk, wm_loss_rows rows, const int64_t *list) {
    const wm_block *block = chunk->block;
    const wm_request *request = &chunk->pass->request;
    const int64_t k = block->settings->n_outputs;
    double *alphas = wm_scratch(chunk->worker, WM_SCRATCH_SUMS, WM_BLOCK_ROWS * k * 8);
    if (!alphas) return;
    const wm_line_point point = {request->slope, request->prox_weight, request->steps[0], true,
                                 request->memory};
    block->loss.functions.differentiate(&block->loss.shape, &rows, &point, (double[2]){0, 0});
    if (k > 1) {
        for (int64_t i = 0; i < rows.n; i++) {
            for (int64_t c = 0; c < k; c++) alphas[i * k + c] = rows.cost[i];
        }
        rows.cost = alphas;
        rows.n *= k;
    }
    wm_simd->losses->tally(&rows, request->prox_weight > 0, block->in_hessian + chunk->begin * k,
                           alphas, &chunk->totals->moves);
    wm_block_combine(block, list, chunk->end - chunk->begin, alphas, chunk->out);
}

static void visit_active(const wm_chunk *chunk) {
    const wm_block *block = chunk->block;
    const wm_request *request = &chunk->pass->request;
    const int64_t begin = chunk->begin, end = chunk->end, *list = wm_active_index(block) + begin;
    const wm_loss_rows *active = block->counts->shrunk ? &block->copies : &block->all;
    const wm_loss_rows rows = wm_slice(active, block->settings->n_outputs, begin, end);
    if (request->stages & WM_DIRECTION) {
        wm_block_multiply(block, list, end - begin, chunk->pass->input, rows.change);
    }
    for (int64_t s = 0; request->stages & WM_TRY_STEPS && s < request->n_steps; s++) {
        const wm_line_point point = {request->slope, request->prox_weight, request->steps[s],
                                     false};
        block->loss.functions.differentiate(&block->loss.shape, &rows, &point,
                                            chunk->totals->line[s]);
    }
    if (request->stages & WM_TAKE_STEP) take_step(chunk, rows, list);
}

void wm_block_answer(const wm_block *block, wm_pass *pass) {
    const int64_t stages = pass->request.stages, size = wm_block_size(block);
    const double k = (double)block->settings->n_outputs, row_cycles = k * wm_row_cycles(block->X);
    if (stages & WM_START) start(block, &pass->request, &pass->totals);
    if (stages & WM_MARGINS && block->counts->shrunk) return_copied_betas(block);
    if (stages & (WM_MARGINS | WM_RESCALE | WM_INFER_BETAS | WM_EVALUATE | WM_COMBINE)) {
        wm_block_sum(block, pass, block->counts->all,
                     stages & (WM_MARGINS | WM_COMBINE) ? row_cycles : 4 * k, visit_all,
                     pass->vector, stages & WM_COMBINE ? size : 0);
    }
    if (stages & WM_PRECISE) wm_block_answer_precisely(block, pass);
    if (stages & WM_RECENTER) recenter(block, &pass->request);
    if (stages & (WM_DIRECTION | WM_TRY_STEPS | WM_TAKE_STEP)) {
        wm_block_sum(block, pass, block->counts->active,
                     stages & (WM_DIRECTION | WM_TAKE_STEP) ? row_cycles : 2 * k, visit_active,
                     pass->vector, stages & WM_TAKE_STEP ? size : 0);
    }
    if (stages >= WM_RESET_HESSIAN && !wm_stopped(block->worker))
        wm_block_answer_curvature(block, pass);
}
