#include "linear/crammer_singer.h"

/* Michelot (1986): the level only rises, until no more values drop below it. It starts where the
 * two largest would put it, since few rows blame more classes than that. */
int64_t wm_project_on_simplex(double *values, int64_t n) {
    double top = -DBL_MAX, second = -DBL_MAX, third = -DBL_MAX;
    for (int64_t c = 0; c < n; c++) {
        third = wm_fmax(wm_fmin(values[c], second), third);
        second = wm_fmax(wm_fmin(values[c], top), second);
        top = wm_fmax(values[c], top);
    }
    double level = wm_fmax((second - top - 1) / 2, -1);
    int64_t above = third - top > level ? n + 1 : 1 + (level > -1);
    for (int64_t before = n + 2; above > 2 && above < before;) {
        double total = 0;
        before = above;
        above = 0;
        for (int64_t c = 0; c < n; c++) {
            const double excess = wm_fmax(values[c] - top - level, 0);
            above += excess > 0;
            total += excess;
        }
        level += wm_fmax((total - 1) / (double)above, 0);
    }
    for (int64_t c = 0; c < n; c++) values[c] = wm_fmax(values[c] - top - level, 0);
    return above;
}

/* Turns blame into shares, or back. */
static void flip(double *values, int64_t y, int64_t k) {
    for (int64_t c = 0; c < k; c++) values[c] = 0 - values[c];
    values[y] += 1;
}

void wm_clip_class_shares(double target, double *shares, int64_t k) {
    flip(shares, (int64_t)target, k);
    wm_project_on_simplex(shares, k);
    flip(shares, (int64_t)target, k);
}

void wm_sum_own_shares(const wm_loss_rows *rows, int64_t k) {
    for (int64_t i = 0; i < rows->n; i++) {
        double *share = rows->share + i * k, total = 0;
        share[(int64_t)rows->target[i]] = 0;
        for (int64_t c = 0; c < k; c++) total -= share[c];
        share[(int64_t)rows->target[i]] = wm_fmin(total, 1);
    }
}

void wm_slack_of_classes(const wm_loss_shape *shape, const wm_loss_rows *rows, double *slacks) {
    const int64_t k = shape->n_outputs;
    for (int64_t i = 0; i < rows->n; i++) {
        const int64_t y = (int64_t)rows->target[i];
        double blamed = 0, rival = -DBL_MAX;
        int64_t n_blamed = 0;
        for (int64_t c = 0; c < k; c++) {
            const double score = rows->margin[i * k + c] + (c != y);
            if (rows->share[i * k + c] < (c == y)) blamed = score, n_blamed++;
            else rival = wm_fmax(score, rival);
        }
        slacks[i] = n_blamed == 1 ? blamed - rival : 0;
    }
}

void wm_respond_classes(const wm_loss_shape *shape, const wm_loss_rows *rows,
                        const wm_response *response, double *line) {
    const int64_t k = shape->n_outputs;
    const double step = response->step, slope = response->slope;
    double firsts = 0, seconds = 0;
    for (int64_t i = 0; i < rows->n && rows->cost[i] > 0; i++) {
        const int64_t y = (int64_t)rows->target[i];
        const double cost = rows->cost[i], *change = rows->change + i * k;
        const double *anchor = rows->anchor + i * k;
        /* The shares are only ever read after a commit, so they serve as working space. */
        double *margin = rows->margin + i * k, *blame = rows->share + i * k;
        double first = change[y], total = 0, total2 = 0;
        for (int64_t c = 0; c < k; c++) {
            first -= anchor[c] * change[c];
            blame[c] = slope * (margin[c] + step * change[c]) - anchor[c];
        }
        blame[y] += 1 - slope;
        const int64_t n_blamed = wm_project_on_simplex(blame, k);
        for (int64_t c = 0; c < k; c++) {
            const double blamed_change = change[c] * (blame[c] > 0);
            first -= blame[c] * change[c];
            total += blamed_change;
            total2 += blamed_change * blamed_change;
        }
        firsts += cost * first;
        seconds += cost * (total2 - total * total / (double)n_blamed);
        if (!response->commit) continue;
        const double curve = n_blamed > 1 ? cost : 0;
        for (int64_t c = 0; c < k; c++) {
            margin[c] += step * change[c];
            rows->curve[i * k + c] = blame[c] > 0 ? curve : 0;
        }
        flip(blame, y, k);
    }
    line[0] += firsts;
    line[1] += seconds;
}

void wm_assess_classes(const wm_loss_shape *shape, const wm_loss_rows *rows, wm_loss_sums *sums) {
    const int64_t k = shape->n_outputs;
    double losses = 0, dual = 0, mismatch = 0;
    for (int64_t i = 0; i < rows->n && rows->cost[i] > 0; i++) {
        const int64_t y = (int64_t)rows->target[i];
        const double *margin = rows->margin + i * k, *share = rows->share + i * k;
        double top = margin[y], regret = 0, worst = 0;
        for (int64_t c = 0; c < k; c++) top = wm_fmax(top, margin[c] + (c != y));
        for (int64_t c = 0; c < k; c++) {
            const double blame = (c == y) - share[c], behind = top - margin[c] - (c != y);
            regret += blame * behind;
            worst = wm_fmax(blame > 0 ? behind : 0, worst);
        }
        losses += rows->cost[i] * (top - margin[y]);
        dual += rows->cost[i] * share[y];
        mismatch += rows->cost[i] * regret;
        sums->violators += worst > shape->near;
    }
    sums->loss += losses;
    sums->capped_loss += losses;
    sums->dual += dual;
    sums->mismatch += mismatch;
    for (int side = 0; side < 2; side++) sums->alphas[side] += dual;
}

void wm_bend_classes(const double *curves, double *changes, int64_t k) {
    double total = 0, count = 0;
    for (int64_t c = 0; c < k; c++) {
        total += curves[c] > 0 ? changes[c] : 0;
        count += curves[c] > 0;
    }
    const double mean = total / wm_fmax(count, 1);
    for (int64_t c = 0; c < k; c++) changes[c] = curves[c] * (changes[c] - mean);
}
