// Preparing the rows of a matrix. Most of these give each row to a warp.

INLINE int row_of_warp() { return blockIdx.x * 8 + threadIdx.x / 32; }

// Writes CSR rows, which hold no column twice, into a matrix of zeros.
KERNEL(256, 1)
densify(Matrix matrix, int n_rows, const long long *indptr, const int *indices, const void *data) {
    const int row = row_of_warp();
    if (row >= n_rows) return;
    for (long long k = indptr[row] + threadIdx.x % 32; k < indptr[row + 1]; k += 32) {
        const size_t at = (size_t)row * matrix.features + indices[k];
        if (matrix.float64) ((double *)matrix.values)[at] = ((const double *)data)[k];
        else ((float *)matrix.values)[at] = ((const float *)data)[k];
    }
}

// The squared norm of each centred row.
KERNEL(256, 1)
measure(Matrix matrix, int n_rows, double *norms) {
    const int row = row_of_warp();
    if (row >= n_rows) return;
    double norm = 0;
    for (int k = threadIdx.x % 32; k < matrix.features; k += 32)
        norm += centered(matrix, row, k) * centered(matrix, row, k);
    norm = sum_of_neighbours<32>(norm);
    if (threadIdx.x % 32 == 0) norms[row] = norm;
}

// sums[blockIdx.y][features] = the weighted sum of every gridDim.y-th row. A thread takes a
// feature.
KERNEL(256, 1) combine_rows(Matrix matrix, int n_rows, const double *weights, double *sums) {
    const int k = blockIdx.x * 256 + threadIdx.x;
    if (k >= matrix.features) return;
    double sum = 0;
    for (int row = blockIdx.y; row < n_rows; row += gridDim.y)
        sum += weights[row] * centered(matrix, row, k);
    sums[blockIdx.y * matrix.features + k] = sum;
}

// Takes the nearest float16 off x, which is below 65504 in size, and returns its bits.
INLINE unsigned short take_float16(float &x) {
    const int exponent = max((__float_as_int(x) >> 23 & 255) - 127, -14);
    const float digits = rintf(ldexpf(x, 10 - exponent));
    x -= ldexpf(digits, exponent - 10);
    return (digits < 0) << 15 | (((exponent + 14) << 10) + (int)fabsf(digits));
}

// Each centred row, times its scale, as the sum of two float16 rows laid out as values.cu reads
// them.
KERNEL(256, 1) split_rows(Matrix matrix, int n_rows, const double *scales, unsigned short *split) {
    const int row = row_of_warp(), width = ((int)matrix.features + 15) / 16 * 16;
    if (row >= n_rows) return;
    for (int k = threadIdx.x % 32; k < width; k += 32) {
        float x = k < matrix.features ? centered(matrix, row, k) * scales[row] : 0;
        unsigned short *head = split + (size_t)row * width * 2 + k / 4 * 8 + k % 4;
        head[0] = take_float16(x);
        head[4] = take_float16(x);
    }
}
