/* Dual coordinate descent with shrinking (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008).
 *
 * A sweep adds up the rows' terms of the duality gap as it meets them, which estimates the gap for
 * free. When that is small, a check computes the true gap, and unshrinks the rows that need it.
 *
 * A free intercept constrains the alphas to sum to zero, which no single coordinate could keep. So
 * it is the multiplier of an augmented Lagrangian: within a sweep it is base + intercept_rho * the
 * sum of the alphas, and after the sweep the base moves to the intercept. Moving the base only to
 * 1 - intercept_rho / bias^2 of it has the penalised intercept as its fixed point, and couples the
 * rows less than LIBLINEAR's constant feature does.
 */
#include "base/random.h"
#include "linear/certificate.h"
#include "linear/solvers.h"
#include "linear/sweep.h"

typedef struct {
    double visits, error;
} checkpoint;

typedef struct {
    wm_fit *fit;
    wm_sweep sweep;
    double *bases; /* one for each output */
    uint64_t random;
    double carried;    /* the fraction of the intercept that is the next sweep's base */
    double least_band; /* the band's floor, which grows while shrinking does harm */
    double visits;     /* rows visited so far */
    double dual;       /* the dual objective, by adding up gains */
    double estimate;   /* of the relative gap */
    double stretch;    /* the fraction by which the model is enlarged for its certificate */
    /* The last check, the best one, and the last measure of the rate of convergence. */
    checkpoint checked, best, rated;
    wm_momentum momentum;
    checkpoint pushed; /* by the momentum, or when that was last found needless */
} descent;

static void unshrink(wm_sweep *sweep) {
    (sweep->betas ? wm_unshrink_classes : wm_unshrink_rows)(sweep);
}

/* Makes w = X'alpha. Warm alphas whose dual value is below that of zeros are dropped. */
static bool start(descent *state) {
    wm_sweep *sweep = &state->sweep;
    wm_fit *fit = state->fit;
    const wm_linear_settings *settings = fit->settings;
    const wm_block *block = fit->block;
    const int64_t d = fit->n_cols, n = block->counts->all;
    if (block->problem->warm || block->problem->warm_duals) {
        wm_pass pass = {{.stages = WM_EVALUATE}};
        if (!wm_ask(fit, &pass)) return false;
        state->dual = pass.totals.sums.dual - wm_penalised_dot(fit, fit->v, fit->v) / 2;
        if (!(state->dual > 0)) {
            state->dual = 0;
            WM_ZERO(fit->v, fit->size);
            WM_ZERO(block->all.beta, n * settings->n_outputs);
        }
        for (int64_t j = 0; j < fit->size; j++) {
            if (!wm_is_free_intercept(fit, j)) fit->w[j] = fit->v[j];
        }
    }
    sweep->intercept_rho = fit->norm2 > 0 ? INTERCEPT_RHO * fit->norm2 : 1 / fit->cost;
    if (!settings->free_intercept) {
        const double bias2 = settings->bias * settings->bias;
        sweep->intercept_rho = wm_fmin(sweep->intercept_rho, bias2);
        state->carried = bias2 > 0 ? 1 - sweep->intercept_rho / bias2 : 0;
    }
    for (int64_t c = 0, j = d; c < settings->n_outputs; c++, j += d + 1) {
        sweep->intercepts[c] = settings->bias * fit->w[j];
        if (settings->bias != 0)
            state->bases[c] =
                sweep->intercepts[c] - sweep->intercept_rho * fit->v[j] / settings->bias;
    }
    for (int64_t i = 0; i < n; i++) {
        const int64_t row = block->all_index[i];
        sweep->rows[i] = wm_dual_row_of(&block->loss, wm_row_of(block->X, row), &block->all, i, 1,
                                        block->norms[row] + sweep->intercept_rho);
    }
    if (sweep->betas) WM_COPY(sweep->betas, block->all.beta, n * settings->n_outputs);
    unshrink(sweep);
    return true;
}

/* Visits the sweep's active rows once, in a random order. Returns their typical violation. */
static double visit_rows(descent *state, wm_sweep *sweep) {
    const int64_t n = sweep->n_active;
    const int64_t part = 1 + (int64_t)(CYCLES_PER_POLL / state->fit->visit_cycles);
    wm_shuffle(&state->random, sweep->active, n);
    sweep->sums = (wm_sweep_sums){0};
    int64_t kept = 0;
    for (int64_t at = 0; at < n && (at == 0 || wm_in_time(state->fit)); at += part) {
        kept = (sweep->betas ? wm_sweep_classes : wm_sweep_rows)(sweep, at, wm_min(at + part, n),
                                                                 kept);
    }
    sweep->n_active = kept;
    state->dual += sweep->sums.gain;
    return sqrt(sweep->sums.violation2 / wm_fmax(sweep->sums.moves, 1));
}

/* On sparse data the slow part of a problem often lies in a few rows, such as like ones with
 * opposite labels (compare Glasmachers and Dogan, 2013). So this sweeps again over the worst
 * violators of the last sweep, and in turn over the worst of those, for as long as a visit gains
 * more there. Returns the rows visited, which are at most about as many as in the last sweep. */
static double revisit(descent *state, const wm_sweep *last, double typical_violation) {
    wm_sweep worst = *last;
    worst.n_active = 0, worst.band = INFINITY;
    for (int64_t at = 0; at < last->n_active; at++) {
        if (!(last->violations[at] > REVISITED_VIOLATION * typical_violation)) continue;
        const int64_t row = worst.active[at];
        worst.active[at] = worst.active[worst.n_active];
        worst.active[worst.n_active++] = row;
    }
    double visits = 0;
    while (worst.n_active > 1 && visits < last->sums.visited) {
        const double violation = visit_rows(state, &worst);
        visits += worst.sums.visited;
        if (!(worst.sums.gain * last->sums.visited > last->sums.gain * worst.sums.visited)) break;
        visits += revisit(state, &worst, violation);
    }
    return visits;
}

static void run_sweep(descent *state) {
    wm_sweep *sweep = &state->sweep;
    wm_fit *fit = state->fit;
    const double violation = visit_rows(state, sweep);
    sweep->band = wm_fmax(BAND_WIDTH * violation, state->least_band);
    state->visits += revisit(state, sweep, violation);
    for (int64_t c = 0; state->carried > 0 && c < fit->settings->n_outputs; c++) {
        const double shift = state->carried * sweep->intercepts[c] - state->bases[c];
        state->bases[c] += shift;
        sweep->intercepts[c] += shift;
        state->dual -= shift * shift / sweep->intercept_rho;
    }
    state->estimate = sweep->sums.row_gaps / wm_fmax(wm_fmin(fit->scale, state->dual), DBL_MIN);
    /* A row just inside the margin costs C times its violation. Stretching the model by the worst
     * violation takes them all out, and costs at most twice that fraction of the objective. */
    const bool hinge = fit->settings->loss == WM_HINGE && !fit->settings->regression;
    const double worst = sweep->sums.worst_violation;
    state->stretch = hinge && 2 * worst < state->estimate ? worst : 0;
    if (state->stretch > 0) state->estimate = 2 * worst;
    state->visits += wm_fmax(sweep->sums.visited, fit->n_rows / SWEEPS_PER_EPOCH);
    fit->report->work.epochs = ceil(state->visits / fit->n_rows);
}

/* Copies the betas and intercepts to where the certificate reads them, and stretches w. Returns the
 * fit. */
static wm_fit *publish(const descent *state) {
    const wm_sweep *sweep = &state->sweep;
    wm_fit *fit = state->fit;
    const wm_loss_rows *rows = &fit->block->all;
    const int64_t n = fit->block->counts->all;
    if (sweep->betas) WM_COPY(rows->beta, sweep->betas, n * fit->settings->n_outputs);
    else
        for (int64_t i = 0; i < n; i++) rows->beta[i] = sweep->rows[i].beta;
    for (int64_t c = 0; fit->settings->bias != 0 && c < fit->settings->n_outputs; c++) {
        fit->w[c * (fit->n_cols + 1) + fit->n_cols] = sweep->intercepts[c] / fit->settings->bias;
    }
    if (state->stretch > 0) wm_add(fit->w, state->stretch, fit->w, fit->size);
    return fit;
}

/* Says whether the fit is over. If not, unshrinks the rows that are near to moving. */
static bool check(descent *state) {
    wm_sweep *sweep = &state->sweep;
    wm_fit *fit = publish(state);
    if (wm_certify(fit, false)) return true;
    if (state->stretch > 0)
        wm_add(fit->w, -state->stretch / (1 + state->stretch), fit->w, fit->size);
    state->checked = (checkpoint){state->visits, state->estimate};
    if (fit->error < GAP_PROGRESS * state->best.error) {
        state->best = (checkpoint){state->visits, fit->error};
        state->least_band *= FLOOR_DECAY;
    } else if (state->estimate < SPOILT_ESTIMATE * fit->error) {
        /* The active rows are solved and the gap has not fallen, so too many were shrunk. */
        state->least_band = wm_fmax(FLOOR_GROWTH * state->least_band, fit->margin_change);
        sweep->band = wm_fmax(sweep->band, state->least_band);
    }
    unshrink(sweep);
    return false;
}

static bool check_is_due(const descent *state) {
    const wm_fit *fit = state->fit;
    const double epochs = (state->visits - state->checked.visits) / fit->n_rows;
    const double tol = fit->settings->tol;
    const double fall = wm_fclip(tol / fit->error, RECHECK[0], RECHECK[1]);
    const bool promising =
        state->estimate <= wm_fmin(CHECK_GAP * tol, state->checked.error * fall) &&
        state->sweep.sums.worst_violation <= CHECK_VIOLATION * fit->loss.shape.violation_allowed;
    const bool shrunk = (double)state->sweep.n_active < fit->n_rows / 2;
    return promising || epochs >= (shrunk ? CHECK_EPOCHS_SHRUNK : CHECK_EPOCHS);
}

/* Whether, at the recent rate of convergence, the rest would cost more than Newton's method. */
static bool newton_is_cheaper(descent *state, double newton_cycles) {
    const wm_fit *fit = state->fit;
    if (isinf(newton_cycles)) return false;
    if (wm_half_of_iterations_spent(fit)) return true;
    const double visits = state->visits - state->rated.visits;
    if (visits < wm_fmax(RATE_EPOCHS * fit->n_rows, state->rated.visits / 2)) return false;
    const double rate = log(state->rated.error / state->estimate) / visits;
    state->rated = (checkpoint){state->visits, state->estimate};
    const double spent = state->visits * fit->visit_cycles;
    const double needed = log(state->estimate / fit->settings->tol) * fit->visit_cycles;
    return spent > HANDOVER[1] * newton_cycles ||
           (spent > HANDOVER[0] * newton_cycles && needed > rate * newton_cycles);
}

/* Starts the momentum once plain sweeps have become slow, and applies it whenever they have done
 * enough work to pay for that. */
static void accelerate(descent *state) {
    wm_fit *fit = state->fit;
    if (state->sweep.betas || fit->loss.shape.logistic) return;
    const double visits = state->visits - state->pushed.visits;
    if (state->momentum.w) {
        if (visits * fit->visit_cycles < wm_cycles_between_pushes(fit->n_rows, (double)fit->n_cols))
            return;
        state->dual = wm_apply_momentum(&state->momentum, &state->sweep, state->bases[0]);
    } else if (visits < fit->n_rows) {
        return;
    } else if (state->visits > PLAIN_EPOCHS * fit->n_rows &&
               state->estimate > SLOW_EPOCH * state->pushed.error) {
        wm_start_momentum(&state->momentum, &state->sweep, state->bases[0], fit->arena);
    }
    state->pushed = (checkpoint){state->visits, state->estimate};
}

bool wm_descend(wm_fit *fit, double newton_cycles) {
    const int64_t n = fit->block->counts->all, k = fit->settings->n_outputs;
    descent state = {
        fit, {fit->block, fit->w, .band = INFINITY}, .random = fit->settings->seed, .carried = 1};
    state.checked = state.best = state.rated = state.pushed = (checkpoint){0, INFINITY};
    state.bases = WM_ZEROS(fit->arena, double, k);
    state.sweep.rows = WM_NEW(fit->arena, wm_dual_row, n);
    state.sweep.active = WM_NEW(fit->arena, int64_t, n);
    state.sweep.violations = WM_NEW(fit->arena, double, n);
    state.sweep.intercepts = WM_NEW(fit->arena, double, k);
    if (k > 1) {
        state.sweep.betas = WM_NEW(fit->arena, double, n *k);
        state.sweep.classes = WM_NEW(fit->arena, int32_t, n *(k + 1));
        state.sweep.work = WM_NEW(fit->arena, double, 2 * k);
    }
    if (!wm_allocated(fit->worker, fit->arena) || !start(&state)) return true;
    while (wm_may_go_on(fit)) {
        if (state.visits - state.best.visits > IDLE_EPOCHS * fit->n_rows) {
            return wm_give_up(publish(&state)) || isinf(newton_cycles);
        }
        run_sweep(&state);
        wm_report_progress(fit->worker, 1, state.estimate, fit->settings->tol);
        if (check_is_due(&state) && check(&state)) return true;
        if (newton_is_cheaper(&state, newton_cycles)) return wm_give_up(publish(&state));
        accelerate(&state);
    }
    wm_certify(publish(&state), true);
    return true;
}
