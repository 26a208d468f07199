/* Threads, stopping and progress.
 *
 * A call opens one OpenMP region. The first `concurrent` workers take whole tasks, and every worker
 * without a task helps with the others' parallel loops. A loop waits only for chunks that were
 * claimed, never for a thread to arrive, so a thread that has lost its core holds nobody up.
 */
#ifndef WM_TEAM_H
#define WM_TEAM_H

#include "base/memory.h"

typedef struct wm_worker wm_worker;
/* One task or one chunk. A loop that a chunk starts runs on that chunk's thread. */
typedef void (*wm_job)(void *context, int64_t index, wm_worker *worker);

/* Runs tasks 0 .. n_tasks - 1, starting them in order, at most `concurrent` at a time. If that is
 * 1, the calling thread runs them all. */
wm_status wm_run_tasks(const wm_control *control, int concurrent, int64_t n_tasks, wm_job task,
                       void *context);
/* Runs chunks 0 .. n_chunks - 1 from inside a task. Once the call is stopped it skips the rest. */
void wm_parallel_for(wm_worker *worker, int64_t n_chunks, wm_job chunk, void *context);

/* A copy of control with no more threads than `cycles` of work can keep busy. */
wm_control wm_control_for(const wm_control *control, double cycles);

/* From 0, for the calling thread. In a task it is below `concurrent`, so it can index memory that
 * one task hands on to the next. */
int wm_worker_index(const wm_worker *worker);
/* Whether the call must end. On the calling thread this also runs the poll callback when due. */
bool wm_stopped(wm_worker *worker);
/* Ends the call with this status, unless it has one already. */
void wm_fail(wm_worker *worker, wm_status status);
/* Fails the call if an allocation from the arena failed; true if all is well. */
bool wm_allocated(wm_worker *worker, const wm_arena *arena);
/* wm_buffer_reserve, failing the call on NULL. */
void *wm_reserve(wm_worker *worker, wm_buffer *buffer, int64_t bytes);

/* Each worker owns these buffers, for use within one chunk. */
typedef enum {
    WM_SCRATCH_ROWS,
    WM_SCRATCH_LOOKUP,
    WM_SCRATCH_BLOCK,
    WM_SCRATCH_SUMS,
    WM_SCRATCHES
} wm_scratch_use;
void *wm_scratch(wm_worker *worker, wm_scratch_use use, int64_t bytes);

/* When the call should end, on wm_now's clock. */
double wm_call_deadline(const wm_worker *worker);
/* When the running task should end, on wm_now's clock, to leave the tasks not yet started their
 * share of the time. The task is about to solve the first of `parts` equal problems. */
double wm_deadline(const wm_worker *worker, int64_t parts);
/* Reports that the running task's error has come down from `first` to `error`, aiming at `goal`. */
void wm_report_progress(wm_worker *worker, double first, double error, double goal);

#endif
