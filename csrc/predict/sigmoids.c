/* Platt scaling: for each binary problem, the slope and offset that turn its decision values into
 * log-odds. It minimises the weighted log loss against slightly softened labels.
 *
 * Platt, "Probabilistic outputs for support vector machines", 1999, with the Newton method of Lin,
 * Lin and Weng, 2007. A negative slope is replaced by zero, so that classes are never reversed. */
#include "base/team.h"

#define MOST_STEPS 100
#define CYCLES_PER_VALUE 400 /* over all steps */

typedef struct {
    const double *values, *weights;
    const int64_t *class_ends;
    int64_t n_classes, n_columns, n_problems;
    bool one_vs_one;
    double *sigmoids;
} table;

typedef struct {
    double x, weight, target;
} point;

/* The loss at a slope and an offset, with its gradient and Hessian in that order of the two. */
typedef struct {
    double slope, offset, loss, gradient[2], hessian[3];
} trial;

static trial evaluate(const point *points, int64_t n, double slope, double offset) {
    trial t = {slope, offset};
    for (const point *p = points; p < points + n; p++) {
        const double z = slope * p->x + offset, e = exp(-fabs(z)), larger = 1 / (1 + e);
        const double error = p->weight * ((z > 0 ? larger : e * larger) - p->target);
        const double curvature = p->weight * e * larger * larger;
        t.loss += p->weight * (wm_fmax(z, 0) - p->target * z - log(larger));
        t.gradient[0] += error * p->x, t.gradient[1] += error;
        t.hessian[0] += curvature * p->x * p->x;
        t.hessian[1] += curvature * p->x, t.hessian[2] += curvature;
    }
    return t;
}

static trial minimise(const point *points, int64_t n, double offset) {
    trial best = evaluate(points, n, 0, offset);
    for (int step = 0; step < MOST_STEPS; step++) {
        const double *g = best.gradient, b = best.hessian[1];
        const double a = best.hessian[0] + 1e-12, c = best.hessian[2] + 1e-12;
        const double to_slope = (b * g[1] - c * g[0]) / (a * c - b * b);
        const double to_offset = (b * g[0] - a * g[1]) / (a * c - b * b);
        const double promised = -(g[0] * to_slope + g[1] * to_offset);
        if (!(promised > 1e-12 * best.loss)) break;
        trial next;
        double length = 2;
        do {
            if ((length /= 2) < 1e-12) return best;
            next = evaluate(points, n, best.slope + length * to_slope,
                            best.offset + length * to_offset);
        } while (!(next.loss <= best.loss - 1e-4 * length * promised));
        best = next;
    }
    return best;
}

/* The first n_positive points are the positive side. Both sides have some. */
static void fit_sigmoid(point *points, int64_t n_positive, int64_t n, double *slope,
                        double *offset) {
    double sides[2] = {0}, middle = 0, unit = 0;
    for (int64_t i = 0; i < n; i++) sides[i < n_positive] += points[i].weight;
    const double mean_weight = (sides[0] + sides[1]) / (double)n;
    const double below = sides[0] / mean_weight, above = sides[1] / mean_weight;
    const double targets[2] = {1 / (below + 2), 1 - 1 / (above + 2)};
    for (int64_t i = 0; i < n; i++) {
        points[i].weight /= mean_weight, points[i].target = targets[i < n_positive];
        middle += points[i].weight * points[i].x / (double)n;
    }
    const double fraction = (below * targets[0] + above * targets[1]) / (double)n;
    *offset = log(fraction) - log1p(-fraction);

    /* Newton's method works on values within [-1, 1], whatever their scale. */
    for (int64_t i = 0; i < n; i++) unit = wm_fmax(unit, fabs(points[i].x - middle));
    if (unit <= 1e-12 * fabs(middle)) return;
    for (int64_t i = 0; i < n; i++) points[i].x = (points[i].x - middle) / unit;
    const trial best = minimise(points, n, *offset);
    if (best.slope > 0) *slope = best.slope / unit, *offset = best.offset - *slope * middle;
}

/* Appends one column of the classes first .. end - 1, and returns the new number of points. */
static int64_t gather(const table *t, int64_t first, int64_t end, int64_t column, point *points,
                      int64_t n) {
    const int64_t last = end ? t->class_ends[end - 1] : 0;
    for (int64_t row = first ? t->class_ends[first - 1] : 0; row < last; row++) {
        if (t->weights[row] > 0)
            points[n++] = (point){t->values[row * t->n_columns + column], t->weights[row]};
    }
    return n;
}

/* Fits the problems in which a class is the positive side. */
static void fit_class(void *context, int64_t own, wm_worker *worker) {
    const table *t = context;
    const int64_t k = t->n_classes;
    point *points = wm_scratch(worker, WM_SCRATCH_ROWS, t->class_ends[k - 1] * sizeof(point));
    const int64_t count = t->one_vs_one ? k - 1 - own : k > 2 || own == 1;
    for (int64_t i = 0; points && i < count && !wm_stopped(worker); i++) {
        const int64_t column = t->one_vs_one ? own + i : own * (k > 2), other = column + 1;
        const int64_t problem = t->one_vs_one ? own * (2 * k - own - 1) / 2 + i : column;
        const int64_t n_positive = gather(t, own, own + 1, column, points, 0);
        const int64_t n = t->one_vs_one ? gather(t, other, other + 1, own, points, n_positive)
                                        : gather(t, own + 1, k, column, points,
                                                 gather(t, 0, own, column, points, n_positive));
        double *slope = t->sigmoids + problem, *offset = slope + t->n_problems;
        *slope = *offset = 0;
        if (n_positive > 0 && n > n_positive) fit_sigmoid(points, n_positive, n, slope, offset);
    }
}

wm_status wm_fit_sigmoids(const double *values, int64_t n_columns, const double *weights,
                          const int64_t *class_ends, int64_t n_classes, const wm_control *control,
                          double *sigmoids) {
    const bool one_vs_one = n_classes > 2 && n_columns < n_classes;
    const int64_t n_problems = one_vs_one ? n_classes * (n_classes - 1) / 2 : n_columns;
    table t = {values, weights, class_ends, n_classes, n_columns, n_problems, one_vs_one, sigmoids};
    const double n_values = (double)class_ends[n_classes - 1] * (double)n_columns;
    const wm_control limited = wm_control_for(control, n_values * CYCLES_PER_VALUE);
    return wm_run_tasks(&limited, limited.threads, n_classes, fit_class, &t);
}
