/* A panel: a few hundred rows, packed so that each vector lane holds one of them. Other rows are
 * streamed against it from where they lie, so the solver moves no data when it shrinks. */
#ifndef WM_PANEL_LAYOUT_H
#define WM_PANEL_LAYOUT_H

#include "kernel/staging.h"

typedef struct wm_column wm_column;
typedef struct wm_entry wm_entry;

/* Starts as {0}, and may be packed again and again. */
typedef struct {
    int64_t n_rows, width; /* width pads n_rows with zero rows to the vector length */
    void *halves;          /* width: those of the rows */
    /* A line holds one column of all the rows. Lines are cut into strips, as wm_product says. */
    void *lines;
    int64_t n_lines;
    /* Sparse, with many columns: a hash table of those in use, and the entries of the rare ones. */
    wm_column *columns;
    wm_entry *entries;
    int hash_bits;
    wm_buffer halves_memory, lines_memory, index_memory;
} wm_panel;

#endif
