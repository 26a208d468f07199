/* How wrong rounding has made the residuals, and putting that right where it matters. */
#include "smo/smo.h"

#define MOST_SAMPLES 32
#define EXTREME_SAMPLES 4
/* The largest error of all rows, over the largest in the sample. */
#define UNSEEN_FACTOR 1.5

/* smo->sums = the float64 residuals at these positions. */
static void recompute(wm_smo *smo, const int64_t *positions, int64_t n, int64_t *rows) {
    for (int64_t i = 0; i < n; i++) {
        rows[i] = smo->row[positions[i]];
        smo->sums[i] = smo->problem->targets[smo->index[positions[i]]];
    }
    const bool float64 = smo->float64;
    smo->float64 = true;
    wm_subtract_moves(smo, wm_list_support(smo), rows, n, smo->sums);
    smo->float64 = float64;
}

/* Support vectors, since errors are largest where kernel values are: some evenly spread, and those
 * of largest norm, whose distances cancel most. */
static int64_t choose_sample(wm_smo *smo, int64_t *positions) {
    wm_keyed *support = smo->keyed;
    int64_t n_support = 0;
    for (int64_t p = 0; p < smo->n_active; p++) {
        support[n_support] = (wm_keyed){smo->source->store.halves[smo->row[p]], .index = p};
        n_support += wm_coefficient(smo, smo->index[p]) != 0;
    }
    const int64_t n = wm_min(wm_clip(smo->n / 100, MOST_SAMPLES / 2, MOST_SAMPLES), n_support);
    wm_select_largest(support, n_support, EXTREME_SAMPLES);
    for (int64_t i = 0; i < n; i++) {
        positions[i] = support[i < EXTREME_SAMPLES ? i : i * n_support / n].index;
    }
    return n;
}

void wm_measure_coarse_error(wm_smo *smo) {
    int64_t positions[MOST_SAMPLES] = {0}, rows[MOST_SAMPLES];
    const int64_t n = choose_sample(smo, positions);
    recompute(smo, positions, n, rows);
    double largest = 0, bias = 0, squares = 0, sizes = 0;
    for (int64_t i = 0; i < n; i++) {
        const double error = smo->sums[i] - smo->residual[positions[i]];
        const double c = wm_coefficient(smo, smo->index[positions[i]]);
        largest = wm_fmax(fabs(error), largest);
        bias += c * error;
        squares += c * error * c * error;
        sizes += fabs(c);
    }
    smo->coarse_error = UNSEEN_FACTOR * largest;
    /* So small a sample can miss a bias, so its standard error is added. */
    smo->coarse_lean = largest > 0 ? (fabs(bias) + sqrt(squares)) / sizes / smo->coarse_error : 0;
}

bool wm_sharpen(wm_smo *smo, double room) {
    int64_t *positions = smo->other_list, n = 0, n_left = 0;
    for (int64_t p = 0; p < smo->n; p++) {
        if (!smo->coarse[smo->index[p]]) continue;
        if (wm_room(smo, p) > room) n_left++;
        else positions[n++] = p;
    }
    if (n_left == 0) smo->coarse_error = 0;
    if (n == 0) return false;
    recompute(smo, positions, n, positions + n);
    for (int64_t i = 0; i < n; i++) {
        smo->residual[positions[i]] = smo->sums[i];
        smo->coarse[smo->index[positions[i]]] = false;
    }
    return true;
}

bool wm_shed_drift(wm_smo *smo) {
    if (!(smo->moved_load > 4 * smo->total_load)) return false;
    for (int64_t p = 0; p < smo->n; p++) smo->coarse[smo->index[p]] = true;
    smo->moved_load = 0;
    return wm_sharpen(smo, INFINITY);
}

double wm_fine_error(const wm_smo *smo) {
    const double load = wm_fmax(smo->total_load, smo->moved_load);
    return 4 * DBL_EPSILON * sqrt(smo->largest_diagonal) * sqrt(load);
}
