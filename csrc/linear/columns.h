/* Some columns of sqrt(slope * curve) X, over the rows that curve, copied as sparse lines. */
#ifndef WM_COLUMNS_H
#define WM_COLUMNS_H

#include "linear/block.h"
#include "linear/lasso.h"

/* Sets the lasso's lines and diagonals, from the columns chosen[lasso->n]; column n_cols is the
 * bias. slots[n_cols + 1] gives each chosen column's place, and -1 for the others. The lines live
 * in `memory`. False if the call has been stopped. */
bool wm_gather_columns(const wm_block *block, const int64_t *chosen, const int32_t *slots,
                       wm_buffer *memory, wm_lasso *lasso);

#endif
