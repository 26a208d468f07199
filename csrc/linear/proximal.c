/* The L1 penalty, by proximal Newton (Yuan, Ho and Lin, 2012) on a growing working set.
 *
 * Each step minimises the penalty plus a quadratic model of the loss. With few features the model
 * is the Hessian, kept up to date as in newton.c; with many it is a copy of the working columns.
 *
 * The penalty's weight starts where w is optimal and falls to 1, which follows the path in C. That
 * keeps the working sets near the size of the final one (Friedman, Hastie and Tibshirani, 2010).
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
    wm_buffer coordinates;
    double *velocities; /* of each coefficient, from one lasso to the next */
    double error;       /* an estimate of the relative gap, at the present weight */
    double largest_v;   /* among the penalised coefficients */
    double band;        /* rows with more clearance are left out of the lasso */
} proximal;

/* Takes the step, and estimates the gap. With v inside the box abs(v) <= 1, the gap would be the
 * sum of abs(w) - w * v. Scaling the alphas back into the box adds to that, to first and second
 * order. */
static bool advance(proximal *state, int64_t stages, double step) {
    const wm_fit *fit = state->system.fit;
    if (!wm_take_step(&state->system, stages, step, 0)) return false;
    const double weight = state->system.l1_weight;
    double penalty = 0, gap = 0;
    state->largest_v = 0;
    for (int64_t j = 0; j < fit->n_penalised; j++) {
        penalty += weight * fabs(fit->w[j]);
        gap += weight * fabs(fit->w[j]) - fit->w[j] * fit->v[j];
        state->largest_v = wm_fmax(state->largest_v, fabs(fit->v[j]));
    }
    const double imbalance = fit->settings->free_intercept ? fabs(fit->v[fit->n_cols]) : 0;
    const double excess = wm_fmax(state->largest_v - weight, imbalance) / weight;
    const double objective = penalty + state->system.moves.moved / 2 + DBL_MIN;
    state->error = (fabs(gap) + excess * penalty) / objective + excess * excess;
    return true;
}

/* The working set is the non-zero coefficients, and the worst violators among the rest. */
static void choose(proximal *state, wm_lasso *lasso) {
    const wm_fit *fit = state->system.fit;
    const double threshold = CANDIDATE * state->system.l1_weight;
    int64_t n = 0, n_new = 0;
    for (int64_t j = 0; j < fit->n_cols; j++) {
        lasso->slots[j] = -1;
        if (fit->w[j] != 0) lasso->chosen[n++] = j;
        else if (fabs(fit->v[j]) > threshold)
            state->candidates[n_new++] = (wm_keyed){fabs(fit->v[j]), {j}};
    }
    const int64_t most = state->system.hessian ? n_new : wm_max(n, FIRST_WORKING_SET);
    wm_select_largest(state->candidates, n_new, most);
    for (int64_t i = 0; i < wm_min(n_new, most); i++)
        lasso->chosen[n++] = state->candidates[i].index;
    /* The intercept ends each sweep, which leaves the alphas' sum nearest to what it must be. */
    lasso->chosen[n] = fit->n_cols;
    lasso->n = n + 1;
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
        lasso->coordinates[a].line = (wm_row){line, NULL, n};
        lasso->coordinates[a].diagonal = line[a] = wm_fmax(line[a], 0) * (1 + ROUNDING_NOISE);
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
        lasso->coordinates[slot] = (wm_coordinate){
            -fit->v[j], fit->w[j], fit->w[j], j < fit->n_penalised ? state->system.l1_weight : 0,
            .velocity = state->velocities[j]};
    }
    const bool held = state->system.hessian != NULL;
    lasso->factored = !held;
    if (!(held ? gather_hessian(&state->system, lasso) : wm_gather_columns(lasso, state->band)))
        return 0;
    wm_solve_lasso(lasso, !held && state->system.l1_weight == 1);
    double descent = 0;
    WM_ZERO(state->system.direction, fit->size);
    for (int64_t slot = 0; slot < lasso->n; slot++) {
        const wm_coordinate *c = &lasso->coordinates[slot];
        state->system.direction[lasso->chosen[slot]] = c->z - c->start;
        state->velocities[lasso->chosen[slot]] = c->velocity;
        descent += c->gradient * (c->z - c->start) + c->weight * (fabs(c->z) - fabs(c->start));
    }
    return descent;
}

/* Where the rows' margins have just moved far, they may do so again. */
static void set_band(proximal *state, double step) {
    const wm_block *block = state->system.fit->block;
    const int64_t n = block->counts->all;
    const double change = sqrt(wm_dot(block->all.change, block->all.change, n) / (double)n);
    state->band =
        wm_fmax(L1_BAND * change, step < GOOD_STEP ? 2 * state->band : L1_BAND_KEPT * state->band);
}

static void solve(proximal *state) {
    wm_fit *fit = state->system.fit;
    wm_work *work = &fit->report->work;
    const double tol = fit->settings->tol;
    double *weight = &state->system.l1_weight;
    if (!advance(state, WM_RECENTER, 0)) return;
    *weight = wm_fmax(state->largest_v, 1);
    double least_error = INFINITY, step = 1;
    for (int idle = 0; wm_may_go_on(fit);) {
        /* A start that is optimal already counts as the first step, which no fit goes without. */
        work->newton_steps += work->newton_steps == 0 && state->error <= tol * tol;
        /* Only a whole step leaves exact zeros. */
        if (*weight == 1 && state->error <= tol && (step == 1 || idle > 0) &&
            work->newton_steps > 0) {
            if (wm_certify(fit, false) || !advance(state, WM_RECENTER, 0)) return;
            if (!wm_may_go_on(fit)) break;
        }
        if (idle >= IDLE_L1_STEPS) {
            fit->report->outcome = WM_STALLED;
            break;
        }
        const double next = wm_fmax(WEIGHT_DECAY * (idle ? *weight : state->largest_v), 1);
        if (next < *weight) *weight = next, least_error = INFINITY, state->lasso.pushes = 0;
        double descent;
        WM_TIMED(work->direction_seconds, descent = find_direction(state));
        work->newton_steps++;
        step = descent < 0 ? wm_search_line(&state->system, descent) : 0;
        if (!advance(state, 0, step)) return;
        set_band(state, step);
        if (step < GOOD_STEP) state->lasso.pushes = 0;
        if (*weight == 1) wm_report_progress(fit->worker, 1, state->error, tol);
        if (state->error < STEP_PROGRESS * least_error) least_error = state->error, idle = 0;
        else idle += !(-descent * step > IDLE_STEP_GAIN * fit->scale);
    }
    wm_certify(fit, true);
}

void wm_proximal_newton(wm_fit *fit) {
    proximal state = {.system = {fit, {.slope = fit->loss.slope}, .l1_weight = 1}};
    const int64_t longest = wm_max(fit->size, fit->block->counts->all);
    state.system.direction = WM_NEW(fit->arena, double, fit->size);
    state.velocities = WM_ZEROS(fit->arena, double, fit->size);
    state.candidates = WM_NEW(fit->arena, wm_keyed, fit->size);
    state.lasso = (wm_lasso){fit,
                             .chosen = WM_NEW(fit->arena, int64_t, fit->size),
                             .slots = WM_NEW(fit->arena, int32_t, fit->size),
                             .image = WM_NEW(fit->arena, double, longest),
                             .limits = WM_NEW(fit->arena, double, longest),
                             .slacks = WM_NEW(fit->arena, double, longest),
                             .trails = WM_NEW(fit->arena, wm_trail, longest),
                             .order = WM_NEW(fit->arena, int64_t, fit->size),
                             .random = fit->settings->seed};
    const double size = (double)fit->size, pass = fit->n_rows * fit->dot_cycles;
    const double hessian = fit->n_rows * fit->hessian_cycles + LASSO_SWEEPS * size * size;
    if (size <= LARGEST_HESSIAN && hessian < HESSIAN_PASSES * pass) wm_hold_hessian(&state.system);
    if (wm_allocated(fit->worker, fit->arena)) solve(&state);
    wm_buffer_free(&state.coordinates);
    wm_buffer_free(&state.lasso.memory);
}
