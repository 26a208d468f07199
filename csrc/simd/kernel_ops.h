/* Template: from dot products and distances to kernel values. */

#define LOG2_E 1.4426950408889634
/* Powers of two are held this far from overflow, and from the slow subnormal numbers. */
#define EXPONENT_LIMIT PICK(80, 900)

/* Vectors taken side by side, since one alone would wait for each step of its polynomial. */
#define ABREAST 4

/* 2^t for n vectors, to about one unit in the last place. The coefficients are a Chebyshev fit of
 * (2^f - 1) / f on [0, 1], so that whole t give exact results. */
WM_INLINE void NAME(powers_of_two)(vec *t, const int n) {
    static const double for_float32[] = {0.00020817915043540742,
                                         0.0012692166069140853,
                                         0.009652195056014735,
                                         0.05549602356402293,
                                         0.24022720418109816,
                                         0.6931471708649766,
                                         1};
    static const double for_float64[] = {
        6.123092916826387e-10,  6.634445866251414e-09,  1.0236023803275179e-07,
        1.3210583477765189e-06, 1.5252998899728418e-05, 0.00015403521219107733,
        0.001333355834393728,   0.009618129105151757,   0.05550410866498067,
        0.24022650695909673,    0.6931471805599453,     1};
    const double *terms = sizeof(real) == 4 ? for_float32 : for_float64;
    vec f[ABREAST], p[ABREAST];
    WM_UNROLL
    for (int v = 0; v < n; v++) {
        t[v] = v_max(v_set(-EXPONENT_LIMIT), t[v]);
        f[v] = v_fraction(t[v]);
        p[v] = v_set((real)terms[0]);
    }
    WM_UNROLL
    for (int k = 1; k < PICK(7, 12); k++) {
        WM_UNROLL
        for (int v = 0; v < n; v++) p[v] = v_fma(p[v], f[v], v_set((real)terms[k]));
    }
    WM_UNROLL
    for (int v = 0; v < n; v++) t[v] = v_scale(p[v], t[v]);
}

WM_INLINE vec NAME(power_of_two)(vec t) {
    NAME(powers_of_two)(&t, 1);
    return t;
}

/* The transforms that kernels.h names. Each turns n vectors of its reduction into kernel values.
 * Those of the overlap also get the two rows' halves, added up. */

WM_INLINE void NAME(identity)(vec *x, const int n, const wm_kernel *kernel, const vec *halves) {
    (void)x, (void)n, (void)kernel, (void)halves;
}

WM_INLINE void NAME(power)(vec *x, const int n, const wm_kernel *kernel, const vec *halves) {
    (void)halves;
    for (int v = 0; v < n; v++) {
        vec square = v_fma(x[v], v_set((real)kernel->gamma), v_set((real)kernel->coef0));
        x[v] = kernel->degree & 1 ? square : v_set(1);
        for (int64_t degree = kernel->degree >> 1; degree; degree >>= 1) {
            square = v_mul(square, square);
            if (degree & 1) x[v] = v_mul(x[v], square);
        }
    }
}

WM_INLINE void NAME(decay)(vec *x, const int n, const wm_kernel *kernel, const vec *halves) {
    (void)halves;
    WM_UNROLL
    for (int v = 0; v < n; v++) x[v] = v_mul(x[v], v_set((real)(-kernel->gamma * LOG2_E)));
    NAME(powers_of_two)(x, n);
}

WM_INLINE void NAME(sigmoid)(vec *x, const int n, const wm_kernel *kernel, const vec *halves) {
    (void)halves;
    for (int v = 0; v < n; v++) {
        const vec u = v_fma(x[v], v_set((real)kernel->gamma), v_set((real)kernel->coef0));
        const vec e =
            NAME(power_of_two)(v_min(v_set(EXPONENT_LIMIT), v_mul(u, v_set((real)(2 * LOG2_E)))));
        x[v] = v_div(v_sub(e, v_set(1)), v_add(e, v_set(1)));
    }
}

WM_INLINE void NAME(tanimoto)(vec *x, const int n, const wm_kernel *kernel, const vec *halves) {
    (void)kernel;
    WM_UNROLL
    for (int v = 0; v < n; v++) {
        const vec maxima = v_sub(v_add(halves[v], halves[v]), x[v]);
        x[v] = v_div(x[v], v_max(v_set((real)WM_LEAST_DIVISOR(sizeof(real) == 8)), maxima));
    }
}

/* Transforms n vectors in memory. Given column_halves, they hold products, and a transform of a
 * distance gets half of it. Calls with a constant kind and n compile to straight code. */
WM_INLINE void NAME(transform)(const wm_kernel_kind kind, const wm_kernel *kernel, real *x,
                               const int n, vec half, const real *column_halves) {
    vec t[ABREAST], halves[ABREAST];
    WM_UNROLL
    for (int v = 0; v < n; v++) {
        t[v] = v_load(x + v * LANES);
        halves[v] = column_halves ? v_add(half, v_load(column_halves + v * LANES)) : half;
    }
#define TRANSFORM(listed, name, reduction, transform, ...)                                         \
    if (kind == listed) {                                                                          \
        for (int v = 0; v < n && column_halves && reduction != WM_OVERLAP; v++)                    \
            t[v] = v_max(v_set(0), v_sub(halves[v], t[v]));                                        \
        NAME(transform)(t, n, kernel, halves);                                                     \
    }
    WM_KERNELS(TRANSFORM)
    WM_UNROLL
    for (int v = 0; v < n; v++) v_store(x + v * LANES, t[v]);
}

WM_INLINE void NAME(transform_row)(const wm_kernel_kind kind, const wm_kernel *kernel, real *x,
                                   int64_t width, double row_half, const real *halves) {
    const vec half = v_set((real)row_half);
    int64_t j = 0;
    for (; j + ABREAST * LANES <= width; j += ABREAST * LANES)
        NAME(transform)(kind, kernel, x + j, ABREAST, half, halves ? halves + j : NULL);
    for (; j < width; j += LANES)
        NAME(transform)(kind, kernel, x + j, 1, half, halves ? halves + j : NULL);
}

static void NAME(apply_kernel)(const wm_kernel *given, void *block, int64_t n_rows, int64_t width,
                               const double *row_halves, const void *column_halves) {
    /* Twice gamma makes up for half the distance. Local copies stay in registers. */
    const wm_kernel kernel = *given, doubled = {kernel.kind, 2 * kernel.gamma};
    real *x = block;
#define APPLY(listed, name, reduction, ...)                                                        \
    if (kernel.kind == listed && reduction != WM_DOT_PRODUCT && column_halves) {                   \
        for (int64_t r = 0; r < n_rows; r++)                                                       \
            NAME(transform_row)(listed, &doubled, x + r * width, width, row_halves[r],             \
                                column_halves);                                                    \
    } else if (kernel.kind == listed)                                                              \
        NAME(transform_row)(listed, &kernel, x, n_rows * width, 0, NULL);
    WM_KERNELS(APPLY)
}
