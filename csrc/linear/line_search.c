/* Along a line the objective is convex, so its derivative rises. We seek its zero by Newton's
 * method inside a bracket. A trial needs only the rows' margins and their changes, and does not
 * read X. */
#include "base/system.h"
#include "linear/system.h"

typedef struct {
    double step, derivative;
} point;

/* The L1 norm's derivative from the left, so that a step which just zeroes a coefficient is
 * accepted. */
static double l1_derivative(const wm_fit *fit, const double *direction, double step) {
    double total = 0;
    for (int64_t j = 0; j < fit->n_penalised; j++) {
        const double p = direction[j];
        total += (fit->w[j] + step * p) * p > 0 ? fabs(p) : -fabs(p);
    }
    return total;
}

static double secant(point low, point high) {
    return low.step + (high.step - low.step) * low.derivative / (low.derivative - high.derivative);
}

static void propose(wm_request *request, bool grid, double step) {
    request->n_steps = grid ? WM_MOST_STEPS : 1;
    request->steps[0] = step;
    for (int64_t s = 1; s < request->n_steps; s++) {
        request->steps[s] =
            step * pow(GRID_RATIO, s <= GRID_ABOVE ? (double)-s : (double)s - GRID_ABOVE);
    }
}

static double search(const wm_system *system, double descent) {
    wm_fit *fit = system->fit;
    const double *direction = system->direction;
    const bool l1 = fit->settings->l1, grid = !fit->block;
    double along = l1 ? 0 : wm_penalised_dot(fit, fit->w, direction);
    if (system->smoothing.prox_weight > 0) along -= wm_dot(system->center_v, direction, fit->size);
    const double length2 = l1 ? 0 : wm_penalised_dot(fit, direction, direction);
    wm_pass pass = {system->smoothing, .input = direction};
    point low = {0, descent}, high = {INFINITY, INFINITY};
    double next = 1;
    for (int trials = 0; trials < MOST_LINE_TRIALS; trials++) {
        pass.request.stages = trials ? WM_TRY_STEPS : WM_DIRECTION | WM_TRY_STEPS;
        propose(&pass.request, grid, next);
        if (!wm_ask(fit, &pass)) return 0;
        for (int64_t s = 0; s < pass.request.n_steps; s++) {
            const double step = pass.request.steps[s], *line = pass.totals.line[s];
            if (step <= low.step || step >= high.step) continue;
            const double derivative = (l1 ? system->l1_weight * l1_derivative(fit, direction, step)
                                          : along + step * length2) -
                                      line[0];
            if (derivative <= -LONG_ALLOWED * descent &&
                (derivative >= SHORT_ALLOWED * descent || (l1 && step == 1))) {
                return step;
            }
            *(derivative < 0 ? &low : &high) = (point){step, derivative};
            next = step - derivative / (length2 + system->smoothing.slope * line[1]);
        }
        if (isinf(high.step)) {
            next = wm_fclip(next, EXPANSION[0] * low.step, EXPANSION[1] * low.step);
        } else if (low.step >= TIGHT_BRACKET * (grid ? GRID_RATIO : 1) * high.step) {
            return isfinite(high.derivative) ? secant(low, high) : low.step;
        } else {
            if (!(low.step < next && next < high.step)) next = secant(low, high);
            /* Now and then bisect, in case those steps only creep. */
            if ((trials + 1) % BISECTION_PERIOD == 0 || !(low.step < next && next < high.step)) {
                next = low.step > 0 ? sqrt(low.step * high.step) : high.step / CONTRACTION;
            }
        }
    }
    return low.step;
}

double wm_search_line(const wm_system *system, double descent) {
    wm_fit *fit = system->fit;
    double step;
    WM_TIMED(fit->report->work.line_search_seconds, step = search(system, descent));
    if (step > 0) wm_add(fit->w, step, system->direction, fit->size);
    return step;
}
