/* Products over the near cells only. Each cell's rows form a panel, and the terms near it stream
 * past. One thread does a whole cell, so the sums do not depend on the threads. */
#include "base/system.h"
#include "kernel/cells.h"

/* The places of a list of rows, sorted by cell, and the cells that have any. */
typedef struct {
    int64_t *places, *ends; /* ends[c + 1] is where cell c's places end */
    int64_t *used, n_used;
} by_cell;

typedef struct {
    const wm_evaluator *evaluator;
    const int64_t *terms, *rows;
    const double *weights;
    by_cell of_terms, of_rows;
    int64_t n_terms;
    bool float64, may_abandon;
    double *sums;
    double *n_values; /* for each used cell of the rows */
} product;

static by_cell sort_by_cell(const wm_cells *cells, const int64_t *rows, int64_t n,
                            int64_t *memory) {
    by_cell sorted = {memory, memory + n, memory + n + cells->n + 2};
    WM_ZERO(sorted.ends, cells->n + 2);
    for (int64_t i = 0; i < n; i++) sorted.ends[cells->of_row[rows[i]] + 2]++;
    for (int64_t c = 0; c < cells->n; c++) {
        if (sorted.ends[c + 2] > 0) sorted.used[sorted.n_used++] = c;
        sorted.ends[c + 2] += sorted.ends[c + 1];
    }
    for (int64_t i = 0; i < n; i++) sorted.places[sorted.ends[cells->of_row[rows[i]] + 1]++] = i;
    return sorted;
}

typedef struct {
    double *weights, *sums;
} cell_sums;

static void add_block(void *context, const wm_kernel_block *block) {
    const cell_sums *own = context;
    const wm_matrix values = {block->n_rows, block->stride, block->values,
                              .float64 = block->float64};
    int64_t list[WM_MOST_STAGED];
    for (int64_t r = 0; r < block->n_rows; r++) list[r] = r;
    wm_ops_of(&values)->combine(&values, list, block->n_rows, own->weights + block->row,
                                own->sums + block->column);
}

static bool is_late(const product *p) {
    return p->may_abandon && wm_now() > p->evaluator->abandon_at;
}

static void subtract_from_cell(void *context, int64_t number, wm_worker *worker) {
    const product *p = context;
    const wm_cells *cells = p->evaluator->source->cells;
    const int64_t cell = p->of_rows.used[number], first = p->of_rows.ends[cell];
    const int64_t n = p->of_rows.ends[cell + 1] - first, *places = p->of_rows.places + first;
    p->n_values[number] = 0;
    int64_t *terms = wm_scratch(worker, WM_SCRATCH_SUMS, (2 * (p->n_terms + n) + WM_PAD) * 8);
    if (!terms || is_late(p)) return;
    int64_t *rows = terms + p->n_terms, n_near = 0;
    cell_sums own = {(double *)(rows + n), (double *)(rows + n + p->n_terms)};
    for (const int64_t *c = p->of_terms.used; c < p->of_terms.used + p->of_terms.n_used; c++) {
        if (!wm_are_near(cells, cell, *c, p->float64)) continue;
        for (int64_t i = p->of_terms.ends[*c]; i < p->of_terms.ends[*c + 1]; i++) {
            terms[n_near] = p->terms[p->of_terms.places[i]];
            own.weights[n_near++] = p->weights[p->of_terms.places[i]];
        }
    }
    if (n_near == 0) return;
    for (int64_t i = 0; i < n; i++) rows[i] = p->rows[places[i]];
    WM_ZERO(own.sums, n + WM_PAD);
    /* A single span, since all the terms add to the same sums. */
    wm_evaluator evaluator = {p->evaluator->source, worker, &(wm_work){0}};
    wm_evaluate(&evaluator, &(wm_kernel_request){terms, rows, n_near, n, p->float64, add_block,
                                                 &own, .least_span = n_near});
    wm_evaluator_free(&evaluator);
    for (int64_t i = 0; i < n; i++) p->sums[places[i]] -= own.sums[i];
    p->n_values[number] = (double)n_near * (double)n;
}

void wm_subtract_near(wm_evaluator *evaluator, wm_buffer *memory, const int64_t *terms,
                      const double *weights, int64_t n_terms, const int64_t *rows, int64_t n_rows,
                      bool float64, double *sums) {
    const wm_cells *cells = evaluator->source->cells;
    const int64_t extra = 2 * cells->n + 2;
    int64_t *lists = wm_reserve(evaluator->worker, memory, (n_terms + n_rows + 3 * extra) * 8);
    if (!lists) return;
    product p = {evaluator,
                 terms,
                 rows,
                 weights,
                 sort_by_cell(cells, terms, n_terms, lists),
                 sort_by_cell(cells, rows, n_rows, lists + n_terms + extra),
                 n_terms,
                 float64,
                 evaluator->abandon_at != 0 && n_terms * n_rows > WM_SMALL_REQUEST,
                 sums,
                 (double *)(lists + n_terms + n_rows + 2 * extra)};
    wm_parallel_for(evaluator->worker, p.of_rows.n_used, subtract_from_cell, &p);
    if (wm_stopped(evaluator->worker)) return;
    evaluator->abandoned |= is_late(&p);
    for (int64_t i = 0; i < p.of_rows.n_used; i++) {
        evaluator->work->kernel_values += p.n_values[i];
        evaluator->work->cycles += evaluator->source->ops[float64].cycles * p.n_values[i];
    }
}
