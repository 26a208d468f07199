// What several files of kernels share. Every field of a struct that is passed to a kernel has eight
// bytes, so that Python can lay it out as a row of words.

#define NEVER 1e300 // stands for infinity, but gives no NaN

// Dense rows as they were given, in float32 or float64.
struct Matrix {
    const void *values;
    long long float64, features;
    const double *center;
};

INLINE double centered(const Matrix &matrix, int row, int feature) {
    const size_t at = (size_t)row * matrix.features + feature;
    return (matrix.float64 ? ((const double *)matrix.values)[at]
                           : ((const float *)matrix.values)[at]) -
           matrix.center[feature];
}

// The variables of a batch of problems, which descent.py states. Problem p has those from begin[p]
// to end[p].
struct Variables {
    int *rows;
    double *bound, *target, *value, *residual;
    const int *begin, *end;
    long long n_sums; // 2 if the positive and the negative variables each keep their own sum
};

// variables.py names these fields too.
struct Status {
    double violation;
    double up_max[2],
        low_min[2];     // for each sum: the largest residual in I_up, and the least in I_low
    double norm2, size; // c'Kc, and the sum of abs(c)
    double linear;      // target'c
    double n_support, n_bounded;
    double n_urgent; // variables that shrinking must keep
};

INLINE int sum_of(const Variables &v, int i) { return v.n_sums == 2 && v.bound[i] < 0; }

// The sets I_up and I_low of Fan, Chen and Lin (2005): variables that can rise, and that can fall.
INLINE bool in_up(double value, double bound) { return value < fmax(bound, 0.0); }
INLINE bool in_low(double value, double bound) { return value > fmin(bound, 0.0); }

INLINE double largest_in_warp(double value) {
    for (int d = 1; d < 32; d *= 2) value = fmax(value, from_lane(value, threadIdx.x % 32 ^ d));
    return value;
}

template <int LANES> INLINE double sum_of_neighbours(double value) {
    for (int d = 1; d < LANES; d *= 2) value += from_lane(value, threadIdx.x % 32 ^ d);
    return value;
}
