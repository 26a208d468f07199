/* Copies the lasso's columns out of the rows in two passes: one counts, and one writes. The columns
 * are dense or sparse as the rows are. */
#include "linear/lasso.h"

/* A line without memory is only being counted. */
WM_INLINE void append(wm_row *line, int64_t place, double value) {
    if (line->indices) ((int32_t *)line->indices)[line->count] = (int32_t)place;
    if (line->values) ((double *)line->values)[line->count] = value;
    line->count++;
}

static void append_row(const wm_lasso *lasso, int64_t i, int64_t place, double scale) {
    const wm_matrix *X = lasso->fit->block->X;
    const wm_row row = wm_row_of(X, i);
    for (int64_t e = 0, end = X->indptr ? row.count : lasso->n - 1; e < end; e++) {
        const int64_t j = X->indptr ? wm_index_at(X, row.indices, e) : lasso->chosen[e];
        if (lasso->slots[j] < 0) continue;
        const double x =
            wm_real_get(row.values, X->indptr ? e : j, X->float64) - (X->center ? X->center[j] : 0);
        append(&lasso->coordinates[lasso->slots[j]].line, place, scale * x);
    }
    append(&lasso->coordinates[lasso->n - 1].line, place, scale * lasso->fit->settings->bias);
}

static bool append_rows(wm_lasso *lasso, double band, double most_cost) {
    const wm_block *block = lasso->fit->block;
    const wm_loss_rows all = block->all;
    const bool logistic = block->loss.shape.logistic;
    lasso->length = 0;
    for (int64_t i = 0; i < block->counts->all && lasso->length < INT32_MAX; i++) {
        if (i % WM_BLOCK_ROWS == 0 && wm_stopped(block->worker)) return false;
        const double shortfall = logistic ? INFINITY : 1 - all.target[i] * all.margin[i];
        const double cost = logistic ? all.curvature[i] : wm_fmin(all.cost[i], most_cost);
        const double scale = sqrt(block->loss.slope * cost);
        if (scale == 0 || (shortfall < -band && !lasso->stays[i])) continue;
        lasso->rows[lasso->length] = i;
        lasso->limits[lasso->length] = scale * shortfall;
        append_row(lasso, block->all_index[i], lasso->length++, scale * all.target[i]);
    }
    return true;
}

bool wm_gather_columns(wm_lasso *lasso, double band, double most_cost) {
    const bool sparse = lasso->fit->block->X->indptr != NULL;
    wm_coordinate *first = lasso->coordinates, *end = first + lasso->n;
    if (!append_rows(lasso, band, most_cost)) return false;
    int64_t total = 0;
    for (wm_coordinate *c = first; c < end; c++) total += c->line.count;
    double *values = wm_reserve(lasso->fit->worker, &lasso->memory, total * (sparse ? 12 : 8));
    if (!values) return false;
    int32_t *places = (int32_t *)(values + total);
    for (wm_coordinate *c = first; c < end; c++) {
        const int64_t count = c->line.count;
        c->line = (wm_row){values, sparse ? places : NULL, 0};
        values += count, places += sparse * count;
    }
    if (!append_rows(lasso, band, most_cost)) return false;
    lasso->ops = wm_simd->rows[sparse][true];
    for (wm_coordinate *c = first; c < end; c++) c->diagonal = lasso->ops->norm2(&c->line, NULL);
    return true;
}
