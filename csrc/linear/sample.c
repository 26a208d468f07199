/* A random sample of a fit's rows, weighted so that its objective estimates that of the whole. */
#include "base/random.h"
#include "linear/fit.h"

/* Stratified sampling: the rows' chances are laid end to end, and one point falls at random in each
 * unit of length. A row's cost is divided by its chance, so that the objective is unbiased. */
int64_t wm_sample_rows(const wm_block *from, const double rates[2], int64_t most,
                       const wm_block *to) {
    double covered = 0, units = 0, point = 0.5;
    uint64_t random = 0;
    int64_t n = 0;
    for (int64_t i = 0, end = from->counts->all; i < end && n < most; i++) {
        const double target = from->all.target[i], cost = from->all.cost[i];
        const double chance = cost * rates[target > 0];
        if (chance < 1) {
            covered += chance;
            if (covered < point) continue;
            point = ++units + (double)wm_random_below(&random, 1024) / 1024;
        }
        to->all_index[n] = from->all_index[i];
        to->all.target[n] = target;
        to->all.cost[n++] = cost / wm_fclip(chance, DBL_MIN, 1);
    }
    return to->counts->all = n;
}

wm_fit *wm_draw_sample(const wm_fit *whole, wm_arena *arena) {
    const wm_block *from = whole->block;
    const int64_t size = (int64_t)(whole->n_rows / SAMPLE_THINNING);
    if ((double)size < SAMPLE_ROWS + SAMPLE_ROWS_EACH * (double)whole->size ||
        (!from && whole->n_rows * whole->hessian_cycles < CLUSTER_SAMPLE_CYCLES))
        return NULL;
    wm_fit *sample = WM_NEW(arena, wm_fit, 1);
    if (!wm_allocated(whole->worker, arena)) return NULL;
    *sample = *whole;
    sample->n_rows = (double)size;
    /* A rate is a row's chance for each unit of its cost. Two classes get half of the sample each.
     */
    sample->rates[0] = sample->n_rows / wm_fmax(whole->cost - whole->class_excess, DBL_MIN);
    sample->rates[1] = sample->n_rows / wm_fmax(whole->cost + whole->class_excess, DBL_MIN);
    if (!from) return sample;

    double *state = WM_ZEROS(arena, double, wm_block_doubles(size, from->settings->n_outputs));
    wm_block *to = WM_NEW(arena, wm_block, 1);
    if (!wm_allocated(whole->worker, arena)) return NULL;
    *to = *from;
    wm_block_attach(to, state, size);
    sample->block = to;
    sample->n_rows = (double)wm_sample_rows(from, sample->rates, size, to);
    return sample;
}
