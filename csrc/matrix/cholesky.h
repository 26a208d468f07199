/* Dense symmetric systems. A matrix of order n is row-major with wm_square_stride(n) columns, and
 * only its upper triangle counts. The rest must be finite. */
#ifndef WM_CHOLESKY_H
#define WM_CHOLESKY_H

#include "simd/simd.h"

/* An odd number of cache lines, so that a column does not fall into a few cache sets. */
WM_INLINE int64_t wm_square_stride(int64_t n) { return wm_round_up(n, 8) | 8; }

/* Overwrites A with R, where A = R'R. A pivot is kept above `floor` times its diagonal entry, so
 * that rounding cannot break a nearly singular matrix. False if one fell below minus that. */
bool wm_cholesky(double *A, int64_t n, double floor);
/* Updates R as if A had gained x x', where x is zero before `first`. Overwrites x. */
void wm_cholesky_update(double *R, int64_t n, int64_t first, double *x);
/* Updates R as if row and column k of A were those of the identity. Overwrites work[n]. */
void wm_cholesky_delete(double *R, int64_t n, int64_t k, double *work);
/* x = inverse(R') x */
void wm_solve_lower(const double *R, int64_t n, double *x);
/* x = inverse(R) x */
void wm_solve_upper(const double *R, int64_t n, double *x);

#endif
