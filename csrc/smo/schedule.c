/* Dividing threads and memory among a batch of problems.
 *
 * A chain is a problem with those that follow it. Each chain is one task, and a worker runs one
 * task after another with its own solver. The size of a solver's tile and cache depends on the
 * batch and the budget alone; threads decide only how many chains run at once. Results therefore do
 * not depend on the number of threads. */
#include "base/system.h"
#include "kernel/cells.h"
#include "kernel/table.h"
#include "matrix/duplicates.h"
#include "smo/joint.h"
#include "smo/merging.h"
#include "smo/problem.h"
#include "smo/solve.h"
#include "smo/working_set.h"

typedef struct {
    wm_solver *solver;
    wm_merger merger;
    wm_arena arena;
} workspace;

typedef struct {
    const wm_source *source;
    const wm_smo_settings *settings;
    wm_smo_problem *problems;
    int64_t *chain_starts; /* and the end of the last */
    const wm_smo_problem *largest;
    int64_t most_slots, cache_bytes;
    const int64_t *duplicates; /* NULL if too few rows have one */
    workspace *workspaces;
    bool unchecked;     /* problems end with their first descent */
    const double *fits; /* if not NULL, they go on from these values of Kc */
} batch;

/* As C rises, the variables at their bounds rise with it, and the free ones with them. But once few
 * are at a bound, the solution hardly changes any more. */
static void start_from(const wm_smo_problem *previous, wm_smo_problem *problem) {
    double n_free = 0, n_support = 0;
    for (int64_t v = 0; v < wm_n_variables(previous); v++) {
        n_free += wm_variable_is_free(previous, v);
        n_support += previous->solution[v] != 0;
    }
    const bool settled = n_support - n_free <= WM_SETTLED_FRACTION * n_free;
    if (settled && problem->sums[0] == 0) problem->start_scale = wm_fmin(problem->start_scale, 1);
    wm_scale_solution(problem, previous->solution, problem->start_scale);
}

static void solve_chain(void *context, int64_t chain, wm_worker *worker) {
    const batch *b = context;
    workspace *own = &b->workspaces[wm_worker_index(worker)];
    if (!own->solver) {
        own->solver = wm_new_solver(&own->arena, b->source, b->settings, b->largest, b->most_slots,
                                    b->cache_bytes, worker);
        if (b->duplicates) {
            wm_merger_init(&own->merger, &own->arena, b->duplicates, b->source->n_rows,
                           b->largest->n_rows, b->largest->width);
        }
    }
    if (!wm_allocated(worker, &own->arena)) return;
    const int64_t begin = b->chain_starts[chain], end = b->chain_starts[chain + 1];
    for (int64_t i = begin; i < end && !wm_stopped(worker); i++) {
        wm_smo_problem *problem = &b->problems[i];
        const wm_smo_problem *previous = i > begin ? problem - 1 : NULL;
        const double started = wm_now(), deadline = wm_deadline(worker, end - i);
        if (!b->fits) problem->report = (wm_smo_report){0};
        if (previous && problem->start_scale > 0) start_from(previous, problem);
        wm_solve_problem(own->solver, b->duplicates ? wm_merge(&own->merger, problem) : problem,
                         (wm_occasion){previous, end - begin > 1, deadline, b->unchecked,
                                       b->fits ? b->fits + i * problem->n_rows : NULL});
        if (b->duplicates) wm_unmerge(&own->merger, problem);
        problem->report.work.total_seconds += wm_now() - started;
    }
}

/* Sizes a solver's tile and cache, and returns how many such solvers the budget holds. */
static double plan_memory(batch *b) {
    const bool float64 = wm_starts_float64(b->source, b->settings->precision);
    const wm_source_ops *ops = &b->source->ops[float64];
    const double whole = b->settings->cache_bytes;
    /* Tiles seldom take what they are allowed, so a large table does not starve them. */
    const double budget = wm_fmax(whole - b->source->table_bytes, whole / 5),
                 n = (double)b->largest->n_rows;
    const double for_tile = ops->triangle ? budget : budget / 2; /* the rest is for a cache */
    const double affordable = sqrt(for_tile / WM_BYTES_PER_TILE_ENTRY);
    const int64_t sure_slots = (int64_t)wm_fmin(affordable - WM_SMALLEST_SET, WM_MOST_SLOTS);
    const bool caches = !b->source->linear && !b->source->cells &&
                        ops->cycles > WM_WORTH_CACHING_CYCLES &&
                        !wm_suits_lazy_tile(ops, b->largest->n_rows, b->largest->width, sure_slots);
    const double needed = n * b->largest->width + 2 * WM_SMALLEST_SET;
    const double most = caches          ? WM_LARGEST_SET_BESIDE_CACHE
                        : ops->triangle ? WM_SET_BESIDE_TRIANGLE
                                        : WM_MOST_SLOTS;
    const double set = wm_fclip(wm_fmin(affordable, needed), WM_SMALLEST_SET, most);
    b->most_slots = (int64_t)set / WM_SMALLEST_SET * WM_SMALLEST_SET;

    const double tile_bytes = set * set * WM_BYTES_PER_TILE_ENTRY;
    const double all_rows = n * (n * (double)wm_real_size(float64) + WM_CACHE_LINE);
    if (caches) b->cache_bytes = (int64_t)wm_fclip(budget - tile_bytes, 0, all_rows);
    /* A float32 tile takes half as much, but for the rare solve that goes on in float64. */
    return ops->serial ? 1 : budget / (tile_bytes / (float64 ? 1 : 2) + (double)b->cache_bytes);
}

static wm_status find_duplicates(batch *b, const wm_control *control, wm_arena *arena) {
    const wm_matrix *X = b->source->features;
    if (!X || X->n_rows <= WM_FEW_ROWS) return WM_OK;
    int64_t *first = WM_NEW(arena, int64_t, X->n_rows), n_repeated = 0;
    const wm_status status = first ? wm_find_duplicates(X, control, first) : WM_NO_MEMORY;
    for (int64_t i = 0; status == WM_OK && i < X->n_rows; i++) n_repeated += first[i] != i;
    if (n_repeated > X->n_rows / WM_ROWS_PER_DUPLICATE) b->duplicates = first;
    return status;
}

static wm_status solve_chains(batch *b, int64_t n_problems, const wm_control *control) {
    int64_t n_chains = 0;
    double values = 0;
    for (int64_t i = 0; i < n_problems; i++) {
        const wm_smo_problem *problem = &b->problems[i];
        if (i == 0 || !problem->follows) b->chain_starts[n_chains++] = i;
        if (i == 0 || problem->n_rows > b->largest->n_rows) b->largest = problem;
        values += (double)problem->n_rows * (double)problem->n_rows;
    }
    b->chain_starts[n_chains] = n_problems;
    const wm_control limited = wm_control_for(control, values * b->source->ops[true].cycles);
    const int concurrent = (int)wm_fclip(plan_memory(b), 1, limited.threads);
    const wm_status status = wm_run_tasks(&limited, concurrent, n_chains, solve_chain, b);
    for (int i = 0; i < concurrent; i++) {
        wm_release_solver(b->workspaces[i].solver);
        wm_arena_free(&b->workspaces[i].arena);
        b->workspaces[i] = (workspace){0};
    }
    return status;
}

static wm_status solve_jointly(batch *b, int64_t n_problems, const wm_control *control,
                               wm_arena *arena) {
    double *fits = WM_ZEROS(arena, double, n_problems * b->problems->n_rows);
    b->unchecked = true;
    wm_status status = fits ? solve_chains(b, n_problems, control) : WM_NO_MEMORY;
    if (status == WM_OK)
        status = wm_compute_fits(b->source, b->problems, n_problems, control, fits);
    b->unchecked = false, b->fits = fits;
    return status == WM_OK ? solve_chains(b, n_problems, control) : status;
}

/* A guess at the kernel values that the problems will need without a table: a line for each support
 * vector, of which there tend to be more the more features there are. */
static double expected_values(const wm_source *source, const wm_smo_problem *problems, int64_t n) {
    const double features = source->features ? wm_mean_row_length(source->features) : 0;
    double values = 0;
    for (const wm_smo_problem *p = problems; p < problems + n; p++) {
        const double rows = (double)p->n_rows;
        double lines = source->features ? WM_LINES_AT_LEAST + WM_LINES_PER_FEATURE * features
                                        : rows / 2,
               started = 0;
        for (int64_t i = 0; i < p->n_rows; i++) started += wm_coefficient(p, i) != 0;
        /* Along a path of C, most lines are there already. */
        if (p->follows && p->start_scale > 0) lines = rows * WM_NEW_LINES_ON_A_PATH;
        values += rows * (wm_fmin(lines, rows) + started) + WM_VALUES_PER_PROBLEM;
    }
    return values;
}

/* The source's rows in the order that the problems first name them, which groups them by class. */
static int64_t *order_of_use(const batch *b, int64_t n_problems, wm_arena *arena) {
    const int64_t n_rows = b->source->n_rows;
    int64_t *order = WM_NEW(arena, int64_t, n_rows), n = 0;
    bool *listed = WM_ZEROS(arena, bool, n_rows);
    if (arena->failed) return NULL;
    for (const wm_smo_problem *p = b->problems; p < b->problems + n_problems && n < n_rows; p++) {
        for (const int64_t *row = p->rows; row < p->rows + p->n_rows; row++) {
            if (!listed[*row]) order[n++] = *row;
            listed[*row] = true;
        }
    }
    for (int64_t row = 0; row < n_rows; row++) {
        if (!listed[row]) order[n++] = row;
    }
    return order;
}

static wm_status tabulate_if_it_pays(const batch *b, wm_source *source, int64_t n_problems,
                                     const wm_control *control, wm_arena *arena, double *values) {
    const bool float64 = wm_starts_float64(source, b->settings->precision);
    const double bytes = WM_TABLE_FRACTION * b->settings->cache_bytes;
    double needed = expected_values(source, b->problems, n_problems);
    /* float32 pays again, at twice the price, for the lines that its certificate checks. */
    if (!float64) needed *= WM_FLOAT32_RECHECKS;
    if (!wm_table_pays(source, float64, needed, bytes, control->seconds)) return WM_OK;
    *values = (double)source->n_rows * (double)(source->n_rows + 1) / 2;
    const int64_t *order = order_of_use(b, n_problems, arena);
    return order ? wm_source_tabulate(source, order, bytes, control) : WM_NO_MEMORY;
}

wm_status wm_smo_solve(wm_source *source, const wm_smo_settings *settings, wm_smo_problem *problems,
                       int64_t n_problems, const wm_control *control) {
    if (n_problems == 0) return WM_OK;
    wm_arena arena = {0};
    batch b = {source, settings, problems, WM_NEW(&arena, int64_t, n_problems + 1)};
    b.workspaces = WM_ZEROS(&arena, workspace, control->threads);
    wm_status status = arena.failed ? WM_NO_MEMORY : find_duplicates(&b, control, &arena);
    double values = 0, seconds = 0;
    if (status == WM_OK)
        WM_TIMED(seconds,
                 status = tabulate_if_it_pays(&b, source, n_problems, control, &arena, &values));
    if (status == WM_OK && problems->n_rows >= WM_LEAST_ROWS_FOR_CELLS)
        WM_TIMED(seconds, status = wm_find_cells(source, control));
    wm_control rest = *control;
    rest.seconds -= seconds;
    const bool joint = !b.duplicates && isinf(rest.seconds) &&
                       wm_suits_joint_check(source, settings, problems, n_problems);
    if (status == WM_OK) {
        status = joint ? solve_jointly(&b, n_problems, &rest, &arena)
                       : solve_chains(&b, n_problems, &rest);
    }
    wm_work *work = &problems->report.work;
    work->kernel_values += values;
    work->tile_seconds += seconds;
    work->total_seconds += seconds;
    wm_arena_free(&arena);
    return status;
}
