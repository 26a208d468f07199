#include "kernel/products.h"

#include "base/spans.h"
#include "kernel/cells.h"
#include "kernel/table.h"

#define TERMS_AT_ONCE 2080 /* through the cache */
#define COLUMNS_AT_ONCE 64
#define ROWS_PER_COLUMN_SUM 48

void wm_products_init(wm_products *products, wm_arena *arena, wm_evaluator evaluator,
                      int64_t most_rows, int64_t most_terms, int64_t cache_bytes) {
    *products = (wm_products){.evaluator = evaluator,
                              .cached = cache_bytes > 0,
                              .was_used = WM_NEW(arena, bool, most_rows),
                              .columns = WM_NEW(arena, int64_t, most_terms),
                              .weights = WM_NEW(arena, double, most_terms + WM_PAD)};
    if (products->cached) wm_cache_init(&products->cache, arena, cache_bytes, most_rows);
}

void wm_products_release(wm_products *products) {
    wm_evaluator_free(&products->evaluator);
    wm_buffer_free(&products->combined);
}

void wm_begin_products(wm_products *products, const int64_t *source_rows, wm_work *work) {
    products->source_rows = source_rows;
    products->evaluator.work = work;
    products->repeated_cycles = 0;
}

void wm_reset_cache(wm_products *products, int64_t n_rows, bool float64) {
    products->repeated_cycles = 0;
    if (!products->cached) return;
    wm_cache_reset(&products->cache, n_rows, float64);
    WM_ZERO(products->was_used, products->cache.most_keys);
}

void wm_narrow_cache(wm_products *products, const int64_t *kept, int64_t n_rows) {
    products->repeated_cycles = 0;
    if (products->cached) wm_cache_narrow(&products->cache, kept, n_rows);
}

typedef struct {
    const double *weights; /* padded with zeros */
    double *sums;
    void *const *cache_rows; /* for each weight: its row to read or to fill, or NULL */
    int64_t n_weights;
    bool float64;
    /* The first n_mirrored rows also add their weighted values to their span's column sums. */
    int64_t n_mirrored;
    const double *row_weights;
    double *column_sums;
} update;

/* Copies the block's column c to lines[column + c], from entry `row` on, unless that is NULL. */
static void copy_columns(const wm_kernel_block *block, void *const *lines) {
    const bool float64 = block->float64;
    double unwanted[WM_MOST_STAGED];
    for (int64_t c = 0; c < block->n_columns; c += COLUMNS_AT_ONCE) {
        const int64_t n = wm_min(COLUMNS_AT_ONCE, block->n_columns - c);
        const void *from[WM_MOST_STAGED];
        void *to[COLUMNS_AT_ONCE];
        for (int64_t r = 0; r < block->n_rows; r++) {
            from[r] = wm_real_at(block->values, r * block->stride + c, float64);
        }
        for (int64_t i = 0; i < n; i++) {
            void *line = lines[block->column + c + i];
            to[i] = line ? wm_real_at(line, block->row, float64) : unwanted;
        }
        wm_simd->blocks[float64]->transpose(from, block->n_rows, to, n);
    }
}

static void subtract_block(void *context, const wm_kernel_block *block) {
    const update *u = context;
    const wm_matrix values = {block->n_rows, block->stride, block->values,
                              .float64 = block->float64};
    int64_t list[WM_MOST_STAGED];
    double dots[WM_MOST_STAGED];
    for (int64_t r = 0; r < block->n_rows; r++) list[r] = r;
    wm_ops_of(&values)->multiply(&values, list, block->n_rows, u->weights + block->column, dots);
    for (int64_t r = 0; r < block->n_rows; r++) u->sums[block->row + r] -= dots[r];
    if (u->cache_rows) copy_columns(block, u->cache_rows);
    if (block->row >= u->n_mirrored) return;
    wm_ops_of(&values)->combine(&values, list, wm_min(block->n_rows, u->n_mirrored - block->row),
                                u->row_weights + block->row,
                                u->column_sums +
                                    block->span_row / ROWS_PER_COLUMN_SUM * block->stride);
}

/* Takes the first n of products->columns and products->weights. */
static void subtract_columns(wm_products *products, int64_t n, const int64_t *rows, int64_t n_rows,
                             bool float64, double *sums, void *const *cache_rows) {
    WM_ZERO(products->weights + n, WM_PAD);
    update job = {products->weights, sums, cache_rows};
    wm_evaluate(&products->evaluator, &(wm_kernel_request){rows, products->columns, n_rows, n,
                                                           float64, subtract_block, &job});
}

typedef struct {
    const wm_matrix *X;
    const int64_t *rows;
    const double *vector;
    double *sums;
} linear_update;

static void subtract_linear_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const linear_update *u = context;
    double dots[WM_MOST_STAGED];
    for (; begin < end; begin += WM_MOST_STAGED) {
        const int64_t n = wm_min(WM_MOST_STAGED, end - begin);
        wm_ops_of(u->X)->multiply(u->X, u->rows + begin, n, u->vector, dots);
        wm_add(u->sums + begin, -1, dots, n);
    }
}

/* The linear kernel's terms are summed in runs, for the same reason as WM_SUM_RUN. Each run costs a
 * pass over all columns, so those of sparse rows are longer. */
static int64_t linear_run(const wm_matrix *X, int64_t n_terms) {
    const double to_repay = 16 * (double)X->n_cols / (wm_mean_row_length(X) + 1);
    return 1 + (int64_t)wm_fmin(wm_fmax(sqrt((double)n_terms), to_repay), (double)n_terms);
}

double wm_product_depth(const wm_products *products, int64_t n_terms) {
    const wm_source *source = products->evaluator.source;
    const double n = (double)n_terms;
    if (source->cells || source->ops[true].triangle) return n + 8;
    const double run = (double)(source->linear ? linear_run(source->features, n_terms)
                                               : wm_min(source->ops[true].panel_rows, n_terms + 1));
    /* The lanes of two vectors share a panel's sum, and a few more additions join them. */
    const double within = source->linear ? run : run / 2 / (double)wm_simd->blocks[true]->lanes;
    return within + n / run + 8;
}

/* Under the linear kernel the terms' rows add up to one vector, so no kernel value is needed. */
static void subtract_linear(wm_products *products, int64_t n, const int64_t *rows, int64_t n_rows,
                            double *sums) {
    const wm_evaluator *evaluator = &products->evaluator;
    const wm_matrix *X = evaluator->source->features;
    double *vector = wm_reserve(evaluator->worker, &products->combined, 2 * X->n_cols * 8);
    if (!vector) return;
    for (int64_t first = 0, run = linear_run(X, n); first < n; first += run) {
        double *part = first ? vector + X->n_cols : vector;
        WM_ZERO(part, X->n_cols);
        wm_ops_of(X)->combine(X, products->columns + first, wm_min(run, n - first),
                              products->weights + first, part);
        if (first) wm_add(vector, 1, part, X->n_cols);
    }
    linear_update job = {X, rows, vector, sums};
    wm_for_spans(evaluator->worker, n_rows, WM_PAD, wm_row_cycles(X), subtract_linear_span, &job);
    evaluator->work->cycles += wm_row_cycles(X) * (double)(n + n_rows);
}

static void list_columns(wm_products *products, wm_terms terms) {
    for (int64_t t = 0; t < terms.n; t++) {
        products->columns[t] = products->source_rows[terms.items[t].index];
        products->weights[t] = terms.items[t].value;
    }
}

/* Each band of columns is computed down to the diagonal. Every span of rows has its own column
 * sums, so the order of the additions does not depend on the threads. */
void wm_subtract_symmetric(wm_products *products, wm_terms terms, double *sums) {
    wm_evaluator *evaluator = &products->evaluator;
    const int64_t widest = evaluator->source->ops[true].panel_rows;
    const int64_t band = wm_min(wm_round_up(1 + terms.n / 8, 64), widest);
    const int64_t *rows = products->columns;
    const double *weights = products->weights;
    list_columns(products, terms);
    WM_ZERO(products->weights + terms.n, WM_PAD);
    double *column_sums = wm_reserve(evaluator->worker, &products->combined,
                                     (1 + terms.n / ROWS_PER_COLUMN_SUM) * band * 8);
    for (int64_t first = 0; column_sums && first < terms.n; first += band) {
        const int64_t n = wm_min(band, terms.n - first);
        const int64_t stride = wm_round_up(n, wm_simd->blocks[true]->lanes);
        const int64_t n_sums = wm_ceil_div(first, ROWS_PER_COLUMN_SUM);
        WM_ZERO(column_sums, n_sums * stride);
        update job = {weights + first, sums, .n_mirrored = first, weights, column_sums};
        wm_evaluate(evaluator, &(wm_kernel_request){rows, rows + first, first + n, n, true,
                                                    subtract_block, &job, ROWS_PER_COLUMN_SUM});
        for (int64_t s = 0; s < n_sums; s++) wm_add(sums + first, -1, column_sums + s * stride, n);
    }
}

void wm_subtract_products(wm_products *products, wm_terms terms, const int64_t *rows,
                          int64_t n_rows, bool float64, double *sums) {
    if (terms.n == 0) return;
    list_columns(products, terms);
    const wm_source *source = products->evaluator.source;
    const wm_table *triangle = source->ops[float64].triangle;
    if (source->linear) subtract_linear(products, terms.n, rows, n_rows, sums);
    else if (triangle && terms.n * WM_ROWS_PER_LOOK_UP > source->n_rows) {
        wm_subtract_triangle(&products->evaluator, triangle, &products->combined, products->columns,
                             products->weights, terms.n, rows, n_rows, sums);
    } else if (source->cells) {
        wm_subtract_near(&products->evaluator, &products->combined, products->columns,
                         products->weights, terms.n, rows, n_rows, float64, sums);
    } else subtract_columns(products, terms.n, rows, n_rows, float64, sums, NULL);
}

static void subtract_cached_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const update *u = context;
    for (int64_t t = 0; t < u->n_weights; t++) {
        wm_add_reals(u->sums + begin, -u->weights[t],
                     wm_real_at(u->cache_rows[t], begin, u->float64), u->float64, end - begin);
    }
}

static void subtract_some_cached(wm_products *products, wm_terms terms, const int64_t *rows,
                                 double *sums) {
    wm_cache *cache = &products->cache;
    const wm_evaluator *evaluator = &products->evaluator;
    void *found[TERMS_AT_ONCE], *claimed[TERMS_AT_ONCE];
    double found_weights[TERMS_AT_ONCE];
    int64_t n_found = 0, n_missing = 0, n_evicted = 0;
    wm_cache_next_round(cache);
    for (const wm_term *term = terms.items; term < terms.items + terms.n; term++) {
        if ((found[n_found] = wm_cache_find(cache, term->index))) {
            found_weights[n_found++] = term->value;
        } else {
            products->columns[n_missing] = term->index;
            products->weights[n_missing++] = term->value;
        }
    }
    const double reading = WM_CACHED_CYCLES * (double)n_found;
    update job = {found_weights, sums, found, n_found, cache->float64};
    wm_for_spans(evaluator->worker, cache->length, 2048, reading, subtract_cached_span, &job);

    for (int64_t t = 0; t < n_missing; t++) {
        const int64_t index = products->columns[t];
        /* A row may be in two terms, and the first has then claimed its place. */
        claimed[t] = wm_cache_peek(cache, index) ? NULL : wm_cache_claim(cache, index);
        n_evicted += products->was_used[index];
        products->was_used[index] = true;
        products->columns[t] = products->source_rows[index];
    }
    subtract_columns(products, n_missing, rows, cache->length, cache->float64, sums, claimed);

    const double recomputing = evaluator->source->ops[cache->float64].cycles * (double)n_evicted;
    evaluator->work->cache_hits += (double)n_found;
    evaluator->work->cycles += reading * (double)cache->length;
    products->repeated_cycles += (reading + recomputing) * (double)cache->length;
}

void wm_subtract_cached(wm_products *products, wm_terms terms, const int64_t *rows, int64_t n_rows,
                        bool float64, double *sums) {
    if (!products->cached) {
        wm_subtract_products(products, terms, rows, n_rows, float64, sums);
        return;
    }
    for (int64_t t = 0; t < terms.n && !wm_stopped(products->evaluator.worker);
         t += TERMS_AT_ONCE) {
        const wm_terms some = {terms.items + t, wm_min(TERMS_AT_ONCE, terms.n - t)};
        subtract_some_cached(products, some, rows, sums);
    }
}
