#include "kernel/batch.h"

static bool reads_copy(const wm_recipe *recipe, const wm_row_store *store) {
    return store->copy && !recipe->float64;
}

static bool stage_dense(wm_batch *batch, const wm_recipe *recipe, const wm_row_store *store,
                        const int64_t *list, wm_worker *worker) {
    const int64_t d = recipe->n_cols;
    if (reads_copy(recipe, store)) {
        for (int64_t r = 0; r < batch->n_rows; r++) batch->dense[r] = store->copy + list[r] * d;
        return true;
    }
    const int64_t bytes = batch->n_rows * d * wm_real_size(recipe->float64);
    void *staged = wm_scratch(worker, WM_SCRATCH_ROWS, bytes);
    if (!staged) return false;
    for (int64_t r = 0; r < batch->n_rows; r++) {
        const wm_row row = wm_row_of(&store->X, list[r]);
        void *to = wm_real_at(staged, r * d, recipe->float64);
        wm_ops_of(&store->X)->densify(&row, d, recipe->center, recipe->float64, to);
        batch->dense[r] = to;
    }
    return true;
}

static bool stage_sparse(wm_batch *batch, const wm_matrix *X, const int64_t *list,
                         wm_worker *worker) {
    int64_t most = 0, used = 0;
    for (int64_t r = 0; r < batch->n_rows; r++) most += wm_row_of(X, list[r]).count;
    batch->columns = wm_scratch(worker, WM_SCRATCH_ROWS, most * 16);
    if (!batch->columns) return false;
    batch->values = (double *)(batch->columns + most);
    for (int64_t r = 0; r < batch->n_rows; r++) {
        const wm_row row = wm_row_of(X, list[r]);
        used += wm_ops_of(X)->unpack(&row, batch->columns + used, batch->values + used);
        batch->ends[r] = used;
    }
    return true;
}

static double staged_half(const wm_batch *batch, const wm_recipe *recipe, int64_t r) {
    if (recipe->sparse) {
        const int64_t begin = r ? batch->ends[r - 1] : 0;
        return wm_dot(batch->values + begin, batch->values + begin, batch->ends[r] - begin) / 2;
    }
    const wm_row row = {batch->dense[r], NULL, recipe->n_cols};
    return wm_simd->rows[0][recipe->float64]->norm2(&row, NULL) / 2;
}

bool wm_stage(wm_batch *batch, const wm_recipe *recipe, const wm_row_store *store,
              const int64_t *list, int64_t n, wm_worker *worker) {
    batch->n_rows = n;
    if (recipe->sparse ? !stage_sparse(batch, &store->X, list, worker)
                       : !stage_dense(batch, recipe, store, list, worker)) {
        return false;
    }
    for (int64_t r = 0; r < n; r++) {
        batch->halves[r] = store->halves ? store->halves[list[r]] : staged_half(batch, recipe, r);
    }
    return true;
}

void wm_prefetch_rows(const wm_recipe *recipe, const wm_row_store *store, const int64_t *list,
                      int64_t n) {
    const wm_matrix copy = {store->X.n_rows, recipe->n_cols, .values = store->copy};
    const wm_matrix *X = reads_copy(recipe, store) ? &copy : &store->X;
    for (int64_t r = 0; r < n; r++) {
        const wm_row row = wm_row_of(X, list[r]);
        wm_ops_of(X)->prefetch(&row);
    }
}
