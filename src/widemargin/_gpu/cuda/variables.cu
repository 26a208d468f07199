// Passes over the variables between rounds: measuring them, setting some aside, and moving many at
// once. A block takes each problem. Arrays of variables are indexed as `v` is.

constexpr double URGENT = 0.05; // of the violation

// Also gives each variable a key for shrinking: how far its residual is from making it a violator.
KERNEL(THREADS, 1) find_status(Variables v, double *keys, Status *statuses) {
    Status status = {-NEVER, {-NEVER, -NEVER}, {NEVER, NEVER}};
    double biases[2] = {}, norm2 = 0, size = 0, linear = 0, n_support = 0, n_urgent = 0;
    for (int g = 0; g < v.n_sums; g++) {
        double up_max = -NEVER, low_min = NEVER, n_free = 0, free_sum = 0;
        EACH(i, v) {
            const double value = v.value[i], bound = v.bound[i], residual = v.residual[i];
            const double target = v.target[i];
            if (sum_of(v, i) != g) continue;
            if (in_up(value, bound)) up_max = fmax(up_max, residual);
            if (in_low(value, bound)) low_min = fmin(low_min, residual);
            if (value == 0) continue;
            norm2 += value * (target - residual), size += fabs(value);
            linear += value * target;
            n_support++;
            if (value != bound) n_free++, free_sum += residual;
        }
        status.up_max[g] = up_max = largest(up_max), status.low_min[g] = low_min = least(low_min);
        status.violation = fmax(status.violation, up_max - low_min);
        n_free = total(n_free), free_sum = total(free_sum);
        biases[g] = n_free > 0 ? free_sum / n_free : (up_max + low_min) / 2;
        status.n_bounded -= n_free;
    }
    EACH(i, v) {
        const double value = v.value[i], bound = v.bound[i], residual = v.residual[i];
        const bool up = in_up(value, bound), low = in_low(value, bound);
        const int g = sum_of(v, i);
        // Keeping the worst pair of each sum makes sure that work on the kept variables gains.
        const bool worst =
            (up && residual == status.up_max[g]) || (low && residual == status.low_min[g]);
        keys[i] = worst || (up && low) ? -NEVER
                  : up                 ? biases[g] - residual
                  : low                ? residual - biases[g]
                                       : NEVER;
        n_urgent += keys[i] < -URGENT * status.violation;
    }
    status.norm2 = total(norm2), status.size = total(size);
    status.linear = total(linear), status.n_urgent = total(n_urgent);
    status.n_support = total(n_support), status.n_bounded += status.n_support;
    if (threadIdx.x == 0) statuses[blockIdx.x] = status;
}

// Keys for drawing a sample, by the finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
KERNEL(THREADS, 1) random_keys(Variables v, double *keys) {
    EACH(i, v) {
        const int begin = v.begin[blockIdx.x];
        unsigned long long z = (unsigned long long)(v.end[blockIdx.x] - begin) << 32 | (i - begin);
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
        z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
        keys[i] = v.bound[i] == 0 ? NEVER : (double)(z >> 12);
    }
}

constexpr int SAMPLED_KEYS = 4096;

// Copies the variables to `to`, with about wanted[p] of least key first, and counts those in
// kept[p]. A problem that wants none is not copied. For each copy, `origins` says where it came
// from, and `before` holds its value.
KERNEL(THREADS, 1)
partition(Variables v, const double *keys, const int *wanted, Variables to, int *origins,
          double *before, double *kept) {
    const int p = blockIdx.x, begin = v.begin[p], end = wanted[p] > 0 ? v.end[p] : begin;
    const int stride = (end - begin) / SAMPLED_KEYS | 1;
    const double cut = quantile(keys, nullptr, begin, end, stride, 1.0 * wanted[p] / stride, 0).key;
    double n_first = 0, seen = 0;
    for (int i = begin + threadIdx.x; i < end; i += THREADS) n_first += keys[i] <= cut;
    n_first = total(n_first);
    for (int i = begin + threadIdx.x; i - (int)threadIdx.x < end; i += THREADS) {
        const bool first = i < end && keys[i] <= cut;
        const int rank = running_sum(first, seen);
        if (i >= end) continue;
        const int k = to.begin[p] + (first ? rank : (int)n_first + i - begin - rank);
        to.rows[k] = v.rows[i], to.bound[k] = v.bound[i], to.target[k] = v.target[i];
        to.value[k] = before[k] = v.value[i], to.residual[k] = v.residual[i];
        origins[k] = i;
    }
    if (threadIdx.x == 0) kept[p] = n_first;
}

KERNEL(THREADS, 1) put_back(Variables v, const int *origins, Variables to) {
    EACH(i, v) to.value[origins[i]] = v.value[i], to.residual[origins[i]] = v.residual[i];
}

// Null stands for zeros.
KERNEL(THREADS, 1) copy_values(Variables v, const double *from, double *to) {
    EACH(i, v) to[i] = from ? from[i] : 0;
}

// Lists the variables whose value is not as `before`, from v.begin[p] on. summaries[p] is their
// count, and the sum of abs(move) times the magnitude of the row.
KERNEL(THREADS, 1)
list_moves(Variables v, const double *before, const double *magnitudes, int *rows, double *moves,
           double *summaries) {
    const int p = blockIdx.x, begin = v.begin[p], end = v.end[p];
    double count = 0, load = 0;
    for (int i = begin + threadIdx.x; i - (int)threadIdx.x < end; i += THREADS) {
        const double move = i < end ? v.value[i] - before[i] : 0;
        const int k = begin + (int)running_sum(move != 0, count);
        if (move == 0) continue;
        rows[k] = v.rows[i], moves[k] = move;
        load += fabs(move) * magnitudes[v.rows[i]];
    }
    load = total(load);
    if (threadIdx.x == 0) summaries[2 * p] = count, summaries[2 * p + 1] = load;
}

// Brings each sum to sums[p][g], or as near as the bounds allow, by moving variables to their
// bounds in the order that their residuals ask for it. With `leap`, all first drop to their lower
// bounds. Residuals are left as they were. Each key becomes its distance from the last one that
// moved.
KERNEL(THREADS, 1) fill(Variables v, const double *sums, int leap, double *keys, double *weights) {
    const int p = blockIdx.x, begin = v.begin[p], end = v.end[p];
    double cuts[2] = {};
    for (int g = 0; g < v.n_sums; g++) {
        double sum = 0, size = 0;
        EACH(i, v) {
            if (sum_of(v, i) != g) continue;
            if (leap) v.value[i] = fmin(v.bound[i], 0.0);
            sum += v.value[i], size += fabs(v.value[i]);
        }
        const double lacking = sums[p * v.n_sums + g] - total(sum), need = fabs(lacking);
        const double sign = lacking < 0 ? -1 : 1, negligible = 1e-14 * (total(size) + need);
        if (need <= negligible) continue;
        const auto end_of = [&](int i) { return sign * v.bound[i] > 0 ? v.bound[i] : 0.0; };
        EACH(i, v) {
            // The cap keeps an infinite bound out of the sums.
            weights[i] = sum_of(v, i) == g ? fmin(fabs(end_of(i) - v.value[i]), 2 * need) : 0;
            keys[i] = weights[i] > 0 ? -sign * v.residual[i] : NEVER;
        }
        const Quantile cut = quantile(keys, weights, begin, end, 1, need - negligible, 0);
        double used = cut.below;
        for (int i = begin + threadIdx.x; i - (int)threadIdx.x < end; i += THREADS) {
            const bool tied = i < end && keys[i] == cut.key;
            if (i < end && keys[i] < cut.key) v.value[i] = end_of(i);
            if (!__syncthreads_or(tied)) continue;
            const double left = need - running_sum(tied ? weights[i] : 0, used);
            if (!tied || weights[i] == 0 || left <= negligible) continue;
            v.value[i] = weights[i] <= left + negligible ? end_of(i) : v.value[i] + sign * left;
        }
        cuts[g] = cut.key < NEVER ? -sign * cut.key : 0;
    }
    EACH(i, v) keys[i] = v.bound[i] == 0 ? NEVER : fabs(v.residual[i] - cuts[sum_of(v, i)]);
}
