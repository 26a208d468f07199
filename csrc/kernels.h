/* The built-in kernels. This table is the only place that describes them, for C and for Python.
 *
 * To add a kernel, add a line here and write its transform in simd/kernel_ops.h. A line with a
 * column missing does not compile. The columns are:
 *
 *   kind, name   Its wm_kernel_kind, and what Python calls it.
 *   reduction    What two rows are reduced to: see wm_reduction.
 *   transform    The vector function that turns that number into K(x, z). A transform of a
 *                distance must depend on it only through gamma times the distance, and fall
 *                as it grows.
 *   definite     Whether every Gram matrix is positive semi-definite, so that the dual is convex.
 *   invariant    Whether K(x + t, z + t) = K(x, z), so that the rows may be centred.
 *   bounded      Whether abs(K) <= 1 for all rows.
 *   gamma        Whether it uses gamma.
 *   diagonal     A bound on abs(K(x, z)) for rows whose squared norms are at most `norm2`.
 *   sensitivity  For a kernel of dot products: a bound, at least the diagonal, on how much K(x, x)
 *                changes for each relative change of its argument. Rounding errors grow with it.
 *
 * The expressions may use the kernel's gamma, coef0 and degree, and `argument`, which is
 * gamma norm2 + abs(coef0). */
#ifndef WM_KERNELS_H
#define WM_KERNELS_H

/* clang-format off */
#define WM_KERNELS(X) \
/*  kind        name       reduction       transform definite invariant bounded gamma              \
    diagonal    sensitivity */                                                                     \
  X(WM_LINEAR,  "linear",  WM_DOT_PRODUCT, identity, true,    false,    false,  false,             \
    norm2,      norm2)                                                                             \
  X(WM_POLY,    "poly",    WM_DOT_PRODUCT, power, degree <= 1 || coef0 >= 0, false, false, true,   \
    pow(argument, degree), fmax(degree, 1) * pow(argument, degree))                                \
  X(WM_RBF,     "rbf",     WM_DISTANCE,    decay,    true,    true,     true,   true,              \
    1,          1)                                                                                 \
  X(WM_SIGMOID, "sigmoid", WM_DOT_PRODUCT, sigmoid,  false,   false,    true,   true,              \
    1,          1 + argument)                                                                      \
  X(WM_LAPLACIAN, "laplacian", WM_L1_DISTANCE, decay, true,   true,     true,   true,              \
    1,          1)                                                                                 \
  X(WM_TANIMOTO, "tanimoto", WM_OVERLAP,   tanimoto, true,    false,    true,   false,             \
    1,          1)
/* clang-format on */

#endif
