/* Newton's method on a subproblem's free variables, for tiles too ill-conditioned for pair updates.
 *
 * With the free variables' kernel K = R'R, a step d has the length of z = R d, and a constraint
 * a.d = 0 reads (inverse(R') a).z = 0. The constraints are the groups' sums, and one more for each
 * variable that reaches a bound. They are projected out of z, so R is computed once. */
#include "smo/free_set.h"

#include "matrix/cholesky.h"
#include "matrix/matrix.h"
#include "smo/tile.h"

typedef struct {
    wm_slots *sub;
    void *scores;
    double unit;
    int64_t m, n_constraints;
    int64_t *slots;      /* m */
    double *R;           /* of order m */
    double *constraints; /* [WM_MOST_CONSTRAINTS][m], orthonormal */
    double *z, *step, *value;
    double *change; /* sub->n */
} free_set;

static bool factor(free_set *set) {
    const wm_slots *sub = set->sub;
    const int64_t stride = wm_square_stride(set->m);
    /* The ridge covers the tile's rounding, which can make it indefinite. */
    const double ridge = (sub->tile.float64 ? DBL_EPSILON : FLT_EPSILON) * 4 * sqrt((double)set->m);
    WM_ZERO(set->R, set->m * stride);
    for (int64_t a = 0; a < set->m; a++) {
        const void *row = wm_tile_row(&sub->tile, set->slots[a]);
        double *to = set->R + a * stride;
        for (int64_t b = a; b < set->m; b++)
            to[b] = wm_real_get(row, set->slots[b], sub->tile.float64);
        to[a] = to[a] * (1 + ridge) + 1e-200;
    }
    return wm_cholesky(set->R, set->m, ridge);
}

/* Adds the constraint whose normal is in set->step. */
static void constrain(free_set *set) {
    const int64_t m = set->m;
    double *normal = set->constraints + set->n_constraints * m;
    WM_COPY(normal, set->step, m);
    wm_solve_lower(set->R, m, normal);
    /* Twice, because one pass of Gram-Schmidt loses orthogonality. */
    for (int64_t k = 0; k < 2 * set->n_constraints; k++) {
        const double *earlier = set->constraints + k % set->n_constraints * m;
        wm_add(normal, -wm_dot(normal, earlier, m), earlier, m);
    }
    const double length = sqrt(wm_dot(normal, normal, m));
    if (!(length > 0)) return;
    for (int64_t a = 0; a < m; a++) normal[a] /= length;
    wm_add(set->z, -wm_dot(set->z, normal, m), normal, m);
    set->n_constraints++;
}

static bool in_group(const free_set *set, int64_t a, int group) {
    return (set->slots[a] >= set->sub->ends[0]) == group;
}

static bool can_move(const free_set *set, int64_t a) {
    const int64_t s = set->slots[a];
    return set->sub->lower[s] < set->value[a] && set->value[a] < set->sub->upper[s];
}

/* Centres each group's entries for the variables that can move, and zeroes the others. */
static void balance(const free_set *set, double *x) {
    for (int g = 0; g < set->sub->n_groups; g++) {
        double sum = 0, count = 0;
        for (int64_t a = 0; a < set->m; a++) {
            if (in_group(set, a, g) && can_move(set, a)) sum += x[a], count++;
        }
        for (int64_t a = 0; a < set->m; a++) {
            if (in_group(set, a, g)) x[a] = can_move(set, a) ? x[a] - sum / count : 0;
        }
    }
}

/* Steps as far as the bounds allow. Returns the variable that stopped it, or -1. */
static int64_t advance(free_set *set) {
    const wm_slots *sub = set->sub;
    WM_COPY(set->step, set->z, set->m);
    wm_solve_upper(set->R, set->m, set->step);
    balance(set, set->step);
    double length = 1;
    int64_t blocker = -1;
    for (int64_t a = 0; a < set->m; a++) {
        if (set->step[a] == 0) continue;
        const double bound = (set->step[a] > 0 ? sub->upper : sub->lower)[set->slots[a]];
        const double reach = (bound - set->value[a]) / set->step[a];
        if (reach < length) length = reach, blocker = a;
    }
    for (int64_t a = 0; a < set->m; a++) {
        const double low = sub->lower[set->slots[a]], high = sub->upper[set->slots[a]];
        set->value[a] = a == blocker ? (set->step[a] > 0 ? high : low)
                                     : wm_fclip(set->value[a] + length * set->step[a], low, high);
        set->z[a] *= 1 - length;
    }
    return blocker;
}

static void descend(free_set *set) {
    const wm_slots *sub = set->sub;
    for (int64_t a = 0; a < set->m; a++) {
        set->value[a] = sub->value[set->slots[a]];
        set->z[a] = set->unit * wm_real_get(set->scores, set->slots[a], sub->tile.float64);
    }
    balance(set, set->z);
    wm_solve_lower(set->R, set->m, set->z);
    for (int g = 0; g < sub->n_groups; g++) {
        for (int64_t a = 0; a < set->m; a++) set->step[a] = in_group(set, a, g);
        constrain(set);
    }
    const int64_t most = wm_min(set->m, WM_MOST_CONSTRAINTS);
    for (int64_t k = set->n_constraints; k < most; k++) {
        const int64_t blocker = advance(set);
        if (blocker < 0) return;
        for (int64_t a = 0; a < set->m; a++) set->step[a] = a == blocker;
        constrain(set);
    }
}

/* Keeps the new values if the tile itself confirms that they are better. */
static void keep_if_better(free_set *set) {
    wm_slots *sub = set->sub;
    WM_ZERO(set->change, sub->n);
    for (int64_t a = 0; a < set->m; a++) {
        const int64_t s = set->slots[a];
        set->step[a] = (set->value[a] - sub->value[s]) / set->unit;
        wm_add_reals(set->change, set->step[a], wm_tile_row(&sub->tile, s), sub->tile.float64,
                     sub->n);
    }
    double gain = 0;
    for (int64_t a = 0; a < set->m; a++) {
        const int64_t s = set->slots[a];
        gain +=
            set->step[a] * (wm_real_get(set->scores, s, sub->tile.float64) - set->change[s] / 2);
    }
    if (!(gain > 0 && isfinite(gain))) return;
    for (int64_t a = 0; a < set->m; a++) sub->value[set->slots[a]] = set->value[a];
    for (int64_t s = 0; s < sub->n; s++) {
        const double score = wm_real_get(set->scores, s, sub->tile.float64) - set->change[s];
        wm_real_set(set->scores, s, sub->tile.float64, score);
    }
}

void wm_newton_on_free_set(wm_slots *sub, void *scores, double unit, wm_buffer *buffer,
                           wm_worker *worker) {
    int64_t slots[WM_MOST_SLOTS], m = 0;
    for (int64_t s = 0; s < sub->n; s++) {
        if (wm_slot_is_free(sub, s)) slots[m++] = s;
    }
    if (m < 3) return;
    if (sub->tile.lazy) wm_fill_lines(&sub->tile, slots, m);
    const int64_t square = m * wm_square_stride(m), vectors = (WM_MOST_CONSTRAINTS + 3) * m;
    double *memory = wm_reserve(worker, buffer, (square + vectors + sub->n) * 8);
    if (!memory) return;
    free_set set = {sub, scores, unit, m, 0, slots, .R = memory};
    set.z = memory + square, set.step = set.z + m, set.value = set.step + m;
    set.constraints = set.value + m, set.change = set.z + vectors;
    if (!factor(&set)) return;
    descend(&set);
    keep_if_better(&set);
}
