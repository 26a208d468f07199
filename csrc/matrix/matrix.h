/* Reading the rows of a wm_matrix, whatever its storage. */
#ifndef WM_MATRIX_H
#define WM_MATRIX_H

#include "simd/simd.h"

WM_INLINE const wm_row_ops *wm_ops_of(const wm_matrix *X) {
    return wm_simd->rows[X->indptr ? 1 + X->index64 : 0][X->float64];
}

WM_INLINE int64_t wm_index_at(const wm_matrix *X, const void *indices, int64_t i) {
    return X->index64 ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
}

/* Where row i starts among the stored values; i may be n_rows. */
WM_INLINE int64_t wm_row_start(const wm_matrix *X, int64_t i) {
    return X->indptr ? wm_index_at(X, X->indptr, i) : i * X->n_cols;
}

WM_INLINE wm_row wm_row_of(const wm_matrix *X, int64_t i) {
    const int64_t start = wm_row_start(X, i);
    return (wm_row){wm_real_at(X->values, start, X->float64),
                    X->indptr ? (const char *)X->indices + start * (X->index64 ? 8 : 4) : NULL,
                    wm_row_start(X, i + 1) - start};
}

WM_INLINE double wm_mean_row_length(const wm_matrix *X) {
    return (double)wm_row_start(X, X->n_rows) / (double)wm_max(X->n_rows, 1);
}

/* Roughly the CPU cycles of one row's dot product. Such estimates steer threads and algorithms. */
WM_INLINE double wm_row_cycles(const wm_matrix *X) {
    return 10 + wm_mean_row_length(X) * (X->indptr ? 2.5 : 1);
}

/* Plain arrays, through the dense row operations. */
WM_INLINE double wm_dot(const double *a, const double *b, int64_t n) {
    return wm_simd->rows[0][true]->dot(&(wm_row){a, NULL, n}, NULL, b);
}

/* to += scale * from */
WM_INLINE void wm_add_reals(double *to, double scale, const void *from, bool float64, int64_t n) {
    wm_simd->rows[0][float64]->add_to(&(wm_row){from, NULL, n}, NULL, scale, to);
}

WM_INLINE void wm_add(double *to, double scale, const double *from, int64_t n) {
    wm_add_reals(to, scale, from, true, n);
}

/* to = from, changing precision. */
WM_INLINE void wm_convert(void *to, bool to_float64, const void *from, bool float64, int64_t n) {
    wm_simd->rows[0][float64]->densify(&(wm_row){from, NULL, n}, n, NULL, to_float64, to);
}

#endif
