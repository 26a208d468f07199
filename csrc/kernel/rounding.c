/* Errors are counted in units of the roundoff. A sum whose terms pass through at most n operations
 * each is off by n units of the sum of their sizes: Higham, "Accuracy and Stability of Numerical
 * Algorithms", chapter 3. */
#include "kernel/rounding.h"

#include "kernel/l1_rows.h"

/* The relative error of powers_of_two in simd/kernel_ops.h, which a test checks. */
#define EXP_UNITS 3
/* The largest values of q exp(-q) and of sqrt(q) exp(-q). */
#define PEAK_OF_Q 0.368
#define PEAK_OF_ROOT_Q 0.429

double wm_row_size(const wm_kernel *kernel, double half) {
    return sqrt(wm_traits_of(kernel, 2 * half).sensitivity);
}

double wm_row_error(const wm_kernel_plan *plan, double half, int64_t n_stored) {
    const wm_kernel_traits traits = wm_traits_of(&plan->kernel, 2 * half);
    const double unit = wm_roundoff(plan->float64);
    const int64_t d = plan->n_cols;
    const double depth =
        (double)(plan->sparse ? n_stored : wm_min(d, WM_SUM_RUN) + (d - 1) / WM_SUM_RUN);
    /* Two more units are for rounding the rows themselves, and the others for the transform. */
    if (traits.reduction == WM_DOT_PRODUCT) return unit * (depth + 8) * sqrt(traits.sensitivity);
    /* The norms are summed in float64, then rounded and added. */
    const bool l1 = wm_is_l1(&plan->kernel);
    const double n = (double)(plan->sparse ? n_stored : d) / (double)wm_simd->blocks[true]->lanes;
    const double of_norms = 2 + l1 + (!plan->float64 ? 0 : l1 ? WM_L1_NORM_UNITS : n + 6);
    if (traits.reduction == WM_OVERLAP) {
        /* K = m / (s - m) for an overlap m and norms that add up to s >= 2 m. All terms are
         * positive, so relative errors in m and in s each move K by at most twice as much. */
        const double of_underflow = half > 0 ? WM_LEAST_DIVISOR(plan->float64) / half : 0;
        return wm_fmin(2 * unit * (depth + 3 + of_norms) + of_underflow, 1);
    }

    /* K = exp(-q), where q = gamma |x - z|^2. With a = sqrt(gamma) |x|, the other row has a norm of
     * at most a + sqrt(q) in those units, so q is off by at most
     *     of_a2 a^2 + of_a_root_q a sqrt(q) + of_q q.
     * In the L1 norm, a^2 stands for gamma |x|, the other row's is at most a^2 + q, and the middle
     * term is absent. */
    const double a2 = 2 * plan->kernel.gamma * half;
    double of_a2 = 0, of_a_root_q = plan->float64 ? 0 : 4, of_q = depth + 6;
    /* A row of bits comes with n_stored = 0, and its distances are exact. */
    if (plan->bits && n_stored == 0 && half < 1 << 20) of_a_root_q = 0;
    else if (!plan->distances) {
        of_a2 = of_a_root_q = 2 * (depth + 2 + of_norms);
        of_q = of_norms + 3;
    }
    if (l1) of_a2 = of_a_root_q, of_a_root_q = 0;
    const double of_exponent =
        unit * (of_a2 * a2 + of_a_root_q * sqrt(a2) * PEAK_OF_ROOT_Q + of_q * PEAK_OF_Q);
    /* The first factor covers the second-order error. Values in [0, 1] cannot be off by more. */
    return wm_fmin((1 + 4 * of_exponent) * of_exponent + unit * EXP_UNITS, 1);
}
