/* The inside of a wm_source. */
#ifndef WM_SOURCE_H
#define WM_SOURCE_H

#include "kernel/batch.h"

struct wm_source {
    wm_row_store store;
    wm_recipe recipes[2]; /* [float64] */
    wm_matrix table;      /* all kernel values in one precision, if values is not NULL */
    bool starts_float64;
    bool few_rows;   /* so few that exactness costs little */
    bool may_refine; /* a fit in float32 may move to float64 */
    wm_arena arena;
};

/* Half of each row's squared norm, allocated from the arena. */
wm_status wm_half_norms(const wm_matrix *X, const wm_control *control, wm_arena *arena,
                        const double **halves);

/* About the size of K(x, x) for a row, without evaluating the kernel. 0 for a callback. */
double wm_diagonal_size(const wm_source *source, int64_t row);

#endif
