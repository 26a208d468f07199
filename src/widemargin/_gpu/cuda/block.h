// Sums and searches over one problem's variables, by a block of THREADS threads. Every thread must
// call them, and all get the same answer. Their order is fixed, so their bits repeat.

#define EACH(i, v)                                                                                 \
    for (int i = v.begin[blockIdx.x] + threadIdx.x; i < v.end[blockIdx.x]; i += THREADS)

// Given each warp's value, lane w of every warp gets that of warp w, or `none` past the last.
INLINE double share_among_warps(double value, double none) {
    __shared__ double values[32];
    __syncthreads();
    if (threadIdx.x % 32 == 31) values[threadIdx.x / 32] = value;
    __syncthreads();
    return threadIdx.x % 32 < THREADS / 32 ? values[threadIdx.x % 32] : none;
}

SUBROUTINE double total(double value) {
    return sum_of_neighbours<32>(share_among_warps(sum_of_neighbours<32>(value), 0));
}

SUBROUTINE double largest(double value) {
    return largest_in_warp(share_among_warps(largest_in_warp(value), -NEVER));
}

INLINE double least(double value) { return -largest(-value); }

INLINE double sum_up_to_lane(double value) {
    for (int d = 1, lane = threadIdx.x % 32; d < 32; d *= 2) {
        const double earlier = from_lane(value, max(lane - d, 0));
        if (lane >= d) value += earlier;
    }
    return value;
}

// Returns `so_far` plus the values of the threads before this one, and adds all values to `so_far`.
INLINE double running_sum(double value, double &so_far) {
    const int warp = threadIdx.x / 32;
    const double in_warp = sum_up_to_lane(value);
    const double warps = sum_up_to_lane(share_among_warps(in_warp, 0));
    const double earlier = from_lane(warps, max(warp - 1, 0));
    const double before = so_far + (warp > 0 ? earlier : 0) + (in_warp - value);
    so_far += from_lane(warps, 31);
    return before;
}

// Maps the bits of doubles to integers of the same order, and back.
INLINE long long in_order(long long bits) { return bits < 0 ? bits ^ 0x7fffffffffffffffLL : bits; }

struct Quantile {
    double key;   // NEVER if there is none
    double below; // the weight of all smaller keys
};

// The least key at which the weight of the keys up to it, plus slope times the key, reaches `need`.
// It looks at every stride-th key, skips those of NEVER, and takes null weights to be 1. Bisecting
// the keys' bits takes at most 64 passes, and moves no data as a sort would.
SUBROUTINE Quantile quantile(const double *keys, const double *weights, int begin, int end,
                             int stride, double need, double slope) {
    Quantile found = {NEVER, 0};
    for (double low = -NEVER; low < found.key;) {
        const long long bits = (in_order(__double_as_longlong(low)) >> 1) +
                               (in_order(__double_as_longlong(found.key)) >> 1);
        double middle = __longlong_as_double(in_order(bits));
        if (!(low <= middle && middle < found.key)) middle = low;
        double weight = 0, under = -NEVER, over = NEVER;
#pragma unroll 4
        for (int i = begin + threadIdx.x * stride; i < end; i += THREADS * stride) {
            const double key = keys[i], own = weights ? weights[i] : 1;
            if (key <= middle) weight += own, under = fmax(under, key);
            else over = fmin(over, key);
        }
        weight = total(weight), under = largest(under), over = least(over);
        if (weight > 0 && under >= low && weight + slope * under >= need) found.key = under;
        else found.below = weight, low = over;
    }
    return found;
}
