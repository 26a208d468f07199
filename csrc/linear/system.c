/* Conjugate gradients need no matrix, and suit the first, rough steps. A Cholesky factor is
 * expensive but indifferent to the columns' scales, and preconditions well even when it is out of
 * date. So we iterate until that has cost as much as a new factor would, and then make one. */
#include "linear/system.h"

#include "matrix/cholesky.h"

static double ridge(const wm_system *system, int64_t j) {
    const wm_fit *fit = system->fit;
    if (!wm_is_free_intercept(fit, j)) return 1;
    /* With no curved row, the loss is linear in the intercept. Damping then holds its step to about
     * the spread, or to the change that the weights' step makes in a margin. */
    const double damping = system->imbalance / fit->settings->target_spread;
    return wm_fmin(INTERCEPT_DAMPING / fit->norm2, damping) + 1e-100;
}

bool wm_hold_hessian(wm_system *system) {
    const int64_t entries = system->fit->size * wm_square_stride(system->fit->size);
    system->hessian = WM_NEW(system->fit->arena, double, entries);
    system->factor = WM_ZEROS(system->fit->arena, double, entries);
    system->rebuild = true;
    return wm_allocated(system->fit->worker, system->fit->arena);
}

/* Makes the pass, and with it brings the Hessian up to date. */
static bool ask_with_hessian(wm_system *system, wm_pass *pass) {
    if (system->rebuild) {
        WM_ZERO(system->hessian, system->fit->size * wm_square_stride(system->fit->size));
    }
    pass->request.stages |= WM_HESSIAN | (system->rebuild ? WM_RESET_HESSIAN : 0);
    pass->matrix = system->hessian;
    system->rebuild = false;
    system->stale = 0;
    return wm_ask(system->fit, pass);
}

bool wm_take_step(wm_system *system, int64_t stages, double step, double memory) {
    wm_fit *fit = system->fit;
    wm_pass pass = {system->smoothing, .vector = fit->v};
    pass.request.stages = stages | WM_TAKE_STEP;
    pass.request.steps[0] = step;
    pass.request.memory = memory;
    system->rebuild |= (stages & WM_RECENTER) != 0;
    if (pass.request.prox_weight > 0) WM_COPY(fit->v, system->center_v, fit->size);
    else WM_ZERO(fit->v, fit->size);
    /* A cluster is spared a round trip, at the risk of a Hessian that is never used. */
    const bool with_hessian = !fit->block && system->hessian;
    const bool done = with_hessian ? ask_with_hessian(system, &pass) : wm_ask(fit, &pass);
    system->moves = pass.totals.moves;
    system->stale = with_hessian ? 0 : system->moves.stale;
    return done;
}

bool wm_update_hessian(wm_system *system) {
    system->rebuild |= system->stale > 0 && system->stale >= system->moves.curved;
    return (!system->rebuild && system->stale == 0) || ask_with_hessian(system, &(wm_pass){0});
}

static void precondition(const wm_system *system, const double *from, double *to) {
    const int64_t size = system->fit->size;
    if (system->factored > 0) {
        WM_COPY(to, from, size);
        wm_solve_lower(system->factor, size, to);
        wm_solve_upper(system->factor, size, to);
    } else {
        for (int64_t j = 0; j < size; j++) to[j] = system->preconditioner[j] * from[j];
    }
}

static bool solve_by_factor(wm_system *system) {
    const int64_t size = system->fit->size, stride = wm_square_stride(size);
    if (!system->hessian && !wm_hold_hessian(system)) return false;
    for (double floor = LEAST_PIVOT; floor < 10; floor *= PIVOT_GROWTH) {
        if (!wm_update_hessian(system)) return false;
        for (int64_t i = 0; i < size; i++) {
            double *row = system->factor + i * stride;
            /* wm_cholesky writes below the diagonal, by less than this, and needs finite values
             * there. */
            const int64_t first = wm_max(i - 32, 0);
            WM_ZERO(row + first, stride - first);
            wm_add(row + i, system->smoothing.slope, system->hessian + i * stride + i, size - i);
            row[i] = wm_fmax(row[i], 0) * (1 + floor) + ridge(system, i);
        }
        system->cg_cycles = 0;
        system->easy = false;
        system->factored = 0;
        system->fit->report->work.factorizations++;
        if (wm_cholesky(system->factor, size, floor)) {
            system->factored = wm_fmax(system->moves.curved, 1);
            precondition(system, system->gradient, system->direction);
            for (int64_t j = 0; j < size; j++) system->direction[j] *= -1;
            return true;
        }
        /* Subtracting rows may have left more rounding error than curvature, so sum anew once. */
        system->rebuild = floor == LEAST_PIVOT;
    }
    WM_ZERO(system->direction, size);
    return true;
}

static bool prepare_cg(wm_system *system) {
    wm_fit *fit = system->fit;
    double *inverse = system->preconditioner;
    if (system->factored > 0) return wm_ask(fit, &(wm_pass){{.stages = WM_LIST_CURVED}});
    WM_ZERO(inverse, fit->size);
    const wm_request request = {.stages = WM_LIST_CURVED | WM_HESSIAN_DIAGONAL};
    if (!wm_ask(fit, &(wm_pass){request, .vector = inverse})) return false;
    const double weight = DIAGONAL_WEIGHT * system->smoothing.slope;
    for (int64_t j = 0; j < fit->size; j++) inverse[j] = 1 / (1 + weight * inverse[j]);
    return true;
}

/* Preconditioned conjugate gradients, on the system divided by the slope. */
static bool solve_by_cg(wm_system *system, double most_products, double product_cycles) {
    wm_fit *fit = system->fit;
    if (!prepare_cg(system)) return false;
    const int64_t size = fit->size;
    double *residual = system->residual, *search = system->search, *product = system->product;
    for (int64_t j = 0; j < size; j++) residual[j] = -system->gradient[j];
    WM_ZERO(system->direction, size);
    WM_ZERO(search, size);
    const double enough = CG_RESIDUAL * wm_dot(residual, residual, size);
    double last_rz = INFINITY;
    for (int products = 0; products < most_products; products++) {
        precondition(system, residual, product);
        const double rz = wm_dot(product, residual, size), kept = rz / last_rz;
        for (int64_t j = 0; j < size; j++) {
            search[j] = product[j] + kept * search[j];
            product[j] = search[j] / system->smoothing.slope;
        }
        for (int64_t j = fit->n_cols; j < size; j += fit->n_cols + 1)
            product[j] *= ridge(system, j);
        if (!wm_ask(fit, &(wm_pass){{.stages = WM_PRODUCT}, .input = search, .vector = product}))
            return false;
        fit->report->work.cg_steps++;
        system->cg_cycles += product_cycles;
        const double step = rz / wm_dot(search, product, size);
        if (!(step > 0 && isfinite(step))) break;
        wm_add(system->direction, step / system->smoothing.slope, search, size);
        wm_add(residual, -step, product, size);
        const bool solved = wm_dot(residual, residual, size) <= enough;
        system->easy = solved && system->factored == 0 && products < EASY_CG_STEPS;
        if (solved || !wm_in_time(fit)) break;
        last_rz = rz;
    }
    return true;
}

bool wm_keep_factor(wm_system *system) {
    const double size = (double)system->fit->size;
    if (size > LARGEST_HESSIAN || system->easy ||
        system->factored >= wm_fmin(system->moves.curved / 2, AMPLE_ROWS * size))
        return true;
    return solve_by_factor(system);
}

bool wm_solve_system(wm_system *system) {
    const wm_fit *fit = system->fit;
    const double size = (double)fit->size, curved = system->moves.curved;
    const double product = wm_cg_cycles(curved * fit->dot_cycles, size,
                                        fit->settings->n_outputs > 1, system->factored > 0);
    const double rows =
        !system->hessian || system->rebuild ? curved : wm_fmin(curved, system->stale);
    const double matrix = rows * fit->hessian_cycles + wm_factor_cycles(size);
    const double products = (matrix - (system->easy ? 0 : system->cg_cycles)) / product;
    /* On a cluster the round trips cost more than any matrix. */
    if (products < FEWEST_CG_STEPS || (!fit->block && isfinite(matrix))) {
        return solve_by_factor(system);
    }
    return solve_by_cg(system, wm_fmin(products, MOST_CG_STEPS), product);
}
