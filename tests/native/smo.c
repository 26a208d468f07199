/* The kernel solver, against the KKT conditions recomputed with naive loops. */
#include "check.h"

enum { PLAIN, TINY_CACHE, REGRESSION, TWO_SUMS, FLOAT64, CALLBACK, PATH, TABLE, TARGETS };

static const wm_kernel RBF = {.kind = WM_RBF, .gamma = 0.3};

static int fill_block(void *data, const int64_t *left, int64_t n_left, const int64_t *right,
                      int64_t n_right, double *out) {
    for (int64_t k = 0; k < n_left * n_right; k++) {
        out[k] = kernel_value(&RBF, data, left[k / n_right], right[k % n_right]);
    }
    return 0;
}

static wm_smo_problem make_problem(const dataset *data, int variant, double C) {
    const int width = variant == REGRESSION || variant == TWO_SUMS || variant == TARGETS ? 2 : 1;
    const int64_t count = data->n * width;
    double *bounds = KEEP(double, count), *solution = KEEP(double, count);
    for (int64_t v = 0; v < count; v++) {
        bounds[v] = C * (width == 1 ? data->signs[v] : v % 2 ? -1 : 1);
    }
    const double sum = variant == TWO_SUMS ? 0.1 * C * (double)data->n : 0;
    return (wm_smo_problem){
        .n_rows = data->n,
        .width = width,
        .n_groups = variant == TWO_SUMS ? 2 : 1,
        .rows = data->all,
        .targets = data->signs,
        .bounds = bounds,
        .solution = solution,
        .sums = {sum, -sum},
        .epsilon = variant == REGRESSION ? 0.3 : 0,
        .tol = variant == FLOAT64 ? 1e-8 : 1e-3,
    };
}

static void check_solution(const dataset *data, const wm_smo_problem *problem) {
    const int64_t n = data->n, width = problem->width;
    const double *solution = problem->solution;
    double *residuals = KEEP(double, n);
    for (int64_t v = 0; v < n * width; v++) {
        for (int64_t i = 0; solution[v] != 0 && i < n; i++) {
            residuals[i] -= solution[v] * kernel_value(&RBF, data, i, v / width);
        }
    }
    double sums[2] = {0}, norm2 = 0, rising[] = {-INFINITY, -INFINITY},
           falling[] = {INFINITY, INFINITY};
    for (int64_t v = 0; v < n * width; v++) {
        const double bound = problem->bounds[v], low = fmin(bound, 0), high = fmax(bound, 0);
        const double gain =
            data->signs[v / width] + residuals[v / width] - copysign(problem->epsilon, bound);
        const int side = problem->n_groups == 2 && bound < 0;
        CHECK(low <= solution[v] && solution[v] <= high);
        if (solution[v] < high) rising[side] = fmax(rising[side], gain);
        if (solution[v] > low) falling[side] = fmin(falling[side], gain);
        sums[side] += solution[v];
        norm2 -= solution[v] * residuals[v / width];
    }
    CHECK(problem->report.outcome == WM_CONVERGED);
    CHECK(fmax(rising[0] - falling[0], rising[1] - falling[1]) <= 2 * problem->tol);
    for (int side = 0; side < 2; side++) CHECK_NEAR(sums[side], problem->sums[side], 1e-8);
    CHECK_NEAR(problem->report.norm2, norm2, 1e-3);
}

wm_status check_smo(const dataset *data, int variant, const wm_control *control) {
    const wm_smo_settings settings = {
        .precision = variant == TARGETS ? WM_FLOAT32 : WM_AUTO_PRECISION,
        .shrinking = true,
        .max_iter = -1,
        .cache_bytes = variant == TINY_CACHE ? 1e4 : 2e6,
    };
    const int n_problems = variant == PATH || variant == TARGETS ? 3 : 1;
    wm_smo_problem problems[3];
    for (int p = 0; p < n_problems; p++)
        problems[p] = make_problem(data, variant, (1 + p) * (variant == TARGETS ? 0.1 : 1));
    problems[1].follows = variant == PATH;
    problems[1].start_scale = 2;

    const wm_callback callback = {fill_block, (void *)data};
    wm_source *source;
    wm_status status = variant == CALLBACK ? wm_callback_source(data->n, &callback, &source)
                                           : wm_computed_source(&data->X, &RBF, control, &source);
    if (!status) status = wm_source_copy_float32(source, control);
    if (!status && variant >= TABLE) { /* the smaller one is a triangle, in float32 */
        status = wm_source_tabulate(source, NULL, variant == TABLE ? 1e7 : 1, control);
    }
    if (!status) status = wm_smo_solve(source, &settings, problems, n_problems, control);
    wm_source_free(source);
    for (int p = 0; !status && p < n_problems; p++) check_solution(data, problems + p);
    return status;
}
