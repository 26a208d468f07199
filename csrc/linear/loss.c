#include "linear/loss.h"

#include "linear/crammer_singer.h"

wm_linear_loss wm_loss_of(const wm_linear_settings *settings) {
    const bool squared = settings->loss == WM_SQUARED_HINGE;
    const bool logistic = settings->loss == WM_LOGISTIC;
    const double spread = settings->target_spread;
    const double quantile = settings->quantile;
    wm_linear_loss loss = {
        .shape = {.epsilon = settings->regression ? settings->epsilon : 0,
                  .low = squared ? -DBL_MAX : 2 * (quantile - 1),
                  .high = squared ? DBL_MAX : 2 * quantile,
                  .two_sided = settings->regression,
                  .squared = squared,
                  .logistic = logistic,
                  .violation_allowed = VIOLATION_ALLOWED * sqrt(settings->tol) * spread,
                  .excess_cap = EXCESS_CAP * spread,
                  .n_outputs = settings->n_outputs},
        .slope = squared    ? 2
                 : logistic ? 1
                            : INFINITY};
    loss.functions =
        settings->loss == WM_CRAMMER_SINGER ? wm_crammer_singer : wm_simd->losses->one_output;
    loss.stated = loss.shape;
    if (settings->loss == WM_HINGE)
        loss.shape.epsilon *= 1 - wm_fmin(settings->tol / 100, KINK_CLEARANCE);
    return loss;
}

wm_loss_rows wm_slice(const wm_loss_rows *rows, int64_t n_outputs, int64_t begin, int64_t end) {
    const int64_t at = begin * n_outputs;
    return (wm_loss_rows){wm_round_up(end - begin, WM_PAD),
                          rows->target + begin,
                          rows->cost + begin,
                          rows->margin + at,
                          rows->change + at,
                          rows->beta + at,
                          rows->prox_center + at,
                          rows->curvature + at};
}
