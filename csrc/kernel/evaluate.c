#include "kernel/evaluate.h"

#include "base/spans.h"

#define COLUMNS_AT_ONCE 64
#define CALLBACK_ROWS 2048 /* enough that a call's own cost does not show */

/* One pass of the request's rows over some of its columns. */
typedef struct {
    wm_evaluator *evaluator;
    const wm_recipe *recipe;
    const wm_kernel_request *request;
    int64_t column, n_columns, stride, batch_rows;
    const wm_matrix *gram; /* to look values up in, or NULL */
    const double *given;   /* the callback's answer, from given_row on */
    int64_t given_row;
} sweep;

static void *compute(const sweep *s, int64_t row, int64_t n, wm_worker *worker) {
    const wm_row_store *store = &s->evaluator->source->store;
    const int64_t *rows = s->request->rows + row;
    wm_batch batch;
    if (!wm_stage(&batch, s->recipe, store, rows, n, worker)) return NULL;
    wm_prefetch_rows(s->recipe, store, rows + n, wm_min(n, s->request->n_rows - row - n));
    return wm_kernel_values(&batch, &s->evaluator->panel, s->recipe, worker);
}

static void *look_up(const sweep *s, int64_t row, int64_t n, wm_worker *worker) {
    const wm_matrix *gram = s->gram;
    const int64_t *rows = s->request->rows + row, *columns = s->request->columns + s->column;
    const bool float64 = s->recipe->float64;
    const int64_t bytes = n * s->stride * wm_real_size(float64);
    void *out = wm_scratch(worker, WM_SCRATCH_BLOCK, bytes);
    if (!out) return NULL;
    memset(out, 0, (size_t)bytes);
    /* The columns are few and the rows many, so read the symmetric matrix the other way round. */
    for (int64_t c = 0; c < s->n_columns; c++) {
        for (int64_t r = 0; r < n; r++) {
            const double value =
                s->given
                    ? s->given[(row - s->given_row + r) * s->n_columns + c]
                    : wm_real_get(gram->values, columns[c] * gram->n_cols + rows[r], gram->float64);
            wm_real_set(out, r * s->stride + c, float64, value);
        }
    }
    return out;
}

static void sweep_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    const sweep *s = context;
    const int64_t step = s->batch_rows;
    for (int64_t row = begin; row < end; row += step) {
        const int64_t n = wm_min(step, end - row);
        const void *values = (s->gram ? look_up : compute)(s, row, n, worker);
        if (!values) return;
        const wm_kernel_block block = {row,       n,      s->column,         s->n_columns,
                                       s->stride, values, s->recipe->float64};
        s->request->sink(s->request->context, &block);
    }
}

static void sweep_callback(sweep *s, wm_worker *worker) {
    const wm_kernel_request *request = s->request;
    const wm_kernel *kernel = &s->recipe->kernel;
    for (int64_t row = 0; row < request->n_rows && !wm_stopped(worker); row += CALLBACK_ROWS) {
        const int64_t n = wm_min(CALLBACK_ROWS, request->n_rows - row);
        double *given = wm_reserve(worker, &s->evaluator->given, n * s->n_columns * 8);
        if (!given) return;
        if (kernel->callback(kernel->context, request->rows + row, n, request->columns + s->column,
                             s->n_columns, given)) {
            wm_fail(worker, WM_INTERRUPTED);
            return;
        }
        s->given = given;
        s->given_row = row;
        sweep_span(s, row, row + n, worker);
    }
}

void wm_evaluate(wm_evaluator *evaluator, const wm_kernel_request *request, wm_worker *worker) {
    if (request->n_rows == 0 || request->n_columns == 0) return;
    const wm_recipe *recipe = &evaluator->source->recipes[request->float64];
    const int64_t n_panels = wm_ceil_div(request->n_columns, recipe->panel_rows);
    const int64_t per_panel = wm_round_up(wm_ceil_div(request->n_columns, n_panels), 64);
    sweep s = {.evaluator = evaluator, .recipe = recipe, .request = request};
    const wm_source *source = evaluator->source;
    const bool tabulated = source->table.values && source->table.float64 == recipe->float64;
    s.gram = tabulated ? &source->table : wm_is_given(&recipe->kernel) ? &source->store.X : NULL;
    for (; s.column < request->n_columns && !wm_stopped(worker); s.column += per_panel) {
        s.n_columns = wm_min(per_panel, request->n_columns - s.column);
        s.stride = wm_round_up(s.n_columns, wm_simd->blocks[request->float64]->lanes);
        /* A narrow panel leaves room for more rows in a block. */
        s.batch_rows = wm_min(recipe->batch_rows * wm_max(256 / s.stride, 1), WM_BATCH_ROWS);
        if (!s.gram && !wm_pack(&evaluator->panel, recipe, &evaluator->source->store,
                                request->columns + s.column, s.n_columns, worker)) {
            return;
        }
        if (recipe->kernel.kind == WM_CALLBACK && !tabulated) {
            sweep_callback(&s, worker);
        } else {
            const double cycles = recipe->cycles * (double)s.stride;
            wm_for_spans(worker, request->n_rows, s.batch_rows, cycles, sweep_span, &s);
        }
    }
    evaluator->n_values += request->n_rows * request->n_columns;
}

void wm_evaluator_free(wm_evaluator *evaluator) {
    wm_panel_free(&evaluator->panel);
    wm_buffer_free(&evaluator->given);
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

void wm_copy_columns(const wm_kernel_block *block, void *const *lines) {
    const bool float64 = block->float64;
    double unwanted[WM_BATCH_ROWS];
    for (int64_t c = 0; c < block->n_columns; c += COLUMNS_AT_ONCE) {
        const int64_t n = wm_min(COLUMNS_AT_ONCE, block->n_columns - c);
        const void *from[WM_BATCH_ROWS];
        void *to[COLUMNS_AT_ONCE];
        for (int64_t r = 0; r < block->n_rows; r++) {
            from[r] = wm_real_at(block->values, r * block->stride + c, float64);
        }
        for (int64_t i = 0; i < n; i++) {
            void *line = lines[block->column + c + i];
            to[i] = line ? wm_real_at(line, block->row, float64) : unwanted;
        }
        wm_simd->blocks[float64]->transpose(from, block->n_rows, to, n);
    }
}

void wm_subtract_weighted(const wm_kernel_block *block, const double *weights, double *sums) {
    const wm_matrix values = {block->n_rows, block->stride, block->values,
                              .float64 = block->float64};
    int64_t list[WM_BATCH_ROWS];
    double dots[WM_BATCH_ROWS];
    for (int64_t r = 0; r < block->n_rows; r++) list[r] = r;
    wm_ops_of(&values)->multiply(&values, list, block->n_rows, weights, dots);
    for (int64_t r = 0; r < block->n_rows; r++) sums[r] -= dots[r];
}

typedef struct {
    const wm_source *source;
    wm_kernel_request request;
} block_call;

static void run_block_call(void *context, int64_t task, wm_worker *worker) {
    (void)task;
    const block_call *call = context;
    wm_evaluator evaluator = {.source = call->source};
    wm_evaluate(&evaluator, &call->request, worker);
    wm_evaluator_free(&evaluator);
}

wm_status wm_source_block(const wm_source *source, const int64_t *left, int64_t n_left,
                          const int64_t *right, int64_t n_right, bool float64,
                          const wm_control *control, void *out) {
    wm_copy_target target = {out, n_right};
    block_call call = {source, {left, right, n_left, n_right, float64, wm_copy_block, &target}};
    const double cycles = source->recipes[float64].cycles * (double)n_left * (double)n_right;
    const wm_control limited = wm_control_for(control, cycles);
    return wm_run_tasks(&limited, 1, 1, run_block_call, &call);
}
