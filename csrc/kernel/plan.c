#include "kernel/plan.h"

wm_extent wm_extent_of(const double *halves, int64_t n) {
    wm_extent extent = {0, 0};
    for (int64_t i = 0; i < n; i++) {
        extent.mean += halves[i];
        extent.largest = wm_fmax(halves[i], extent.largest);
    }
    extent.mean /= (double)wm_max(n, 1);
    return extent;
}

static bool within(double x, double limit) { return x == 0 || (1 / limit < x && x < limit); }

bool wm_fits_float32(const wm_kernel *kernel, double largest_half) {
    const double argument = 2 * kernel->gamma * largest_half + fabs(kernel->coef0);
    const double value = wm_traits_of(kernel, 2 * largest_half).diagonal;
    return within(largest_half, 1e20) && within(kernel->gamma, 1e20) && argument < 1e20 &&
           value > 1e-12 && value < 1e12;
}

bool wm_cancels(const wm_kernel *kernel, wm_extent extent, bool float64) {
    const wm_reduction reduction = wm_traits_of(kernel, 0).reduction;
    if (reduction != WM_DISTANCE && reduction != WM_L1_DISTANCE) return false;
    const double mean = 2 * kernel->gamma * extent.mean, worst = 2 * kernel->gamma * extent.largest;
    if (float64) return worst > WM_WORST_LOSS_FLOAT64;
    return mean > WM_MEAN_LOSS_FLOAT32 || worst > WM_WORST_LOSS_FLOAT32;
}

static void size_blocks(wm_kernel_plan *plan, double terms) {
    const double row_bytes = (terms + 1) * (double)wm_real_size(plan->float64);
    /* With few features, a small block stays in the first-level cache. */
    double staged = wm_fmin(terms / 2, WM_STAGED_BYTES / row_bytes),
           widest = terms < 100 ? 256 : 512;
    if (plan->bits) {
        staged = 48;
        widest = 512;
    } else if (plan->sparse) {
        /* A row pays for its look-ups once a panel, however wide that is. */
        const bool hashed = plan->n_cols > WM_FEW_COLUMNS;
        staged = hashed ? 24 : 48;
        widest = hashed ? 2048 : 512;
    }
    /* Whole register tiles and, if there are enough rows, whole vectors to transpose. */
    const int64_t rows = (int64_t)wm_fclip(staged, 12, WM_MOST_STAGED);
    const int64_t unit = rows < 3 * WM_PAD ? WM_TILE_ROWS : 3 * WM_PAD;
    plan->staged_rows = rows / unit * unit;
    plan->panel_rows = wm_round_up((int64_t)wm_fclip(WM_PANEL_BYTES / row_bytes, 1, widest), 64);
    plan->held_rows = (int64_t)wm_fmin(WM_PANEL_BYTES / row_bytes, plan->sparse ? widest : 1e6);
    if (plan->bits) plan->held_rows = (int64_t)(WM_PANEL_BYTES / (double)plan->n_cols);
}

wm_kernel_plan wm_plan_kernel(const wm_matrix *X, bool bits, const wm_kernel *kernel,
                              wm_extent extent, bool float64) {
    wm_kernel_plan plan = {*kernel, float64, .bits = bits, .n_cols = X->n_cols,
                           .center = X->center};
    const double length = bits ? 2 * extent.mean : wm_mean_row_length(X);
    plan.sparse = bits || (X->indptr && length < WM_DENSE_ENOUGH * (double)X->n_cols);
    const bool cancelling = wm_cancels(kernel, extent, float64);
    /* An overlap is no cheaper than an L1 distance. */
    const bool direct = cancelling || wm_traits_of(kernel, 0).reduction == WM_L1_DISTANCE;
    plan.distances = direct && !plan.sparse;
    /* In float64 the rows are exact as given, and their differences nearly so. */
    if (plan.distances && float64) plan.center = NULL;
    plan.cancels = cancelling && plan.sparse && !bits;
    double terms = plan.sparse ? WM_SPARSE_COST * length : (double)X->n_cols;
    if (bits) terms /= (double)wm_real_size(float64);
    /* Two vector operations run in a cycle, and a transform takes about twenty. */
    const double operations =
        terms * (plan.distances || (wm_is_l1(kernel) && !bits) ? 2 : 1) + (float64 ? 24 : 20);
    plan.cycles = operations / 2 / (double)wm_simd->blocks[float64]->lanes;
    size_blocks(&plan, terms);
    return plan;
}
