/* Reading a wm_smo_problem. Variable v belongs to the row of index v / width. */
#ifndef WM_PROBLEM_H
#define WM_PROBLEM_H

#include "base/common.h"

WM_INLINE int64_t wm_n_variables(const wm_smo_problem *problem) {
    return problem->n_rows * problem->width;
}

WM_INLINE int64_t wm_index_of(const wm_smo_problem *problem, int64_t variable) {
    return variable >> (problem->width - 1);
}

/* A row's coefficient in the decision function. */
WM_INLINE double wm_coefficient(const wm_smo_problem *problem, int64_t index) {
    const double *beta = problem->solution;
    return problem->width == 1 ? beta[index] : beta[2 * index] + beta[2 * index + 1];
}

/* A group is the variables that share one sum: all, or the positive (0) or negative (1) ones. */
WM_INLINE int wm_group_of(const wm_smo_problem *problem, int64_t variable) {
    return problem->n_groups == 2 && problem->bounds[variable] < 0;
}

/* What the regression tube adds to a row's residual, to give the score of this variable. */
WM_INLINE double wm_tube_offset(const wm_smo_problem *problem, int64_t variable) {
    return problem->bounds[variable] > 0 ? -problem->epsilon : problem->epsilon;
}

WM_INLINE bool wm_variable_is_free(const wm_smo_problem *problem, int64_t variable) {
    const double value = problem->solution[variable];
    return value != 0 && value != problem->bounds[variable];
}

/* Scaling must not leave a variable a rounding error away from its bound, so one that comes within
 * this fraction of it is put there. WM_SNAP bounds the relative change, with that of rounding. */
#define WM_NEAR_BOUND 1e-14
#define WM_SNAP (2 * WM_NEAR_BOUND)

WM_INLINE void wm_scale_solution(wm_smo_problem *problem, const double *from, double scale) {
    for (int64_t v = 0; v < wm_n_variables(problem); v++) {
        const double bound = problem->bounds[v], value = from[v] * scale;
        problem->solution[v] = fabs(value) >= fabs(bound) * (1 - WM_NEAR_BOUND) ? bound : value;
    }
}

#endif
