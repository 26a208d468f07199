/* The sweep for Crammer-Singer, which moves all of a row's shares at once (Keerthi, Sundararajan,
 * Chang, Hsieh and Lin, 2008). Classes fall asleep one by one, and a row does with its last rival.
 */
#include "linear/crammer_singer.h"
#include "linear/sweep.h"

/* Returns how many of the row's classes are still awake. */
static int64_t visit_row(wm_sweep *sweep, int64_t i) {
    const wm_fit *fit = sweep->fit;
    const wm_matrix *X = fit->block->X;
    const wm_row_ops *ops = wm_ops_of(X);
    const wm_visit *visit = &sweep->visits[i];
    const int64_t k = fit->settings->n_outputs, y = (int64_t)visit->target;
    const int64_t stride = fit->n_cols + 1;
    int32_t *classes = sweep->classes + i * (k + 1) + 1;
    const int64_t n = classes[-1];
    double *share = sweep->shares + i * k, *score = sweep->work, *blame = sweep->work + k;
    double top = -DBL_MAX;
    for (int64_t a = 0; a < n; a++) {
        const int64_t c = classes[a];
        score[a] =
            ops->dot(&visit->row, X->center, fit->w + c * stride) + sweep->intercepts[c] + (c != y);
        top = wm_fmax(score[a], top);
    }
    for (int64_t a = 0; a < n; a++) {
        blame[a] = (classes[a] == y) - share[classes[a]] + (score[a] - top) * visit->memo;
    }
    wm_project_on_simplex(blame, n);
    int64_t kept = 0;
    double mismatch = 0, gain = 0, violation = 0;
    for (int64_t a = 0; a < n; a++) {
        const int64_t c = classes[a];
        const double next = (c == y) - blame[a], move = next - share[c], behind = top - score[a];
        classes[kept] = classes[a];
        kept += blame[a] > 0 || !(behind > sweep->band);
        if (move == 0) continue;
        mismatch += ((c == y) - share[c]) * behind;
        gain += move * (behind - move * visit->stiffness / 2);
        violation = wm_fmax(violation, 2 * fabs(move) * visit->stiffness);
        ops->add_to(&visit->row, X->center, visit->cost * move, fit->w + c * stride);
        sweep->intercepts[c] += sweep->rho * visit->cost * move;
        share[c] = next;
    }
    sweep->mismatch += visit->cost * mismatch;
    sweep->gain += visit->cost * gain;
    sweep->violation2 += violation * violation;
    sweep->moves += violation > 0;
    sweep->worst_violation = wm_fmax(sweep->worst_violation, violation);
    sweep->visited += (double)n / (double)k;
    return classes[-1] = (int32_t)kept;
}

int64_t wm_sweep_classes(wm_sweep *sweep, int64_t begin, int64_t end, int64_t kept) {
    const wm_row_ops *ops = wm_ops_of(sweep->fit->block->X);
    const int64_t k = sweep->fit->settings->n_outputs, last = sweep->n_awake - 1;
    int64_t *awake = sweep->awake;
    for (int64_t at = begin; at < end; at++) {
        const int64_t later = awake[wm_min(at + 4, last)], i = awake[at];
        wm_simd->prefetch(&sweep->visits[later]);
        wm_simd->prefetch(sweep->classes + later * (k + 1));
        ops->prefetch(&sweep->visits[awake[wm_min(at + 2, last)]].row);
        awake[kept] = i;
        kept += visit_row(sweep, i) > 1;
    }
    return kept;
}

void wm_wake_classes(wm_sweep *sweep) {
    const wm_block *block = sweep->fit->block;
    const int64_t k = block->settings->n_outputs;
    sweep->n_awake = 0;
    for (int64_t i = 0; i < block->counts->all; i++) {
        const int64_t y = (int64_t)block->all.target[i];
        const double *margin = block->all.margin + i * k, *share = sweep->shares + i * k;
        int32_t *classes = sweep->classes + i * (k + 1) + 1, n = 0;
        double top = -DBL_MAX;
        for (int64_t c = 0; c < k; c++) top = wm_fmax(margin[c] + (c != y), top);
        for (int64_t c = 0; c < k; c++) {
            classes[n] = (int32_t)c;
            n += share[c] < (c == y) || !(top - margin[c] - (c != y) > sweep->band);
        }
        classes[-1] = n;
        sweep->awake[sweep->n_awake] = i;
        sweep->n_awake += n > 1;
    }
}
