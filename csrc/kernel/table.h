/* Tables: all of a source's values, computed once, in float64 if they fit. Each pair of rows is
 * computed one way round, so a table costs half of what its entries would cost one line at a time.
 */
#ifndef WM_TABLE_H
#define WM_TABLE_H

#include "kernel/source.h"

/* The lower triangle is stored in steps of so many lines, each as long as the step's last. This is
 * a multiple of WM_TILE_ROWS, and of the lanes of float64. */
#define WM_STEP_ROWS 24

/* A symmetric matrix. Line i has the entries up to the end of its step, or if `square`, all. */
typedef struct wm_table {
    int64_t n;
    void **lines;
    const int64_t *places; /* of the source's rows among the lines, or NULL if they are in order */
    bool float64, square;
} wm_table;

WM_INLINE int64_t wm_step_end(int64_t row) { return (row / WM_STEP_ROWS + 1) * WM_STEP_ROWS; }

/* The operations that read a table, which they borrow. */
wm_source_ops wm_table_ops(const wm_table *table, double cycles);
/* sums[r] -= the sum over t of weights[t] * K(terms[t], rows[r]), from a source's own table. It
 * reads whole lines, which for many terms is faster than looking each value up. */
void wm_subtract_triangle(wm_evaluator *evaluator, const wm_table *table, wm_buffer *memory,
                          const int64_t *terms, const double *weights, int64_t n_terms,
                          const int64_t *rows, int64_t n_rows, double *sums);
/* Whether a table of at most so many bytes would save time, if about n_values are needed. */
bool wm_table_pays(const wm_source *source, bool float64, double n_values, double bytes,
                   double seconds);

#endif
