/* Products of a few columns of a Gram matrix with a few coefficients: the step in which the kernel
 * solvers spend most of their time. Sums are float64, whatever the precision of the values.
 *
 * The Gram matrix is that of a list of the source's rows. A row's place in that list is its index.
 */
#ifndef WM_PRODUCTS_H
#define WM_PRODUCTS_H

#include "kernel/cache.h"
#include "kernel/source.h"

/* A row's coefficient, or a change to it. */
typedef struct {
    int64_t index;
    double value;
} wm_term;

typedef struct {
    wm_term *items;
    int64_t n;
} wm_terms;

typedef struct {
    wm_evaluator evaluator;
    const int64_t *source_rows; /* by index; borrowed */
    bool cached;
    wm_cache cache; /* keyed by index */
    /* Cycles spent on rows that had been used before, since the cache was reset or narrowed. */
    double repeated_cycles;
    bool *was_used;   /* by index */
    int64_t *columns; /* this and the next two are working memory */
    double *weights;
    wm_buffer combined;
} wm_products;

/* For up to most_rows rows and most_terms terms. With no cache_bytes there is no cache. */
void wm_products_init(wm_products *products, wm_arena *arena, wm_evaluator evaluator,
                      int64_t most_rows, int64_t most_terms, int64_t cache_bytes);
void wm_products_release(wm_products *products);
/* Names the list of rows, and where work is counted. It borrows both. */
void wm_begin_products(wm_products *products, const int64_t *source_rows, wm_work *work);
/* Empties the cache, for calls of wm_subtract_cached with another list of rows or precision. */
void wm_reset_cache(wm_products *products, int64_t n_rows, bool float64);
/* Keeps what is cached, for calls whose list is the ascending places `kept` of the last list. */
void wm_narrow_cache(wm_products *products, const int64_t *kept, int64_t n_rows);

/* sums[r] -= the sum over the terms of value * K(the term's row, the source's row rows[r]). */
void wm_subtract_products(wm_products *products, wm_terms terms, const int64_t *rows,
                          int64_t n_rows, bool float64, double *sums);
/* The same through the cache, if there is one. */
void wm_subtract_cached(wm_products *products, wm_terms terms, const int64_t *rows, int64_t n_rows,
                        bool float64, double *sums);

/* wm_subtract_products in float64 for the terms' own rows, from half of the kernel values. A term
 * passes through fewer operations than there are terms, plus 8. */
void wm_subtract_symmetric(wm_products *products, wm_terms terms, double *sums);

/* The most operations that a term passes through in a float64 wm_subtract_products. */
double wm_product_depth(const wm_products *products, int64_t n_terms);

/* The cached values of a row against the cache's list, or NULL. */
WM_INLINE const void *wm_cached_row(const wm_products *products, int64_t index) {
    return products->cached ? wm_cache_peek(&products->cache, index) : NULL;
}

/* Makes the row, if it is cached, the next to be evicted. */
WM_INLINE void wm_demote_row(wm_products *products, int64_t index) {
    if (products->cached) wm_cache_demote(&products->cache, index);
}

#endif
