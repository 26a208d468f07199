/* Equal rows with equal targets act as one row with the sum of their bounds. Categorical data has
 * many, and each would cost a kernel row and make the tile singular. */
#ifndef WM_MERGING_H
#define WM_MERGING_H

#include "base/memory.h"

typedef struct {
    const int64_t *duplicates; /* by source row, as wm_find_duplicates gives them */
    int width;
    wm_smo_problem problem; /* the merged one: a row that has joined another has bounds of zero */
    double *bounds, *solution;
    int64_t *leader;        /* by index: the row it has joined, or itself */
    int64_t *newest, *next; /* lists of leaders: by first duplicate, and by index; -1 ends one */
} wm_merger;

void wm_merger_init(wm_merger *merger, wm_arena *arena, const int64_t *duplicates,
                    int64_t n_source_rows, int64_t most_rows, int width);
/* The merged problem, which lasts until the next call. */
wm_smo_problem *wm_merge(wm_merger *merger, const wm_smo_problem *problem);
/* Hands its report and its solution back, to as few of each leader's rows as can hold it. */
void wm_unmerge(wm_merger *merger, wm_smo_problem *problem);

#endif
