/* The sweep for Crammer-Singer, which moves all of a row's betas at once (Keerthi, Sundararajan,
 * Chang, Hsieh and Lin, 2008).
 *
 * As a function of one row's p (see crammer_singer.h), the dual is a quadratic with the gradient
 * `score` and the second derivative -q in every class. So its maximum on the simplex is the
 * projection of p + score / q. Classes are shrunk one by one, and a row when only one is left. */
#include "linear/crammer_singer.h"
#include "linear/sweep.h"

/* Visits the row at this place in the list. Returns how many of its classes are still active. */
static int64_t visit_row(wm_sweep *sweep, int64_t at) {
    const int64_t i = sweep->active[at];
    const wm_matrix *X = sweep->block->X;
    const wm_row_ops *ops = wm_ops_of(X);
    const wm_dual_row *r = &sweep->rows[i];
    const int64_t k = sweep->block->settings->n_outputs, y = (int64_t)r->target;
    const int64_t stride = X->n_cols + 1;
    int32_t *classes = sweep->classes + i * (k + 1) + 1;
    const int64_t n = classes[-1];
    double *beta = sweep->betas + i * k, *score = sweep->work, *p = sweep->work + k;
    double top = -DBL_MAX;
    for (int64_t a = 0; a < n; a++) {
        const int64_t c = classes[a];
        score[a] =
            ops->dot(&r->row, X->center, sweep->w + c * stride) + sweep->intercepts[c] + (c != y);
        top = wm_fmax(score[a], top);
    }
    for (int64_t a = 0; a < n; a++) {
        p[a] = (classes[a] == y) - beta[classes[a]] + (score[a] - top) * r->step_size;
    }
    wm_project_on_simplex(p, n);
    int64_t kept = 0;
    double row_gap = 0, gain = 0, violation = 0;
    for (int64_t a = 0; a < n; a++) {
        const int64_t c = classes[a];
        const double next = (c == y) - p[a], move = next - beta[c], behind = top - score[a];
        classes[kept] = classes[a];
        kept += p[a] > 0 || !(behind > sweep->band);
        if (move == 0) continue;
        row_gap += ((c == y) - beta[c]) * behind;
        gain += move * (behind - move * r->q / 2);
        violation = wm_fmax(violation, 2 * fabs(move) * r->q);
        ops->add_to(&r->row, X->center, r->cost * move, sweep->w + c * stride);
        sweep->intercepts[c] += sweep->intercept_rho * r->cost * move;
        beta[c] = next;
    }
    wm_add_sweep_sums(&sweep->sums,
                      (wm_sweep_sums){r->cost * row_gap, r->cost * gain, violation > 0,
                                      violation * violation, violation, (double)n / (double)k});
    sweep->violations[at] = violation;
    return classes[-1] = (int32_t)kept;
}

int64_t wm_sweep_classes(wm_sweep *sweep, int64_t begin, int64_t end, int64_t kept) {
    const wm_row_ops *ops = wm_ops_of(sweep->block->X);
    const int64_t k = sweep->block->settings->n_outputs, last = sweep->n_active - 1;
    int64_t *active = sweep->active;
    for (int64_t at = begin; at < end; at++) {
        const int64_t later = active[wm_min(at + CLASS_STATE_AHEAD, last)], i = active[at];
        wm_simd->prefetch(&sweep->rows[later]);
        wm_simd->prefetch(sweep->classes + later * (k + 1));
        ops->prefetch(&sweep->rows[active[wm_min(at + CLASS_ROW_AHEAD, last)]].row);
        active[kept] = i;
        kept += visit_row(sweep, kept) > 1;
    }
    return kept;
}

void wm_unshrink_classes(wm_sweep *sweep) {
    const wm_block *block = sweep->block;
    const int64_t k = block->settings->n_outputs;
    sweep->n_active = 0;
    for (int64_t i = 0; i < block->counts->all; i++) {
        const int64_t y = (int64_t)block->all.target[i];
        const double *margin = block->all.margin + i * k, *beta = sweep->betas + i * k;
        int32_t *classes = sweep->classes + i * (k + 1) + 1, n = 0;
        double top = -DBL_MAX;
        for (int64_t c = 0; c < k; c++) top = wm_fmax(margin[c] + (c != y), top);
        for (int64_t c = 0; c < k; c++) {
            classes[n] = (int32_t)c;
            n += beta[c] < (c == y) || !(top - margin[c] - (c != y) > sweep->band);
        }
        classes[-1] = n;
        sweep->active[sweep->n_active] = i;
        sweep->n_active += n > 1;
    }
}
