/* Coordinate descent finds the signs (Yuan, Ho and Lin, 2012). It is slow on correlated columns,
 * so between sweeps conjugate gradients move the non-zero coefficients together. */
#include "linear/lasso.h"

#include "base/random.h"

/* Entry j of H times the vector that has this image. */
static double apply(const wm_lasso *lasso, int64_t j, const double *image) {
    return lasso->factored ? lasso->ops->dot(&lasso->coordinates[j].line, NULL, image) : image[j];
}

/* The subgradient's squared distance from zero, in units that ignore the column's scale. */
static double violation_of(const wm_coordinate *c, double gradient) {
    const double distance =
        c->z == 0 ? wm_fmax(fabs(gradient) - c->weight, 0) : gradient + copysign(c->weight, c->z);
    return distance * distance / c->diagonal;
}

/* Minimises each coordinate in turn, by soft thresholding. Returns the sum of the violations. */
static double sweep(const wm_lasso *lasso) {
    double total = 0;
    for (int64_t at = 0; at < lasso->n; at++) {
        wm_coordinate *c = &lasso->coordinates[lasso->order[at]];
        const double gradient = c->gradient + apply(lasso, lasso->order[at], lasso->image);
        total += violation_of(c, gradient);
        const double up = c->z - (gradient + c->weight) / c->diagonal;
        const double down = c->z - (gradient - c->weight) / c->diagonal;
        const double z = wm_fmax(up, 0) + wm_fmin(down, 0);
        if (z != c->z) lasso->ops->add_to(&c->line, NULL, z - c->z, lasso->image);
        c->z = z;
    }
    return total;
}

/* Sets the products of the n listed coordinates, and returns the curvature along the search. */
static double multiply_search(const wm_lasso *lasso, int64_t n) {
    WM_ZERO(lasso->search_image, lasso->length);
    for (int64_t at = 0; at < n; at++) {
        const wm_coordinate *c = &lasso->coordinates[lasso->order[at]];
        lasso->ops->add_to(&c->line, NULL, c->search, lasso->search_image);
    }
    double curvature = 0;
    for (int64_t at = 0; at < n; at++) {
        wm_coordinate *c = &lasso->coordinates[lasso->order[at]];
        c->product = apply(lasso, lasso->order[at], lasso->search_image);
        curvature += c->product * c->search;
    }
    return curvature;
}

/* With the signs fixed the objective is quadratic. This minimises it by conjugate gradients,
 * preconditioned by the diagonal, and stops early if a coefficient reaches zero. */
static void minimise_with_fixed_signs(const wm_lasso *lasso, double enough) {
    int64_t n = 0;
    for (int64_t j = 0; j < lasso->n; j++) {
        wm_coordinate *c = &lasso->coordinates[j];
        if (c->z == 0) continue;
        c->residual = -(c->gradient + apply(lasso, j, lasso->image) + copysign(c->weight, c->z));
        c->search = 0;
        lasso->order[n++] = j;
    }
    double last_rz = INFINITY;
    for (int products = 0; products < LASSO_CG_STEPS && wm_in_time(lasso->fit); products++) {
        double rz = 0, max_step = INFINITY;
        for (int64_t at = 0; at < n; at++) {
            const wm_coordinate *c = &lasso->coordinates[lasso->order[at]];
            rz += c->residual * c->residual / c->diagonal;
        }
        if (rz <= enough / 4) return;
        wm_coordinate *blocker = NULL;
        for (int64_t at = 0; at < n; at++) {
            wm_coordinate *c = &lasso->coordinates[lasso->order[at]];
            c->search = c->residual / c->diagonal + rz / last_rz * c->search;
            if (c->weight * c->search * c->z < 0 && -c->z / c->search < max_step) {
                max_step = -c->z / c->search;
                blocker = c;
            }
        }
        const double step = wm_fmin(rz / wm_fmax(multiply_search(lasso, n), 0), max_step);
        lasso->fit->report->work.cg_steps++;
        if (!isfinite(step)) return;
        for (int64_t at = 0; at < n; at++) {
            wm_coordinate *c = &lasso->coordinates[lasso->order[at]];
            c->z += step * c->search;
            c->residual -= step * c->product;
        }
        for (int64_t i = 0; i < lasso->length; i++)
            lasso->image[i] += step * lasso->search_image[i];
        if (step == max_step) {
            blocker->z = 0;
            return;
        }
        last_rz = rz;
    }
}

void wm_solve_lasso(wm_lasso *lasso, double fraction) {
    double violation = 0;
    for (wm_coordinate *c = lasso->coordinates; c < lasso->coordinates + lasso->n; c++) {
        c->diagonal = wm_fmax(c->diagonal, 1e-100);
        violation += violation_of(c, c->gradient);
    }
    const double enough = fraction * fraction * violation;
    WM_ZERO(lasso->image, lasso->length);
    for (int round = 0; round < LASSO_ROUNDS; round++) {
        for (int64_t j = 0; j < lasso->n; j++) lasso->order[j] = j;
        for (int sweeps = 0; sweeps < SWEEPS_PER_LASSO_ROUND; sweeps++) {
            wm_shuffle(&lasso->random, lasso->order, lasso->n);
            if (sweep(lasso) <= enough || !wm_in_time(lasso->fit)) return;
        }
        minimise_with_fixed_signs(lasso, enough);
    }
}
