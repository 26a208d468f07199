/* Dividing threads and memory among a batch of problems.
 *
 * A chain is a problem with those that follow it. Each chain is one task, and a worker runs one
 * task after another with its own solver. The size of a solver's tile and cache depends on the
 * batch and the budget alone; threads decide only how many chains run at once. Results therefore do
 * not depend on the number of threads. */
#include "base/system.h"
#include "matrix/duplicates.h"
#include "smo/merging.h"
#include "smo/problem.h"
#include "smo/slots.h"
#include "smo/solve.h"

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
} batch;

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
        problem->report = (wm_smo_report){0};
        if (previous && problem->start_scale > 0)
            wm_scale_solution(problem, previous->solution, problem->start_scale);
        wm_solve_problem(own->solver, b->duplicates ? wm_merge(&own->merger, problem) : problem,
                         previous, end - begin > 1, deadline);
        if (b->duplicates) wm_unmerge(&own->merger, problem);
        problem->report.work.total_seconds = wm_now() - started;
    }
}

/* Sizes a solver's tile and cache, and returns how many such solvers the budget holds. */
static double plan_memory(batch *b) {
    const bool float64 = wm_starts_float64(b->source, b->settings->precision);
    const wm_source_ops *ops = &b->source->ops[float64];
    const double budget = b->settings->cache_bytes, n = (double)b->largest->n_rows;
    const bool caches = !b->source->linear && ops->cycles > WM_WORTH_CACHING_CYCLES;
    const double affordable = sqrt(budget / 2 / WM_BYTES_PER_TILE_ENTRY);
    const double needed = n * b->largest->width + 2 * WM_SMALLEST_SET;
    const double set = wm_fclip(wm_fmin(affordable, needed), WM_SMALLEST_SET,
                                caches ? WM_LARGEST_SET_BESIDE_CACHE : WM_MOST_SLOTS);
    b->most_slots = (int64_t)set / WM_SMALLEST_SET * WM_SMALLEST_SET;

    const double tile_bytes = set * set * WM_BYTES_PER_TILE_ENTRY;
    const double all_rows = n * (n * (double)wm_real_size(float64) + WM_CACHE_LINE);
    if (caches) b->cache_bytes = (int64_t)wm_fclip(budget - tile_bytes, 0, all_rows);
    return ops->serial ? 1 : budget / (tile_bytes + (double)b->cache_bytes);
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
    }
    return status;
}

wm_status wm_smo_solve(const wm_source *source, const wm_smo_settings *settings,
                       wm_smo_problem *problems, int64_t n_problems, const wm_control *control) {
    if (n_problems == 0) return WM_OK;
    wm_arena arena = {0};
    batch b = {source, settings, problems, WM_NEW(&arena, int64_t, n_problems + 1)};
    b.workspaces = WM_ZEROS(&arena, workspace, control->threads);
    wm_status status = arena.failed ? WM_NO_MEMORY : find_duplicates(&b, control, &arena);
    if (status == WM_OK) status = solve_chains(&b, n_problems, control);
    wm_arena_free(&arena);
    return status;
}
