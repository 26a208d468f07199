/* Cells: groups of rows that lie near each other, for a kernel so narrow that most of its values
 * are negligible. If the boxes around two cells are far enough apart, no value between them is
 * computed, and the rows' error bounds grow by the most that such a value can be. */
#ifndef WM_CELLS_H
#define WM_CELLS_H

#include "kernel/source.h"

typedef struct wm_cells {
    int64_t n;
    int32_t *of_row;      /* by the source's row */
    uint8_t *nearness;    /* [n][n]: 2 if near, 1 if near only in float64, else 0 */
    double near_fraction; /* of all pairs of rows, in float32 */
} wm_cells;

WM_INLINE bool wm_are_near(const wm_cells *cells, int64_t a, int64_t b, bool float64) {
    return cells->nearness[a * cells->n + b] + float64 >= 2;
}

/* Sets source->cells, from the source's arena, if they would save most of the values. */
wm_status wm_find_cells(wm_source *source, const wm_control *control);

/* sums[r] -= the sum over t of weights[t] * K(terms[t], rows[r]), for the pairs in near cells.
 * `terms` and `rows` are the source's, and `memory` is for its own use. */
void wm_subtract_near(wm_evaluator *evaluator, wm_buffer *memory, const int64_t *terms,
                      const double *weights, int64_t n_terms, const int64_t *rows, int64_t n_rows,
                      bool float64, double *sums);

#endif
