/* The source that computes a built-in kernel from rows of features. */
#include "base/spans.h"
#include "kernel/dense_table.h"

typedef struct {
    wm_row_store store;
    wm_kernel_plan plans[2]; /* [float64] */
} computed;

static bool pack_columns(const wm_sweep *s, wm_worker *worker) {
    const computed *c = s->ops->state;
    return wm_pack(&s->evaluator->panel, &c->plans[s->request->float64], &c->store,
                   s->request->columns + s->column, s->n_columns, worker);
}

static const void *compute(const wm_sweep *s, int64_t row, int64_t n, wm_worker *worker) {
    const computed *c = s->ops->state;
    const wm_kernel_plan *plan = &c->plans[s->request->float64];
    const int64_t *rows = s->request->rows + row;
    wm_staged staged;
    if (!wm_stage(&staged, plan, &c->store, rows, n, worker)) return NULL;
    wm_prefetch_rows(plan, &c->store, rows + n, wm_min(n, s->request->n_rows - row - n));
    return wm_kernel_values(&staged, &s->evaluator->panel, plan, worker);
}

static void fill_triangle(const wm_source *source, const wm_table *table, const int64_t *rows,
                          wm_worker *worker) {
    const computed *c = source->state;
    wm_fill_dense_triangle(&c->plans[true], &c->store, table, rows, worker);
}

static void bound_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const wm_source *source = context;
    const computed *c = source->state;
    for (int64_t i = begin; i < end; i++) {
        const double half = c->store.halves[i], size = wm_row_size(&c->plans[true].kernel, half);
        /* Bits are counted exactly. */
        const int64_t n = c->store.bits ? 0 : wm_row_of(&c->store.X, i).count;
        source->bounds[i] = (wm_row_bounds){size, size,
                                            .error = {wm_row_error(&c->plans[false], half, n),
                                                      wm_row_error(&c->plans[true], half, n)}};
    }
    const wm_kernel *kernel = &c->plans[true].kernel;
    const wm_reduction reduction = wm_traits_of(kernel, 0).reduction;
    const bool of_distances = reduction == WM_DISTANCE || reduction == WM_L1_DISTANCE;
    for (; begin < end; begin += WM_PAD) {
        const int64_t n = wm_min(WM_PAD, end - begin);
        double values[WM_PAD] = {0}, norms[WM_PAD];
        for (int64_t i = 0; i < n && !of_distances; i++) values[i] = 2 * c->store.halves[begin + i];
        /* A row's overlap with itself is its norm, and the transform needs both halves of it. */
        const double *halves = reduction == WM_OVERLAP ? memcpy(norms, values, sizeof norms) : NULL;
        wm_simd->blocks[true]->apply_kernel(kernel, values, 1, WM_PAD, &(double){0}, halves);
        for (int64_t i = 0; i < n; i++) source->bounds[begin + i].diagonal = values[i];
    }
}

wm_status wm_computed_source(const wm_matrix *X, const wm_kernel *kernel, const wm_control *control,
                             wm_source **out) {
    wm_source *source = *out = wm_new_source(X->n_rows, &(computed){{*X}}, sizeof(computed));
    if (!source) return WM_NO_MEMORY;
    computed *c = source->state;
    const wm_status status = wm_measure_rows(&c->store, kernel, control, &source->arena);
    if (status != WM_OK) return status;
    const wm_extent extent = wm_extent_of(c->store.halves, X->n_rows);
    for (int float64 = 0; float64 < 2; float64++) {
        const wm_kernel_plan plan = c->plans[float64] =
            wm_plan_kernel(&c->store.X, c->store.bits, kernel, extent, float64);
        source->ops[float64] = (wm_source_ops){pack_columns,
                                               compute,
                                               c,
                                               plan.cycles,
                                               plan.staged_rows,
                                               plan.panel_rows,
                                               .held_columns = plan.held_rows};
    }
    if (!c->store.X.indptr && !c->plans[true].distances && !wm_is_l1(kernel))
        source->fill_triangle = fill_triangle;
    source->features = &c->store.X;
    source->kernel = &c->plans[true].kernel;
    source->linear = kernel->kind == WM_LINEAR;
    source->has_float32 = !source->linear && wm_fits_float32(kernel, extent.largest);
    source->float32_cancels = c->plans[false].cancels;
    return wm_run_spans(control, X->n_rows, 1024, 100, bound_span, source);
}

static void copy_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const wm_row_store *store = context;
    const wm_matrix *X = &store->X;
    for (int64_t i = begin; i < end; i++) {
        const wm_row row = wm_row_of(X, i);
        wm_ops_of(X)->densify(&row, X->n_cols, X->center, false,
                              (float *)store->copy + i * X->n_cols);
    }
}

wm_status wm_source_copy_float32(wm_source *source, const wm_control *control) {
    computed *c = source->state;
    if (source->ops[false].block != compute || c->plans[false].sparse) return WM_OK;
    const wm_matrix *X = &c->store.X;
    if (!X->indptr && !X->float64) { /* staging centres such rows as it reads them */
        c->store.copy = X->center ? NULL : X->values;
        return WM_OK;
    }
    c->store.copy = WM_NEW(&source->arena, float, X->n_rows * X->n_cols);
    if (!c->store.copy) return WM_NO_MEMORY;
    /* Long spans, so that threads do not wait for each other on the same fresh pages. */
    const int64_t unit = 1 + (1 << 19) / wm_max(X->n_cols, 1);
    return wm_run_spans(control, X->n_rows, unit, wm_row_cycles(X), copy_span, &c->store);
}
