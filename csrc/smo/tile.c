/* The kernel values among a working set's rows. Slots that hold the same row as in the last round
 * keep their values; the others are gathered from the cache or computed. */
#include "base/spans.h"
#include "smo/smo.h"

#define COPY_CYCLES 3 /* for one value that is not next to the last */

typedef struct {
    const int64_t *slots;
    int64_t n;
} slot_list;

typedef struct {
    const wm_smo *smo;
    slot_list lines, columns;
} rectangle;

static const void *cached_row(const wm_smo *smo, int64_t slot) {
    return smo->cached ? wm_cache_peek(&smo->cache, smo->index[smo->sub.position[slot]]) : NULL;
}

static void scatter_block(void *context, const wm_kernel_block *block) {
    const rectangle *part = context;
    const int64_t *columns = part->columns.slots + block->column, n = block->n_columns;
    const bool float64 = block->float64;
    for (int64_t r = 0; r < block->n_rows; r++) {
        void *line = wm_tile_row(&part->smo->sub, part->lines.slots[block->row + r]);
        const void *values = wm_real_at(block->values, r * block->stride, float64);
        for (int64_t c = 0; c < n; c++) {
            wm_real_set(line, columns[c], float64, wm_real_get(values, c, float64));
        }
    }
}

static void gather_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const rectangle part = *(rectangle *)context;
    const wm_subproblem sub = part.smo->sub;
    for (int64_t i = begin; i < end; i++) {
        const void *row = cached_row(part.smo, part.lines.slots[i]);
        void *line = wm_tile_row(&sub, part.lines.slots[i]);
        for (int64_t c = 0; row && c < part.columns.n; c++) {
            const int64_t t = part.columns.slots[c];
            wm_real_set(line, t, sub.float64, wm_real_get(row, sub.position[t], sub.float64));
        }
    }
}

static void mirror_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const rectangle part = *(rectangle *)context;
    const wm_subproblem sub = part.smo->sub;
    /* A few columns at a time, so that the lines being read stay in the first-level cache. */
    for (int64_t first = 0; first < part.columns.n; first += 64) {
        const int64_t last = wm_min(first + 64, part.columns.n);
        for (int64_t i = begin; i < end; i++) {
            const int64_t s = part.lines.slots[i];
            for (int64_t c = first; c < last; c++) {
                const int64_t t = part.columns.slots[c];
                wm_real_set(wm_tile_row(&sub, s), t, sub.float64,
                            wm_real_get(wm_tile_row(&sub, t), s, sub.float64));
            }
        }
    }
}

static void copy(wm_smo *smo, wm_span_job how, slot_list lines, slot_list columns) {
    if (lines.n == 0 || columns.n == 0) return;
    const double cycles = COPY_CYCLES * (double)columns.n;
    wm_for_spans(smo->worker, lines.n, WM_PAD, cycles, how, &(rectangle){smo, lines, columns});
    smo->work += cycles * (double)lines.n;
}

/* Fills the columns in all lines that have no cached row. */
static void compute(wm_smo *smo, slot_list lines, slot_list columns) {
    wm_subproblem *sub = &smo->sub;
    int64_t uncached[WM_MOST_SLOTS], rows[WM_MOST_SLOTS], column_rows[WM_MOST_SLOTS], n = 0;
    for (int64_t i = 0; i < lines.n; i++) {
        if (cached_row(smo, lines.slots[i])) continue;
        uncached[n] = lines.slots[i];
        rows[n++] = sub->row[lines.slots[i]];
    }
    for (int64_t c = 0; c < columns.n; c++) column_rows[c] = sub->row[columns.slots[c]];
    rectangle part = {smo, {uncached, n}, columns};
    const wm_kernel_request request = {rows,         column_rows,   n,    columns.n,
                                       smo->float64, scatter_block, &part};
    wm_evaluate(&smo->evaluator, &request, smo->worker);
    smo->work += wm_recipe_of(smo)->cycles * (double)(n * columns.n);
}

/* Computes a band of columns down to the diagonal, and mirrors it, band after band. */
static void compute_all(wm_smo *smo) {
    const wm_subproblem *sub = &smo->sub;
    const int64_t band = wm_round_up(wm_recipe_of(smo)->panel_rows / 2, 64);
    void *lines[WM_MOST_SLOTS], *above[WM_MOST_SLOTS];
    for (int64_t s = 0; s < sub->n; s++) lines[s] = wm_tile_row(sub, s);
    for (int64_t first = 0; first < sub->n; first += band) {
        const int64_t n = wm_min(band, sub->n - first);
        wm_copy_target target = {wm_real_at(sub->tile, first, sub->float64), sub->stride};
        const wm_kernel_request request = {sub->row,     sub->row + first, first + n, n,
                                           smo->float64, wm_copy_block,    &target};
        wm_evaluate(&smo->evaluator, &request, smo->worker);
        for (int64_t s = 0; s < first; s++) above[s] = wm_real_at(lines[s], first, sub->float64);
        wm_simd->blocks[sub->float64]->transpose((const void *const *)above, first, lines + first,
                                                 n);
        smo->work += wm_recipe_of(smo)->cycles * (double)(n * (first + n));
    }
}

/* Gives the tile a stride that suits the set. Changing it loses the values. */
static bool make_room(wm_smo *smo) {
    wm_subproblem *sub = &smo->sub;
    if (sub->n_held == 0 || sub->float64 != smo->float64 || sub->n > sub->stride ||
        2 * sub->n < sub->stride - 2 * WM_PAD) {
        /* Never a power of two, which would crowd the cache's sets. */
        sub->stride = wm_min(wm_round_up(sub->n + sub->n / 4, WM_PAD), smo->most_slots) | WM_PAD;
        sub->n_held = 0;
    }
    sub->float64 = smo->float64;
    const int64_t entries = smo->most_slots * (smo->most_slots | WM_PAD);
    sub->tile = wm_reserve(smo->worker, &sub->tile_memory, entries * wm_real_size(sub->float64));
    return sub->tile;
}

typedef enum { KEPT, COMPUTED, GATHERED, N_ORIGINS } origin;

static void find_origins(const wm_smo *smo, origin *origins) {
    const wm_subproblem *sub = &smo->sub;
    double n_changed = 0;
    for (int64_t s = 0; s < sub->n; s++) {
        const bool kept = s < sub->n_held && sub->held[s] == sub->row[s];
        origins[s] = kept ? KEPT : cached_row(smo, s) ? GATHERED : COMPUTED;
        n_changed += !kept;
    }
    const double cycles = wm_recipe_of(smo)->cycles;
    if (smo->cached || n_changed * (cycles + 2 * COPY_CYCLES) < (double)sub->n * (cycles + 1) / 2)
        return;
    for (int64_t s = 0; s < sub->n; s++) origins[s] = COMPUTED;
}

void wm_fill_tile(wm_smo *smo) {
    wm_subproblem *sub = &smo->sub;
    if (!make_room(smo)) return;
    origin origins[WM_MOST_SLOTS];
    find_origins(smo, origins);
    int64_t slots[WM_MOST_SLOTS], n = 0;
    slot_list by[N_ORIGINS];
    for (origin o = KEPT; o < N_ORIGINS; o++) {
        const int64_t first = n;
        for (int64_t s = 0; s < sub->n; s++) {
            if (origins[s] == o) slots[n++] = s;
        }
        by[o] = (slot_list){slots + first, n - first};
    }
    const slot_list all = {slots, n}, ungathered = {slots, n - by[GATHERED].n};

    copy(smo, gather_span, by[GATHERED], all);
    if (smo->cached) copy(smo, gather_span, by[KEPT], by[COMPUTED]);
    if (by[COMPUTED].n == n) compute_all(smo);
    else compute(smo, ungathered, by[COMPUTED]);
    copy(smo, mirror_span, ungathered, by[GATHERED]);
    copy(smo, mirror_span, by[COMPUTED], by[KEPT]);
    WM_COPY(sub->held, sub->row, sub->n);
    sub->n_held = sub->n;
}
