/* The products of all pairs of dense rows, taken a slice of the features at a time so that the
 * operands stay in the CPU's cache however long the rows are.
 *
 * A slice of few rows is too little work for several threads. Then the features are divided into
 * parts, each with a table of its own, and the tables are added up. The parts depend on the shape
 * alone, so the values do not depend on the threads. */
#include "kernel/dense_table.h"

#include "base/spans.h"

#define SLICE (4 * WM_SUM_RUN)
#define LEAST_PARTS 8
#define MOST_PARTS 64
#define SLICES_PER_PART 4 /* at least, to repay adding its table */
#define BYTES_FOR_PARTS 1.6e7

typedef struct {
    const wm_kernel_plan *plan;
    const wm_row_store *store;
    const wm_table *table;
    const int64_t *rows;  /* of the store, by line */
    int64_t begin, end;   /* of the features that the table sums */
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
    ops->product(&(wm_product){j->first > j->begin ? WM_ADD_PRODUCTS : WM_SET_PRODUCTS, n, width,
                               j->depth, left, j->panel.lines, 1, ops->strip, ops->strip * j->depth,
                               table->lines[row], wm_step_end(table->square ? table->n - 1 : row)});
    for (int64_t i = row; i < row + n && j->first + j->depth == j->plan->n_cols; i++) {
        ops->apply_kernel(&j->plan->kernel, table->lines[i], 1, width,
                          j->store->halves + j->rows[i], j->panel.halves);
    }
}

static void add_slices(job j, wm_worker *worker) {
    const int64_t n = j.table->n;
    wm_buffer memory = {0};
    j.slice = wm_reserve(worker, &memory, n * wm_min(j.end - j.first, SLICE) * 8);
    for (; j.first < j.end && !wm_stopped(worker); j.first += SLICE) {
        j.depth = wm_min(SLICE, j.end - j.first);
        wm_for_spans(worker, n, 1, (double)j.depth, copy_span, &j);
        wm_kernel_plan of_slice = *j.plan;
        of_slice.n_cols = j.depth;
        of_slice.center = NULL;
        const wm_row_store slice = {{n, j.depth, j.slice, .float64 = true}, j.store->halves};
        if (wm_pack(&j.panel, &of_slice, &slice, j.rows, n, worker))
            wm_parallel_for(worker, wm_ceil_div(n, WM_STEP_ROWS), add_step, &j);
    }
    wm_panel_free(&j.panel);
    wm_buffer_free(&memory);
}

typedef struct {
    job whole;
    int64_t n_parts, n_slices;
    void **lines; /* [n_parts][the table's n] */
} parts;

static void fill_part(void *context, int64_t part, wm_worker *worker) {
    const parts *p = context;
    job j = p->whole;
    j.table = &(wm_table){j.table->n, p->lines + part * j.table->n, .float64 = true};
    j.begin = j.first = p->n_slices * part / p->n_parts * SLICE;
    j.end = p->n_slices * (part + 1) / p->n_parts * SLICE;
    add_slices(j, worker);
}

static void sum_parts(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const parts *p = context;
    const wm_table *table = p->whole.table;
    for (int64_t i = begin; i < end; i++) {
        const int64_t width = wm_min(wm_step_end(i), table->n);
        WM_ZERO((double *)table->lines[i], wm_step_end(i));
        for (int64_t part = 0; part < p->n_parts; part++)
            wm_add(table->lines[i], 1, p->lines[part * table->n + i], width);
    }
}

/* Takes all slices but the last, which applies the kernel. Returns the features that it took: none
 * if the parts would be too few. */
static int64_t fill_by_parts(job whole, wm_worker *worker) {
    const int64_t n = whole.table->n, entries = n * (wm_step_end(n) + WM_STEP_ROWS) / 2;
    parts p = {whole, .n_slices = (whole.end - 1) / SLICE};
    p.n_parts = wm_min(wm_min(p.n_slices / SLICES_PER_PART, MOST_PARTS),
                       (int64_t)(BYTES_FOR_PARTS / 8) / entries);
    if (p.n_parts < LEAST_PARTS) return 0;
    wm_arena arena = {0};
    const int64_t n_lines = p.n_parts * n, n_values = p.n_parts * entries;
    p.lines = WM_NEW(&arena, void *, n_lines);
    double *values = WM_NEW(&arena, double, n_values);
    if (wm_allocated(worker, &arena)) {
        for (int64_t i = 0; i < n_lines; values += wm_step_end(i++ % n)) p.lines[i] = values;
        wm_parallel_for(worker, p.n_parts, fill_part, &p);
        wm_for_spans(worker, n, 1, (double)n_lines, sum_parts, &p);
    }
    wm_arena_free(&arena);
    return p.n_slices * SLICE;
}

void wm_fill_dense_triangle(const wm_kernel_plan *plan, const wm_row_store *store,
                            const wm_table *table, const int64_t *rows, wm_worker *worker) {
    job j = {plan, store, table, rows, .end = plan->n_cols};
    j.first = fill_by_parts(j, worker);
    add_slices(j, worker);
}
