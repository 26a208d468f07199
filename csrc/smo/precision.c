#include "smo/precision.h"

#include "smo/tuning.h"

bool wm_starts_float64(const wm_source *source, wm_precision precision) {
    if (precision == WM_FLOAT64 || !source->has_float32) return true;
    return precision == WM_AUTO_PRECISION &&
           (source->n_rows <= WM_FEW_ROWS || source->float32_cancels);
}

void wm_accuracy_init(wm_accuracy *a, wm_arena *arena, int64_t n, bool may_switch) {
    *a = (wm_accuracy){.may_switch = may_switch,
                       .error = WM_NEW(arena, double, n),
                       .load = WM_NEW(arena, double, n),
                       .support = WM_NEW(arena, wm_term, n),
                       .positions = WM_NEW(arena, int64_t, 2 * n),
                       .residuals = WM_NEW(arena, double, n)};
}

static const wm_row_bounds *bounds_of(const wm_gradient *g, int64_t index) {
    return &wm_source_of(g)->bounds[g->problem->rows[index]];
}

void wm_reset_errors(wm_accuracy *a, const wm_gradient *g) {
    WM_ZERO(a->error, g->problem->n_rows);
    WM_ZERO(a->load, g->problem->n_rows);
    a->n_moves = a->travel = a->total_load = a->moved_load = a->largest_diagonal = 0;
    a->largest_change = a->attempt = 0;
}

void wm_scale_errors(wm_accuracy *a, const wm_gradient *g, double scale) {
    double weight = 0;
    for (int64_t i = 0; i < g->problem->n_rows; i++)
        weight += fabs(wm_coefficient(g->problem, i)) * bounds_of(g, i)->size;
    for (int64_t p = 0; p < g->n; p++) {
        const int64_t i = g->index[p];
        const double terms = bounds_of(g, i)->value * weight + scale * fabs(g->problem->targets[i]);
        a->error[i] = scale * a->error[i] + WM_SNAP * terms;
        a->load[i] *= scale * scale;
    }
    a->total_load *= scale * scale;
    a->moved_load *= scale * scale;
    a->attempt = 0;
}

void wm_count_moves(wm_accuracy *a, const wm_gradient *g, wm_terms moves) {
    a->n_moves += (double)moves.n;
    for (const wm_term *move = moves.items; move < moves.items + moves.n; move++) {
        const wm_row_bounds *bounds = bounds_of(g, move->index);
        const double diagonal = bounds->size * bounds->value;
        const double c = wm_coefficient(g->problem, move->index), load = c * c * diagonal;
        a->travel += fabs(move->value) * bounds->size;
        a->moved_load += move->value * move->value * diagonal;
        a->total_load += load - a->load[move->index];
        a->load[move->index] = load;
        a->largest_diagonal = wm_fmax(diagonal, a->largest_diagonal);
    }
}

static double typical_error(const wm_accuracy *a, bool float64) {
    const double load = wm_fmax(a->total_load, a->moved_load);
    return wm_roundoff(float64) * sqrt(a->largest_diagonal) * sqrt(load);
}

double wm_float64_noise(const wm_accuracy *a) { return 8 * typical_error(a, true); }

double wm_attempt_goal(const wm_accuracy *a, const wm_gradient *g, double tolerance) {
    /* Each attempt aims lower, to leave more of the tolerance for rounding. But it does not aim far
     * below the rounding noise, which is much smaller once the residuals have been recomputed. */
    const double aim = (g->float64 ? WM_AIM_FLOAT64 : WM_AIM_FLOAT32) / (1 + a->attempt / 2.0);
    const double error = typical_error(a, g->float64);
    /* An attempt that float64 is sure to follow ends before the noise can slow it. */
    if (!g->float64 && a->may_switch && error > WM_MOST_CORRECTION * tolerance)
        return WM_NOISE_CLEARANCE * error;
    return wm_fmax(aim * tolerance, error * (g->float64 ? 2 : a->attempt ? 0.01 : 0.5));
}

void wm_update_errors(wm_accuracy *a, const wm_gradient *g) {
    /* A move adds its size times the error of a kernel value. A restored row gets only the net
     * moves, which add less. The rest is for the float64 sums, whose terms pass through at most one
     * addition for each move. */
    const double adding = a->n_moves > 0 ? wm_roundoff(true) * (a->n_moves + 3) : 0;
    for (int64_t p = 0; p < g->n; p++) {
        const wm_row_bounds *bounds = bounds_of(g, g->index[p]);
        const double largest_sum = fabs(g->residual[p]) + 2 * bounds->value * a->travel;
        a->error[g->index[p]] += bounds->error[g->float64] * a->travel + adding * largest_sum;
    }
    a->n_moves = a->travel = 0;
}

double wm_worst_violation(const wm_accuracy *a, const wm_gradient *g) {
    double violation = 0;
    for (int group = 0; group < g->problem->n_groups; group++) {
        double m = -INFINITY, M = INFINITY;
        for (int64_t p = 0; p < g->n; p++) {
            const double error = a->error[g->index[p]];
            if (!isfinite(g->residual[p] + error)) return INFINITY;
            m = wm_fmax(g->residual[p] + g->up[group][p] + error, m);
            M = wm_fmin(g->residual[p] + g->low[group][p] - error, M);
        }
        violation = wm_fmax(m - M, violation);
    }
    return violation;
}

/* The intercept is not settled yet, but lies within the violation of its estimate. */
static bool in_doubt(const wm_accuracy *a, const wm_gradient *g, const wm_kkt *kkt, int64_t p) {
    return !(wm_clearance(g, kkt, p) > a->error[g->index[p]] + 2 * kkt->violation);
}

double wm_largest_doubt(const wm_accuracy *a, const wm_gradient *g, const wm_kkt *kkt) {
    double largest = 0;
    for (int64_t p = 0; p < g->n; p++) {
        if (in_doubt(a, g, kkt, p)) largest = wm_fmax(a->error[g->index[p]], largest);
    }
    return largest;
}

/* The error of a residual that is summed afresh from coefficients of this total weight. */
static double fresh_error(const wm_gradient *g, int64_t index, double weight, double adding) {
    const wm_row_bounds *bounds = bounds_of(g, index);
    const double largest_sum = fabs(g->problem->targets[index]) + bounds->value * weight;
    return bounds->error[true] * weight + adding * largest_sum;
}

void wm_adopt_errors(wm_accuracy *a, const wm_gradient *g) {
    wm_reset_errors(a, g);
    wm_count_moves(a, g, wm_list_support(g->problem, a->support));
    const double adding = wm_roundoff(true) * ((double)g->problem->n_rows + 9);
    for (int64_t p = 0; p < g->n; p++)
        a->error[g->index[p]] = fresh_error(g, g->index[p], a->travel, adding);
    a->n_moves = a->travel = a->moved_load = 0;
}

bool wm_recompute_rows(wm_accuracy *a, wm_gradient *g, const wm_kkt *kkt) {
    const wm_terms support = wm_list_support(g->problem, a->support);
    /* Symmetry halves the work. But it lengthens the sums, and a float64 solve may need them short.
     */
    const bool symmetric = !g->float64 && !wm_source_of(g)->linear && !wm_source_of(g)->cells;
    const double depth =
        symmetric ? (double)support.n + 8 : wm_product_depth(&g->products, support.n);
    const double adding = wm_roundoff(true) * depth;
    double weight = 0;
    int64_t n = 0;
    for (const wm_term *term = support.items; term < support.items + support.n; term++) {
        weight += fabs(term->value) * bounds_of(g, term->index)->size;
        a->positions[n++] = g->position[term->index];
    }
    for (int64_t p = 0; p < g->n; p++) {
        if (wm_coefficient(g->problem, g->index[p]) == 0 && (!kkt || in_doubt(a, g, kkt, p)))
            a->positions[n++] = p;
    }
    bool helps = false;
    for (int64_t i = 0; i < n && !helps; i++) {
        const int64_t index = g->index[a->positions[i]];
        helps = !(a->error[index] <= 2 * fresh_error(g, index, weight, adding));
    }
    if (!helps) return false;

    wm_exact_residuals(g, support, symmetric, a->positions, n, a->positions + n, a->residuals);
    if (wm_abandoned(g)) return false;
    a->largest_change = 0;
    for (int64_t i = 0; i < n; i++) {
        const int64_t p = a->positions[i];
        a->largest_change = wm_fmax(fabs(a->residuals[i] - g->residual[p]), a->largest_change);
        wm_set_residual(g, p, a->residuals[i]);
        a->error[g->index[p]] = fresh_error(g, g->index[p], weight, adding);
    }
    a->moved_load = 0;
    wm_refresh_norm2(g);
    return true;
}

bool wm_next_attempt(wm_accuracy *a, wm_gradient *g, wm_outcome outcome, double tolerance,
                     bool recomputed) {
    const bool converged = outcome == WM_CONVERGED;
    const bool narrowly = converged && a->largest_change <= WM_MOST_CORRECTION * tolerance &&
                          a->attempt + 1 < WM_FLOAT32_ATTEMPTS;
    if (g->float64 || narrowly || !a->may_switch)
        return (converged || recomputed) && ++a->attempt < WM_MOST_ATTEMPTS;
    wm_switch_to_float64(g);
    wm_recompute_rows(a, g, NULL);
    a->attempt = 0;
    return true;
}
