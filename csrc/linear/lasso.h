/* The subproblem of proximal Newton, over a working set of n coefficients:
 *
 *     minimise   gradient.(z - start) + (z - start)' H (z - start) / 2 + sum_j weight_j abs(z_j)
 */
#ifndef WM_LASSO_H
#define WM_LASSO_H

#include "base/team.h"
#include "simd/simd.h"

typedef struct {
    double gradient, start, z;
    double weight;   /* 1, or 0 for a free intercept */
    double diagonal; /* of H */
    wm_row line;     /* a row of H, or a column of A where H = A'A */
    double residual, search, product;
} wm_coordinate;

typedef struct {
    int64_t n;
    wm_coordinate *coordinates;
    bool factored;         /* the lines are columns of A */
    const wm_row_ops *ops; /* of the lines */
    int64_t length;        /* of a line, were it dense */
} wm_lasso;

/* Sets each z, stopping once the subgradient is down to this fraction, or after bounded work. */
void wm_solve_lasso(const wm_lasso *lasso, double fraction, double deadline, uint64_t *random,
                    wm_worker *worker);

#endif
