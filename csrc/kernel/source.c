#include "kernel/source.h"

#include "base/spans.h"

/* Up to here, float64 costs too little time to be worth saving. */
#define FEW_ROWS 1000

wm_status wm_half_norms(const wm_matrix *X, const wm_control *control, wm_arena *arena,
                        const double **halves) {
    double *norms = WM_NEW(arena, double, X->n_rows);
    const wm_status status = norms ? wm_row_norms(X, control, norms) : WM_NO_MEMORY;
    for (int64_t i = 0; status == WM_OK && i < X->n_rows; i++) norms[i] /= 2;
    *halves = norms;
    return status;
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

static wm_status prepare(wm_source *source, const wm_kernel *kernel, wm_precision precision,
                         const wm_control *control) {
    wm_row_store *store = &source->store;
    const wm_matrix *X = &store->X;
    wm_extent extent = {0, 0};
    if (!wm_is_given(kernel)) {
        const wm_status status = wm_half_norms(X, control, &source->arena, &store->halves);
        if (status != WM_OK) return status;
        extent = wm_extent_of(store->halves, X->n_rows);
    }
    source->recipes[false] = wm_recipe_for(X, kernel, extent, false);
    source->recipes[true] = wm_recipe_for(X, kernel, extent, true);
    source->few_rows = X->n_rows <= FEW_ROWS;
    source->may_refine = precision == WM_AUTO_PRECISION;
    /* Cancellation spoils a few rows' residuals badly, which a sample of them would miss. */
    const bool prefers_float64 = source->few_rows || source->recipes[false].lossy;
    source->starts_float64 = precision == WM_FLOAT64 || (source->may_refine && prefers_float64) ||
                             wm_is_given(kernel) || kernel->kind == WM_LINEAR ||
                             !wm_fits_float32(kernel, extent.largest);
    if (source->starts_float64 || source->recipes[false].sparse) return WM_OK;
    store->copy = WM_NEW(&source->arena, float, X->n_rows * X->n_cols);
    if (!store->copy) return WM_NO_MEMORY;
    /* Long spans, so that threads do not wait for each other on the same fresh pages. */
    const int64_t unit = 1 + (1 << 19) / wm_max(X->n_cols, 1);
    return wm_run_spans(control, X->n_rows, unit, wm_row_cycles(X), copy_span, store);
}

wm_status wm_source_create(const wm_matrix *X, const wm_kernel *kernel, wm_precision precision,
                           const wm_control *control, wm_source **out) {
    wm_arena arena = {0};
    wm_source *source = *out = WM_ZEROS(&arena, wm_source, 1);
    if (!source) return WM_NO_MEMORY;
    source->arena = arena;
    source->store.X = *X;
    const wm_status status = prepare(source, kernel, precision, control);
    if (status != WM_OK) {
        wm_source_free(source);
        *out = NULL;
    }
    return status;
}

void wm_source_free(wm_source *source) {
    if (!source) return;
    wm_arena arena = source->arena; /* which holds the source itself */
    wm_arena_free(&arena);
}

double wm_diagonal_size(const wm_source *source, int64_t row) {
    const wm_kernel *kernel = &source->recipes[true].kernel;
    const wm_matrix *X = &source->store.X;
    const double *halves = source->store.halves;
    switch (kernel->kind) {
    case WM_CALLBACK: return 0;
    case WM_PRECOMPUTED: return fabs(wm_real_get(X->values, row * X->n_cols + row, X->float64));
    case WM_LINEAR: return 2 * halves[row];
    case WM_POLY:
        return pow(2 * kernel->gamma * halves[row] + fabs(kernel->coef0), (double)kernel->degree);
    default: return 1;
    }
}

bool wm_source_starts_float64(const wm_source *source) { return source->starts_float64; }
