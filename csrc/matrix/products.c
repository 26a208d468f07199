/* Whole-matrix norms and products. */
#include "base/spans.h"
#include "matrix/matrix.h"
#include "matrix/sums.h"

typedef struct {
    const wm_matrix *X;
    const double *vectors, *offsets;
    int64_t n_vectors;
    double *out;
    int threads;
} product;

static void list_rows(int64_t *list, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; i++) list[i - begin] = i;
}

static void norm_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const product *p = context;
    const wm_row_ops *ops = wm_ops_of(p->X);
    for (int64_t i = begin; i < end; i++) {
        const wm_row row = wm_row_of(p->X, i);
        p->out[i] = ops->norm2(&row, p->X->center);
    }
}

wm_status wm_row_norms(const wm_matrix *X, const wm_control *control, double *norms) {
    product p = {.X = X, .out = norms};
    return wm_run_spans(control, X->n_rows, 32, wm_row_cycles(X), norm_span, &p);
}

static void multiply_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const product *p = context;
    enum { ROWS = 32 }; /* few enough to stay in cache from one vector to the next */
    int64_t list[ROWS];
    double dots[ROWS];
    for (; begin < end; begin += ROWS) {
        const int64_t n = wm_min(ROWS, end - begin);
        list_rows(list, begin, begin + n);
        for (int64_t v = 0; v < p->n_vectors; v++) {
            wm_ops_of(p->X)->multiply(p->X, list, n, p->vectors + v * p->X->n_cols, dots);
            const double offset = p->offsets ? p->offsets[v] : 0;
            for (int64_t i = 0; i < n; i++)
                p->out[(begin + i) * p->n_vectors + v] = dots[i] + offset;
        }
    }
}

wm_status wm_multiply(const wm_matrix *X, const double *vectors, const double *offsets,
                      int64_t n_vectors, const wm_control *control, double *out) {
    product p = {X, vectors, offsets, n_vectors, out, 0};
    const double cycles = wm_row_cycles(X) * (double)n_vectors;
    return wm_run_spans(control, X->n_rows, 32, cycles, multiply_span, &p);
}

static void combine_block(void *context, int64_t begin, int64_t end, double *scalars,
                          double *vector, wm_worker *worker) {
    (void)scalars, (void)worker;
    const product *p = context;
    int64_t list[WM_BLOCK_ROWS], n = 0;
    double weights[WM_BLOCK_ROWS];
    for (int64_t i = begin; i < end; i++) {
        if (p->vectors[i] == 0) continue;
        list[n] = i;
        weights[n++] = p->vectors[i];
    }
    wm_ops_of(p->X)->combine(p->X, list, n, weights, vector);
}

static void combine_all(void *context, int64_t task, wm_worker *worker) {
    (void)task;
    const product *p = context;
    const wm_sum sum = {.n_rows = p->X->n_rows,
                        .cycles_per_row = wm_row_cycles(p->X),
                        .length = p->X->n_cols,
                        .vector = p->out,
                        .job = combine_block,
                        .context = context};
    wm_buffer partials = {0};
    wm_add_over_rows(worker, p->threads, &partials, &sum);
    wm_buffer_free(&partials);
}

wm_status wm_combine_rows(const wm_matrix *X, const double *weights, const wm_control *control,
                          double *out) {
    /* Kernel fits depend on this sum, and give the same bits for any number of threads. */
    product p = {.X = X, .vectors = weights, .out = out, .threads = 4};
    const wm_control limited = wm_control_for(control, (double)X->n_rows * wm_row_cycles(X));
    WM_ZERO(out, X->n_cols);
    return wm_run_tasks(&limited, 1, 1, combine_all, &p);
}
