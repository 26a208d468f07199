/* Coordinate descent on a cluster: consensus by the alternating direction method of multipliers,
 * over-relaxed (Boyd, Parikh, Chu, Peleato and Eckstein, 2011), with each block's problem solved
 * roughly in its dual (Zhang, Lee and Shin, 2012).
 *
 * Block k has a model u_k of its own, which must end equal to the common w. A round has two steps:
 *
 *   - w minimises the penalty plus sum_kj rho_kj (w_j - u_kj - m_kj)^2 / 2, in closed form. The
 *     scaled multipliers m enter only through v = X'alpha, so w needs just the sums of rho and v.
 *   - Each block sweeps the dual of its loss plus sum_j rho_kj (u_kj - w_j + m_kj)^2 / 2.
 *
 * rho_kj grows with the block's weight in column j, so that rare and common features converge at
 * the same rate. The alphas stay feasible throughout, and the usual duality gap ends the fit.
 */
#include "linear/certificate.h"
#include "linear/solvers.h"

typedef struct {
    wm_fit *fit;
    double *rhos;                  /* summed over the blocks */
    double *relaxed_w, *relaxed_v; /* w and v, over-relaxed */
    double rho_scale, band;
    /* The two parts of the relative gap: the rows' terms, and norm(w - v)^2 / 2. */
    double row_gaps, dual_residual;
    double violators;
} consensus;

static bool start(consensus *state) {
    wm_fit *fit = state->fit;
    const wm_linear_settings *settings = fit->settings;
    const double constant2 = settings->free_intercept && fit->norm2 > 0
                                 ? ADMM_CONSTANT2 * fit->norm2
                                 : settings->bias * settings->bias;
    const double unit = isinf(fit->loss.slope) ? 1 / settings->target_spread : 1;
    WM_ZERO(state->rhos, fit->size);
    WM_COPY(state->relaxed_w, fit->w, fit->size);
    WM_COPY(state->relaxed_v, fit->v, fit->size);
    state->band = INFINITY;
    const wm_request request = {WM_ADMM_START, .admm_start = {unit, constant2}};
    return wm_ask(fit, &(wm_pass){request, .input = fit->w, .vector = state->rhos});
}

static bool run_round(consensus *state) {
    wm_fit *fit = state->fit;
    double *w = fit->w, *v = fit->v, *relaxed_w = state->relaxed_w, *relaxed_v = state->relaxed_v;
    for (int64_t j = 0; j < fit->size; j++) {
        const double rho = state->rho_scale * state->rhos[j];
        w[j] = (rho * relaxed_w[j] + relaxed_v[j]) / (rho + (j < fit->n_penalised));
    }
    const wm_request request = {
        WM_ADMM_ROUND, .admm_round = {fit->report->work.epochs++, state->rho_scale, state->band}};
    wm_pass pass = {request, .input = w, .vector = v};
    if (!wm_ask(fit, &pass)) return false;
    double dual_residual = 0;
    for (int64_t j = 0; j < fit->size; j++) {
        relaxed_w[j] += RELAXATION * (w[j] - relaxed_w[j]);
        relaxed_v[j] += RELAXATION * (v[j] - relaxed_v[j]);
        if (j < fit->n_penalised) dual_residual += (w[j] - v[j]) * (w[j] - v[j]) / 2;
    }
    const wm_loss_sums *sums = &pass.totals.sums;
    const double scale = wm_penalised_dot(fit, w, w) / 2 + sums->capped_loss + DBL_MIN;
    if (fit->settings->free_intercept) {
        /* Scaling the alphas to a sum of zero costs more where they sit at their bounds. */
        const double sum = fabs(v[fit->n_cols]), alphas = sums->alphas[0] + sums->alphas[1];
        dual_residual += IMBALANCE_PRICE * fit->norm2 * sum * sum;
        if (isinf(fit->loss.slope)) dual_residual += sum / (alphas + DBL_MIN) * sums->capped_loss;
    }
    state->row_gaps = sums->row_gaps / scale;
    state->dual_residual = dual_residual / scale;
    state->violators = sums->violators;
    if (fit->report->work.epochs > 1 && !fit->loss.shape.logistic) {
        state->band = ADMM_BAND * sqrt(pass.totals.margin_change2 / fit->n_rows);
    }
    return true;
}

/* Adapts the ADMM penalty by residual balancing (Boyd et al., 3.4.1). A small rho lets the blocks'
 * models stray from w, which shows in the rows' gaps. A large one keeps w lagging behind v. */
static void balance_residuals(consensus *state) {
    const double ratio = state->row_gaps / (BALANCED_RATIO * state->dual_residual + DBL_MIN);
    const double factor = pow(wm_fclip(ratio, RESIDUAL_RATIOS[0], RESIDUAL_RATIOS[1]), RHO_GAIN);
    state->rho_scale = wm_fclip(state->rho_scale * factor, RHO_SCALES[0], RHO_SCALES[1]);
}

/* Whether, at the rate of the last rounds, the rest would take longer than Newton's method. */
static bool newton_is_quicker(const wm_fit *fit, double earlier_error, double error, double goal) {
    if (wm_half_of_iterations_spent(fit)) return true;
    const double trips = isinf(fit->loss.slope) ? NEWTON_TRIPS_KINKED : NEWTON_TRIPS_SMOOTH;
    return !(RATE_ROUNDS * wm_fmax(log(error / goal), 1) < trips * log(earlier_error / error));
}

bool wm_reach_consensus(wm_fit *fit) {
    consensus *state = &(consensus){
        fit, WM_NEW(fit->arena, double, fit->size), WM_NEW(fit->arena, double, fit->size),
        WM_NEW(fit->arena, double, fit->size), .rho_scale = FIRST_RHO_SCALE};
    const bool alone = fit->settings->method == WM_DESCENT;
    const double tol = fit->settings->tol;
    double goal = tol, least = INFINITY, earlier = 1;
    int idle = 0;
    if (!wm_allocated(fit->worker, fit->arena) || !start(state)) return true;
    while (wm_may_go_on(fit) && run_round(state)) {
        const double error = state->row_gaps + state->dual_residual;
        wm_report_progress(fit->worker, 1, error, tol);
        if (error < GAP_PROGRESS * least && error > 0) least = error, idle = 0;
        if (error <= goal && state->violators == 0) {
            if (wm_certify(fit, true) || !start(state)) return true;
            goal = error * wm_fclip(tol / fit->error, ADMM_RECHECK[0], ADMM_RECHECK[1]);
        } else if (fit->report->work.epochs > SETTLING_ROUNDS) {
            balance_residuals(state);
        }
        bool give_up = ++idle > IDLE_ADMM_ROUNDS;
        if (!alone && (int64_t)fit->report->work.epochs % RATE_ROUNDS == 0) {
            give_up = newton_is_quicker(fit, earlier, least, goal);
            earlier = least;
        }
        if (give_up) return wm_give_up(fit) || alone;
    }
    wm_certify(fit, true);
    return true;
}
