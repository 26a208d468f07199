/* How a built-in kernel is evaluated on given data: the formula, the layout and the block sizes. */
#ifndef WM_PLAN_H
#define WM_PLAN_H

#include "kernel/tuning.h"
#include "matrix/matrix.h"

#define WM_MOST_STAGED 192

typedef struct {
    wm_kernel kernel;
    bool float64;
    bool sparse;    /* rows stay sparse; otherwise CSR rows are made dense as they are read */
    bool distances; /* sums differences, and not products, which would cancel */
    bool cancels;   /* products cancel, but sparse rows have no other formula */
    bool bits;      /* a sparse plan whose panels hold only zeros and ones */
    int64_t n_cols;
    const double *center;
    double cycles;       /* for one kernel value */
    int64_t staged_rows; /* to stream against a panel at a time, at most WM_MOST_STAGED */
    int64_t panel_rows;  /* the most to pack in a panel, a multiple of WM_PAD */
    int64_t held_rows;   /* the most in a panel that meets only a few rows at a time */
} wm_kernel_plan;

/* A row's "half" is half its product with itself: half its squared norm, or if this is true, half
 * its L1 norm. */
WM_INLINE bool wm_is_l1(const wm_kernel *kernel) { return wm_traits_of(kernel, 0).l1; }

/* The mean and the largest of the rows' halves. */
typedef struct {
    double mean, largest;
} wm_extent;

wm_extent wm_extent_of(const double *halves, int64_t n);
/* Whether distances would lose too many digits if they were found from products. */
bool wm_cancels(const wm_kernel *kernel, wm_extent extent, bool float64);
wm_kernel_plan wm_plan_kernel(const wm_matrix *X, bool bits, const wm_kernel *kernel,
                              wm_extent extent, bool float64);
/* Whether every intermediate value stays well inside float32's range. */
bool wm_fits_float32(const wm_kernel *kernel, double largest_half);

#endif
