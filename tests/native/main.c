/* Runs the unit tests. Then runs every scenario on each instruction set, with each allocation
 * failing in turn, and cancelled at ever later polls. An argument names the one test or suite to
 * run. */
#include <limits.h>
#include <string.h>

#include "check.h"
#include "ledger.h"

static const struct {
    const char *name;
    void (*run)(void);
} UNITS[] = {
    {"team", check_team},
    {"cache", check_cache},
    {"working-set", check_working_set},
    {"shrinking", check_shrinking},
    {"active-set", check_active_set},
};

typedef struct {
    const char *name;
    scenario *run;
    int variants;
} suite;

static const suite SUITES[] = {
    {"matrix", check_matrix, 3},
    {"blocks", check_blocks, BLOCK_VARIANTS},
    {"cells", check_cells, 2},
    {"prediction", check_prediction, PREDICTION_VARIANTS},
    {"many sums", check_many_sums, 2},
    {"winners", check_winners, 1},
    {"smo", check_smo, SMO_VARIANTS},
    {"gapped", check_gapped, GAPPED_VARIANTS},
    {"degree", check_degree, DEGREE_VARIANTS},
    {"linear", check_linear, LINEAR_VARIANTS},
    {"cluster", check_cluster, CLUSTER_VARIANTS},
};

typedef struct {
    int64_t n, d;
} shape;

/* Ragged against every vector width. The third is too wide for a Hessian, and the last is past
 * the size of small problems. */
static const shape SHAPES[] = {{31, 1}, {67, 17}, {131, 1301}, {1103, 5}};
enum { N_SHAPES = sizeof SHAPES / sizeof *SHAPES };

static char running[200];

void fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "\n%s:%d: %s failed in %s\n", file, line, condition, running);
    abort();
}

static wm_status run_once(const suite *tests, int variant, shape size, storage form,
                          const wm_control *control) {
    snprintf(running, sizeof running, "%s variant %d, %d x %d, storage %d, %s, %d threads",
             tests->name, variant, (int)size.n, (int)size.d, form, wm_isa_name(), control->threads);
    const dataset data = make_data(size.n, size.d, form);
    const wm_status status = tests->run(&data, variant, control);
    release();
    CHECK(ledger_live == 0);
    return status;
}

/* Storage and threads rotate, so that each variant meets each of them on some shape or set. */
static void run_plainly(const suite *tests, int isa) {
    for (int variant = 0; variant < tests->variants; variant++) {
        for (int turn = 0; turn < 2 * N_SHAPES; turn++) {
            const wm_control control = {.threads = 1 + (turn + isa) % 3, .seconds = INFINITY};
            const storage form = (storage)((variant + isa + 3 * turn + turn / 2) % STORAGES);
            CHECK(run_once(tests, variant, SHAPES[turn / 2], form, &control) == WM_OK);
        }
    }
}

static long refuse_each_allocation(const suite *tests, int variant, shape size, storage form) {
    const wm_control control = {.threads = 2, .seconds = INFINITY};
    /* A cluster allocates for each of its hundreds of requests, so the later ones are sampled. */
    const long exhaustive = tests->run == check_cluster ? 100 : LONG_MAX;
    for (long grants = 0, runs = 0;; grants += grants < exhaustive ? 1 : grants / 2, runs++) {
        ledger_grants = grants;
        const wm_status status = run_once(tests, variant, size, form, &control);
        const bool refused = atomic_exchange(&ledger_grants, -1) < 0;
        CHECK(status == WM_OK || (refused && status == WM_NO_MEMORY));
        if (!refused) return runs;
    }
}

static int count_down(void *polls_left, double progress) {
    CHECK(progress >= 0 && progress <= 1);
    return --*(long *)polls_left == 0;
}

static long cancel_ever_later(const suite *tests, int variant, shape size, storage form) {
    for (long polls = 1, cancelled = 0;; polls += 1 + polls / 2, cancelled++) {
        long left = polls;
        clock_counts_calls = true;
        const wm_status status =
            run_once(tests, variant, size, form, &(wm_control){2, INFINITY, count_down, &left});
        clock_counts_calls = false;
        CHECK(status == (left > 0 ? WM_OK : WM_INTERRUPTED));
        if (status == WM_OK) return cancelled;
    }
}

int main(int argc, char **argv) {
    for (size_t u = 0; u < sizeof UNITS / sizeof *UNITS; u++) {
        if (argc > 1 && strcmp(argv[1], UNITS[u].name) != 0) continue;
        snprintf(running, sizeof running, "%s", UNITS[u].name);
        UNITS[u].run();
        CHECK(ledger_live == 0);
        printf("%s: ok\n", running);
    }
    for (size_t s = 0; s < sizeof SUITES / sizeof *SUITES; s++) {
        const suite *tests = SUITES + s;
        if (argc > 1 && strcmp(argv[1], tests->name) != 0) continue;
        printf("%s:", tests->name);
        for (int isa = 0; wm_available_isa(isa); isa++) {
            CHECK(wm_select_isa(wm_available_isa(isa)));
            run_plainly(tests, isa);
            printf(" %s ok,", wm_isa_name());
            fflush(stdout);
        }
        CHECK(wm_select_isa(NULL));
        long refusals = 0, cancelled = 0;
        for (int variant = 0; variant < tests->variants; variant++) {
            refusals += refuse_each_allocation(tests, variant, SHAPES[2], CSR64);
            refusals += refuse_each_allocation(tests, variant, SHAPES[3], DENSE32);
            cancelled += cancel_ever_later(tests, variant, SHAPES[2], CSR64);
            cancelled += cancel_ever_later(tests, variant, SHAPES[3], DENSE32);
        }
        CHECK(refusals > 0);
        printf(" %ld allocations refused and %ld calls cancelled, with no leak\n", refusals,
               cancelled);
    }
    return 0;
}
