/* Template: one wm_row_ops for CSR rows of VALUE and INDEX. Only densify takes a centre.
 * The loops are scalar, because gather instructions are no faster on most CPUs. */

WM_INLINE wm_row NAME(row_of)(const wm_matrix *X, int64_t i) {
    const INDEX *indptr = X->indptr;
    return (wm_row){(const VALUE *)X->values + indptr[i], (const INDEX *)X->indices + indptr[i],
                    indptr[i + 1] - indptr[i]};
}

static inline double NAME(dot)(const wm_row *row, const double *center, const double *vector) {
    (void)center;
    const VALUE *values = row->values;
    const INDEX *columns = row->indices;
    double sums[4] = {0, 0, 0, 0};
    int64_t e = 0;
    for (; e + 4 <= row->count; e += 4) {
        WM_UNROLL
        for (int i = 0; i < 4; i++) sums[i] += values[e + i] * vector[columns[e + i]];
    }
    for (; e < row->count; e++) sums[0] += values[e] * vector[columns[e]];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static inline void NAME(add_to)(const wm_row *row, const double *center, double scale,
                                double *vector) {
    (void)center;
    const VALUE *values = row->values;
    const INDEX *columns = row->indices;
    const int64_t n = row->count;
    int64_t e = 0;
    /* Some CPUs let no load pass a store whose address is unknown, so find several at once. */
    for (; e + 4 <= n; e += 4) {
        const int64_t at[4] = {columns[e], columns[e + 1], columns[e + 2], columns[e + 3]};
        WM_UNROLL
        for (int i = 0; i < 4; i++) vector[at[i]] += scale * values[e + i];
    }
    for (; e < n; e++) vector[columns[e]] += scale * values[e];
}

static void NAME(add_squares_to)(const wm_row *row, const double *center, double scale,
                                 double *vector) {
    (void)center;
    const VALUE *values = row->values;
    const INDEX *columns = row->indices;
    for (int64_t e = 0; e < row->count; e++) vector[columns[e]] += scale * values[e] * values[e];
}

static double NAME(norm2)(const wm_row *row, const double *center) {
    (void)center;
    return sizeof(VALUE) == 8 ? norm2_dense64(row, NULL) : norm2_dense32(row, NULL);
}

static void NAME(multiply)(const wm_matrix *X, const int64_t *list, int64_t n, const double *vector,
                           double *out) {
    for (int64_t i = 0; i < n; i++) {
        const wm_row row = NAME(row_of)(X, list[i]);
        out[i] = NAME(dot)(&row, NULL, vector);
    }
}

static void NAME(combine)(const wm_matrix *X, const int64_t *list, int64_t n, const double *scales,
                          double *vector) {
    for (int64_t i = 0; i < n; i++) {
        const wm_row row = NAME(row_of)(X, list[i]);
        NAME(add_to)(&row, NULL, scales[i], vector);
    }
}

static void NAME(densify)(const wm_row *row, int64_t n_cols, const double *center, bool float64,
                          void *out) {
    const VALUE *values = row->values;
    const INDEX *columns = row->indices;
    for (int64_t j = 0; j < n_cols; j++) wm_real_set(out, j, float64, center ? -center[j] : 0);
    for (int64_t e = 0; e < row->count; e++) {
        wm_real_set(out, columns[e], float64, values[e] - (center ? center[columns[e]] : 0));
    }
}

static int64_t NAME(unpack)(const wm_row *row, int64_t *columns, double *values) {
    const int64_t n = row->count;
    for (int64_t e = 0; e < n; e++) columns[e] = ((const INDEX *)row->indices)[e];
    for (int64_t e = 0; e < n; e++) values[e] = ((const VALUE *)row->values)[e];
    return n;
}

static void NAME(prefetch)(const wm_row *row) {
    const int64_t n = wm_min(row->count, 64), step = WM_CACHE_LINE / 8;
    for (int64_t e = 0; e < n + step; e += step) {
        prefetch_line((const VALUE *)row->values + wm_min(e, n));
        prefetch_line((const INDEX *)row->indices + wm_min(e, n));
    }
}

static void NAME(prefetch_entries)(const wm_row *row, const double *vector) {
    const INDEX *columns = row->indices;
    for (int64_t e = 0; e < row->count; e++) prefetch_line(vector + columns[e]);
}

#include "simd/row_table.h"
