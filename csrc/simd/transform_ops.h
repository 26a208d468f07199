/* Template: one wm_transform_ops, the Walsh-Hadamard transform a letter of two bits at a time. */

/* A leaf is transformed in registers, and must fill two vectors at least. */
#define LEAF_LETTERS (LANES > 8 ? 3 : 2)
#define LEAF (1 << 2 * LEAF_LETTERS)
#define LEAF_VECTORS (LEAF / LANES)

WM_INLINE void NAME(mix_quarters)(real *x, int64_t quarter, int64_t count) {
    for (real *end = x + count; x < end; x += LANES) {
        const vec a = v_load(x), b = v_load(x + quarter);
        const vec c = v_load(x + 2 * quarter), d = v_load(x + 3 * quarter);
        const vec ab = v_add(a, b), a_b = v_sub(a, b), cd = v_add(c, d), c_d = v_sub(c, d);
        v_store(x, v_add(ab, cd));
        v_store(x + quarter, v_add(a_b, c_d));
        v_store(x + 2 * quarter, v_sub(ab, cd));
        v_store(x + 3 * quarter, v_sub(a_b, c_d));
    }
}

static void NAME(butterfly)(void *values, int64_t quarter, int64_t count) {
    NAME(mix_quarters)(values, quarter, count);
}

/* Pease's constant geometry: each stage transforms the top bit of the index and rotates it to the
 * bottom, so that bits within a vector need no shuffles of their own. */
WM_INLINE void NAME(transform_leaf)(vec *x) {
    WM_UNROLL
    for (int stage = 0; stage < 2 * LEAF_LETTERS; stage++) {
        vec next[LEAF_VECTORS];
        WM_UNROLL
        for (int i = 0; i < LEAF_VECTORS / 2; i++) {
            const vec sum = v_add(x[i], x[i + LEAF_VECTORS / 2]);
            const vec difference = v_sub(x[i], x[i + LEAF_VECTORS / 2]);
            next[2 * i] = v_zip_low(sum, difference);
            next[2 * i + 1] = v_zip_high(sum, difference);
        }
        WM_UNROLL
        for (int i = 0; i < LEAF_VECTORS; i++) x[i] = next[i];
    }
}

WM_INLINE void NAME(convolve_leaf)(real *values, const real *factors) {
    vec x[LEAF_VECTORS];
    WM_UNROLL
    for (int i = 0; i < LEAF_VECTORS; i++) x[i] = v_load(values + i * LANES);
    NAME(transform_leaf)(x);
    WM_UNROLL
    for (int i = 0; i < LEAF_VECTORS; i++) x[i] = v_mul(x[i], v_load(factors + i * LANES));
    NAME(transform_leaf)(x);
    WM_UNROLL
    for (int i = 0; i < LEAF_VECTORS; i++) v_store(values + i * LANES, x[i]);
}

/* Depth first, so that each quarter is finished while it is in whichever cache holds it. */
static void NAME(convolve)(void *values, int n, const void *factors) {
    if (n == LEAF_LETTERS) {
        NAME(convolve_leaf)(values, factors);
        return;
    }
    const int64_t quarter = (int64_t)1 << 2 * (n - 1);
    NAME(mix_quarters)(values, quarter, quarter);
    WM_UNROLL
    for (int letter = 0; letter < 4; letter++) {
        real *part = (real *)values + letter * quarter;
        const real *own = (const real *)factors + (letter > 0) * LEAF;
        if (n - 1 == LEAF_LETTERS) NAME(convolve_leaf)(part, own);
        else NAME(convolve)(part, n - 1, own);
    }
    NAME(mix_quarters)(values, quarter, quarter);
}

static const wm_transform_ops NAME(transforms) = {LEAF_LETTERS, NAME(butterfly), NAME(convolve)};

#undef LEAF_LETTERS
#undef LEAF
#undef LEAF_VECTORS
