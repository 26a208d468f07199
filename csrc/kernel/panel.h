/* Packing panels, and computing kernel values against them. */
#ifndef WM_PANEL_H
#define WM_PANEL_H

#include "kernel/panel_layout.h"

/* Packs n listed rows. It may start a parallel loop. False if the call was stopped. */
bool wm_pack(wm_panel *panel, const wm_kernel_plan *plan, const wm_row_store *store,
             const int64_t *list, int64_t n, wm_worker *worker);
void wm_panel_free(wm_panel *panel);

/* The kernel values [staged->n_rows][panel->width], in the worker's WM_SCRATCH_BLOCK; NULL if
 * memory ran out. A row's values do not depend on the other staged rows. */
void *wm_kernel_values(const wm_staged *staged, const wm_panel *panel, const wm_kernel_plan *plan,
                       wm_worker *worker);

#endif
