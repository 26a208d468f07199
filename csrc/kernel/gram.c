/* The source that looks values up in the user's Gram matrix. */
#include "base/spans.h"
#include "kernel/table.h"

/* With each row's size the root of its diagonal entry, the bounds are tight for a definite matrix.
 */
static void bound_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    const wm_source *source = context;
    const wm_matrix *gram = source->state;
    const int64_t n = source->n_rows;
    double *inverses = wm_scratch(worker, WM_SCRATCH_ROWS, n * 8);
    if (!inverses) return;
    for (int64_t j = 0; j < n; j++) inverses[j] = 1 / source->bounds[j].size;
    for (int64_t i = begin; i < end; i++) {
        double largest[WM_PAD] = {0};
        for (int64_t j = 0; j < n; j++) {
            const double value = fabs(wm_real_get(gram->values, i * n + j, gram->float64));
            largest[j % WM_PAD] = wm_fmax(value * inverses[j], largest[j % WM_PAD]);
        }
        for (int k = 1; k < WM_PAD; k++) largest[0] = wm_fmax(largest[k], largest[0]);
        source->bounds[i].value = largest[0];
        source->bounds[i].error[true] = 0;
    }
}

wm_status wm_gram_source(const wm_matrix *gram, const wm_control *control, wm_source **out) {
    wm_source *source = *out = wm_new_source(gram->n_rows, gram, sizeof *gram);
    if (!source) return WM_NO_MEMORY;
    const int64_t n = gram->n_rows;
    wm_table *table = WM_NEW(&source->arena, wm_table, 1);
    void **lines = WM_NEW(&source->arena, void *, n);
    if (source->arena.failed) return WM_NO_MEMORY;
    *table = (wm_table){n, lines, NULL, gram->float64, .square = true};
    source->ops[false] = source->ops[true] = wm_table_ops(table, WM_TABLE_CYCLES);
    for (int64_t i = 0; i < n; i++) {
        lines[i] = wm_real_at(gram->values, i * n, gram->float64);
        const double diagonal = wm_real_get(lines[i], i, gram->float64);
        if (fabs(diagonal) > DBL_MIN) source->bounds[i].size = sqrt(fabs(diagonal));
        source->bounds[i].diagonal = diagonal;
    }
    return wm_run_spans(control, n, 256, (double)n, bound_span, source);
}
