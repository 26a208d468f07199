/* The solvers that solve.c chooses from. None of them calls another.
 *
 * Each starts from the fit's w and from the rows' margins and betas, and ends with a true report.
 */
#ifndef WM_SOLVERS_H
#define WM_SOLVERS_H

#include "linear/fit.h"

/* newton.c. If `cold`, the start is worth nothing, and a sample of the rows may replace it. */
void wm_newton(wm_fit *fit, bool cold);
/* proximal.c, for the L1 penalty. */
void wm_proximal_newton(wm_fit *fit);
/* descent.c. Returns false to hand over, once finishing looks costlier than `newton_cycles`. */
bool wm_descend(wm_fit *fit, double newton_cycles);
/* consensus.c, its counterpart on a cluster. It hands over only if the settings allow that. */
bool wm_reach_consensus(wm_fit *fit);

#endif
