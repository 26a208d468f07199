/* Consensus by the alternating direction method of multipliers, over-relaxed (Boyd, Parikh, Chu,
 * Peleato and Eckstein, 2011), with each block's problem solved roughly in its dual (Zhang, Lee and
 * Shin, 2012).
 *
 * Block k has a model u of its own, tied to the common one by strength * tie_kj (u_j - w_j)^2 / 2.
 * A tie grows with the block's weight in column j, so that rare and common features settle at the
 * same pace. The alphas stay feasible throughout, and the usual duality gap ends the fit.
 */
#include "linear/consensus.h"

#include "base/random.h"
#include "linear/sweep.h"
#include "linear/system.h"

#define RELAXATION 1.6
#define SWEEPS 2
/* A tie is (TIE_FLOOR + the sum of cost * x^2) to the power TIE_GROWTH. */
#define TIE_FLOOR 0.05
#define TIE_GROWTH 0.625
/* Both of the typical squared norm: the square of the feature that a free intercept is tied as,
 * and roughly what the square of the alphas' sum adds to the gap. */
#define FREE_CONSTANT2 0.03
#define IMBALANCE_PRICE 0.02
#define BAND_PER_TRAVEL 5
#define FIRST_STRENGTH 0.8
#define STRENGTH_GAIN 0.04 /* any quicker, and the strength feeds the model's swings */
#define SETTLING_ROUNDS 3
#define PACED_ROUNDS 20
#define IDLE_ROUNDS 500 /* without a tenth off the gap, a fit has stalled */
/* Roughly what Newton's method takes with conjugate gradients. */
#define NEWTON_ROUNDS_SMOOTH 100
#define NEWTON_ROUNDS_KINKED 800

/* ---- A block ---- */

/* The request's slope is the unit of cost, and its pull the square of the constant feature. */
static void tie(const wm_block *block, double *roots, double *carried, wm_pass *pass) {
    const wm_matrix *X = block->X;
    const int64_t d = X->n_cols;
    const double unit = pass->request.slope, constant2 = pass->request.pull;
    double *ties = pass->vector;
    for (int64_t i = 0; i < block->counts->all; i++) {
        const wm_row row = wm_row_of(X, block->all_index[i]);
        wm_ops_of(X)->add_squares_to(&row, X->center, unit * block->all.cost[i], ties);
        ties[d] += unit * block->all.cost[i] * constant2;
    }
    const double bias2 = block->settings->bias * block->settings->bias;
    for (int64_t j = 0; j <= d; j++) {
        if (ties[j] > 0) ties[j] = pow(TIE_FLOOR + ties[j], TIE_GROWTH);
        if (j == d && constant2 > 0) ties[j] *= bias2 / constant2;
        roots[j] = sqrt(ties[j]);
        carried[j] = -pass->input[j];
    }
}

/* Writes the row times `scales`, in units where every tie is 1, and returns its squared norm. */
static double scale_row(const wm_matrix *X, const wm_row *row, const double *scales, double *out) {
    if (!X->indptr) wm_ops_of(X)->densify(row, X->n_cols, X->center, true, out);
    for (int64_t e = 0; e < row->count; e++) {
        out[e] = X->indptr ? wm_real_get(row->values, e, X->float64) *
                                 scales[wm_index_at(X, row->indices, e)]
                           : out[e] * scales[e];
    }
    return wm_dot(out, out, row->count);
}

/* Sweeps scaled copies of the rows that are within the band. `own` is the block's model. */
static void sweep_copies(const wm_block *block, const wm_request *request, const double *scales,
                         double *own, wm_arena *arena) {
    const wm_matrix *X = block->X;
    const wm_loss_rows *rows = &block->all;
    int64_t *chosen = block->picked, n = 0, n_values = 0;
    for (int64_t i = 0; i < block->counts->all; i++) {
        if (wm_slack(&block->loss.shape, rows->target[i], rows->margin[i], rows->share[i]) >
            request->band) {
            continue;
        }
        chosen[n++] = i;
        n_values += wm_row_of(X, block->all_index[i]).count;
    }
    wm_matrix copies = *X;
    copies.float64 = true, copies.center = NULL;
    wm_block scaled = *block;
    scaled.X = &copies;
    const double constant = block->settings->bias * scales[X->n_cols];
    double intercept = constant * own[X->n_cols], *values = WM_NEW(arena, double, n_values);
    wm_sweep sweep = {
        .fit = &(wm_fit){.loss = block->loss, .block = &scaled, .n_cols = X->n_cols, .w = own},
        .visits = WM_NEW(arena, wm_visit, n),
        .awake = WM_NEW(arena, int64_t, n),
        .n_awake = n,
        .rho = constant * constant,
        .intercepts = &intercept,
        .band = request->band / 3};
    if (!wm_allocated(block->worker, arena)) return;
    for (int64_t at = 0; at < n; at++) {
        const int64_t i = chosen[at];
        wm_row row = wm_row_of(X, block->all_index[i]);
        const double norm2 = scale_row(X, &row, scales, values) + sweep.rho;
        row.values = values;
        values += row.count;
        sweep.visits[at] = wm_visit_of(&block->loss, row, rows->target[i],
                                       rows->cost[i] / request->pull, rows->share[i], norm2);
        sweep.awake[at] = at;
    }
    uint64_t random = block->settings->seed + (uint64_t)request->n_steps;
    for (int sweeps = 0; sweeps < SWEEPS && !wm_stopped(block->worker); sweeps++) {
        wm_shuffle(&random, sweep.awake, sweep.n_awake);
        sweep.n_awake = wm_sweep_rows(&sweep, 0, sweep.n_awake, 0);
    }
    for (int64_t at = 0; at < n; at++) rows->share[chosen[at]] = sweep.visits[at].share;
    if (constant > 0) own[X->n_cols] = intercept / constant;
}

/* The request's pull is the ties' strength, and its n_steps the number of the round. */
static void sweep(const wm_block *block, const double *roots, double *carried, wm_pass *pass) {
    const int64_t size = wm_block_size(block);
    const double *w = pass->input;
    wm_arena arena = {0};
    double *scales = WM_NEW(&arena, double, size), *own = WM_NEW(&arena, double, size);
    if (wm_allocated(block->worker, &arena)) {
        const wm_request request = pass->request;
        pass->request.stages = WM_MEASURE;
        wm_block_answer(block, pass);
        for (int64_t j = 0; j < size; j++) {
            scales[j] = roots[j] > 0 ? 1 / roots[j] : 0;
            own[j] = (2 * w[j] + carried[j]) * roots[j];
        }
        sweep_copies(block, &request, scales, own, &arena);
        for (int64_t j = 0; j < size; j++) {
            const double move = own[j] - (2 * w[j] + carried[j]) * roots[j];
            pass->vector[j] = request.pull * roots[j] * move;
            carried[j] = (RELAXATION - 2) * w[j] + (1 - RELAXATION) * own[j] * scales[j];
        }
        pass->request.stages = WM_ASSESS;
        wm_block_answer(block, pass);
        pass->request = request;
    }
    wm_arena_free(&arena);
}

void wm_answer_consensus(const wm_block *block, double *kept, wm_pass *pass) {
    double *carried = kept + wm_block_size(block);
    if (pass->request.stages == WM_TIE) tie(block, kept, carried, pass);
    else sweep(block, kept, carried, pass);
}

/* ---- The solver ---- */

typedef struct {
    wm_fit *fit;
    double *ties;                  /* summed over the blocks */
    double *relaxed_w, *relaxed_v; /* they run ahead of w and v */
    double strength, band;
    /* The two parts of the gap, over the scale: of alphas with margins, and of v with w. */
    double mismatch, discord;
    double violators;
} consensus;

bool wm_consensus_is_hopeful(const wm_fit *fit) {
    return fit->settings->method == WM_DESCENT || fit->size > WM_LARGEST_HESSIAN;
}

static bool start(consensus *state) {
    wm_fit *fit = state->fit;
    const wm_linear_settings *settings = fit->settings;
    const double constant2 = settings->free_intercept && fit->norm2 > 0
                                 ? FREE_CONSTANT2 * fit->norm2
                                 : settings->bias * settings->bias;
    const double unit = isinf(fit->loss.slope) ? 1 / settings->target_spread : 1;
    WM_ZERO(state->ties, fit->size);
    WM_COPY(state->relaxed_w, fit->w, fit->size);
    WM_COPY(state->relaxed_v, fit->v, fit->size);
    state->band = INFINITY;
    return wm_ask(fit, &(wm_pass){{WM_TIE, .slope = unit, .pull = constant2},
                                  .input = fit->w,
                                  .vector = state->ties});
}

static bool run_round(consensus *state) {
    wm_fit *fit = state->fit;
    double *w = fit->w, *v = fit->v, *relaxed_w = state->relaxed_w, *relaxed_v = state->relaxed_v;
    for (int64_t j = 0; j < fit->size; j++) {
        const double tie = state->strength * state->ties[j];
        const bool is_free = j == fit->n_cols && fit->settings->free_intercept;
        w[j] = (tie * relaxed_w[j] + relaxed_v[j]) / (tie + !is_free);
    }
    wm_pass pass = {{WM_SWEEP, .band = state->band, .pull = state->strength,
                     .n_steps = (int64_t)fit->report->work.epochs++},
                    .input = w,
                    .vector = v};
    if (!wm_ask(fit, &pass)) return false;
    double discord = 0;
    for (int64_t j = 0; j < fit->size; j++) {
        relaxed_w[j] += RELAXATION * (w[j] - relaxed_w[j]);
        relaxed_v[j] += RELAXATION * (v[j] - relaxed_v[j]);
        if (j < fit->n_cols + !fit->settings->free_intercept) {
            discord += (w[j] - v[j]) * (w[j] - v[j]) / 2;
        }
    }
    const wm_loss_sums *sums = &pass.totals.sums;
    const double scale = wm_penalised_dot(fit, w, w) / 2 + sums->capped_loss + DBL_MIN;
    if (fit->settings->free_intercept) {
        /* Trimming the alphas to a sum of zero costs more where they sit at their bounds. */
        const double sum = fabs(v[fit->n_cols]), alphas = sums->alphas[0] + sums->alphas[1];
        discord += IMBALANCE_PRICE * fit->norm2 * sum * sum;
        if (isinf(fit->loss.slope)) discord += sum / (alphas + DBL_MIN) * sums->capped_loss;
    }
    state->mismatch = sums->mismatch / scale;
    state->discord = discord / scale;
    state->violators = sums->violators;
    if (fit->report->work.epochs > 1 && !fit->loss.logistic) {
        state->band = BAND_PER_TRAVEL * sqrt(pass.totals.travel2 / fit->n_rows);
    }
    return true;
}

/* Slack ties let the margins swing, and tight ones keep w behind the alphas. */
static void adjust_strength(consensus *state) {
    const double ratio = wm_fclip(state->mismatch / (2 * state->discord + DBL_MIN), 0.1, 10);
    state->strength = wm_fclip(state->strength * pow(ratio, STRENGTH_GAIN), 1e-6, 1e6);
}

/* Whether, at the pace of the last rounds, the rest would take longer than Newton's method. */
static bool newton_is_quicker(const wm_fit *fit, double earlier_error, double error, double goal) {
    const int64_t max_iter = fit->settings->max_iter;
    if (max_iter >= 0 && 2 * fit->report->work.epochs >= max_iter) return true;
    const double rival = isinf(fit->loss.slope) ? NEWTON_ROUNDS_KINKED : NEWTON_ROUNDS_SMOOTH;
    return !(PACED_ROUNDS * wm_fmax(log(error / goal), 1) < rival * log(earlier_error / error));
}

static bool solve(consensus *state) {
    wm_fit *fit = state->fit;
    const bool alone = fit->settings->method == WM_DESCENT;
    const double tol = fit->settings->tol;
    double goal = tol, least = INFINITY, paced = 1;
    int idle = 0;
    if (!start(state)) return true;
    while (wm_may_go_on(fit) && run_round(state)) {
        const double error = state->mismatch + state->discord;
        wm_report_progress(fit->worker, 1, error, tol);
        if (error < 0.9 * least && error > 0) least = error, idle = 0;
        if (error <= goal && state->violators == 0) {
            if (wm_certify(fit, true) || !start(state)) return true;
            goal = error * wm_fclip(tol / fit->error, 0.1, 0.7);
        } else if (fit->report->work.epochs > SETTLING_ROUNDS) {
            adjust_strength(state);
        }
        bool give_up = ++idle > IDLE_ROUNDS;
        if (!alone && (int64_t)fit->report->work.epochs % PACED_ROUNDS == 0) {
            give_up = newton_is_quicker(fit, paced, least, goal);
            paced = least;
        }
        if (give_up) {
            fit->report->outcome = WM_STALLED;
            wm_certify(fit, true);
            return alone || fit->report->outcome != WM_STALLED;
        }
    }
    wm_certify(fit, true);
    return true;
}

bool wm_reach_consensus(wm_fit *fit) {
    wm_arena arena = {0};
    consensus state = {fit, WM_NEW(&arena, double, fit->size), WM_NEW(&arena, double, fit->size),
                       WM_NEW(&arena, double, fit->size), .strength = FIRST_STRENGTH};
    const bool ended = !wm_allocated(fit->worker, &arena) || solve(&state);
    wm_arena_free(&arena);
    return ended;
}
