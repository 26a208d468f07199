/* Rows as the kernels of the L1 norm read them. A row of bits has the same L1 norm as squared norm,
 * and the same overlaps as dot products, so the other kernels can read it in this way too. */
#ifndef WM_L1_ROWS_H
#define WM_L1_ROWS_H

#include "kernel/staging.h"

/* wm_half_l1_norm is off by at most so many float64 roundoffs, for any length. */
#define WM_L1_NORM_UNITS 48

/* Half the L1 norm of the row less `center`, which may be NULL. It is NaN if the kernel cannot take
 * the row. */
double wm_half_l1_norm(const wm_kernel *kernel, const wm_row *row, bool float64,
                       const double *center);

/* Whether a few rows hold only zeros and ones, in enough columns for that to matter. */
bool wm_may_be_bits(const wm_matrix *X);
/* wm_measure_rows for these kernels. Rows of bits, and rows that are mostly zeros, lose their
 * centre, and the store's X may become a sparse copy in the arena. For any other kernel, the halves
 * are valid only if it sets store->bits. */
wm_status wm_measure_l1_rows(wm_row_store *store, const wm_kernel *kernel,
                             const wm_control *control, wm_arena *arena);

#endif
