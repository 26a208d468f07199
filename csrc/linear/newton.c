/* Newton's method on the primal (Keerthi and DeCoste, 2005).
 *
 * A loss with kinks is solved in rounds, by the augmented Lagrangian method (Yan and Li, 2020).
 * Each round is a proximal step on the dual, which keeps the shares near their anchors with the
 * weight `pull`. Its primal is smooth. Rows far from their kinks sit the round out.
 */
#include "linear/line_search.h"
#include "linear/system.h"
#include "linear/tune.h"

#define PULL_FACTOR T(0, 0.25)
#define LEAST_PULL 1e-9 /* in units of the spread; below it, rounding decides the shares */
#define IDLE_ROUNDS 8

typedef struct {
    wm_system system;
    wm_request rule;  /* the slope, pull and band of this round */
    double *anchored; /* X'alpha at the anchors; NULL for a smooth loss */
    double error;     /* the part of the gap that the gradient accounts for */
    double goal;      /* the error at which the round may end */
} newton;

double wm_newton_cycles(const wm_fit *fit) {
    const bool kinked = isinf(fit->loss.slope);
    const double pass = fit->n_rows * wm_fit_row_cycles(fit), steps = kinked ? 40 : 8;
    const double direct = wm_hessian_cycles(fit, fit->n_rows) + steps * wm_factor_cycles(fit);
    const double iterated = 15 * steps * (pass + 4 * (double)fit->size);
    return (kinked ? 25 : 15) * pass + wm_fmin(direct, iterated);
}

/* Sets the gradient from w and v, and with it the error and the intercept's damping. */
static void take_gradient(newton *state) {
    wm_system *system = &state->system;
    const wm_fit *fit = system->fit;
    const double spread = fit->settings->target_spread;
    double *gradient = system->gradient, imbalance = 0;
    for (int64_t j = 0; j < fit->size; j++) gradient[j] = fit->w[j] - fit->v[j];
    for (int64_t j = fit->n_cols; wm_is_free(fit, j) && j < fit->size; j += fit->n_cols + 1) {
        gradient[j] = -fit->v[j];
        imbalance += fabs(fit->v[j]);
    }
    state->error = wm_penalised_dot(fit, gradient, gradient) / 2;
    state->error += imbalance * (imbalance * fit->norm2 / 2 + T(1, 0.1) * spread);
    /* With no row curving, this holds the intercept's step to about the spread. */
    system->damping = imbalance / spread + 1e-10 * system->slope * fit->cost / fit->n_rows;
}

static bool advance(newton *state, int64_t stages, double step) {
    wm_system *system = &state->system;
    wm_fit *fit = system->fit;
    wm_pass pass = {state->rule, .vector = fit->v};
    pass.request.stages = stages | WM_ADVANCE;
    pass.request.steps[0] = step;
    if (state->anchored) WM_COPY(fit->v, state->anchored, fit->size);
    else WM_ZERO(fit->v, fit->size);
    /* A cluster is spared a round trip, at the risk of a Hessian that is never used. */
    if (!fit->block && system->hessian) {
        if (!wm_ask_with_hessian(system, &pass)) return false;
    } else {
        if (!wm_ask(fit, &pass)) return false;
        system->stale = pass.totals.stale;
    }
    system->curved = pass.totals.curved;
    take_gradient(state);
    const double tol = fit->settings->tol;
    if (state->anchored) {
        state->goal = wm_fmax(T(2, 0.5) * state->rule.pull * pass.totals.moved2, 0.1 * tol * fit->scale);
    } else {
        const double guess = pass.totals.moved * fit->settings->target_spread / 2;
        state->goal = 0.5 * tol * wm_fmin(guess, fit->scale);
    }
    TRACE("  step %.3g live %g curved %g stale %g error %.3g goal %.3g cg %.3g\n", step, pass.totals.live, system->curved, system->stale, state->error, state->goal, system->iterated_cycles);
    return true;
}

/* Takes at least one step, and says whether iterations and time remain. */
static bool run_round(newton *state) {
    wm_system *system = &state->system;
    wm_fit *fit = system->fit;
    if (!wm_may_go_on(fit)) return false;
    if (state->anchored) WM_COPY(state->anchored, fit->v, fit->size);
    system->slope = state->rule.slope;
    system->forgotten = true;
    if (!advance(state, WM_ANCHOR, 0)) return false;
    double least_error = state->error;
    for (int idle = 0; idle < 2;) {
        const double gradient2 = wm_dot(system->gradient, system->gradient, fit->size);
        if (!wm_solve_system(system, T(3, 0.01) * gradient2)) return false;
        fit->report->newton_steps++;
        const double descent = wm_dot(system->gradient, system->direction, fit->size);
        if (!(descent < 0 && isfinite(descent))) break;
        const double step = wm_search_line(fit, &state->rule, state->anchored, system->direction, descent);
        if (step > 0) wm_add(fit->w, step, system->direction, fit->size); if (!advance(state, 0, step) || !wm_may_go_on(fit)) return false; if (step == 0 || state->error <= state->goal) break;
        if (!state->anchored) {
            wm_report_progress(fit->worker, 1, sqrt(state->error / fit->scale), sqrt(fit->settings->tol));
        }
        /* Steps that gain nothing and leave the gradient as it was are rounding error. */
        if (state->error < least_error / 2) least_error = state->error, idle = 0;
        else idle += !(-descent * step > 1e-13 * fit->scale);
    }
    return wm_may_go_on(fit);
}

static void solve(newton *state) {
    wm_fit *fit = state->system.fit;
    const double spread = fit->settings->target_spread;
    double pull = state->anchored ? T(4, 1) * spread : 0, least_error = INFINITY;
    state->rule.band = INFINITY;
    for (int idle = 0;;) {
        state->rule.pull = pull;
        state->rule.slope = 1 / (pull + 1 / fit->loss.slope);
        const bool go_on = run_round(state);
        const bool stalled = idle >= (state->anchored ? IDLE_ROUNDS : 2);
        if (go_on && stalled) fit->report->outcome = WM_STALLED;
        if (wm_certify(fit, !go_on || stalled) || !go_on || stalled) return;
        TRACE("round pull %.3g band %.3g error %.3g travel %.3g scale %.8g\n", pull, state->rule.band, fit->error, fit->travel, fit->scale);
        wm_report_progress(fit->worker, 1, fit->error, fit->settings->tol);
        const double error = wm_fmax(fit->error, state->error / fit->scale);
        if (error < 0.9 * least_error) least_error = error, idle = 0;
        else idle++;
        if (state->anchored) pull = wm_fmax(pull * PULL_FACTOR, LEAST_PULL * spread);
        state->rule.band = T(5, 3) * fit->travel;
    }
}

void wm_newton(wm_fit *fit) {
    newton state = {.system = {.fit = fit}};
    wm_arena *arena = &state.system.arena;
    state.system.gradient = WM_NEW(arena, double, fit->size);
    state.system.direction = WM_NEW(arena, double, fit->size);
    if (isinf(fit->loss.slope)) state.anchored = WM_NEW(arena, double, fit->size);
    if (wm_allocated(fit->worker, arena)) solve(&state);
    wm_arena_free(arena);
}
