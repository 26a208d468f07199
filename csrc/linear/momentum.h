/* Nesterov's momentum between the sweeps of coordinate descent, with adaptive restarts (O'Donoghue
 * and Candes, 2015). The dual solver and the lasso both use it.
 *
 * At a large C the problem has nearly flat directions, such as that of two like rows with opposite
 * labels. A sweep moves along one by a step that does not grow with C, so plain descent takes
 * sweeps in proportion to C. A push, which repeats ever more of the last move, brings that down to
 * about the root of C. Whatever is linear in the variables is pushed alike, and needs no pass over
 * X.
 */
#ifndef WM_MOMENTUM_H
#define WM_MOMENTUM_H

#include "linear/tuning.h"

/* A value just before its last push, and just after it. */
typedef struct {
    double before, pushed;
} wm_trail;

/* The last push, and a part of what the sweeps have added since. */
WM_INLINE double wm_velocity(const wm_trail *trail, double value) {
    return trail->pushed - trail->before + SWEEP_IMPULSE * (value - trail->pushed);
}

/* The pushed value. The caller keeps it within its bounds, and then sets trail->pushed. */
WM_INLINE double wm_push(wm_trail *trail, double value, double factor) {
    const double velocity = wm_velocity(trail, value);
    trail->before = value;
    return value + factor * velocity;
}

/* The factor, this many pushes after a restart. */
WM_INLINE double wm_push_factor(double pushes) { return pushes / (pushes + MOMENTUM_DELAY); }

/* Negative if the sweeps have undone a part of the last push. */
WM_INLINE double wm_agreement(const wm_trail *trail, double value) {
    return (value - trail->pushed) * (value - trail->before);
}

#endif
