/* The working set: the worst violators on both sides, and the last set's free variables. Where many
 * variables are free, a local set takes the rows near the two worst violators instead. */
#ifndef WM_WORKING_SET_H
#define WM_WORKING_SET_H

#include "base/select.h"
#include "smo/kkt.h"
#include "smo/slots.h"

/* The positions of the highest scores in I_up, or of the lowest in I_low, in no order. */
typedef struct {
    int64_t n;
    wm_keyed items[2 * WM_MOST_SLOTS];
} wm_violators;

typedef struct {
    wm_slots slots;
    wm_violators up[2], low[2];          /* by group */
    int64_t newest_first[WM_MOST_SLOTS]; /* the set's variables, group by group; -1 for padding */
    int64_t *chosen_in, *slot_of; /* by variable: the last round that chose it, and its slot then */
    int64_t round;
    double bias_estimate[2];
    wm_violators neighbours; /* this and the next are working memory */
    double *nearness;
    int64_t whole_version; /* the gradient's version, if the set holds all its active rows */
} wm_working_set;

/* The set must start as {0}. most_slots is a multiple of WM_SMALLEST_SET. */
void wm_working_set_init(wm_working_set *set, wm_arena *arena, int64_t most_variables,
                         int64_t most_slots);
/* Empties the set for another problem. The tile may be kept if that has the same rows. */
void wm_clear_working_set(wm_working_set *set, const wm_smo_problem *problem, bool keep_tile);

/* Scans the active rows, and remembers the worst violators for wm_choose_working_set. */
wm_kkt wm_find_violators(wm_working_set *set, const wm_gradient *gradient);
/* Whether a problem of this shape, and the gradient's, is one working set with a lazy tile. */
bool wm_suits_lazy_tile(const wm_source_ops *ops, int64_t n_rows, int width, int64_t most_slots);
bool wm_fits_lazily(const wm_working_set *set, const wm_gradient *gradient);
/* Whether the next set will hold all active rows, as they are so few, or so many of them free. */
bool wm_all_fit(const wm_working_set *set, const wm_gradient *gradient);
/* Whether the next set will be local, unless it holds all rows. */
bool wm_is_local(const wm_working_set *set, const wm_gradient *gradient);
/* Fills the slots. Returns whether the tile must be filled again. */
bool wm_choose_working_set(wm_working_set *set, wm_gradient *gradient);
/* Writes the slots' values to the problem, updates the gradient, and lists the moves in `items`. */
wm_terms wm_accept_working_set(const wm_working_set *set, wm_gradient *gradient, wm_term *items);

WM_INLINE bool wm_holds_all(const wm_working_set *set, const wm_gradient *gradient) {
    return set->whole_version == gradient->version;
}

#endif
