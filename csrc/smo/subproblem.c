/* SMO on a working set's tile, choosing pairs by second-order gain (Fan, Chen and Lin, 2005). */
#include "smo/subproblem.h"

/* The scans compare scores by their leading bits, so the violators' scores are mapped to lie from
 * here to one more: positive, and of like size. */
#define LOWEST_SCORE 0.6
#define MOST_SPELLS 4

static void refresh_slot(wm_subproblem *sub, int64_t s) {
    wm_real_set(sub->rise, s, sub->float64, sub->value[s] < sub->high[s] ? 0 : -WM_BARRED);
    wm_real_set(sub->fall, s, sub->float64, sub->value[s] > sub->low[s] ? 0 : WM_BARRED);
}

static void prepare(wm_subproblem *sub, double violation) {
    sub->unit = violation;
    for (int g = 0; g < sub->n_groups; g++) {
        const int64_t begin = wm_group_start(sub, g), end = sub->ends[g];
        double bottom = INFINITY;
        for (int64_t s = begin; s < end; s++) {
            if (sub->value[s] > sub->low[s]) bottom = wm_fmin(sub->score[s], bottom);
        }
        for (int64_t s = begin; s < end; s++) {
            const double score = LOWEST_SCORE + (sub->score[s] - bottom) / violation;
            wm_real_set(sub->residual, s, sub->float64, wm_fclip(score, -1e20, 1e20));
            wm_real_set(sub->diagonal, s, sub->float64,
                        wm_real_get(wm_tile_row(sub, s), s, sub->float64));
            if (sub->float64) ((uint64_t *)sub->tags)[s] = (uint64_t)s;
            else ((uint32_t *)sub->tags)[s] = (uint32_t)s;
            refresh_slot(sub, s);
        }
    }
}

/* Below this, a curvature is rounding error. */
WM_INLINE double least_curvature(const wm_subproblem *sub, int64_t i, const bool float64) {
    const double size = fabs(wm_real_get(sub->diagonal, i, float64));
    return float64 ? DBL_EPSILON * size + 1e-200 : FLT_EPSILON * size + 1e-25;
}

/* Raises i and lowers j by the best step, which it returns in the residual's units. */
WM_INLINE double move_pair(wm_subproblem *sub, int64_t i, int64_t j, const bool float64) {
    const double gap =
        wm_real_get(sub->residual, i, float64) - wm_real_get(sub->residual, j, float64);
    const double curvature = wm_real_get(sub->diagonal, i, float64) +
                             wm_real_get(sub->diagonal, j, float64) -
                             2 * wm_real_get(wm_tile_row(sub, i), j, float64);
    const double wish = gap * sub->unit / wm_fmax(curvature, least_curvature(sub, i, float64));
    const double headroom = sub->high[i] - sub->value[i], legroom = sub->value[j] - sub->low[j];
    const double step = wm_fmin(wish, wm_fmin(headroom, legroom));
    /* A variable that rounding would leave a hair from its bound goes all the way. */
    const double reach = step * (1 + 1e-14);
    sub->value[i] = reach >= headroom ? sub->high[i] : sub->value[i] + step;
    sub->value[j] = reach >= legroom ? sub->low[j] : sub->value[j] - step;
    refresh_slot(sub, i);
    refresh_slot(sub, j);
    return step / sub->unit;
}

/* Returns the number of updates, which is below the limit only if the goal was reached. */
WM_INLINE int64_t update_pairs(wm_subproblem *sub, double goal, int64_t limit, const bool float64) {
    const wm_block_ops *ops = wm_simd->blocks[float64];
    const wm_smo_vectors vectors = {sub->residual, sub->rise, sub->fall, sub->diagonal, sub->tags};
    int64_t i = 0, j = 0;
    double step = 0;
    for (int64_t updates = 0;; updates++) {
        const void *row_i = wm_tile_row(sub, i), *row_j = wm_tile_row(sub, j);
        double best_gain = -1;
        for (int g = 0; g < sub->n_groups; g++) {
            const int64_t begin = wm_group_start(sub, g), end = sub->ends[g];
            const wm_pick riser = ops->step_and_pick(&vectors, begin, end, row_i, row_j, step);
            if (!(riser.score > -WM_BARRED / 2)) continue;
            double violation;
            const wm_pick faller =
                ops->pick_partner(&vectors, begin, end, riser.index, wm_tile_row(sub, riser.index),
                                  least_curvature(sub, riser.index, float64), &violation);
            if (violation > goal && faller.score > best_gain) {
                best_gain = faller.score;
                i = riser.index;
                j = faller.index;
            }
        }
        if (best_gain < 0 || updates == limit) return updates;
        step = move_pair(sub, i, j, float64);
    }
}

/* The pair updates that cost as much as a Newton step would. */
static int64_t spell_length(const wm_subproblem *sub) {
    double n_free = 0;
    for (int64_t s = 0; s < sub->n; s++) n_free += wm_slot_is_free(sub, s);
    const double newton_cycles = n_free * n_free * (n_free / 40 + 8);
    return 2 * sub->n + (int64_t)(newton_cycles / wm_update_cycles(sub));
}

int64_t wm_solve_subproblem(wm_subproblem *sub, double violation, double goal, int64_t max_updates,
                            wm_worker *worker) {
    prepare(sub, violation);
    int64_t updates = 0;
    for (int spell = 0; spell < MOST_SPELLS && !wm_stopped(worker); spell++) {
        const int64_t limit = wm_min(spell_length(sub), max_updates - updates);
        const int64_t made = sub->float64 ? update_pairs(sub, goal / violation, limit, true)
                                          : update_pairs(sub, goal / violation, limit, false);
        updates += made;
        if (made < limit || updates == max_updates) break;
        /* The first spell's length was judged before it freed any variables. */
        if (2 * updates < spell_length(sub)) continue;
        wm_newton_on_free_set(sub, worker);
        for (int64_t s = 0; s < sub->n; s++) refresh_slot(sub, s);
    }
    return updates;
}
