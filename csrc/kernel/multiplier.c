/* The products and cache of products.h, for a solver that runs outside the core. */
#include "kernel/products.h"

struct wm_multiplier {
    wm_products products;
    int64_t n_rows;
    wm_term *terms;
    wm_work work;
    wm_arena arena;
};

wm_multiplier *wm_new_multiplier(const wm_source *source, const int64_t *rows, int64_t n_rows,
                                 double cache_bytes) {
    wm_arena arena = {0};
    wm_multiplier *m = WM_ZEROS(&arena, wm_multiplier, 1);
    if (!m) return NULL;
    const double whole = (double)n_rows * (8 * (double)n_rows + WM_CACHE_LINE);
    wm_products_init(&m->products, &arena, (wm_evaluator){source}, n_rows, n_rows,
                     source->linear ? 0 : (int64_t)wm_fmin(cache_bytes, whole));
    m->terms = WM_NEW(&arena, wm_term, n_rows);
    m->n_rows = n_rows;
    m->arena = arena;
    if (arena.failed) {
        wm_multiplier_free(m);
        return NULL;
    }
    wm_begin_products(&m->products, rows, &m->work);
    wm_reset_cache(&m->products, n_rows, false);
    return m;
}

void wm_multiplier_free(wm_multiplier *m) {
    if (!m) return;
    wm_products_release(&m->products);
    wm_arena arena = m->arena; /* which holds the multiplier itself */
    wm_arena_free(&arena);
}

typedef struct {
    wm_multiplier *multiplier;
    wm_terms terms;
    bool float64;
    double *sums;
} multiplication;

static void multiply(void *context, int64_t task, wm_worker *worker) {
    (void)task;
    const multiplication *job = context;
    wm_products *products = &job->multiplier->products;
    const int64_t n = job->multiplier->n_rows;
    products->evaluator.worker = worker;
    if (job->terms.n == n && job->float64 && !products->evaluator.source->linear) {
        wm_subtract_symmetric(products, job->terms, job->sums);
        return;
    }
    if (products->cached && products->cache.float64 != job->float64)
        wm_reset_cache(products, n, job->float64);
    wm_subtract_cached(products, job->terms, products->source_rows, n, job->float64, job->sums);
}

wm_status wm_add_products(wm_multiplier *m, const int64_t *chosen, const double *factors,
                          int64_t n_chosen, bool float64, const wm_control *control, double *sums,
                          double *errors, double *n_values) {
    const wm_source *source = m->products.evaluator.source;
    const int64_t *rows = m->products.source_rows;
    for (int64_t t = 0; t < n_chosen; t++) m->terms[t] = (wm_term){chosen[t], -factors[t]};
    multiplication job = {m, {m->terms, n_chosen}, float64, sums};
    const double cycles = source->ops[float64].cycles * (double)n_chosen * (double)m->n_rows;
    const wm_control limited = wm_control_for(control, cycles);
    const wm_status status = wm_run_tasks(&limited, 1, 1, multiply, &job);
    /* A call that stopped may have claimed places in the cache without filling them. */
    if (status != WM_OK) wm_reset_cache(&m->products, m->n_rows, float64);
    *n_values = m->work.kernel_values;

    double weight = 0;
    for (int64_t t = 0; t < n_chosen; t++)
        weight += fabs(factors[t]) * source->bounds[rows[chosen[t]]].size;
    const double adding = wm_roundoff(true) * (double)(n_chosen + 8);
    for (int64_t i = 0; i < m->n_rows; i++) {
        const wm_row_bounds *bounds = &source->bounds[rows[i]];
        errors[i] +=
            bounds->error[float64] * weight + adding * (fabs(sums[i]) + 2 * bounds->value * weight);
    }
    return status;
}
