/* Reads the table in kernels.h. */
#include "base/common.h"

wm_kernel_traits wm_traits_of(const wm_kernel *kernel, double norm2) {
    const double gamma = kernel->gamma, coef0 = kernel->coef0, degree = (double)kernel->degree;
    const double argument = gamma * norm2 + fabs(coef0);
    switch (kernel->kind) {
#define DESCRIBE(kind, name, reduction, transform, definite, invariant, bounded, gamma, diagonal,  \
                 sensitivity)                                                                      \
    case kind:                                                                                     \
        return (wm_kernel_traits){name,                                                            \
                                  reduction,                                                       \
                                  diagonal,                                                        \
                                  sensitivity,                                                     \
                                  definite,                                                        \
                                  invariant,                                                       \
                                  bounded,                                                         \
                                  gamma,                                                           \
                                  reduction == WM_OVERLAP || reduction == WM_L1_DISTANCE,          \
                                  reduction == WM_OVERLAP};
        WM_KERNELS(DESCRIBE)
    default: return (wm_kernel_traits){""};
    }
}
