#include "linear/block.h"

#include "linear/crammer_singer.h"

enum { PER_ROW_ARRAYS = 8, PER_OUTPUT_ARRAYS = 8 };

int64_t wm_block_doubles(int64_t n_rows, int64_t n_outputs) {
    return WM_PAD + wm_round_up(n_rows, WM_PAD) * (PER_ROW_ARRAYS + PER_OUTPUT_ARRAYS * n_outputs);
}

static void *carve(double **state, int64_t count) { return (*state += count) - count; }

void wm_block_attach(wm_block *block, double *state, int64_t n_rows) {
    const int64_t n = wm_round_up(n_rows, WM_PAD), wide = n * block->settings->n_outputs;
    wm_loss_rows *all = &block->all, *copies = &block->copies;
    /* In order of use, so that a solver which needs few of them touches few pages. */
    block->counts = carve(&state, WM_PAD);
    block->all_index = carve(&state, n);
    all->target = carve(&state, n);
    all->cost = carve(&state, n);
    all->margin = carve(&state, wide);
    all->anchor = all->share = carve(&state, wide);
    all->change = copies->change = carve(&state, wide);
    all->curve = copies->curve = carve(&state, wide);
    block->held = carve(&state, wide);
    block->picked = carve(&state, n);
    block->copy_index = carve(&state, n);
    block->origin = carve(&state, n);
    copies->target = carve(&state, n);
    copies->cost = carve(&state, n);
    copies->margin = carve(&state, wide);
    copies->share = carve(&state, wide);
    copies->anchor = carve(&state, wide);
}

void wm_block_multiply(const wm_block *block, const int64_t *list, int64_t n, const double *vector,
                       double *out) {
    const int64_t k = block->settings->n_outputs, d = block->X->n_cols;
    double dots[WM_BLOCK_ROWS];
    for (int64_t c = 0; c < k; c++, vector += d + 1) {
        const double intercept = block->settings->bias * vector[d];
        wm_ops_of(block->X)->multiply(block->X, list, n, vector, dots);
        for (int64_t i = 0; i < n; i++) out[i * k + c] = dots[i] + intercept;
    }
}

void wm_block_combine(const wm_block *block, const int64_t *list, int64_t n, const double *alphas,
                      double *vector) {
    const wm_matrix *X = block->X;
    const int64_t k = block->settings->n_outputs, d = X->n_cols;
    int64_t places[WM_BLOCK_ROWS], rows[WM_BLOCK_ROWS];
    double column[WM_BLOCK_ROWS], scales[WM_BLOCK_ROWS];
    for (int64_t c = 0; c < k; c++, vector += d + 1) {
        for (int64_t i = 0; k > 1 && i < n; i++) column[i] = alphas[i * k + c];
        const double *own = k > 1 ? column : alphas;
        const int64_t count = wm_simd->losses->list_drifted(own, NULL, n, places);
        double total = 0;
        for (int64_t i = 0; i < count; i++) {
            rows[i] = list[places[i]];
            total += scales[i] = own[places[i]];
        }
        wm_ops_of(X)->combine(X, rows, count, scales, vector);
        vector[d] += block->settings->bias * total;
    }
}

void wm_block_sum(const wm_block *block, wm_pass *pass, int64_t n, double cycles_per_row,
                  wm_sum_job job, double *vector, int64_t length) {
    wm_pass_context context = {block, pass};
    double no_vector;
    wm_add_over_rows(block->worker, block->threads, block->partials,
                     &(wm_sum){n, cycles_per_row, WM_N_TOTALS, length, (double *)&pass->totals,
                               length ? vector : &no_vector, job, &context});
}

static void pad(const wm_loss_rows *rows, int64_t n, int64_t k) {
    const int64_t count = wm_round_up(n, WM_PAD) - n;
    WM_ZERO(rows->target + n, count);
    WM_ZERO(rows->cost + n, count);
    WM_ZERO(rows->margin + n * k, count * k);
    WM_ZERO(rows->share + n * k, count * k);
    WM_ZERO(rows->anchor + n * k, count * k);
    WM_ZERO(rows->curve + n * k, count * k);
}

static void take_warm_shares(const wm_block *block) {
    const wm_loss_rows *all = &block->all;
    const int64_t k = block->settings->n_outputs;
    for (int64_t i = 0; i < block->counts->all; i++) {
        const double *alphas = block->problem->duals + block->all_index[i] * k;
        double *shares = all->share + i * k;
        for (int64_t c = 0; c < k; c++) shares[c] = alphas[c] / all->cost[i];
        if (k > 1) wm_clip_class_shares(all->target[i], shares, k);
        else *shares = wm_clip_share(&block->loss.shape, all->target[i], *shares);
    }
}

static void start(const wm_block *block, wm_totals *totals) {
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
    WM_ZERO(all->margin, n * k);
    WM_ZERO(all->share, n * k);
    pad(all, n, k);
    if (problem->duals && problem->warm_duals) take_warm_shares(block);
    totals->rows += (double)n;
    totals->stored += (double)n * wm_mean_row_length(block->X);
    totals->cost += costs;
    totals->norm2 += norms;
}

static void return_copied_shares(const wm_block *block) {
    const int64_t k = block->settings->n_outputs;
    for (int64_t i = 0, n = block->counts->live; i < n; i++) {
        for (int64_t c = 0; c < k; c++) {
            block->all.share[block->origin[i] * k + c] = block->copies.share[i * k + c];
        }
    }
    block->counts->screened = false;
}

/* Anchors midway between the bounds put the rounded part on both sides of the kink. */
static void guess(const wm_block *block, wm_loss_rows rows, const wm_request *request) {
    const wm_loss_shape *shape = &block->loss.shape;
    const double middle = shape->two_sided || shape->squared ? 0 : 0.5;
    if (shape->n_outputs > 1) WM_ZERO(rows.anchor, rows.n * shape->n_outputs);
    else
        for (int64_t i = 0; i < rows.n; i++) rows.anchor[i] = middle * rows.target[i];
    rows.change = rows.margin; /* any finite values will do for a step of zero */
    block->loss.respond(shape, &rows, &(wm_response){request->slope, request->pull, 0, true},
                        (double[2]){0, 0});
}

static void visit_all(void *context, int64_t begin, int64_t end, double *scalars, double *vector,
                      wm_worker *worker) {
    const wm_block *block = ((wm_pass_context *)context)->block;
    const wm_pass *pass = ((wm_pass_context *)context)->pass;
    const wm_request *request = &pass->request;
    wm_totals *totals = (wm_totals *)scalars;
    const int64_t k = block->settings->n_outputs, n = end - begin, *list = block->all_index + begin;
    const wm_loss_rows rows = wm_slice(&block->all, k, begin, end);
    double *work = wm_scratch(worker, WM_SCRATCH_SUMS, WM_BLOCK_ROWS * k * 8);
    if (!work) return;
    if (request->stages & WM_MEASURE) {
        WM_COPY(work, rows.margin, n * k);
        wm_block_multiply(block, list, n, pass->input, rows.margin);
        wm_add(work, -1, rows.margin, n * k);
        totals->travel2 += wm_dot(work, work, n * k);
    }
    if (request->stages & WM_ADJUST) {
        const double shift = request->shift, up = request->scales[0], down = request->scales[1];
        for (int64_t i = 0; i < n * k; i++) {
            rows.margin[i] += shift;
            rows.share[i] *= rows.share[i] > 0 ? up : down;
        }
        if (k > 1) wm_sum_own_shares(&rows, k);
    }
    if (request->stages & WM_GUESS) guess(block, rows, request);
    if (request->stages & WM_ASSESS) block->loss.assess(&block->loss.stated, &rows, &totals->sums);
    if (request->stages & WM_COMBINE) {
        for (int64_t c = 0; c < k; c++) {
            for (int64_t i = 0; i < n; i++) work[i * k + c] = rows.cost[i] * rows.share[i * k + c];
        }
        wm_block_combine(block, list, n, work, vector);
    }
}

/* Lists the rows that may move, among begin .. end - 1. */
static int64_t list_live(const wm_block *block, const wm_request *request, int64_t begin,
                         int64_t end, int64_t *places) {
    const wm_loss_rows rows = wm_slice(&block->all, block->settings->n_outputs, begin, end);
    const int64_t *index = block->all_index + begin, n = end - begin;
    double slacks[WM_BLOCK_ROWS], norms[WM_BLOCK_ROWS];
    block->loss.slack(&block->loss.shape, &rows, slacks);
    for (int64_t i = 0; i < n; i++) norms[i] = block->norms[index[i]];
    const double band = request->band, band_per_norm = request->band_per_norm;
    for (int64_t i = 0; i < n; i++) {
        const double reach = band_per_norm * norms[i];
        slacks[i] = ((slacks[i] > band) & (slacks[i] * slacks[i] > reach)) ? 0 : 1;
    }
    return wm_simd->losses->list_drifted(slacks, NULL, n, places);
}

/* Copies the rows that may move, so that the passes over them read memory in order. */
static int64_t screen(const wm_block *block, const wm_request *request) {
    const wm_loss_rows all = block->all, copies = block->copies;
    const int64_t k = block->settings->n_outputs;
    int64_t n = 0, places[WM_BLOCK_ROWS];
    for (int64_t begin = 0, end = block->counts->all; begin < end; begin += WM_BLOCK_ROWS) {
        const int64_t count =
            list_live(block, request, begin, wm_min(begin + WM_BLOCK_ROWS, end), places);
        for (int64_t p = 0; p < count; p++, n++) {
            const int64_t i = block->origin[n] = begin + places[p];
            block->copy_index[n] = block->all_index[i];
            copies.target[n] = all.target[i];
            copies.cost[n] = all.cost[i];
            for (int64_t c = 0; c < k; c++) {
                const double share = copies.anchor[n * k + c] = all.share[i * k + c];
                copies.margin[n * k + c] = all.margin[i * k + c];
                /* A share between its bounds is one that curved. */
                copies.curve[n * k + c] = all.cost[i] * ((share != 0) & (fabs(share) < 1));
            }
        }
    }
    pad(&copies, n, k);
    return n;
}

static void anchor(const wm_block *block, wm_pass *pass) {
    wm_row_counts *counts = block->counts;
    const int64_t k = block->settings->n_outputs;
    counts->screened = pass->request.pull > 0;
    counts->live = counts->screened ? screen(block, &pass->request) : counts->all;
    WM_ZERO(block->all.change, wm_round_up(counts->live, WM_PAD) * k);
    WM_ZERO(block->held, wm_round_up(counts->live, WM_PAD) * k);
    pass->totals.live += (double)counts->live;
}

static void advance(const wm_block *block, const wm_request *request, int64_t begin, int64_t end,
                    wm_totals *totals, double *vector, wm_worker *worker) {
    const int64_t k = block->settings->n_outputs, n = end - begin;
    wm_loss_rows rows = wm_slice(wm_live_rows(block), k, begin, end);
    double *alphas = wm_scratch(worker, WM_SCRATCH_SUMS, WM_BLOCK_ROWS * k * 8);
    if (!alphas) return;
    const wm_response response = {request->slope, request->pull, request->steps[0], true,
                                  request->memory};
    block->loss.respond(&block->loss.shape, &rows, &response, (double[2]){0, 0});
    if (k > 1) {
        for (int64_t i = 0; i < rows.n; i++) {
            for (int64_t c = 0; c < k; c++) alphas[i * k + c] = rows.cost[i];
        }
        rows.cost = alphas;
        rows.n *= k;
    }
    wm_simd->losses->tally(&rows, request->pull > 0, block->held + begin * k, alphas,
                           &totals->moves);
    wm_block_combine(block, wm_live_index(block) + begin, n, alphas, vector);
}

static void visit_live(void *context, int64_t begin, int64_t end, double *scalars, double *vector,
                       wm_worker *worker) {
    const wm_block *block = ((wm_pass_context *)context)->block;
    const wm_pass *pass = ((wm_pass_context *)context)->pass;
    const wm_request *request = &pass->request;
    wm_totals *totals = (wm_totals *)scalars;
    const wm_loss_rows rows = wm_slice(wm_live_rows(block), block->settings->n_outputs, begin, end);
    if (request->stages & WM_DIRECT) {
        wm_block_multiply(block, wm_live_index(block) + begin, end - begin, pass->input,
                          rows.change);
    }
    for (int64_t s = 0; request->stages & WM_PROBE && s < request->n_steps; s++) {
        const wm_response response = {request->slope, request->pull, request->steps[s], false};
        block->loss.respond(&block->loss.shape, &rows, &response, totals->line[s]);
    }
    if (request->stages & WM_ADVANCE) advance(block, request, begin, end, totals, vector, worker);
}

void wm_block_answer(const wm_block *block, wm_pass *pass) {
    const int64_t stages = pass->request.stages, size = wm_block_size(block);
    const double k = (double)block->settings->n_outputs, row_cycles = k * wm_row_cycles(block->X);
    if (stages & WM_START) start(block, &pass->totals);
    if (stages & WM_MEASURE && block->counts->screened) return_copied_shares(block);
    if (stages & (WM_MEASURE | WM_ADJUST | WM_GUESS | WM_ASSESS | WM_COMBINE)) {
        wm_block_sum(block, pass, block->counts->all,
                     stages & (WM_MEASURE | WM_COMBINE) ? row_cycles : 4 * k, visit_all,
                     pass->vector, stages & WM_COMBINE ? size : 0);
    }
    if (stages & WM_ANCHOR) anchor(block, pass);
    if (stages & (WM_DIRECT | WM_PROBE | WM_ADVANCE)) {
        wm_block_sum(block, pass, block->counts->live,
                     stages & (WM_DIRECT | WM_ADVANCE) ? row_cycles : 2 * k, visit_live,
                     pass->vector, stages & WM_ADVANCE ? size : 0);
    }
    if (stages >= WM_FORGET && !wm_stopped(block->worker)) wm_block_answer_curvature(block, pass);
}
