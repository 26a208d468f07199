#include "linear/sweep.h"

/* How many visits ahead the state, the row and its coefficients are fetched. */
enum { STATE_AHEAD = 12, ROW_AHEAD = 6, ENTRIES_AHEAD = 2 };
#define CACHED_COLUMNS 100000 /* fewer coefficients than this stay in cache by themselves */

typedef struct {
    double share, mismatch, violation, gain;
} update;

WM_INLINE update update_hinge(const wm_loss_shape *shape, const wm_visit *visit, double margin) {
    const double share = visit->share, miss = visit->target - margin, epsilon = shape->epsilon;
    const double give = shape->squared ? share / 2 : 0, force = miss - give;
    const double up = share + (force - epsilon) * visit->memo;
    const double down = share + (force + epsilon) * visit->memo;
    const double next = wm_clip_share(shape, visit->target, wm_fmax(up, 0) + wm_fmin(down, 0));
    const double move = next - share, stiffness = visit->stiffness + (shape->squared ? 0.5 : 0);
    const double excess =
        wm_fmax(shape->two_sided ? fabs(miss) - epsilon : visit->target * miss, 0);
    const double loss = shape->squared ? excess * excess : excess;
    return (update){next, loss - share * (miss - give / 2) + fabs(share) * epsilon,
                    fabs(move) * stiffness,
                    move * (force - move * stiffness / 2) - (fabs(next) - fabs(share)) * epsilon};
}

/* Solves logit + lead + stiffness * (sigmoid(logit) - size) = 0. Newton's steps cannot diverge so
 * long as they stop at zero, where the curvature changes sign. */
WM_INLINE update update_logistic(wm_visit *visit, double margin) {
    const double lead = visit->target * margin, size = fabs(visit->share);
    const double violation = fabs(visit->memo + lead);
    double logit = visit->memo, next = size, stiffness = 1, step = INFINITY;
    for (int steps = 0; steps < 50 && fabs(step) > 0.3; steps++) {
        stiffness = 1 + visit->stiffness * next * (1 - next);
        step = -(logit + lead + visit->stiffness * (next - size)) / stiffness;
        logit = logit * (logit + step) < 0 ? 0 : logit + step;
        next = 1 / (1 + exp(-logit));
    }
    visit->memo = logit;
    const double gain = fabs(next - size) * violation / 2;
    return (update){visit->target * next, gain * stiffness, fabs(next - size) * stiffness, gain};
}

int64_t wm_sweep_rows(wm_sweep *sweep, int64_t begin, int64_t end, int64_t kept) {
    const wm_fit *fit = sweep->fit;
    const wm_matrix *X = fit->block->X;
    const wm_row_ops ops = *wm_ops_of(X);
    const wm_loss_shape shape = fit->loss.shape;
    const bool logistic = fit->loss.logistic, far = X->indptr && X->n_cols > CACHED_COLUMNS;
    const int64_t last = sweep->n_awake - 1;
    const double band = sweep->band, rho = sweep->rho;
    wm_visit *visits = sweep->visits;
    int64_t *awake = sweep->awake, moves = 0;
    double *w = fit->w, intercept = sweep->intercepts[0];
    double mismatch = 0, violation2 = 0, gain = 0, worst = sweep->worst_violation;
    for (int64_t at = begin; at < end; at++) {
        wm_simd->prefetch(&visits[awake[wm_min(at + STATE_AHEAD, last)]]);
        ops.prefetch(&visits[awake[wm_min(at + ROW_AHEAD, last)]].row);
        if (far) ops.prefetch_entries(&visits[awake[wm_min(at + ENTRIES_AHEAD, last)]].row, w);

        wm_visit *visit = &visits[awake[at]];
        const double margin = ops.dot(&visit->row, X->center, w) + intercept;
        awake[kept] = awake[at];
        kept += logistic || !(wm_slack(&shape, visit->target, margin, visit->share) > band);
        const update u =
            logistic ? update_logistic(visit, margin) : update_hinge(&shape, visit, margin);
        if (u.share == visit->share) continue;
        const double alpha = visit->cost * (u.share - visit->share);
        ops.add_to(&visit->row, X->center, alpha, w);
        intercept += rho * alpha;
        visit->share = u.share;
        mismatch += visit->cost * u.mismatch;
        gain += visit->cost * u.gain;
        violation2 += u.violation * u.violation;
        worst = wm_fmax(worst, u.violation);
        moves++;
    }
    sweep->intercepts[0] = intercept;
    sweep->mismatch += mismatch;
    sweep->violation2 += violation2;
    sweep->gain += gain;
    sweep->moves += (double)moves;
    sweep->worst_violation = worst;
    sweep->visited += (double)(end - begin);
    return kept;
}

void wm_wake_rows(wm_sweep *sweep) {
    const wm_block *block = sweep->fit->block;
    const wm_loss_rows rows = block->all;
    const wm_loss_shape shape = block->loss.shape;
    const double band = block->loss.logistic ? INFINITY : sweep->band;
    int64_t n = 0, *awake = sweep->awake;
    for (int64_t i = 0, end = block->counts->all; i < end; i++) {
        awake[n] = i;
        n += !(wm_slack(&shape, rows.target[i], rows.margin[i], sweep->visits[i].share) > band);
    }
    sweep->n_awake = n;
}
