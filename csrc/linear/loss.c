#include "linear/loss.h"

#include "linear/crammer_singer.h"

/* Both in units of the targets' spread; the first also of sqrt(tol). */
#define VIOLATION_ALLOWED 10
#define EXCESS_COUNTED 10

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
        .slack = wm_simd->losses->slack_hinge,
        .slope = squared ? 2 : INFINITY};
    if (settings->loss == WM_LOGISTIC) {
        loss.respond = wm_simd->losses->respond_logistic;
        loss.assess = wm_simd->losses->assess_logistic;
        loss.logistic = true;
        loss.slope = 1;
    } else if (settings->loss == WM_CRAMMER_SINGER) {
        loss.respond = wm_respond_classes;
        loss.assess = wm_assess_classes;
        loss.slack = wm_slack_of_classes;
    }
    loss.stated = loss.shape;
    /* Rows that rounding leaves just outside the tube can cost more than the whole penalty. */
    if (settings->loss == WM_HINGE) loss.shape.epsilon *= 1 - wm_fmin(settings->tol / 100, 1e-10);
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
