/* Two-level sequential minimal optimisation. The problem is
 *
 *     minimise    c'Kc / 2 - sum over v of (target[row of v] - sign(bound[v]) epsilon) beta[v]
 *     subject to  beta[v] between 0 and bound[v],
 *                 the sum of beta, or that of each sign's variables, as it was at the start,
 *
 * where c[i] is the sum of row i's variables. Its dual has the model f = Kc + b, b being a sum's
 * multiplier. Platt, "Sequential Minimal Optimization", 1998; Chang and Lin, "LIBSVM", 2011; and
 * for the two levels, Joachims, "Making Large-Scale SVM Learning Practical", 1999.
 *
 * Each round picks a working set, solves it roughly on its own small tile of the kernel, and only
 * then updates the other rows, for the variables that moved. */
#include "smo/smo.h"

#include "base/system.h"

/* float32 is not asked for a violation below this fraction of the first one. */
#define COARSE_REACH 5e-5
/* Rounds to go on for after the violation has sunk into float64's rounding error. */
#define NOISY_ROUNDS 20
#define MOST_FRESH_STARTS 2
/* Errors of float32 can hide a violator only within this many times their estimated size. */
#define DOUBTFUL_ROOM 8
/* The fraction of the tolerance that a small problem is polished to. */
#define POLISH 1e-6

typedef struct {
    wm_smo *smo;
    double deadline;
    int64_t max_updates;
    double total_size; /* the sum of abs(beta) */
    int64_t rounds, noisy_rounds;
    bool stuck, polishing;
} run;

static bool is_relative(const wm_smo *smo) { return smo->problem->collapse_norm2 > 0; }

static double tolerance(const run *r) {
    const wm_smo *smo = r->smo;
    if (!is_relative(smo)) return smo->settings->tol;
    /* Both are lower bounds on the margin near the optimum; the second stays positive. */
    const double margin = (smo->groups[1].bottom - smo->groups[0].top) / 2;
    const double mean_margin = smo->norm2 / r->total_size;
    return smo->settings->tol * (isfinite(margin) ? wm_fmax(margin, mean_margin) : mean_margin);
}

static bool may_refine(const wm_smo *smo) { return !smo->float64 && smo->source->may_refine; }

static double goal(const run *r) {
    if (r->polishing) return wm_fmax(POLISH * tolerance(r), wm_fine_error(r->smo));
    /* A goal far inside the rounding error would be chased for ever. */
    if (r->smo->float64) return wm_fmax(tolerance(r), wm_fine_error(r->smo) / 4);
    const bool early = may_refine(r->smo) && r->smo->settings->tol < COARSE_REACH;
    return tolerance(r) * (early ? COARSE_REACH / r->smo->settings->tol : 1);
}

/* Whether the active rows need, or can get, no more work, and why. */
static bool at_an_end(const run *r, wm_outcome *outcome) {
    const wm_smo *smo = r->smo;
    const wm_smo_report *report = &smo->problem->report;
    const double error = smo->float64 ? 0 : smo->coarse_error;
    if (is_relative(smo) && smo->norm2 <= smo->problem->collapse_norm2) *outcome = WM_COLLAPSED;
    else if (smo->violation <= goal(r)) *outcome = WM_CONVERGED;
    else if (smo->violation <= error || r->noisy_rounds > NOISY_ROUNDS)
        *outcome = WM_ROUNDING_LIMIT;
    else if (r->stuck || !isfinite(smo->violation + smo->norm2)) *outcome = WM_STALLED;
    else if (report->iterations >= r->max_updates) {
        *outcome = smo->settings->max_iter < 0 ? WM_STALLED : WM_OUT_OF_ITERATIONS;
    } else if (r->rounds > 0 && wm_now() > r->deadline) *outcome = WM_OUT_OF_TIME;
    else return false;
    return true;
}

/* The violation at which a round's subproblem is left. */
static double aim(const run *r) {
    const wm_smo *smo = r->smo;
    double reduction = 0.1;
    /* Precision is wasted on a set that holds few of the free variables, unless rounds are dear. */
    if (smo->n_free > smo->sub.n && !smo->cached) reduction = 0.4;
    if (smo->whole && smo->n_layers == 0) reduction = 0.01;
    if (smo->whole && r->polishing) reduction = 0;
    return wm_fmax(reduction * smo->violation, wm_fmin(goal(r), smo->violation) / 2);
}

static void play_round(run *r) {
    wm_smo *smo = r->smo;
    wm_smo_report *report = &smo->problem->report;
    wm_choose_working_set(smo);
    if (wm_stopped(smo->worker)) return;
    const int64_t updates = wm_solve_subproblem(&smo->sub, smo->violation, aim(r),
                                                r->max_updates - report->iterations, smo->worker);
    report->iterations += updates;
    smo->work += (double)updates * wm_update_cycles(&smo->sub) + 10 * (double)smo->n_active;
    r->stuck = !wm_accept_subproblem(smo);
    r->rounds++;
    r->noisy_rounds += smo->violation <= wm_fine_error(smo);
    /* Long runs check now and then that they are not chasing float32's noise. */
    if (!smo->float64 && r->rounds >= 256 && (r->rounds & (r->rounds - 1)) == 0) {
        wm_measure_coarse_error(smo);
    }
    if (smo->n_layers == 0 || r->rounds % 16 == 0) {
        wm_report_progress(smo->worker, smo->first_violation, smo->violation, tolerance(r));
    }
}

/* Works in the current precision until an end is reached with no row shrunk. */
static wm_outcome descend(run *r) {
    wm_smo *smo = r->smo;
    wm_outcome outcome = WM_STALLED;
    while (!wm_stopped(smo->worker)) {
        wm_survey(smo);
        if (is_relative(smo) && smo->n_layers == 0) smo->norm2 = wm_norm2(smo);
        if (at_an_end(r, &outcome)) {
            if (smo->n_layers == 0) break;
            wm_restore_layer(smo);
            /* Shrinking again before another round could lead back to the same dead end. */
            if (outcome != WM_CONVERGED) smo->next_shrink = nextafter(smo->work, INFINITY);
            r->stuck = false;
            r->noisy_rounds = wm_min(r->noisy_rounds, NOISY_ROUNDS);
        } else if (!wm_review_active_rows(smo)) {
            play_round(r);
        }
    }
    return outcome;
}

static bool ran_out(const run *r, wm_outcome outcome) {
    return outcome == WM_OUT_OF_TIME ||
           (outcome != WM_CONVERGED && r->smo->problem->report.iterations >= r->max_updates);
}

/* Rows with more room than this keep their float32 residuals, as they are plainly settled. */
static double doubtful_room(const run *r, wm_outcome outcome) {
    const wm_smo *smo = r->smo;
    const bool slight = outcome == WM_CONVERGED && smo->settings->tol >= COARSE_REACH &&
                        smo->coarse_error < 20 * tolerance(r);
    return slight ? DOUBTFUL_ROOM * smo->coarse_error + smo->violation : INFINITY;
}

/* Rounding steers the path, so stopping at the tolerance would make the answer depend on how the
 * kernel was given. A small problem can afford to go on, for a while, to the optimum itself. */
static wm_outcome polish(run *r) {
    const int64_t done = r->smo->problem->report.iterations;
    run further = *r;
    further.polishing = true;
    further.max_updates = done + wm_min(4 * done + 20 * r->smo->n, (r->max_updates - done) / 2);
    descend(&further);
    return descend(r); /* the violation does not fall steadily */
}

static wm_outcome optimise(run *r) {
    wm_smo *smo = r->smo;
    wm_outcome outcome = descend(r);
    if (outcome == WM_CONVERGED && smo->float64 && smo->source->few_rows) outcome = polish(r);
    if (!smo->float64) {
        wm_measure_coarse_error(smo);
        const bool trusted = outcome == WM_CONVERGED && smo->violation <= tolerance(r) &&
                             smo->coarse_error <= tolerance(r) / 2;
        if (trusted || ran_out(r, outcome)) return outcome;
        if (!may_refine(smo)) return WM_ROUNDING_LIMIT;
        smo->float64 = true;
        wm_forget_rows(smo);
        wm_sharpen(smo, doubtful_room(r, outcome));
        r->stuck = false;
        outcome = descend(r);
    }
    while (smo->coarse_error > 0 && !ran_out(r, outcome) && !wm_stopped(smo->worker) &&
           wm_sharpen(smo, doubtful_room(r, outcome))) {
        outcome = descend(r);
    }
    for (int i = 0; i < MOST_FRESH_STARTS && wm_fine_error(smo) > tolerance(r) / 2; i++) {
        if (ran_out(r, outcome) || wm_stopped(smo->worker) || !wm_shed_drift(smo)) break;
        r->stuck = false;
        r->noisy_rounds = 0;
        outcome = descend(r);
    }
    return outcome == WM_CONVERGED && wm_fine_error(smo) > tolerance(r) ? WM_ROUNDING_LIMIT
                                                                        : outcome;
}

void wm_smo_run(wm_smo *smo, double deadline) {
    wm_smo_problem *problem = smo->problem;
    const wm_smo_settings *settings = smo->settings;
    run r = {smo, deadline, settings->max_iter};
    if (settings->max_iter < 0) r.max_updates = wm_max(10000000, 1000 * smo->n);
    for (int64_t v = 0; v < problem->n_rows * settings->width; v++) {
        r.total_size += fabs(problem->solution[v]);
    }
    problem->report = (wm_smo_report){0};
    if (r.total_size == 0 && wm_worth_sampling(smo)) {
        for (int g = 0; g < smo->n_groups; g++) r.total_size += fabs(smo->groups[g].owed);
        wm_start_from_samples(smo);
    }
    wm_survey(smo);
    smo->first_violation = smo->violation;
    problem->report.outcome = optimise(&r);
    if (wm_stopped(smo->worker)) return;
    problem->report.float64 =
        smo->float64 || (may_refine(smo) && smo->coarse_error > tolerance(&r) / 2);
    problem->report.rounding = smo->float64 ? wm_fine_error(smo) : smo->coarse_error;
    wm_smo_certify(smo);
}
