/* Template, float64 only: the losses of linear models, without a branch. */

WM_INLINE vec v_abs(vec x) { return v_max(x, v_sub(v_set(0), x)); }
WM_INLINE vec v_clip(vec x, vec low, vec high) { return v_max(low, v_min(high, x)); }
WM_INLINE vec v_shrink(vec x, double by) { return v_sub(x, v_clip(x, v_set(-by), v_set(by))); }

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
            const vec odds = power_of_two_f64(v_mul(v_abs(margin), v_set(-LOG2_E)));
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

static void assess_hinge(const wm_loss_shape *shape, const wm_loss_rows *rows, wm_loss_sums *sums) {
    const vec zero = v_set(0), epsilon = v_set(shape->epsilon);
    const vec softness = v_set(shape->squared ? 0.5 : 0);
    /* A KKT violation is how fast a small projected gradient step moves the share. */
    const double nudge = shape->squared ? 1e-6 : 1e-6 / shape->far;
    vec loss = zero, capped = zero, dual = zero, mismatch = zero, violators = zero;
    vec positive = zero, negative = zero;
    for (int64_t i = 0; i < rows->n; i += LANES) {
        const vec target = v_load(rows->target + i), cost = v_load(rows->cost + i);
        const vec share = v_load(rows->share + i), miss = v_sub(target, v_load(rows->margin + i));
        const v_range side = share_range(shape->two_sided, target, DBL_MAX);
        vec excess = v_abs(v_clip(v_shrink(miss, shape->epsilon), side.low, side.high));
        vec limited = v_min(excess, v_set(shape->far));
        if (shape->squared) excess = v_mul(excess, excess), limited = v_mul(limited, limited);
        const vec give = v_mul(share, softness);
        const vec price = v_fma(v_abs(share), epsilon, v_mul(v_mul(give, share), v_set(0.5)));
        loss = v_fma(cost, excess, loss);
        capped = v_fma(cost, limited, capped);
        dual = v_fma(cost, v_sub(v_mul(share, target), price), dual);
        mismatch = v_fma(cost, v_add(v_sub(excess, v_mul(share, miss)), price), mismatch);
        positive = v_fma(cost, v_max(share, zero), positive);
        negative = v_fma(cost, v_min(share, zero), negative);

        const v_range range = share_range(shape->two_sided, target, shape->cap);
        const vec pushed = v_fma(v_sub(miss, give), v_set(nudge), share);
        const vec moved = v_clip(v_shrink(pushed, nudge * shape->epsilon), range.low, range.high);
        const vec counts = v_where_less(zero, cost, v_set(1));
        violators = v_add(violators, v_where_less(v_set(nudge * shape->near),
                                                  v_abs(v_sub(moved, share)), counts));
    }
    sums->loss += v_total(loss);
    sums->capped_loss += v_total(capped);
    sums->dual += v_total(dual);
    sums->mismatch += v_total(mismatch);
    sums->alphas[0] += v_total(positive);
    sums->alphas[1] -= v_total(negative);
    sums->violators += v_total(violators);
}

static const wm_loss_ops loss_ops = {respond_hinge, respond_logistic, assess_hinge};
