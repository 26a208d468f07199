/* With any w, any feasible alphas and v = X'alpha, the duality gap of the L2 problem is
 *
 *     norm(w - v)^2 / 2 + sum_i cost_i (loss(f_i) + conjugate(-beta_i) + beta_i f_i).
 *
 * With the L1 penalty, the first term is sum_j (abs(w_j) - w_j v_j). No term is negative (Fenchel
 * and Young), so nothing cancels, and a row's term is zero just when its beta is optimal for its
 * margin f_i. The rows' terms need only the margins, so they come first: while they alone exceed
 * tol, the pass that sums v is saved.
 *
 * The reported gap adds a worst-case bound on rounding, which docs/linear-solver.md derives.
 */
#include "linear/certificate.h"

#include "base/system.h"
#include "linear/intercept.h"

static double penalty_of(const wm_fit *fit) {
    if (!fit->settings->l1) return wm_penalised_dot(fit, fit->w, fit->w) / 2;
    double total = 0;
    for (int64_t j = 0; j < fit->n_penalised; j++) total += fabs(fit->w[j]);
    return total;
}

double wm_intercept_error(const wm_fit *fit) {
    const double *center = fit->problem->center;
    double worst = 0;
    for (const double *w = fit->w; w < fit->w + fit->size; w += fit->n_cols + 1) {
        double sizes = fabs(fit->settings->bias * w[fit->n_cols]);
        for (int64_t j = 0; center && j < fit->n_cols; j++) sizes += fabs(w[j] * center[j]);
        worst = wm_fmax(sizes, worst);
    }
    return DBL_EPSILON * (2 * worst + fabs(fit->problem->target_center) / 2);
}

/* Bounds on what rounding does. */
typedef struct {
    double doubt;   /* to the rows' terms of the gap, through their margins */
    double v_terms; /* the sum of abs(alpha_i) norm(x_i) */
    double v_error; /* to v, in norm, as a fraction of that */
} rounding;

/* For plain sums, in which n terms err by less than n DBL_EPSILON / 2 of their sizes. Sums over the
 * rows follow from the fit's totals, by the inequality of Cauchy and Schwarz. */
static rounding plain_rounding(const wm_fit *fit, const wm_loss_sums *sums, double penalty) {
    const double norm = fit->settings->l1 ? penalty : sqrt(2 * penalty), roots = sqrt(fit->cost);
    const double intercept = wm_intercept_error(fit), terms = (double)fit->n_cols + 4;
    const double margin_error = terms * (DBL_EPSILON / 2 * norm * sqrt(fit->norm2) + intercept);
    /* The root of sum(cost * beta^2), for the betas and for the loss's own slopes. */
    const double slopes =
        fit->loss.shape.squared
            ? 2 * (sqrt(sums->loss) + sqrt(fabs(sums->row_gaps)) + roots * margin_error)
            : 2 * roots;
    return (rounding){2 * slopes * roots * margin_error, slopes * roots * sqrt(fit->norm2),
                      (fit->n_rows + 4) * DBL_EPSILON / 2};
}

/* A free intercept needs alphas that sum to zero: scale down the heavier side. */
static void balance(const double alphas[2], double scales[2]) {
    const int heavier = alphas[1] > alphas[0];
    if (alphas[heavier] > 0) scales[heavier] = alphas[!heavier] / alphas[heavier];
}

/* Rounding leaves them a little off. This is the fraction by which they would have to move. */
static double imbalance_of(const wm_fit *fit, const wm_loss_sums *sums) {
    double total = 0;
    for (int64_t j = fit->n_cols; wm_is_free_intercept(fit, j) && j < fit->size;
         j += fit->n_cols + 1)
        total += fabs(fit->v[j]);
    return total / (wm_fmax(sums->alphas[0], sums->alphas[1]) + DBL_MIN);
}

/* The L1 dual needs abs(v) <= 1. */
static bool scale_into_box(wm_fit *fit, wm_pass *pass, double v_error) {
    double largest = 1;
    for (int64_t j = 0; j < fit->n_penalised; j++) {
        largest = wm_fmax(largest, fabs(fit->v[j]) + v_error);
    }
    for (int64_t j = 0; j < fit->size; j++) fit->v[j] /= largest;
    pass->request =
        (wm_request){.stages = WM_RESCALE | WM_EVALUATE, .scales = {1 / largest, 1 / largest}};
    return largest == 1 || wm_ask(fit, pass);
}

/* The penalty's term of the gap, if v is off by at most this much. */
static double penalty_gap(const wm_fit *fit, double v_error) {
    double total = 0;
    for (int64_t at = 0; at < fit->size; at += fit->n_cols + 1) {
        const double *w = fit->w + at, *v = fit->v + at;
        for (int64_t j = 0; j < fit->n_penalised; j++) {
            total += fit->settings->l1 ? fabs(w[j]) * (1 + v_error) - w[j] * v[j]
                                       : (w[j] - v[j]) * (w[j] - v[j]);
        }
    }
    return fit->settings->l1 ? total : (sqrt(total) + v_error) * (sqrt(total) + v_error) / 2;
}

static bool certify(wm_fit *fit, bool thorough) {
    const wm_linear_settings *settings = fit->settings;
    wm_pass pass = {{.stages = WM_MARGINS | WM_EVALUATE}, .input = fit->w, .vector = fit->v};
    const wm_loss_sums *sums = &pass.totals.sums;
    if (!wm_ask(fit, &pass)) return true;
    const double penalty = penalty_of(fit), violators = sums->violators;
    fit->margin_change =
        sqrt(pass.totals.margin_change2 / (fit->n_rows * (double)settings->n_outputs));
    fit->scale = penalty + sums->capped_loss + DBL_MIN;
    fit->error = sums->row_gaps / fit->scale;
    const double allowed = settings->tol * fit->scale;
    const double noise = fit->rounding + TERM_ROUNDING * (penalty + sums->loss);
    if (!thorough && !(violators == 0 && sums->row_gaps <= ROW_GAPS_ALLOWED * allowed + noise))
        return false;

    rounding bound = plain_rounding(fit, sums, penalty);
    double v_error = bound.v_error * bound.v_terms;
    const double v_doubt = v_error * (settings->l1 ? fit->scale : sqrt(2 * allowed) + v_error) +
                           4 * bound.v_error * fit->scale;
    const bool precise =
        !(bound.doubt + v_doubt <= NEGLIGIBLE_ROUNDING * wm_fmax(allowed, sums->row_gaps));
    pass.request = (wm_request){
        .stages = WM_RESCALE | (precise ? WM_PRECISE : WM_EVALUATE | WM_COMBINE), .scales = {1, 1}};
    if (settings->free_intercept && settings->n_outputs > 1) {
        wm_balance_classes(fit->block);
    } else if (settings->free_intercept) {
        balance(sums->alphas, pass.request.scales);
        pass.request.shift = wm_best_shift(fit);
        fit->w[fit->n_cols] += pass.request.shift;
    }
    pass.request.intercept_error = wm_intercept_error(fit);
    const double trimmed = 1 - pass.request.scales[0] * pass.request.scales[1];
    WM_ZERO(fit->v, fit->size);
    if (!wm_ask(fit, &pass)) return true;
    if (precise) {
        bound = (rounding){pass.totals.doubt, pass.totals.v_terms,
                           (2 + pass.totals.blocks / 2) * DBL_EPSILON};
    } else {
        bound.doubt = wm_fmax(bound.doubt, plain_rounding(fit, sums, penalty).doubt);
    }
    const double alphas = sums->alphas[0] + sums->alphas[1];
    const double imbalance = imbalance_of(fit, sums) + 2 * bound.v_error * settings->free_intercept;
    if (!settings->free_intercept) bound.v_terms += alphas * settings->bias;
    v_error = (bound.v_error + imbalance) * bound.v_terms;
    if (settings->l1 && !scale_into_box(fit, &pass, v_error)) return true;

    const double primal = penalty + sums->loss, computed = penalty_gap(fit, 0) + sums->row_gaps;
    const double terms = primal + fabs(sums->row_gaps) + alphas * fit->loss.stated.epsilon;
    fit->rounding = penalty_gap(fit, v_error) + sums->row_gaps - computed + bound.doubt +
                    (TERM_ROUNDING + 2 * imbalance) * terms;
    const double gap = wm_fmax(computed, 0) + fit->rounding;
    fit->report->primal = primal;
    fit->report->dual = primal - gap;
    /* One outlying target can make any gap look small, so it must also be small against the
     * capped objective. What trimming that row's alpha cost does not count there. */
    const double beyond_cap = sums->loss - sums->capped_loss;
    const double excused = beyond_cap * (fit->loss.shape.squared ? trimmed * trimmed : trimmed);
    fit->error =
        wm_fmax(gap / (primal + DBL_MIN), (computed - excused - fit->rounding) / fit->scale);
    if (violators > 0) return false;
    if (fit->error <= settings->tol) fit->report->outcome = WM_CONVERGED;
    else if (computed <= fit->rounding && fit->rounding > settings->tol * primal)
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

double wm_primal(wm_fit *fit, wm_request request) {
    request.stages |= WM_EVALUATE;
    wm_pass pass = {request, .input = fit->w};
    wm_ask(fit, &pass);
    return penalty_of(fit) + pass.totals.sums.loss;
}

/* With v inside the box abs(v) <= weight, the penalty's term would be the sum of weight * abs(w) -
 * w * v. Scaling the alphas back into the box adds to that, to first and second order. */
wm_l1_estimate wm_estimate_l1_gap(const wm_fit *fit, double weight, double loss) {
    double penalty = 0, gap = 0, largest_v = 0;
    for (int64_t j = 0; j < fit->n_penalised; j++) {
        penalty += weight * fabs(fit->w[j]);
        gap += weight * fabs(fit->w[j]) - fit->w[j] * fit->v[j];
        largest_v = wm_fmax(largest_v, fabs(fit->v[j]));
    }
    const double imbalance = fit->settings->free_intercept ? fabs(fit->v[fit->n_cols]) : 0;
    const double excess = wm_fmax(largest_v - weight, imbalance) / weight;
    const double objective = penalty + loss + DBL_MIN;
    return (wm_l1_estimate){objective, (fabs(gap) + excess * penalty) / objective + excess * excess,
                            largest_v};
}
