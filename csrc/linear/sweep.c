#include "linear/sweep.h"

typedef struct {
    double beta, row_gap, violation, gain;
} update;

/* As a function of one beta, and over the row's cost, the dual is a parabola less
 * epsilon * abs(beta). The parabola's slope is the residual, target - margin, and its second
 * derivative is -q; a squared loss takes beta / 2 off the first and 1 / 2 off the second. The
 * maximum is Newton's step, shrunk towards zero by the tube and clipped to the bounds. */
WM_INLINE update update_hinge(const wm_loss_shape *shape, const wm_dual_row *r, double margin) {
    const double beta = r->beta, residual = r->target - margin, epsilon = shape->epsilon;
    const double shift = shape->squared ? beta / 2 : 0, gradient = residual - shift;
    const double up = beta + (gradient - epsilon) * r->step_size;
    const double down = beta + (gradient + epsilon) * r->step_size;
    const double next = wm_clip_beta(shape, r->target, wm_fmax(up, 0) + wm_fmin(down, 0));
    const double move = next - beta, second = r->q + (shape->squared ? 0.5 : 0);
    const double excess =
        wm_fmax(shape->two_sided ? fabs(residual) - epsilon : r->target * residual, 0);
    const double loss = excess * (shape->squared ? excess
                                  : residual > 0 ? shape->high
                                                 : -shape->low);
    return (update){next, loss - beta * (residual - shift / 2) + fabs(beta) * epsilon,
                    fabs(move) * second,
                    move * (gradient - move * second / 2) - (fabs(next) - fabs(beta)) * epsilon};
}

/* A logistic row's best abs(beta) is sigmoid(logit), where the logit solves
 *
 *     logit + target * margin + q * (sigmoid(logit) - abs(beta)) = 0.
 *
 * Newton's steps cannot diverge so long as they stop at zero, where the sigmoid's second derivative
 * changes sign. The gain and the gap are estimates, to second order. */
WM_INLINE update update_logistic(wm_dual_row *r, double margin) {
    const double signed_margin = r->target * margin, size = fabs(r->beta);
    const double violation = fabs(r->logit + signed_margin);
    double logit = r->logit, next = size, second = 1, step = INFINITY;
    for (int steps = 0; steps < MOST_LOGIT_STEPS && fabs(step) > LOGIT_STEP; steps++) {
        second = 1 + r->q * next * (1 - next);
        step = -(logit + signed_margin + r->q * (next - size)) / second;
        logit = logit * (logit + step) < 0 ? 0 : logit + step;
        next = 1 / (1 + exp(-logit));
    }
    r->logit = logit;
    const double gain = fabs(next - size) * violation / 2;
    return (update){r->target * next, gain * second, fabs(next - size) * second, gain};
}

int64_t wm_sweep_rows(wm_sweep *sweep, int64_t begin, int64_t end, int64_t kept) {
    const wm_matrix *X = sweep->block->X;
    const wm_row_ops ops = *wm_ops_of(X);
    const wm_loss_shape shape = sweep->block->loss.shape;
    const bool logistic = sweep->block->loss.shape.logistic,
               prefetch_w = X->indptr && X->n_cols > CACHED_COLUMNS;
    const int64_t last = sweep->n_active - 1;
    const double band = sweep->band, rho = sweep->intercept_rho;
    wm_dual_row *rows = sweep->rows;
    int64_t *active = sweep->active;
    double *w = sweep->w, *violations = sweep->violations, intercept = sweep->intercepts[0];
    wm_sweep_sums sums = {.visited = (double)(end - begin)};
    for (int64_t at = begin; at < end; at++) {
        wm_simd->prefetch(&rows[active[wm_min(at + STATE_AHEAD, last)]]);
        ops.prefetch(&rows[active[wm_min(at + ROW_AHEAD, last)]].row);
        if (prefetch_w)
            ops.prefetch_entries(&rows[active[wm_min(at + ENTRIES_AHEAD, last)]].row, w);

        wm_dual_row *r = &rows[active[at]];
        const double margin = ops.dot(&r->row, X->center, w) + intercept;
        const update u = logistic ? update_logistic(r, margin) : update_hinge(&shape, r, margin);
        active[kept] = active[at], violations[kept] = u.violation;
        kept += logistic || !(wm_clearance(&shape, r->target, margin, r->beta) > band);
        if (u.beta == r->beta) continue;
        const double alpha = r->cost * (u.beta - r->beta);
        ops.add_to(&r->row, X->center, alpha, w);
        intercept += rho * alpha;
        r->beta = u.beta;
        wm_add_sweep_sums(&sums, (wm_sweep_sums){r->cost * u.row_gap, r->cost * u.gain, 1,
                                                 u.violation * u.violation, u.violation});
    }
    sweep->intercepts[0] = intercept;
    wm_add_sweep_sums(&sweep->sums, sums);
    return kept;
}

void wm_unshrink_rows(wm_sweep *sweep) {
    const wm_block *block = sweep->block;
    const wm_loss_rows all = block->all;
    const wm_loss_shape shape = block->loss.shape;
    const double band = block->loss.shape.logistic ? INFINITY : sweep->band;
    int64_t n = 0, *active = sweep->active;
    for (int64_t i = 0, end = block->counts->all; i < end; i++) {
        active[n] = i;
        n += !(wm_clearance(&shape, all.target[i], all.margin[i], sweep->rows[i].beta) > band);
    }
    sweep->n_active = n;
}
