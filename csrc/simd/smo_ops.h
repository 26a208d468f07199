/* Template: the two scans of an SMO iteration.
 *
 * A score's lowest bits are replaced by its index, so that a plain maximum finds both. In float64
 * more bits go than the index needs: scores that differ only by rounding then tie, and kernels that
 * differ only by rounding lead the solver along the same path. */

#define BITS PICK(uint32_t, uint64_t)
#define TAG_BITS PICK(0x7ffu, 0xffffffu)

WM_INLINE vec NAME(score_mask)(void) {
    const BITS bits = ~(BITS)TAG_BITS;
    real mask;
    memcpy(&mask, &bits, sizeof mask);
    return v_set(mask);
}

WM_INLINE wm_pick NAME(winner)(vec tagged) {
    const real score = v_largest(tagged);
    BITS bits;
    memcpy(&bits, &score, sizeof bits);
    return (wm_pick){(int64_t)(bits & TAG_BITS), score};
}

static wm_pick NAME(step_and_pick)(const wm_smo_vectors *v, int64_t begin, int64_t end,
                                   const void *row_i, const void *row_j, double step) {
    real *scores = v->scores;
    const real *up = v->up, *tags = v->tags, *k_i = row_i, *k_j = row_j;
    const vec mask = NAME(score_mask)(), by = v_set((real)step);
    vec best = v_set((real)-WM_BARRED);
    for (int64_t t = begin; t < end; t += LANES) {
        const vec r = v_fma(v_sub(v_load(k_j + t), v_load(k_i + t)), by, v_load(scores + t));
        v_store(scores + t, r);
        best = v_max(v_tag(v_add(r, v_load(up + t)), mask, v_load(tags + t)), best);
    }
    return NAME(winner)(best);
}

static wm_pick NAME(pick_partner)(const wm_smo_vectors *v, int64_t begin, int64_t end, int64_t i,
                                  const void *row_i, double least_curvature, double *violation) {
    const real *scores = v->scores, *low = v->low, *diagonal = v->diagonal;
    const real *tags = v->tags, *k_i = row_i;
    const vec mask = NAME(score_mask)(), zero = v_set(0), least = v_set((real)least_curvature);
    const vec r_i = v_set(scores[i]), k_ii = v_set(diagonal[i]);
    vec best = zero, widest = zero;
    for (int64_t t = begin; t < end; t += LANES) {
        const vec slope = v_max(v_sub(v_sub(r_i, v_load(scores + t)), v_load(low + t)), zero);
        const vec curvature = v_fma(v_load(k_i + t), v_set(-2), v_add(k_ii, v_load(diagonal + t)));
        const vec gain = v_mul(v_mul(slope, slope), v_recip(v_max(curvature, least)));
        widest = v_max(slope, widest);
        best = v_max(v_tag(gain, mask, v_load(tags + t)), best);
    }
    *violation = v_largest(widest);
    return NAME(winner)(best);
}
