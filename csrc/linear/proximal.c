/* The L1 penalty, by proximal Newton (Yuan, Ho and Lin, 2012) on a growing working set.
 *
 * Each step minimises the penalty plus a quadratic model of the loss. With few features the model
 * is the Hessian, kept up to date as in newton.c; with many it is a copy of the working columns.
 */
#include "base/select.h"
#include "linear/columns.h"
#include "linear/line_search.h"
#include "linear/system.h"
#include "matrix/cholesky.h"

#define FIRST_NEWCOMERS 200 /* later, as many may join as are non-zero already */
#define HESSIAN_PASSES 100  /* a Hessian is held if it costs fewer passes than this */
#define IDLE_STEPS 5

typedef struct {
    wm_system system; /* its Hessian and direction */
    wm_request rule;
    wm_keyed *newcomers;
    int64_t *chosen;
    int32_t *slots;
    wm_buffer coordinates, lines;
    uint64_t random;

    double error; /* an estimate of the relative gap */
} proximal;

static double weight_of(const wm_fit *fit, int64_t j) {
    return !(j == fit->n_cols && fit->settings->free_intercept);
}

static bool advance(proximal *state, int64_t stages, double step) {
    wm_fit *fit = state->system.fit;
    wm_pass pass = {.request = state->rule, .vector = fit->v};
    pass.request.stages = stages | WM_ADVANCE;
    pass.request.steps[0] = step;
    WM_ZERO(fit->v, fit->size);
    if (!wm_ask(fit, &pass)) return false;
    state->system.curved = pass.totals.moves.curved;
    state->system.stale = pass.totals.moves.stale;
    state->system.forgotten |= stages & WM_ANCHOR;

    double penalty = 0, mismatch = 0, excess = 0;

    for (int64_t j = 0; j < fit->size; j++) {
        const double w = fit->w[j], v = fit->v[j], weight = weight_of(fit, j);

        penalty += weight * fabs(w);
        mismatch += weight * (fabs(w) - w * v);
        excess = wm_fmax(excess, fabs(v) - weight);
    }
    /* Scaling the alphas back into the box costs this much to first order, and to second. */
    state->error =
        (fabs(mismatch) + excess * penalty) / (penalty + pass.totals.moves.moved / 2 + DBL_MIN) +
        excess * excess;
    return true;
}

/* The non-zero coefficients, and the worst violators among the rest. */
static int64_t choose(proximal *state) {
    const wm_fit *fit = state->system.fit;
    int64_t n = 0, n_new = 0;
    for (int64_t j = 0; j < fit->size; j++) {
        state->slots[j] = -1;
        if (fit->w[j] != 0 || weight_of(fit, j) == 0) state->chosen[n++] = j;
        else if (fabs(fit->v[j]) > 1) state->newcomers[n_new++] = (wm_keyed){fabs(fit->v[j]), {j}};
    }
    const int64_t room = state->system.hessian ? n_new : wm_max(n, FIRST_NEWCOMERS);
    wm_select_largest(state->newcomers, n_new, room);
    for (int64_t i = 0; i < wm_min(n_new, room); i++)
        state->chosen[n++] = state->newcomers[i].index;
    for (int64_t slot = 0; slot < n; slot++) state->slots[state->chosen[slot]] = (int32_t)slot;
    return n;
}

static bool gather_hessian(proximal *state, wm_lasso *lasso) {
    wm_system *system = &state->system;
    if (!wm_update_hessian(system)) return false;
    const int64_t n = lasso->n, stride = wm_square_stride(system->fit->size);
    for (int64_t a = 0; a < n; a++) {
        double *line = system->factor + a * stride;
        for (int64_t b = 0; b < n; b++) {
            const int64_t i = state->chosen[a], j = state->chosen[b];
            line[b] = state->rule.slope * system->hessian[wm_min(i, j) * stride + wm_max(i, j)];
        }
        /* Rounding must not leave a direction of negative curvature. */
        line[a] = wm_fmax(line[a], 0) * (1 + 1e-12);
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
    wm_lasso lasso = {.n = choose(state)};
    lasso.coordinates =
        wm_reserve(fit->worker, &state->coordinates, lasso.n * (int64_t)sizeof(wm_coordinate));
    if (!lasso.coordinates) return 0;
    for (int64_t slot = 0; slot < lasso.n; slot++) {
        const int64_t j = state->chosen[slot];
        lasso.coordinates[slot] = (wm_coordinate){.gradient = -fit->v[j],
                                                  .start = fit->w[j],
                                                  .z = fit->w[j],
                                                  .weight = weight_of(fit, j)};
    }
    const bool held = state->system.hessian != NULL;
    if (!(held ? gather_hessian(state, &lasso)
               : wm_gather_columns(fit->block, state->chosen, state->slots, &state->lines,
                                   &lasso))) {
        return 0;
    }
    for (int64_t slot = 0; slot < lasso.n; slot++) {
        lasso.coordinates[slot].diagonal = wm_fmax(lasso.coordinates[slot].diagonal, 1e-100);
    }

    wm_solve_lasso(&lasso, held ? 0.01 : 0.1, fit->deadline, &state->random, fit->worker);
    double descent = 0;
    WM_ZERO(state->system.direction, fit->size);
    for (int64_t slot = 0; slot < lasso.n; slot++) {
        const wm_coordinate *c = &lasso.coordinates[slot];
        state->system.direction[state->chosen[slot]] = c->z - c->start;
        descent += c->gradient * (c->z - c->start) + c->weight * (fabs(c->z) - fabs(c->start));
    }
    return descent;
}

static void solve(proximal *state) {
    wm_fit *fit = state->system.fit;
    const double tol = fit->settings->tol;
    if (!advance(state, WM_ANCHOR, 0)) return;
    double least_error = INFINITY, step = 1;
    for (int idle = 0; wm_may_go_on(fit);) {
        fit->report->work.newton_steps +=
            fit->report->work.newton_steps == 0 && state->error <= tol * tol;
        /* Only a whole step leaves exact zeros. */
        if (state->error <= tol && (step == 1 || idle > 0) && fit->report->work.newton_steps > 0) {
            if (wm_certify(fit, false) || !advance(state, WM_ANCHOR, 0)) return;
            if (!wm_may_go_on(fit)) break;
        }
        if (idle >= IDLE_STEPS) {
            fit->report->outcome = WM_STALLED;
            break;
        }
        const double descent = find_direction(state), *direction = state->system.direction;
        fit->report->work.newton_steps++;
        step = descent < 0 ? wm_search_line(fit, &state->rule, NULL, direction, descent) : 0;
        if (step > 0) {
            wm_add(fit->w, step, direction, fit->size);
            if (!advance(state, 0, step)) return;
        }
        wm_report_progress(fit->worker, 1, state->error, tol);
        if (state->error < least_error / 2) least_error = state->error, idle = 0;
        else idle += !(-descent * step > 1e-13 * fit->scale);
    }
    wm_certify(fit, true);
}

void wm_proximal_newton(wm_fit *fit) {
    proximal state = {
        .system = {.fit = fit}, .rule = {.slope = fit->loss.slope}, .random = fit->settings->seed};
    wm_arena *arena = &state.system.arena;
    state.system.direction = WM_NEW(arena, double, fit->size);
    state.newcomers = WM_NEW(arena, wm_keyed, fit->size);
    state.chosen = WM_NEW(arena, int64_t, fit->size);
    state.slots = WM_NEW(arena, int32_t, fit->size);
    const double hessian =
        wm_hessian_cycles(fit, fit->n_rows) + 20 * (double)fit->size * (double)fit->size;
    if (fit->size <= WM_LARGEST_HESSIAN &&
        hessian < HESSIAN_PASSES * fit->n_rows * wm_fit_row_cycles(fit)) {
        wm_hold_hessian(&state.system);
    }
    if (wm_allocated(fit->worker, arena)) solve(&state);
    wm_buffer_free(&state.coordinates);
    wm_buffer_free(&state.lines);
    wm_arena_free(arena);
}
