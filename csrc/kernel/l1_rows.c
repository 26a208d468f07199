/* Fingerprints, counts and one-hot tables usually come as dense arrays, although they hold mostly
 * zeros, or only zeros and ones. This finds that out, so that the plan can use it. */
#include "kernel/l1_rows.h"

#include "base/spans.h"

#define SUMMED_AT_ONCE 64

/* Summed pairwise, so that a term passes through at most 19 additions and one for each doubling. */
static double sum_sizes(const void *values, bool float64, const double *center, int64_t n,
                        bool *negative) {
    if (n > SUMMED_AT_ONCE) {
        const int64_t first = wm_round_up(n / 2, SUMMED_AT_ONCE);
        return sum_sizes(values, float64, center, first, negative) +
               sum_sizes(wm_real_at(values, first, float64), float64,
                         center ? center + first : NULL, n - first, negative);
    }
    double x[SUMMED_AT_ONCE] = {0}, sums[4] = {0}, least[4] = {0};
    wm_simd->rows[0][float64]->densify(&(wm_row){values, NULL, n}, n, center, true, x);
    for (int64_t j = 0; j < n; j += 4) {
        for (int k = 0; k < 4; k++) {
            sums[k] += fabs(x[j + k]);
            least[k] = wm_fmin(x[j + k], least[k]);
        }
    }
    *negative |= least[0] + least[1] + least[2] + least[3] < 0;
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

double wm_half_l1_norm(const wm_kernel *kernel, const wm_row *row, bool float64,
                       const double *center) {
    bool negative = false;
    const double norm = sum_sizes(row->values, float64, center, row->count, &negative);
    return negative && wm_traits_of(kernel, 0).non_negative ? NAN : norm / 2;
}

typedef struct {
    wm_matrix X;
    const wm_kernel *kernel;
    double *halves;
    int64_t *ends; /* each row's number of non-zeros, and later their running sum */
    bool *are_bits;
    wm_matrix copy;
} survey;

static void measure_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const survey *s = context;
    for (int64_t i = begin; i < end; i++) {
        const wm_row row = wm_row_of(&s->X, i);
        s->halves[i] = wm_half_l1_norm(s->kernel, &row, s->X.float64, s->X.center);
    }
}

WM_INLINE void count_row(const survey *s, int64_t i, const bool float64) {
    const wm_row row = wm_row_of(&s->X, i);
    uint32_t n_nonzeros = 0, n_ones = 0; /* a row has at most 2^31 columns */
    for (int64_t j = 0; j < row.count; j++) {
        n_nonzeros += wm_real_get(row.values, j, float64) != 0;
        n_ones += wm_real_get(row.values, j, float64) == 1;
    }
    s->ends[i] = n_nonzeros;
    s->are_bits[i] = n_ones == n_nonzeros;
}

static void count_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    const survey *s = context;
    for (int64_t i = begin; i < end; i++) {
        if (s->X.float64) count_row(s, i, true);
        else count_row(s, i, false);
        if (s->are_bits[i]) s->halves[i] = (double)s->ends[i] / 2;
        else measure_span(context, i, i + 1, worker);
    }
}

static void compress_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    const survey *s = context;
    const wm_matrix *X = &s->X, *copy = &s->copy;
    int64_t *columns = wm_scratch(worker, WM_SCRATCH_ROWS, X->n_cols * 16);
    if (!columns) return;
    double *values = (double *)(columns + X->n_cols);
    for (int64_t i = begin; i < end; i++) {
        const wm_row row = wm_row_of(X, i);
        const int64_t n = wm_ops_of(X)->unpack(&row, columns, values), first = s->ends[i] - n;
        ((int32_t *)copy->indptr)[i + 1] = (int32_t)s->ends[i];
        for (int64_t e = 0; e < n; e++) ((int32_t *)copy->indices)[first + e] = (int32_t)columns[e];
        wm_convert(wm_real_at(copy->values, first, copy->float64), copy->float64, values, true, n);
    }
}

bool wm_may_be_bits(const wm_matrix *X) {
    bool bits = X->n_rows > 0 && X->n_cols >= WM_LEAST_BIT_COLUMNS;
    for (int64_t part = 0; bits && part < 3; part++) {
        const wm_row row = wm_row_of(X, X->n_rows * part / 3);
        for (int64_t j = 0; bits && j < row.count; j++) {
            const double value = wm_real_get(row.values, j, X->float64);
            bits = value == 0 || value == 1;
        }
    }
    return bits;
}

wm_status wm_measure_l1_rows(wm_row_store *store, const wm_kernel *kernel,
                             const wm_control *control, wm_arena *arena) {
    const int64_t n = store->X.n_rows, d = store->X.n_cols;
    int64_t *indptr = WM_ZEROS(arena, int64_t, n + 1);
    survey s = {store->X, kernel, WM_NEW(arena, double, n), .are_bits = WM_NEW(arena, bool, n)};
    if (arena->failed) return WM_NO_MEMORY;
    store->halves = s.halves;
    s.ends = indptr + 1;
    s.X.center = NULL;
    const double cycles = 2 * wm_row_cycles(&s.X);
    const wm_status status = wm_run_spans(control, n, 1, cycles, count_span, &s);
    if (status != WM_OK) return status;

    bool bits = true;
    for (int64_t i = 0; i < n; i++) {
        s.ends[i] += indptr[i];
        bits &= s.are_bits[i];
    }
    const double per_row = (double)indptr[n] / (double)wm_max(n, 1);
    const bool l1 = wm_is_l1(kernel), countable = bits && (double)d <= WM_COLUMNS_PER_BIT * per_row;
    const double fullest = countable ? WM_WORTH_COMPRESSING_BITS : l1 ? WM_WORTH_COMPRESSING : 0;
    const bool compresses = !s.X.indptr && per_row < fullest * (double)d && indptr[n] < INT32_MAX &&
                            (bits || !wm_cancels(kernel, wm_extent_of(s.halves, n), false));
    store->bits = countable && (l1 || compresses || s.X.indptr);
    if (!store->bits && !compresses) {
        s.X.center = store->X.center;
        return l1 && s.X.center ? wm_run_spans(control, n, 1, cycles, measure_span, &s) : WM_OK;
    }
    store->X = s.X;
    if (!compresses) return WM_OK;
    const bool float64 = s.X.float64 && !bits;
    void *values = wm_arena_take(arena, indptr[n], wm_real_size(float64), false);
    s.copy = (wm_matrix){
        n, d, values, WM_NEW(arena, int32_t, indptr[n]), WM_ZEROS(arena, int32_t, n + 1), float64};
    if (arena->failed) return WM_NO_MEMORY;
    store->X = s.copy;
    return wm_run_spans(control, n, 1, cycles, compress_span, &s);
}
