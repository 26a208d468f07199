/* Two-level sequential minimal optimisation. The problem is
 *
 *     minimise    c'Kc / 2 - sum over v of (target[row of v] - sign(bound[v]) epsilon) beta[v]
 *     subject to  beta[v] between 0 and bound[v],
 *                 a given sum of beta in each group of variables,
 *
 * where c[i] is the sum of row i's variables. Its dual has the model f = Kc + b, b being a sum's
 * multiplier. Platt, "Sequential Minimal Optimization", 1998; Chang and Lin, "LIBSVM", 2011; and
 * for the two levels, Joachims, "Making Large-Scale SVM Learning Practical", 1999.
 *
 * Each round picks a working set, solves it roughly on its own small tile of the kernel, and only
 * then updates the gradient, for the variables that moved. docs/kernel-solver.md has the whole. */
#include "smo/solve.h"

#include "base/system.h"
#include "smo/certificate.h"
#include "smo/samples.h"
#include "smo/subproblem.h"
#include "smo/tile.h"
#include "smo/working_set.h"

/* Rounds to go on for after the violation has sunk into float64's rounding error. */
#define NOISY_ROUNDS 20
/* The fraction of the tolerance that a small problem is polished to. */
#define POLISH 1e-6
/* Seconds past max_time that a solve may take to finish its certificate. */
#define GRACE 0.15
#define SECONDS_BETWEEN_FORECASTS 2e-3

struct wm_solver {
    const wm_smo_settings *settings;
    wm_worker *worker;
    wm_gradient gradient;
    wm_working_set set;
    wm_shrinking shrinking;
    wm_accuracy accuracy;
    wm_subproblem_memory subproblem;
    wm_term *moves; /* this and the next are working memory, for each variable */
    wm_keyed *keyed;
};

/* The driver's own state while it solves one problem. */
typedef struct {
    wm_solver *solver;
    wm_gradient *gradient;
    wm_smo_problem *problem;
    wm_work *work;
    double deadline, next_forecast;
    bool out_of_time;
    int64_t max_updates, noisy_rounds;
    wm_kkt kkt;
    double first_violation;
    double lacking[2];  /* of each group's sum, while some rows are outside the sample */
    int sample_levels;  /* the outermost levels, which hold those rows */
    double next_review; /* the work, in cycles, at which to consider shrinking again */
    bool stuck, polishing;
    bool is_current; /* all rows are active, and their residuals and errors are up to date */
} run;

/* Reading the clock for each phase would take a quarter of the time of a very small problem. */
#define LEAST_TIMED_ROWS 200
#define PHASE(r, name, ...)                                                                        \
    WM_TIMED_IF((r)->problem->n_rows >= LEAST_TIMED_ROWS, (r)->work->name##_seconds, __VA_ARGS__)

wm_solver *wm_new_solver(wm_arena *arena, const wm_source *source, const wm_smo_settings *settings,
                         const wm_smo_problem *largest, int64_t most_slots, int64_t cache_bytes,
                         wm_worker *worker) {
    wm_solver *s = WM_ZEROS(arena, wm_solver, 1);
    if (!s) return NULL;
    const int64_t n = largest->n_rows, n_variables = wm_n_variables(largest);
    s->settings = settings;
    s->worker = worker;
    wm_gradient_init(&s->gradient, arena, (wm_evaluator){source, worker}, largest, cache_bytes);
    wm_working_set_init(&s->set, arena, n_variables, most_slots);
    wm_shrinking_init(&s->shrinking, arena, n);
    wm_accuracy_init(&s->accuracy, arena, n, settings->precision == WM_AUTO_PRECISION);
    s->moves = WM_NEW(arena, wm_term, n_variables);
    s->keyed = WM_NEW(arena, wm_keyed, n_variables);
    return arena->failed ? NULL : s;
}

void wm_release_solver(wm_solver *s) {
    if (!s) return;
    wm_products_release(&s->gradient.products);
    wm_tile_free(&s->set.slots.tile);
    wm_buffer_free(&s->subproblem.newton_memory);
    wm_buffer_free(&s->subproblem.narrow_memory);
}

/* Nearest-point problems are scaled to a margin of 1 afterwards, so their tol is relative. */
static bool is_relative(const run *r) { return r->problem->collapse_norm2 > 0; }

static double tolerance(const run *r) {
    if (!is_relative(r)) return r->problem->tol;
    /* Both are lower bounds on the margin near the optimum; the second stays positive. */
    const double margin = (r->kkt.M[1] - r->kkt.m[0]) / 2;
    const double mean_margin = r->gradient->norm2 / (r->problem->sums[0] - r->problem->sums[1]);
    return r->problem->tol * (isfinite(margin) ? wm_fmax(margin, mean_margin) : mean_margin);
}

static double goal(const run *r) {
    const wm_accuracy *accuracy = &r->solver->accuracy;
    if (r->polishing) return wm_fmax(POLISH * tolerance(r), wm_float64_noise(accuracy));
    return wm_attempt_goal(accuracy, r->gradient, tolerance(r));
}

/* When all rows would be active and all sums filled, at the speed so far, if that began now. */
static double forecast_finish(const run *r, double now) {
    const wm_gradient *g = r->gradient;
    const wm_work *work = r->work;
    if (wm_source_of(g)->linear) return now;
    const double values = wm_values_to_restore(&r->solver->shrinking, g) +
                          wm_moves_to_fill(g, r->lacking) * (double)g->n;
    const double seconds = work->tile_seconds + work->update_seconds + work->shrinking_seconds;
    return now + values * wm_near_fraction(g) * seconds / (work->kernel_values + 1);
}

/* A solve stops early enough to leave time for its certificate. If there cannot be time for one,
 * it works on until the deadline. */
static void check_time(run *r) {
    const double now = isinf(r->deadline) ? 0 : wm_now();
    if (isinf(r->deadline) || (now < r->next_forecast && now < r->deadline)) return;
    const double finish = forecast_finish(r, now);
    wm_evaluator *evaluator = &r->gradient->products.evaluator;
    const bool in_reach = finish <= evaluator->abandon_at;
    r->out_of_time = now > r->deadline || (finish > r->deadline && in_reach);
    /* With no time to solve again after filling the sums, the sample's model is the better one. */
    evaluator->abandoned |= r->out_of_time && !in_reach && r->lacking[0] != 0;
    r->next_forecast = now + SECONDS_BETWEEN_FORECASTS;
}

/* Whether the active rows need, or can get, no more work, and why. */
static bool at_an_end(const run *r, wm_outcome *outcome) {
    const wm_gradient *g = r->gradient;
    const double violation = r->kkt.violation;
    if (is_relative(r) && g->norm2 <= r->problem->collapse_norm2) *outcome = WM_COLLAPSED;
    else if (violation <= goal(r)) *outcome = WM_CONVERGED;
    else if (r->noisy_rounds > NOISY_ROUNDS) *outcome = WM_ROUNDING_LIMIT;
    else if (r->stuck || !isfinite(violation + g->norm2)) *outcome = WM_STALLED;
    else if (r->problem->report.iterations >= r->max_updates) {
        *outcome = r->solver->settings->max_iter < 0 ? WM_STALLED : WM_OUT_OF_ITERATIONS;
    } else if (r->out_of_time) *outcome = WM_OUT_OF_TIME;
    else return false;
    return true;
}

/* The violation at which a round's subproblem is left. */
static double subproblem_goal(const run *r) {
    const wm_gradient *g = r->gradient;
    const wm_working_set *set = &r->solver->set;
    double reduction = WM_REDUCTION;
    if (g->n_free > set->slots.n && !wm_rounds_are_expensive(g) && !wm_is_local(set, g))
        reduction = WM_REDUCTION_SOME_FREE;
    if (wm_holds_all(set, g) && wm_all_active(g)) reduction = WM_REDUCTION_ALL_ROWS;
    if (wm_holds_all(set, g) && r->polishing) reduction = 0;
    return wm_fmax(reduction * r->kkt.violation, wm_fmin(goal(r), r->kkt.violation) / 2);
}

static void accept_round(run *r) {
    wm_solver *s = r->solver;
    const wm_terms moves = wm_accept_working_set(&s->set, r->gradient, s->moves);
    wm_count_moves(&s->accuracy, r->gradient, moves);
    r->stuck = moves.n == 0;
}

static void solve_round(run *r) {
    wm_solver *s = r->solver;
    wm_gradient *g = r->gradient;
    wm_slots *slots = &s->set.slots;
    wm_work *work = r->work;
    int64_t *updates = &r->problem->report.iterations;
    bool changed;
    PHASE(r, selection, changed = wm_choose_working_set(&s->set, g));
    if (changed) PHASE(r, tile, wm_fill_tile(slots, g, wm_fits_lazily(&s->set, g)));
    if (wm_stopped(s->worker) || wm_abandoned(g)) return;
    const wm_round round = {r->kkt.violation, subproblem_goal(r), r->max_updates - *updates,
                            r->polishing ? *updates : 0};
    PHASE(r, subproblem,
          *updates += wm_solve_subproblem(slots, round, &s->subproblem, s->worker, work));
    work->cycles += WM_SCAN_CYCLES * (double)g->n_active;
    PHASE(r, update, accept_round(r));
    const int64_t rounds = (int64_t)++work->rounds;
    r->noisy_rounds += r->kkt.violation <= wm_float64_noise(&s->accuracy);
    check_time(r);
    if (wm_all_active(g) || rounds % 16 == 0) {
        wm_report_progress(s->worker, r->first_violation, r->kkt.violation, tolerance(r));
    }
}

static void fill_sums(run *r) {
    wm_solver *s = r->solver;
    const wm_terms moves = wm_fill_sums(r->gradient, r->lacking, s->keyed, s->moves);
    wm_apply_moves(r->gradient, moves, NULL);
    wm_count_moves(&s->accuracy, r->gradient, moves);
    /* The last sample's solution is a better model than one that was only filled up. */
    for (int64_t m = 0; wm_abandoned(r->gradient) && m < moves.n; m++) {
        const wm_term move = moves.items[m];
        const int width = r->problem->width;
        r->problem->solution[move.index * width + (width == 2 && move.value < 0)] -= move.value;
    }
}

static void restore_level(run *r) {
    wm_restore_level(&r->solver->shrinking, r->gradient);
    r->next_review = 0;
    if (r->solver->shrinking.n_levels >= r->sample_levels || wm_abandoned(r->gradient)) return;
    r->sample_levels--;
    fill_sums(r);
}

/* Shrinks or restores rows if that should pay. True if it did, which outdates r->kkt. */
static bool review_active_rows(run *r) {
    wm_solver *s = r->solver;
    wm_gradient *g = r->gradient;
    if (r->work->cycles < r->next_review) return false;
    const bool sample_is_solved =
        r->sample_levels > 0 && r->kkt.violation <= WM_SAMPLE_REDUCTION * r->first_violation;
    if (sample_is_solved ||
        (!wm_all_active(g) && wm_restore_is_due(&s->shrinking, g, r->kkt.violation))) {
        restore_level(r);
        return true;
    }
    const bool shrunk =
        s->settings->shrinking && !wm_all_fit(&s->set, g) && wm_shrink(&s->shrinking, g, &r->kkt);
    r->next_review = r->work->cycles + WM_REVIEW_CYCLES * (double)g->n_active;
    return shrunk;
}

/* Works in the present precision until an end is reached with all rows active. */
static wm_outcome descend(run *r) {
    wm_gradient *g = r->gradient;
    wm_outcome outcome = WM_STALLED;
    while (!wm_stopped(r->solver->worker) && !wm_abandoned(g)) {
        PHASE(r, selection, r->kkt = wm_find_violators(&r->solver->set, g));
        if (is_relative(r) && wm_all_active(g)) wm_refresh_norm2(g);
        if (!at_an_end(r, &outcome)) {
            bool changed;
            PHASE(r, shrinking, changed = review_active_rows(r));
            if (!changed) solve_round(r);
            continue;
        }
        if (wm_all_active(g)) break;
        PHASE(r, shrinking, restore_level(r));
        /* Shrinking again before another round could lead back to the same dead end. */
        if (outcome != WM_CONVERGED) r->next_review = nextafter(r->work->cycles, INFINITY);
        r->stuck = false;
        r->noisy_rounds = wm_min(r->noisy_rounds, NOISY_ROUNDS);
        if (r->out_of_time && wm_all_active(g)) r->out_of_time = wm_now() > r->deadline;
    }
    return outcome;
}

/* Rounding steers the path, so stopping at the tolerance would make the answer depend on how the
 * kernel was given. A small problem can afford to go on, for a while, to the optimum itself. */
static wm_outcome polish(run *r) {
    const int64_t done = r->problem->report.iterations;
    const run before = *r;
    r->polishing = true;
    r->max_updates = done + wm_min(4 * done + 20 * r->gradient->n, (r->max_updates - done) / 2);
    descend(r);
    *r = before;
    return descend(r); /* the violation does not fall steadily, so it may be above tol again */
}

static bool is_proved(const run *r) {
    return wm_worst_violation(&r->solver->accuracy, r->gradient) <= tolerance(r);
}

static bool recompute(run *r) {
    wm_solver *s = r->solver;
    bool any;
    PHASE(r, certificate, any = wm_recompute_rows(&s->accuracy, r->gradient, &r->kkt));
    if (any) r->kkt = wm_find_violators(&s->set, r->gradient);
    return any;
}

/* Makes attempts until the exact violation is proved to be within the tolerance, or cannot be. */
static wm_outcome optimise(run *r) {
    wm_solver *s = r->solver;
    wm_gradient *g = r->gradient;
    wm_outcome outcome = descend(r);
    if (outcome == WM_CONVERGED && g->float64 && wm_source_of(g)->n_rows <= WM_FEW_ROWS &&
        !s->settings->stop_at_tol)
        outcome = polish(r);
    for (;; outcome = descend(r)) {
        if (wm_stopped(s->worker) || wm_abandoned(g)) return WM_OUT_OF_TIME;
        wm_update_errors(&s->accuracy, g);
        r->is_current = true;
        const bool recomputed = outcome != WM_OUT_OF_TIME && !is_proved(r) && recompute(r);
        if (outcome != WM_COLLAPSED && is_proved(r)) return WM_CONVERGED;
        if (outcome == WM_OUT_OF_TIME || wm_abandoned(g)) return WM_OUT_OF_TIME;
        if (outcome != WM_CONVERGED && r->problem->report.iterations >= r->max_updates)
            return outcome;
        bool again;
        PHASE(r, certificate,
              again = wm_next_attempt(&s->accuracy, g, outcome, tolerance(r), recomputed));
        if (wm_abandoned(g)) return WM_OUT_OF_TIME;
        if (!again) return outcome == WM_CONVERGED ? WM_ROUNDING_LIMIT : outcome;
        r->stuck = r->is_current = false;
        r->noisy_rounds = 0;
    }
}

static void certify(run *r) {
    wm_solver *s = r->solver;
    wm_gradient *g = r->gradient;
    const wm_smo_report *report = &r->problem->report;
    double size = 0;
    wm_refresh_norm2(g);
    PHASE(r, certificate, wm_smo_certify(g, &r->kkt, &s->accuracy, s->keyed));
    /* The tolerance itself allows a gap of about its size for each unit of the variables. If
     * rounding adds much to that, or to the primal, the objectives are worth computing exactly. */
    for (int64_t v = 0; v < wm_n_variables(r->problem); v++) size += fabs(r->problem->solution[v]);
    const double negligible = wm_fmin(tolerance(r) * size / 8, 1e-4 * fabs(report->primal));
    if (report->gap_rounding > negligible && recompute(r))
        PHASE(r, certificate, wm_smo_certify(g, &r->kkt, &s->accuracy, s->keyed));
}

static void compute_gradient(run *r) {
    wm_solver *s = r->solver;
    const wm_terms support = wm_list_support(r->problem, s->moves);
    wm_compute_gradient(r->gradient, support);
    wm_reset_errors(&s->accuracy, r->gradient);
    wm_count_moves(&s->accuracy, r->gradient, support);
}

/* A start that is far too small, such as a model that was halved, grows to its best multiple. */
static void grow_start(run *r) {
    wm_smo_problem *problem = r->problem;
    double linear = 0, most = INFINITY;
    for (int64_t v = 0; v < wm_n_variables(problem); v++) {
        const double value = problem->solution[v];
        linear += value * (problem->targets[wm_index_of(problem, v)] + wm_tube_offset(problem, v));
        if (value != 0) most = wm_fmin(problem->bounds[v] / value, most);
    }
    const double scale = wm_fmin(most, linear / r->gradient->norm2);
    if (!(2 <= scale && scale < INFINITY) || problem->sums[0] != 0 || wm_abandoned(r->gradient))
        return;
    wm_scale_solution(problem, problem->solution, scale);
    compute_gradient(r);
}

/* Computes the gradient at the problem's start, and activates the first sample if there is one. */
static void start(run *r, wm_occasion occasion) {
    const wm_smo_problem *previous = occasion.previous;
    wm_solver *s = r->solver;
    wm_gradient *g = r->gradient;
    wm_smo_problem *problem = r->problem;
    /* What the solver did before must not sway the result, unless this problem follows it. */
    wm_clear_working_set(&s->set, problem, previous);
    const bool scaled = previous && problem->start_scale > 0;
    const bool inherits = scaled && wm_positions_suit(g, problem);
    /* Cached rows suit every problem of a chain only if all rows keep their positions. */
    const bool keep_idle = occasion.in_chain && g->products.cached;
    const bool float64 = wm_starts_float64(wm_source_of(g), s->settings->precision);
    if (inherits || (previous && keep_idle && g->float64 == float64)) wm_keep_positions(g, problem);
    else wm_assign_positions(g, problem, keep_idle, float64);

    if (inherits) {
        wm_scale_errors(&s->accuracy, g, problem->start_scale);
        wm_scale_gradient(g, previous, problem->start_scale);
    } else if (occasion.fits) {
        wm_adopt_gradient(g, occasion.fits);
        wm_adopt_errors(&s->accuracy, g);
    } else {
        compute_gradient(r);
        grow_start(r);
    }
    /* Each new sample empties the cache, so a cached problem goes without samples, unless it has
     * sums to fill: filling them at once would move many variables before any is known to matter.
     */
    const bool from_zero = wm_find_lacking(problem, r->lacking) == 0;
    const bool fills = problem->sums[0] != 0;
    if (from_zero && g->n > WM_SMALLEST_SAMPLE && !wm_fits_lazily(&s->set, g) &&
        (fills || (s->settings->shrinking && !g->products.cached)))
        wm_draw_samples(&s->shrinking, g);
    r->sample_levels = s->shrinking.n_levels;
    if (!wm_abandoned(g)) fill_sums(r);
}

void wm_solve_problem(wm_solver *s, wm_smo_problem *problem, wm_occasion occasion) {
    wm_smo_report *report = &problem->report;
    wm_gradient *g = &s->gradient;
    run r = {s, g, problem, &report->work, occasion.deadline, .max_updates = s->settings->max_iter};
    wm_evaluator *evaluator = &g->products.evaluator;
    if (evaluator->abandoned) occasion.previous = NULL;
    const double end_of_call = wm_call_deadline(s->worker);
    evaluator->abandon_at = isinf(end_of_call) ? 0 : end_of_call + GRACE;
    evaluator->abandoned = false;
    s->shrinking.n_levels = 0;
    PHASE(&r, update, start(&r, occasion));
    if (r.max_updates < 0) r.max_updates = wm_max(10000000, 1000 * g->n);
    r.first_violation = wm_find_violators(&s->set, g).violation;
    report->outcome = occasion.unchecked ? descend(&r) : optimise(&r);
    if (wm_stopped(s->worker) || occasion.unchecked) return;
    report->float64 = g->float64;
    if (r.is_current) certify(&r);
    evaluator->abandon_at = 0;
    if (!r.is_current) wm_smo_estimate(g, s->moves);
}
