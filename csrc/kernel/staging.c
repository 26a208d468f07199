#include "kernel/staging.h"

#include "kernel/l1_rows.h"

wm_status wm_measure_rows(wm_row_store *store, const wm_kernel *kernel, const wm_control *control,
                          wm_arena *arena) {
    if (wm_is_l1(kernel) || (kernel->kind != WM_LINEAR && wm_may_be_bits(&store->X))) {
        const wm_status status = wm_measure_l1_rows(store, kernel, control, arena);
        if (status != WM_OK || wm_is_l1(kernel) || store->bits) return status;
    }
    double *norms = WM_NEW(arena, double, store->X.n_rows);
    const wm_status status = norms ? wm_row_norms(&store->X, control, norms) : WM_NO_MEMORY;
    for (int64_t i = 0; status == WM_OK && i < store->X.n_rows; i++) norms[i] /= 2;
    store->halves = norms;
    return status;
}

static bool reads_copy(const wm_kernel_plan *plan, const wm_row_store *store) {
    return store->copy && !plan->float64;
}

static bool stage_dense(wm_staged *staged, const wm_kernel_plan *plan, const wm_row_store *store,
                        const int64_t *list, wm_worker *worker) {
    const int64_t d = plan->n_cols;
    if (reads_copy(plan, store)) {
        for (int64_t r = 0; r < staged->n_rows; r++) staged->dense[r] = store->copy + list[r] * d;
        return true;
    }
    const int64_t bytes = staged->n_rows * d * wm_real_size(plan->float64);
    void *memory = wm_scratch(worker, WM_SCRATCH_ROWS, bytes);
    if (!memory) return false;
    for (int64_t r = 0; r < staged->n_rows; r++) {
        const wm_row row = wm_row_of(&store->X, list[r]);
        void *to = wm_real_at(memory, r * d, plan->float64);
        wm_ops_of(&store->X)->densify(&row, d, plan->center, plan->float64, to);
        staged->dense[r] = to;
    }
    return true;
}

static bool stage_sparse(wm_staged *staged, const wm_matrix *X, const int64_t *list,
                         wm_worker *worker) {
    int64_t most = 0, used = 0;
    for (int64_t r = 0; r < staged->n_rows; r++) most += wm_row_of(X, list[r]).count;
    staged->columns = wm_scratch(worker, WM_SCRATCH_ROWS, most * 16);
    if (!staged->columns) return false;
    staged->values = (double *)(staged->columns + most);
    for (int64_t r = 0; r < staged->n_rows; r++) {
        const wm_row row = wm_row_of(X, list[r]);
        used += wm_ops_of(X)->unpack(&row, staged->columns + used, staged->values + used);
        staged->ends[r] = used;
    }
    return true;
}

static double staged_half(const wm_staged *staged, const wm_kernel_plan *plan, int64_t r) {
    const int64_t begin = plan->sparse && r ? staged->ends[r - 1] : 0;
    const bool float64 = plan->sparse || plan->float64;
    const wm_row row = {plan->sparse ? staged->values + begin : staged->dense[r], NULL,
                        wm_staged_length(staged, plan, r)};
    if (wm_is_l1(&plan->kernel)) return wm_half_l1_norm(&plan->kernel, &row, float64, NULL);
    if (plan->sparse) return wm_dot(row.values, row.values, row.count) / 2;
    return wm_simd->rows[0][float64]->norm2(&row, NULL) / 2;
}

bool wm_stage(wm_staged *staged, const wm_kernel_plan *plan, const wm_row_store *store,
              const int64_t *list, int64_t n, wm_worker *worker) {
    staged->n_rows = n;
    if (plan->sparse ? !stage_sparse(staged, &store->X, list, worker)
                     : !stage_dense(staged, plan, store, list, worker)) {
        return false;
    }
    for (int64_t r = 0; r < n; r++) {
        staged->halves[r] = store->halves ? store->halves[list[r]] : staged_half(staged, plan, r);
    }
    return true;
}

void wm_prefetch_rows(const wm_kernel_plan *plan, const wm_row_store *store, const int64_t *list,
                      int64_t n) {
    const wm_matrix copy = {store->X.n_rows, plan->n_cols, .values = store->copy};
    const wm_matrix *X = reads_copy(plan, store) ? &copy : &store->X;
    for (int64_t r = 0; r < n; r++) {
        const wm_row row = wm_row_of(X, list[r]);
        wm_ops_of(X)->prefetch(&row);
    }
}
