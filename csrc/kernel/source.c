#include "kernel/source.h"

#include "base/spans.h"
#include "base/system.h"

wm_source *wm_new_source(int64_t n_rows, const void *state, int64_t state_bytes) {
    wm_arena arena = {0};
    wm_source *source = WM_NEW(&arena, wm_source, 1);
    void *copy = WM_NEW(&arena, char, state_bytes);
    wm_row_bounds *bounds = WM_NEW(&arena, wm_row_bounds, n_rows);
    if (arena.failed) {
        wm_arena_free(&arena);
        return NULL;
    }
    memcpy(copy, state, (size_t)state_bytes);
    for (int64_t i = 0; i < n_rows; i++)
        bounds[i] = (wm_row_bounds){1, 1, {8 * wm_roundoff(false), 8 * wm_roundoff(true)}, 1};
    *source = (wm_source){.n_rows = n_rows, .bounds = bounds, .state = copy, .arena = arena};
    return source;
}

void wm_source_free(wm_source *source) {
    if (!source) return;
    wm_arena arena = source->arena; /* which holds the source itself */
    wm_arena_free(&arena);
}

static bool is_late(const wm_sweep *s) {
    const double abandon_at = s->evaluator->abandon_at;
    return abandon_at != 0 && s->request->n_rows * s->request->n_columns > WM_SMALL_REQUEST &&
           wm_now() > abandon_at;
}

static void sweep_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    const wm_sweep *s = context;
    for (int64_t row = begin; row < end && !is_late(s); row += s->block_rows) {
        const int64_t n = wm_min(s->block_rows, end - row);
        const void *values = s->ops->block(s, row, n, worker);
        if (!values) return;
        const wm_kernel_block block = {row,       n,      s->column,           s->n_columns,
                                       s->stride, values, s->request->float64, begin};
        s->request->sink(s->request->context, &block);
    }
}

/* The sweep over at most `most` of the request's columns, from `column` on. */
static wm_sweep sweep_of(wm_evaluator *evaluator, const wm_kernel_request *request, int64_t column,
                         int64_t most) {
    const wm_source_ops *ops = &evaluator->source->ops[request->float64];
    wm_sweep s = {evaluator, ops, request, column, wm_min(most, request->n_columns - column)};
    s.stride = wm_round_up(s.n_columns, wm_simd->blocks[request->float64]->lanes);
    /* A block of the same size holds more rows if the panel is narrow. */
    s.block_rows = wm_min(ops->block_rows * wm_max(256 / s.stride, 1), WM_MOST_STAGED);
    return s;
}

static void count_values(wm_evaluator *evaluator, const wm_kernel_request *request) {
    const double n_values = (double)request->n_rows * (double)request->n_columns;
    evaluator->work->kernel_values += n_values;
    evaluator->work->cycles += evaluator->source->ops[request->float64].cycles * n_values;
}

void wm_evaluate(wm_evaluator *evaluator, const wm_kernel_request *request) {
    if (request->n_rows == 0 || request->n_columns == 0) return;
    wm_worker *worker = evaluator->worker;
    const wm_source_ops *ops = &evaluator->source->ops[request->float64];
    const int64_t n_panels = wm_ceil_div(request->n_columns, ops->panel_rows);
    const int64_t per_panel = wm_round_up(wm_ceil_div(request->n_columns, n_panels), 64);
    for (int64_t column = 0; column < request->n_columns; column += per_panel) {
        wm_sweep s = sweep_of(evaluator, request, column, per_panel);
        if (wm_stopped(worker) || (ops->begin_sweep && !ops->begin_sweep(&s, worker))) return;
        const double cycles = ops->cycles * (double)s.stride;
        const int64_t unit = wm_round_up(wm_max(request->least_span, 1), s.block_rows);
        if (ops->serial) sweep_span(&s, 0, request->n_rows, worker);
        else wm_for_spans(worker, request->n_rows, unit, cycles, sweep_span, &s);
        if (!is_late(&s)) continue;
        evaluator->abandoned = true;
        return;
    }
    count_values(evaluator, request);
}

void wm_hold_columns(wm_evaluator *evaluator, const wm_kernel_request *request) {
    const wm_sweep s = sweep_of(evaluator, request, 0, request->n_columns);
    if (s.ops->begin_sweep) s.ops->begin_sweep(&s, evaluator->worker);
}

void wm_evaluate_held(wm_evaluator *evaluator, const wm_kernel_request *request) {
    wm_sweep s = sweep_of(evaluator, request, 0, request->n_columns);
    sweep_span(&s, 0, request->n_rows, evaluator->worker);
    count_values(evaluator, request);
}

void wm_evaluator_free(wm_evaluator *evaluator) {
    wm_panel_free(&evaluator->panel);
    wm_buffer_free(&evaluator->memory);
}

void wm_copy_block(void *context, const wm_kernel_block *block) {
    const wm_copy_target *target = context;
    for (int64_t r = 0; r < block->n_rows; r++) {
        const int64_t row = block->row + r;
        memcpy(wm_real_at(target->matrix, row * target->stride + block->column, block->float64),
               wm_real_at(block->values, r * block->stride, block->float64),
               (size_t)(block->n_columns * wm_real_size(block->float64)));
    }
}

typedef struct {
    const wm_source *source;
    wm_kernel_request request;
} block_call;

static void run_block_call(void *context, int64_t task, wm_worker *worker) {
    (void)task;
    const block_call *call = context;
    wm_evaluator evaluator = {call->source, worker, &(wm_work){0}};
    wm_evaluate(&evaluator, &call->request);
    wm_evaluator_free(&evaluator);
}

wm_status wm_source_block(const wm_source *source, const int64_t *left, int64_t n_left,
                          const int64_t *right, int64_t n_right, bool float64,
                          const wm_control *control, void *out) {
    wm_copy_target target = {out, n_right};
    block_call call = {source, {left, right, n_left, n_right, float64, wm_copy_block, &target}};
    const double cycles = source->ops[float64].cycles * (double)n_left * (double)n_right;
    const wm_control limited = wm_control_for(control, cycles);
    return wm_run_tasks(&limited, 1, 1, run_block_call, &call);
}
