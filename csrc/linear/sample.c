/* A random sample of a fit's rows, weighted so that its objective estimates that of the whole. */
#include "base/random.h"
#include "linear/fit.h"

/* A row's chance for each unit of its cost. Two classes get half of the sample each. */
static void set_rates(const wm_fit *fit, double size, double rates[2]) {
    const wm_loss_rows *rows = &fit->block->all;
    const bool binary = !fit->settings->regression && fit->settings->n_outputs == 1;
    const double imbalance = binary ? wm_dot(rows->cost, rows->target, fit->block->counts->all) : 0;
    rates[0] = size / wm_fmax(fit->cost - imbalance, DBL_MIN);
    rates[1] = size / wm_fmax(fit->cost + imbalance, DBL_MIN);
}

wm_fit *wm_draw_sample(const wm_fit *whole, wm_arena *arena) {
    const wm_block *from = whole->block;
    const double wanted = whole->n_rows / SAMPLE_THINNING;
    if (!from || wanted < SAMPLE_ROWS + SAMPLE_ROWS_EACH * (double)whole->size) return NULL;
    const int64_t size = (int64_t)wanted;
    double *state = WM_ZEROS(arena, double, wm_block_doubles(size, from->settings->n_outputs));
    wm_fit *sample = WM_NEW(arena, wm_fit, 1);
    wm_block *to = WM_NEW(arena, wm_block, 1);
    if (!wm_allocated(whole->worker, arena)) return NULL;
    *sample = *whole, *to = *from;
    wm_block_attach(to, state, size);

    /* Stratified sampling: the rows' chances are laid end to end, and one point falls at random in
     * each unit of length. A row's cost is divided by its chance, so that the objective is
     * unbiased. */
    double rates[2], covered = 0, units = 0, point = 0.5;
    set_rates(whole, (double)size, rates);
    uint64_t random = 0;
    int64_t n = 0;
    for (int64_t i = 0, end = from->counts->all; i < end && n < size; i++) {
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
    to->counts->all = n;
    sample->block = to;
    sample->n_rows = (double)n;
    return sample;
}
