/* The duality gap, and the decision to stop.
 *
 * For feasible alphas with v = X'alpha, the gap of the L2 problem is norm(w - v)^2 / 2 plus each
 * row's mismatch between its alpha and its margin. The mismatch costs one pass and comes first.
 */
#include "linear/fit.h"

/* A better intercept can still take this much off the mismatch. */
#define MISMATCH_ALLOWED 1.2

static double penalty_of(const wm_fit *fit, const double *w) {
    if (!fit->settings->l1) return wm_penalised_dot(fit, w, w) / 2;
    double total = 0;
    for (int64_t j = 0; j < fit->n_cols + !fit->settings->free_intercept; j++) total += fabs(w[j]);
    return total;
}

/* A free intercept needs alphas that sum to zero: scale down the heavier side. */
static void balance(const double alphas[2], double scales[2]) {
    const int heavier = alphas[1] > alphas[0];
    if (alphas[heavier] > 0) scales[heavier] = alphas[!heavier] / alphas[heavier];
}

/* The L1 dual needs abs(v) <= 1. */
static bool scale_into_box(wm_fit *fit, wm_pass *pass) {
    double largest = 1;
    for (int64_t j = 0; j < fit->n_cols + !fit->settings->free_intercept; j++) {
        largest = wm_fmax(largest, fabs(fit->v[j]));
    }
    pass->request = (wm_request){WM_ADJUST | WM_ASSESS, .scales = {1 / largest, 1 / largest}};
    return largest == 1 || wm_ask(fit, pass);
}

/* An estimate of the rounding error in the gap: from its sums, from the intercept times what is
 * left of the alphas' sum, and from the cancellation in v. */
static double rounding_of(const wm_fit *fit, const wm_loss_sums *sums, double primal) {
    const double intercept = fabs(fit->settings->bias * fit->w[fit->n_cols]);
    const double margin = sqrt(wm_penalised_dot(fit, fit->w, fit->w) * fit->norm2 / fit->n_rows);
    return DBL_EPSILON * (16 * primal + (sums->alphas[0] + sums->alphas[1]) * (intercept + margin));
}

bool wm_certify(wm_fit *fit, bool thorough) {
    const wm_linear_settings *settings = fit->settings;
    wm_pass pass = {{WM_MEASURE | WM_ASSESS}, .input = fit->w, .vector = fit->v};
    const wm_loss_sums *sums = &pass.totals.sums;
    if (!wm_ask(fit, &pass)) return true;
    const double penalty = penalty_of(fit, fit->w);
    fit->travel = sqrt(pass.totals.travel2 / (fit->n_rows * (double)settings->n_outputs));
    fit->scale = penalty + sums->capped_loss + DBL_MIN;
    fit->error = sums->mismatch / fit->scale;
    const double violators = sums->violators;
    const bool rows_agree =
        violators == 0 && sums->mismatch <= MISMATCH_ALLOWED * settings->tol * fit->scale +
                                                rounding_of(fit, sums, penalty + sums->loss);
    if (!rows_agree && !thorough) return false;

    pass.request = (wm_request){WM_ADJUST | WM_ASSESS | WM_COMBINE, .scales = {1, 1}};
    if (settings->free_intercept && settings->n_outputs > 1) {
        wm_balance_classes(fit->block);
    } else if (settings->free_intercept) {
        balance(sums->alphas, pass.request.scales);
        pass.request.shift = wm_best_shift(fit);
        fit->w[fit->n_cols] += pass.request.shift;
    }
    const double trimmed = 1 - pass.request.scales[0] * pass.request.scales[1];
    WM_ZERO(fit->v, fit->size);
    if (!wm_ask(fit, &pass) || (settings->l1 && !scale_into_box(fit, &pass))) return true;

    const double primal = penalty + sums->loss, rounding = rounding_of(fit, sums, primal);
    const double dual = sums->dual - (settings->l1 ? 0 : penalty_of(fit, fit->v));
    fit->report->primal = primal;
    fit->report->dual = wm_fmin(primal, dual) - rounding;
    /* One wild target can make any gap look small, so it must also be small against the capped
     * objective. What trimming that row's alpha cost does not count there. */
    const double wild = sums->loss - sums->capped_loss;
    const double excused = wild * (fit->loss.shape.squared ? trimmed * trimmed : trimmed);
    const double gap = primal - fit->report->dual;
    fit->error = wm_fmax(gap / (primal + DBL_MIN), (gap - excused - 2 * rounding) / fit->scale);
    if (violators > 0) return false;
    if (fit->error <= settings->tol) fit->report->outcome = WM_CONVERGED;
    else if (gap <= 2 * rounding && rounding > settings->tol * primal)
        fit->report->outcome = WM_ROUNDING_LIMIT;
    else return false;
    return true;
}
