/* How a built-in kernel is evaluated on given data. */
#ifndef WM_RECIPE_H
#define WM_RECIPE_H

#include "matrix/matrix.h"

/* Sparse rows with more columns than this are matched through a hash table. */
#define WM_FEW_COLUMNS 512

typedef struct {
    wm_kernel kernel;
    bool float64;
    bool sparse;    /* rows stay sparse; otherwise CSR rows are densified as they are read */
    bool distances; /* RBF from squared differences: dearer than dot products, but cannot cancel */
    bool lossy;     /* RBF from dot products that cancel, as sparse rows have no other way */
    int64_t n_cols;
    const double *center;
    double cycles;      /* for one kernel value */
    int64_t batch_rows; /* rows to stream against a panel at a time, at most WM_BATCH_ROWS */
    int64_t panel_rows; /* most rows to pack in a panel, a multiple of WM_PAD */
} wm_recipe;

#define WM_BATCH_ROWS 192

/* Half the rows' squared norms: their mean and their largest. */
typedef struct {
    double mean, largest;
} wm_extent;

wm_extent wm_extent_of(const double *halves, int64_t n);
wm_recipe wm_recipe_for(const wm_matrix *X, const wm_kernel *kernel, wm_extent extent,
                        bool float64);
/* Whether every intermediate value stays well inside float32's range. */
bool wm_fits_float32(const wm_kernel *kernel, double largest_half);

/* Whether the kernel's values are handed to us, and not computed from features. */
WM_INLINE bool wm_is_given(const wm_kernel *kernel) {
    return kernel->kind == WM_PRECOMPUTED || kernel->kind == WM_CALLBACK;
}

#endif
