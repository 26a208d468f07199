/* Dual coordinate descent with shrinking (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008).
 *
 * Each sweep adds up the rows' mismatches as it meets them, which estimates the gap for nothing.
 * The true gap is computed when the estimate says it is time, and wakes the rows that need it.
 */
#include "base/random.h"
#include "linear/sweep.h"

#define FREE_RHO 0.1   /* of the typical squared norm */
#define BAND_WIDTH 0.7 /* of the typical violation */
#define CYCLES_PER_POLL 1e7
#define IDLE_EPOCHS 1000 /* without a tenth off the gap, a fit has stalled */

typedef struct {
    double visits, error;
} milestone;

typedef struct {
    wm_sweep sweep;
    uint64_t random;
    double carried;    /* the part of the intercept that is the next sweep's base */
    double least_band; /* grows while shrinking does harm */
    double visits;     /* rows visited so far */
    double dual;       /* the dual objective, by adding up gains */
    double estimate;   /* of the relative gap */
    milestone checked, best, paced;
} descent;

double wm_epoch_cycles(const wm_fit *fit) {
    return fit->n_rows * (50 + 2 * wm_fit_row_cycles(fit));
}

static void describe_rows(wm_sweep *sweep) {
    const wm_block *block = sweep->fit->block;
    const wm_loss_rows *rows = &block->all;
    for (int64_t i = 0; i < block->counts->all; i++) {
        const int64_t row = block->all_index[i];
        sweep->visits[i] =
            wm_visit_of(&block->loss, wm_row_of(block->X, row), rows->target[i], rows->cost[i],
                        rows->share[i], block->norms[row] + sweep->rho);
    }
    if (sweep->shares)
        WM_COPY(sweep->shares, rows->share, block->counts->all * block->settings->n_outputs);
}

static void wake(wm_sweep *sweep) { (sweep->shares ? wm_wake_classes : wm_wake_rows)(sweep); }

/* Makes w the model of the shares. Shares that are worse than none are dropped. */
static bool start(descent *state) {
    wm_sweep *sweep = &state->sweep;
    wm_fit *fit = sweep->fit;
    const wm_linear_settings *settings = fit->settings;
    const int64_t d = fit->n_cols;
    if (fit->block->problem->warm || fit->block->problem->warm_duals) {
        wm_pass pass = {{WM_ASSESS}};
        if (!wm_ask(fit, &pass)) return false;
        state->dual = pass.totals.sums.dual - wm_penalised_dot(fit, fit->v, fit->v) / 2;
        if (!(state->dual > 0)) {
            state->dual = 0;
            WM_ZERO(fit->v, fit->size);
            WM_ZERO(fit->block->all.share, fit->block->counts->all * settings->n_outputs);
        }
        for (int64_t j = 0; j < fit->size; j++) {
            if (!wm_is_free(fit, j)) fit->w[j] = fit->v[j];
        }
    }
    sweep->rho = fit->norm2 > 0 ? FREE_RHO * fit->norm2 : 1 / fit->cost;
    if (!settings->free_intercept) {
        const double bias2 = settings->bias * settings->bias;
        sweep->rho = wm_fmin(sweep->rho, bias2);
        state->carried = bias2 > 0 ? 1 - sweep->rho / bias2 : 0;
    }
    for (int64_t c = 0, j = d; c < settings->n_outputs; c++, j += d + 1) {
        sweep->intercepts[c] = settings->bias * fit->w[j];
        if (settings->bias != 0)
            sweep->bases[c] = sweep->intercepts[c] - sweep->rho * fit->v[j] / settings->bias;
    }
    describe_rows(sweep);
    wake(sweep);
    return true;
}

static void run_sweep(descent *state) {
    wm_sweep *sweep = &state->sweep;
    wm_fit *fit = sweep->fit;
    const int64_t n = sweep->n_awake;
    const int64_t stretch = 1 + (int64_t)(CYCLES_PER_POLL / wm_epoch_cycles(fit) * fit->n_rows);
    wm_shuffle(&state->random, sweep->awake, n);
    sweep->mismatch = sweep->violation2 = sweep->gain = sweep->moves = sweep->worst_violation = 0;
    sweep->visited = 0;
    int64_t kept = 0;
    for (int64_t at = 0; at < n && !wm_stopped(fit->worker); at += stretch) {
        kept = (sweep->shares ? wm_sweep_classes : wm_sweep_rows)(sweep, at,
                                                                  wm_min(at + stretch, n), kept);
    }
    sweep->n_awake = kept;
    const double violation = sqrt(sweep->violation2 / wm_fmax(sweep->moves, 1));
    sweep->band = wm_fmax(BAND_WIDTH * violation, state->least_band);
    state->dual += sweep->gain;
    for (int64_t c = 0; state->carried > 0 && c < fit->settings->n_outputs; c++) {
        const double lead = state->carried * sweep->intercepts[c] - sweep->bases[c];
        sweep->bases[c] += lead;
        sweep->intercepts[c] += lead;
        state->dual -= lead * lead / sweep->rho;
    }
    state->estimate = sweep->mismatch / wm_fmax(wm_fmin(fit->scale, state->dual), DBL_MIN);
    /* However few rows are awake, a sweep counts for something. */
    state->visits += wm_fmax(sweep->visited, fit->n_rows / 1000);
    fit->report->work.epochs = ceil(state->visits / fit->n_rows);
}

/* Certifies the present state, and wakes the rows that are near to moving. */
static bool check(descent *state, bool thorough) {
    wm_sweep *sweep = &state->sweep;
    wm_fit *fit = sweep->fit;
    const wm_loss_rows *rows = &fit->block->all;
    const int64_t n = fit->block->counts->all;
    if (sweep->shares) WM_COPY(rows->share, sweep->shares, n * fit->settings->n_outputs);
    else
        for (int64_t i = 0; i < n; i++) rows->share[i] = sweep->visits[i].share;
    for (int64_t c = 0; fit->settings->bias != 0 && c < fit->settings->n_outputs; c++) {
        fit->w[c * (fit->n_cols + 1) + fit->n_cols] = sweep->intercepts[c] / fit->settings->bias;
    }
    if (wm_certify(fit, thorough) || thorough) return true;
    state->checked = (milestone){state->visits, state->estimate};
    if (fit->error < 0.9 * state->best.error) {
        state->best = (milestone){state->visits, fit->error};
        state->least_band /= 4;
    } else if (state->estimate < 0.1 * fit->error) {
        /* The rows that were awake are solved, to no avail: the others should not have slept. */
        state->least_band = wm_fmax(2 * state->least_band, fit->travel);
        sweep->band = wm_fmax(sweep->band, state->least_band);
    }
    wake(sweep);
    return false;
}

static bool check_is_due(const descent *state) {
    const wm_fit *fit = state->sweep.fit;
    const double epochs = (state->visits - state->checked.visits) / fit->n_rows;
    const double tol = fit->settings->tol;
    /* After a check that failed, the estimate must fall further before the next. */
    const double goal =
        wm_fmin(1.5 * tol, state->checked.error * wm_fclip(tol / fit->error, 0.3, 0.8));
    if (state->estimate <= goal && state->sweep.worst_violation <= 2 * fit->loss.shape.near)
        return true;
    return epochs >= ((double)state->sweep.n_awake < fit->n_rows / 2 ? 5 : 20);
}

/* Whether, at the pace of the last stretch, the rest would cost more than the rival. */
static bool rival_is_cheaper(descent *state, double rival_cycles) {
    const wm_fit *fit = state->sweep.fit;
    const int64_t max_iter = fit->settings->max_iter;
    if (isinf(rival_cycles)) return false;
    if (max_iter >= 0 && 2 * fit->report->work.epochs >= max_iter) return true;
    const double stretch = state->visits - state->paced.visits;
    if (stretch < wm_fmax(2 * fit->n_rows, state->paced.visits / 2)) return false;
    const double pace = log(state->paced.error / state->estimate) / stretch;
    const double cycles_per_visit = wm_epoch_cycles(fit) / fit->n_rows;
    state->paced = (milestone){state->visits, state->estimate};
    const double spent = state->visits * cycles_per_visit;
    const double needed = log(state->estimate / fit->settings->tol) * cycles_per_visit;
    return spent > 2 * rival_cycles || (spent > 0.1 * rival_cycles && needed > pace * rival_cycles);
}

static bool solve(descent *state, double rival_cycles) {
    wm_fit *fit = state->sweep.fit;
    while (wm_may_go_on(fit)) {
        if (state->visits - state->best.visits > IDLE_EPOCHS * fit->n_rows) {
            fit->report->outcome = WM_STALLED;
            check(state, true);
            return isinf(rival_cycles) || fit->report->outcome != WM_STALLED;
        }
        run_sweep(state);
        wm_report_progress(fit->worker, 1, state->estimate, fit->settings->tol);
        if (check_is_due(state) && check(state, false)) return true;
        if (rival_is_cheaper(state, rival_cycles)) {
            fit->report->outcome = WM_STALLED;
            check(state, true);
            return fit->report->outcome != WM_STALLED;
        }
    }
    return check(state, true);
}

bool wm_descend(wm_fit *fit, double rival_cycles) {
    const int64_t n = fit->block->counts->all, k = fit->settings->n_outputs;
    const milestone none = {0, INFINITY};
    wm_arena arena = {0};
    descent state = {.sweep = {.fit = fit,
                               .visits = WM_NEW(&arena, wm_visit, n),
                               .awake = WM_NEW(&arena, int64_t, n),
                               .intercepts = WM_NEW(&arena, double, k),
                               .bases = WM_ZEROS(&arena, double, k),
                               .band = INFINITY},
                     .random = fit->settings->seed,
                     .carried = 1,
                     .checked = none,
                     .best = none,
                     .paced = none};
    if (k > 1) {
        state.sweep.shares = WM_NEW(&arena, double, n *k);
        state.sweep.classes = WM_NEW(&arena, int32_t, n *(k + 1));
        state.sweep.work = WM_NEW(&arena, double, 2 * k);
    }
    const bool ended =
        !wm_allocated(fit->worker, &arena) || !start(&state) || solve(&state, rival_cycles);
    wm_arena_free(&arena);
    return ended;
}
