/* Newton's method on the primal (Keerthi and DeCoste, 2005).
 *
 * A smooth loss sets each alpha to minus the row's cost times the derivative of its loss. Then the
 * gradient is w - X'alpha, and the Hessian I + slope X'DX.
 *
 * A loss with kinks has no Hessian, and is solved in rounds by the augmented Lagrangian method (Yan
 * and Li, 2020). A round subtracts prox_weight * cost * (beta - prox_center)^2 / 2 from each row's
 * term of the dual, where prox_center is the row's beta from the round before. Maximising over
 * beta,
 *
 *     beta = clip(prox_center + (target - margin) / prox_weight),
 *
 * which is the derivative of a hinge whose kink is rounded off over a width of prox_weight. So the
 * round's primal is smooth, with slope = 1 / prox_weight, and only rows inside that width have
 * curvature. The rounds converge to the true optimum for any prox_weight, and faster as it falls.
 * Rows far from their kinks are shrunk for the length of a round.
 *
 * The first steps, which are many and need little accuracy, are taken on samples of the rows.
 */
#include "base/system.h"
#include "linear/certificate.h"
#include "linear/solvers.h"
#include "linear/system.h"

typedef struct {
    wm_system system;
    double error;     /* the part of the gap that the gradient accounts for */
    double goal;      /* the error at which the round may end */
    double objective; /* roughly */
    double gain;      /* what the round has added to the dual, at least */
    bool on_sample;   /* the rows are a sample, so a rough answer will do */
    int steps;        /* in this round */
    int patience;     /* the short steps that a round may take before its kinks are widened */
} newton;

/* Sets the gradient from w and v, and with it the error and the imbalance. */
static void take_gradient(newton *state) {
    wm_system *system = &state->system;
    const wm_fit *fit = system->fit;
    const double spread = fit->settings->target_spread;
    double *gradient = system->gradient, imbalance = 0;
    for (int64_t j = 0; j < fit->size; j++) gradient[j] = fit->w[j] - fit->v[j];
    for (int64_t j = fit->n_cols; wm_is_free_intercept(fit, j) && j < fit->size;
         j += fit->n_cols + 1) {
        gradient[j] = -fit->v[j];
        imbalance += fabs(fit->v[j]);
    }
    state->error = wm_penalised_dot(fit, gradient, gradient) / 2;
    state->error += imbalance * (imbalance * fit->norm2 / 2 + IMBALANCE_SPREADS * spread);
    system->imbalance = imbalance;
}

/* A round need only be solved to within a part of its gain. A smooth loss has one round. */
static void set_goal(newton *state) {
    const wm_system *system = &state->system;
    const wm_fit *fit = system->fit;
    const double tol = fit->settings->tol, prox_weight = system->smoothing.prox_weight;
    const double loss = system->moves.moved * fit->settings->target_spread / 2;
    const double care = wm_fmin(tol / FINE_TOL, 1);
    state->objective = wm_penalised_dot(fit, fit->w, fit->w) / 2 + loss;
    state->gain = prox_weight * system->moves.moved2;
    state->goal = prox_weight > 0 ? wm_fmax(ROUND_ERROR * state->gain, ROUND_TOL * tol * fit->scale)
                                  : ROUND_ERROR * care * care * tol * wm_fmin(loss, fit->scale);
}

/* A row that has just left its kink is apt to return, and to cut the next step short. So after a
 * poor step, or at the start of a round, its curvature decays instead of dropping to zero. */
static bool advance(newton *state, int64_t stages, double step) {
    wm_system *system = &state->system;
    const bool poor_step = step < GOOD_STEP && isinf(system->fit->loss.slope);
    const bool decay = system->smoothing.prox_weight > 0 && (stages & WM_RECENTER || poor_step);
    if (!wm_take_step(system, stages, step, decay ? CURVATURE_MEMORY : 0)) return false;
    take_gradient(state);
    set_goal(state);
    return true;
}

static void set_prox_weight(newton *state, double prox_weight) {
    state->system.smoothing.prox_weight = prox_weight;
    state->system.smoothing.slope = 1 / (prox_weight + 1 / state->system.fit->loss.slope);
}

/* Where C is large and few rows have curvature, each step stops at the next row's kink. A larger
 * prox_weight widens the kinks. The squared hinge, which starts without one, gets prox centers of
 * zero: that is the same loss at a smaller C. */
static bool widen_kinks(newton *state) {
    wm_fit *fit = state->system.fit;
    const bool centered = state->system.smoothing.prox_weight > 0;
    set_prox_weight(state, WIDENING / state->system.smoothing.slope);
    if (centered) return advance(state, 0, 0);
    WM_ZERO(state->system.center_v, fit->size);
    state->system.smoothing.band = INFINITY;
    return advance(state, WM_RESCALE | WM_RECENTER, 0);
}

/* Widening helps only while the kinks are narrow or nearly empty. */
static bool widening_helps(const newton *state) {
    const wm_fit *fit = state->system.fit;
    if (fit->loss.shape.logistic || state->on_sample) return false;
    return state->system.smoothing.prox_weight < NARROW_KINK * fit->settings->target_spread ||
           state->system.moves.curved < AMPLE_ROWS * (double)fit->size;
}

/* With d coefficients and n rows, a sample's optimum misses the true one by about d / n of the
 * objective, so smaller gains mean nothing. */
static bool sample_is_solved(const newton *state, double step, double gain) {
    const wm_fit *fit = state->system.fit;
    return state->steps >= MOST_SAMPLE_STEPS ||
           (step > GOOD_STEP &&
            gain < SAMPLE_GAIN * state->objective * (double)fit->size / fit->n_rows);
}

/* A step that passed no kink has minimised a quadratic. If the gradient is still large after such a
 * step, or after one that gained nothing, rounding is the cause. */
static bool was_idle(const newton *state, double step, double gain) {
    return (state->system.moves.stale == 0 && step > SHORT_STEP) ||
           !(gain > IDLE_STEP_GAIN * wm_fmin(state->system.fit->scale, state->objective));
}

/* Takes at least one step, and says whether iterations and time remain. */
static bool run_round(newton *state) {
    wm_system *system = &state->system;
    wm_fit *fit = system->fit;
    if (!wm_may_go_on(fit)) return false;
    if (system->smoothing.prox_weight > 0) WM_COPY(system->center_v, fit->v, fit->size);
    if (!advance(state, WM_RECENTER, 0)) return false;
    double least_error = state->error;
    state->steps = 0;
    for (int idle = 0, short_steps = 0; idle < IDLE_NEWTON_STEPS;) {
        WM_TIMED(fit->report->work.direction_seconds, wm_solve_system(system));
        if (!wm_in_time(fit)) break;
        fit->report->work.newton_steps++;
        state->steps++;
        const double descent = wm_dot(system->gradient, system->direction, fit->size);
        if (!(descent < 0 && isfinite(descent))) break;
        const double step = wm_search_line(system, descent);
        if (state->on_sample && sample_is_solved(state, step, -descent * step)) break;
        if (!advance(state, 0, step) || !wm_may_go_on(fit)) return false;
        if (step == 0 || state->error <= state->goal) break;
        if (system->smoothing.prox_weight == 0) {
            wm_report_progress(fit->worker, 1, sqrt(state->error / fit->scale),
                               sqrt(fit->settings->tol));
        }
        if (state->error < STEP_PROGRESS * least_error) least_error = state->error, idle = 0;
        else idle += was_idle(state, step, -descent * step);
        short_steps += step < SHORT_STEP && widening_helps(state);
        if (short_steps >= state->patience) {
            short_steps = 0;
            state->patience += state->patience / 2;
            if (!widen_kinks(state)) return false;
            least_error = state->error;
        }
    }
    return wm_may_go_on(fit);
}

/* Lowers prox_weight, unless the round found it too low already. */
static void choose_next_prox_weight(newton *state, bool widened) {
    const wm_fit *fit = state->system.fit;
    const wm_request *now = &state->system.smoothing;
    const double least = LEAST_PROX_WEIGHT * fit->settings->target_spread;
    const double factor = state->steps <= 1 ? PROX_DECAY * PROX_DECAY : PROX_DECAY;
    /* The slope magnifies rounding in the margins, which can keep the gradient from its goal. */
    if (state->error > state->goal && !fit->loss.shape.logistic)
        set_prox_weight(state, WIDENING / now->slope);
    else if (now->prox_weight > 0 && !widened)
        set_prox_weight(state, wm_fmax(now->prox_weight * factor, least));
}

/* Once the classes are apart, rows that rounding leaves just inside the margin can cost more than
 * tol of the whole penalty. Stretching the model a little takes them out. */
static void clear_margin(wm_fit *fit) {
    const wm_linear_settings *settings = fit->settings;
    if (settings->regression || isfinite(fit->loss.slope)) return;
    const double error = wm_intercept_error(fit), noise = wm_fmax(ROUNDING_NOISE, 10 * error);
    if (wm_penalised_dot(fit, fit->w, fit->w) * settings->tol > noise * fit->cost) return;
    const double stretch = wm_fmin(settings->tol / 10, KINK_CLEARANCE + noise);
    if (fit->scale * fit->n_rows < fit->cost) wm_add(fit->w, stretch, fit->w, fit->size);
}

static void set_band(newton *state, double band) {
    state->system.smoothing.band = band;
    state->system.smoothing.band_per_norm = band * band / state->system.fit->norm2;
}

/* Gives the rows the margins of w, and the betas of a loss smoothed to this slope. */
static bool take_margins(newton *state, double slope) {
    wm_fit *fit = state->system.fit;
    wm_pass pass = {
        {.rates = {fit->rates[0], fit->rates[1]}, .slope = slope, .prox_weight = 1 / slope},
        .input = fit->w,
        .vector = fit->v};
    pass.request.stages =
        WM_MARGINS | WM_INFER_BETAS | (state->system.smoothing.prox_weight > 0 ? WM_COMBINE : 0);
    /* A cluster's blocks hold one list of rows at a time. */
    if (!fit->block) pass.request.stages |= WM_START;
    WM_ZERO(fit->v, fit->size);
    return wm_ask(fit, &pass);
}

/* Moves w near the optimum for a fraction of the cost, by one round on a sample of the rows, which
 * starts from a sample of its own. Its factor remains, as a preconditioner. False if the rows are
 * too few. */
static bool start_from_sample(newton *state) {
    wm_fit *whole = state->system.fit;
    wm_arena arena = {0};
    wm_fit *sample = wm_draw_sample(whole, &arena);
    if (sample) {
        state->system.fit = sample;
        start_from_sample(state);
        state->on_sample = true;
        if (take_margins(state, SAMPLE_SLOPE / whole->settings->target_spread) &&
            run_round(state)) {
            WM_TIMED(whole->report->work.direction_seconds, wm_keep_factor(&state->system));
        }
        state->on_sample = false;
        state->system.fit = whole;
    }
    wm_arena_free(&arena);
    return sample != NULL;
}

void wm_newton(wm_fit *fit, bool cold) {
    newton *state = &(newton){.system.fit = fit, .patience = (int)FIRST_PATIENCE};
    wm_system *s = &state->system;
    double **vectors[] = {&s->gradient, &s->direction, &s->center_v,       &s->residual,
                          &s->search,   &s->product,   &s->preconditioner, NULL};
    for (int i = 0; vectors[i]; i++) *vectors[i] = WM_NEW(fit->arena, double, fit->size);
    if (!wm_allocated(fit->worker, fit->arena)) return;
    const double spread = fit->settings->target_spread;
    set_prox_weight(state, isinf(fit->loss.slope) ? spread : 0);
    set_band(state, INFINITY);
    if (cold && start_from_sample(state)) {
        if (!take_margins(state, state->system.smoothing.slope)) return;
        set_prox_weight(state, state->system.smoothing.prox_weight * PROX_AFTER_SAMPLE);
    }
    double least_error = INFINITY;
    for (int idle = 0;;) {
        const double prox_weight = state->system.smoothing.prox_weight;
        const bool go_on = run_round(state);
        const bool stalled = go_on && idle >= IDLE_NEWTON_ROUNDS, last = stalled || !go_on;
        if (stalled) fit->report->outcome = WM_STALLED;
        clear_margin(fit);
        /* A thorough certificate sums v anew, which drops the rounding error of its updates. */
        if (wm_certify(fit, last || idle > 0) || last) return;
        wm_report_progress(fit->worker, 1, fit->error, fit->settings->tol);
        const double error = wm_fmax(fit->error, state->error / fit->scale);
        if (error < GAP_PROGRESS * least_error) least_error = error, idle = 0;
        else idle += !(state->gain > IDLE_ROUND_GAIN * state->objective);
        choose_next_prox_weight(state, state->system.smoothing.prox_weight > prox_weight);
        /* Margins should move less than last time, and by about the root of the gap. */
        set_band(state, wm_fmin(BAND_PER_CHANGE * fit->margin_change,
                                BAND_PER_ROOT_GAP * spread * sqrt(error)));
    }
}
