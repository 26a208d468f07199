#include "kernel/table.h"

#include "base/spans.h"

#define BAND (8 * WM_STEP_ROWS)
#define MIRRORED_AT_ONCE 32

static void read_line(const wm_table *table, int64_t row, const int64_t *places, int64_t n,
                      void *to, int64_t step, bool float64) {
    const void *line = table->lines[row];
    if (!table->square) {
        for (int64_t i = 0; i < n; i++) {
            const void *later = table->lines[wm_max(row, places[i])];
            const double value = wm_real_get(later, wm_min(row, places[i]), table->float64);
            wm_real_set(to, i * step, float64, value);
        }
    } else if (!table->float64) wm_gather(to, step, float64, line, false, places, n);
    else if (float64) wm_gather(to, step, true, line, true, places, n);
    else wm_gather(to, step, false, line, true, places, n);
}

static bool place_columns(const wm_sweep *s, wm_worker *worker) {
    const wm_table *table = s->ops->state;
    const int64_t *columns = s->request->columns + s->column;
    int64_t *places = wm_reserve(worker, &s->evaluator->memory, s->n_columns * 8);
    for (int64_t c = 0; places && c < s->n_columns; c++)
        places[c] = table->places ? table->places[columns[c]] : columns[c];
    return places;
}

static const void *look_up(const wm_sweep *s, int64_t row, int64_t n, wm_worker *worker) {
    const wm_table *table = s->ops->state;
    const int64_t *given = s->request->rows + row, *columns = s->evaluator->memory.data;
    int64_t rows[WM_MOST_STAGED];
    for (int64_t r = 0; r < n; r++) rows[r] = table->places ? table->places[given[r]] : given[r];
    const bool float64 = s->request->float64;
    const int64_t size = wm_real_size(float64), stride = s->stride, width = s->n_columns;
    char *out = wm_scratch(worker, WM_SCRATCH_BLOCK, n * stride * size);
    if (!out) return NULL;
    if (width < stride) memset(out, 0, (size_t)(n * stride * size));
    /* In a square, symmetry lets the shorter list name the lines that are read. */
    if (!table->square || s->request->n_rows <= s->request->n_columns) {
        for (int64_t r = 0; r < n; r++)
            read_line(table, rows[r], columns, width, out + r * stride * size, 1, float64);
    } else {
        for (int64_t c = 0; c < width; c++)
            read_line(table, columns[c], rows, n, out + c * size, stride, float64);
    }
    return out;
}

wm_source_ops wm_table_ops(const wm_table *table, double cycles) {
    return (wm_source_ops){place_columns,
                           look_up,
                           table,
                           cycles,
                           WM_MOST_STAGED,
                           256,
                           .held_columns = INT32_MAX,
                           .looks_up = true,
                           .triangle = table->square ? NULL : table};
}

typedef struct {
    const wm_table *table;
    const int64_t *rows;
    double *weights, *later; /* by line: the terms' weights, and the sum of those on later lines */
    double *sums;
} product;

static void add_later_terms(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const product *p = context;
    const bool float64 = p->table->float64;
    for (int64_t line = begin + 1; line < p->table->n; line++) {
        if (p->weights[line] == 0) continue;
        wm_add_reals(p->later + begin, p->weights[line],
                     wm_real_at(p->table->lines[line], begin, float64), float64,
                     wm_min(line, end) - begin);
    }
}

static void subtract_lines(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const product *p = context;
    const wm_row_ops *ops = wm_simd->rows[0][p->table->float64];
    for (int64_t r = begin; r < end; r++) {
        const int64_t line = p->table->places[p->rows[r]];
        const wm_row values = {p->table->lines[line], NULL, line + 1};
        p->sums[r] -= ops->dot(&values, NULL, p->weights) + p->later[line];
    }
}

void wm_subtract_triangle(wm_evaluator *evaluator, const wm_table *table, wm_buffer *memory,
                          const int64_t *terms, const double *weights, int64_t n_terms,
                          const int64_t *rows, int64_t n_rows, double *sums) {
    const int64_t n = table->n;
    double *vectors = wm_reserve(evaluator->worker, memory, 2 * n * 8);
    if (!vectors) return;
    WM_ZERO(vectors, 2 * n);
    for (int64_t t = 0; t < n_terms; t++) vectors[table->places[terms[t]]] += weights[t];
    product p = {table, rows, vectors, vectors + n, sums};
    wm_for_spans(evaluator->worker, n, 1024, (double)n_terms, add_later_terms, &p);
    wm_for_spans(evaluator->worker, n_rows, 1, (double)n / 2, subtract_lines, &p);
    evaluator->work->kernel_values += (double)n_terms * (double)n_rows;
    evaluator->work->cycles += WM_CACHED_CYCLES * (double)n / 2 * (double)(n_rows + n_terms);
}

static double bytes_of(const wm_table *table) {
    const double side = (double)wm_round_up(table->n, WM_STEP_ROWS);
    return (double)(wm_real_size(table->float64) * table->n) *
           (table->square ? side : (side + WM_STEP_ROWS) / 2);
}

/* The fastest kind of table that fits, or else the smallest. */
static wm_table layout(int64_t n, double bytes) {
    wm_table table = {n, .float64 = true, .square = true};
    table.square = bytes_of(&table) <= bytes;
    table.float64 = bytes_of(&table) <= bytes;
    return table;
}

static double look_up_cycles(bool square) { return square ? WM_TABLE_CYCLES : WM_TRIANGLE_CYCLES; }

bool wm_table_pays(const wm_source *source, bool float64, double n_values, double bytes,
                   double seconds) {
    const int64_t n = source->n_rows;
    const wm_table table = layout(n, bytes);
    const double size = bytes_of(&table);
    if (source->table_bytes > 0 || size > bytes || float64 > table.float64) return false;
    const double cost = (double)n * (double)n / 2 * source->ops[table.float64].cycles +
                        size * WM_TABLE_BYTE_CYCLES +
                        wm_fmax(size - 2 * WM_PANEL_BYTES, 0) * WM_FRESH_BYTE_CYCLES;
    /* It cannot be left unfinished, so it must take a small part of any time limit. */
    return cost < n_values * (source->ops[float64].cycles - look_up_cycles(table.square)) &&
           cost < seconds * WM_TABLE_CYCLES_A_SECOND;
}

typedef struct {
    const wm_source *source;
    const wm_table *table;
    const int64_t *rows; /* of the source, by line */
    int64_t first;       /* row and column of the band being filled */
} filling;

static void store_block(void *context, const wm_kernel_block *block) {
    const filling *f = context;
    const int64_t column = f->first + block->column;
    for (int64_t r = 0; r < block->n_rows; r++) {
        const int64_t row = f->first + block->row + r;
        const int64_t n = wm_min(block->n_columns, wm_step_end(row) - column);
        const bool float64 = block->float64;
        if (n <= 0) continue;
        wm_convert(wm_real_at(f->table->lines[row], column, float64), float64,
                   wm_real_at(block->values, r * block->stride, float64), float64, n);
    }
}

static void fill_by_bands(filling *f, wm_worker *worker) {
    wm_evaluator evaluator = {f->source, worker, &(wm_work){0}};
    for (const int64_t n = f->table->n; f->first < n; f->first += BAND) {
        const int64_t *rows = f->rows + f->first, left = n - f->first;
        wm_evaluate(&evaluator, &(wm_kernel_request){rows, rows, left, wm_min(BAND, left),
                                                     f->table->float64, store_block, f});
    }
    wm_evaluator_free(&evaluator);
}

/* Completes these lines from the entries below the diagonal. */
static void mirror_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const wm_table *table = context;
    for (; begin < end; begin += WM_STEP_ROWS) {
        for (int64_t row = wm_step_end(begin); row < table->n; row += MIRRORED_AT_ONCE) {
            const int64_t n = wm_min(MIRRORED_AT_ONCE, table->n - row);
            const void *from[MIRRORED_AT_ONCE];
            void *to[WM_STEP_ROWS];
            for (int64_t r = 0; r < n; r++) from[r] = (double *)table->lines[row + r] + begin;
            for (int64_t k = 0; k < WM_STEP_ROWS; k++)
                to[k] = (double *)table->lines[begin + k] + row;
            wm_simd->blocks[true]->transpose(from, n, to, WM_STEP_ROWS);
        }
    }
}

static void fill(void *context, int64_t task, wm_worker *worker) {
    (void)task;
    filling *f = context;
    const wm_table *table = f->table;
    if (f->source->fill_triangle && table->float64)
        f->source->fill_triangle(f->source, table, f->rows, worker);
    else fill_by_bands(f, worker);
    const double cycles = WM_STEP_ROWS * (double)table->n;
    if (table->square && !wm_stopped(worker))
        wm_for_spans(worker, table->n, WM_STEP_ROWS, cycles, mirror_span, (void *)table);
}

wm_status wm_source_tabulate(wm_source *source, const int64_t *order, double bytes,
                             const wm_control *control) {
    const int64_t n = source->n_rows;
    const wm_table kind = layout(n, bytes);
    const bool square = kind.square, float64 = kind.float64;
    const int64_t entries = (int64_t)bytes_of(&kind) / wm_real_size(float64);
    wm_table *table = WM_NEW(&source->arena, wm_table, 1);
    void **lines = WM_NEW(&source->arena, void *, n);
    int64_t *rows = WM_NEW(&source->arena, int64_t, n),
            *places = WM_NEW(&source->arena, int64_t, n);
    void *values = wm_arena_take(&source->arena, entries, wm_real_size(float64), false);
    if (source->arena.failed) return WM_NO_MEMORY;
    for (int64_t i = 0; i < n; i++) {
        rows[i] = order ? order[i] : i;
        places[rows[i]] = i;
        lines[i] = values;
        values = wm_real_at(values, wm_step_end(square ? n - 1 : i), float64);
    }
    *table = (wm_table){n, lines, places, float64, square};
    const wm_control limited = wm_control_for(control, (double)entries * source->ops[true].cycles);
    const wm_status status = wm_run_tasks(&limited, 1, 1, fill, &(filling){source, table, rows});
    if (status != WM_OK) return status;

    source->table_bytes = bytes_of(table);
    source->ops[false] = wm_table_ops(table, look_up_cycles(square));
    if (!float64) return WM_OK;
    source->ops[true] = source->ops[false];
    /* Summing rows in place of kernel values now pays only if the rows are short. */
    source->linear = source->linear && wm_mean_row_length(source->features) < (double)n / 4;
    for (wm_row_bounds *b = source->bounds; b < source->bounds + n; b++)
        b->error[false] = b->error[true] + wm_roundoff(false) * (b->value + b->error[true]);
    return WM_OK;
}
