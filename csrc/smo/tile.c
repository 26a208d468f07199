/* The kernel values among a working set's rows. Slots that hold the same row as in the last round
 * keep their values; the others are gathered from the cache or computed. */
#include "smo/tile.h"

#include "base/spans.h"

typedef struct {
    const int64_t *slots;
    int64_t n;
} slot_list;

typedef struct {
    wm_tile *tile;
    wm_gradient *gradient;
    const int64_t *positions; /* by slot */
    int64_t n, rows[WM_MOST_SLOTS];
} filling;

typedef struct {
    const filling *filling;
    slot_list lines, columns;
} rectangle;

static wm_evaluator *evaluator_of(const filling *f) { return &f->gradient->products.evaluator; }

static const void *cached_row(const filling *f, int64_t slot) {
    return wm_cached_row(&f->gradient->products, f->gradient->index[f->positions[slot]]);
}

static void scatter_block(void *context, const wm_kernel_block *block) {
    const rectangle *part = context;
    const int64_t *columns = part->columns.slots + block->column, n = block->n_columns;
    const bool float64 = block->float64;
    for (int64_t r = 0; r < block->n_rows; r++) {
        void *line = wm_tile_row(part->filling->tile, part->lines.slots[block->row + r]);
        const void *values = wm_real_at(block->values, r * block->stride, float64);
        for (int64_t c = 0; c < n; c++) {
            wm_real_set(line, columns[c], float64, wm_real_get(values, c, float64));
        }
    }
}

static void gather_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const rectangle part = *(rectangle *)context;
    const wm_tile *tile = part.filling->tile;
    const bool float64 = tile->float64;
    for (int64_t i = begin; i < end; i++) {
        const void *row = cached_row(part.filling, part.lines.slots[i]);
        void *line = wm_tile_row(tile, part.lines.slots[i]);
        for (int64_t c = 0; row && c < part.columns.n; c++) {
            const int64_t t = part.columns.slots[c];
            wm_real_set(line, t, float64, wm_real_get(row, part.filling->positions[t], float64));
        }
    }
}

static void mirror_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const rectangle part = *(rectangle *)context;
    const wm_tile *tile = part.filling->tile;
    const bool float64 = tile->float64;
    /* A few columns at a time, so that the lines being read stay in the first-level cache. */
    for (int64_t first = 0; first < part.columns.n; first += 64) {
        const int64_t last = wm_min(first + 64, part.columns.n);
        for (int64_t i = begin; i < end; i++) {
            const int64_t s = part.lines.slots[i];
            for (int64_t c = first; c < last; c++) {
                const int64_t t = part.columns.slots[c];
                wm_real_set(wm_tile_row(tile, s), t, float64,
                            wm_real_get(wm_tile_row(tile, t), s, float64));
            }
        }
    }
}

static void copy(const filling *f, wm_span_job how, slot_list lines, slot_list columns) {
    if (lines.n == 0 || columns.n == 0) return;
    const double cycles = WM_COPY_CYCLES * (double)columns.n;
    wm_for_spans(evaluator_of(f)->worker, lines.n, WM_PAD, cycles, how,
                 &(rectangle){f, lines, columns});
    evaluator_of(f)->work->cycles += cycles * (double)lines.n;
}

/* Fills the columns in all lines that have no cached row. */
static void compute(const filling *f, slot_list lines, slot_list columns) {
    int64_t uncached[WM_MOST_SLOTS], rows[WM_MOST_SLOTS], column_rows[WM_MOST_SLOTS], n = 0;
    for (int64_t i = 0; i < lines.n; i++) {
        if (cached_row(f, lines.slots[i])) continue;
        uncached[n] = lines.slots[i];
        rows[n++] = f->rows[lines.slots[i]];
    }
    for (int64_t c = 0; c < columns.n; c++) column_rows[c] = f->rows[columns.slots[c]];
    rectangle part = {f, {uncached, n}, columns};
    const wm_kernel_request request = {
        rows, column_rows, n, columns.n, f->gradient->float64, scatter_block, &part};
    wm_evaluate(evaluator_of(f), &request);
}

/* Computes a band of columns down to the diagonal, and mirrors it, band after band. */
static void compute_all(const filling *f) {
    const wm_tile *tile = f->tile;
    const int64_t band =
        wm_round_up(wm_source_of(f->gradient)->ops[tile->float64].panel_rows / 2, 64);
    void *const *lines = tile->lines, *above[WM_MOST_SLOTS];
    for (int64_t first = 0; first < f->n; first += band) {
        const int64_t n = wm_min(band, f->n - first);
        wm_copy_target target = {wm_real_at(tile->values, first, tile->float64), tile->stride};
        const wm_kernel_request request = {
            f->rows, f->rows + first, first + n, n, f->gradient->float64, wm_copy_block, &target};
        wm_evaluate(evaluator_of(f), &request);
        for (int64_t s = 0; s < first; s++) above[s] = wm_real_at(lines[s], first, tile->float64);
        wm_simd->blocks[tile->float64]->transpose((const void *const *)above, first, lines + first,
                                                  n);
    }
}

static bool reserve(const filling *f) {
    wm_tile *tile = f->tile;
    tile->float64 = f->gradient->float64;
    const int64_t entries = tile->most_slots * (tile->most_slots | WM_PAD);
    tile->values =
        wm_reserve(evaluator_of(f)->worker, &tile->memory, entries * wm_real_size(tile->float64));
    return tile->values;
}

/* Gives every slot a line, at a stride that suits the set. Changing it loses the values. */
static void place_lines(const filling *f) {
    wm_tile *tile = f->tile;
    if (tile->n_held == 0 || f->n > tile->stride || 2 * f->n < tile->stride - 2 * WM_PAD) {
        /* Never a power of two, which would map a column to a few sets of the CPU's cache. */
        tile->stride = wm_min(wm_round_up(f->n + f->n / 4, WM_PAD), tile->most_slots) | WM_PAD;
        tile->n_held = 0;
    }
    for (int64_t s = 0; s < f->n; s++)
        tile->lines[s] = wm_real_at(tile->values, s * tile->stride, tile->float64);
}

typedef enum { KEPT, COMPUTED, GATHERED, N_ORIGINS } origin;

/* Says where each slot's values come from. If many rows are new, computing half of the whole tile
 * is cheaper than computing their parts of it and scattering those. */
static void find_origins(const filling *f, origin *origins) {
    const wm_tile *tile = f->tile;
    double n_changed = 0;
    for (int64_t s = 0; s < f->n; s++) {
        const bool kept = s < tile->n_held && tile->held[s] == f->rows[s];
        origins[s] = kept ? KEPT : cached_row(f, s) ? GATHERED : COMPUTED;
        n_changed += !kept;
    }
    const double cycles = wm_value_cycles(f->gradient);
    if (f->gradient->products.cached ||
        n_changed * (cycles + 2 * WM_COPY_CYCLES) < (double)f->n * (cycles + 1) / 2)
        return;
    for (int64_t s = 0; s < f->n; s++) origins[s] = COMPUTED;
}

static void fill_all(const filling *f) {
    place_lines(f);
    origin origins[WM_MOST_SLOTS];
    find_origins(f, origins);
    int64_t slots[WM_MOST_SLOTS], n = 0;
    slot_list by[N_ORIGINS];
    for (origin o = KEPT; o < N_ORIGINS; o++) {
        const int64_t first = n;
        for (int64_t s = 0; s < f->n; s++) {
            if (origins[s] == o) slots[n++] = s;
        }
        by[o] = (slot_list){slots + first, n - first};
    }
    const slot_list all = {slots, n}, ungathered = {slots, n - by[GATHERED].n};

    copy(f, gather_span, by[GATHERED], all);
    if (f->gradient->products.cached) copy(f, gather_span, by[KEPT], by[COMPUTED]);
    if (by[COMPUTED].n == n) compute_all(f);
    else compute(f, ungathered, by[COMPUTED]);
    copy(f, mirror_span, ungathered, by[GATHERED]);
    copy(f, mirror_span, by[COMPUTED], by[KEPT]);
}

/* Keeps the lines if the rows are those of the last problem, as along a path of C. */
static void begin_lazily(const filling *f, const wm_slots *slots) {
    wm_tile *tile = f->tile;
    const wm_evaluator *own = evaluator_of(f);
    tile->evaluator.source = own->source;
    tile->evaluator.worker = own->worker;
    tile->evaluator.work = own->work;
    if (tile->n_held == f->n && memcmp(tile->held, f->rows, (size_t)f->n * 8) == 0) return;
    tile->stride = f->n;
    tile->n_filled = 0;
    int64_t first[WM_MOST_SLOTS]; /* by position */
    for (int64_t s = f->n - 1; s >= 0; s--) {
        tile->lines[s] = NULL;
        tile->twin[s] = s;
        if (slots->variable[s] >= 0) first[f->positions[s]] = s;
    }
    for (int64_t s = 0; s < f->n && f->gradient->problem->width == 2; s++) {
        if (slots->variable[s] < 0) continue;
        tile->twin[s] = first[f->positions[s]];
        tile->twin[tile->twin[s]] = s;
    }
    wm_hold_columns(&tile->evaluator, &(wm_kernel_request){NULL, f->rows, 0, f->n, tile->float64});
}

void wm_fill_tile(wm_slots *slots, wm_gradient *gradient, bool lazy) {
    wm_tile *tile = &slots->tile;
    filling f; /* with no initialiser, which would clear all its rows */
    f.tile = tile, f.gradient = gradient, f.positions = slots->position, f.n = slots->n;
    for (int64_t s = 0; s < f.n; s++) f.rows[s] = gradient->row[f.positions[s]];
    if (tile->lazy != lazy || tile->float64 != gradient->float64) tile->n_held = 0;
    tile->lazy = lazy;
    if (!reserve(&f)) return;
    if (lazy) begin_lazily(&f, slots);
    else fill_all(&f);
    WM_COPY(tile->held, f.rows, f.n);
    tile->n_held = f.n;
}

static void copy_lines(wm_tile *tile, const int64_t *slots, int64_t n) {
    int64_t wide_slots[WM_MOST_SLOTS];
    wide_slots[0] = tile->held[slots[0]];
    for (int64_t i = 1; i < n; i++) wide_slots[i] = tile->held[slots[i]];
    wm_fill_lines(tile->wide, wide_slots, n);
    for (int64_t i = 0; i < n; i++) {
        if (tile->lines[slots[i]]) continue;
        void *line = wm_real_at(tile->values, tile->n_filled++ * tile->stride, tile->float64);
        const void *from = wm_tile_row(tile->wide, wide_slots[i]);
        if (tile->float64) wm_gather(line, 1, true, from, true, tile->held, tile->n_held);
        else wm_gather(line, 1, false, from, false, tile->held, tile->n_held);
        tile->lines[slots[i]] = line;
    }
}

static void compute_lines(wm_tile *tile, const int64_t *slots, int64_t n) {
    wm_copy_target target = {wm_real_at(tile->values, tile->n_filled * tile->stride, tile->float64),
                             tile->stride};
    int64_t rows[WM_MOST_SLOTS], n_rows = 0;
    for (const int64_t *s = slots; s < slots + n; s++) {
        if (tile->lines[*s]) continue;
        tile->lines[*s] = tile->lines[tile->twin[*s]] =
            wm_real_at(target.matrix, n_rows * tile->stride, tile->float64);
        rows[n_rows++] = tile->held[*s];
    }
    if (n_rows == 0) return;
    tile->n_filled += n_rows;
    wm_evaluate_held(&tile->evaluator, &(wm_kernel_request){rows, tile->held, n_rows, tile->n_held,
                                                            tile->float64, wm_copy_block, &target});
}

void wm_fill_lines(wm_tile *tile, const int64_t *slots, int64_t n) {
    (tile->wide ? copy_lines : compute_lines)(tile, slots, n);
}

void wm_tile_free(wm_tile *tile) {
    wm_buffer_free(&tile->memory);
    wm_evaluator_free(&tile->evaluator);
}
