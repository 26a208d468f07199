#ifndef WM_DENSE_TABLE_H
#define WM_DENSE_TABLE_H

#include "kernel/table.h"

/* A source's fill_triangle, for a float64 plan of dot products over a dense matrix. */
void wm_fill_dense_triangle(const wm_kernel_plan *plan, const wm_row_store *store,
                            const wm_table *table, const int64_t *rows, wm_worker *worker);

#endif
