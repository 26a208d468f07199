#include "smo/merging.h"

#include "smo/tuning.h"

void wm_merger_init(wm_merger *merger, wm_arena *arena, const int64_t *duplicates,
                    int64_t n_source_rows, int64_t most_rows, int width) {
    *merger = (wm_merger){.duplicates = duplicates,
                          .width = width,
                          .bounds = WM_NEW(arena, double, most_rows *width),
                          .solution = WM_NEW(arena, double, most_rows *width),
                          .leader = WM_NEW(arena, int64_t, most_rows),
                          .newest = WM_NEW(arena, int64_t, n_source_rows),
                          .next = WM_NEW(arena, int64_t, most_rows)};
}

static int64_t find_leader(wm_merger *merger, const wm_smo_problem *problem, int64_t i) {
    const double bound = problem->bounds[i * merger->width];
    if (bound == 0) return i;
    int64_t *newest = &merger->newest[merger->duplicates[problem->rows[i]]], j = *newest;
    for (int tried = 0; j >= 0 && tried < WM_MOST_LEADERS_TRIED; tried++, j = merger->next[j]) {
        const bool same_side = (problem->bounds[j * merger->width] > 0) == (bound > 0);
        if (same_side && problem->targets[j] == problem->targets[i]) return j;
    }
    merger->next[i] = *newest;
    return *newest = i;
}

wm_smo_problem *wm_merge(wm_merger *merger, const wm_smo_problem *problem) {
    const int width = merger->width;
    for (int64_t i = 0; i < problem->n_rows; i++)
        merger->newest[merger->duplicates[problem->rows[i]]] = -1;
    WM_ZERO(merger->bounds, problem->n_rows * width);
    WM_ZERO(merger->solution, problem->n_rows * width);
    merger->problem = *problem;
    for (int64_t i = 0; i < problem->n_rows; i++) {
        const int64_t leader = merger->leader[i] = find_leader(merger, problem, i);
        merger->problem.report.work.merged_rows += leader != i;
        for (int k = 0; k < width; k++) {
            merger->bounds[leader * width + k] += problem->bounds[i * width + k];
            merger->solution[leader * width + k] += problem->solution[i * width + k];
        }
    }
    merger->problem.bounds = merger->bounds;
    merger->problem.solution = merger->solution;
    return &merger->problem;
}

/* What a variable with this bound takes from what is left of its leader's value. */
static double take_part_of(double *left, double bound) {
    const double part = fabs(*left) >= fabs(bound) * (1 - 1e-14) ? bound : *left;
    *left = fabs(*left - part) > 1e-14 * fabs(part) ? *left - part : 0;
    return part;
}

void wm_unmerge(wm_merger *merger, wm_smo_problem *problem) {
    const int width = merger->width;
    for (int64_t i = 0; i < problem->n_rows; i++) {
        for (int k = 0; k < width; k++) {
            const int64_t v = i * width + k, merged = merger->leader[i] * width + k;
            const bool full = merger->solution[merged] == merger->bounds[merged];
            problem->solution[v] =
                full ? problem->bounds[v]
                     : take_part_of(&merger->solution[merged], problem->bounds[v]);
        }
    }
    problem->report = merger->problem.report;
}
