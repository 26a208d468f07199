/* SMO on a working set's tile, choosing pairs by second-order gain (Fan, Chen and Lin, 2005). */
#include "smo/subproblem.h"

#include "smo/free_set.h"
#include "smo/narrowing.h"
#include "smo/tile.h"

/* The scans compare scores by their leading bits, so the violators' scores are mapped to lie from
 * here to one more: positive, and of like size. */
#define LOWEST_SCORE 0.6

typedef struct {
    wm_slots *slots;
    wm_subproblem_memory *memory;
    double unit;    /* of the scores */
    double bias[2]; /* halfway between each group's extreme scores, when last seen */
} subproblem;

static void set_offsets(const subproblem *sub, int64_t s) {
    const wm_slots *slots = sub->slots;
    const bool float64 = slots->tile.float64;
    wm_real_set(sub->memory->up, s, float64, slots->value[s] < slots->upper[s] ? 0 : -WM_BARRED);
    wm_real_set(sub->memory->low, s, float64, slots->value[s] > slots->lower[s] ? 0 : WM_BARRED);
}

static void prepare(const subproblem *sub, int group) {
    const wm_slots *slots = sub->slots;
    const wm_tile *tile = &slots->tile;
    wm_subproblem_memory *memory = sub->memory;
    const bool float64 = tile->float64;
    const int64_t begin = wm_group_start(slots, group), end = slots->ends[group];
    double M = INFINITY;
    for (int64_t s = begin; s < end; s++) {
        if (slots->value[s] > slots->lower[s]) M = wm_fmin(slots->score[s], M);
    }
    for (int64_t s = begin; s < end; s++) {
        const double score = LOWEST_SCORE + (slots->score[s] - M) / sub->unit;
        wm_real_set(memory->scores, s, float64, wm_fclip(score, -1e20, 1e20));
        wm_real_set(memory->diagonal, s, float64, wm_tile_diagonal(tile, s));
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

/* Computes a slot's line. Lines cost much less in a register tile than alone, so it computes those
 * of the worst violators too, which are the likeliest to be picked next. */
static void fill_line(const subproblem *sub, int64_t slot) {
    const wm_subproblem_memory *m = sub->memory;
    wm_tile *tile = &sub->slots->tile, *whole = tile->wide ? tile->wide : tile;
    const int64_t *places = tile->wide ? tile->held : NULL; /* of the slots, in the whole */
    const bool float64 = tile->float64;
    const wm_source_ops *ops = &whole->evaluator.source->ops[float64];
    int64_t wanted[WM_TILE_ROWS] = {places ? places[slot] : slot}, n = 1;
    if (!whole->lines[wanted[0]] && !ops->looks_up && ops->cycles > WM_CYCLES_TO_GUESS_LINES) {
        const int group = slot >= sub->slots->ends[0];
        double keys[WM_TILE_ROWS] = {INFINITY}, least = -WM_BARRED / 2;
        for (int64_t s = wm_group_start(sub->slots, group); s < sub->slots->ends[group]; s++) {
            const double off = wm_real_get(m->scores, s, float64) - sub->bias[group];
            const double key = wm_fmax(off + wm_real_get(m->up, s, float64),
                                       -off - wm_real_get(m->low, s, float64));
            const int64_t place = places ? places[s] : s;
            if (!(key > least) || whole->lines[place] || s == slot) continue;
            int64_t at = n < WM_TILE_ROWS ? n++ : n - 1;
            for (; keys[at - 1] < key; at--) keys[at] = keys[at - 1], wanted[at] = wanted[at - 1];
            keys[at] = key, wanted[at] = place;
            if (n == WM_TILE_ROWS) least = keys[n - 1];
        }
        wm_fill_lines(whole, wanted, n);
    }
    wm_fill_lines(tile, &slot, 1);
}

WM_INLINE const void *line_of(const subproblem *sub, int64_t slot) {
    if (!wm_tile_row(&sub->slots->tile, slot)) fill_line(sub, slot);
    return wm_tile_row(&sub->slots->tile, slot);
}

/* Raises i and lowers j by the best step, which it returns in the scores' unit. */
WM_INLINE double move_pair(const subproblem *sub, int64_t i, int64_t j, const void *row_i,
                           const void *row_j, const bool float64) {
    const void *scores = sub->memory->scores;
    wm_slots *slots = sub->slots;
    const double slope = wm_real_get(scores, i, float64) - wm_real_get(scores, j, float64);
    const double curvature = wm_real_get(row_i, i, float64) + wm_real_get(row_j, j, float64) -
                             2 * wm_real_get(row_i, j, float64);
    const double best = slope * sub->unit / wm_fmax(curvature, least_curvature(sub, i, float64));
    const double to_upper = slots->upper[i] - slots->value[i];
    const double to_lower = slots->value[j] - slots->lower[j];
    const double step = wm_fmin(best, wm_fmin(to_upper, to_lower));
    /* A variable that would stop a rounding error short of its bound goes all the way. */
    const double reach =
        step * (1 + 1e-14) + 4e-15 * (fabs(slots->value[i]) + fabs(slots->value[j]));
    slots->value[i] = reach >= to_upper ? slots->upper[i] : slots->value[i] + step;
    slots->value[j] = reach >= to_lower ? slots->lower[j] : slots->value[j] - step;
    set_offsets(sub, i);
    set_offsets(sub, j);
    return step / sub->unit;
}

/* Returns the number of updates, which is below the limit only if the goal was reached. */
WM_INLINE int64_t update_pairs(subproblem *sub, double goal, int64_t limit, const bool float64) {
    const wm_block_ops *ops = wm_simd->blocks[float64];
    wm_subproblem_memory *m = sub->memory;
    const wm_smo_vectors vectors = {m->scores, m->up, m->low, m->diagonal, m->tags};
    int64_t i = 0, j = 0;
    double step = 0;
    const void *row_i = m->diagonal, *row_j = row_i; /* any finite numbers do for a step of 0 */
    for (int64_t updates = 0;; updates++) {
        double best_gain = -1;
        for (int g = 0; g < sub->slots->n_groups; g++) {
            const int64_t begin = wm_group_start(sub->slots, g), end = sub->slots->ends[g];
            const wm_pick up = ops->step_and_pick(&vectors, begin, end, row_i, row_j, step);
            if (!(up.score > -WM_BARRED / 2)) continue;
            double violation;
            const wm_pick low =
                ops->pick_partner(&vectors, begin, end, up.index, line_of(sub, up.index),
                                  least_curvature(sub, up.index, float64), &violation);
            sub->bias[g] = up.score - violation / 2;
            if (violation > goal && low.score > best_gain) {
                best_gain = low.score;
                i = up.index;
                j = low.index;
            }
        }
        if (best_gain < 0 || updates == limit) return updates;
        row_i = line_of(sub, i), row_j = line_of(sub, j);
        step = move_pair(sub, i, j, row_i, row_j, float64);
    }
}

static double update_cycles(const wm_slots *slots) { return 100 + (double)slots->n / 2; }

/* The pair updates that cost as much as a Newton step would. */
static int64_t newton_cost(const wm_slots *slots) {
    double n_free = 0;
    for (int64_t s = 0; s < slots->n; s++) n_free += wm_slot_is_free(slots, s);
    const double cycles =
        2000 + n_free * n_free * (n_free / 40 + 8) + n_free * (double)slots->n / 4;
    return (int64_t)((slots->tile.lazy ? WM_LAZY_NEWTON_DISCOUNT : 1) * cycles /
                     update_cycles(slots));
}

static int64_t solve_slots(wm_slots *slots, wm_round round, wm_subproblem_memory *memory,
                           wm_worker *worker, wm_work *work) {
    subproblem sub = {slots, memory, round.violation, {LOWEST_SCORE + 0.5, LOWEST_SCORE + 0.5}};
    for (int group = 0; group < slots->n_groups; group++) prepare(&sub, group);
    const double goal = round.goal / round.violation;
    const int64_t settling = (slots->tile.lazy ? 1 : 2) * slots->n;
    int64_t updates = 0;
    for (int burst = 0; burst < WM_MOST_BURSTS && !wm_stopped(worker); burst++) {
        const int64_t cost = newton_cost(slots);
        const bool at_once = burst == 0 && cost < round.expected_updates;
        const int64_t limit = at_once ? 0 : wm_min(settling + cost, round.max_updates - updates);
        const int64_t made = slots->tile.float64 ? update_pairs(&sub, goal, limit, true)
                                                 : update_pairs(&sub, goal, limit, false);
        updates += made;
        if (made < limit || updates == round.max_updates) break;
        /* The burst may have freed so many variables that a Newton step does not pay yet. */
        if (!at_once && 2 * updates < settling + newton_cost(slots)) continue;
        wm_newton_on_free_set(slots, memory->scores, sub.unit, &memory->newton_memory, worker);
        work->factorizations++;
        updates++; /* so that the limit on updates also ends rounds that take only such steps */
        for (int64_t s = 0; s < slots->n; s++) set_offsets(&sub, s);
    }
    work->cycles += (double)updates * update_cycles(slots);
    return updates;
}

int64_t wm_solve_subproblem(wm_slots *slots, wm_round round, wm_subproblem_memory *memory,
                            wm_worker *worker, wm_work *work) {
    bool complete;
    wm_slots *narrow =
        slots->tile.lazy ? wm_narrow(slots, &memory->narrow_memory, worker, &complete) : NULL;
    if (!narrow) return solve_slots(slots, round, memory, worker, work);
    if (!complete) round.goal = wm_fmax(round.goal, WM_REDUCTION * round.violation);
    const int64_t updates = solve_slots(narrow, round, memory, worker, work);
    wm_widen(narrow, slots);
    return updates;
}
