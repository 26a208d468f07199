#include "linear/loss.h"

#include "linear/crammer_singer.h"

/* Both in units of the targets' spread; the first also of sqrt(tol). */
#define VIOLATION_ALLOWED 10
#define EXCESS_COUNTED 10

static double x_log_x(double x) { return x > 0 ? x * log(x) : 0; }

static void assess_logistic(const wm_loss_shape *shape, const wm_loss_rows *rows,
                            wm_loss_sums *sums) {
    double losses = 0, dual = 0, mismatch = 0, alphas[2] = {0, 0};
    for (int64_t i = 0; i < rows->n; i++) {
        const double cost = rows->cost[i], lead = rows->target[i] * rows->margin[i];
        const double size = fabs(rows->share[i]), odds = exp(-fabs(lead));
        const double loss = log1p(odds) + wm_fmax(-lead, 0);
        const double entropy = -x_log_x(size) - (size < 1 ? (1 - size) * log1p(-size) : 0);
        const double answer = (lead > 0 ? odds : 1) / (1 + odds);
        losses += cost * loss;
        dual += cost * entropy;
        mismatch += cost * (loss + size * lead - entropy);
        alphas[rows->share[i] < 0] += cost * size;
        sums->violators += cost > 0 && fabs(answer - size) > shape->near;
    }
    sums->loss += losses;
    sums->capped_loss += losses;
    sums->dual += dual;
    sums->mismatch += mismatch;
    for (int side = 0; side < 2; side++) sums->alphas[side] += alphas[side];
}

wm_linear_loss wm_loss_of(const wm_linear_settings *settings) {
    const bool squared = settings->loss == WM_SQUARED_HINGE;
    wm_linear_loss loss = {
        .shape = {.epsilon = settings->regression ? settings->epsilon : 0,
                  .cap = squared ? DBL_MAX : 1,
                  .two_sided = settings->regression,
                  .squared = squared,
                  .near = VIOLATION_ALLOWED * sqrt(settings->tol) * settings->target_spread,
                  .far = EXCESS_COUNTED * settings->target_spread,
                  .n_outputs = settings->n_outputs},
        .respond = wm_simd->losses->respond_hinge,
        .assess = wm_simd->losses->assess_hinge,
        .slope = squared ? 2 : INFINITY};
    if (settings->loss == WM_LOGISTIC) {
        loss.respond = wm_simd->losses->respond_logistic;
        loss.assess = assess_logistic;
        loss.logistic = true;
        loss.slope = 1;
    } else if (settings->loss == WM_CRAMMER_SINGER) {
        loss.respond = wm_respond_classes;
        loss.assess = wm_assess_classes;
    }
    return loss;
}

wm_loss_rows wm_slice(const wm_loss_rows *rows, int64_t n_outputs, int64_t begin, int64_t end) {
    const int64_t at = begin * n_outputs;
    return (wm_loss_rows){wm_round_up(end - begin, WM_PAD),
                          rows->target + begin,
                          rows->cost + begin,
                          rows->margin + at,
                          rows->change + at,
                          rows->share + at,
                          rows->anchor + at,
                          rows->curve + at};
}
