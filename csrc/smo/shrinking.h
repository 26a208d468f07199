/* Shrinking in nested levels.
 *
 * Rows that are far from violating the optimality conditions are set aside, with their residuals as
 * they stand. They go in levels by their clearance, and come back one level at a time, nearest
 * first. Restoring a level costs its rows times the coefficients that have changed since, however
 * often those changed. That is never more than keeping it up to date would have cost, so rows are
 * shrunk boldly. A level is restored when the work since shrinking exceeds a multiple of that cost,
 * or when the active rows are solved. */
#ifndef WM_SHRINKING_H
#define WM_SHRINKING_H

#include "smo/kkt.h"

#define WM_MOST_LEVELS 24

/* Rows that were shrunk together: the positions from snapshot.n to `end`. Their residuals date from
 * when the rows that stayed active had the coefficients in the snapshot. */
typedef struct {
    int64_t end;
    wm_terms snapshot;
    double cycles; /* of the work done by then */
    double due;    /* the violation at which it is about time to restore it, or 0 */
} wm_level;

typedef struct {
    wm_level levels[WM_MOST_LEVELS]; /* the next to be restored is the last */
    int n_levels;
    wm_term *snapshots;
    double *keys; /* by position, for wm_make_levels; this and the rest are working memory */
    int64_t *order;
    uint8_t *bands;
    wm_term *changes;
} wm_shrinking;

void wm_shrinking_init(wm_shrinking *shrinking, wm_arena *arena, int64_t most_rows);
/* Shrinks the active rows of large clearance, if that should pay. True if it did. */
bool wm_shrink(wm_shrinking *shrinking, wm_gradient *gradient, const wm_kkt *kkt);
/* Keeps active the rows whose key is at most cuts[0], and makes a level of those beyond each of the
 * ascending cuts. Does nothing if too few rows would go. */
void wm_make_levels(wm_shrinking *shrinking, wm_gradient *gradient, const double *cuts, int n_cuts,
                    double violation);
/* The kernel values that restoring all levels would take. */
double wm_values_to_restore(const wm_shrinking *shrinking, const wm_gradient *gradient);
/* These two need a level. */
bool wm_restore_is_due(const wm_shrinking *shrinking, const wm_gradient *gradient,
                       double violation);
void wm_restore_level(wm_shrinking *shrinking, wm_gradient *gradient);

#endif
