#include "base/team.h"

#include <stdatomic.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "base/system.h"

#define POLL_SECONDS 0.05
#define SPIN_SECONDS 0.002    /* an idle worker stays awake this long, then naps */
#define CYCLES_PER_THREAD 2e5 /* about the cost of waking one */
#define PROGRESS_UNITS 1000

typedef struct {
    const wm_control *control;
    wm_worker *workers;
    int concurrent;
    int64_t n_tasks;
    wm_job task;
    void *context;
    double deadline, next_poll;
    _Atomic int64_t started, finished;
    _Atomic int status;
} wm_team;

struct wm_worker {
    /* The loop this worker leads. A successful claim keeps the plain fields stable. */
    _Alignas(WM_CACHE_LINE) _Atomic int64_t unclaimed;
    _Atomic int64_t unfinished;
    _Atomic int64_t back; /* helpers take the chunks below it, from the last down */
    wm_job chunk;
    void *context;

    _Alignas(WM_CACHE_LINE) wm_team *team;
    int index;
    int64_t task;
    bool in_chunk;
    _Atomic int progress;
    wm_buffer scratch[WM_SCRATCHES];
};

int wm_openmp_threads(void) {
#ifdef _OPENMP
    return omp_get_max_threads();
#else
    return 0;
#endif
}

wm_control wm_control_for(const wm_control *control, double cycles) {
    wm_control limited = *control;
    limited.threads = (int)wm_fclip(cycles / CYCLES_PER_THREAD, 1, control->threads);
    return limited;
}

int wm_worker_index(const wm_worker *worker) { return worker->index; }

void wm_fail(wm_worker *worker, wm_status status) {
    int expected = WM_OK;
    atomic_compare_exchange_strong(&worker->team->status, &expected, (int)status);
}

bool wm_allocated(wm_worker *worker, const wm_arena *arena) {
    if (arena->failed) wm_fail(worker, WM_NO_MEMORY);
    return !arena->failed;
}

void *wm_reserve(wm_worker *worker, wm_buffer *buffer, int64_t bytes) {
    void *data = wm_buffer_reserve(buffer, bytes);
    if (!data) wm_fail(worker, WM_NO_MEMORY);
    return data;
}

void *wm_scratch(wm_worker *worker, wm_scratch_use use, int64_t bytes) {
    return wm_reserve(worker, &worker->scratch[use], bytes);
}

static double overall_progress(wm_team *team) {
    double done = (double)team->finished;
    for (int i = 0; i < team->concurrent; i++) {
        done += (double)team->workers[i].progress / PROGRESS_UNITS;
    }
    return wm_fmin(done / (double)team->n_tasks, 1);
}

bool wm_stopped(wm_worker *worker) {
    wm_team *team = worker->team;
    const wm_control *control = team->control;
    if (worker->index == 0 && control->poll && team->status == WM_OK &&
        wm_roughly_now() >= team->next_poll) {
        if (control->poll(control->context, overall_progress(team))) {
            wm_fail(worker, WM_INTERRUPTED);
        }
        team->next_poll = wm_now() + POLL_SECONDS;
    }
    return team->status != WM_OK;
}

double wm_call_deadline(const wm_worker *worker) { return worker->team->deadline; }

double wm_deadline(const wm_worker *worker, int64_t parts) {
    const wm_team *team = worker->team;
    if (isinf(team->deadline)) return team->deadline;
    const double now = wm_now();
    const double turns = (double)wm_ceil_div(team->n_tasks - worker->task, team->concurrent);
    return now + (team->deadline - now) / (turns * (double)parts);
}

void wm_report_progress(wm_worker *worker, double first, double error, double goal) {
    const double fraction = log(first / error) / log(first / goal);
    if (fraction > 0 && fraction < 1 && fraction * PROGRESS_UNITS > worker->progress) {
        worker->progress = (int)(fraction * PROGRESS_UNITS);
    }
}

/* Runs chunks of the leader's loop while any are left. True if it ran one. */
static bool run_chunks(wm_worker *leader, wm_worker *worker) {
    bool ran = false;
    int64_t left = leader->unclaimed, front = 0;
    while (left > 0) {
        if (!atomic_compare_exchange_weak(&leader->unclaimed, &left, left - 1)) continue;
        /* From opposite ends, so that a chunk's data tends to stay in one core's cache. */
        const int64_t index = worker == leader ? front++ : --leader->back;
        worker->in_chunk = true;
        if (!wm_stopped(worker)) leader->chunk(leader->context, index, worker);
        worker->in_chunk = false;
        leader->unfinished--;
        left = leader->unclaimed;
        ran = true;
    }
    return ran;
}

static void wait_a_moment(wm_worker *worker, double idle_since) {
    wm_stopped(worker);
    if (wm_now() - idle_since < SPIN_SECONDS) wm_yield();
    else wm_nap();
}

void wm_parallel_for(wm_worker *worker, int64_t n_chunks, wm_job chunk, void *context) {
    if (n_chunks == 1 || worker->in_chunk) {
        for (int64_t i = 0; i < n_chunks && worker->team->status == WM_OK; i++)
            chunk(context, i, worker);
        return;
    }
    worker->back = n_chunks;
    worker->chunk = chunk;
    worker->context = context;
    worker->unfinished = n_chunks;
    worker->unclaimed = n_chunks;
    run_chunks(worker, worker);
    for (const double since = wm_now(); worker->unfinished > 0;) wait_a_moment(worker, since);
}

static void work(wm_worker *worker) {
    wm_team *team = worker->team;
    while (worker->index < team->concurrent && (worker->task = team->started++) < team->n_tasks) {
        if (!wm_stopped(worker)) team->task(team->context, worker->task, worker);
        worker->progress = 0;
        team->finished++;
    }
    for (double since = wm_now(); team->finished < team->n_tasks;) {
        bool helped = false;
        for (int i = 0; i < team->concurrent; i++) helped |= run_chunks(&team->workers[i], worker);
        if (helped) since = wm_now();
        else wait_a_moment(worker, since);
    }
}

static void work_together(wm_worker *workers, int threads) {
#if defined(_OPENMP) && defined(__linux__)
    /* After a fork, libgomp would wait for ever for the idle threads that it kept in the parent. A
     * nested region starts new threads instead. */
    if (threads > 1 && workers->team->control->forked && !omp_get_level()) {
#pragma omp parallel num_threads(1)
        work_together(workers, threads);
        return;
    }
#endif
#ifdef _OPENMP
    if (threads > 1) {
#pragma omp parallel num_threads(threads)
        work(&workers[omp_get_thread_num()]);
        return;
    }
#endif
    (void)threads;
    work(workers);
}

wm_status wm_run_tasks(const wm_control *control, int concurrent, int64_t n_tasks, wm_job task,
                       void *context) {
    wm_arena arena = {0};
    wm_worker *workers = WM_ZEROS(&arena, wm_worker, control->threads);
    if (!workers) return WM_NO_MEMORY;
    const double now = wm_now();
    wm_team team = {.control = control,
                    .workers = workers,
                    .concurrent = (int)wm_clip(concurrent, 1, control->threads),
                    .n_tasks = n_tasks,
                    .task = task,
                    .context = context,
                    .deadline = now + control->seconds,
                    .next_poll = now + POLL_SECONDS};
    for (int i = 0; i < control->threads; i++) {
        workers[i].team = &team;
        workers[i].index = i;
    }
    work_together(workers, control->threads);
    for (int i = 0; i < control->threads; i++) {
        for (int use = 0; use < WM_SCRATCHES; use++) wm_buffer_free(&workers[i].scratch[use]);
    }
    wm_arena_free(&arena);
    return (wm_status)team.status;
}
