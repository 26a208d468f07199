/* Copies the lasso's columns out of the rows in two passes: one counts, and one writes. */
#include "linear/lasso.h"

/* A line without memory is only being counted. */
WM_INLINE void append(wm_row *line, int64_t place, double value) {
    if (line->values) {
        ((int64_t *)line->indices)[line->count] = place;
        ((double *)line->values)[line->count] = value;
    }
    line->count++;
}

static void append_row(const wm_lasso *lasso, int64_t i, int64_t place, double scale) {
    const wm_matrix *X = lasso->fit->block->X;
    const wm_row row = wm_row_of(X, i);
    for (int64_t e = 0, end = X->indptr ? row.count : lasso->n; e < end; e++) {
        const int64_t j = X->indptr ? wm_index_at(X, row.indices, e) : lasso->chosen[e];
        if (lasso->slots[j] < 0 || j == X->n_cols) continue;
        const double x =
            wm_real_get(row.values, X->indptr ? e : j, X->float64) - (X->center ? X->center[j] : 0);
        if (X->indptr || x != 0)
            append(&lasso->coordinates[lasso->slots[j]].line, place, scale * x);
    }
    const int32_t slot = lasso->slots[X->n_cols];
    if (slot >= 0)
        append(&lasso->coordinates[slot].line, place, scale * lasso->fit->settings->bias);
}

static bool append_rows(wm_lasso *lasso) {
    const wm_block *block = lasso->fit->block;
    lasso->length = 0;
    for (int64_t i = 0; i < block->counts->all; i++) {
        if (i % WM_BLOCK_ROWS == 0 && wm_stopped(block->worker)) return false;
        const double curvature = block->loss.slope * block->all.curvature[i];
        if (curvature > 0) append_row(lasso, block->all_index[i], lasso->length++, sqrt(curvature));
    }
    return true;
}

bool wm_gather_columns(wm_lasso *lasso, wm_buffer *memory) {
    wm_coordinate *first = lasso->coordinates, *end = first + lasso->n;
    if (!append_rows(lasso)) return false;
    int64_t total = 0;
    for (wm_coordinate *c = first; c < end; c++) total += c->line.count;
    int64_t *places = wm_reserve(lasso->fit->worker, memory, total * 16);
    if (!places) return false;
    for (wm_coordinate *c = first; c < end; c++) {
        const int64_t count = c->line.count;
        c->line = (wm_row){places + total, places, 0};
        places += count;
    }
    if (!append_rows(lasso)) return false;
    lasso->factored = true;
    lasso->ops = wm_simd->rows[2][true];
    for (wm_coordinate *c = first; c < end; c++) c->diagonal = lasso->ops->norm2(&c->line, NULL);
    return true;
}
