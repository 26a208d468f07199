/* The intercepts, and the primal and dual objectives, whose gap bounds the solution's error. */
#ifndef WM_SMO_CERTIFICATE_H
#define WM_SMO_CERTIFICATE_H

#include "base/select.h"
#include "smo/precision.h"

/* Fills in the report. All rows must be active, and their errors up to date. `keyed` holds one item
 * for each variable. */
void wm_smo_certify(const wm_gradient *gradient, const wm_kkt *kkt, const wm_accuracy *accuracy,
                    wm_keyed *keyed);
/* Fills in the report of a solve that had no time to bring the gradient up to date. It proves
 * nothing, and takes its intercepts from a few support vectors. `items` holds one for each row. */
void wm_smo_estimate(wm_gradient *gradient, wm_term *items);

#endif
