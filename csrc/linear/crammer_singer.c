#include "linear/crammer_singer.h"

/* The projection is max(value - threshold, 0), for the threshold that makes it sum to 1. Michelot
 * (1986) raises the threshold until no more values drop below it. It starts where the two largest
 * values would put it, since few supports are larger. Values are taken relative to the top one. */
int64_t wm_project_on_simplex(double *values, int64_t n) {
    double top = -DBL_MAX, second = -DBL_MAX, third = -DBL_MAX;
    for (int64_t c = 0; c < n; c++) {
        third = wm_fmax(wm_fmin(values[c], second), third);
        second = wm_fmax(wm_fmin(values[c], top), second);
        top = wm_fmax(values[c], top);
    }
    double threshold = wm_fmax((second - top - 1) / 2, -1);
    int64_t above = third - top > threshold ? n + 1 : 1 + (threshold > -1);
    for (int64_t before = n + 2; above > 2 && above < before;) {
        double total = 0;
        before = above;
        above = 0;
        for (int64_t c = 0; c < n; c++) {
            const double excess = wm_fmax(values[c] - top - threshold, 0);
            above += excess > 0;
            total += excess;
        }
        threshold += wm_fmax((total - 1) / (double)above, 0);
    }
    for (int64_t c = 0; c < n; c++) values[c] = wm_fmax(values[c] - top - threshold, 0);
    return above;
}

/* Turns p into betas, or back. */
static void flip(double *values, int64_t y, int64_t k) {
    for (int64_t c = 0; c < k; c++) values[c] = 0 - values[c];
    values[y] += 1;
}

void wm_clip_class_betas(double target, double *betas, int64_t k) {
    flip(betas, (int64_t)target, k);
    wm_project_on_simplex(betas, k);
    flip(betas, (int64_t)target, k);
}

void wm_sum_own_betas(const wm_loss_rows *rows, int64_t k) {
    for (int64_t i = 0; i < rows->n; i++) {
        double *beta = rows->beta + i * k, total = 0;
        beta[(int64_t)rows->target[i]] = 0;
        for (int64_t c = 0; c < k; c++) total -= beta[c];
        beta[(int64_t)rows->target[i]] = wm_fmin(total, 1);
    }
}

static void clearance(const wm_loss_shape *shape, const wm_loss_rows *rows, double *clearances) {
    const int64_t k = shape->n_outputs;
    for (int64_t i = 0; i < rows->n; i++) {
        const int64_t y = (int64_t)rows->target[i];
        double supported = 0, runner_up = -DBL_MAX;
        int64_t n_support = 0;
        for (int64_t c = 0; c < k; c++) {
            const double score = rows->margin[i * k + c] + (c != y);
            if (rows->beta[i * k + c] < (c == y)) supported = score, n_support++;
            else runner_up = wm_fmax(score, runner_up);
        }
        clearances[i] = n_support == 1 ? supported - runner_up : 0;
    }
}

static void differentiate(const wm_loss_shape *shape, const wm_loss_rows *rows,
                          const wm_line_point *point, double *line) {
    const int64_t k = shape->n_outputs;
    const double step = point->step, slope = point->slope;
    double firsts = 0, seconds = 0;
    for (int64_t i = 0; i < rows->n && rows->cost[i] > 0; i++) {
        const int64_t y = (int64_t)rows->target[i];
        const double cost = rows->cost[i], *change = rows->change + i * k;
        const double *prox_center = rows->prox_center + i * k;
        /* The betas are read only after a commit, so until then they can hold p. */
        double *margin = rows->margin + i * k, *p = rows->beta + i * k;
        double first = change[y], total = 0, total2 = 0;
        for (int64_t c = 0; c < k; c++) {
            first -= prox_center[c] * change[c];
            p[c] = slope * (margin[c] + step * change[c]) - prox_center[c];
        }
        p[y] += 1 - slope;
        const int64_t n_support = wm_project_on_simplex(p, k);
        for (int64_t c = 0; c < k; c++) {
            const double support_change = change[c] * (p[c] > 0);
            first -= p[c] * change[c];
            total += support_change;
            total2 += support_change * support_change;
        }
        firsts += cost * first;
        seconds += cost * (total2 - total * total / (double)n_support);
        if (!point->commit) continue;
        const double curvature = n_support > 1 ? cost : 0;
        for (int64_t c = 0; c < k; c++) {
            margin[c] += step * change[c];
            rows->curvature[i * k + c] = p[c] > 0 ? curvature : 0;
        }
        flip(p, y, k);
    }
    line[0] += firsts;
    line[1] += seconds;
}

static void evaluate(const wm_loss_shape *shape, const wm_loss_rows *rows, wm_loss_sums *sums) {
    const int64_t k = shape->n_outputs;
    double losses = 0, dual = 0, row_gaps = 0;
    for (int64_t i = 0; i < rows->n && rows->cost[i] > 0; i++) {
        const int64_t y = (int64_t)rows->target[i];
        const double *margin = rows->margin + i * k, *beta = rows->beta + i * k;
        double top = margin[y], row_gap = 0, worst = 0;
        for (int64_t c = 0; c < k; c++) top = wm_fmax(top, margin[c] + (c != y));
        for (int64_t c = 0; c < k; c++) {
            const double p = (c == y) - beta[c], behind = top - margin[c] - (c != y);
            row_gap += p * behind;
            worst = wm_fmax(p > 0 ? behind : 0, worst);
        }
        losses += rows->cost[i] * (top - margin[y]);
        dual += rows->cost[i] * beta[y];
        row_gaps += rows->cost[i] * row_gap;
        sums->violators += worst > shape->violation_allowed;
    }
    sums->loss += losses;
    sums->capped_loss += losses;
    sums->dual += dual;
    sums->row_gaps += row_gaps;
    for (int side = 0; side < 2; side++) sums->alphas[side] += dual;
}

const wm_loss_functions wm_crammer_singer = {differentiate, evaluate, clearance};

void wm_apply_class_hessian(const double *curvatures, double *changes, int64_t k) {
    double total = 0, count = 0;
    for (int64_t c = 0; c < k; c++) {
        total += curvatures[c] > 0 ? changes[c] : 0;
        count += curvatures[c] > 0;
    }
    const double mean = total / wm_fmax(count, 1);
    for (int64_t c = 0; c < k; c++) changes[c] = curvatures[c] * (changes[c] - mean);
}
