/* The source that looks values up in a Gram matrix: the user's, or a table of another source's. */
#include "base/spans.h"
#include "kernel/source.h"

static const void *look_up(const wm_sweep *s, int64_t row, int64_t n, wm_worker *worker) {
    const wm_matrix *gram = s->ops->state;
    const int64_t *rows = s->request->rows + row, *columns = s->request->columns + s->column;
    const bool float64 = s->request->float64;
    const int64_t bytes = n * s->stride * wm_real_size(float64);
    void *out = wm_scratch(worker, WM_SCRATCH_BLOCK, bytes);
    if (!out) return NULL;
    memset(out, 0, (size_t)bytes);
    /* The matrix is symmetric, so a column can be read as a row, whose entries lie together. */
    for (int64_t c = 0; c < s->n_columns; c++) {
        const void *line = wm_real_at(gram->values, columns[c] * gram->n_cols, gram->float64);
        for (int64_t r = 0; r < n; r++) {
            wm_real_set(out, r * s->stride + c, float64, wm_real_get(line, rows[r], gram->float64));
        }
    }
    return out;
}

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
    source->ops[false] = source->ops[true] =
        (wm_source_ops){NULL, look_up, source->state, WM_GRAM_CYCLES, WM_MOST_STAGED, 256};
    const int64_t n = gram->n_rows;
    for (int64_t i = 0; i < n; i++) {
        const double diagonal = fabs(wm_real_get(gram->values, i * n + i, gram->float64));
        if (diagonal > DBL_MIN) source->bounds[i].size = sqrt(diagonal);
    }
    return wm_run_spans(control, n, 256, (double)n, bound_span, source);
}

wm_status wm_source_tabulate(wm_source *source, bool float64, double *bytes,
                             const wm_control *control) {
    wm_source_ops *ops = &source->ops[float64];
    const int64_t n = source->n_rows, size = wm_real_size(float64);
    const double needed = (double)n * (double)n * (double)size;
    const bool pays = ops->cycles > WM_WORTH_TABULATING_CYCLES && !source->linear;
    *bytes = pays && needed <= *bytes ? needed : 0;
    if (*bytes == 0) return WM_OK;

    wm_matrix *table = WM_NEW(&source->arena, wm_matrix, 1);
    int64_t *rows = WM_NEW(&source->arena, int64_t, n);
    void *values = wm_arena_take(&source->arena, n * n, size, false);
    if (source->arena.failed) return WM_NO_MEMORY;
    for (int64_t i = 0; i < n; i++) rows[i] = i;
    const wm_status status = wm_source_block(source, rows, n, rows, n, float64, control, values);
    if (status != WM_OK) return status;
    *table = (wm_matrix){n, n, values, .float64 = float64};
    *ops = (wm_source_ops){NULL, look_up, table, WM_TABLE_CYCLES, ops->block_rows, ops->panel_rows};
    return WM_OK;
}
