/* Template, float64 only: the losses of linear models, without a branch. */

WM_INLINE vec v_clip(vec x, vec low, vec high) { return v_max(low, v_min(high, x)); }
WM_INLINE vec v_shrink(vec x, double by) { return v_sub(x, v_clip(x, v_set(-by), v_set(by))); }

WM_INLINE vec v_load_up_to(const double *values, int64_t n) {
    return n < LANES ? v_load_part(values, n) : v_load(values);
}

WM_INLINE int lowest_bit(uint64_t bits) {
#ifdef __GNUC__
    return __builtin_ctzll(bits);
#else
    return ilogb((double)(bits & (0 - bits)));
#endif
}

/* exp(-abs(margin)): the odds of the less likely class. */
WM_INLINE vec v_odds(vec margin) { return power_of_two_f64(v_mul(v_abs(margin), v_set(-LOG2_E))); }

typedef struct {
    vec low, high;
} v_range;

WM_INLINE v_range beta_range(bool two_sided, vec target, double low, double high) {
    if (two_sided) return (v_range){v_set(low), v_set(high)};
    const vec edge = v_mul(target, v_set(high));
    return (v_range){v_min(edge, v_set(0)), v_max(edge, v_set(0))};
}

WM_INLINE void derivatives(const wm_loss_shape shape, const wm_loss_rows rows,
                           const wm_line_point point, const bool logistic, double *line) {
    const vec zero = v_set(0), one = v_set(1);
    const vec center_sign = v_set(point.prox_weight > 0 ? -1 : 0);
    vec first = zero, second = zero;
    for (int64_t i = 0; i < rows.n; i += LANES) {
        const vec change = v_load(rows.change + i), cost = v_load(rows.cost + i);
        const vec margin = v_fma(change, v_set(point.step), v_load(rows.margin + i));
        const vec target = v_load(rows.target + i), prox_center = v_load(rows.prox_center + i);
        vec beta, curvature;
        if (logistic) {
            const vec odds = v_odds(margin);
            const vec larger = v_div(one, v_add(one, odds)), smaller = v_mul(odds, larger);
            const vec right = v_where_less(zero, v_mul(target, margin), one);
            beta = v_mul(target, v_fma(right, smaller, v_mul(v_sub(one, right), larger)));
            curvature = v_mul(cost, v_mul(smaller, larger));
        } else {
            const vec residual =
                v_fma(prox_center, v_set(point.prox_weight), v_sub(target, margin));
            const vec unclipped = v_mul(v_shrink(residual, shape.epsilon), v_set(point.slope));
            const v_range range = beta_range(shape.two_sided, target, shape.low, shape.high);
            beta = v_clip(unclipped, range.low, range.high);
            const vec inside = v_where_less(range.low, beta, v_where_less(beta, range.high, cost));
            curvature = v_where_less(zero, v_abs(beta), inside);
        }
        first = v_fma(v_fma(prox_center, center_sign, beta), v_mul(cost, change), first);
        second = v_fma(v_mul(curvature, change), change, second);
        if (point.commit) {
            v_store(rows.margin + i, margin);
            v_store(rows.beta + i, beta);
            if (point.memory > 0) {
                curvature =
                    v_max(curvature, v_mul(v_load(rows.curvature + i), v_set(point.memory)));
            }
            v_store(rows.curvature + i, curvature);
        }
    }
    line[0] += v_total(first);
    line[1] += v_total(second);
}

static void differentiate_loss(const wm_loss_shape *shape, const wm_loss_rows *rows,
                               const wm_line_point *point, double *line) {
    if (shape->logistic) derivatives(*shape, *rows, *point, true, line);
    else derivatives(*shape, *rows, *point, false, line);
}

/* The fields of wm_loss_sums, in order. Each is summed lane by lane. */
enum { LOSS, CAPPED_LOSS, DUAL, ROW_GAPS, POSITIVE, NEGATIVE, VIOLATORS, N_SUMS };
_Static_assert(sizeof(wm_loss_sums) == N_SUMS * sizeof(double), "a vector for each field");

/* The loss of a signed distance beyond the kink. */
WM_INLINE vec hinge_loss(const wm_loss_shape *shape, vec excess) {
    if (shape->squared) return v_mul(excess, excess);
    return v_max(v_mul(excess, v_set(shape->low)), v_mul(excess, v_set(shape->high)));
}

WM_INLINE void hinge_terms(const wm_loss_shape *shape, vec target, vec margin, vec beta,
                           vec *terms) {
    const vec residual = v_sub(target, margin);
    const v_range side = beta_range(shape->two_sided, target, -DBL_MAX, DBL_MAX);
    const vec excess = v_clip(v_shrink(residual, shape->epsilon), side.low, side.high);
    terms[LOSS] = hinge_loss(shape, excess);
    terms[CAPPED_LOSS] =
        hinge_loss(shape, v_clip(excess, v_set(-shape->excess_cap), v_set(shape->excess_cap)));
    /* The dual's term is beta * target - conjugate, where the conjugate is
     * epsilon * abs(beta), plus beta^2 / 4 for a squared loss. */
    const vec shift = v_mul(beta, v_set(shape->squared ? 0.5 : 0));
    const vec conjugate =
        v_fma(v_abs(beta), v_set(shape->epsilon), v_mul(v_mul(shift, beta), v_set(0.5)));
    terms[DUAL] = v_sub(v_mul(beta, target), conjugate);
    terms[ROW_GAPS] = v_add(v_sub(terms[LOSS], v_mul(beta, residual)), conjugate);

    /* The KKT violation is the projected gradient: how far a tiny gradient step moves the beta,
     * over the length of that step. */
    const double tiny_step = shape->squared ? 1e-6 : 1e-6 / shape->excess_cap;
    const v_range range = beta_range(shape->two_sided, target, shape->low, shape->high);
    const vec pushed = v_fma(v_sub(residual, shift), v_set(tiny_step), beta);
    const vec moved = v_clip(v_shrink(pushed, tiny_step * shape->epsilon), range.low, range.high);
    terms[VIOLATORS] = v_where_less(v_set(tiny_step * shape->violation_allowed),
                                    v_abs(v_sub(moved, beta)), v_set(1));
}

/* log((a + b) / (a - b)) for b / a in 0 .. 1/3, by the series of atanh. */
WM_INLINE vec v_log_ratio(vec a, vec b) {
    const vec z = v_div(b, a), z2 = v_mul(z, z);
    vec sum = v_set(0);
    WM_UNROLL
    for (int term = 15; term >= 0; term--) sum = v_fma(sum, z2, v_set(2.0 / (2 * term + 1)));
    return v_mul(sum, z);
}

/* The entropy of a probability up to 1/2. Below 2^-256 it errs low, which keeps a bound true. */
WM_INLINE vec v_entropy(vec p) {
    static const double powers[] = {0x1p128, 0x1p64, 0x1p32, 0x1p16, 0x1p8, 0x1p4, 0x1p2, 0x1p1};
    vec scaled = v_max(p, v_set(0x1p-256)), doublings = v_set(0);
    WM_UNROLL
    for (int i = 0; i < 8; i++) {
        const vec limit = v_set(1 / powers[i]), raised = v_mul(scaled, v_set(powers[i]));
        doublings = v_add(doublings, v_where_less(scaled, limit, v_set(128 >> i)));
        scaled = v_max(scaled, v_where_less(scaled, limit, raised));
    }
    const vec one = v_set(1), rest = v_log_ratio(v_add(one, scaled), v_sub(one, scaled));
    return v_fma(p, v_fma(doublings, v_set(1 / LOG2_E), rest),
                 v_mul(v_sub(one, p), v_log_ratio(v_sub(v_set(2), p), p)));
}

WM_INLINE void logistic_terms(const wm_loss_shape *shape, vec signed_margin, vec size, vec *terms) {
    const vec zero = v_set(0), one = v_set(1), odds = v_odds(signed_margin);
    terms[LOSS] = terms[CAPPED_LOSS] =
        v_sub(v_log_ratio(v_add(v_set(2), odds), odds), v_min(signed_margin, zero));
    terms[DUAL] = v_entropy(v_min(size, v_sub(one, size)));
    terms[ROW_GAPS] = v_sub(v_fma(size, signed_margin, terms[LOSS]), terms[DUAL]);
    const vec optimal =
        v_div(v_max(odds, v_where_less(signed_margin, zero, one)), v_add(one, odds));
    terms[VIOLATORS] =
        v_where_less(v_set(shape->violation_allowed), v_abs(v_sub(optimal, size)), one);
}

static void evaluate_loss(const wm_loss_shape *shape, const wm_loss_rows *rows,
                          wm_loss_sums *sums) {
    const vec zero = v_set(0);
    vec totals[N_SUMS] = {zero, zero, zero, zero, zero, zero, zero}, terms[N_SUMS];
    for (int64_t i = 0; i < rows->n; i += LANES) {
        const vec target = v_load(rows->target + i), margin = v_load(rows->margin + i);
        const vec beta = v_load(rows->beta + i), cost = v_load(rows->cost + i);
        if (shape->logistic) logistic_terms(shape, v_mul(target, margin), v_abs(beta), terms);
        else hinge_terms(shape, target, margin, beta, terms);
        terms[POSITIVE] = v_max(beta, zero);
        terms[NEGATIVE] = v_sub(terms[POSITIVE], beta);
        WM_UNROLL
        for (int s = 0; s < VIOLATORS; s++) totals[s] = v_fma(cost, terms[s], totals[s]);
        totals[VIOLATORS] = v_add(totals[VIOLATORS], v_where_less(zero, cost, terms[VIOLATORS]));
    }
    WM_UNROLL
    for (int s = 0; s < N_SUMS; s++) ((double *)sums)[s] += v_total(totals[s]);
}

static void clearance_hinge(const wm_loss_shape *shape, const wm_loss_rows *rows,
                            double *clearances) {
    const vec epsilon = v_set(shape->epsilon), inward = v_set(1 - DBL_EPSILON / 2);
    const vec low = v_mul(v_set(shape->low), inward), high = v_mul(v_set(shape->high), inward);
    for (int64_t i = 0; i < rows->n; i += LANES) {
        const vec target = v_load(rows->target + i), beta = v_load(rows->beta + i);
        const vec residual = v_sub(target, v_load(rows->margin + i)), size = v_abs(beta);
        const vec inside =
            v_sub(epsilon, shape->two_sided ? v_abs(residual) : v_mul(target, residual));
        const vec at_bound = v_sub(v_where_less(high, beta, v_sub(residual, epsilon)),
                                   v_where_less(beta, low, v_add(residual, epsilon)));
        v_store(clearances + i, v_add(v_where_less(size, v_set(DBL_MIN), inside), at_bound));
    }
}

WM_INLINE vec v_drift_allowed(vec before) { return v_mul(before, v_set(WM_DRIFT)); }

static void tally(const wm_loss_rows *rows, bool centered, const double *in_hessian, double *alphas,
                  wm_move_sums *sums) {
    const vec zero = v_set(0), one = v_set(1);
    const wm_loss_rows r = *rows;
    vec moved = zero, moved2 = zero, curved = zero, stale = zero;
    for (int64_t i = 0; i < r.n; i += LANES) {
        const vec move = v_sub(v_load(r.beta + i), centered ? v_load(r.prox_center + i) : zero);
        const vec alpha = v_mul(move, v_load(r.cost + i));
        const vec curvature = v_load(r.curvature + i), before = v_load(in_hessian + i);
        v_store(alphas + i, alpha);
        moved = v_add(moved, v_abs(alpha));
        moved2 = v_fma(alpha, move, moved2);
        curved = v_add(curved, v_where_less(zero, curvature, one));
        stale = v_add(stale,
                      v_where_less(v_drift_allowed(before), v_abs(v_sub(curvature, before)), one));
    }
    sums->moved += v_total(moved);
    sums->moved2 += v_total(moved2);
    sums->curved += v_total(curved);
    sums->stale += v_total(stale);
}

static int64_t list_drifted(const double *now, const double *before, int64_t n, int64_t *places) {
    int64_t count = 0;
    for (int64_t first = 0; first < n; first += 64) {
        uint64_t bits = 0;
        for (int64_t i = first; i < wm_min(first + 64, n); i += LANES) {
            const vec was = before ? v_load_up_to(before + i, n - i) : v_set(0);
            const vec change = v_abs(v_sub(v_load_up_to(now + i, n - i), was));
            bits |= (uint64_t)v_less_bits(v_drift_allowed(was), change) << (i - first);
        }
        for (; bits; bits &= bits - 1) places[count++] = first + lowest_bit(bits);
    }
    return count;
}

static const wm_loss_ops loss_ops = {
    {differentiate_loss, evaluate_loss, clearance_hinge}, tally, list_drifted};
