/* The subproblem: the problem over a working set, with all other variables fixed. */
#ifndef WM_SLOTS_H
#define WM_SLOTS_H

#include "base/team.h"
#include "simd/simd.h"
#include "smo/tuning.h"

/* The most slots that the scans of simd/smo_ops.h can number. */
#define WM_MOST_SLOTS 2048

/* The kernel values among the slots' rows. */
typedef struct {
    bool float64;
    void *values; /* [slots][stride] */
    int64_t stride, most_slots;
    int64_t n_held, held[WM_MOST_SLOTS]; /* the source's rows that it was last filled for */
    wm_buffer memory;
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

WM_INLINE void *wm_tile_row(const wm_tile *tile, int64_t slot) {
    return wm_real_at(tile->values, slot * tile->stride, tile->float64);
}

WM_INLINE int64_t wm_group_start(const wm_slots *slots, int group) {
    return group ? slots->ends[0] : 0;
}

WM_INLINE bool wm_slot_is_free(const wm_slots *slots, int64_t s) {
    return slots->lower[s] < slots->value[s] && slots->value[s] < slots->upper[s];
}

#endif
