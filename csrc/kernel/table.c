/* A source's whole Gram matrix, for batches that would compute most of it many times over. */
#include "kernel/source.h"

#define LOOK_UP_CYCLES 2
#define DEAR_CYCLES 8

wm_status wm_source_tabulate(wm_source *source, double *bytes, const wm_control *control) {
    wm_recipe *recipe = &source->recipes[source->starts_float64];
    const int64_t n = source->store.X.n_rows, size = wm_real_size(recipe->float64);
    const double needed = (double)n * (double)n * (double)size;
    const bool pays = recipe->cycles > DEAR_CYCLES && recipe->kernel.kind != WM_LINEAR;
    *bytes = pays && needed <= *bytes ? needed : 0;
    if (*bytes == 0) return WM_OK;

    int64_t *rows = WM_NEW(&source->arena, int64_t, n);
    void *values = wm_arena_take(&source->arena, n * n, size, false);
    if (!rows || !values) return WM_NO_MEMORY;
    for (int64_t i = 0; i < n; i++) rows[i] = i;
    const wm_status status =
        wm_source_block(source, rows, n, rows, n, recipe->float64, control, values);
    if (status != WM_OK) return status;
    source->table = (wm_matrix){n, n, values, .float64 = recipe->float64};
    recipe->cycles = LOOK_UP_CYCLES;
    return WM_OK;
}
