/* Starting from nested random samples, each solved roughly to start the next. The rows outside a
 * sample are set aside in the levels of shrinking.h. */
#ifndef WM_SAMPLES_H
#define WM_SAMPLES_H

#include "base/select.h"
#include "smo/shrinking.h"

/* Leaves only the smallest sample active. All variables must be zero. */
void wm_draw_samples(wm_shrinking *shrinking, wm_gradient *gradient);

/* Sets lacking[group] to what the solution lacks of that sum. Returns the sum of its sizes. */
double wm_find_lacking(const wm_smo_problem *problem, double lacking[2]);
/* Roughly how many variables must move to fill the sums. */
double wm_moves_to_fill(const wm_gradient *gradient, const double lacking[2]);
/* Moves active variables away from zero, those of best score first, until each group holds its
 * active rows' part of its sum. lacking[group] is what the whole sum still lacks, and is updated.
 * Lists the moves, which must then be applied. `keyed` and `items` hold one for each variable. */
wm_terms wm_fill_sums(wm_gradient *gradient, double lacking[2], wm_keyed *keyed, wm_term *items);

#endif
