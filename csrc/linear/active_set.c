/* With the coefficients' signs fixed, and the rows of A that count, a lasso is a quadratic. This
 * steps towards its minimum. Each time that a coefficient reaches zero or another row begins to
 * count, it updates the Cholesky factor and goes on (Osborne, Presnell and Turlach, 2000). */
#include "linear/lasso.h"
#include "matrix/cholesky.h"

typedef struct {
    wm_lasso *lasso;
    int64_t n;
    wm_coordinate **active; /* the n coefficients that were not zero */
    double *factor, *residual, *direction;
    double *changes; /* working memory, as long as a line */
} active_set;

/* direction = the active columns' products with `changes`, from the one numbered `first` on. */
static void multiply_columns(const active_set *set, int64_t first) {
    for (int64_t a = first; a < set->n; a++)
        set->direction[a] = set->lasso->ops->dot(&set->active[a]->line, NULL, set->changes);
}

static bool factorize(const active_set *set) {
    const wm_lasso *lasso = set->lasso;
    for (int64_t a = 0; a < set->n; a++) {
        if (!wm_in_time(lasso->fit)) return false;
        const wm_coordinate *c = set->active[a];
        double *row = set->factor + a * wm_square_stride(set->n);
        lasso->ops->densify(&c->line, lasso->length, NULL, true, set->changes);
        if (lasso->factored) {
            for (int64_t i = 0; i < lasso->length; i++) set->changes[i] *= lasso->slacks[i] == 0;
            multiply_columns(set, a);
        }
        for (int64_t b = a; b < set->n; b++)
            row[b] = lasso->factored ? set->direction[b]
                                     : set->changes[set->active[b] - lasso->coordinates];
        row[a] += ROUNDING_NOISE * c->diagonal;
    }
    lasso->fit->report->work.factorizations++;
    return wm_cholesky(set->factor, set->n, LEAST_PIVOT);
}

/* Moves along the direction as far as the quadratic holds, and updates the factor for whatever
 * ended it. False once the minimum is reached. */
static bool advance(const active_set *set) {
    const wm_lasso *lasso = set->lasso;
    double step = 1, *changes = set->changes, *slacks = lasso->slacks;
    int64_t zeroed = -1, joined = -1;
    WM_ZERO(changes, lasso->length);
    for (int64_t a = 0; a < set->n; a++) {
        const wm_coordinate *c = set->active[a];
        lasso->ops->add_to(&c->line, NULL, set->direction[a], changes);
        if (c->weight * c->z * (c->z + step * set->direction[a]) < 0)
            step = -c->z / set->direction[a], zeroed = a;
    }
    for (int64_t i = 0; i < lasso->length; i++) {
        if (slacks[i] < 0 && slacks[i] > step * changes[i])
            step = slacks[i] / changes[i], joined = i;
    }
    for (int64_t i = 0; i < lasso->length; i++) {
        if (slacks[i] < 0) slacks[i] -= step * changes[i];
        else lasso->image[i] += step * changes[i];
    }
    for (int64_t a = 0; a < set->n; a++) set->active[a]->z += step * set->direction[a];
    wm_add(set->residual, -step, set->residual, set->n);
    if (joined >= 0) {
        WM_ZERO(changes, lasso->length);
        changes[joined] = 1, slacks[joined] = 0;
        multiply_columns(set, 0);
        for (int64_t a = 0; a < set->n; a++) set->direction[a] *= set->active[a]->z != 0;
        wm_cholesky_update(set->factor, set->n, 0, set->direction);
    } else if (zeroed >= 0) {
        set->active[zeroed]->z = set->residual[zeroed] = 0;
        wm_cholesky_delete(set->factor, set->n, zeroed, set->direction);
    }
    return joined >= 0 || zeroed >= 0;
}

void wm_minimise_with_fixed_signs(wm_lasso *lasso) {
    wm_arena arena = {0};
    active_set set = {lasso,
                      .active = WM_NEW(&arena, wm_coordinate *, lasso->n),
                      .factor = WM_ZEROS(&arena, double, lasso->n *wm_square_stride(lasso->n)),
                      .residual = WM_NEW(&arena, double, lasso->n),
                      .direction = WM_NEW(&arena, double, lasso->n),
                      .changes = WM_NEW(&arena, double, lasso->length)};
    bool go_on = wm_allocated(lasso->fit->worker, &arena);
    for (int64_t j = 0; go_on && j < lasso->n; j++) {
        wm_coordinate *c = &lasso->coordinates[j];
        if (c->z == 0) continue;
        set.residual[set.n] = -(wm_lasso_gradient(lasso, j) + copysign(c->weight, c->z));
        set.active[set.n++] = c;
    }
    for (go_on = go_on && factorize(&set); go_on && wm_in_time(lasso->fit);) {
        WM_COPY(set.direction, set.residual, set.n);
        wm_solve_lower(set.factor, set.n, set.direction);
        wm_solve_upper(set.factor, set.n, set.direction);
        go_on = isfinite(wm_dot(set.direction, set.residual, set.n)) && advance(&set);
    }
    wm_arena_free(&arena);
}
