#include "base/spans.h"

#define CYCLES_PER_SPAN 3e4

typedef struct {
    int64_t n, length;
    wm_span_job job;
    void *context;
} spans;

static spans cut(int64_t n, int64_t unit, double cycles_each, wm_span_job job, void *context) {
    const int64_t length = 1 + (int64_t)(CYCLES_PER_SPAN / wm_fmax(cycles_each, 0.1));
    return (spans){n, wm_round_up(length, unit), job, context};
}

static void run_span(void *context, int64_t index, wm_worker *worker) {
    const spans *s = context;
    s->job(s->context, index * s->length, wm_min((index + 1) * s->length, s->n), worker);
}

static void run_all(void *context, int64_t index, wm_worker *worker) {
    (void)index;
    const spans *s = context;
    wm_parallel_for(worker, wm_ceil_div(s->n, s->length), run_span, context);
}

void wm_for_spans(wm_worker *worker, int64_t n, int64_t unit, double cycles_each, wm_span_job job,
                  void *context) {
    spans s = cut(n, unit, cycles_each, job, context);
    run_all(&s, 0, worker);
}

wm_status wm_run_spans(const wm_control *control, int64_t n, int64_t unit, double cycles_each,
                       wm_span_job job, void *context) {
    spans s = cut(n, unit, cycles_each, job, context);
    const wm_control limited = wm_control_for(control, (double)n * cycles_each);
    return wm_run_tasks(&limited, 1, 1, run_all, &s);
}
