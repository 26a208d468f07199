#include "linear/block.h"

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
    all->prox_center = all->beta = carve(&state, wide);
    all->change = copies->change = carve(&state, wide);
    all->curvature = copies->curvature = carve(&state, wide);
    block->in_hessian = carve(&state, wide);
    block->listed = carve(&state, n);
    block->copy_index = carve(&state, n);
    block->origin = carve(&state, n);
    copies->target = carve(&state, n);
    copies->cost = carve(&state, n);
    copies->margin = carve(&state, wide);
    copies->beta = carve(&state, wide);
    copies->prox_center = carve(&state, wide);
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

static void run_chunk(void *context, int64_t begin, int64_t end, double *totals, double *out,
                      wm_worker *worker) {
    const wm_chunk *c = context;
    c->job(&(wm_chunk){c->block, c->pass, c->job, begin, end, (wm_totals *)totals, out, worker});
}

void wm_block_sum(const wm_block *block, wm_pass *pass, int64_t n, double cycles_per_row,
                  void (*job)(const wm_chunk *), double *out, int64_t length) {
    wm_add_over_rows(block->worker, block->threads, block->partials,
                     &(wm_sum){n, cycles_per_row, WM_N_TOTALS, length, (double *)&pass->totals,
                               length ? out : &(double){0}, run_chunk,
                               &(wm_chunk){block, pass, job}});
}
