/* A few hundred rows, packed so that each vector lane holds one of them. Batches of other rows are
 * streamed against a panel, so training needs no compaction as rows are shrunk away. */
#ifndef WM_PANEL_H
#define WM_PANEL_H

#include "kernel/batch.h"

typedef struct wm_column wm_column;
typedef struct wm_entry wm_entry;

/* Starts as {0}, and may be packed again and again. */
typedef struct {
    int64_t n_rows, width; /* width pads n_rows with zero rows to the vector length */
    void *halves;          /* width */
    /* In strips, as the products read them: a line for each column, or each well-filled one. */
    void *lines;
    int64_t n_lines;
    /* Sparse, with many columns: a hash table of those in use, and the entries of the rare ones. */
    wm_column *columns;
    wm_entry *entries;
    int hash_bits;
    wm_buffer halves_memory, lines_memory, index_memory;
} wm_panel;

/* Packs n listed rows. It may start a parallel loop. False if the call was stopped. */
bool wm_pack(wm_panel *panel, const wm_recipe *recipe, const wm_row_store *store,
             const int64_t *list, int64_t n, wm_worker *worker);
void wm_panel_free(wm_panel *panel);

/* The kernel values [batch->n_rows][panel->width], in the worker's WM_SCRATCH_BLOCK; NULL if memory
 * ran out. A row's values do not depend on the rest of its batch. */
void *wm_kernel_values(const wm_batch *batch, const wm_panel *panel, const wm_recipe *recipe,
                       wm_worker *worker);

/* The sparse halves of wm_pack and wm_kernel_values. */
bool wm_pack_sparse(wm_panel *panel, const wm_recipe *recipe, const wm_row_store *store,
                    const int64_t *list, wm_worker *worker);
bool wm_sparse_products(const wm_batch *batch, const wm_panel *panel, const wm_recipe *recipe,
                        void *out, wm_worker *worker);

#endif
