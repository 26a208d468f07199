/* The lasso's active-set method, where equal rows or equal columns reach their kinks together. */
#include "check.h"
#include "linear/lasso.h"

enum { LENGTH = 9 };

static void minimise(wm_worker *worker, wm_coordinate *coordinates, int64_t n, double *slacks) {
    const wm_fit fit = {.report = &(wm_linear_report){0}, .worker = worker, .deadline = INFINITY};
    wm_minimise_with_fixed_signs(&(wm_lasso){&fit, n, .coordinates = coordinates, .factored = true,
                                             .ops = wm_simd->rows[0][true], .length = LENGTH,
                                             .image = (double[LENGTH]){0}, .slacks = slacks});
}

static void run_checks(void *context, int64_t task, wm_worker *worker) {
    (void)context, (void)task;
    /* In the move t, the objective is -10 t + t^2 / 2 + equal * max(t - 1, 0)^2 / 2. */
    for (int equal = 1; equal < LENGTH; equal++) {
        double column[LENGTH] = {-1}, slacks[LENGTH] = {0};
        for (int i = 1; i <= equal; i++) column[i] = slacks[i] = -1;
        wm_coordinate c = {-10, 1, 1, 0, 1 + equal, {column, NULL, LENGTH}};
        minimise(worker, &c, 1, slacks);
        CHECK_NEAR(c.z - c.start, (10.0 + equal) / (1 + equal), 1e-9);
    }
    /* Two coefficients would go from 1 to -3 side by side, and must both stop at zero. */
    const double columns[2][LENGTH] = {{1, 0}, {0, 1}};
    wm_coordinate pair[2] = {{3, 1, 1, 1, 1, {columns[0], NULL, LENGTH}},
                             {3, 1, 1, 1, 1, {columns[1], NULL, LENGTH}}};
    minimise(worker, pair, 2, (double[LENGTH]){0});
    CHECK(pair[0].z == 0 && pair[1].z == 0);
}

void check_active_set(void) {
    CHECK(wm_run_tasks(&(wm_control){1, INFINITY}, 1, 1, run_checks, NULL) == WM_OK);
}
