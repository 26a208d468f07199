#include "kernel/panel.h"

#include "base/spans.h"
#include "kernel/bit_panel.h"
#include "kernel/sparse_panel.h"

#define LINES_AT_ONCE 64

typedef struct {
    wm_panel *panel;
    const wm_kernel_plan *plan;
    const wm_row_store *store;
    const int64_t *list;
} packing;

static void pack_strips(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    const packing *p = context;
    const bool float64 = p->plan->float64;
    const wm_block_ops *ops = wm_simd->blocks[float64];
    const int64_t d = p->plan->n_cols;
    wm_staged staged;
    for (; begin < end; begin += ops->strip) {
        const int64_t n = wm_min(ops->strip, end - begin);
        void *strip = wm_real_at(p->panel->lines, begin * d, float64);
        if (!wm_stage(&staged, p->plan, p->store, p->list + begin, n, worker)) return;
        if (n % ops->lanes) memset(strip, 0, (size_t)(d * ops->strip * wm_real_size(float64)));
        for (int64_t k = 0; k < d; k += LINES_AT_ONCE) {
            const int64_t n_lines = wm_min(LINES_AT_ONCE, d - k);
            void *lines[LINES_AT_ONCE];
            for (int64_t i = 0; i < n_lines; i++)
                lines[i] = wm_real_at(strip, (k + i) * ops->strip, float64);
            ops->transpose(staged.dense, n, lines, n_lines);
            for (int64_t r = 0; r < n; r++)
                staged.dense[r] = wm_real_at(staged.dense[r], n_lines, float64);
        }
        wm_convert(wm_real_at(p->panel->halves, begin, float64), float64, staged.halves, true, n);
    }
}

bool wm_pack(wm_panel *panel, const wm_kernel_plan *plan, const wm_row_store *store,
             const int64_t *list, int64_t n, wm_worker *worker) {
    const wm_block_ops *ops = wm_simd->blocks[plan->float64];
    const int64_t size = wm_real_size(plan->float64);
    panel->n_rows = n;
    panel->width = wm_round_up(n, ops->lanes);
    panel->halves = wm_reserve(worker, &panel->halves_memory, panel->width * size);
    if (!panel->halves) return false;
    memset(panel->halves, 0, (size_t)(panel->width * size));
    if (plan->bits) return wm_pack_bits(panel, plan, store, list, worker);
    if (plan->sparse) return wm_pack_sparse(panel, plan, store, list, worker);

    panel->n_lines = plan->n_cols;
    const int64_t bytes = wm_round_up(n, ops->strip) * panel->n_lines * size;
    panel->lines = wm_reserve(worker, &panel->lines_memory, bytes);
    if (!panel->lines) return false;
    packing job = {panel, plan, store, list};
    wm_for_spans(worker, n, ops->strip, 2 * (double)plan->n_cols, pack_strips, &job);
    return !wm_stopped(worker);
}

void wm_panel_free(wm_panel *panel) {
    wm_buffer_free(&panel->halves_memory);
    wm_buffer_free(&panel->lines_memory);
    wm_buffer_free(&panel->index_memory);
}

static wm_product_mode dense_mode(const wm_kernel_plan *plan) {
    if (wm_is_l1(&plan->kernel)) return plan->distances ? WM_SET_L1_DISTANCES : WM_SET_MINIMA;
    return plan->distances ? WM_SET_DISTANCES : WM_SET_PRODUCTS;
}

void *wm_kernel_values(const wm_staged *staged, const wm_panel *panel, const wm_kernel_plan *plan,
                       wm_worker *worker) {
    const wm_block_ops *ops = wm_simd->blocks[plan->float64];
    const int64_t bytes = staged->n_rows * panel->width * wm_real_size(plan->float64);
    void *out = wm_scratch(worker, WM_SCRATCH_BLOCK, bytes);
    if (!out) return NULL;
    if (plan->bits) {
        if (!wm_count_bits(staged, panel, plan, out, worker)) return NULL;
    } else if (plan->sparse) {
        if (!wm_sparse_products(staged, panel, plan, out, worker)) return NULL;
    } else {
        ops->product(&(wm_product){.mode = dense_mode(plan),
                                   .n_rows = staged->n_rows,
                                   .width = panel->width,
                                   .depth = panel->n_lines,
                                   .left = staged->dense,
                                   .right = panel->lines,
                                   .left_step = 1,
                                   .right_step = ops->strip,
                                   .strip_stride = ops->strip * panel->n_lines,
                                   .out = out,
                                   .out_stride = panel->width});
    }
    ops->apply_kernel(&plan->kernel, out, staged->n_rows, panel->width, staged->halves,
                      plan->distances ? NULL : panel->halves);
    return out;
}
