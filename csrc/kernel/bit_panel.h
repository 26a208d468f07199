/* The part of panel.h for rows of bits. */
#ifndef WM_BIT_PANEL_H
#define WM_BIT_PANEL_H

#include "kernel/panel_layout.h"

bool wm_pack_bits(wm_panel *panel, const wm_kernel_plan *plan, const wm_row_store *store,
                  const int64_t *list, wm_worker *worker);
/* out[staged->n_rows][panel->width] = the overlaps. The staged rows need not be bits. */
bool wm_count_bits(const wm_staged *staged, const wm_panel *panel, const wm_kernel_plan *plan,
                   void *out, wm_worker *worker);

#endif
