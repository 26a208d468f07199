/* Coordinate descent finds the signs (Yuan, Ho and Lin, 2012). It is slow on correlated columns,
 * so between sweeps conjugate gradients move the non-zero coefficients together. */
#include "linear/lasso.h"

#include "base/random.h"
#include "base/system.h"

#define MOST_ROUNDS 50
#define SWEEPS_PER_ROUND 4
#define MOST_PRODUCTS 100

typedef struct {
    wm_lasso lasso;
    double *image, *search_image; /* the lines combined by z - start, and by the search */
    int64_t *order;
    double enough, deadline;
    wm_worker *worker;
} solver;

/* Entry j of H times the vector that has this image. */
static double apply(const wm_lasso *lasso, int64_t j, const double *image) {
    return lasso->factored ? lasso->ops->dot(&lasso->coordinates[j].line, NULL, image) : image[j];
}

static bool may_go_on(const solver *s) { return !wm_stopped(s->worker) && wm_now() < s->deadline; }

/* The subgradient's squared distance from zero, in units that ignore the column's scale. */
static double violation_of(const wm_coordinate *c, double gradient) {
    const double distance =
        c->z == 0 ? wm_fmax(fabs(gradient) - c->weight, 0) : gradient + copysign(c->weight, c->z);
    return distance * distance / c->diagonal;
}

/* Returns the sum of the violations met. */
static double sweep(const solver *s) {
    const wm_lasso *lasso = &s->lasso;
    double total = 0;
    for (int64_t at = 0; at < lasso->n; at++) {
        wm_coordinate *c = &lasso->coordinates[s->order[at]];
        const double gradient = c->gradient + apply(lasso, s->order[at], s->image);
        total += violation_of(c, gradient);
        const double up = c->z - (gradient + c->weight) / c->diagonal;
        const double down = c->z - (gradient - c->weight) / c->diagonal;
        const double z = wm_fmax(up, 0) + wm_fmin(down, 0);
        if (z != c->z) lasso->ops->add_to(&c->line, NULL, z - c->z, s->image);
        c->z = z;
    }
    return total;
}

/* Sets the products of the n listed coordinates, and returns the curvature along the search. */
static double multiply_search(const solver *s, int64_t n) {
    const wm_lasso *lasso = &s->lasso;
    WM_ZERO(s->search_image, lasso->length);
    for (int64_t at = 0; at < n; at++) {
        const wm_coordinate *c = &lasso->coordinates[s->order[at]];
        lasso->ops->add_to(&c->line, NULL, c->search, s->search_image);
    }
    double curvature = 0;
    for (int64_t at = 0; at < n; at++) {
        wm_coordinate *c = &lasso->coordinates[s->order[at]];
        c->product = apply(lasso, s->order[at], s->search_image);
        curvature += c->product * c->search;
    }
    return curvature;
}

/* Minimises with the signs held, until a coefficient reaches zero. */
static void slide(const solver *s) {
    const wm_lasso *lasso = &s->lasso;
    int64_t n = 0;
    for (int64_t j = 0; j < lasso->n; j++) {
        wm_coordinate *c = &lasso->coordinates[j];
        if (c->z == 0) continue;
        c->residual = -(c->gradient + apply(lasso, j, s->image) + copysign(c->weight, c->z));
        c->search = 0;
        s->order[n++] = j;
    }
    double last_misfit = INFINITY;
    for (int products = 0; products < MOST_PRODUCTS && may_go_on(s); products++) {
        double misfit = 0, room = INFINITY;
        for (int64_t at = 0; at < n; at++) {
            const wm_coordinate *c = &lasso->coordinates[s->order[at]];
            misfit += c->residual * c->residual / c->diagonal;
        }
        if (misfit <= s->enough / 4) return;
        wm_coordinate *blocker = NULL;
        for (int64_t at = 0; at < n; at++) {
            wm_coordinate *c = &lasso->coordinates[s->order[at]];
            c->search = c->residual / c->diagonal + misfit / last_misfit * c->search;
            if (c->weight * c->search * c->z < 0 && -c->z / c->search < room) {
                room = -c->z / c->search;
                blocker = c;
            }
        }
        const double step = wm_fmin(misfit / wm_fmax(multiply_search(s, n), 0), room);
        if (!isfinite(step)) return;
        for (int64_t at = 0; at < n; at++) {
            wm_coordinate *c = &lasso->coordinates[s->order[at]];
            c->z += step * c->search;
            c->residual -= step * c->product;
        }
        for (int64_t i = 0; i < lasso->length; i++) s->image[i] += step * s->search_image[i];
        if (step == room) {
            blocker->z = 0;
            return;
        }
        last_misfit = misfit;
    }
}

static void solve(const solver *s, uint64_t *random) {
    for (int round = 0; round < MOST_ROUNDS; round++) {
        for (int64_t j = 0; j < s->lasso.n; j++) s->order[j] = j;
        for (int sweeps = 0; sweeps < SWEEPS_PER_ROUND; sweeps++) {
            wm_shuffle(random, s->order, s->lasso.n);
            if (sweep(s) <= s->enough || !may_go_on(s)) {
                return;
            }
        }
        slide(s);
    }
}

void wm_solve_lasso(const wm_lasso *lasso, double fraction, double deadline, uint64_t *random,
                    wm_worker *worker) {
    double violation = 0;
    for (int64_t j = 0; j < lasso->n; j++)
        violation += violation_of(&lasso->coordinates[j], lasso->coordinates[j].gradient);
    wm_arena arena = {0};
    const solver s = {*lasso,
                      WM_ZEROS(&arena, double, lasso->length),
                      WM_NEW(&arena, double, lasso->length),
                      WM_NEW(&arena, int64_t, lasso->n),
                      fraction * fraction * violation,
                      deadline,
                      worker};
    if (wm_allocated(worker, &arena)) solve(&s, random);
    wm_arena_free(&arena);
}
