/* The multiclass hinge of Crammer and Singer (2001).
 *
 * A row of class y gives each class c the score f_c + [c != y], and its loss is the top score less
 * f_y. A maximum is the largest mean under a probability vector p, so the row's dual variables are
 * beta_c = [c == y] - p_c, with p on the simplex. The classes with p_c > 0 are the row's support.
 * A row's target is y. */
#ifndef WM_CRAMMER_SINGER_H
#define WM_CRAMMER_SINGER_H

#include "simd/simd.h"

/* Replaces values[n] with the nearest point of the simplex. Returns how many are positive. */
int64_t wm_project_on_simplex(double *values, int64_t n);
/* Makes one row's betas feasible. */
void wm_clip_class_betas(double target, double *betas, int64_t k);
/* Sets the beta of each row's own class to minus the sum of its others. Computed as 1 - p_y, a tiny
 * one has lost its digits. */
void wm_sum_own_betas(const wm_loss_rows *rows, int64_t k);

/* Each class of a support of two or more has the row's cost as its curvature. The row's Hessian is
 * that times the projection which takes the mean off the classes of the support. */
extern const wm_loss_functions wm_crammer_singer;
/* Multiplies one row's changes by its Hessian. */
void wm_apply_class_hessian(const double *curvatures, double *changes, int64_t k);

#endif
