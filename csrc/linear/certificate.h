/* The duality gap, and the decision to stop. */
#ifndef WM_CERTIFICATE_H
#define WM_CERTIFICATE_H

#include "linear/fit.h"

/* Judges w and the rows' betas, and says whether the fit is over. If it is, or if `thorough`, then
 * a free intercept is the best one, the betas are feasible, v is theirs and the report is true. */
bool wm_certify(wm_fit *fit, bool thorough);
/* Certifies a fit that its solver leaves as stalled. True if it proves to be over after all. */
bool wm_give_up(wm_fit *fit);
/* Makes the pass, whose input is w, and returns the objective at the margins that it leaves. */
double wm_primal(wm_fit *fit, wm_request request);
/* The most by which an intercept is off once the caller has rounded it to one float64. */
double wm_intercept_error(const wm_fit *fit);

typedef struct {
    double objective;
    double error;     /* the penalty's part of the relative gap */
    double largest_v; /* among the penalised coefficients */
} wm_l1_estimate;

/* From the fit's w and v, without a pass, for an L1 penalty of this weight. It proves nothing. */
wm_l1_estimate wm_estimate_l1_gap(const wm_fit *fit, double weight, double loss);

#endif
