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

WM_INLINE vec NAME(tanh)(vec x) {
    const vec t = v_min(v_set(EXPONENT_LIMIT), v_mul(x, v_set((real)(2 * LOG2_E))));
    const vec e = NAME(power_of_two)(t);
    return v_div(v_sub(e, v_set(1)), v_add(e, v_set(1)));
}

WM_INLINE vec NAME(power)(vec x, int64_t degree) {
    vec result = degree & 1 ? x : v_set(1);
    while (degree >>= 1) {
        x = v_mul(x, x);
        if (degree & 1) result = v_mul(result, x);
    }
    return result;
}

/* n vectors of squared distances or, given both sides' halves, of dot products. */
WM_INLINE void NAME(rbf)(real *x, const int n, vec scale, vec half, const real *column_halves) {
    vec t[ABREAST];
    WM_UNROLL
    for (int v = 0; v < n; v++) {
        t[v] = v_load(x + v * LANES);
        if (column_halves) {
            const vec halves = v_add(half, v_load(column_halves + v * LANES));
            t[v] = v_max(v_set(0), v_sub(halves, t[v]));
        }
        t[v] = v_mul(t[v], scale);
    }
    NAME(powers_of_two)(t, n);
    WM_UNROLL
    for (int v = 0; v < n; v++) v_store(x + v * LANES, t[v]);
}

WM_INLINE void NAME(rbf_row)(real *x, int64_t width, double gamma, double row_half,
                             const real *halves) {
    const vec scale = v_set((real)((halves ? -2 : -1) * gamma * LOG2_E));
    const vec half = v_set((real)row_half);
    int64_t j = 0;
    for (; j + ABREAST * LANES <= width; j += ABREAST * LANES) {
        NAME(rbf)(x + j, ABREAST, scale, half, halves ? halves + j : NULL);
    }
    for (; j < width; j += LANES) NAME(rbf)(x + j, 1, scale, half, halves ? halves + j : NULL);
}

static void NAME(apply_kernel)(const wm_kernel *kernel, void *block, int64_t n_rows, int64_t width,
                               const double *row_halves, const void *column_halves) {
    const vec gamma = v_set((real)kernel->gamma), coef0 = v_set((real)kernel->coef0);
    const int64_t degree = kernel->degree;
    real *x = block, *end = x + n_rows * width;
    if (kernel->kind == WM_RBF && column_halves) {
        for (int64_t r = 0; r < n_rows; r++) {
            NAME(rbf_row)(x + r * width, width, kernel->gamma, row_halves[r], column_halves);
        }
    } else if (kernel->kind == WM_RBF) {
        NAME(rbf_row)(x, end - x, kernel->gamma, 0, NULL);
    } else if (kernel->kind == WM_POLY) {
        for (; x < end; x += LANES) v_store(x, NAME(power)(v_fma(v_load(x), gamma, coef0), degree));
    } else if (kernel->kind == WM_SIGMOID) {
        for (; x < end; x += LANES) v_store(x, NAME(tanh)(v_fma(v_load(x), gamma, coef0)));
    }
}
