/* Panels of sparse rows. A column that many of the rows use becomes a dense line, multiplied a
 * vector at a time; a rare one stays a list of entries. Memory follows the stored values. */
#include "kernel/sparse_panel.h"

#define HAS_LINE (-1)

struct wm_column {
    int64_t key;   /* the column + 1, or 0 in an empty slot */
    int32_t first; /* its line, or its first entry */
    int32_t count; /* its entries, or HAS_LINE */
};

struct wm_entry {
    int64_t lane;
    double value;
};

WM_INLINE uint64_t hash(int64_t column, int bits) {
    return ((uint64_t)column * 0x9e3779b97f4a7c15u) >> (64 - bits);
}

/* The column's slot, or the empty one where it would go. */
WM_INLINE wm_column *find(const wm_panel *panel, int64_t column) {
    const uint64_t mask = ((uint64_t)1 << panel->hash_bits) - 1;
    uint64_t slot = hash(column, panel->hash_bits);
    /* The search ends at the key or at an empty slot. One branch tests for both, because the
     * CPU cannot predict which comes first. */
    while (wm_min(panel->columns[slot].key ^ (column + 1), panel->columns[slot].key) != 0) {
        slot = (slot + 1) & mask;
    }
    return &panel->columns[slot];
}

/* Builds the table, with each list's `first` at its end. Returns the number of lines, or -1. */
static int64_t index_columns(wm_panel *panel, const wm_matrix *X, const int64_t *list,
                             wm_worker *worker) {
    int64_t stored = 0;
    for (int64_t r = 0; r < panel->n_rows; r++) stored += wm_row_of(X, list[r]).count;
    panel->hash_bits = 4;
    while (((int64_t)1 << panel->hash_bits) < 2 * wm_min(stored, X->n_cols)) panel->hash_bits++;
    const int64_t slots = (int64_t)1 << panel->hash_bits;
    const int64_t bytes = slots * (int64_t)sizeof(wm_column) + stored * (int64_t)sizeof(wm_entry);
    panel->columns =
        wm_reserve(worker, &panel->index_memory, stored > INT32_MAX ? INT64_MAX : bytes);
    if (!panel->columns) return -1;
    panel->entries = (wm_entry *)(panel->columns + slots);
    WM_ZERO(panel->columns, slots);
    for (int64_t r = 0; r < panel->n_rows; r++) {
        const wm_row row = wm_row_of(X, list[r]);
        for (int64_t e = 0; e < row.count; e++) {
            const int64_t j = wm_index_at(X, row.indices, e);
            wm_column *column = find(panel, j);
            column->key = j + 1;
            column->count++;
        }
    }
    int32_t n_lines = 0, n_entries = 0;
    for (wm_column *column = panel->columns; column < panel->columns + slots; column++) {
        if ((int64_t)column->count * WM_LANES_PER_ENTRY >= panel->width) {
            column->first = n_lines++;
            column->count = HAS_LINE;
        } else {
            column->first = n_entries += column->count;
        }
    }
    return n_lines;
}

bool wm_pack_sparse(wm_panel *panel, const wm_kernel_plan *plan, const wm_row_store *store,
                    const int64_t *list, wm_worker *worker) {
    const wm_matrix *X = &store->X;
    panel->columns = NULL;
    panel->n_lines =
        X->n_cols <= WM_FEW_COLUMNS ? X->n_cols : index_columns(panel, X, list, worker);
    if (panel->n_lines < 0) return false;
    const int64_t pitch =
        wm_min(panel->width, WM_SPARSE_VECTORS * wm_simd->blocks[plan->float64]->lanes);
    const int64_t bytes =
        panel->n_lines * wm_round_up(panel->width, pitch) * wm_real_size(plan->float64);
    panel->lines = wm_reserve(worker, &panel->lines_memory, bytes);
    if (!panel->lines) return false;
    memset(panel->lines, 0, (size_t)bytes);
    for (int64_t r = 0; r < panel->n_rows; r++) {
        const wm_row row = wm_row_of(X, list[r]);
        const int64_t lane = r / pitch * pitch * panel->n_lines + r % pitch;
        wm_real_set(panel->halves, r, plan->float64, store->halves[list[r]]);
        for (int64_t e = 0; e < row.count; e++) {
            const int64_t j = wm_index_at(X, row.indices, e);
            const double value = wm_real_get(row.values, e, X->float64);
            wm_column *column = panel->columns ? find(panel, j) : NULL;
            if (column && column->count != HAS_LINE) {
                panel->entries[--column->first] = (wm_entry){r, value};
            } else {
                const int64_t line = column ? column->first : j;
                wm_real_set(panel->lines, lane + line * pitch, plan->float64, value);
            }
        }
    }
    return true;
}

/* The panel's line or entries in the column of one staged value. */
typedef struct {
    int32_t first, count;
} match;

WM_INLINE double overlap(double x, double z) {
    return fabs(wm_fclip(z, wm_fmin(x, 0), wm_fmax(x, 0)));
}

WM_INLINE void add_matches(const wm_staged *staged, const wm_panel *panel, const match *matches,
                           void *out, const bool overlaps, const bool float64) {
    for (int64_t r = 0, e = 0; r < staged->n_rows; r++) {
        void *row = wm_real_at(out, r * panel->width, float64);
        for (; e < staged->ends[r]; e++) {
            const double value = staged->values[e];
            const match found = matches[e];
            for (int32_t i = 0; i < found.count; i++) {
                const wm_entry *entry = panel->entries + found.first + i;
                const double term = overlaps ? overlap(value, entry->value) : value * entry->value;
                wm_real_set(row, entry->lane, float64,
                            wm_real_get(row, entry->lane, float64) + term);
            }
        }
    }
}

bool wm_sparse_products(const wm_staged *staged, const wm_panel *panel, const wm_kernel_plan *plan,
                        void *out, wm_worker *worker) {
    const bool float64 = plan->float64;
    const int64_t stored = staged->ends[staged->n_rows - 1], capacity = stored + 1;
    match *matches =
        wm_scratch(worker, WM_SCRATCH_LOOKUP, capacity * (int64_t)(sizeof(match) + 16));
    if (!matches) return false;
    int64_t *lines = (int64_t *)(matches + capacity), ends[WM_MOST_STAGED], n_lines = 0;
    void *values = lines + capacity;
    wm_sparse_product product = {staged->n_rows, panel->width, panel->n_lines,
                                 ends,           lines,        values,
                                 panel->lines,   out,          wm_is_l1(&plan->kernel)};
    if (panel->columns) {
        for (int64_t e = 0; e < stored; e++) {
            wm_simd->prefetch(&panel->columns[hash(staged->columns[e], panel->hash_bits)]);
        }
        for (int64_t e = 0; e < stored; e++) {
            const wm_column *column = find(panel, staged->columns[e]);
            matches[e] = (match){column->first, column->count};
        }
        for (int64_t r = 0, e = 0; r < staged->n_rows; ends[r++] = n_lines) {
            for (; e < staged->ends[r]; e++) {
                lines[n_lines] = matches[e].first;
                wm_real_set(values, n_lines, float64, staged->values[e]);
                n_lines += matches[e].count == HAS_LINE;
            }
        }
    } else {
        product.ends = staged->ends;
        product.slots = staged->columns;
        wm_convert(values, float64, staged->values, true, stored);
    }
    wm_simd->blocks[float64]->sparse_product(&product);
    if (panel->columns && float64) add_matches(staged, panel, matches, out, product.overlaps, true);
    else if (panel->columns) add_matches(staged, panel, matches, out, product.overlaps, false);
    return true;
}
