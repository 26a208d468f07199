#include "kernel/recipe.h"

/* Stored values cost about three times as much in sparse form. */
#define DENSE_ENOUGH 0.3
#define BATCH_BYTES 3e5 /* of staged rows: they share the second-level cache with a strip */
#define PANEL_BYTES 4e6
#define CALLBACK_CYCLES 100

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
    const double value = kernel->kind == WM_POLY ? pow(argument, (double)kernel->degree) : 1;
    return within(largest_half, 1e20) && within(kernel->gamma, 1e20) && argument < 1e20 &&
           value > 1e-12 && value < 1e12;
}

/* norm(x)^2 + norm(z)^2 - 2 x.z loses gamma * norm^2 units in the last place of a kernel value. */
static bool cancels(double gamma, wm_extent extent, bool float64) {
    if (float64) return gamma * extent.largest > 1e4;
    return gamma * extent.mean > 8 || gamma * extent.largest > 500;
}

static void size_blocks(wm_recipe *recipe, double terms) {
    const double row_bytes = (terms + 1) * (double)wm_real_size(recipe->float64);
    /* With few features, a small block stays in the first-level cache. */
    double batch = wm_fmin(terms / 2, BATCH_BYTES / row_bytes), widest = terms < 100 ? 256 : 512;
    if (recipe->sparse) {
        /* A row pays for its look-ups once a panel, however wide that is. */
        const bool hashed = recipe->n_cols > WM_FEW_COLUMNS;
        batch = hashed ? 24 : 48;
        widest = hashed ? 2048 : 512;
    }
    /* Whole register tiles and, if there are enough rows, whole vectors to transpose. */
    const int64_t rows = (int64_t)wm_fclip(batch, 12, WM_BATCH_ROWS);
    const int64_t unit = rows < 3 * WM_PAD ? WM_TILE_ROWS : 3 * WM_PAD;
    recipe->batch_rows = rows / unit * unit;
    recipe->panel_rows = wm_round_up((int64_t)wm_fclip(PANEL_BYTES / row_bytes, 1, widest), 64);
}

wm_recipe wm_recipe_for(const wm_matrix *X, const wm_kernel *kernel, wm_extent extent,
                        bool float64) {
    wm_recipe recipe = {*kernel, float64, .n_cols = X->n_cols, .center = X->center};
    if (wm_is_given(kernel)) {
        recipe.cycles = kernel->kind == WM_CALLBACK ? CALLBACK_CYCLES : 3;
        recipe.batch_rows = WM_BATCH_ROWS;
        recipe.panel_rows = 256;
        return recipe;
    }
    const double length = wm_mean_row_length(X);
    recipe.sparse = X->indptr && length < DENSE_ENOUGH * (double)X->n_cols;
    const bool cancelling = kernel->kind == WM_RBF && cancels(kernel->gamma, extent, float64);
    recipe.distances = cancelling && !recipe.sparse;
    recipe.lossy = cancelling && recipe.sparse;
    const double terms = recipe.sparse ? 3 * length : (double)X->n_cols;
    const double operations = terms * (recipe.distances ? 2 : 1) + (float64 ? 24 : 20);
    recipe.cycles = operations / 2 / (double)wm_simd->blocks[float64]->lanes;
    size_blocks(&recipe, terms);
    return recipe;
}
