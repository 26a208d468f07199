/* The L1 penalty with the squared hinge, on wide data that a large C nearly separates.
 *
 * That problem is close to a linear program. Its alphas are 2C times shortfalls that are near zero,
 * so proximal Newton must find the margins to many more digits than the gap needs. Here the alphas
 * are multipliers, kept apart from the margins (Yen, Zhong, Hsieh, Ravikumar and Dhillon, 2015).
 * Each sweep of coordinate descent works on the easier problem whose betas are
 *
 *     max(0, (1 - rate) * the last beta + rate * 2 * (1 - y f)),
 *
 * and those then become the last betas. A row's rate is what caps its cost at a common value, as
 * the alphas of separated rows do not grow with their costs. This is ADMM with a block for each
 * coefficient, which needs a random order to be stable (Sun, Luo and Ye, 2015). A round of sweeps
 * has a fixed working set.
 */
#include "base/system.h"
#include "linear/certificate.h"
#include "linear/lasso.h"

/* By the lasso's rows. The last two are multiplied by the first, as the rows of A are. */
typedef struct {
    double *scales, *rates, *shortfalls;
    double *pulls; /* what the last beta adds to the shortfall */
} row_state;

double wm_mean_shortfall(const wm_fit *fit) {
    const wm_loss_rows all = fit->block->all;
    double alphas = 0, costs = DBL_MIN;
    for (int64_t i = 0; i < fit->block->counts->all; i++) {
        alphas += all.cost[i] * fabs(all.beta[i]);
        costs += all.beta[i] != 0 ? all.cost[i] : 0;
    }
    return alphas / costs / 2;
}

/* Stretching a long w moves the margins very little, so single coordinates are slow to find its
 * length, and the multipliers then swing. This takes a Newton step in that direction. */
static void stretch(const wm_lasso *lasso, row_state rows) {
    wm_coordinate *first = lasso->coordinates, *end = first + lasso->n;
    double slope = 0, curvature = DBL_MIN;
    for (const wm_coordinate *c = first; c < end; c++) slope -= c->weight * fabs(c->z);
    for (int64_t i = 0; i < lasso->length; i++) {
        const double excess = rows.shortfalls[i] + rows.pulls[i];
        const double margin = excess > 0 ? rows.scales[i] - rows.shortfalls[i] : 0;
        slope += excess * margin, curvature += margin * margin;
    }
    const double step = wm_fclip(slope / curvature, -MOST_STRETCH, MOST_STRETCH);
    for (wm_coordinate *c = first; c < end; c++) c->z *= 1 + step;
    for (int64_t i = 0; i < lasso->length; i++)
        rows.shortfalls[i] -= step * (rows.scales[i] - rows.shortfalls[i]);
}

static void sweep(wm_lasso *lasso, row_state rows) {
    for (int64_t i = 0; i < lasso->length; i++) {
        lasso->image[i] = -wm_fmax(rows.shortfalls[i] + rows.pulls[i], 0);
        rows.shortfalls[i] += lasso->image[i];
    }
    wm_sweep_lasso(lasso);
    wm_add(rows.shortfalls, -1, lasso->image, lasso->length);
    stretch(lasso, rows);
}

/* Takes the lasso's rows and coefficients from the fit, and puts their new values back. */
static void run_round(wm_lasso *lasso, wm_fit *fit, double *memory, double most_cost, int sweeps) {
    const wm_loss_rows all = fit->block->all;
    /* The limits are the shortfalls already, and the slacks are not in use. */
    const row_state rows = {memory, memory + lasso->length, lasso->limits, lasso->slacks};
    for (int64_t i = 0; i < lasso->length; i++) {
        const double cost = all.cost[lasso->rows[i]], capped = wm_fmin(cost, most_cost);
        rows.scales[i] = sqrt(2 * capped), rows.rates[i] = capped / cost;
        rows.pulls[i] = rows.scales[i] * fabs(all.beta[lasso->rows[i]]) / 2 / rows.rates[i];
    }
    for (wm_coordinate *c = lasso->coordinates; c < lasso->coordinates + lasso->n; c++)
        c->gradient = 0, c->diagonal = wm_fmax(c->diagonal, 1e-100);
    for (int done = 0; done < sweeps && wm_in_time(fit); done++) {
        for (int64_t i = 0; i < lasso->length; i++) rows.pulls[i] *= 1 - rows.rates[i];
        sweep(lasso, rows);
        for (int64_t i = 0; i < lasso->length; i++)
            rows.pulls[i] = wm_fmax(rows.shortfalls[i] + rows.pulls[i], 0);
    }
    for (int64_t i = 0; i < lasso->length; i++) {
        const double size = 2 * rows.rates[i] * rows.pulls[i] / rows.scales[i];
        all.beta[lasso->rows[i]] = all.target[lasso->rows[i]] * size;
    }
    for (int64_t j = 0; j < lasso->n; j++) fit->w[lasso->chosen[j]] = lasso->coordinates[j].z;
}

/* A row that is left out as soon as it is clear of the margin comes back far inside it. */
static void renew_stays(const wm_lasso *lasso) {
    const wm_loss_rows all = lasso->fit->block->all;
    for (int64_t i = 0; i < lasso->fit->block->counts->all; i++) {
        if (all.beta[i] != 0 || all.target[i] * all.margin[i] < 1) lasso->stays[i] = STAY_ROUNDS;
        else lasso->stays[i] -= lasso->stays[i] > 0;
    }
}

/* A higher rate brings the betas to the margins sooner, which lowers the rows' part of the gap. It
 * makes v noisier, which raises the penalty's part. */
static double next_rate(double rate, double of_rows, double of_penalty) {
    const double weighed = wm_fmax(of_rows, sqrt(fabs(of_rows) * SMALL_ROW_GAPS));
    const double ratio = RATE_BALANCE * weighed / wm_fclip(of_penalty, DBL_MIN, 1);
    return wm_fmin(rate * pow(wm_fclip(ratio, RATE_RATIOS[0], RATE_RATIOS[1]), RATE_GAIN), 1);
}

bool wm_solve_by_multipliers(wm_lasso *lasso, wm_fit *fit, double weight) {
    double *memory = WM_NEW(fit->arena, double, 2 * fit->block->counts->all);
    wm_pass pass = {{.stages = WM_RESCALE, .scales = {1 / weight, 1 / weight}},
                    .input = fit->w,
                    .vector = fit->v};
    if (!wm_allocated(fit->worker, fit->arena) || !wm_ask(fit, &pass)) return true;
    pass.request.stages = WM_MARGINS | WM_EVALUATE | WM_COMBINE;
    double rate = FIRST_RATE * wm_mean_shortfall(fit), least_error = INFINITY, band = 0;
    double sweeps = ROUND_SWEEPS[0];
    for (int idle = 0; wm_may_go_on(fit); idle++) {
        WM_ZERO(fit->v, fit->size);
        if (!wm_ask(fit, &pass)) return true;
        const wm_l1_estimate found = wm_estimate_l1_gap(fit, 1, pass.totals.sums.loss);
        const double of_rows = pass.totals.sums.row_gaps / found.objective;
        const double error = found.error + of_rows;
        if (error <= fit->settings->tol && wm_certify(fit, false)) return true;
        wm_report_progress(fit->worker, 1, error, fit->settings->tol);
        if (error < GAP_PROGRESS * least_error) least_error = error, idle = 0;
        /* Newton's active-set method ends a small problem exactly. But its alphas would lose most
         * of what has been gained on a large one. */
        if (error < NEAR_OPTIMUM && lasso->n <= LARGEST_HESSIAN) return false;
        if (idle > IDLE_MULTIPLIER_ROUNDS) {
            if (!(least_error < NEAR_OPTIMUM)) return false;
            fit->report->outcome = WM_STALLED;
            break;
        }
        rate = next_rate(rate, of_rows, found.error);
        band = wm_fmax(L1_BAND * sqrt(pass.totals.margin_change2 / fit->n_rows), band / 2);
        renew_stays(lasso);
        const double most_cost = rate * fit->cost / fit->n_rows;
        if (!wm_choose_coordinates(lasso, 1) || !wm_gather_columns(lasso, band, most_cost))
            return true;
        WM_TIMED(fit->report->work.direction_seconds,
                 run_round(lasso, fit, memory, most_cost, (int)sweeps));
        fit->report->work.newton_steps++;
        sweeps = wm_fmin(SWEEPS_GROWTH * sweeps, ROUND_SWEEPS[1]);
    }
    wm_certify(fit, true);
    return true;
}
