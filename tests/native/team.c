/* The thread team, apart from any solver. Results go in plain memory, so that ThreadSanitizer sees
 * any that the team hands from one thread to another without ordering. */
#include "base/team.h"

#include <stdatomic.h>

#include "base/system.h"
#include "check.h"

enum { TASKS = 7, LOOPS = 20, MOST_CHUNKS = 9, MOST_THREADS = 5 };

static _Thread_local bool is_caller;

typedef struct {
    int loop, runs[MOST_CHUNKS];
} chunk_log;

typedef struct {
    int concurrent, runs[TASKS], tasks_by_worker[MOST_THREADS];
    atomic_int running;
} task_log;

static void log_chunk(void *context, int64_t index, wm_worker *worker) {
    chunk_log *log = context;
    int *scratch = wm_scratch(worker, WM_SCRATCH_SUMS, sizeof(int));
    *scratch = log->loop;
    wm_yield(); /* so that helpers get chunks, however few the cores */
    log->runs[index] += *scratch;
}

static void log_task(void *context, int64_t index, wm_worker *worker) {
    task_log *log = context;
    CHECK(++log->running <= log->concurrent);
    CHECK(wm_worker_index(worker) < log->concurrent);
    CHECK(is_caller == (wm_worker_index(worker) == 0));
    log->tasks_by_worker[wm_worker_index(worker)]++;
    for (int loop = 1; loop <= LOOPS; loop++) {
        const int n_chunks = (loop + (int)index) % (MOST_CHUNKS + 1);
        chunk_log chunks = {loop};
        wm_parallel_for(worker, n_chunks, log_chunk, &chunks);
        for (int c = 0; c < MOST_CHUNKS; c++) CHECK(chunks.runs[c] == (c < n_chunks ? loop : 0));
    }
    log->runs[index]++;
    log->running--;
}

static void each_task_and_chunk_runs_once(int threads) {
    for (int concurrent = 1; concurrent <= threads; concurrent++) {
        task_log log = {concurrent};
        const wm_control control = {threads, INFINITY, .forked = concurrent == 2};
        CHECK(wm_run_tasks(&control, concurrent, TASKS, log_task, &log) == WM_OK);
        for (int task = 0; task < TASKS; task++) CHECK(log.runs[task] == 1);
        CHECK(wm_run_tasks(&control, concurrent, 0, NULL, NULL) == WM_OK);
    }
}

typedef struct {
    int expected;
    atomic_int arrived;
} meeting;

static void meet(void *context, int64_t index, wm_worker *worker) {
    (void)index, (void)worker;
    meeting *m = context;
    m->arrived++;
    for (const double since = wm_now(); m->arrived < m->expected; wm_nap()) {
        CHECK(wm_now() - since < 60);
    }
}

static void lead_a_meeting(void *context, int64_t index, wm_worker *worker) {
    (void)index;
    wm_parallel_for(worker, ((meeting *)context)->expected, meet, context);
}

/* Neither call can end unless all the threads are at work at once. */
static void every_thread_works(int threads) {
    const wm_control control = {threads, INFINITY};
    CHECK(wm_run_tasks(&control, threads, threads, meet, &(meeting){threads}) == WM_OK);
    CHECK(wm_run_tasks(&control, 1, 1, lead_a_meeting, &(meeting){threads}) == WM_OK);
}

static void never_run(void *context, int64_t index, wm_worker *worker) {
    (void)context, (void)index, (void)worker;
    CHECK(false);
}

static void fail_third(void *last, int64_t index, wm_worker *worker) {
    *(int64_t *)last = index;
    CHECK(!wm_stopped(worker));
    if (index < 2) return;
    wm_fail(worker, WM_NO_MEMORY);
    wm_fail(worker, WM_INTERRUPTED);
    CHECK(wm_stopped(worker));
    wm_parallel_for(worker, 1, never_run, NULL);
    wm_parallel_for(worker, MOST_CHUNKS, never_run, NULL);
}

static void the_first_failure_ends_the_call(int threads) {
    int64_t last = -1;
    const wm_control control = {threads, INFINITY};
    CHECK(wm_run_tasks(&control, 1, TASKS, fail_third, &last) == WM_NO_MEMORY);
    CHECK(last == 2);
}

static int interrupt_at_half_way(void *context, double progress) {
    CHECK(is_caller && progress <= 0.5);
    ++*(int *)context;
    return progress > 0.49;
}

static void stay_half_way(void *context, int64_t index, wm_worker *worker) {
    (void)context, (void)index;
    wm_report_progress(worker, 1, 1e-2, 1e-4);
    wm_report_progress(worker, 1, 1e-1, 1e-4); /* a setback, which is not shown */
    for (const double since = wm_now(); !wm_stopped(worker); wm_nap()) CHECK(wm_now() - since < 60);
}

static void the_caller_polls_and_all_stop(int threads) {
    int polls = 0;
    const wm_control control = {threads, INFINITY, interrupt_at_half_way, &polls};
    CHECK(wm_run_tasks(&control, threads, threads, stay_half_way, NULL) == WM_INTERRUPTED);
    CHECK(polls > 0);
}

static void note_seconds(void *seconds, int64_t index, wm_worker *worker) {
    ((double *)seconds)[index] = wm_deadline(worker, 2) - wm_now();
}

/* No task uses its time, so each has more than the last. */
static void tasks_share_the_time_left(void) {
    double seconds[4];
    CHECK(wm_run_tasks(&(wm_control){1, 24e6}, 1, 4, note_seconds, seconds) == WM_OK);
    for (int task = 0; task < 4; task++) CHECK_NEAR(seconds[task], 12e6 / (4 - task), 1e-3);
}

void check_team(void) {
    is_caller = true;
    for (int threads = 1; threads <= (wm_openmp_threads() ? MOST_THREADS : 1); threads++) {
        each_task_and_chunk_runs_once(threads);
        every_thread_works(threads);
        the_first_failure_ends_the_call(threads);
        the_caller_polls_and_all_stop(threads);
    }
    tasks_share_the_time_left();
    CHECK(wm_control_for(&(wm_control){8}, 1).threads == 1);
    CHECK(wm_control_for(&(wm_control){8}, 1e30).threads == 8);
}
