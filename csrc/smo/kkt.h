/* How far the active rows are from the optimality (KKT) conditions.
 *
 * In each group, m is the largest score of a variable that can rise, and M is the smallest of one
 * that can fall (Fan, Chen and Lin, 2005). The optimum has m <= M, with the bias between them. */
#ifndef WM_KKT_H
#define WM_KKT_H

#include "smo/gradient.h"

typedef struct {
    double violation; /* the largest m - M, or 0 */
    double m[2], M[2], bias_estimate[2];
} wm_kkt;

/* By how much a row's scores are on the right side of the bias. Negative if it should move. */
WM_INLINE double wm_clearance(const wm_gradient *g, const wm_kkt *kkt, int64_t position) {
    const double residual = g->residual[position];
    double clearance = INFINITY;
    for (int group = 0; group < g->problem->n_groups; group++) {
        const double bias = kkt->bias_estimate[group];
        clearance = wm_fmin(bias - (residual + g->up[group][position]), clearance);
        clearance = wm_fmin(residual + g->low[group][position] - bias, clearance);
    }
    return clearance;
}

#endif
