/* The step along a direction, found from the objective's derivative alone. */
#ifndef WM_LINE_SEARCH_H
#define WM_LINE_SEARCH_H

#include "linear/fit.h"

/* `descent` is the derivative at step 0, and negative. `rule` holds the slope and the pull, and
 * `anchored` is X'alpha at the anchors if there is a pull.
 * Leaves the direction with the rows, for WM_ADVANCE. Returns 0 if no step helps. */
double wm_search_line(wm_fit *fit, const wm_request *rule, const double *anchored,
                      const double *direction, double descent);

#endif
