/* The subproblem of proximal Newton, over a working set of n coefficients:
 *
 *     minimise   gradient.(z - start) + (z - start)' H (z - start) / 2 + sum_j weight_j abs(z_j)
 *
 * H is given by its rows, or as A'A by the columns of A. In that form the squared hinge needs no
 * approximation: row i of A counts only while its entry of A (z - start) is below limits[i].
 */
#ifndef WM_LASSO_H
#define WM_LASSO_H

#include "base/select.h"
#include "linear/fit.h"
#include "linear/momentum.h"

typedef struct {
    double gradient, start, z;
    double weight;   /* of the penalty; 0 for a free intercept */
    double diagonal; /* of H */
    wm_row line;     /* a row of H, or a column of A */
    double velocity; /* of z, from one lasso to the next */
    wm_trail trail;  /* of z */
} wm_coordinate;

typedef struct {
    const wm_fit *fit;
    int64_t n;
    int64_t *chosen; /* the working set, as indices into w */
    int32_t *slots;  /* each coefficient's place in it, or -1 */
    wm_coordinate *coordinates;
    double *velocities;    /* of each coefficient, from one lasso to the next */
    wm_keyed *candidates;  /* working memory, for each coefficient */
    uint8_t *stays;        /* by the block's row: the rounds left before it may be left out */
    int64_t *rows;         /* the block's row behind each row of A */
    bool factored;         /* the lines are columns of A */
    const wm_row_ops *ops; /* of the lines */
    int64_t length;        /* of a line, were it dense, and of the next four arrays */
    double *limits;
    /* The sum of the lines, weighted by z - start, is the image less the slacks. They take back
     * whatever lies beyond the limits. */
    double *image, *slacks;
    wm_trail *trails; /* of that sum */
    int64_t *order;   /* of the coordinates in a sweep */
    uint64_t random;
    wm_buffer memory, coordinates_memory; /* the first is of the columns of A */
    /* These two go on from one lasso to the next. */
    double pushes; /* since the momentum's last restart */
    double sweeps; /* since the last use of the active-set method */
} wm_lasso;

WM_INLINE double wm_lasso_gradient(const wm_lasso *lasso, int64_t j) {
    const wm_coordinate *c = &lasso->coordinates[j];
    return c->gradient +
           (lasso->factored ? lasso->ops->dot(&c->line, NULL, lasso->image) : lasso->image[j]);
}

/* lasso.c: sets the working set and its coordinates, but for their lines, from the fit's w and v.
 * `weight` is the penalty's. False if the call has been stopped. */
bool wm_choose_coordinates(wm_lasso *lasso, double weight);
/* Minimises each coordinate once, in a random order. Returns the sum of their violations. */
double wm_sweep_lasso(wm_lasso *lasso);
/* Sets each z and its velocity. tuning.h says how exactly, and what `calm` adds. */
void wm_solve_lasso(wm_lasso *lasso, bool calm);
/* active_set.c: lowers the objective without changing a sign. The slacks must be up to date. */
void wm_minimise_with_fixed_signs(wm_lasso *lasso);
/* columns.c: sets the lines, diagonals and limits from A = sqrt(slope D) X, leaving out the rows of
 * a hinge with more clearance than `band` that need not stay, and capping its costs. False if the
 * call has been stopped.
 */
bool wm_gather_columns(wm_lasso *lasso, double band, double most_cost);
/* multipliers.c: half the mean size of the betas that are not zero, weighted by cost. */
double wm_mean_shortfall(const wm_fit *fit);
/* Goes on from the lasso's own fit, which is near the optimum for a penalty of this weight. Returns
 * false to hand it back to proximal Newton. */
bool wm_solve_by_multipliers(wm_lasso *lasso, wm_fit *fit, double weight);

#endif
