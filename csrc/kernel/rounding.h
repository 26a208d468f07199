/* Worst-case bounds on the rounding errors of kernel values. They assume nothing about how errors
 * combine, so they hold for duplicates and far clusters too. docs/certificate.md derives them. */
#ifndef WM_ROUNDING_H
#define WM_ROUNDING_H

#include "kernel/plan.h"

/* For this row i and any row j, abs(K(i, j)) <= value * (the size of j), and a computed value is
 * within error[float64] * (the size of j) of the true one. */
typedef struct {
    double size, value, error[2];
    double diagonal; /* about K(i, i). It steers the solver, and proves nothing */
} wm_row_bounds;

/* The largest relative error of one operation, and 1% more for the products of such errors. */
WM_INLINE double wm_roundoff(bool float64) { return 0.505 * (float64 ? DBL_EPSILON : FLT_EPSILON); }

/* The size of a row with half this squared norm. It is its `value` too. */
double wm_row_size(const wm_kernel *kernel, double half);
/* Its `error` under this plan, if it has n_stored values. */
double wm_row_error(const wm_kernel_plan *plan, double half, int64_t n_stored);

#endif
