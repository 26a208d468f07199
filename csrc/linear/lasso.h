/* The subproblem of proximal Newton, over a working set of n coefficients:
 *
 *     minimise   gradient.(z - start) + (z - start)' H (z - start) / 2 + sum_j weight_j abs(z_j)
 */
#ifndef WM_LASSO_H
#define WM_LASSO_H

#include "linear/fit.h"

typedef struct {
    double gradient, start, z;
    double weight;                    /* 1, or 0 for a free intercept */
    double diagonal;                  /* of H */
    wm_row line;                      /* a row of H, or a column of A where H = A'A */
    double residual, search, product; /* of conjugate gradients */
} wm_coordinate;

typedef struct {
    const wm_fit *fit;
    int64_t n;
    int64_t *chosen; /* the working set, as indices into w */
    int32_t *slots;  /* each coefficient's place in it, or -1 */
    wm_coordinate *coordinates;
    bool factored;                /* the lines are columns of A */
    const wm_row_ops *ops;        /* of the lines */
    int64_t length;               /* of a line, were it dense */
    double *image, *search_image; /* the sums of the lines, weighted by z - start and by search */
    int64_t *order;               /* of the coordinates in a sweep */
    uint64_t random;
} wm_lasso;

/* lasso.c: sets each z. It stops once the subgradient is down to this fraction, or after bounded
 * work. */
void wm_solve_lasso(wm_lasso *lasso, double fraction);
/* columns.c: sets the lines and diagonals from A = sqrt(slope D) X, leaving out the rows without
 * curvature. The lines are copied into `memory`. False if the call has been stopped. */
bool wm_gather_columns(wm_lasso *lasso, wm_buffer *memory);

#endif
