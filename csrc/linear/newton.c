/* Newton's method on the primal (Keerthi and DeCoste, 2005).
 *
 * A loss with kinks is solved in rounds, by the augmented Lagrangian method (Yan and Li, 2020).
 * Each round is a proximal step on the dual, which keeps the shares near their anchors with the
 * weight `pull`. Its primal is smooth. Rows far from their kinks sit the round out.
 *
 * The first steps, which are many and rough, are taken on samples of the rows.
 */
#include "linear/line_search.h"
#include "linear/sample.h"
#include "linear/system.h"

#define PULL_FACTOR 0.25
#define SHORT_STEP 0.1
#define FIRST_PATIENCE 8
#define SOFTENING 16
#define IDLE_ROUNDS 10
#define MOST_ROUGH_STEPS 15
#define FLAT_SLOPE 1e-9 /* leaves every share midway between its bounds */
#define FINE_TOL 1e-8   /* below it, w itself should be as accurate as tol */

typedef struct {
    wm_system system;
    wm_request rule;  /* the slope, pull and band of this round */
    double *anchored; /* X'alpha at the anchors, if there is a pull */
    double error;     /* the part of the gap that the gradient accounts for */
    double goal;      /* the error at which the round may end */
    double size;      /* a rough value of the objective */
    double gain;      /* what the round has added to the dual, at least */
    bool smooth_step; /* the last one left the Hessian as it was */
    bool rough;       /* the rows are a sample, so a rough answer will do */
    int steps;        /* in this round */
    int patience;     /* the short steps that a round may take before it is softened */
} newton;

double wm_newton_cycles(const wm_fit *fit) {
    const bool kinked = isinf(fit->loss.slope);
    const double pass = fit->n_rows * wm_fit_row_cycles(fit), steps = kinked ? 40 : 8;
    /* Beyond a sample's worth of rows, conjugate gradients take the Hessian's place. */
    const double rows = wm_fmin(fit->n_rows, 20 * (double)fit->size);
    const double direct =
        wm_fmin(wm_hessian_cycles(fit, fit->n_rows), wm_hessian_cycles(fit, rows) + 20 * pass) +
        steps * wm_factor_cycles(fit);
    const double iterated = 15 * steps * (pass + 4 * (double)fit->size);
    return (kinked ? 25 : 15) * pass + wm_fmin(direct, iterated);
}

/* Sets the gradient from w and v, and with it the error and the imbalance. */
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
    state->error += imbalance * (imbalance * fit->norm2 / 2 + 0.1 * spread);
    system->imbalance = imbalance;
}

/* A row that has just left its kink is apt to return, and to cut the next step short. So after a
 * short step, or a change of pull, the Hessian forgets it only by degrees. */
static double memory_of(const newton *state, bool new_round, double step) {
    if (state->rule.pull == 0) return 0;
    return new_round || (step < 0.5 && isinf(state->system.fit->loss.slope)) ? 0.25 : 0;
}

static void set_goal(newton *state, const wm_move_sums *moves) {
    const wm_fit *fit = state->system.fit;
    const double tol = fit->settings->tol, loss = moves->moved * fit->settings->target_spread / 2;
    const double care = wm_fmin(tol / FINE_TOL, 1);
    state->size = wm_penalised_dot(fit, fit->w, fit->w) / 2 + loss;
    state->gain = state->rule.pull * moves->moved2;
    state->goal = state->rule.pull > 0 ? wm_fmax(0.5 * state->gain, 0.1 * tol * fit->scale)
                                       : 0.5 * care * care * tol * wm_fmin(loss, fit->scale);
}

static bool advance(newton *state, int64_t stages, double step) {
    wm_system *system = &state->system;
    wm_fit *fit = system->fit;
    wm_pass pass = {state->rule, .vector = fit->v};
    pass.request.stages = stages | WM_ADVANCE;
    pass.request.steps[0] = step;
    pass.request.memory = memory_of(state, stages & WM_ANCHOR, step);
    system->forgotten |= (stages & WM_ANCHOR) != 0;
    if (state->rule.pull > 0) WM_COPY(fit->v, state->anchored, fit->size);
    else WM_ZERO(fit->v, fit->size);
    /* A cluster is spared a round trip, at the risk of a Hessian that is never used. */
    if (!fit->block && system->hessian) {
        if (!wm_ask_with_hessian(system, &pass)) return false;
    } else {
        if (!wm_ask(fit, &pass)) return false;
        system->stale = pass.totals.moves.stale;
    }
    system->curved = pass.totals.moves.curved;
    state->smooth_step = pass.totals.moves.stale == 0;
    take_gradient(state);
    set_goal(state, &pass.totals.moves);
    return true;
}

static void set_pull(newton *state, double pull) {
    state->rule.pull = pull;
    state->system.slope = state->rule.slope = 1 / (pull + 1 / state->system.fit->loss.slope);
}

/* Where rows are stiff and few of them curve, each step stops at the next row's kink. A stronger
 * pull widens the kinks. The squared hinge, which starts with none, is anchored at zero. */
static bool soften(newton *state) {
    wm_fit *fit = state->system.fit;
    const bool anchored = state->rule.pull > 0;
    set_pull(state, SOFTENING / state->rule.slope);
    if (anchored) return advance(state, 0, 0);
    WM_ZERO(state->anchored, fit->size);
    state->rule.band = INFINITY;
    return advance(state, WM_ADJUST | WM_ANCHOR, 0);
}

/* Softening helps only while the kinks are narrow or nearly empty. */
static bool is_stiff(const newton *state) {
    const wm_fit *fit = state->system.fit;
    if (fit->loss.logistic || state->rough) return false;
    return state->rule.pull < 0.4 * fit->settings->target_spread ||
           state->system.curved < 4 * (double)fit->size;
}

/* A sample's optimum is off by about one part of the objective for each row to a coefficient, so
 * smaller gains mean nothing. */
static bool sample_is_solved(const newton *state, double step, double gain) {
    const wm_fit *fit = state->system.fit;
    return state->steps >= MOST_ROUGH_STEPS ||
           (step > 0.5 && gain < 0.5 * state->size * (double)fit->size / fit->n_rows);
}

/* Only rounding keeps the gradient up after a step that passed no kink, or gained nothing. */
static bool was_idle(const newton *state, double step, double gain) {
    return (state->smooth_step && step > SHORT_STEP) ||
           !(gain > 1e-13 * wm_fmin(state->system.fit->scale, state->size));
}

/* Takes at least one step, and says whether iterations and time remain. */
static bool run_round(newton *state) {
    wm_system *system = &state->system;
    wm_fit *fit = system->fit;
    if (!wm_may_go_on(fit)) return false;
    if (state->rule.pull > 0) WM_COPY(state->anchored, fit->v, fit->size);
    if (!advance(state, WM_ANCHOR, 0)) return false;
    double least_error = state->error;
    state->steps = 0;
    for (int idle = 0, short_steps = 0; idle < 2;) {
        const double gradient2 = wm_dot(system->gradient, system->gradient, fit->size);
        if (!wm_solve_system(system, 0.01 * gradient2)) return false;
        fit->report->work.newton_steps++;
        state->steps++;
        const double descent = wm_dot(system->gradient, system->direction, fit->size);
        if (!(descent < 0 && isfinite(descent))) break;
        const double step =
            wm_search_line(fit, &state->rule, state->anchored, system->direction, descent);
        if (step > 0) wm_add(fit->w, step, system->direction, fit->size);
        if (state->rough && sample_is_solved(state, step, -descent * step)) break;
        if (!advance(state, 0, step) || !wm_may_go_on(fit)) return false;
        if (step == 0 || state->error <= state->goal) break;
        if (state->rule.pull == 0) {
            wm_report_progress(fit->worker, 1, sqrt(state->error / fit->scale),
                               sqrt(fit->settings->tol));
        }
        if (state->error < least_error / 2) least_error = state->error, idle = 0;
        else idle += was_idle(state, step, -descent * step);
        short_steps += step < SHORT_STEP && is_stiff(state);
        if (short_steps >= state->patience) {
            short_steps = 0;
            state->patience += state->patience / 2;
            if (!soften(state)) return false;
            least_error = state->error;
        }
    }
    return wm_may_go_on(fit);
}

/* Weakens the pull, unless the round found it too weak already. */
static void choose_next_pull(newton *state, bool softened) {
    const wm_fit *fit = state->system.fit;
    const double least = 100 * DBL_EPSILON * fit->settings->target_spread;
    /* Rounding in the margins reaches the gradient times the slope. */
    const bool noisy = state->error > state->goal;
    const double factor = state->steps <= 1 ? PULL_FACTOR / 4 : PULL_FACTOR,
                 pull = state->rule.pull;
    if (noisy && !fit->loss.logistic) set_pull(state, SOFTENING / state->rule.slope);
    else if (pull > 0 && !softened) set_pull(state, wm_fmax(pull * factor, least));
}

/* Once the classes are apart, rows that rounding leaves just inside the margin can cost more than
 * the whole penalty. Stretching the model a little takes them out. */
static void clear_margin(wm_fit *fit) {
    const wm_linear_settings *settings = fit->settings;
    if (settings->regression || isfinite(fit->loss.slope)) return;
    if (wm_penalised_dot(fit, fit->w, fit->w) * settings->tol > 1e-12 * fit->cost) return;
    if (fit->scale * fit->n_rows < fit->cost)
        wm_add(fit->w, wm_fmin(settings->tol / 10, 1e-10), fit->w, fit->size);
}

static void set_band(newton *state, double band) {
    state->rule.band = band;
    state->rule.band_per_norm = band * band / state->system.fit->norm2;
}

/* Gives the rows the margins of w, and shares that answer them at this slope. */
static bool take_margins(newton *state, double slope) {
    wm_fit *fit = state->system.fit;
    const int64_t stages = WM_MEASURE | WM_GUESS | (state->rule.pull > 0 ? WM_COMBINE : 0);
    wm_pass pass = {{stages, .slope = slope, .pull = 1 / slope}, .input = fit->w, .vector = fit->v};
    WM_ZERO(fit->v, fit->size);
    return wm_ask(fit, &pass);
}

/* Moves w near the optimum for a fraction of the cost, by one round on a sample of the rows, which
 * starts from a sample of its own. Its factor remains, as a preconditioner. False if the rows are
 * too few. */
static bool start_from_sample(newton *state) {
    wm_fit *whole = state->system.fit;
    const int64_t size = wm_sample_size(whole);
    if (size == 0) return false;
    wm_arena arena = {0};
    wm_sample sample;
    if (wm_draw_sample(whole, size, &arena, &sample)) {
        state->system.fit = &sample.fit;
        start_from_sample(state);
        state->rough = true;
        if (take_margins(state, FLAT_SLOPE / whole->settings->target_spread) && run_round(state)) {
            wm_keep_factor(&state->system);
        }
        state->rough = false;
        state->system.fit = whole;
    }
    wm_arena_free(&arena);
    return true;
}

static void solve(newton *state, bool cold) {
    wm_fit *fit = state->system.fit;
    const double spread = fit->settings->target_spread;
    set_pull(state, isinf(fit->loss.slope) ? spread : 0);
    set_band(state, INFINITY);
    if (cold && start_from_sample(state)) {
        if (!take_margins(state, state->rule.slope)) return;
        set_pull(state, state->rule.pull * 0.5);
    }
    double least_error = INFINITY;
    for (int idle = 0;;) {
        const double pull = state->rule.pull;
        const bool go_on = run_round(state);
        const bool stalled = go_on && idle >= IDLE_ROUNDS, last = stalled || !go_on;
        if (stalled) fit->report->outcome = WM_STALLED;
        clear_margin(fit);
        /* A thorough certificate also rids v of the rounding that it has gathered. */
        if (wm_certify(fit, last || idle > 0) || last) return;
        wm_report_progress(fit->worker, 1, fit->error, fit->settings->tol);
        const double error = wm_fmax(fit->error, state->error / fit->scale);
        if (error < 0.9 * least_error) least_error = error, idle = 0;
        else idle += !(state->gain > 1e-3 * state->size);
        choose_next_pull(state, state->rule.pull > pull);
        /* Margins should move less than last time, and by about the root of the gap. */
        set_band(state, wm_fmin(3 * fit->travel, 4 * spread * sqrt(error)));
    }
}

void wm_newton(wm_fit *fit, bool cold) {
    newton state = {.system = {.fit = fit}, .patience = FIRST_PATIENCE};
    wm_arena *arena = &state.system.arena;
    state.system.gradient = WM_NEW(arena, double, fit->size);
    state.system.direction = WM_NEW(arena, double, fit->size);
    state.anchored = WM_NEW(arena, double, fit->size);
    if (wm_allocated(fit->worker, arena)) solve(&state, cold);
    wm_arena_free(arena);
}
