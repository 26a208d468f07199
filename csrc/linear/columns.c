#include "linear/columns.h"

typedef struct {
    const wm_block *block;
    const int64_t *chosen;
    const int32_t *slots;
    wm_lasso *lasso;
    int64_t *ends;   /* of each line so far */
    int64_t *places; /* NULL while counting */
    double *values;
} gatherer;

WM_INLINE void note(const gatherer *g, int64_t slot, int64_t place, double value) {
    const int64_t at = g->ends[slot]++;
    if (g->places) g->places[at] = place, g->values[at] = value;
}

static void note_row(const gatherer *g, int64_t i, int64_t place, double scale) {
    const wm_matrix *X = g->block->X;
    const wm_row row = wm_row_of(X, i);
    if (X->indptr) {
        for (int64_t e = 0; e < row.count; e++) {
            const int32_t slot = g->slots[wm_index_at(X, row.indices, e)];
            if (slot >= 0) note(g, slot, place, scale * wm_real_get(row.values, e, X->float64));
        }
    } else {
        for (int64_t slot = 0; slot < g->lasso->n; slot++) {
            const int64_t j = g->chosen[slot];
            if (j == X->n_cols) continue;
            const double x =
                wm_real_get(row.values, j, X->float64) - (X->center ? X->center[j] : 0);
            if (x != 0) note(g, slot, place, scale * x);
        }
    }
    const int32_t bias_slot = g->slots[X->n_cols];
    if (bias_slot >= 0) note(g, bias_slot, place, scale * g->block->settings->bias);
}

static bool note_rows(const gatherer *g) {
    const wm_block *block = g->block;
    g->lasso->length = 0;
    for (int64_t i = 0; i < block->counts->all; i++) {
        if (i % WM_BLOCK_ROWS == 0 && wm_stopped(block->worker)) return false;
        const double curve = block->loss.slope * block->all.curve[i];
        if (curve > 0) note_row(g, block->all_index[i], g->lasso->length++, sqrt(curve));
    }
    return true;
}

static bool gather(gatherer *g, wm_buffer *memory) {
    wm_lasso *lasso = g->lasso;
    if (!note_rows(g)) return false;
    int64_t total = 0;
    for (int64_t slot = 0; slot < lasso->n; slot++) {
        const int64_t count = g->ends[slot];
        g->ends[slot] = total;
        total += count;
    }
    g->places = wm_reserve(g->block->worker, memory, total * 16);
    if (!g->places) return false;
    g->values = (double *)(g->places + total);
    if (!note_rows(g)) return false;
    lasso->factored = true;
    lasso->ops = wm_simd->rows[2][true];
    for (int64_t slot = 0, begin = 0; slot < lasso->n; begin = g->ends[slot++]) {
        wm_coordinate *c = &lasso->coordinates[slot];
        c->line = (wm_row){g->values + begin, g->places + begin, g->ends[slot] - begin};
        c->diagonal = lasso->ops->norm2(&c->line, NULL);
    }
    return true;
}

bool wm_gather_columns(const wm_block *block, const int64_t *chosen, const int32_t *slots,
                       wm_buffer *memory, wm_lasso *lasso) {
    wm_arena arena = {0};
    gatherer g = {block, chosen, slots, lasso, WM_ZEROS(&arena, int64_t, lasso->n), NULL, NULL};
    const bool done = wm_allocated(block->worker, &arena) && gather(&g, memory);
    wm_arena_free(&arena);
    return done;
}
