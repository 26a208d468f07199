/* The passes over X'DX, where D is the diagonal matrix of the rows' curvatures: the matrix itself,
 * its diagonal, and its product with a vector. */
#include "base/system.h"
#include "linear/answers.h"
#include "linear/crammer_singer.h"
#include "matrix/cholesky.h"

/* The row of X that is listed i-th. */
static int64_t listed_row(const wm_block *block, int64_t i) {
    return wm_active_index(block)[block->listed[i]];
}

/* Adds weights[i] * x x' for at most PANEL_ROWS rows, one strip of columns at a time. */
static void add_by_tiles(const wm_block *block, const int64_t *list, const double *weights,
                         int64_t n, double *matrix, wm_worker *worker) {
    const wm_matrix *X = block->X;
    const wm_block_ops *ops = wm_simd->blocks[true];
    const int64_t order = X->n_cols + 1, stride = wm_square_stride(order);
    double *panel = wm_scratch(worker, WM_SCRATCH_BLOCK, PANEL_ROWS * (stride + ops->strip) * 8);
    const void **columns = wm_scratch(worker, WM_SCRATCH_ROWS, stride * (int64_t)sizeof(void *));
    if (!panel || !columns) return;
    double *strip = panel + PANEL_ROWS * stride;
    for (int64_t i = 0; i < n; i++) {
        const wm_row row = wm_row_of(X, list[i]);
        double *line = panel + i * stride;
        WM_ZERO(line + wm_round_up(order, 8) - 8, 8);
        wm_ops_of(X)->densify(&row, X->n_cols, X->center, true, line);
        line[X->n_cols] = block->settings->bias;
    }
    for (int64_t j = 0; j < order; j++) columns[j] = panel + j;
    for (int64_t first = 0; first < order; first += ops->strip) {
        const int64_t end = wm_min(first + ops->strip, order);
        const int64_t width = wm_round_up(end - first, ops->lanes);
        for (int64_t i = 0; i < n; i++) {
            const double weight = weights[i], *from = panel + i * stride + first;
            for (int64_t j = 0; j < width; j++) strip[i * width + j] = weight * from[j];
        }
        ops->product(&(wm_product){WM_ADD_PRODUCTS, end, width, n, columns, strip, stride, width, 0,
                                   matrix + first, stride});
    }
}

static void sort_entries(int64_t *columns, double *values, int64_t n) {
    for (int64_t e = 1; e < n; e++) {
        for (int64_t at = e; at > 0 && columns[at - 1] > columns[at]; at--) {
            const int64_t column = columns[at];
            const double value = values[at];
            columns[at] = columns[at - 1], values[at] = values[at - 1];
            columns[at - 1] = column, values[at - 1] = value;
        }
    }
}

/* The same for sparse rows, entry by entry. A group of columns at a time stays in registers, at the
 * price of some additions below the diagonal. */
static void add_by_entries(const wm_block *block, const int64_t *list, const double *weights,
                           int64_t n, double *matrix, wm_worker *worker) {
    enum { GROUP = 4 };
    const wm_matrix *X = block->X;
    const wm_row_ops *ops = wm_ops_of(X);
    const int64_t order = X->n_cols + 1, stride = wm_square_stride(order);
    int64_t *columns = wm_scratch(worker, WM_SCRATCH_ROWS, order * 8);
    double *values = wm_scratch(worker, WM_SCRATCH_BLOCK, order * 8);
    for (int64_t i = 0; columns && values && i < n; i++) {
        const wm_row row = wm_row_of(X, list[i]);
        int64_t count = ops->unpack(&row, columns, values);
        sort_entries(columns, values, count);
        columns[count] = X->n_cols;
        values[count++] = block->settings->bias;
        for (; count >= GROUP; count -= GROUP) {
            double *tops[GROUP], scales[GROUP];
            WM_UNROLL
            for (int f = 0; f < GROUP; f++) {
                tops[f] = matrix + columns[count - GROUP + f];
                scales[f] = weights[i] * values[count - GROUP + f];
            }
            for (int64_t e = 0; e < count; e++) {
                const int64_t down = columns[e] * stride;
                const double value = values[e];
                WM_UNROLL
                for (int f = 0; f < GROUP; f++) tops[f][down] += scales[f] * value;
            }
        }
        for (int64_t e = 0; e < count; e++) {
            double *line = matrix + columns[e] * stride;
            for (int64_t f = e; f < count; f++)
                line[columns[f]] += weights[i] * values[e] * values[f];
        }
    }
}

static double hessian_cycles(const wm_matrix *X, bool classes) {
    return wm_hessian_cycles((double)X->n_cols, wm_mean_row_length(X), X->indptr, classes);
}

/* Adds each row with the change in its curvature, which is negative for one that has lost it. */
static void add_to_hessian(const wm_chunk *chunk) {
    const wm_block *block = chunk->block;
    const bool tiled = hessian_cycles(block->X, false) == wm_tiled_cycles((double)block->X->n_cols);
    for (int64_t begin = chunk->begin; begin < chunk->end; begin += PANEL_ROWS) {
        const int64_t n = wm_min(PANEL_ROWS, chunk->end - begin);
        int64_t list[PANEL_ROWS];
        double weights[PANEL_ROWS];
        for (int64_t i = 0; i < n; i++) {
            const int64_t at = block->listed[begin + i];
            list[i] = listed_row(block, begin + i);
            weights[i] = block->all.curvature[at] - block->in_hessian[at];
            block->in_hessian[at] = block->all.curvature[at];
        }
        (tiled ? add_by_tiles : add_by_entries)(block, list, weights, n, chunk->out, chunk->worker);
    }
}

/* Adds weight * x x' to the square at `corner`. `dense` is x, written out with its bias. */
static void add_square(const wm_block *block, const wm_row *row, const double *dense, double weight,
                       double *corner) {
    const wm_matrix *X = block->X;
    const int64_t d = X->n_cols, stride = wm_square_stride(wm_block_size(block));
    for (int64_t j = 0; j <= d; j++, corner += stride) {
        if (dense[j] == 0) continue;
        wm_ops_of(X)->add_to(row, X->center, weight * dense[j], corner);
        corner[d] += weight * dense[j] * dense[d];
    }
}

/* Crammer-Singer: a row adds a square for each pair of classes that have curvature, now or in the
 * Hessian as it is. */
static void add_to_class_hessian(const wm_chunk *chunk) {
    const wm_block *block = chunk->block;
    const wm_matrix *X = block->X;
    const int64_t k = block->settings->n_outputs, order = X->n_cols + 1;
    const int64_t stride = wm_square_stride(k * order);
    double *dense = wm_scratch(chunk->worker, WM_SCRATCH_BLOCK, order * 8);
    int64_t *classes = wm_scratch(chunk->worker, WM_SCRATCH_ROWS, k * 8);
    for (int64_t i = chunk->begin; dense && classes && i < chunk->end; i++) {
        const wm_row row = wm_row_of(X, listed_row(block, i));
        wm_ops_of(X)->densify(&row, X->n_cols, X->center, true, dense);
        dense[X->n_cols] = block->settings->bias;
        const double *curvature = block->all.curvature + block->listed[i] * k;
        double *before = block->in_hessian + block->listed[i] * k;
        int64_t n = 0, n_curved = 0, n_before = 0;
        for (int64_t c = 0; c < k; c++) {
            classes[n] = c;
            n += curvature[c] + before[c] > 0;
            n_curved += curvature[c] > 0;
            n_before += before[c] > 0;
        }
        for (int64_t first = 0; first < n; first++) {
            for (int64_t second = first; second < n; second++) {
                const int64_t a = classes[first], b = classes[second];
                double weight = 0;
                if (curvature[b] > 0) weight += curvature[a] * ((a == b) - 1 / (double)n_curved);
                if (before[b] > 0) weight -= before[a] * ((a == b) - 1 / (double)n_before);
                if (weight != 0)
                    add_square(block, &row, dense, weight, chunk->out + (a * stride + b) * order);
            }
        }
        WM_COPY(before, curvature, k);
    }
}

/* This pass can take far longer than any other, and an unfinished Hessian does no harm. */
static void add_to_hessian_in_time(const wm_chunk *chunk) {
    if (wm_now() >= chunk->block->deadline) return;
    (chunk->block->settings->n_outputs > 1 ? add_to_class_hessian : add_to_hessian)(chunk);
}

static void add_to_diagonal(const wm_chunk *chunk) {
    const wm_block *block = chunk->block;
    const wm_matrix *X = block->X;
    const int64_t k = block->settings->n_outputs, d = X->n_cols;
    const double bias = block->settings->bias;
    for (int64_t i = chunk->begin; i < chunk->end; i++) {
        const wm_row row = wm_row_of(X, listed_row(block, i));
        for (int64_t c = 0; c < k; c++) {
            const double curvature = block->all.curvature[block->listed[i] * k + c];
            if (curvature == 0) continue;
            wm_ops_of(X)->add_squares_to(&row, X->center, curvature, chunk->out + c * (d + 1));
            chunk->out[c * (d + 1) + d] += curvature * bias * bias;
        }
    }
}

static void add_to_product(const wm_chunk *chunk) {
    const wm_block *block = chunk->block;
    const int64_t k = block->settings->n_outputs;
    double *changes = wm_scratch(chunk->worker, WM_SCRATCH_SUMS, PRODUCT_ROWS * k * 8);
    for (int64_t begin = chunk->begin; changes && begin < chunk->end; begin += PRODUCT_ROWS) {
        const int64_t n = wm_min(PRODUCT_ROWS, chunk->end - begin), *index = wm_active_index(block);
        int64_t list[PRODUCT_ROWS];
        for (int64_t i = 0; i < n; i++) list[i] = index[block->listed[begin + i]];
        wm_block_multiply(block, list, n, chunk->pass->input, changes);
        for (int64_t i = 0; i < n; i++) {
            const double *curvature = block->all.curvature + block->listed[begin + i] * k;
            if (k > 1) wm_apply_class_hessian(curvature, changes + i * k, k);
            else changes[i] *= *curvature;
        }
        wm_block_combine(block, list, n, changes, chunk->out);
    }
}

/* Lists the rows with curvature, or those whose curvature has drifted from the Hessian's. */
static void list_rows(const wm_block *block, bool stale_only) {
    const double *curvature = block->all.curvature, *before = stale_only ? block->in_hessian : NULL;
    const int64_t k = block->settings->n_outputs, end = block->counts->active * k;
    int64_t n = 0, *listed = block->listed, places[WM_BLOCK_ROWS];
    for (int64_t at = 0; at < end; at += WM_BLOCK_ROWS) {
        const int64_t count = wm_simd->losses->list_drifted(
            curvature + at, before ? before + at : NULL, wm_min(WM_BLOCK_ROWS, end - at), places);
        for (int64_t p = 0; p < count; p++) {
            if (k == 1) listed[n++] = at + places[p];
            else if (n == 0 || at + places[p] >= (listed[n - 1] + 1) * k)
                listed[n++] = (at + places[p]) / k;
        }
    }
    block->counts->listed = n;
}

void wm_block_answer_curvature(const wm_block *block, wm_pass *pass) {
    const int64_t stages = pass->request.stages, size = wm_block_size(block);
    const int64_t k = block->settings->n_outputs;
    const double cycles = 2 * (double)k * wm_row_cycles(block->X);
    if (stages & WM_RESET_HESSIAN) WM_ZERO(block->in_hessian, block->counts->active * k);
    if (stages & (WM_HESSIAN | WM_LIST_CURVED)) list_rows(block, stages & WM_HESSIAN);
    const int64_t n = block->counts->listed;
    if (stages & WM_HESSIAN) {
        wm_block_sum(block, pass, n, (k > 1 ? CURVED_CLASSES : 1) * hessian_cycles(block->X, k > 1),
                     add_to_hessian_in_time, pass->matrix, size * wm_square_stride(size));
    }
    if (stages & WM_HESSIAN_DIAGONAL)
        wm_block_sum(block, pass, n, cycles, add_to_diagonal, pass->vector, size);
    if (stages & WM_PRODUCT)
        wm_block_sum(block, pass, n, cycles, add_to_product, pass->vector, size);
}
