/* What a free intercept adds to the certificate: its best value (intercept.c), and alphas that sum
 * to zero for each of several classes (balance.c). */
#ifndef WM_INTERCEPT_H
#define WM_INTERCEPT_H

#include "linear/fit.h"

/* The change of a free intercept that minimises the loss at the rows' present margins. */
double wm_best_shift(wm_fit *fit);
/* Scales down the betas of Crammer-Singer until each class's alphas sum to zero. WM_RESCALE must
 * follow, to set the beta of each row's own class. */
void wm_balance_classes(const wm_block *block);

#endif
