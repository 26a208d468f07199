/* The kernel values among a working set's rows. */
#include "base/spans.h"
#include "smo/smo.h"

#define GATHER_CYCLES 3

typedef struct {
    wm_smo *smo;
    const int64_t *missing; /* the slots whose rows are not cached */
    int64_t n_missing;
} filling;

static void scatter_block(void *context, const wm_block *block) {
    const filling *f = context;
    for (int64_t r = 0; r < block->n_rows; r++) {
        void *to = wm_tile_row(&f->smo->sub, f->missing[block->row + r]);
        for (int64_t c = 0; c < block->n_columns; c++) {
            const double value = wm_real_get(block->values, r * block->stride + c, block->float64);
            wm_real_set(to, f->missing[block->column + c], block->float64, value);
        }
    }
}

static const void *cached_row(const wm_smo *smo, int64_t slot) {
    return wm_cache_peek(&smo->cache, smo->index[smo->sub.position[slot]]);
}

/* A cached row gives its own line of the tile and, by symmetry, its column in the missing lines. */
WM_INLINE void gather(const filling *f, int64_t s, const void *row, const bool float64) {
    const wm_subproblem sub = f->smo->sub;
    void *line = wm_real_at(sub.tile, s * sub.stride, float64);
    for (int64_t t = 0; t < sub.n; t++) {
        wm_real_set(line, t, float64, wm_real_get(row, sub.position[t], float64));
    }
    for (int64_t m = 0; m < f->n_missing; m++) {
        const int64_t t = f->missing[m];
        wm_real_set(sub.tile, t * sub.stride + s, float64, wm_real_get(line, t, float64));
    }
}

static void gather_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const filling *f = context;
    for (int64_t s = begin; s < end; s++) {
        const void *row = cached_row(f->smo, s);
        if (row && f->smo->float64) gather(f, s, row, true);
        else if (row) gather(f, s, row, false);
    }
}

void wm_fill_tile(wm_smo *smo) {
    wm_subproblem *sub = &smo->sub;
    sub->float64 = smo->float64;
    sub->stride = sub->n | WM_PAD; /* never a power of two, which would crowd the cache's sets */
    const int64_t bytes = sub->n * sub->stride * wm_real_size(sub->float64);
    sub->tile = wm_reserve(smo->worker, &sub->tile_memory, bytes);
    if (!sub->tile) return;

    const double cycles = wm_recipe_of(smo)->cycles;
    const bool gathers = smo->cached && cycles > 2 * GATHER_CYCLES;
    int64_t missing[WM_MOST_SLOTS], rows[WM_MOST_SLOTS], n = 0;
    for (int64_t s = 0; s < sub->n; s++) {
        if (gathers && cached_row(smo, s)) continue;
        missing[n] = s;
        rows[n++] = sub->row[s];
    }
    wm_copy_target target = {sub->tile, sub->stride};
    wm_request request = {rows, rows, n, n, smo->float64, false, wm_copy_block, &target};
    filling job = {smo, missing, n};
    if (n < sub->n) {
        wm_for_spans(smo->worker, sub->n, WM_PAD, GATHER_CYCLES * (double)sub->n, gather_span, &job);
        request.sink = scatter_block;
        request.context = &job;
    }
    wm_evaluate(&smo->evaluator, &request, smo->worker);
    smo->work += cycles * (double)(n * n) + GATHER_CYCLES * (double)((sub->n - n) * sub->n);
}
