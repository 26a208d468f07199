/* Template: one wm_row_ops for dense rows of VALUE. Arithmetic is float64.
 * A row's result is the same whether it is taken alone or in a group. */

#define GROUP 4

/* n <= LANES entries from column j on, centred. */
WM_INLINE vec NAME(entries)(const VALUE *row, const double *center, int64_t j, int64_t n) {
    const void *at = row + j;
    if (n == LANES) {
        const vec x = sizeof(VALUE) == 8 ? v_load((const double *)at) : v_widen((const float *)at);
        return center ? v_sub(x, v_load(center + j)) : x;
    }
    const vec x = sizeof(VALUE) == 8 ? v_load_part((const double *)at, n)
                                     : v_widen_part((const float *)at, n);
    return center ? v_sub(x, v_load_part(center + j, n)) : x;
}

WM_INLINE void NAME(fetch)(const VALUE *values, const int n) {
    for (int j = 0; j < n; j += WM_CACHE_LINE / (int)sizeof(VALUE)) prefetch_line(values + j);
}

/* Meanwhile fetches the `next` rows, if any. */
WM_INLINE void NAME(dots)(const VALUE *const *rows, const int n_rows, int64_t length,
                          const double *center, const double *vector, double *out,
                          const VALUE *const *next) {
    vec even[GROUP], odd[GROUP];
    WM_UNROLL
    for (int r = 0; r < n_rows; r++) even[r] = odd[r] = v_set(0);
    int64_t j = 0;
    for (; j + 2 * LANES <= length; j += 2 * LANES) {
        const vec a = v_load(vector + j), b = v_load(vector + j + LANES);
        WM_UNROLL
        for (int r = 0; r < n_rows; r++) {
            if (next) NAME(fetch)(next[r] + j, 2 * LANES);
            even[r] = v_fma(NAME(entries)(rows[r], center, j, LANES), a, even[r]);
            odd[r] = v_fma(NAME(entries)(rows[r], center, j + LANES, LANES), b, odd[r]);
        }
    }
    for (; j < length; j += LANES) {
        const int64_t n = wm_min(length - j, LANES);
        const vec a = n == LANES ? v_load(vector + j) : v_load_part(vector + j, n);
        WM_UNROLL
        for (int r = 0; r < n_rows; r++)
            even[r] = v_fma(NAME(entries)(rows[r], center, j, n), a, even[r]);
    }
    WM_UNROLL
    for (int r = 0; r < n_rows; r++) out[r] = v_total(v_add(even[r], odd[r]));
}

WM_INLINE vec NAME(added)(const VALUE *const *rows, const int n_rows, const double *center,
                          int64_t j, int64_t n, const vec *scales, const bool squares, vec sum) {
    WM_UNROLL
    for (int r = 0; r < n_rows; r++) {
        const vec x = NAME(entries)(rows[r], center, j, n);
        sum = v_fma(squares ? v_mul(x, x) : x, scales[r], sum);
    }
    return sum;
}

WM_INLINE void NAME(add_rows)(const VALUE *const *rows, const int n_rows, int64_t length,
                              const double *center, const double *scales, const bool squares,
                              double *vector) {
    vec by[GROUP];
    WM_UNROLL
    for (int r = 0; r < n_rows; r++) by[r] = v_set(scales[r]);
    int64_t j = 0;
    for (; j + LANES <= length; j += LANES) {
        const vec sum = v_load(vector + j);
        v_store(vector + j, NAME(added)(rows, n_rows, center, j, LANES, by, squares, sum));
    }
    if (j < length) {
        const int64_t n = length - j;
        const vec sum = v_load_part(vector + j, n);
        v_store_part(vector + j, n, NAME(added)(rows, n_rows, center, j, n, by, squares, sum));
    }
}

static double NAME(dot)(const wm_row *row, const double *center, const double *vector) {
    const VALUE *values = row->values;
    double result;
    NAME(dots)(&values, 1, row->count, center, vector, &result, NULL);
    return result;
}

static void NAME(add_to)(const wm_row *row, const double *center, double scale, double *vector) {
    const VALUE *values = row->values;
    NAME(add_rows)(&values, 1, row->count, center, &scale, false, vector);
}

static void NAME(add_squares_to)(const wm_row *row, const double *center, double scale,
                                 double *vector) {
    const VALUE *values = row->values;
    NAME(add_rows)(&values, 1, row->count, center, &scale, true, vector);
}

static double NAME(norm2)(const wm_row *row, const double *center) {
    vec sums[GROUP]; /* several, since one alone would wait for each of its additions */
    for (int k = 0; k < GROUP; k++) sums[k] = v_set(0);
    int64_t j = 0;
    for (; j + GROUP * LANES <= row->count; j += GROUP * LANES) {
        WM_UNROLL
        for (int k = 0; k < GROUP; k++) {
            const vec x = NAME(entries)(row->values, center, j + k * LANES, LANES);
            sums[k] = v_fma(x, x, sums[k]);
        }
    }
    vec sum = v_add(v_add(sums[0], sums[1]), v_add(sums[2], sums[3]));
    for (; j < row->count; j += LANES) {
        const vec x = NAME(entries)(row->values, center, j, wm_min(row->count - j, LANES));
        sum = v_fma(x, x, sum);
    }
    return v_total(sum);
}

WM_INLINE void NAME(find_rows)(const wm_matrix *X, const int64_t *list, const int n,
                               const VALUE **rows) {
    for (int r = 0; r < n; r++) rows[r] = (const VALUE *)X->values + list[r] * X->n_cols;
}

static void NAME(multiply)(const wm_matrix *X, const int64_t *list, int64_t n, const double *vector,
                           double *out) {
    const VALUE *rows[GROUP];
    int64_t i = 0;
    for (; i + GROUP <= n; i += GROUP) {
        NAME(find_rows)(X, list + i, GROUP, rows);
        const VALUE *next[GROUP];
        NAME(find_rows)(X, list + wm_min(i + GROUP, n - GROUP), GROUP, next);
        if (X->center) NAME(dots)(rows, GROUP, X->n_cols, X->center, vector, out + i, next);
        else NAME(dots)(rows, GROUP, X->n_cols, NULL, vector, out + i, next);
    }
    for (; i < n; i++) {
        NAME(find_rows)(X, list + i, 1, rows);
        NAME(dots)(rows, 1, X->n_cols, X->center, vector, out + i, NULL);
    }
}

static void NAME(combine)(const wm_matrix *X, const int64_t *list, int64_t n, const double *scales,
                          double *vector) {
    const VALUE *rows[GROUP];
    int64_t i = 0;
    for (; i + GROUP <= n; i += GROUP) {
        NAME(find_rows)(X, list + i, GROUP, rows);
        NAME(add_rows)(rows, GROUP, X->n_cols, X->center, scales + i, false, vector);
    }
    for (; i < n; i++) {
        NAME(find_rows)(X, list + i, 1, rows);
        NAME(add_rows)(rows, 1, X->n_cols, X->center, scales + i, false, vector);
    }
}

static void NAME(densify)(const wm_row *row, int64_t n_cols, const double *center, bool float64,
                          void *out) {
    const VALUE *values = row->values;
    int64_t j = 0;
    for (; j + LANES <= n_cols; j += LANES) {
        const vec x = NAME(entries)(values, center, j, LANES);
        if (float64) v_store((double *)out + j, x);
        else v_narrow((float *)out + j, x);
    }
    for (; j < n_cols; j++) wm_real_set(out, j, float64, values[j] - (center ? center[j] : 0));
}

static int64_t NAME(unpack)(const wm_row *row, int64_t *columns, double *values) {
    int64_t n = 0;
    for (int64_t j = 0; j < row->count; j++) {
        columns[n] = j;
        values[n] = ((const VALUE *)row->values)[j];
        n += values[n] != 0;
    }
    return n;
}

static void NAME(prefetch)(const wm_row *row) {
    /* The hardware takes over once a long row is under way. */
    const int64_t bytes = wm_min(row->count * (int64_t)sizeof(VALUE), 8 * WM_CACHE_LINE);
    for (int64_t at = 0; at < bytes + WM_CACHE_LINE; at += WM_CACHE_LINE) {
        prefetch_line((const char *)row->values + wm_min(at, bytes));
    }
}

static void NAME(prefetch_entries)(const wm_row *row, const double *vector) {
    (void)row, (void)vector;
}

#include "simd/row_table.h"
