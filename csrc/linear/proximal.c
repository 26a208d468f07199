/* The L1 penalty, by proximal Newton (Yuan, Ho and Lin, 2012) on a growing working set.
 *
 * Each step minimises the penalty plus a quadratic model of the loss. With few features the model
 * is the Hessian, kept up to date as in newton.c; with many it is a copy of the working columns.
 */
#include "base/select.h"
#include "base/system.h"
#include "linear/certificate.h"
#include "linear/lasso.h"
#include "linear/solvers.h"
#include "linear/system.h"
#include "matrix/cholesky.h"

typedef struct {
    wm_system system;
    wm_keyed *candidates; /* zero coefficients that violate abs(v) <= 1 */
    wm_lasso lasso;
    wm_buffer coordinates, lines;
    double error; /* an estimate of the relative gap */
} proximal;

/* Takes the step, and estimates the gap. With v inside the box abs(v) <= 1, the gap would be the
 * sum of abs(w) - w * v. Scaling the alphas back into the box adds to that, to first and second
 * order. */
static bool advance(proximal *state, int64_t stages, double step) {
    const wm_fit *fit = state->system.fit;
    if (!wm_take_step(&state->system, stages, step, 0)) return false;
    double penalty = 0, gap = 0, excess = 0;
    for (int64_t j = 0; j < fit->size; j++) {
        const double w = fit->w[j], v = fit->v[j], weight = j < fit->n_penalised;
        penalty += weight * fabs(w);
        gap += weight * (fabs(w) - w * v);
        excess = wm_fmax(excess, fabs(v) - weight);
    }
    const double objective = penalty + state->system.moves.moved / 2 + DBL_MIN;
    state->error = (fabs(gap) + excess * penalty) / objective + excess * excess;
    return true;
}

/* The working set is the non-zero coefficients, and the worst violators among the rest. */
static void choose(proximal *state, wm_lasso *lasso) {
    const wm_fit *fit = state->system.fit;
    int64_t n = 0, n_new = 0;
    for (int64_t j = 0; j < fit->size; j++) {
        lasso->slots[j] = -1;
        if (fit->w[j] != 0 || j >= fit->n_penalised) lasso->chosen[n++] = j;
        else if (fabs(fit->v[j]) > 1) state->candidates[n_new++] = (wm_keyed){fabs(fit->v[j]), {j}};
    }
    const int64_t most = state->system.hessian ? n_new : wm_max(n, FIRST_WORKING_SET);
    wm_select_largest(state->candidates, n_new, most);
    for (int64_t i = 0; i < wm_min(n_new, most); i++)
        lasso->chosen[n++] = state->candidates[i].index;
    lasso->n = n;
}

/* Sets the lasso's lines to the working set's part of the Hessian, copied to the unused factor. */
static bool gather_hessian(wm_system *system, wm_lasso *lasso) {
    if (!wm_update_hessian(system)) return false;
    const int64_t n = lasso->n, stride = wm_square_stride(system->fit->size);
    for (int64_t a = 0; a < n; a++) {
        double *line = system->factor + a * stride;
        for (int64_t b = 0; b < n; b++) {
            const int64_t i = lasso->chosen[a], j = lasso->chosen[b];
            line[b] =
                system->smoothing.slope * system->hessian[wm_min(i, j) * stride + wm_max(i, j)];
        }
        /* Rounding must not leave a direction of negative curvature. */
        line[a] = wm_fmax(line[a], 0) * (1 + ROUNDING_NOISE);
        lasso->coordinates[a].line = (wm_row){line, NULL, n};
        lasso->coordinates[a].diagonal = line[a];
    }
    lasso->ops = wm_simd->rows[0][true];
    lasso->length = n;
    return true;
}

/* Sets the direction, and returns the fall in the objective that a linear model promises. */
static double find_direction(proximal *state) {
    wm_fit *fit = state->system.fit;
    wm_lasso *lasso = &state->lasso;
    choose(state, lasso);
    lasso->coordinates =
        wm_reserve(fit->worker, &state->coordinates, lasso->n * (int64_t)sizeof(wm_coordinate));
    if (!lasso->coordinates) return 0;
    for (int64_t slot = 0; slot < lasso->n; slot++) {
        const int64_t j = lasso->chosen[slot];
        lasso->slots[j] = (int32_t)slot;
        lasso->coordinates[slot] =
            (wm_coordinate){-fit->v[j], fit->w[j], fit->w[j], j < fit->n_penalised};
    }
    const bool held = state->system.hessian != NULL;
    if (!(held ? gather_hessian(&state->system, lasso) : wm_gather_columns(lasso, &state->lines)))
        return 0;
    wm_solve_lasso(lasso, LASSO_ACCURACY[held]);
    double descent = 0;
    WM_ZERO(state->system.direction, fit->size);
    for (int64_t slot = 0; slot < lasso->n; slot++) {
        const wm_coordinate *c = &lasso->coordinates[slot];
        state->system.direction[lasso->chosen[slot]] = c->z - c->start;
        descent += c->gradient * (c->z - c->start) + c->weight * (fabs(c->z) - fabs(c->start));
    }
    return descent;
}

static void solve(proximal *state) {
    wm_fit *fit = state->system.fit;
    wm_work *work = &fit->report->work;
    const double tol = fit->settings->tol;
    if (!advance(state, WM_RECENTER, 0)) return;
    double least_error = INFINITY, step = 1;
    for (int idle = 0; wm_may_go_on(fit);) {
        /* A start that is optimal already counts as the first step, which no fit goes without. */
        work->newton_steps += work->newton_steps == 0 && state->error <= tol * tol;
        /* Only a whole step leaves exact zeros. */
        if (state->error <= tol && (step == 1 || idle > 0) && work->newton_steps > 0) {
            if (wm_certify(fit, false) || !advance(state, WM_RECENTER, 0)) return;
            if (!wm_may_go_on(fit)) break;
        }
        if (idle >= IDLE_L1_STEPS) {
            fit->report->outcome = WM_STALLED;
            break;
        }
        double descent;
        WM_TIMED(work->direction_seconds, descent = find_direction(state));
        work->newton_steps++;
        step = descent < 0 ? wm_search_line(&state->system, descent) : 0;
        if (step > 0 && !advance(state, 0, step)) return;
        wm_report_progress(fit->worker, 1, state->error, tol);
        if (state->error < STEP_PROGRESS * least_error) least_error = state->error, idle = 0;
        else idle += !(-descent * step > IDLE_STEP_GAIN * fit->scale);
    }
    wm_certify(fit, true);
}

void wm_proximal_newton(wm_fit *fit) {
    proximal state = {.system = {fit, {.slope = fit->loss.slope}}};
    const int64_t longest = wm_max(fit->size, fit->block->counts->all);
    state.system.direction = WM_NEW(fit->arena, double, fit->size);
    state.candidates = WM_NEW(fit->arena, wm_keyed, fit->size);
    state.lasso = (wm_lasso){fit,
                             .chosen = WM_NEW(fit->arena, int64_t, fit->size),
                             .slots = WM_NEW(fit->arena, int32_t, fit->size),
                             .image = WM_NEW(fit->arena, double, longest),
                             .search_image = WM_NEW(fit->arena, double, longest),
                             .order = WM_NEW(fit->arena, int64_t, fit->size),
                             .random = fit->settings->seed};
    const double size = (double)fit->size, pass = fit->n_rows * fit->dot_cycles;
    const double hessian = fit->n_rows * fit->hessian_cycles + LASSO_SWEEPS * size * size;
    if (size <= LARGEST_HESSIAN && hessian < HESSIAN_PASSES * pass) wm_hold_hessian(&state.system);
    if (wm_allocated(fit->worker, fit->arena)) solve(&state);
    wm_buffer_free(&state.coordinates);
    wm_buffer_free(&state.lines);
}
