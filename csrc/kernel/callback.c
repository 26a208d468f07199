/* The source that asks the caller for kernel values. */
#include "kernel/source.h"

/* One call answers for several blocks, so that the cost of calling does not show. */
#define ROWS_PER_CALL (10 * WM_MOST_STAGED)

/* Nothing is known of the values beforehand, so a row's bound is the largest that it has had. */
static void raise_bounds(const wm_sweep *s, int64_t row, const double *values) {
    wm_row_bounds *bounds = s->evaluator->source->bounds, *own = &bounds[s->request->rows[row]];
    for (int64_t c = 0; c < s->n_columns; c++) {
        wm_row_bounds *other = &bounds[s->request->columns[s->column + c]];
        other->value = wm_fmax(fabs(values[c]), other->value);
        own->value = wm_fmax(fabs(values[c]), own->value);
    }
}

static const void *ask(const wm_sweep *s, int64_t row, int64_t n, wm_worker *worker) {
    const wm_callback *callback = s->ops->state;
    const wm_kernel_request *request = s->request;
    const int64_t first = row - row % ROWS_PER_CALL, width = s->n_columns;
    const int64_t n_asked = wm_min(ROWS_PER_CALL, request->n_rows - first);
    const int64_t bytes = n * s->stride * wm_real_size(request->float64);
    double *answer = wm_reserve(worker, &s->evaluator->memory, n_asked * width * 8);
    void *out = wm_scratch(worker, WM_SCRATCH_BLOCK, bytes);
    if (wm_stopped(worker)) return NULL;
    if (row == first && callback->fill(callback->context, request->rows + row, n_asked,
                                       request->columns + s->column, width, answer)) {
        wm_fail(worker, WM_INTERRUPTED);
        return NULL;
    }
    memset(out, 0, (size_t)bytes);
    for (int64_t r = 0; r < n; r++) {
        raise_bounds(s, row + r, answer + (row - first + r) * width);
        wm_convert(wm_real_at(out, r * s->stride, request->float64), request->float64,
                   answer + (row - first + r) * width, true, width);
    }
    return out;
}

wm_status wm_callback_source(int64_t n_rows, const wm_callback *callback, wm_source **out) {
    wm_source *source = *out = wm_new_source(n_rows, callback, sizeof *callback);
    if (!source) return WM_NO_MEMORY;
    source->ops[false] = source->ops[true] = (wm_source_ops){
        NULL, ask, source->state, WM_CALLBACK_CYCLES, WM_MOST_STAGED, 256, .serial = true};
    for (int64_t i = 0; i < n_rows; i++) source->bounds[i] = (wm_row_bounds){.size = 1};
    return WM_OK;
}
