/* Finding rows that are stored identically. */
#ifndef WM_DUPLICATES_H
#define WM_DUPLICATES_H

#include "widemargin.h"

/* first[n_rows] = the earliest row found equal to each row, which may be that row itself. Equal
 * rows are missed only where many unequal ones look alike at a glance. */
wm_status wm_find_duplicates(const wm_matrix *X, const wm_control *control, int64_t *first);

#endif
