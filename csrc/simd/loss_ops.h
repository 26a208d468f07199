/* Template, float64 only: the losses of linear models, without a branch. */

WM_INLINE vec v_abs(vec x) { return v_max(x, v_sub(v_set(0), x)); }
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

/* Of the less likely side. */
WM_INLINE vec v_odds(vec margin) { return power_of_two_f64(v_mul(v_abs(margin), v_set(-LOG2_E))); }

typedef struct {
    vec low, high;
} v_range;

WM_INLINE v_range share_range(bool two_sided, vec target, double cap) {
    if (two_sided) return (v_range){v_set(-cap), v_set(cap)};
    const vec edge = v_mul(target, v_set(cap));
    return (v_range){v_min(edge, v_set(0)), v_max(edge, v_set(0))};
}

WM_INLINE void respond(const wm_loss_shape shape, const wm_loss_rows rows,
                       const wm_response response, const bool logistic, double *line) {
    const vec zero = v_set(0), one = v_set(1);
    const vec anchored = v_set(response.pull > 0 ? -1 : 0);
    vec first = zero, second = zero;
    for (int64_t i = 0; i < rows.n; i += LANES) {
        const vec change = v_load(rows.change + i), cost = v_load(rows.cost + i);
        const vec margin = v_fma(change, v_set(response.step), v_load(rows.margin + i));
        const vec target = v_load(rows.target + i), anchor = v_load(rows.anchor + i);
        vec share, curve;
        if (logistic) {
            const vec odds = v_odds(margin);
            const vec larger = v_div(one, v_add(one, odds)), smaller = v_mul(odds, larger);
            const vec right = v_where_less(zero, v_mul(target, margin), one);
            share = v_mul(target, v_fma(right, smaller, v_mul(v_sub(one, right), larger)));
            curve = v_mul(cost, v_mul(smaller, larger));
        } else {
            const vec miss = v_fma(anchor, v_set(response.pull), v_sub(target, margin));
            const vec wish = v_mul(v_shrink(miss, shape.epsilon), v_set(response.slope));
            const v_range range = share_range(shape.two_sided, target, shape.cap);
            share = v_clip(wish, range.low, range.high);
            const vec size = v_abs(share);
            curve = v_where_less(zero, size, v_where_less(size, v_set(shape.cap), cost));
        }
        first = v_fma(v_fma(anchor, anchored, share), v_mul(cost, change), first);
        second = v_fma(v_mul(curve, change), change, second);
        if (response.commit) {
            v_store(rows.margin + i, margin);
            v_store(rows.share + i, share);
            if (response.memory > 0) {
                curve = v_max(curve, v_mul(v_load(rows.curve + i), v_set(response.memory)));
            }
            v_store(rows.curve + i, curve);
        }
    }
    line[0] += v_total(first);
    line[1] += v_total(second);
}

static void respond_hinge(const wm_loss_shape *shape, const wm_loss_rows *rows,
                          const wm_response *response, double *line) {
    respond(*shape, *rows, *response, false, line);
}

static void respond_logistic(const wm_loss_shape *shape, const wm_loss_rows *rows,
                             const wm_response *response, double *line) {
    respond(*shape, *rows, *response, true, line);
}

/* wm_loss_sums, lane by lane. */
typedef struct {
    vec loss, capped_loss, dual, mismatch, positive, negative, violators;
} row_sums;

WM_INLINE void add_terms(row_sums *total, vec cost, vec share, vec loss, vec capped_loss, vec dual,
                         vec mismatch, vec violates) {
    const vec zero = v_set(0);
    total->loss = v_fma(cost, loss, total->loss);
    total->capped_loss = v_fma(cost, capped_loss, total->capped_loss);
    total->dual = v_fma(cost, dual, total->dual);
    total->mismatch = v_fma(cost, mismatch, total->mismatch);
    total->positive = v_fma(cost, v_max(share, zero), total->positive);
    total->negative = v_fma(cost, v_min(share, zero), total->negative);
    total->violators = v_add(total->violators, v_where_less(zero, cost, violates));
}

WM_INLINE void add_lanes(const row_sums *total, wm_loss_sums *sums) {
    sums->loss += v_total(total->loss);
    sums->capped_loss += v_total(total->capped_loss);
    sums->dual += v_total(total->dual);
    sums->mismatch += v_total(total->mismatch);
    sums->alphas[0] += v_total(total->positive);
    sums->alphas[1] -= v_total(total->negative);
    sums->violators += v_total(total->violators);
}

static void assess_hinge(const wm_loss_shape *shape, const wm_loss_rows *rows, wm_loss_sums *sums) {
    const vec zero = v_set(0), epsilon = v_set(shape->epsilon);
    const vec softness = v_set(shape->squared ? 0.5 : 0);
    /* A KKT violation is how fast a small projected gradient step moves the share. */
    const double nudge = shape->squared ? 1e-6 : 1e-6 / shape->far;
    row_sums total = {zero, zero, zero, zero, zero, zero, zero};
    for (int64_t i = 0; i < rows->n; i += LANES) {
        const vec target = v_load(rows->target + i), share = v_load(rows->share + i);
        const vec miss = v_sub(target, v_load(rows->margin + i));
        const v_range side = share_range(shape->two_sided, target, DBL_MAX);
        vec excess = v_abs(v_clip(v_shrink(miss, shape->epsilon), side.low, side.high));
        vec limited = v_min(excess, v_set(shape->far));
        if (shape->squared) excess = v_mul(excess, excess), limited = v_mul(limited, limited);
        const vec give = v_mul(share, softness);
        const vec price = v_fma(v_abs(share), epsilon, v_mul(v_mul(give, share), v_set(0.5)));

        const v_range range = share_range(shape->two_sided, target, shape->cap);
        const vec pushed = v_fma(v_sub(miss, give), v_set(nudge), share);
        const vec moved = v_clip(v_shrink(pushed, nudge * shape->epsilon), range.low, range.high);
        add_terms(&total, v_load(rows->cost + i), share, excess, limited,
                  v_sub(v_mul(share, target), price),
                  v_add(v_sub(excess, v_mul(share, miss)), price),
                  v_where_less(v_set(nudge * shape->near), v_abs(v_sub(moved, share)), v_set(1)));
    }
    add_lanes(&total, sums);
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

static void assess_logistic(const wm_loss_shape *shape, const wm_loss_rows *rows,
                            wm_loss_sums *sums) {
    const vec zero = v_set(0), one = v_set(1);
    row_sums total = {zero, zero, zero, zero, zero, zero, zero};
    for (int64_t i = 0; i < rows->n; i += LANES) {
        const vec lead = v_mul(v_load(rows->target + i), v_load(rows->margin + i));
        const vec share = v_load(rows->share + i), size = v_abs(share), odds = v_odds(lead);
        const vec loss = v_sub(v_log_ratio(v_add(v_set(2), odds), odds), v_min(lead, zero));
        const vec entropy = v_entropy(v_min(size, v_sub(one, size)));
        const vec answer = v_div(v_max(odds, v_where_less(lead, zero, one)), v_add(one, odds));
        add_terms(&total, v_load(rows->cost + i), share, loss, loss, entropy,
                  v_sub(v_fma(size, lead, loss), entropy),
                  v_where_less(v_set(shape->near), v_abs(v_sub(answer, size)), one));
    }
    add_lanes(&total, sums);
}

static void slack_hinge(const wm_loss_shape *shape, const wm_loss_rows *rows, double *slacks) {
    const vec epsilon = v_set(shape->epsilon),
              below_cap = v_set(shape->cap * (1 - DBL_EPSILON / 2));
    for (int64_t i = 0; i < rows->n; i += LANES) {
        const vec target = v_load(rows->target + i), share = v_load(rows->share + i);
        const vec miss = v_sub(target, v_load(rows->margin + i)), size = v_abs(share);
        const vec inside = v_sub(epsilon, shape->two_sided ? v_abs(miss) : v_mul(target, miss));
        v_store(slacks + i,
                v_add(v_where_less(size, v_set(DBL_MIN), inside),
                      v_where_less(below_cap, size, v_sub(v_mul(share, miss), epsilon))));
    }
}

WM_INLINE vec v_drift_allowed(vec before) { return v_mul(before, v_set(WM_DRIFT)); }

static void tally(const wm_loss_rows *rows, bool anchored, const double *held, double *alphas,
                  wm_move_sums *sums) {
    const vec zero = v_set(0), one = v_set(1);
    const wm_loss_rows r = *rows;
    vec moved = zero, moved2 = zero, curved = zero, stale = zero;
    for (int64_t i = 0; i < r.n; i += LANES) {
        const vec move = v_sub(v_load(r.share + i), anchored ? v_load(r.anchor + i) : zero);
        const vec alpha = v_mul(move, v_load(r.cost + i));
        const vec curve = v_load(r.curve + i), before = v_load(held + i);
        v_store(alphas + i, alpha);
        moved = v_add(moved, v_abs(alpha));
        moved2 = v_fma(alpha, move, moved2);
        curved = v_add(curved, v_where_less(zero, curve, one));
        stale =
            v_add(stale, v_where_less(v_drift_allowed(before), v_abs(v_sub(curve, before)), one));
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

static const wm_loss_ops loss_ops = {respond_hinge,   respond_logistic, assess_hinge,
                                     assess_logistic, slack_hinge,      tally,
                                     list_drifted};
