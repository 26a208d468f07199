/* What wm_pack and wm_kernel_values do for sparse rows. Both return false if memory ran out. */
#ifndef WM_SPARSE_PANEL_H
#define WM_SPARSE_PANEL_H

#include "kernel/panel_layout.h"

bool wm_pack_sparse(wm_panel *panel, const wm_kernel_plan *plan, const wm_row_store *store,
                    const int64_t *list, wm_worker *worker);
bool wm_sparse_products(const wm_staged *staged, const wm_panel *panel, const wm_kernel_plan *plan,
                        void *out, wm_worker *worker);

#endif
