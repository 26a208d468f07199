/* Parallel loops over ranges of rows. */
#ifndef WM_SPANS_H
#define WM_SPANS_H

#include "base/team.h"

typedef void (*wm_span_job)(void *context, int64_t begin, int64_t end, wm_worker *worker);

/* Covers 0 .. n - 1 in spans that start at multiples of `unit`, each worth handing to a thread.
 * The spans depend on the arguments alone, not on the number of threads. */
void wm_for_spans(wm_worker *worker, int64_t n, int64_t unit, double cycles_each, wm_span_job job,
                  void *context);
/* The same as a whole call. */
wm_status wm_run_spans(const wm_control *control, int64_t n, int64_t unit, double cycles_each,
                       wm_span_job job, void *context);

#endif
