#include "smo/precision.h"

#include "smo/tuning.h"

#define MOST_SAMPLES 32
#define EXTREME_SAMPLES 4
/* The largest error of all rows, over the largest in the sample. */
#define UNSEEN_FACTOR 1.5
/* float32 is not asked for a smaller tol than this, if float64 can take over. */
#define FLOAT32_REACH 5e-5
/* Errors of float32 can hide a violator only within this many times their estimated size. */
#define DOUBTFUL_CLEARANCE 8
#define MOST_RECOMPUTATIONS 2

bool wm_starts_float64(const wm_source *source, wm_precision precision) {
    if (precision == WM_FLOAT64 || !source->has_float32) return true;
    return precision == WM_AUTO_PRECISION &&
           (source->n_rows <= WM_FEW_ROWS || source->float32_cancels);
}

void wm_accuracy_init(wm_accuracy *a, wm_arena *arena, int64_t n, bool may_refine) {
    *a = (wm_accuracy){.may_refine = may_refine,
                       .holds_float32 = WM_NEW(arena, bool, n),
                       .load = WM_NEW(arena, double, n),
                       .support = WM_NEW(arena, wm_term, n),
                       .keyed = WM_NEW(arena, wm_keyed, n),
                       .positions = WM_NEW(arena, int64_t, 2 * n),
                       .residuals = WM_NEW(arena, double, n)};
}

void wm_reset_errors(wm_accuracy *a, const wm_gradient *g) {
    a->stage = g->float64 ? WM_ALL_FLOAT64 : WM_ALL_FLOAT32;
    WM_ZERO(a->load, g->problem->n_rows);
    memset(a->holds_float32, !g->float64, (size_t)g->problem->n_rows);
    a->total_load = a->moved_load = a->largest_diagonal = a->float32_error = a->recomputations = 0;
}

void wm_scale_errors(wm_accuracy *a, const wm_gradient *g) {
    const double scale = g->problem->start_scale;
    for (int64_t i = 0; i < g->problem->n_rows; i++) a->load[i] *= scale * scale;
    a->total_load *= scale * scale;
    a->moved_load *= scale * scale;
    a->float32_error *= scale;
    a->recomputations = 0;
}

void wm_count_move(wm_accuracy *a, const wm_smo_problem *problem, wm_term move, double diagonal) {
    const double c = wm_coefficient(problem, move.index), load = c * c * diagonal;
    a->moved_load += move.value * move.value * diagonal;
    a->total_load += load - a->load[move.index];
    a->load[move.index] = load;
    a->largest_diagonal = wm_fmax(diagonal, a->largest_diagonal);
}

double wm_float64_error(const wm_accuracy *a) {
    const double load = wm_fmax(a->total_load, a->moved_load);
    return 4 * DBL_EPSILON * sqrt(a->largest_diagonal) * sqrt(load);
}

double wm_reachable_tolerance(const wm_accuracy *a, const wm_smo_problem *problem,
                              double tolerance) {
    /* A goal far inside the rounding error would be chased for ever. */
    if (a->stage != WM_ALL_FLOAT32) return wm_fmax(tolerance, wm_float64_error(a) / 4);
    const bool early = a->may_refine && problem->tol < FLOAT32_REACH;
    return tolerance * (early ? FLOAT32_REACH / problem->tol : 1);
}

static void compute_exactly(wm_accuracy *a, wm_gradient *g, int64_t n) {
    wm_exact_residuals(g, wm_list_support(g->problem, a->support), a->positions, n,
                       a->positions + n, a->residuals);
}

/* Support vectors, since errors are largest where kernel values are: some evenly spread, and those
 * of largest norm, whose distances cancel most. */
static int64_t choose_sample(wm_accuracy *a, const wm_gradient *g) {
    int64_t n_support = 0;
    for (int64_t p = 0; p < g->n_active; p++) {
        a->keyed[n_support] = (wm_keyed){wm_source_of(g)->halves[g->row[p]], .index = p};
        n_support += wm_coefficient(g->problem, g->index[p]) != 0;
    }
    const int64_t n = wm_min(wm_clip(g->n / 100, MOST_SAMPLES / 2, MOST_SAMPLES), n_support);
    wm_select_largest(a->keyed, n_support, EXTREME_SAMPLES);
    for (int64_t i = 0; i < n; i++) {
        a->positions[i] = a->keyed[i < EXTREME_SAMPLES ? i : i * n_support / n].index;
    }
    return n;
}

void wm_measure_float32_error(wm_accuracy *a, wm_gradient *g) {
    const int64_t n = choose_sample(a, g);
    compute_exactly(a, g, n);
    double largest = 0, bias = 0, squares = 0, sizes = 0;
    for (int64_t i = 0; i < n; i++) {
        const double error = a->residuals[i] - g->residual[a->positions[i]];
        const double c = wm_coefficient(g->problem, g->index[a->positions[i]]);
        largest = wm_fmax(fabs(error), largest);
        bias += c * error;
        squares += c * error * c * error;
        sizes += fabs(c);
    }
    a->float32_error = UNSEEN_FACTOR * largest;
    /* So small a sample can miss a bias, so its standard error is added. */
    a->float32_bias = largest > 0 ? (fabs(bias) + sqrt(squares)) / sizes / a->float32_error : 0;
}

/* Recomputes the residuals that hold float32 values, up to this clearance. True if there were any.
 */
static bool recompute_within(wm_accuracy *a, wm_gradient *g, const wm_kkt *kkt, double clearance) {
    int64_t n = 0, n_left = 0;
    for (int64_t p = 0; p < g->n; p++) {
        if (!a->holds_float32[g->index[p]]) continue;
        if (wm_clearance(g, kkt, p) > clearance) n_left++;
        else a->positions[n++] = p;
    }
    a->stage = n_left ? WM_MIXED : WM_ALL_FLOAT64;
    if (n_left == 0) a->float32_error = 0;
    if (n == 0) return false;
    compute_exactly(a, g, n);
    for (int64_t i = 0; i < n; i++) {
        wm_set_residual(g, a->positions[i], a->residuals[i]);
        a->holds_float32[g->index[a->positions[i]]] = false;
    }
    return true;
}

bool wm_refine_gradient(wm_accuracy *a, wm_gradient *g, const wm_kkt *kkt, double tolerance,
                        wm_outcome *outcome) {
    const bool converged = *outcome == WM_CONVERGED;
    const bool slight =
        converged && g->problem->tol >= FLOAT32_REACH && a->float32_error < 20 * tolerance;
    const double doubtful =
        slight ? DOUBTFUL_CLEARANCE * a->float32_error + kkt->violation : INFINITY;
    if (a->stage == WM_ALL_FLOAT32) {
        if (converged && kkt->violation <= tolerance && a->float32_error <= tolerance / 2)
            return false;
        if (!a->may_refine) {
            *outcome = WM_ROUNDING_LIMIT;
            return false;
        }
        wm_switch_to_float64(g);
        recompute_within(a, g, kkt, doubtful);
        return true;
    }
    if (a->float32_error > 0 && recompute_within(a, g, kkt, doubtful)) return true;
    /* Many moves back and forth leave more error than computing the gradient once does. */
    if (wm_float64_error(a) > tolerance / 2 && a->moved_load > 4 * a->total_load &&
        a->recomputations++ < MOST_RECOMPUTATIONS) {
        memset(a->holds_float32, true, (size_t)g->problem->n_rows);
        a->moved_load = 0;
        return recompute_within(a, g, kkt, INFINITY);
    }
    if (converged && wm_float64_error(a) > tolerance) *outcome = WM_ROUNDING_LIMIT;
    return false;
}
