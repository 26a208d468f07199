/* The built-in kernels. This table is the only place that describes them, for C and for Python.
 *
 * To add a kernel, add a line here and write its transform in simd/kernel_ops.h. A line with a
 * column missing does not compile. The columns are:
 *
 *   kind, name   Its wm_kernel_kind, and what Python calls it.
 *   reduction    What two rows are reduced to: their dot product, or their squared distance.
 *   transform    The vector function that turns that number into K(x, z). A transform of the
 *                distance must depend on it only through gamma times the distance.
 *   diagonal     A bound on abs(K(x, z)) for rows whose squared norms are at most `norm2`.
 *   definite     Whether every Gram matrix is positive semi-definite, so that the dual is convex.
 *   invariant    Whether K(x + t, z + t) = K(x, z), so that the rows may be centred.
 *   bounded      Whether abs(K) <= 1 for all rows.
 *   gamma        Whether it uses gamma.
 *
 * The expressions may use the kernel's gamma, coef0 and degree. */
#ifndef WM_KERNELS_H
#define WM_KERNELS_H

/* clang-format off */
#define WM_KERNELS(X) \
/*  kind        name       reduction        transform diagonal definite invariant bounded gamma */ \
  X(WM_LINEAR,  "linear",  WM_DOT_PRODUCT,  identity, norm2,   true,    false,    false,  false)   \
  X(WM_POLY,    "poly",    WM_DOT_PRODUCT,  power,    pow(gamma * norm2 + fabs(coef0), degree),    \
                                           degree <= 1 || coef0 >= 0,   false,    false,  true)    \
  X(WM_RBF,     "rbf",     WM_DISTANCE,     gaussian, 1,       true,    true,     true,   true)    \
  X(WM_SIGMOID, "sigmoid", WM_DOT_PRODUCT,  sigmoid,  1,       false,   false,    true,   true)
/* clang-format on */

#endif
