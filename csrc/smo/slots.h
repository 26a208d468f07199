/* The subproblem: the problem over a working set, with all other variables fixed. */
#ifndef WM_SLOTS_H
#define WM_SLOTS_H

#include "kernel/source.h"
#include "smo/tuning.h"

/* The most slots that the scans of simd/smo_ops.h can number. */
#define WM_MOST_SLOTS 2048

/* The kernel values among the slots' rows. A lazy tile computes a slot's line when it is first
 * needed, which for most rows of an easy problem is never. */
typedef struct wm_tile {
    bool float64, lazy;
    void *lines[WM_MOST_SLOTS]; /* by slot, in `values`; NULL for one that is not filled yet */
    void *values;
    int64_t stride, most_slots;
    int64_t n_held, held[WM_MOST_SLOTS]; /* the source's rows that it was last filled for */
    wm_buffer memory;
    /* Only in a lazy tile. */
    int64_t n_filled;
    struct wm_tile *wide; /* or NULL. If it is a part of that one, it holds that one's slots */
    int64_t twin[WM_MOST_SLOTS]; /* the other slot of the same row, or the slot itself */
    wm_evaluator evaluator;      /* which holds the slots' rows as its columns */
} wm_tile;

/* Each variable has a slot. Slots are ordered by group, and each group is padded to WM_PAD with
 * slots whose bounds are both 0. */
typedef struct {
    int64_t n;
    int n_groups;
    int64_t ends[2];                 /* of each group's slots */
    int64_t variable[WM_MOST_SLOTS]; /* -1 for padding */
    int64_t position[WM_MOST_SLOTS];
    double lower[WM_MOST_SLOTS], upper[WM_MOST_SLOTS], value[WM_MOST_SLOTS];
    double score[WM_MOST_SLOTS]; /* before any value changed */
    wm_tile tile;
} wm_slots;

WM_INLINE void *wm_tile_row(const wm_tile *tile, int64_t slot) { return tile->lines[slot]; }

/* A slot's kernel value with itself; in a lazy tile, an estimate of it. */
WM_INLINE double wm_tile_diagonal(const wm_tile *tile, int64_t slot) {
    if (tile->wide) slot = tile->held[slot], tile = tile->wide;
    return tile->lazy ? tile->evaluator.source->bounds[tile->held[slot]].diagonal
                      : wm_real_get(tile->lines[slot], slot, tile->float64);
}

WM_INLINE int64_t wm_group_start(const wm_slots *slots, int group) {
    return group ? slots->ends[0] : 0;
}

WM_INLINE bool wm_slot_is_free(const wm_slots *slots, int64_t s) {
    return slots->lower[s] < slots->value[s] && slots->value[s] < slots->upper[s];
}

#endif
