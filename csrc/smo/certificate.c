#include "smo/certificate.h"

typedef struct {
    int group;
    double bound, value;
    double score; /* target - Kc, less the tube */
    double fit;   /* Kc */
} variable;

/* The i-th variable in order of position. */
WM_INLINE variable variable_at(const wm_gradient *g, int64_t i) {
    const wm_smo_problem *problem = g->problem;
    const int64_t p = wm_index_of(problem, i), index = g->index[p];
    const int64_t v = i + (index - p) * problem->width;
    return (variable){wm_group_of(problem, v), problem->bounds[v], problem->solution[v],
                      g->residual[p] + wm_tube_offset(problem, v),
                      problem->targets[index] - g->residual[p]};
}

static int64_t n_variables(const wm_gradient *g) { return g->n * g->problem->width; }

/* The intercept that minimises the primal. */
static double best_intercept(const wm_gradient *g, const wm_kkt *kkt, int group, wm_keyed *keyed) {
    int64_t n = 0;
    double slope = 0;
    for (int64_t i = 0; i < n_variables(g); i++) {
        const variable v = variable_at(g, i);
        if (v.group != group || v.bound == 0) continue;
        if (isinf(v.bound)) {
            /* A hard margin: keep every row on its side, or come as close to that as can be. */
            if (g->problem->n_groups == 2) return group == 0 ? kkt->m[0] : kkt->M[1];
            return (kkt->m[0] + kkt->M[0]) / 2;
        }
        slope += v.value - wm_fmax(v.bound, 0);
        keyed[n++] = (wm_keyed){v.score, .weight = fabs(v.bound)};
    }
    return wm_minimise_kinks(keyed, n, slope, 0);
}

/* For targets of +-1: the least primal over all multiples of (w, b). */
static double rescaled_primal(const wm_gradient *g, double intercept, wm_keyed *keyed) {
    int64_t n = 0;
    double slope = 0;
    for (int64_t i = 0; i < n_variables(g); i++) {
        const variable v = variable_at(g, i);
        const double weight = v.bound * (v.fit + intercept);
        if (weight > 0) keyed[n++] = (wm_keyed){-fabs(v.bound) / weight, .weight = weight};
        else slope += weight;
    }
    /* Solved for -t, so that the rows beyond the margin add no rounding error to the slope. */
    const double t = wm_fmax(-wm_minimise_kinks(keyed, n, slope, g->norm2), 0);
    double primal = t * t * g->norm2 / 2;
    for (int64_t i = 0; i < n_variables(g); i++) {
        const variable v = variable_at(g, i);
        primal += wm_fmax(fabs(v.bound) - t * v.bound * (v.fit + intercept), 0);
    }
    return primal;
}

void wm_smo_certify(const wm_gradient *g, const wm_kkt *kkt, const wm_accuracy *a,
                    wm_keyed *keyed) {
    wm_smo_report *report = &g->problem->report;
    report->intercepts[0] = best_intercept(g, kkt, 0, keyed);
    report->intercepts[1] =
        g->problem->n_groups == 2 ? best_intercept(g, kkt, 1, keyed) : report->intercepts[0];
    report->norm2 = g->norm2;
    report->rounding = g->float64 ? wm_float64_error(a) : a->float32_error;
    report->violation = kkt->violation;

    /* The gap is summed row by row, from terms that are never negative, so nothing cancels. */
    double linear = 0, gap = 0, sizes = 0, squares = 0, free_bounds = 0;
    for (int64_t i = 0; i < n_variables(g); i++) {
        const variable v = variable_at(g, i);
        const double miss = v.score - report->intercepts[v.group];
        gap += (isinf(v.bound) ? 0 : wm_fmax(v.bound * miss, 0)) - v.value * miss;
        linear += v.value * (v.score + v.fit);
        sizes += fabs(v.value);
        squares += v.value * v.value;
        if (v.value != 0 && v.value != v.bound) free_bounds += fabs(v.bound);
    }
    report->dual = linear - g->norm2 / 2;
    report->primal = report->dual + gap;
    if (g->problem->rescale && g->norm2 > 0) {
        report->primal = wm_fmin(rescaled_primal(g, report->intercepts[0], keyed), report->primal);
    }
    /* Errors shift the free rows' losses outright, and the rest of the objective at random, except
     * for the part of them that follows the coefficients' signs. */
    report->gap_rounding = report->rounding * wm_fmin(free_bounds, 2 * sizes) +
                           wm_fmax(report->rounding, a->float32_error) * sqrt(squares) +
                           a->float32_bias * a->float32_error * sizes;
}
