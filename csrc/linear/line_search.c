#include "linear/line_search.h"

#define MOST_PROBES 60
/* A step will do once the derivative is down to this fraction, before the minimum or past it. */
#define SHORT_ALLOWED 0.1
#define LONG_ALLOWED 0.05
/* A cluster is asked about a whole ladder of steps at once, since each question is slow. */
#define RUNG_RATIO 0.75

typedef struct {
    double step, derivative;
} point;

/* From the left, so that a step which zeroes a coefficient counts as arriving there. */
static double l1_derivative(const wm_fit *fit, const double *direction, double step) {
    double total = 0;
    for (int64_t j = 0; j < fit->n_cols + !fit->settings->free_intercept; j++) {
        const double p = direction[j];
        total += (fit->w[j] + step * p) * p > 0 ? fabs(p) : -fabs(p);
    }
    return total;
}

static double secant(point low, point high) {
    return low.step + (high.step - low.step) * low.derivative / (low.derivative - high.derivative);
}

static void propose(wm_request *request, bool ladder, double step) {
    request->n_steps = ladder ? WM_MOST_STEPS : 1;
    request->steps[0] = step;
    for (int64_t s = 1; s < request->n_steps; s++) {
        request->steps[s] = step * pow(RUNG_RATIO, (double)(s < 3 ? -s : s - 2));
    }
}

double wm_search_line(wm_fit *fit, const wm_request *rule, const double *anchored,
                      const double *direction, double descent) {
    const bool l1 = fit->settings->l1, ladder = !fit->block;
    double along = l1 ? 0 : wm_penalised_dot(fit, fit->w, direction);
    if (rule->pull > 0) along -= wm_dot(anchored, direction, fit->size);
    const double length2 = l1 ? 0 : wm_penalised_dot(fit, direction, direction);
    wm_pass pass = {*rule, .input = direction};
    point low = {0, descent}, high = {INFINITY, INFINITY};
    double next = 1;
    for (int probes = 0; probes < MOST_PROBES; probes++) {
        pass.request.stages = probes ? WM_PROBE : WM_DIRECT | WM_PROBE;
        propose(&pass.request, ladder, next);
        if (!wm_ask(fit, &pass)) return 0;
        for (int64_t s = 0; s < pass.request.n_steps; s++) {
            const double step = pass.request.steps[s], *line = pass.totals.line[s];
            if (step <= low.step || step >= high.step) continue;
            const double derivative =
                (l1 ? l1_derivative(fit, direction, step) : along + step * length2) - line[0];
            if (derivative <= -LONG_ALLOWED * descent &&
                (derivative >= SHORT_ALLOWED * descent || (l1 && step == 1))) {
                return step;
            }
            *(derivative < 0 ? &low : &high) = (point){step, derivative};
            next = step - derivative / (length2 + rule->slope * line[1]);
        }
        if (isinf(high.step)) {
            next = wm_fclip(next, 1.1 * low.step, 100 * low.step);
        } else if (low.step >= (ladder ? 0.99 * RUNG_RATIO : 0.99) * high.step) {
            return isfinite(high.derivative) ? secant(low, high) : low.step;
        } else {
            if (!(low.step < next && next < high.step)) next = secant(low, high);
            /* Now and then bisect, in case those steps only creep. */
            if (probes % 4 == 3 || !(low.step < next && next < high.step)) {
                next = low.step > 0 ? sqrt(low.step * high.step) : high.step / 16;
            }
        }
    }
    return low.step;
}
