/* Panels of rows of bits. A line holds one column of the rows, a byte for each, so one vector
 * addition counts a shared bit for as many rows as the vector has bytes. That costs only what the
 * streamed row has of ones. A population count would visit every word, and a Morgan fingerprint
 * sets one bit in forty. */
#include "kernel/bit_panel.h"

WM_INLINE uint8_t *byte_of(const wm_panel *panel, int64_t pitch, int64_t row, int64_t column) {
    return (uint8_t *)panel->lines + (row / pitch * panel->n_lines + column) * pitch + row % pitch;
}

bool wm_pack_bits(wm_panel *panel, const wm_kernel_plan *plan, const wm_row_store *store,
                  const int64_t *list, wm_worker *worker) {
    const int64_t pitch = wm_simd->blocks[plan->float64]->bit_strip;
    const int64_t bytes = wm_round_up(panel->width, pitch) * (panel->n_lines = plan->n_cols);
    panel->lines = wm_reserve(worker, &panel->lines_memory, bytes);
    if (!panel->lines) return false;
    memset(panel->lines, 0, (size_t)bytes);
    wm_staged staged;
    for (int64_t r = 0; r < panel->n_rows; r++) {
        if (!wm_stage(&staged, plan, store, list + r, 1, worker)) return false;
        wm_real_set(panel->halves, r, plan->float64, staged.halves[0]);
        uint8_t *first = byte_of(panel, pitch, r, 0);
        for (int64_t e = 0; e < staged.ends[0]; e++) {
            first[staged.columns[e] * pitch] = staged.values[e] != 0;
        }
    }
    return true;
}

/* What a value adds for each set bit: itself to a dot product, at most 1 to an overlap. */
WM_INLINE double term_of(double value, bool l1) { return l1 ? wm_fclip(value, 0, 1) : value; }

/* Adds the terms that cannot be counted in bytes, which only rows to predict have. */
static void add_others(const wm_staged *staged, const wm_panel *panel, bool l1, bool float64,
                       void *out) {
    const int64_t pitch = wm_simd->blocks[float64]->bit_strip;
    for (int64_t r = 0, e = 0; r < staged->n_rows; r++) {
        for (; e < staged->ends[r]; e++) {
            const double value = term_of(staged->values[e], l1);
            for (int64_t j = 0; value != 0 && value != 1 && j < panel->n_rows; j += pitch) {
                const uint8_t *line = byte_of(panel, pitch, j, staged->columns[e]);
                void *to = wm_real_at(out, r * panel->width + j, float64);
                for (int64_t k = 0; k < wm_min(pitch, panel->n_rows - j); k++) {
                    wm_real_set(to, k, float64, wm_real_get(to, k, float64) + value * line[k]);
                }
            }
        }
    }
}

bool wm_count_bits(const wm_staged *staged, const wm_panel *panel, const wm_kernel_plan *plan,
                   void *out, wm_worker *worker) {
    const int64_t stored = staged->ends[staged->n_rows - 1];
    int64_t *lines = wm_scratch(worker, WM_SCRATCH_LOOKUP, (stored + 1) * 8);
    if (!lines) return false;
    const bool l1 = wm_is_l1(&plan->kernel);
    int64_t ends[WM_MOST_STAGED], n_lines = 0;
    for (int64_t r = 0, e = 0; r < staged->n_rows; ends[r++] = n_lines) {
        for (; e < staged->ends[r]; e++) {
            lines[n_lines] = staged->columns[e];
            n_lines += term_of(staged->values[e], l1) == 1;
        }
    }
    wm_simd->blocks[plan->float64]->count_bits(&(wm_sparse_product){
        staged->n_rows, panel->width, panel->n_lines, ends, lines, NULL, panel->lines, out});
    if (n_lines < stored) add_others(staged, panel, l1, plan->float64, out);
    return true;
}
