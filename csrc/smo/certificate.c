/* The intercepts, and the primal and dual objectives whose gap bounds the solution's error. */
#include "smo/smo.h"

typedef struct {
    int group;
    double bound, value;
    double score; /* target - Kc, less the tube */
    double fit;   /* Kc */
} variable;

/* The i-th variable in order of position. */
WM_INLINE variable variable_at(const wm_smo *smo, int64_t i) {
    const int shift = smo->settings->width - 1;
    const int64_t p = i >> shift, index = smo->index[p], v = (index << shift) + (i & shift);
    const double bound = smo->problem->bounds[v], residual = smo->residual[p];
    return (variable){wm_group_of(smo, v), bound, smo->problem->solution[v],
                      residual + wm_tube_offset(smo, bound),
                      smo->problem->targets[index] - residual};
}

static int64_t n_variables(const wm_smo *smo) { return smo->n * smo->settings->width; }

/* The intercept that minimises the primal. */
static double best_intercept(wm_smo *smo, int g) {
    const wm_group *group = &smo->groups[g];
    int64_t n = 0;
    double slope = 0;
    for (int64_t i = 0; i < n_variables(smo); i++) {
        const variable v = variable_at(smo, i);
        if (v.group != g || v.bound == 0) continue;
        if (isinf(v.bound)) {
            /* A hard margin: keep every row on its side, or come as close to that as can be. */
            if (smo->n_groups == 2) return g == 0 ? group->top : group->bottom;
            return (group->top + group->bottom) / 2;
        }
        slope += v.value - wm_fmax(v.bound, 0);
        smo->keyed[n++] = (wm_keyed){v.score, .weight = fabs(v.bound)};
    }
    return wm_minimise_kinks(smo->keyed, n, slope, 0);
}

/* For targets of +-1: the least primal over all multiples of (w, b). */
static double rescaled_primal(wm_smo *smo, double intercept) {
    int64_t n = 0;
    double slope = 0;
    for (int64_t i = 0; i < n_variables(smo); i++) {
        const variable v = variable_at(smo, i);
        const double weight = v.bound * (v.fit + intercept);
        if (weight > 0) smo->keyed[n++] = (wm_keyed){-fabs(v.bound) / weight, .weight = weight};
        else slope += weight;
    }
    /* Solved for -t, so that the rows beyond the margin add no rounding error to the slope. */
    const double t = wm_fmax(-wm_minimise_kinks(smo->keyed, n, slope, smo->norm2), 0);
    double primal = t * t * smo->norm2 / 2;
    for (int64_t i = 0; i < n_variables(smo); i++) {
        const variable v = variable_at(smo, i);
        primal += wm_fmax(fabs(v.bound) - t * v.bound * (v.fit + intercept), 0);
    }
    return primal;
}

void wm_smo_certify(wm_smo *smo) {
    wm_smo_report *report = &smo->problem->report;
    report->intercepts[0] = best_intercept(smo, 0);
    report->intercepts[1] = smo->n_groups == 2 ? best_intercept(smo, 1) : report->intercepts[0];
    report->norm2 = smo->norm2 = wm_norm2(smo);
    report->violation = smo->violation;

    /* The gap is summed row by row, from terms that are never negative, so nothing cancels. */
    double linear = 0, gap = 0, sizes = 0, squares = 0, free_bounds = 0;
    for (int64_t i = 0; i < n_variables(smo); i++) {
        const variable v = variable_at(smo, i);
        const double miss = v.score - report->intercepts[v.group];
        gap += (isinf(v.bound) ? 0 : wm_fmax(v.bound * miss, 0)) - v.value * miss;
        linear += v.value * (v.score + v.fit);
        sizes += fabs(v.value);
        squares += v.value * v.value;
        if (wm_is_free(v.value, v.bound)) free_bounds += fabs(v.bound);
    }
    report->dual = linear - smo->norm2 / 2;
    report->primal = report->dual + gap;
    if (smo->settings->rescale && smo->norm2 > 0) {
        report->primal = wm_fmin(rescaled_primal(smo, report->intercepts[0]), report->primal);
    }
    /* Errors shift the free rows' losses outright, and the rest of the objective at random, except
     * for the part of them that leans with the coefficients. */
    report->gap_rounding = report->rounding * wm_fmin(free_bounds, 2 * sizes) +
                           wm_fmax(report->rounding, smo->coarse_error) * sqrt(squares) +
                           smo->coarse_lean * smo->coarse_error * sizes;
}
