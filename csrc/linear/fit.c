#include "linear/fit.h"

#include "base/system.h"
#include "linear/answers.h"

static bool is_constant(const wm_fit *fit, const double *w) {
    for (int64_t j = 0; j < fit->size; j++) {
        if (w[j] != 0 && (j + 1) % (fit->n_cols + 1) != 0) return false;
    }
    return true;
}

bool wm_ask(wm_fit *fit, wm_pass *pass) {
    /* So that the problems for which max_time leaves no time cost no pass over X. */
    if (pass->request.kind == WM_PASS && pass->request.stages & WM_MARGINS)
        pass->request.constant = is_constant(fit, pass->input);
    pass->totals = (wm_totals){0};
    if (wm_stopped(fit->worker)) return false;
    fit->report->work.passes++;
    if (fit->block) wm_block_answer(fit->block, pass);
    else wm_ask_cluster(fit->cluster, pass, fit->message, fit->worker);
    return !wm_stopped(fit->worker);
}

bool wm_in_time(const wm_fit *fit) {
    return !wm_stopped(fit->worker) && (isinf(fit->deadline) || wm_now() < fit->deadline);
}

bool wm_may_go_on(wm_fit *fit) {
    const double done = fit->report->work.epochs + fit->report->work.newton_steps;
    const bool spent = fit->settings->max_iter >= 0 && done >= (double)fit->settings->max_iter;
    if (!spent && wm_in_time(fit)) return true;
    fit->report->outcome = spent ? WM_OUT_OF_ITERATIONS : WM_OUT_OF_TIME;
    return false;
}

double wm_penalised_dot(const wm_fit *fit, const double *a, const double *b) {
    double total = 0;
    for (int64_t at = 0; at < fit->size; at += fit->n_cols + 1) {
        total += wm_dot(a + at, b + at, fit->n_penalised);
    }
    return total;
}
