/* Several regressions on the same rows have most of their support vectors in common. They are all
 * solved in float32 first, so that one pass in float64 can serve all their certificates. */
#ifndef WM_JOINT_H
#define WM_JOINT_H

#include "kernel/source.h"

bool wm_suits_joint_check(const wm_source *source, const wm_smo_settings *settings,
                          const wm_smo_problem *problems, int64_t n_problems);
/* fits[n_problems][n_rows] = Kc in float64, from zeros. A term passes through fewer operations than
 * there are rows, plus 8. The work is counted in the first problem's report. */
wm_status wm_compute_fits(const wm_source *source, wm_smo_problem *problems, int64_t n_problems,
                          const wm_control *control, double *fits);

#endif
