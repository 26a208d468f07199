#include "linear/fit.h"

#include "base/system.h"
#include "linear/cluster.h"

bool wm_ask(wm_fit *fit, wm_pass *pass) {
    pass->totals = (wm_totals){0};
    if (wm_stopped(fit->worker)) return false;
    if (fit->block) wm_block_answer(fit->block, pass);
    else wm_ask_cluster(fit, pass);
    return !wm_stopped(fit->worker);
}

bool wm_may_go_on(wm_fit *fit) {
    const double done = fit->report->work.epochs + fit->report->work.newton_steps;
    if (fit->settings->max_iter >= 0 && done >= (double)fit->settings->max_iter) {
        fit->report->outcome = WM_OUT_OF_ITERATIONS;
        return false;
    }
    if (wm_now() >= fit->deadline) {
        fit->report->outcome = WM_OUT_OF_TIME;
        return false;
    }
    return !wm_stopped(fit->worker);
}

double wm_fit_row_cycles(const wm_fit *fit) {
    return (double)fit->settings->n_outputs * (6 + fit->row_length * (fit->sparse ? 2 : 0.6));
}

double wm_penalised_dot(const wm_fit *fit, const double *a, const double *b) {
    const int64_t length = fit->n_cols + !fit->settings->free_intercept;
    double total = 0;
    for (int64_t at = 0; at < fit->size; at += fit->n_cols + 1) {
        total += wm_dot(a + at, b + at, length);
    }
    return total;
}
