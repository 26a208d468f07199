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
    double *changes; /* working memory, as long as a line or the working set */
    int64_t *joined; /* the rows that began to count at the last step */
} active_set;

/* direction = the active columns' products with `changes`, from the one numbered `first` on. */
static void multiply_columns(const active_set *set, int64_t first) {
    for (int64_t a = first; a < set->n; a++)
        set->direction[a] = set->lasso->ops->dot(&set->active[a]->line, NULL, set->changes);
}

/* Lists the coefficients that are not zero, and factorizes their Hessian. */
static bool begin(active_set *set) {
    const wm_lasso *lasso = set->lasso;
    set->n = 0;
    for (int64_t j = 0; j < lasso->n; j++) {
        wm_coordinate *c = &lasso->coordinates[j];
        if (c->z == 0) continue;
        set->residual[set->n] = -(wm_lasso_gradient(lasso, j) + copysign(c->weight, c->z));
        set->active[set->n++] = c;
    }
    WM_ZERO(set->factor, set->n * wm_square_stride(set->n));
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

static void add_row_to_factor(const active_set *set, int64_t row) {
    WM_ZERO(set->changes, set->lasso->length);
    set->changes[row] = 1;
    multiply_columns(set, 0);
    for (int64_t a = 0; a < set->n; a++) set->direction[a] *= set->active[a]->z != 0;
    wm_cholesky_update(set->factor, set->n, 0, set->direction);
}

/* The step at which a value reaches zero, if it moves by `change` in a whole step. */
static double step_to_zero(double value, double change) {
    return value * change < 0 ? -value / change : INFINITY;
}

/* Moves along the direction as far as the quadratic holds, and updates the factor for whatever
 * ended it. That may be many things at once, since rows or columns may be equal. False once the
 * minimum is reached. */
static bool advance(active_set *set) {
    const wm_lasso *lasso = set->lasso;
    double step = 1, *changes = set->changes, *slacks = lasso->slacks;
    WM_ZERO(changes, lasso->length);
    for (int64_t a = 0; a < set->n; a++) {
        const wm_coordinate *c = set->active[a];
        lasso->ops->add_to(&c->line, NULL, set->direction[a], changes);
        step = wm_fmin(step, step_to_zero(c->z, c->weight > 0 ? set->direction[a] : 0));
    }
    for (int64_t i = 0; i < lasso->length; i++)
        step = wm_fmin(step, step_to_zero(slacks[i], -changes[i]));

    const double tied = step * (1 + TIED_STEPS);
    int64_t n_joined = 0;
    for (int64_t i = 0; i < lasso->length; i++) {
        if (slacks[i] == 0) lasso->image[i] += step * changes[i];
        else if (step_to_zero(slacks[i], -changes[i]) > tied) slacks[i] -= step * changes[i];
        else slacks[i] = 0, set->joined[n_joined++] = i;
    }
    wm_add(set->residual, -step, set->residual, set->n);
    for (int64_t a = 0; a < set->n; a++) {
        wm_coordinate *c = set->active[a];
        if (c->weight > 0 && step_to_zero(c->z, set->direction[a]) <= tied) {
            c->z = set->residual[a] = 0;
            wm_cholesky_delete(set->factor, set->n, a, changes);
        } else c->z += step * set->direction[a];
    }
    if (n_joined > set->n) return begin(set);
    for (int64_t j = 0; j < n_joined; j++) add_row_to_factor(set, set->joined[j]);
    return step < 1;
}

void wm_minimise_with_fixed_signs(wm_lasso *lasso) {
    wm_arena arena = {0};
    active_set set = {lasso,
                      .active = WM_NEW(&arena, wm_coordinate *, lasso->n),
                      .factor = WM_NEW(&arena, double, lasso->n *wm_square_stride(lasso->n)),
                      .residual = WM_NEW(&arena, double, lasso->n),
                      .direction = WM_NEW(&arena, double, lasso->n),
                      .changes = WM_NEW(&arena, double, wm_max(lasso->length, lasso->n)),
                      .joined = WM_NEW(&arena, int64_t, lasso->length)};
    bool go_on = wm_allocated(lasso->fit->worker, &arena) && begin(&set);
    while (go_on && wm_in_time(lasso->fit)) {
        WM_COPY(set.direction, set.residual, set.n);
        wm_solve_lower(set.factor, set.n, set.direction);
        wm_solve_upper(set.factor, set.n, set.direction);
        go_on = isfinite(wm_dot(set.direction, set.residual, set.n)) && advance(&set);
    }
    wm_arena_free(&arena);
}
