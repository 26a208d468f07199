/* With any w, any feasible alphas and v = X'alpha, the duality gap of the L2 problem is
 *
 *     norm(w - v)^2 / 2 + sum_i cost_i (loss(f_i) + conjugate(-beta_i) + beta_i f_i).
 *
 * No term is negative (Fenchel and Young), and a row's term is zero just when its beta is optimal
 * for its margin f_i. The rows' terms need only the margins, so they come first: while they alone
 * exceed tol, the pass that sums v is saved.
 */
#include "linear/certificate.h"

#include "base/system.h"
#include "linear/intercept.h"

static double penalty_of(const wm_fit *fit, const double *w) {
    if (!fit->settings->l1) return wm_penalised_dot(fit, w, w) / 2;
    double total = 0;
    for (int64_t j = 0; j < fit->n_penalised; j++) total += fabs(w[j]);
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
    for (int64_t j = 0; j < fit->n_penalised; j++) {
        largest = wm_fmax(largest, fabs(fit->v[j]));
    }
    pass->request =
        (wm_request){.stages = WM_RESCALE | WM_EVALUATE, .scales = {1 / largest, 1 / largest}};
    return largest == 1 || wm_ask(fit, pass);
}

/* An estimate of the rounding error in the gap: from its sums, from the intercept times what is
 * left of the alphas' sum, and from the cancellation in v. */
static double rounding_of(const wm_fit *fit, const wm_loss_sums *sums, double primal) {
    const double intercept = fabs(fit->settings->bias * fit->w[fit->n_cols]);
    const double margin = sqrt(wm_penalised_dot(fit, fit->w, fit->w) * fit->norm2 / fit->n_rows);
    return DBL_EPSILON *
           (SUM_ROUNDING * primal + (sums->alphas[0] + sums->alphas[1]) * (intercept + margin));
}

static bool certify(wm_fit *fit, bool thorough) {
    const wm_linear_settings *settings = fit->settings;
    wm_pass pass = {{.stages = WM_MARGINS | WM_EVALUATE}, .input = fit->w, .vector = fit->v};
    const wm_loss_sums *sums = &pass.totals.sums;
    if (!wm_ask(fit, &pass)) return true;
    const double penalty = penalty_of(fit, fit->w);
    fit->margin_change =
        sqrt(pass.totals.margin_change2 / (fit->n_rows * (double)settings->n_outputs));
    fit->scale = penalty + sums->capped_loss + DBL_MIN;
    fit->error = sums->row_gaps / fit->scale;
    const double violators = sums->violators;
    const bool rows_agree =
        violators == 0 && sums->row_gaps <= ROW_GAPS_ALLOWED * settings->tol * fit->scale +
                                                rounding_of(fit, sums, penalty + sums->loss);
    if (!rows_agree && !thorough) return false;

    pass.request = (wm_request){.stages = WM_RESCALE | WM_EVALUATE | WM_COMBINE, .scales = {1, 1}};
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
    /* One outlying target can make any gap look small, so it must also be small against the
     * capped objective. What trimming that row's alpha cost does not count there. */
    const double beyond_cap = sums->loss - sums->capped_loss;
    const double excused = beyond_cap * (fit->loss.shape.squared ? trimmed * trimmed : trimmed);
    const double gap = primal - fit->report->dual;
    fit->error = wm_fmax(gap / (primal + DBL_MIN), (gap - excused - 2 * rounding) / fit->scale);
    if (violators > 0) return false;
    if (fit->error <= settings->tol) fit->report->outcome = WM_CONVERGED;
    else if (gap <= 2 * rounding && rounding > settings->tol * primal)
        fit->report->outcome = WM_ROUNDING_LIMIT;
    else return false;
    return true;
}

bool wm_certify(wm_fit *fit, bool thorough) {
    bool over;
    WM_TIMED(fit->report->work.certificate_seconds, over = certify(fit, thorough));
    return over;
}

bool wm_give_up(wm_fit *fit) {
    fit->report->outcome = WM_STALLED;
    wm_certify(fit, true);
    return fit->report->outcome != WM_STALLED;
}
