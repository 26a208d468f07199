/* SMO on a working set's tile, choosing pairs by second-order gain (Fan, Chen and Lin, 2005). */
#include "smo/subproblem.h"

#include "smo/free_set.h"

/* The scans compare scores by their leading bits, so the violators' scores are mapped to lie from
 * here to one more: positive, and of like size. */
#define LOWEST_SCORE 0.6

typedef struct {
    wm_slots *slots;
    wm_subproblem_memory *memory;
    double unit; /* of the scores */
} subproblem;

static void set_offsets(const subproblem *sub, int64_t s) {
    const wm_slots *slots = sub->slots;
    const bool float64 = slots->tile.float64;
    wm_real_set(sub->memory->up, s, float64, slots->value[s] < slots->upper[s] ? 0 : -WM_BARRED);
    wm_real_set(sub->memory->low, s, float64, slots->value[s] > slots->lower[s] ? 0 : WM_BARRED);
}

static void prepare(const subproblem *sub, int group) {
    const wm_slots *slots = sub->slots;
    wm_subproblem_memory *memory = sub->memory;
    const bool float64 = slots->tile.float64;
    const int64_t begin = wm_group_start(slots, group), end = slots->ends[group];
    double M = INFINITY;
    for (int64_t s = begin; s < end; s++) {
        if (slots->value[s] > slots->lower[s]) M = wm_fmin(slots->score[s], M);
    }
    for (int64_t s = begin; s < end; s++) {
        const double score = LOWEST_SCORE + (slots->score[s] - M) / sub->unit;
        wm_real_set(memory->scores, s, float64, wm_fclip(score, -1e20, 1e20));
        wm_real_set(memory->diagonal, s, float64,
                    wm_real_get(wm_tile_row(&slots->tile, s), s, float64));
        if (float64) ((uint64_t *)memory->tags)[s] = (uint64_t)s;
        else ((uint32_t *)memory->tags)[s] = (uint32_t)s;
        set_offsets(sub, s);
    }
}

/* Below this, a curvature is rounding error. */
WM_INLINE double least_curvature(const subproblem *sub, int64_t i, const bool float64) {
    const double size = fabs(wm_real_get(sub->memory->diagonal, i, float64));
    return float64 ? DBL_EPSILON * size + 1e-200 : FLT_EPSILON * size + 1e-25;
}

/* Raises i and lowers j by the best step, which it returns in the scores' unit. */
WM_INLINE double move_pair(const subproblem *sub, int64_t i, int64_t j, const bool float64) {
    const void *scores = sub->memory->scores, *diagonal = sub->memory->diagonal;
    wm_slots *slots = sub->slots;
    const double slope = wm_real_get(scores, i, float64) - wm_real_get(scores, j, float64);
    const double curvature = wm_real_get(diagonal, i, float64) + wm_real_get(diagonal, j, float64) -
                             2 * wm_real_get(wm_tile_row(&slots->tile, i), j, float64);
    const double best = slope * sub->unit / wm_fmax(curvature, least_curvature(sub, i, float64));
    const double to_upper = slots->upper[i] - slots->value[i];
    const double to_lower = slots->value[j] - slots->lower[j];
    const double step = wm_fmin(best, wm_fmin(to_upper, to_lower));
    /* A variable that would stop a rounding error short of its bound goes all the way. */
    const double reach = step * (1 + 1e-14);
    slots->value[i] = reach >= to_upper ? slots->upper[i] : slots->value[i] + step;
    slots->value[j] = reach >= to_lower ? slots->lower[j] : slots->value[j] - step;
    set_offsets(sub, i);
    set_offsets(sub, j);
    return step / sub->unit;
}

/* Returns the number of updates, which is below the limit only if the goal was reached. */
WM_INLINE int64_t update_pairs(const subproblem *sub, double goal, int64_t limit,
                               const bool float64) {
    const wm_block_ops *ops = wm_simd->blocks[float64];
    const wm_tile *tile = &sub->slots->tile;
    wm_subproblem_memory *m = sub->memory;
    const wm_smo_vectors vectors = {m->scores, m->up, m->low, m->diagonal, m->tags};
    int64_t i = 0, j = 0;
    double step = 0;
    for (int64_t updates = 0;; updates++) {
        const void *row_i = wm_tile_row(tile, i), *row_j = wm_tile_row(tile, j);
        double best_gain = -1;
        for (int g = 0; g < sub->slots->n_groups; g++) {
            const int64_t begin = wm_group_start(sub->slots, g), end = sub->slots->ends[g];
            const wm_pick up = ops->step_and_pick(&vectors, begin, end, row_i, row_j, step);
            if (!(up.score > -WM_BARRED / 2)) continue;
            double violation;
            const wm_pick low =
                ops->pick_partner(&vectors, begin, end, up.index, wm_tile_row(tile, up.index),
                                  least_curvature(sub, up.index, float64), &violation);
            if (violation > goal && low.score > best_gain) {
                best_gain = low.score;
                i = up.index;
                j = low.index;
            }
        }
        if (best_gain < 0 || updates == limit) return updates;
        step = move_pair(sub, i, j, float64);
    }
}

static double update_cycles(const wm_slots *slots) { return 100 + (double)slots->n / 2; }

/* The pair updates that cost as much as a Newton step would. */
static int64_t burst_length(const wm_slots *slots) {
    double n_free = 0;
    for (int64_t s = 0; s < slots->n; s++) n_free += wm_slot_is_free(slots, s);
    const double newton_cycles = n_free * n_free * (n_free / 40 + 8);
    return 2 * slots->n + (int64_t)(newton_cycles / update_cycles(slots));
}

int64_t wm_solve_subproblem(wm_slots *slots, double violation, double goal, int64_t max_updates,
                            wm_subproblem_memory *memory, wm_worker *worker, wm_work *work) {
    const subproblem sub = {slots, memory, violation};
    for (int group = 0; group < slots->n_groups; group++) prepare(&sub, group);
    int64_t updates = 0;
    for (int burst = 0; burst < WM_MOST_BURSTS && !wm_stopped(worker); burst++) {
        const int64_t limit = wm_min(burst_length(slots), max_updates - updates);
        const int64_t made = slots->tile.float64
                                 ? update_pairs(&sub, goal / violation, limit, true)
                                 : update_pairs(&sub, goal / violation, limit, false);
        updates += made;
        if (made < limit || updates == max_updates) break;
        /* The burst may have freed so many variables that a Newton step does not pay yet. */
        if (2 * updates < burst_length(slots)) continue;
        wm_newton_on_free_set(slots, memory->scores, sub.unit, &memory->newton_memory, worker);
        work->factorizations++;
        for (int64_t s = 0; s < slots->n; s++) set_offsets(&sub, s);
    }
    work->cycles += (double)updates * update_cycles(slots);
    return updates;
}
