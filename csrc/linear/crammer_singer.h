/* The multiclass hinge of Crammer and Singer (2001).
 *
 * A row of class y scores each class c as f_c + [c != y], and loses its top score less f_y. Its
 * shares are [c == y] - p_c, where the "blame" p lies on the simplex. The row's target is y.
 */
#ifndef WM_CRAMMER_SINGER_H
#define WM_CRAMMER_SINGER_H

#include "simd/simd.h"

/* Replaces values[n] with the nearest point of the simplex. Returns how many are positive. */
int64_t wm_project_on_simplex(double *values, int64_t n);
/* Makes one row's shares feasible. */
void wm_clip_class_shares(double target, double *shares, int64_t k);
/* Sets each row's own share from its others. As 1 less the blame, a tiny one has lost its digits.
 */
void wm_sum_own_shares(const wm_loss_rows *rows, int64_t k);

/* A blamed class curves by the row's cost, provided that another is blamed too. The row's Hessian
 * is that times the projection which centres the blamed classes. */
wm_respond wm_respond_classes;
wm_assess wm_assess_classes;
wm_find_slack wm_slack_of_classes;
/* Multiplies one row's changes by its Hessian. */
void wm_bend_classes(const double *curves, double *changes, int64_t k);

#endif
