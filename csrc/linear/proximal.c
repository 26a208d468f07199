/* The L1 penalty, by proximal Newton (Yuan, Ho and Lin, 2012) on a growing working set.
 *
 * Each step minimises the penalty plus a quadratic model of the loss. With few features the model
 * is the Hessian, kept up to date as in newton.c; with many it is a copy of the working columns.
 *
 * The penalty's weight starts where w is optimal and falls to 1, which follows the path in C. That
 * keeps the working sets near the size of the final one (Friedman, Hastie and Tibshirani, 2010).
 * Where the path leads to a nearly linear program, multipliers.c takes over.
 */
#include "base/system.h"
#include "linear/certificate.h"
#include "linear/lasso.h"
#include "linear/solvers.h"
#include "linear/system.h"
#include "matrix/cholesky.h"

typedef struct {
    wm_system system;
    wm_lasso lasso;
    wm_l1_estimate estimate; /* at the present weight */
    double band;             /* rows with more clearance are left out of the lasso */
} proximal;

static bool advance(proximal *state, int64_t stages, double step) {
    wm_system *system = &state->system;
    if (!wm_take_step(system, stages, step, 0)) return false;
    state->estimate = wm_estimate_l1_gap(system->fit, system->l1_weight, system->moves.moved / 2);
    return true;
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

/* While the working set is a small part of the columns, copying it costs less. */
static bool hessian_pays(const wm_lasso *lasso) {
    const wm_fit *fit = lasso->fit;
    const double size = (double)fit->size, pass = fit->n_rows * fit->dot_cycles;
    const double hessian = fit->n_rows * fit->hessian_cycles + LASSO_SWEEPS * size * size;
    const double copied = (double)lasso->n / size * wm_mean_row_length(fit->block->X);
    return size <= LARGEST_HESSIAN && hessian < HESSIAN_PASSES * pass &&
           (hessian < CHEAP_HESSIAN_PASSES * pass || copied > MOST_COPIED);
}

/* Sets the direction, and returns the fall in the objective that a linear model promises. */
static double find_direction(proximal *state) {
    wm_fit *fit = state->system.fit;
    wm_lasso *lasso = &state->lasso;
    if (!wm_choose_coordinates(lasso, state->system.l1_weight)) return 0;
    if (lasso->factored && hessian_pays(lasso)) {
        lasso->factored = false;
        if (!wm_hold_hessian(&state->system) ||
            !wm_choose_coordinates(lasso, state->system.l1_weight))
            return 0;
    }
    const bool held = !lasso->factored;
    if (!(held ? gather_hessian(&state->system, lasso)
               : wm_gather_columns(lasso, state->band, INFINITY)))
        return 0;
    wm_solve_lasso(lasso, !held && state->system.l1_weight == 1);
    double descent = 0;
    WM_ZERO(state->system.direction, fit->size);
    for (int64_t slot = 0; slot < lasso->n; slot++) {
        const wm_coordinate *c = &lasso->coordinates[slot];
        state->system.direction[lasso->chosen[slot]] = c->z - c->start;
        lasso->velocities[lasso->chosen[slot]] = c->velocity;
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

/* Whether the path has come near to separating the rows, with many coefficients, and will end much
 * nearer or has become slow. */
static bool suits_multipliers(const proximal *state) {
    const wm_fit *fit = state->system.fit;
    if (!fit->loss.shape.squared || !state->lasso.factored || state->lasso.n <= LARGEST_HESSIAN)
        return false;
    const double shortfall = wm_mean_shortfall(fit);
    return shortfall < SMALL_SHORTFALL[0] &&
           (shortfall < SMALL_SHORTFALL[1] * state->system.l1_weight ||
            fit->report->work.cg_steps > SLOW_PATH_SWEEPS);
}

static void solve(proximal *state) {
    wm_fit *fit = state->system.fit;
    wm_work *work = &fit->report->work;
    const double tol = fit->settings->tol;
    double *weight = &state->system.l1_weight;
    if (!advance(state, WM_RECENTER, 0)) return;
    *weight = wm_fmax(state->estimate.largest_v, 1);
    double least_error = INFINITY, step = 1;
    bool tried_multipliers = false;
    for (int idle = 0; wm_may_go_on(fit);) {
        /* A start that is optimal already counts as the first step, which no fit goes without. */
        work->newton_steps += work->newton_steps == 0 && state->estimate.error <= tol * tol;
        /* Only a whole step leaves exact zeros. */
        if (*weight == 1 && state->estimate.error <= tol && (step == 1 || idle > 0) &&
            work->newton_steps > 0) {
            if (wm_certify(fit, false) || !advance(state, WM_RECENTER, 0)) return;
            if (!wm_may_go_on(fit)) break;
        }
        if (idle >= IDLE_L1_STEPS) {
            fit->report->outcome = WM_STALLED;
            break;
        }
        if (!tried_multipliers && suits_multipliers(state)) {
            if (wm_solve_by_multipliers(&state->lasso, fit, *weight)) return;
            tried_multipliers = true;
            WM_ZERO(state->lasso.stays, fit->block->counts->all);
            *weight = 1;
            if (!advance(state, WM_RECENTER, 0)) return;
        }
        const double next = wm_fmax(WEIGHT_DECAY * (idle ? *weight : state->estimate.largest_v), 1);
        if (next < *weight) *weight = next, least_error = INFINITY, state->lasso.pushes = 0;
        double descent;
        WM_TIMED(work->direction_seconds, descent = find_direction(state));
        work->newton_steps++;
        step = descent < 0 ? wm_search_line(&state->system, descent) : 0;
        if (!advance(state, 0, step)) return;
        set_band(state, step);
        if (step < GOOD_STEP) state->lasso.pushes = 0;
        if (*weight == 1) wm_report_progress(fit->worker, 1, state->estimate.error, tol);
        if (state->estimate.error < STEP_PROGRESS * least_error)
            least_error = state->estimate.error, idle = 0;
        else idle += !(-descent * step > IDLE_STEP_GAIN * fit->scale);
    }
    wm_certify(fit, true);
}

void wm_proximal_newton(wm_fit *fit) {
    proximal state = {.system = {fit, {.slope = fit->loss.slope}, .l1_weight = 1}};
    const int64_t longest = wm_max(fit->size, fit->block->counts->all);
    state.system.direction = WM_NEW(fit->arena, double, fit->size);
    state.lasso = (wm_lasso){fit,
                             .chosen = WM_NEW(fit->arena, int64_t, fit->size),
                             .slots = WM_NEW(fit->arena, int32_t, fit->size),
                             .velocities = WM_ZEROS(fit->arena, double, fit->size),
                             .candidates = WM_NEW(fit->arena, wm_keyed, fit->size),
                             .stays = WM_ZEROS(fit->arena, uint8_t, fit->block->counts->all),
                             .rows = WM_NEW(fit->arena, int64_t, fit->block->counts->all),
                             .image = WM_NEW(fit->arena, double, longest),
                             .limits = WM_NEW(fit->arena, double, longest),
                             .slacks = WM_NEW(fit->arena, double, longest),
                             .trails = WM_NEW(fit->arena, wm_trail, longest),
                             .order = WM_NEW(fit->arena, int64_t, fit->size),
                             .random = fit->settings->seed};
    state.lasso.factored = true;
    if (wm_allocated(fit->worker, fit->arena)) solve(&state);
    wm_buffer_free(&state.lasso.coordinates_memory);
    wm_buffer_free(&state.lasso.memory);
}
