/* The cost of the Hessian pass, by which solvers choose their way. */
#ifndef WM_CURVATURE_H
#define WM_CURVATURE_H

#include "base/common.h"

/* Roughly the CPU cycles to add one row to the Hessian: by dense tiles, or entry by entry. */
WM_INLINE double wm_tiled_cycles(double n_cols) { return 20 + n_cols * (2 + n_cols / 14); }
WM_INLINE double wm_scattered_cycles(double length) { return 20 + length * (6 + length * 0.7); }

/* The same for each class that curves in a row of Crammer-Singer. */
WM_INLINE double wm_paired_cycles(double length) { return 20 + length * (20 + length / 2); }

#endif
