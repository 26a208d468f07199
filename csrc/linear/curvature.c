/* The passes over X' curve X: the matrix itself, its diagonal, and its product with a vector. */
#include "linear/curvature.h"

#include "linear/block.h"
#include "linear/crammer_singer.h"
#include "matrix/cholesky.h"

#define PANEL_ROWS 128

/* The picked rows of one job, as rows of X. */
static void list_picked(const wm_block *block, int64_t begin, int64_t end, int64_t *list) {
    const int64_t *index = wm_live_index(block);
    for (int64_t i = begin; i < end; i++) list[i - begin] = index[block->picked[i]];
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

/* The same entry by entry. A few columns at a time stay in registers, at the price of some
 * additions below the diagonal. */
static void add_by_entries(const wm_block *block, const int64_t *list, const double *weights,
                           int64_t n, double *matrix, wm_worker *worker) {
    enum { HELD = 4 };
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
        for (; count >= HELD; count -= HELD) {
            double *tops[HELD], scales[HELD];
            WM_UNROLL
            for (int f = 0; f < HELD; f++) {
                tops[f] = matrix + columns[count - HELD + f];
                scales[f] = weights[i] * values[count - HELD + f];
            }
            for (int64_t e = 0; e < count; e++) {
                const int64_t down = columns[e] * stride;
                const double value = values[e];
                WM_UNROLL
                for (int f = 0; f < HELD; f++) tops[f][down] += scales[f] * value;
            }
        }
        for (int64_t e = 0; e < count; e++) {
            double *line = matrix + columns[e] * stride;
            for (int64_t f = e; f < count; f++)
                line[columns[f]] += weights[i] * values[e] * values[f];
        }
    }
}

static double hessian_cycles(const wm_matrix *X) {
    const double tiled = wm_tiled_cycles((double)X->n_cols);
    return X->indptr ? wm_fmin(tiled, wm_scattered_cycles(wm_mean_row_length(X))) : tiled;
}

static void add_to_hessian(void *context, int64_t begin, int64_t end, double *scalars,
                           double *matrix, wm_worker *worker) {
    (void)scalars;
    const wm_block *block = ((wm_pass_context *)context)->block;
    const bool tiled = hessian_cycles(block->X) == wm_tiled_cycles((double)block->X->n_cols);
    for (; begin < end; begin += PANEL_ROWS) {
        const int64_t n = wm_min(PANEL_ROWS, end - begin);
        int64_t list[PANEL_ROWS];
        double weights[PANEL_ROWS];
        list_picked(block, begin, begin + n, list);
        for (int64_t i = 0; i < n; i++) {
            const int64_t at = block->picked[begin + i];
            weights[i] = block->all.curve[at] - block->held[at];
            block->held[at] = block->all.curve[at];
        }
        (tiled ? add_by_tiles : add_by_entries)(block, list, weights, n, matrix, worker);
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

/* Crammer-Singer: a row adds a square for each pair of classes that curve, now or as held. */
static void add_to_class_hessian(void *context, int64_t begin, int64_t end, double *scalars,
                                 double *matrix, wm_worker *worker) {
    (void)scalars;
    const wm_block *block = ((wm_pass_context *)context)->block;
    const wm_matrix *X = block->X;
    const int64_t k = block->settings->n_outputs, order = X->n_cols + 1;
    const int64_t stride = wm_square_stride(k * order);
    double *dense = wm_scratch(worker, WM_SCRATCH_BLOCK, order * 8);
    int64_t *classes = wm_scratch(worker, WM_SCRATCH_ROWS, k * 8);
    for (int64_t i = begin; dense && classes && i < end; i++) {
        const wm_row row = wm_row_of(X, wm_live_index(block)[block->picked[i]]);
        wm_ops_of(X)->densify(&row, X->n_cols, X->center, true, dense);
        dense[X->n_cols] = block->settings->bias;
        const double *curve = block->all.curve + block->picked[i] * k;
        double *held = block->held + block->picked[i] * k;
        int64_t n = 0, n_curved = 0, n_held = 0;
        for (int64_t c = 0; c < k; c++) {
            classes[n] = c;
            n += curve[c] + held[c] > 0;
            n_curved += curve[c] > 0;
            n_held += held[c] > 0;
        }
        for (int64_t first = 0; first < n; first++) {
            for (int64_t second = first; second < n; second++) {
                const int64_t a = classes[first], b = classes[second];
                double weight = 0;
                if (curve[b] > 0) weight += curve[a] * ((a == b) - 1 / (double)n_curved);
                if (held[b] > 0) weight -= held[a] * ((a == b) - 1 / (double)n_held);
                if (weight != 0)
                    add_square(block, &row, dense, weight, matrix + (a * stride + b) * order);
            }
        }
        WM_COPY(held, curve, k);
    }
}

static void add_to_diagonal(void *context, int64_t begin, int64_t end, double *scalars,
                            double *vector, wm_worker *worker) {
    (void)scalars, (void)worker;
    const wm_block *block = ((wm_pass_context *)context)->block;
    const wm_matrix *X = block->X;
    const int64_t k = block->settings->n_outputs, d = X->n_cols;
    const double bias = block->settings->bias;
    for (int64_t i = begin; i < end; i++) {
        const wm_row row = wm_row_of(X, wm_live_index(block)[block->picked[i]]);
        for (int64_t c = 0; c < k; c++) {
            const double curve = block->all.curve[block->picked[i] * k + c];
            if (curve == 0) continue;
            wm_ops_of(X)->add_squares_to(&row, X->center, curve, vector + c * (d + 1));
            vector[c * (d + 1) + d] += curve * bias * bias;
        }
    }
}

static void add_to_product(void *context, int64_t begin, int64_t end, double *scalars,
                           double *vector, wm_worker *worker) {
    (void)scalars;
    enum { ROWS = 32 }; /* few enough to be in cache still when they are added */
    const wm_block *block = ((wm_pass_context *)context)->block;
    const wm_pass *pass = ((wm_pass_context *)context)->pass;
    const int64_t k = block->settings->n_outputs;
    double *changes = wm_scratch(worker, WM_SCRATCH_SUMS, ROWS * k * 8);
    for (; changes && begin < end; begin += ROWS) {
        const int64_t n = wm_min(ROWS, end - begin);
        int64_t list[ROWS];
        list_picked(block, begin, begin + n, list);
        wm_block_multiply(block, list, n, pass->input, changes);
        for (int64_t i = 0; i < n; i++) {
            const double *curve = block->all.curve + block->picked[begin + i] * k;
            if (k > 1) wm_bend_classes(curve, changes + i * k, k);
            else changes[i] *= *curve;
        }
        wm_block_combine(block, list, n, changes, vector);
    }
}

static void pick(const wm_block *block, bool stale_only) {
    const double *curve = block->all.curve, *held = stale_only ? block->held : NULL;
    const int64_t k = block->settings->n_outputs, end = block->counts->live * k;
    int64_t n = 0, *picked = block->picked, places[WM_BLOCK_ROWS];
    for (int64_t at = 0; at < end; at += WM_BLOCK_ROWS) {
        const int64_t count = wm_simd->losses->list_drifted(
            curve + at, held ? held + at : NULL, wm_min(WM_BLOCK_ROWS, end - at), places);
        for (int64_t p = 0; p < count; p++) {
            if (k == 1) picked[n++] = at + places[p];
            else if (n == 0 || at + places[p] >= (picked[n - 1] + 1) * k)
                picked[n++] = (at + places[p]) / k;
        }
    }
    block->counts->picked = n;
}

void wm_block_answer_curvature(const wm_block *block, wm_pass *pass) {
    const int64_t stages = pass->request.stages, size = wm_block_size(block);
    const int64_t k = block->settings->n_outputs;
    const double cycles = 2 * (double)k * wm_row_cycles(block->X);
    if (stages & WM_FORGET) WM_ZERO(block->held, block->counts->live * k);
    if (stages & (WM_HESSIAN | WM_PICK)) pick(block, stages & WM_HESSIAN);
    const int64_t n = block->counts->picked;
    if (stages & WM_HESSIAN) {
        wm_block_sum(block, pass, n,
                     k > 1 ? 3 * wm_paired_cycles(wm_mean_row_length(block->X))
                           : hessian_cycles(block->X),
                     k > 1 ? add_to_class_hessian : add_to_hessian, pass->matrix,
                     size * wm_square_stride(size));
    }
    if (stages & WM_DIAGONAL)
        wm_block_sum(block, pass, n, cycles, add_to_diagonal, pass->vector, size);
    if (stages & WM_PRODUCT)
        wm_block_sum(block, pass, n, cycles, add_to_product, pass->vector, size);
}
