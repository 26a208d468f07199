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
                    const double *betas, double *loss, double *dual) {
    if (settings->loss == WM_CRAMMER_SINGER) {
        const int own = (int)label;
        double worst = 0;
        for (int m = 0; m < 3; m++) worst = fmax(worst, (m != own) + f[m] - f[own]);
        *loss += worst;
        *dual += betas[own];
        return;
    }
    const double y = settings->regression ? label : label == 1 ? 1 : -1, size = fabs(*betas);
    if (settings->loss == WM_LOGISTIC) {
        *loss += log1p(exp(-y * *f));
        if (size > 0 && size < 1) *dual -= size * log(size) + (1 - size) * log1p(-size);
        return;
    }
    const double excess = settings->regression ? fabs(y - *f) - settings->epsilon : 1 - y * *f;
    const bool squared = settings->loss == WM_SQUARED_HINGE;
    const double above = 2 * settings->quantile, below = 2 - above; /* the hinge's slopes */
    CHECK(squared || size <= (*betas > 0 ? above : below) + 1e-12);
    *loss += (y > *f ? above : below) * pow(fmax(0, excess), 1 + squared);
    *dual += y * *betas - settings->epsilon * size - squared * size * size / 4;
}

/* The primal and, if the problem has kept its alphas, the dual. */
static void evaluate(const dataset *data, const wm_linear_settings *settings,
                     const wm_linear_problem *problem, double *primal, double *dual) {
    const int64_t d = data->d, outputs = settings->n_outputs;
    const double C = problem->C[0];
    double *combined = KEEP(double, outputs *d), losses = 0, terms = 0, sums[3] = {0};
    for (int64_t i = 0; i < data->n; i++) {
        double f[3], betas[3];
        for (int64_t m = 0; m < outputs; m++) {
            const double *w = problem->coef + m * (d + 1),
                         alpha = problem->duals ? problem->duals[i * outputs + m] : 0;
            f[m] = dot(data->dense + i * d, w, d) + w[d];
            betas[m] = alpha / C;
            sums[m] += alpha;
            for (int64_t j = 0; j < d; j++) combined[m * d + j] += alpha * data->dense[i * d + j];
        }
        add_row(settings, problem->labels[i], f, betas, &losses, &terms);
    }
    *primal = C * losses, *dual = C * terms;
    for (int64_t k = 0; k < outputs * d; k++) {
        const double w = problem->coef[k + k / d];
        *primal += settings->l1 ? fabs(w) : w * w / 2;
        *dual -= settings->l1 ? 0 : combined[k] * combined[k] / 2;
        CHECK(!settings->l1 || fabs(combined[k]) <= 1 + 1e-9);
        CHECK_NEAR(sums[k / d], 0.0, 1e-8);
    }
}

void check_linear_report(const dataset *data, const wm_linear_settings *settings,
                         const wm_linear_problem *problem) {
    double primal, dual;
    evaluate(data, settings, problem, &primal, &dual);
    const wm_linear_report *report = &problem->report;
    CHECK(report->outcome == WM_CONVERGED);
    CHECK_NEAR(report->primal, primal, 1e-9);
    CHECK_NEAR(problem->duals ? dual : report->dual, primal, settings->tol);

    const wm_work *work = &report->work;
    CHECK(work->passes > 0 && (work->epochs > 0) == ((report->method & WM_DESCENT) != 0));
    CHECK(work->descent_seconds + work->direction_seconds + work->line_search_seconds +
              work->certificate_seconds <=
          work->total_seconds);
}

wm_linear_settings linear_settings(int variant) {
    wm_linear_settings settings = VARIANTS[variant];
    settings.n_outputs = settings.loss == WM_CRAMMER_SINGER ? 3 : 1;
    settings.target_spread = settings.bias = 1;
    settings.free_intercept = true;
    settings.quantile = settings.regression && settings.loss == WM_HINGE ? 0.3 : 0.5;
    settings.tol = 1e-4;
    settings.max_iter = 100000;
    return settings;
}

wm_linear_problem linear_problem(const dataset *data, const wm_linear_settings *settings,
                                 double C) {
    double *labels = KEEP(double, data->n), *weights = KEEP(double, data->n);
    for (int64_t i = 0; i < data->n; i++) {
        labels[i] = data->signs[i] > 0 ? 1 : 2 * (double)(i % 2);
        weights[i] = 1;
    }
    return (wm_linear_problem){labels, weights, .positive = 1, .C = {C, C},
                               .coef = KEEP(double, settings->n_outputs *(data->d + 1))};
}

double *squared_norms(const dataset *data) {
    double *norms = KEEP(double, data->n);
    for (int64_t i = 0; i < data->n; i++) {
        norms[i] = dot(data->dense + i * data->d, data->dense + i * data->d, data->d);
    }
    return norms;
}

wm_status check_linear(const dataset *data, int variant, const wm_control *control) {
    const wm_linear_settings settings = linear_settings(variant);
    /* One problem splits its passes among the threads; two take a thread each. */
    const int n_problems = 1 + data->X.float64;
    wm_linear_problem problems[2];
    for (int p = 0; p < n_problems; p++) {
        problems[p] = linear_problem(data, &settings, 0.5 + p);
        problems[p].duals = KEEP(double, settings.n_outputs * data->n);
    }
    const wm_status status =
        wm_linear_solve(&data->X, squared_norms(data), &settings, problems, n_problems, control);
    for (int p = 0; !status && p < n_problems; p++)
        check_linear_report(data, &settings, problems + p);
    return status;
}
