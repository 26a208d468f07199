#include "linear/sample.h"

#include "base/random.h"

#define THINNING 8
#define FEWEST_ROWS 100
#define ROWS_PER_COEFFICIENT 2.5

int64_t wm_sample_size(const wm_fit *whole) {
    const double size = whole->n_rows / THINNING;
    const double fewest = FEWEST_ROWS + ROWS_PER_COEFFICIENT * (double)whole->size;
    return whole->block && size >= fewest ? (int64_t)size : 0;
}

/* A row's chance for each unit of its cost. Two classes get half of the sample each. */
static void set_rates(const wm_fit *fit, double size, double rates[2]) {
    const wm_loss_rows *rows = &fit->block->all;
    const bool binary = !fit->settings->regression && fit->settings->n_outputs == 1;
    const double lead = binary ? wm_dot(rows->cost, rows->target, fit->block->counts->all) : 0;
    rates[0] = size / wm_fmax(fit->cost - lead, DBL_MIN);
    rates[1] = size / wm_fmax(fit->cost + lead, DBL_MIN);
}

bool wm_draw_sample(const wm_fit *whole, int64_t size, wm_arena *arena, wm_sample *sample) {
    const wm_block *from = whole->block;
    double *state = WM_ZEROS(arena, double, wm_block_doubles(size, from->settings->n_outputs));
    if (!wm_allocated(whole->worker, arena)) return false;
    *sample = (wm_sample){*whole, *from};
    wm_block *to = &sample->block;
    wm_block_attach(to, state, size);

    /* The chances are laid end to end, and one point falls at random in each unit of length. */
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
    sample->fit.block = to;
    sample->fit.n_rows = (double)n;
    return true;
}
