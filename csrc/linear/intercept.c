/* The best free intercept for fixed w. */
#include "linear/intercept.h"

#include "base/select.h"

/* The hinge loss is piecewise linear in the shift, with a kink for each row (two for a tube), so
 * the best shift is a weighted median of the kinks. Only those within `reach` of zero are listed.
 * Where the answer depends on any other, the result is NaN. */
static double shift_by_kinks(const wm_block *block, wm_keyed *kinks, double reach) {
    const wm_loss_rows rows = block->all;
    const wm_loss_shape shape = block->loss.shape;
    double falling = 0, below = 0, above = 0;
    int64_t n = 0;
    for (int side = shape.two_sided ? -1 : 1; side <= 1; side += 2) {
        const double quantile = block->settings->quantile,
                     slope = 2 * (side < 0 ? quantile : 1 - quantile);
        for (int64_t i = 0, end = block->counts->all; i < end; i++) {
            const double key = rows.target[i] - rows.margin[i] + side * shape.epsilon;
            const double weight = slope * rows.cost[i];
            kinks[n] = (wm_keyed){key, {.weight = weight}};
            n += fabs(key) < reach;
            below += weight * (key <= -reach);
            above += weight * (key >= reach);
            falling += weight * (shape.two_sided ? side < 0 : rows.target[i] > 0);
        }
    }
    if (below + above == 0) return wm_minimise_kinks(kinks, n, -falling, 0);
    /* The others are merged into two kinks, so far out that an answer which uses one is out of
     * reach. */
    kinks[n++] = (wm_keyed){-4 * reach, {.weight = below}};
    kinks[n++] = (wm_keyed){8 * reach, {.weight = above}};
    const double shift = wm_minimise_kinks(kinks, n, -falling, 0);
    return fabs(shift) < reach ? shift : NAN;
}

static double shift_for_hinge(wm_fit *fit) {
    const wm_block *block = fit->block;
    wm_arena arena = {0};
    wm_keyed *kinks =
        WM_NEW(&arena, wm_keyed, block->counts->all * (1 + fit->settings->regression) + 2);
    if (!wm_allocated(fit->worker, &arena)) return 0;
    double shift = shift_by_kinks(block, kinks, INTERCEPT_REACH * fit->settings->target_spread);
    if (isnan(shift)) shift = shift_by_kinks(block, kinks, INFINITY);
    wm_arena_free(&arena);
    return isfinite(shift) ? shift : 0;
}

/* line = the sums of the optimal alphas, and of the curvatures, at the shifted margins. */
static void differentiate(const wm_block *block, double shift, double line[2]) {
    double ones[WM_BLOCK_ROWS];
    for (int i = 0; i < WM_BLOCK_ROWS; i++) ones[i] = 1;
    const wm_line_point point = {.slope = block->loss.slope, .step = shift};
    line[0] = line[1] = 0;
    for (int64_t i = 0, n = block->counts->all; i < n; i += WM_BLOCK_ROWS) {
        wm_loss_rows rows = wm_slice(&block->all, 1, i, wm_min(i + WM_BLOCK_ROWS, n));
        rows.change = ones;
        block->loss.functions.differentiate(&block->loss.shape, &rows, &point, line);
    }
}

/* Newton's method, kept inside a bracket. */
static double shift_for_smooth_loss(wm_fit *fit, double shift) {
    const double spread = fit->settings->target_spread;
    double low = -INFINITY, high = INFINITY, line[2];
    for (int trials = 0; trials < MOST_INTERCEPT_TRIALS; trials++) {
        differentiate(fit->block, shift, line);
        /* With no loss left, a whole interval is optimal: the same one as for the hinge. */
        if (line[1] == 0 && !fit->loss.shape.logistic) return shift_for_hinge(fit);
        double step = line[0] / (fit->loss.slope * line[1]);
        const double trust = INTERCEPT_TRUST + fabs(shift);
        if (fit->loss.shape.logistic) step = wm_fclip(step, -trust, trust);
        if (!isfinite(step)) break;
        if (fabs(step) <= INTERCEPT_ACCURACY * spread) return shift + step;
        *(step > 0 ? &low : &high) = shift;
        shift = low < shift + step && shift + step < high ? shift + step : (low + high) / 2;
        if (!isfinite(shift)) return step > 0 ? low : high;
    }
    return shift;
}

double wm_best_shift(wm_fit *fit) {
    /* On a cluster, and for several outputs, the solver's own intercepts stand. The gap is true of
     * any. */
    if (!fit->block || fit->settings->n_outputs > 1) return 0;
    if (isinf(fit->loss.slope)) return shift_for_hinge(fit);
    /* A median is exact for constant targets, where a mean would leave rounding error as loss. */
    const bool from_median = fit->settings->regression && fit->w[fit->n_cols] == 0;
    return shift_for_smooth_loss(fit, from_median ? shift_for_hinge(fit) : 0);
}
