/* The intercepts, and the primal and dual objectives, whose gap bounds the solution's error. */
#ifndef WM_SMO_CERTIFICATE_H
#define WM_SMO_CERTIFICATE_H

#include "smo/precision.h"

/* Fills in the report. All rows must be active. `keyed` holds one item for each variable. */
void wm_smo_certify(const wm_gradient *gradient, const wm_kkt *kkt, const wm_accuracy *accuracy,
                    wm_keyed *keyed);

#endif
