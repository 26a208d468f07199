/* Sharing threads and memory among a batch of problems.
 *
 * A chain is a problem with those that follow it, and runs in one lane. What a lane gets depends on
 * the batch and the budget alone; threads decide only how many lanes run at once. Results therefore
 * do not depend on the number of threads. */
#include "matrix/twins.h"
#include "smo/merging.h"
#include "smo/smo.h"

/* A kernel value that costs less than this is computed again rather than stored and read back. */
#define WORTH_CACHING_CYCLES 7
#define SMALLEST_SET 64
#define LARGEST_SET_BESIDE_CACHE 1280
#define BYTES_PER_TILE_ENTRY 16 /* with its share of Newton's factor */

typedef struct {
    wm_smo smo;
    wm_merger merger;
    wm_arena arena;
} lane;

typedef struct {
    const wm_source *source;
    const wm_smo_settings *settings;
    wm_smo_problem *problems;
    int64_t *chain_starts; /* and the end of the last */
    int64_t most_rows, most_slots, cache_bytes;
    const int64_t *twins; /* NULL if too few rows have one */
    lane *lanes;
} batch;

static void scale_solution(wm_smo_problem *problem, const wm_smo_problem *previous, int width) {
    for (int64_t v = 0; v < problem->n_rows * width; v++) {
        const double bound = problem->bounds[v];
        const double value = previous->solution[v] * problem->start_scale;
        /* Scaling must not leave a variable a rounding error away from its bound. */
        problem->solution[v] = fabs(value) >= fabs(bound) * (1 - 1e-14) ? bound : value;
    }
}

static void solve_chain(void *context, int64_t chain, wm_worker *worker) {
    const batch *b = context;
    lane *own = &b->lanes[wm_lane(worker)];
    wm_smo *smo = &own->smo;
    if (!smo->source) {
        *smo = (wm_smo){b->source, b->settings, .worker = worker, .most_slots = b->most_slots};
        wm_smo_allocate(smo, &own->arena, b->most_rows, b->cache_bytes);
        if (b->twins) {
            wm_merger_init(&own->merger, &own->arena, b->twins, b->source->store.X.n_rows,
                           b->most_rows, b->settings->width);
        }
    }
    if (!wm_allocated(worker, &own->arena)) return;
    const int64_t begin = b->chain_starts[chain], end = b->chain_starts[chain + 1];
    for (int64_t i = begin; i < end && !wm_stopped(worker); i++) {
        wm_smo_problem *problem = &b->problems[i];
        const double deadline = wm_deadline(worker, end - i);
        smo->evaluator.n_values = 0;
        const wm_smo_problem *previous = i > begin ? problem - 1 : NULL;
        if (previous && problem->start_scale > 0)
            scale_solution(problem, previous, b->settings->width);
        wm_smo_load(smo, b->twins ? wm_merge(&own->merger, problem) : problem, previous,
                    smo->cached && end - begin > 1);
        wm_smo_run(smo, deadline);
        if (b->twins) wm_unmerge(&own->merger, problem);
        problem->report.work.kernel_values = (double)smo->evaluator.n_values;
    }
}

/* Sizes a lane's working set and cache, and returns how many such lanes the budget holds. */
static double plan_lanes(batch *b) {
    const wm_recipe *recipe = &b->source->recipes[b->source->starts_float64];
    const double budget = b->settings->cache_bytes, n = (double)b->most_rows;
    const wm_kernel_kind kind = recipe->kernel.kind;
    const bool caches =
        kind != WM_LINEAR && kind != WM_PRECOMPUTED && recipe->cycles > WORTH_CACHING_CYCLES;
    const double affordable = sqrt(budget / 2 / BYTES_PER_TILE_ENTRY);
    const double needed = n * b->settings->width + 2 * SMALLEST_SET;
    const double set = wm_fclip(wm_fmin(affordable, needed), SMALLEST_SET,
                                caches ? LARGEST_SET_BESIDE_CACHE : WM_MOST_SLOTS);
    b->most_slots = (int64_t)set / SMALLEST_SET * SMALLEST_SET;

    const double tile_bytes = set * set * BYTES_PER_TILE_ENTRY;
    const double all_rows = n * (n * (double)wm_real_size(recipe->float64) + WM_CACHE_LINE);
    if (caches) b->cache_bytes = (int64_t)wm_fclip(budget - tile_bytes, 0, all_rows);
    /* A callback runs on the calling thread. */
    return kind == WM_CALLBACK ? 1 : budget / (tile_bytes + (double)b->cache_bytes);
}

static wm_status find_twins(batch *b, const wm_control *control, wm_arena *arena) {
    const wm_matrix *X = &b->source->store.X;
    if (b->source->few_rows || wm_is_given(&b->source->recipes[true].kernel)) return WM_OK;
    int64_t *twins = WM_NEW(arena, int64_t, X->n_rows), n_repeated = 0;
    const wm_status status = twins ? wm_find_twins(X, control, twins) : WM_NO_MEMORY;
    for (int64_t i = 0; status == WM_OK && i < X->n_rows; i++) n_repeated += twins[i] != i;
    if (n_repeated > X->n_rows / 50) b->twins = twins;
    return status;
}

static wm_status solve_chains(batch *b, int64_t n_problems, const wm_control *control) {
    int64_t n_chains = 0;
    double values = 0;
    for (int64_t i = 0; i < n_problems; i++) {
        const wm_smo_problem *problem = &b->problems[i];
        if (i == 0 || !problem->follows) b->chain_starts[n_chains++] = i;
        b->most_rows = wm_max(b->most_rows, problem->n_rows);
        values += (double)problem->n_rows * (double)problem->n_rows;
    }
    b->chain_starts[n_chains] = n_problems;
    const wm_control limited = wm_control_for(control, values * b->source->recipes[true].cycles);
    const int lanes = (int)wm_fclip(plan_lanes(b), 1, limited.threads);
    const wm_status status = wm_run_tasks(&limited, lanes, n_chains, solve_chain, b);
    for (int i = 0; i < lanes; i++) {
        wm_smo_release(&b->lanes[i].smo);
        wm_arena_free(&b->lanes[i].arena);
    }
    return status;
}

wm_status wm_smo_solve(const wm_source *source, const wm_smo_settings *settings,
                       wm_smo_problem *problems, int64_t n_problems, const wm_control *control) {
    wm_arena arena = {0};
    batch b = {source, settings, problems, WM_NEW(&arena, int64_t, n_problems + 1)};
    b.lanes = WM_ZEROS(&arena, lane, control->threads);
    wm_status status = arena.failed ? WM_NO_MEMORY : find_twins(&b, control, &arena);
    if (status == WM_OK) status = solve_chains(&b, n_problems, control);
    wm_arena_free(&arena);
    return status;
}
