/* The linear solvers, against primal and dual values recomputed with naive loops. */
#include "check.h"

static const wm_linear_settings VARIANTS[LINEAR_VARIANTS] = {
    {WM_HINGE, .method = WM_DESCENT},
    {WM_HINGE, .method = WM_NEWTON},
    {WM_SQUARED_HINGE, .method = WM_DESCENT},
    {WM_SQUARED_HINGE, .method = WM_NEWTON},
    {WM_HINGE, .regression = true, .epsilon = 0.3, .method = WM_EITHER},
    {WM_SQUARED_HINGE, .regression = true, .epsilon = 0.3, .method = WM_EITHER},
    {WM_LOGISTIC, .method = WM_EITHER},
    {WM_SQUARED_HINGE, .l1 = true, .method = WM_EITHER},
    {WM_LOGISTIC, .l1 = true, .method = WM_EITHER},
    {WM_CRAMMER_SINGER, .method = WM_EITHER},
};

/* A row's loss, and its multipliers' term of the dual. Both are per unit of C. */
static void add_row(const wm_linear_settings *settings, double label, const double *f,
                    const double *shares, double *loss, double *dual) {
    if (settings->loss == WM_CRAMMER_SINGER) {
        const int own = (int)label;
        double worst = 0;
        for (int m = 0; m < 3; m++) worst = fmax(worst, (m != own) + f[m] - f[own]);
        *loss += worst;
        *dual += shares[own];
        return;
    }
    const double y = settings->regression ? label : label == 1 ? 1 : -1, share = fabs(*shares);
    if (settings->loss == WM_LOGISTIC) {
        *loss += log1p(exp(-y * *f));
        if (share > 0 && share < 1) *dual -= share * log(share) + (1 - share) * log1p(-share);
        return;
    }
    const double excess = settings->regression ? fabs(y - *f) - settings->epsilon : 1 - y * *f;
    const bool squared = settings->loss == WM_SQUARED_HINGE;
    CHECK(squared || share <= 1 + 1e-12);
    *loss += pow(fmax(0, excess), 1 + squared);
    *dual += y * *shares - settings->epsilon * share - squared * share * share / 4;
}

static void check_solution(const dataset *data, const wm_linear_settings *settings,
                           const wm_linear_problem *problem) {
    const int64_t d = data->d, outputs = settings->n_outputs;
    const double C = problem->C[0];
    double *combined = KEEP(double, outputs *d), losses = 0, terms = 0, sums[3] = {0};
    for (int64_t i = 0; i < data->n; i++) {
        double f[3], shares[3];
        for (int64_t m = 0; m < outputs; m++) {
            const double *w = problem->coef + m * (d + 1), alpha = problem->duals[i * outputs + m];
            f[m] = dot(data->dense + i * d, w, d) + w[d];
            shares[m] = alpha / C;
            sums[m] += alpha;
            for (int64_t j = 0; j < d; j++) combined[m * d + j] += alpha * data->dense[i * d + j];
        }
        add_row(settings, problem->labels[i], f, shares, &losses, &terms);
    }
    double primal = C * losses, dual = C * terms;
    for (int64_t k = 0; k < outputs * d; k++) {
        const double w = problem->coef[k + k / d];
        primal += settings->l1 ? fabs(w) : w * w / 2;
        dual -= settings->l1 ? 0 : combined[k] * combined[k] / 2;
        CHECK(!settings->l1 || fabs(combined[k]) <= 1 + 1e-9);
        CHECK_NEAR(sums[k / d], 0.0, 1e-8);
    }
    CHECK(problem->report.outcome == WM_CONVERGED);
    CHECK_NEAR(problem->report.primal, primal, 1e-9);
    CHECK_NEAR(dual, primal, settings->tol);
}

wm_status check_linear(const dataset *data, int variant, const wm_control *control) {
    const int64_t n = data->n;
    wm_linear_settings settings = VARIANTS[variant];
    settings.n_outputs = settings.loss == WM_CRAMMER_SINGER ? 3 : 1;
    settings.target_spread = settings.bias = 1;
    settings.free_intercept = true;
    settings.tol = 1e-4;
    settings.max_iter = 100000;

    double *labels = KEEP(double, n), *weights = KEEP(double, n), *norms = KEEP(double, n);
    for (int64_t i = 0; i < n; i++) {
        labels[i] = data->signs[i] > 0 ? 1 : 2 * (double)(i % 2);
        weights[i] = 1;
        norms[i] = dot(data->dense + i * data->d, data->dense + i * data->d, data->d);
    }
    /* One problem shares its passes among the threads; two take a thread each. */
    const int n_problems = 1 + data->X.float64;
    wm_linear_problem problems[2];
    for (int p = 0; p < n_problems; p++) {
        const double C = 0.5 + p;
        problems[p] = (wm_linear_problem){labels, weights, .positive = 1, .C = {C, C}};
        problems[p].coef = KEEP(double, settings.n_outputs *(data->d + 1));
        problems[p].duals = KEEP(double, settings.n_outputs *n);
    }
    wm_status status = wm_linear_solve(&data->X, norms, &settings, problems, n_problems, control);
    for (int p = 0; !status && p < n_problems; p++) check_solution(data, &settings, problems + p);
    return status;
}
