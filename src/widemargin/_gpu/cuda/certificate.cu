// The intercepts, and the objectives whose gap bounds the solution's error, from residuals that
// were computed in float64. A block takes each problem. docs/gpu.md derives the rounding bounds.

// No residual is further from its true value than
// factors[p][0] times its row's magnitude, plus factors[p][1] times the size of its target.
struct Errors {
    const double *factors, *magnitudes;
};

INLINE double error_of(const Errors &errors, const Variables &v, int i) {
    const double *factors = errors.factors + 2 * blockIdx.x;
    return factors[0] * errors.magnitudes[v.rows[i]] + factors[1] * fabs(v.target[i]);
}

// certificate.py names the fields of these two structs too.
struct WorstCase {
    double up_max[2], low_min[2]; // as in Status, with every error at its worst
    double norm2_error;
    double residual_error; // the largest of a support vector
};

struct Certificate {
    double intercepts[2];
    double scale; // of the multipliers, a power of two
    double dual, gap, worst_gap;
};

KERNEL(THREADS, 1) find_worst_case(Variables v, Errors errors, WorstCase *cases) {
    WorstCase worst = {{-NEVER, -NEVER}, {NEVER, NEVER}};
    for (int g = 0; g < v.n_sums; g++) {
        double up_max = -NEVER, low_min = NEVER;
        EACH(i, v) {
            if (sum_of(v, i) != g) continue;
            const double value = v.value[i], error = error_of(errors, v, i);
            if (in_up(value, v.bound[i])) up_max = fmax(up_max, v.residual[i] + error);
            if (in_low(value, v.bound[i])) low_min = fmin(low_min, v.residual[i] - error);
            worst.norm2_error += fabs(value) * error;
            if (value != 0) worst.residual_error = fmax(worst.residual_error, error);
        }
        worst.up_max[g] = largest(up_max), worst.low_min[g] = least(low_min);
    }
    worst.norm2_error = total(worst.norm2_error);
    worst.residual_error = largest(worst.residual_error);
    if (threadIdx.x == 0) cases[blockIdx.x] = worst;
}

// What a block knows of its problem, and its scratch.
struct Evidence {
    Variables v;
    Errors errors;
    Status status;
    double norm2_error;
    const double *sums;
    double *keys, *weights;
};

// The residual of the model t Kc.
INLINE double residual_at(const Variables &v, int i, double t) {
    return (1 - t) * v.target[i] + t * v.residual[i];
}

// The intercept that minimises the primal of t Kc: a weighted quantile of its residuals. Where an
// interval is optimal, it is the midpoint or the finite end.
INLINE double best_intercept(const Evidence &e, int g, double t) {
    const auto &[v, errors, status, norm2_error, sums, keys, weights] = e;
    double need = 0;
    EACH(i, v) {
        weights[i] = sum_of(v, i) == g ? fabs(v.bound[i]) : 0;
        keys[i] = weights[i] > 0 ? residual_at(v, i, t) : NEVER;
        if (weights[i] > 0) need += weights[i] < NEVER ? fmax(v.bound[i], 0.0) - v.value[i] : NEVER;
    }
    need = total(need);
    // A hard margin keeps every row on its side, or comes as close to that as can be.
    if (need >= NEVER && v.n_sums == 2) return g == 0 ? status.up_max[0] : status.low_min[1];
    if (need >= NEVER) return (status.up_max[0] + status.low_min[0]) / 2;

    const double flat = 1e-13 * need; // within the rounding of the summed weights
    const int begin = v.begin[blockIdx.x], end = v.end[blockIdx.x];
    const Quantile first = quantile(keys, weights, begin, end, 1, need - flat, 0);
    double reached = 0, next = NEVER;
    EACH(i, v) {
        if (keys[i] <= first.key) reached += weights[i];
        else next = fmin(next, keys[i]);
    }
    reached = total(reached), next = least(next);
    if (first.key == NEVER) return 0;
    return reached > need + flat || next == NEVER ? first.key : (first.key + next) / 2;
}

// A variable's term of the gap, where the model misses its target by this much.
INLINE double gap_term(double value, double bound, double miss) {
    return (fabs(bound) < NEVER && bound * miss > 0 ? bound - value : -value) * miss;
}

// The gap between the model t Kc + b and the multipliers s c, as csrc/smo/certificate.c derives it.
// Each term is convex in its residual, so it is largest at one end of that residual's interval.
SUBROUTINE Certificate assess(const Evidence &e, double t, double s, double b0, double b1) {
    const Variables &v = e.v;
    double gap = 0, worst = 0;
    EACH(i, v) {
        const double value = s * v.value[i], bound = v.bound[i];
        const double miss = residual_at(v, i, t) - (sum_of(v, i) ? b1 : b0);
        const double error = t * error_of(e.errors, v, i);
        gap += gap_term(value, bound, miss);
        worst += fmax(gap_term(value, bound, miss - error), gap_term(value, bound, miss + error));
    }
    const double shift = (t - s) * (t - s) / 2, norm2 = e.status.norm2;
    const double rest = shift * norm2 + (1 - s) * (e.sums[0] * b0 + e.sums[1] * b1);
    const double dual = s * e.status.linear - s * s * norm2 / 2;
    return {{b0, b1}, s, dual, total(gap) + rest, total(worst) + rest + shift * e.norm2_error};
}

SUBROUTINE Certificate scaled_by(const Evidence &e, double s) {
    double b[2];
    for (int g = 0; g < e.v.n_sums; g++) b[g] = b[1] = best_intercept(e, g, s);
    return assess(e, s, s, b[0], b[1]);
}

// For targets of +-1: the multiple k of the model's (w, b) that has the least primal. The search is
// for -k, so that the rows beyond the margin add no rounding error to the slope.
INLINE Certificate best_multiple(const Evidence &e, double s, double b) {
    const auto &[v, errors, status, norm2_error, sums, keys, weights] = e;
    double slope = 0;
    EACH(i, v) {
        const double weight = v.bound[i] * (s * (v.target[i] - v.residual[i]) + b);
        weights[i] = fmax(weight, 0.0), slope += fmin(weight, 0.0);
        keys[i] = weight > 0 ? -fabs(v.bound[i]) / weight : NEVER;
    }
    slope = total(slope);
    const double curvature = s * s * status.norm2;
    const int begin = v.begin[blockIdx.x], end = v.end[blockIdx.x];
    const Quantile kink = quantile(keys, weights, begin, end, 1, -slope, curvature);
    const double k = fmax(fmax(-kink.key, (slope + kink.below) / curvature), 0.0);
    return assess(e, k * s, s, k * b, k * b);
}

INLINE double worst_primal(const Evidence &e, const Certificate &c) {
    return c.dual + c.worst_gap + c.scale * c.scale * e.norm2_error / 2;
}

// Rounds improve only the dual, so a model that stopped early can have a worse primal than the
// constant one. Where may_halve[p], its coefficients are then halved for as long as that helps.
KERNEL(THREADS, 1)
certify(Variables v, Errors errors, const Status *statuses, const WorstCase *cases,
        const double *sums, const int *may_halve, int rescale, double *keys, double *weights,
        Certificate *certificates) {
    const int p = blockIdx.x;
    const Evidence e = {v, errors, statuses[p], cases[p].norm2_error, sums + 2 * p, keys, weights};
    Certificate found = scaled_by(e, 1);
    if (may_halve[p] && worst_primal(e, found) > scaled_by(e, 0).gap) {
        while (found.scale > 0x1p-200) {
            const Certificate half = scaled_by(e, found.scale / 2);
            if (!(worst_primal(e, half) < worst_primal(e, found) * (1 - 1e-12))) break;
            found = half;
        }
    }
    if (rescale && e.status.norm2 > 0) {
        const Certificate multiple = best_multiple(e, found.scale, found.intercepts[0]);
        found.gap = fmin(found.gap, multiple.gap);
        found.worst_gap = fmin(found.worst_gap, multiple.worst_gap);
    }
    if (threadIdx.x == 0) certificates[p] = found;
}
