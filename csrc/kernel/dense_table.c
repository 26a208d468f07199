/* The products of all pairs of dense rows, taken a slice of the features at a time so that the
 * operands stay in the CPU's cache however long the rows are. The values have the same bits as
 * those of wm_kernel_values. */
#include "kernel/dense_table.h"

#include "base/spans.h"

#define SLICE (4 * WM_SUM_RUN)

typedef struct {
    const wm_kernel_plan *plan;
    const wm_row_store *store;
    const wm_table *table;
    const int64_t *rows;  /* of the store, by line */
    int64_t first, depth; /* of the slice's features */
    double *slice;        /* [the store's rows][depth], centred */
    wm_panel panel;       /* the slice, packed */
} job;

static void copy_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const job *j = context;
    const wm_matrix *X = &j->store->X;
    const double *center = j->plan->center ? j->plan->center + j->first : NULL;
    for (int64_t i = begin; i < end; i++) {
        const wm_row part = {wm_real_at(X->values, i * X->n_cols + j->first, X->float64), NULL,
                             j->depth};
        wm_ops_of(X)->densify(&part, j->depth, center, true, j->slice + i * j->depth);
    }
}

static void add_step(void *context, int64_t step, wm_worker *worker) {
    (void)worker;
    const job *j = context;
    const wm_block_ops *ops = wm_simd->blocks[true];
    const wm_table *table = j->table;
    const int64_t row = step * WM_STEP_ROWS, n = wm_min(WM_STEP_ROWS, table->n - row);
    const int64_t width = wm_round_up(row + n, ops->lanes);
    const void *left[WM_STEP_ROWS];
    for (int64_t r = 0; r < n; r++) left[r] = j->slice + j->rows[row + r] * j->depth;
    ops->product(&(wm_product){j->first ? WM_ADD_PRODUCTS : WM_SET_PRODUCTS, n, width, j->depth,
                               left, j->panel.lines, 1, ops->strip, ops->strip * j->depth,
                               table->lines[row], wm_step_end(table->square ? table->n - 1 : row)});
    for (int64_t i = row; i < row + n && j->first + j->depth == j->plan->n_cols; i++) {
        ops->apply_kernel(&j->plan->kernel, table->lines[i], 1, width,
                          j->store->halves + j->rows[i], j->panel.halves);
    }
}

void wm_fill_dense_triangle(const wm_kernel_plan *plan, const wm_row_store *store,
                            const wm_table *table, const int64_t *rows, wm_worker *worker) {
    const int64_t n = table->n, d = plan->n_cols;
    wm_buffer memory = {0};
    job j = {plan, store, table, rows,
             .slice = wm_reserve(worker, &memory, n * wm_min(d, SLICE) * 8)};
    for (; j.first < d && !wm_stopped(worker); j.first += SLICE) {
        j.depth = wm_min(SLICE, d - j.first);
        wm_for_spans(worker, n, 1, (double)j.depth, copy_span, &j);
        wm_kernel_plan of_slice = *plan;
        of_slice.n_cols = j.depth;
        of_slice.center = NULL;
        const wm_row_store slice = {{n, j.depth, j.slice, .float64 = true}, store->halves};
        if (wm_pack(&j.panel, &of_slice, &slice, rows, n, worker))
            wm_parallel_for(worker, wm_ceil_div(n, WM_STEP_ROWS), add_step, &j);
    }
    wm_panel_free(&j.panel);
    wm_buffer_free(&memory);
}
