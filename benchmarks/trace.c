/* Records how the core would divide its work among threads, while running it all on one.
 *
 * scaling.py links this into a copy of the core, in front of the team's two entry points (the
 * linker's --wrap). For each call it prints a line with the threads and the concurrent tasks,
 * then a line for each task. Times are CPU seconds. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <time.h>

#include "base/team.h"

wm_status __real_wm_run_tasks(const wm_control *, int, int64_t, wm_job, void *);
void __real_wm_parallel_for(wm_worker *, int64_t, wm_job, void *);

typedef struct {
    wm_job job;
    void *context;
} wrapped;

/* Of the running task: its share of the threads; the time in its loops of several chunks; and how
 * long those would take with that share. */
static int64_t helpers;
static double in_loops, in_shared_loops;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void __wrap_wm_parallel_for(wm_worker *worker, int64_t n_chunks, wm_job chunk, void *context) {
    const double started = n_chunks > 1 ? now() : 0;
    __real_wm_parallel_for(worker, n_chunks, chunk, context);
    if (n_chunks <= 1) return;
    const double seconds = now() - started;
    in_loops += seconds;
    in_shared_loops += seconds / (double)n_chunks * (double)wm_ceil_div(n_chunks, helpers);
}

static void run_task(void *context, int64_t index, wm_worker *worker) {
    const wrapped *task = context;
    const double started = now();
    in_loops = in_shared_loops = 0;
    task->job(task->context, index, worker);
    printf("task %g %g %g\n", now() - started, in_loops, in_shared_loops);
}

wm_status __wrap_wm_run_tasks(const wm_control *control, int concurrent, int64_t n_tasks,
                              wm_job task, void *context) {
    const int64_t busy = wm_clip(wm_min(concurrent, n_tasks), 1, control->threads);
    helpers = control->threads / busy;
    wm_control alone = *control;
    alone.threads = 1;
    printf("call %d %d\n", control->threads, (int)busy);
    const wm_status status =
        __real_wm_run_tasks(&alone, 1, n_tasks, run_task, &(wrapped){task, context});
    fflush(stdout);
    return status;
}
