/* Passes over rows that are elsewhere, as flat arrays of doubles. */
#ifndef WM_CLUSTER_H
#define WM_CLUSTER_H

#include "linear/fit.h"

/* Sends the request to every block, and adds the sum of their replies to the pass. */
void wm_ask_cluster(wm_fit *fit, wm_pass *pass);

#endif
