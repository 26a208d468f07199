/* For the model t Kc + b and the multipliers s c, the primal objective less the dual is
 *
 *     the sum over variables of (max(bound miss, 0) - s value miss)
 *         + (t - s)^2 c'Kc / 2 + (1 - s) (the sum over groups of sum b),
 *
 * where miss = target - tube - t Kc - b. No term is negative, so nothing cancels, and a variable
 * whose miss has the right sign adds exactly 0. Each term is convex in its miss, so its worst case
 * lies at one end of the interval that rounding allows. docs/certificate.md derives it for t = s
 * = 1. */
#include "smo/certificate.h"

/* Coefficients are halved at most so often in search of a model that beats the constant one. */
#define MOST_HALVINGS 200
#define ROWS_FOR_AN_INTERCEPT 64

typedef struct {
    int group;
    double bound, value;
    double score; /* target - Kc, less the tube */
    double fit;   /* Kc */
    double error; /* of both */
} variable;

typedef struct {
    const wm_gradient *gradient;
    const wm_kkt *kkt;
    const wm_accuracy *accuracy;
    wm_keyed *keyed;
    int64_t n_variables;
    double linear;      /* the dual's linear term */
    double norm2_error; /* in the worst case */
    bool hard;          /* some bound is infinite */
} evidence;

typedef struct {
    double t, s, b[2];
    double dual, gap, worst_gap;
} candidate;

/* The i-th variable in order of position. */
WM_INLINE variable variable_at(const evidence *e, int64_t i) {
    const wm_gradient *g = e->gradient;
    const wm_smo_problem *problem = g->problem;
    const int64_t p = wm_index_of(problem, i), index = g->index[p];
    const int64_t v = i + (index - p) * problem->width;
    return (variable){wm_group_of(problem, v),
                      problem->bounds[v],
                      problem->solution[v],
                      g->residual[p] + wm_tube_offset(problem, v),
                      problem->targets[index] - g->residual[p],
                      e->accuracy->error[index]};
}

/* For a small t it reads the target itself, because score + fit would cancel. */
WM_INLINE double score_at(const evidence *e, int64_t i, const variable *v, double t) {
    if (t > 0.5) return v->score + (1 - t) * v->fit;
    const wm_smo_problem *problem = e->gradient->problem;
    const double target = problem->targets[e->gradient->index[wm_index_of(problem, i)]];
    return target - copysign(problem->epsilon, v->bound) - t * v->fit;
}

/* The intercept that minimises the primal of t Kc. */
static double best_intercept(const evidence *e, int group, double t) {
    /* A hard margin: keep every row on its side, or come as close to that as can be. */
    if (e->hard && e->gradient->problem->n_groups == 2) return group ? e->kkt->M[1] : e->kkt->m[0];
    if (e->hard) return (e->kkt->m[0] + e->kkt->M[0]) / 2;
    int64_t n = 0;
    double slope = 0;
    for (int64_t i = 0; i < e->n_variables; i++) {
        const variable v = variable_at(e, i);
        if (v.group != group || v.bound == 0) continue;
        slope += v.value - wm_fmax(v.bound, 0);
        e->keyed[n++] = (wm_keyed){score_at(e, i, &v, t), .weight = fabs(v.bound)};
    }
    const double b = wm_minimise_kinks(e->keyed, n, slope, 0);
    /* Where the primal is flat to within rounding, the optimality conditions may be narrower. */
    const double m = e->kkt->m[group], M = e->kkt->M[group];
    return t == 1 ? wm_fclip(b, wm_fmin(m, M), wm_fmax(m, M)) : b;
}

WM_INLINE double gap_term(const variable *v, double s, double miss) {
    return (isinf(v->bound) ? 0 : wm_fmax(v->bound * miss, 0)) - s * v->value * miss;
}

static candidate assess(const evidence *e, double t, double s, double b0, double b1) {
    const double norm2 = e->gradient->norm2, *sums = e->gradient->problem->sums;
    candidate c = {t, s, {b0, b1}, s * e->linear - s * s * norm2 / 2};
    c.gap = (t - s) * (t - s) * norm2 / 2 + (1 - s) * (sums[0] * b0 + sums[1] * b1);
    c.worst_gap = c.gap + (t - s) * (t - s) * e->norm2_error / 2;
    for (int64_t i = 0; i < e->n_variables; i++) {
        const variable v = variable_at(e, i);
        const double miss = score_at(e, i, &v, t) - c.b[v.group], error = t * v.error;
        c.gap += gap_term(&v, s, miss);
        c.worst_gap += wm_fmax(gap_term(&v, s, miss - error), gap_term(&v, s, miss + error));
    }
    return c;
}

/* The model whose coefficients are s c, with its best intercepts. */
static candidate scaled_by(const evidence *e, double s) {
    const double b = best_intercept(e, 0, s);
    return assess(e, s, s, b, e->gradient->problem->n_groups == 2 ? best_intercept(e, 1, s) : b);
}

static double worst_primal(const evidence *e, const candidate *c) {
    return c->dual + c->worst_gap + c->s * c->s * e->norm2_error / 2;
}

/* The solver lowers only the dual, so the primal of a model that stopped early can exceed that of
 * the constant model. Then this halves the coefficients while that helps, and counts how often. */
static int retreat(const evidence *e, candidate *model) {
    const candidate constant = scaled_by(e, 0);
    if (worst_primal(e, model) <= constant.gap) return 0;
    int halvings = 0;
    while (halvings < MOST_HALVINGS) {
        const candidate half = scaled_by(e, model->s / 2);
        if (!(worst_primal(e, &half) < worst_primal(e, model) * (1 - 1e-12))) break;
        *model = half;
        halvings++;
    }
    return halvings;
}

/* Of two candidates with the same multipliers, whose worst gaps therefore both hold. */
static candidate better(candidate a, candidate b) {
    a.worst_gap = b.worst_gap = wm_fmin(a.worst_gap, b.worst_gap);
    return b.gap < a.gap ? b : a;
}

/* For targets of +-1: the multiple of the model's (w, b) that has the least primal. */
static candidate best_multiple(const evidence *e, const candidate *model, double doubt) {
    int64_t n = 0;
    double slope = 0;
    for (int64_t i = 0; i < e->n_variables; i++) {
        const variable v = variable_at(e, i);
        const double weight = v.bound * (model->t * v.fit + model->b[0]);
        if (weight > 0) e->keyed[n++] = (wm_keyed){-fabs(v.bound) / weight, .weight = weight};
        else slope += weight;
    }
    /* Solved for -k, so that the rows beyond the margin add no rounding error to the slope. */
    const double curvature = model->t * model->t * e->gradient->norm2;
    const double k = wm_fmax(-wm_minimise_kinks(e->keyed, n, slope, curvature), 0);
    const candidate best = assess(e, k * model->t, model->s, k * model->b[0], k * model->b[0]);
    /* At a huge C, rounding may cost far less at a multiple that takes every row off the margin. */
    if (best.worst_gap - best.gap < 1e-6 * fabs(best.dual)) return best;
    const double clear = k * (1 + 4 * k * doubt), b = clear * model->b[0];
    return better(best, assess(e, clear * model->t, model->s, b, b));
}

void wm_smo_certify(const wm_gradient *g, const wm_kkt *kkt, const wm_accuracy *a,
                    wm_keyed *keyed) {
    const wm_smo_problem *problem = g->problem;
    wm_smo_report *report = &g->problem->report;
    evidence e = {g, kkt, a, keyed, g->n * problem->width};
    for (int64_t i = 0; i < e.n_variables; i++) {
        const variable v = variable_at(&e, i);
        e.linear += v.value * score_at(&e, i, &v, 0);
        e.norm2_error += fabs(v.value) * v.error;
        e.hard |= isinf(v.bound) != 0;
    }
    candidate model = scaled_by(&e, 1);
    const bool starts_constant = (problem->rescale || problem->width == 2) && !e.hard;
    report->halvings = starts_constant && report->outcome != WM_CONVERGED ? retreat(&e, &model) : 0;
    report->intercepts[0] = model.b[0];
    report->intercepts[1] = model.b[1];
    report->norm2 = model.s * model.s * g->norm2;
    report->rounding = model.s * wm_largest_doubt(a, g, kkt);
    report->violation = kkt->violation;
    if (problem->rescale && g->norm2 > 0)
        model = better(model, best_multiple(&e, &model, report->rounding));
    report->dual = model.dual;
    report->primal = model.dual + model.gap;

    /* The gap is reported as a fraction of the primal, whose true size may be smaller. It also
     * covers the error of the reported primal itself. */
    const double dual_error = model.s * model.s * e.norm2_error / 2, size = fabs(report->primal);
    const double least =
        wm_fmax(model.dual - dual_error, size - dual_error - (model.worst_gap - model.gap));
    const double stretch = least >= size ? 1 : least > 0 ? size / least : INFINITY;
    report->gap_rounding =
        isinf(stretch) ? INFINITY : wm_fmax(model.worst_gap * stretch - model.gap, 0) + dual_error;
}

/* The mean score of a few of a group's free variables, or if it has none, of its non-zero ones. */
static double estimate_intercept(wm_gradient *g, wm_terms support, int group) {
    const wm_smo_problem *problem = g->problem;
    int64_t positions[ROWS_FOR_AN_INTERCEPT], rows[ROWS_FOR_AN_INTERCEPT], n = 0;
    double residuals[ROWS_FOR_AN_INTERCEPT], sum = 0;
    for (int only_free = 1; only_free >= 0 && n == 0; only_free--) {
        for (int64_t v = 0; v < wm_n_variables(problem) && n < ROWS_FOR_AN_INTERCEPT; v++) {
            if (wm_group_of(problem, v) != group || problem->solution[v] == 0) continue;
            if (only_free && !wm_variable_is_free(problem, v)) continue;
            sum += wm_tube_offset(problem, v);
            positions[n++] = wm_position_of(g, v);
        }
    }
    wm_exact_residuals(g, support, false, positions, n, rows, residuals);
    for (int64_t i = 0; i < n; i++) sum += residuals[i];
    return sum / (double)wm_max(n, 1);
}

void wm_smo_estimate(wm_gradient *g, wm_term *items) {
    const wm_terms support = wm_list_support(g->problem, items);
    wm_smo_report *report = &g->problem->report;
    report->intercepts[0] = report->intercepts[1] = estimate_intercept(g, support, 0);
    if (g->problem->n_groups == 2) report->intercepts[1] = estimate_intercept(g, support, 1);
    report->norm2 = g->norm2;
    report->primal = report->violation = INFINITY;
    report->dual = -INFINITY;
}
