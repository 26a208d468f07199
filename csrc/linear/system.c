/* Conjugate gradients need no matrix and suit the first, rough steps. A factor of the Hessian is
 * dear but indifferent to scaling, and preconditions well even when it is out of date. So iterate
 * until that has cost as much as a new factor would, then make one. */
#include "linear/system.h"

#include "base/system.h"
#include "linear/curvature.h"
#include "matrix/cholesky.h"

#define FEWEST_PRODUCTS 10 /* a matrix that costs less than these is built at once */
#define AMPLE_ROWS 4       /* for each coefficient, make a good preconditioner */
#define MOST_PRODUCTS 1000
/* The diagonal's part in the preconditioner (Hsia, Chiang and Lin, 2018). */
#define DIAGONAL_WEIGHT 0.01

double wm_hessian_cycles(const wm_fit *fit, double rows) {
    if (fit->settings->n_outputs > 1) return rows * wm_paired_cycles(fit->row_length);
    const double tiled = wm_tiled_cycles((double)fit->n_cols);
    return rows * (fit->sparse ? wm_fmin(tiled, wm_scattered_cycles(fit->row_length)) : tiled);
}

double wm_factor_cycles(const wm_fit *fit) {
    const double size = (double)fit->size;
    return fit->size > WM_LARGEST_HESSIAN ? INFINITY : size * size * (4 + size / 30);
}

static double ridge(const wm_system *system, int64_t j) {
    const wm_fit *fit = system->fit;
    if (!wm_is_free(fit, j)) return 1;
    /* With no row curving, this holds the intercept's step to about the spread, or to the change
     * that the weights' step makes in a margin. */
    const double damping = system->imbalance / fit->settings->target_spread;
    return wm_fmin(10 / fit->norm2, damping) + 1e-100;
}

bool wm_hold_hessian(wm_system *system) {
    const int64_t entries = system->fit->size * wm_square_stride(system->fit->size);
    system->hessian = WM_NEW(&system->arena, double, entries);
    system->factor = WM_ZEROS(&system->arena, double, entries);
    system->forgotten = true;
    return wm_allocated(system->fit->worker, &system->arena);
}

bool wm_ask_with_hessian(wm_system *system, wm_pass *pass) {
    if (system->forgotten) {
        WM_ZERO(system->hessian, system->fit->size * wm_square_stride(system->fit->size));
    }
    pass->request.stages |= WM_HESSIAN | (system->forgotten ? WM_FORGET : 0);
    pass->matrix = system->hessian;
    system->forgotten = false;
    system->stale = 0;
    return wm_ask(system->fit, pass);
}

bool wm_update_hessian(wm_system *system) {
    system->forgotten |= system->stale > 0 && system->stale >= system->curved;
    return (!system->forgotten && system->stale == 0) || wm_ask_with_hessian(system, &(wm_pass){0});
}

static bool solve_by_factor(wm_system *system) {
    const int64_t size = system->fit->size, stride = wm_square_stride(size);
    if (!system->hessian && !wm_hold_hessian(system)) return false;
    for (double floor = 1e-15; floor < 10; floor *= 1e3) {
        if (!wm_update_hessian(system)) return false;
        for (int64_t i = 0; i < size; i++) {
            double *row = system->factor + i * stride;
            /* The factorisation writes below its diagonal. */
            const int64_t first = wm_max(i - 32, 0);
            WM_ZERO(row + first, stride - first);
            wm_add(row + i, system->slope, system->hessian + i * stride + i, size - i);
            row[i] = wm_fmax(row[i], 0) * (1 + floor) + ridge(system, i);
        }
        system->iterated_cycles = 0;
        system->factored = 0;
        if (wm_cholesky(system->factor, size, floor)) {
            system->factored = wm_fmax(system->curved, 1);
            for (int64_t j = 0; j < size; j++) system->direction[j] = -system->gradient[j];
            wm_solve_lower(system->factor, size, system->direction);
            wm_solve_upper(system->factor, size, system->direction);
            return true;
        }
        /* Taking rows out again may have left more rounding error than curvature. */
        system->forgotten = floor == 1e-15;
    }
    WM_ZERO(system->direction, size);
    return true;
}

static bool prepare_iteration(wm_system *system) {
    wm_fit *fit = system->fit;
    if (!system->residual) {
        system->residual = WM_NEW(&system->arena, double, fit->size);
        system->search = WM_NEW(&system->arena, double, fit->size);
        system->product = WM_NEW(&system->arena, double, fit->size);
        system->preconditioner = WM_NEW(&system->arena, double, fit->size);
        if (!wm_allocated(fit->worker, &system->arena)) return false;
    }
    double *inverse = system->preconditioner;
    if (system->factored > 0) return wm_ask(fit, &(wm_pass){{WM_PICK}});
    WM_ZERO(inverse, fit->size);
    if (!wm_ask(fit, &(wm_pass){{WM_PICK | WM_DIAGONAL}, .vector = inverse})) return false;
    const double weight = DIAGONAL_WEIGHT * system->slope;
    for (int64_t j = 0; j < fit->size; j++) inverse[j] = 1 / (1 + weight * inverse[j]);
    return true;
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

static bool solve_by_iteration(wm_system *system, double enough, double most_products,
                               double product_cycles) {
    wm_fit *fit = system->fit;
    if (!prepare_iteration(system)) return false;
    const int64_t size = fit->size;
    double *residual = system->residual, *search = system->search, *product = system->product;
    for (int64_t j = 0; j < size; j++) residual[j] = -system->gradient[j];
    WM_ZERO(system->direction, size);
    WM_ZERO(search, size);
    double last_fit = INFINITY;
    for (int products = 0; products < most_products; products++) {
        precondition(system, residual, product);
        const double misfit = wm_dot(product, residual, size), kept = misfit / last_fit;
        for (int64_t j = 0; j < size; j++) {
            search[j] = product[j] + kept * search[j];
            product[j] = search[j] / system->slope;
        }
        for (int64_t j = fit->n_cols; j < size; j += fit->n_cols + 1)
            product[j] *= ridge(system, j);
        if (!wm_ask(fit, &(wm_pass){{WM_PRODUCT}, .input = search, .vector = product}))
            return false;
        system->iterated_cycles += product_cycles;
        const double step = misfit / wm_dot(search, product, size);
        if (!(step > 0 && isfinite(step))) break;
        wm_add(system->direction, step / system->slope, search, size);
        wm_add(residual, -step, product, size);
        if (wm_dot(residual, residual, size) <= enough || wm_now() >= fit->deadline) break;
        last_fit = misfit;
    }
    return true;
}

bool wm_keep_factor(wm_system *system) {
    const double size = (double)system->fit->size;
    if (size > WM_LARGEST_HESSIAN ||
        system->factored >= wm_fmin(system->curved / 2, AMPLE_ROWS * size))
        return true;
    return solve_by_factor(system);
}

bool wm_solve_system(wm_system *system, double enough) {
    const wm_fit *fit = system->fit;
    const double size = (double)fit->size;
    const double product =
        1.5 * system->curved * wm_fit_row_cycles(fit) / (fit->settings->n_outputs > 1 ? 3 : 1) +
        size * (system->factored > 0 ? size : 4);
    const bool afresh = !system->hessian || system->forgotten;
    const double rows = afresh ? system->curved : wm_fmin(system->curved, system->stale);
    const double matrix = wm_hessian_cycles(fit, rows) + wm_factor_cycles(fit);
    const double products = (matrix - system->iterated_cycles) / product;
    /* On a cluster the round trips cost more than any matrix. */
    if (products < FEWEST_PRODUCTS || (!fit->block && isfinite(matrix))) {
        return solve_by_factor(system);
    }
    return solve_by_iteration(system, enough, wm_fmin(products, MOST_PRODUCTS), product);
}
