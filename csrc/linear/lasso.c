/* Coordinate descent (Yuan, Ho and Lin, 2012), which alone is slow on correlated columns and at a
 * large C. So it has momentum, as in momentum.h. Where H is held, it need only find the signs, and
 * an active-set method does the rest (Osborne, Presnell and Turlach, 2000). */
#include "linear/lasso.h"

#include "base/random.h"

/* The working set is the non-zero coefficients, and the worst violators among the rest. */
static void choose(wm_lasso *lasso, double weight) {
    const wm_fit *fit = lasso->fit;
    int64_t n = 0, n_new = 0;
    for (int64_t j = 0; j < fit->n_cols; j++) {
        lasso->slots[j] = -1;
        if (fit->w[j] != 0) lasso->chosen[n++] = j;
        else if (fabs(fit->v[j]) > CANDIDATE * weight)
            lasso->candidates[n_new++] = (wm_keyed){fabs(fit->v[j]), {j}};
    }
    const int64_t most = lasso->factored ? wm_max(n, FIRST_WORKING_SET) : n_new;
    wm_select_largest(lasso->candidates, n_new, most);
    for (int64_t i = 0; i < wm_min(n_new, most); i++)
        lasso->chosen[n++] = lasso->candidates[i].index;
    /* The intercept ends each sweep, which leaves the alphas' sum nearest to what it must be. */
    lasso->chosen[n] = fit->n_cols;
    lasso->n = n + 1;
}

bool wm_choose_coordinates(wm_lasso *lasso, double weight) {
    const wm_fit *fit = lasso->fit;
    choose(lasso, weight);
    lasso->coordinates = wm_reserve(fit->worker, &lasso->coordinates_memory,
                                    lasso->n * (int64_t)sizeof(wm_coordinate));
    for (int64_t slot = 0; lasso->coordinates && slot < lasso->n; slot++) {
        const int64_t j = lasso->chosen[slot];
        lasso->slots[j] = (int32_t)slot;
        lasso->coordinates[slot] =
            (wm_coordinate){-fit->v[j], fit->w[j], fit->w[j], j < fit->n_penalised ? weight : 0,
                            .velocity = lasso->velocities[j]};
    }
    return lasso->coordinates;
}

/* The subgradient's squared distance from zero, in units that ignore the column's scale. */
static double violation_of(const wm_coordinate *c, double gradient) {
    const double distance =
        c->z == 0 ? wm_fmax(fabs(gradient) - c->weight, 0) : gradient + copysign(c->weight, c->z);
    return distance * distance / c->diagonal;
}

static void move_to(const wm_lasso *lasso, wm_coordinate *c, double z) {
    if (z != c->z) lasso->ops->add_to(&c->line, NULL, z - c->z, lasso->image);
    c->z = z;
}

double wm_sweep_lasso(wm_lasso *lasso) {
    for (int64_t j = 0; j < lasso->n; j++) lasso->order[j] = j;
    wm_shuffle(&lasso->random, lasso->order, lasso->n - 1);
    lasso->sweeps++;
    lasso->fit->report->work.cg_steps++;
    double total = 0;
    for (int64_t at = 0; at < lasso->n; at++) {
        wm_coordinate *c = &lasso->coordinates[lasso->order[at]];
        const double gradient = wm_lasso_gradient(lasso, lasso->order[at]);
        total += violation_of(c, gradient);
        const double up = c->z - (gradient + c->weight) / c->diagonal;
        const double down = c->z - (gradient - c->weight) / c->diagonal;
        move_to(lasso, c, wm_fmax(up, 0) + wm_fmin(down, 0));
    }
    return total;
}

/* Whether the last sweep has, on the whole, moved against the momentum. */
static bool overshot(const wm_lasso *lasso) {
    double agreement = 0;
    for (const wm_coordinate *c = lasso->coordinates; c < lasso->coordinates + lasso->n; c++)
        agreement += c->diagonal * wm_agreement(&c->trail, c->z);
    return agreement < 0;
}

/* Repeats this much of the move since the last push, but not past zero. Then sets the slacks. */
static void push(const wm_lasso *lasso, double factor) {
    double *image = lasso->image, *slacks = lasso->slacks;
    for (int64_t i = 0; i < lasso->length; i++) {
        image[i] -= slacks[i];
        image[i] = wm_push(lasso->trails + i, image[i], factor);
    }
    for (wm_coordinate *c = lasso->coordinates; c < lasso->coordinates + lasso->n; c++) {
        c->z = wm_push(&c->trail, c->z, factor);
        if (c->weight > 0 && c->z * c->trail.before <= 0) move_to(lasso, c, 0);
        c->trail.pushed = c->z;
    }
    for (int64_t i = 0; i < lasso->length; i++) {
        const double sum = lasso->trails[i].pushed = image[i];
        image[i] = wm_fmin(sum, lasso->limits[i]);
        slacks[i] = image[i] - sum;
    }
}

/* Returns the violation at the start. */
static double start(const wm_lasso *lasso) {
    WM_ZERO(lasso->image, lasso->length);
    for (int64_t i = 0; i < lasso->length; i++) {
        const double limit = lasso->factored ? lasso->limits[i] : INFINITY;
        lasso->slacks[i] = wm_fmin(limit, 0);
        lasso->limits[i] = wm_fmax(limit, 0);
    }
    double violation = 0;
    for (wm_coordinate *c = lasso->coordinates; c < lasso->coordinates + lasso->n; c++) {
        c->diagonal = wm_fmax(c->diagonal, 1e-100);
        violation += violation_of(c, c->gradient);
        c->trail.pushed = c->z;
        if (lasso->pushes == 0) c->velocity = 0;
        c->trail.before = c->z - c->velocity;
        if (c->velocity != 0) lasso->ops->add_to(&c->line, NULL, -c->velocity, lasso->image);
    }
    for (int64_t i = 0; i < lasso->length; i++) {
        lasso->trails[i] = (wm_trail){lasso->image[i] - lasso->slacks[i], -lasso->slacks[i]};
        lasso->image[i] = 0;
    }
    return violation;
}

void wm_solve_lasso(wm_lasso *lasso, bool calm) {
    const bool held = !lasso->factored;
    const double enough = LASSO_ACCURACY[held] * LASSO_ACCURACY[held] * start(lasso);
    const double n = (double)lasso->n;
    int sweeps = 0;
    for (; sweeps < MOST_LASSO_SWEEPS[held] && wm_in_time(lasso->fit); sweeps++) {
        if (n <= LARGEST_HESSIAN && lasso->sweeps >= wm_sweeps_per_factor(n, held)) {
            push(lasso, 0);
            wm_minimise_with_fixed_signs(lasso);
            lasso->pushes = lasso->sweeps = 0;
        }
        push(lasso, wm_push_factor(lasso->pushes));
        const double violation = wm_sweep_lasso(lasso);
        lasso->pushes = overshot(lasso) ? 0 : lasso->pushes + 1;
        if (violation <= enough) break;
    }
    for (wm_coordinate *c = lasso->coordinates; c < lasso->coordinates + lasso->n; c++)
        c->velocity = c->z == 0 ? 0 : wm_velocity(&c->trail, c->z);
    for (int i = 0; calm && sweeps > LONG_LASSO && i < CALM_SWEEPS && wm_in_time(lasso->fit); i++) {
        push(lasso, 0);
        wm_sweep_lasso(lasso);
    }
}
