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
    double top[2], bottom[2]; // as in Status, with every error at its worst
    double norm2_error;
    double residual_error; // the largest of a support vector
};

struct Certificate {
    double intercepts[2];
    double gap, gap_error;
};

KERNEL(THREADS, 1) find_worst_case(Variables v, Errors errors, WorstCase *cases) {
    WorstCase worst = {{-NEVER, -NEVER}, {NEVER, NEVER}};
    for (int g = 0; g < v.n_sums; g++) {
        double top = -NEVER, bottom = NEVER;
        EACH(i, v) {
            if (sum_of(v, i) != g) continue;
            const double value = v.value[i], error = error_of(errors, v, i);
            if (in_up(value, v.bound[i])) top = fmax(top, v.residual[i] + error);
            if (in_low(value, v.bound[i])) bottom = fmin(bottom, v.residual[i] - error);
            worst.norm2_error += fabs(value) * error;
            if (value != 0) worst.residual_error = fmax(worst.residual_error, error);
        }
        worst.top[g] = largest(top), worst.bottom[g] = least(bottom);
    }
    worst.norm2_error = total(worst.norm2_error);
    worst.residual_error = largest(worst.residual_error);
    if (threadIdx.x == 0) cases[blockIdx.x] = worst;
}

// The intercept that minimises the primal: a weighted quantile of the residuals. Where an interval
// is optimal, it is the midpoint or the finite end.
INLINE double best_intercept(const Variables &v, const Status &status, int g, double *keys,
                             double *weights) {
    double need = 0;
    EACH(i, v) {
        weights[i] = sum_of(v, i) == g ? fabs(v.bound[i]) : 0;
        keys[i] = weights[i] > 0 ? v.residual[i] : NEVER;
        if (weights[i] > 0) need += weights[i] < NEVER ? fmax(v.bound[i], 0.0) - v.value[i] : NEVER;
    }
    need = total(need);
    // A hard margin keeps every row on its side, or comes as close to that as can be.
    if (need >= NEVER && v.n_sums == 2) return g == 0 ? status.top[0] : status.bottom[1];
    if (need >= NEVER) return (status.top[0] + status.bottom[0]) / 2;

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

// For targets of +-1: the multiple t of (w, b) that has the least primal. The search is for -t, so
// that the rows beyond the margin add no rounding error to the slope.
INLINE double best_multiple(const Variables &v, double norm2, double intercept, double *keys,
                            double *weights) {
    double slope = 0;
    EACH(i, v) {
        const double weight = v.bound[i] * (v.target[i] - v.residual[i] + intercept);
        weights[i] = fmax(weight, 0.0), slope += fmin(weight, 0.0);
        keys[i] = weight > 0 ? -fabs(v.bound[i]) / weight : NEVER;
    }
    slope = total(slope);
    const int begin = v.begin[blockIdx.x], end = v.end[blockIdx.x];
    const Quantile kink = quantile(keys, weights, begin, end, 1, -slope, norm2);
    return fmax(fmax(-kink.key, (slope + kink.below) / norm2), 0.0);
}

// A variable's share of the gap, where the model misses its target by this much.
INLINE double gap_term(double value, double bound, double miss) {
    return (fabs(bound) < NEVER && bound * miss > 0 ? bound - value : -value) * miss;
}

// The gap is summed from terms that are never negative, so nothing cancels. Each is convex in its
// residual, so it is largest at one end of that residual's interval.
KERNEL(THREADS, 1)
certify(Variables v, Errors errors, const Status *statuses, const WorstCase *cases, int rescale,
        double *keys, double *weights, Certificate *certificates) {
    const Status &status = statuses[blockIdx.x];
    Certificate found = {{}, NEVER, NEVER};
    for (int g = 0; g < v.n_sums; g++)
        found.intercepts[g] = found.intercepts[1] = best_intercept(v, status, g, keys, weights);
    const bool scales = rescale && status.norm2 > 0;
    const double best =
        scales ? best_multiple(v, status.norm2, found.intercepts[0], keys, weights) : 1;

    for (int pass = 0; pass <= scales; pass++) {
        const double t = pass ? best : 1;
        double gap = 0, worst = 0;
        EACH(i, v) {
            const double value = v.value[i], bound = v.bound[i], error = t * error_of(errors, v, i);
            const double intercept = found.intercepts[sum_of(v, i)];
            const double miss = (1 - t) * v.target[i] + t * (v.residual[i] - intercept);
            gap += gap_term(value, bound, miss);
            worst +=
                fmax(gap_term(value, bound, miss - error), gap_term(value, bound, miss + error));
        }
        const double shift = (t - 1) * (t - 1) / 2;
        gap = total(gap) + shift * status.norm2;
        worst = total(worst) + shift * (status.norm2 + cases[blockIdx.x].norm2_error);
        if (pass == 0 || worst < found.gap + found.gap_error)
            found.gap = gap, found.gap_error = fmax(worst - gap, 0.0);
    }
    if (threadIdx.x == 0) certificates[blockIdx.x] = found;
}
