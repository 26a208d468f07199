#include "matrix/cholesky.h"

#include "matrix/matrix.h"

#define BLOCK 24 /* a multiple of WM_TILE_ROWS and of the lanes */

/* Takes the finished rows above `first` out of the next n_rows rows, as one matrix product. */
static void subtract_finished_rows(double *A, int64_t n, int64_t first, int64_t n_rows) {
    const wm_block_ops *ops = wm_simd->blocks[true];
    const int64_t stride = wm_square_stride(n), width = wm_round_up(n - first, ops->lanes);
    double *block = A + first * stride + first;
    const void *columns[BLOCK];
    for (int64_t r = 0; r < n_rows; r++) {
        columns[r] = A + first + r;
        for (int64_t j = 0; j < width; j++) block[r * stride + j] *= -1;
    }
    ops->product(&(wm_product){WM_ADD_PRODUCTS, n_rows, width, first, columns, A + first, stride,
                               stride, ops->strip, block, stride});
    for (int64_t r = 0; r < n_rows; r++) {
        for (int64_t j = 0; j < width; j++) block[r * stride + j] *= -1;
    }
}

bool wm_cholesky(double *A, int64_t n, double floor) {
    const int64_t stride = wm_square_stride(n);
    for (int64_t first = 0; first < n; first += BLOCK) {
        const int64_t end = wm_min(first + BLOCK, n);
        double least[BLOCK];
        for (int64_t i = first; i < end; i++) least[i - first] = floor * A[i * stride + i];
        if (first > 0) subtract_finished_rows(A, n, first, end - first);
        for (int64_t i = first; i < end; i++) {
            double *row = A + i * stride;
            if (!(row[i] > -least[i - first] && least[i - first] > 0)) return false;
            row[i] = wm_fmax(row[i], least[i - first]);
            const double scale = 1 / sqrt(row[i]);
            for (int64_t j = i; j < n; j++) row[j] *= scale;
            for (int64_t k = i + 1; k < end; k++)
                wm_add(A + k * stride + k, -row[k], row + k, n - k);
        }
    }
    return true;
}

/* By Givens rotations. */
void wm_cholesky_update(double *R, int64_t n, int64_t first, double *x) {
    for (int64_t i = first; i < n; i++) {
        double *row = R + i * wm_square_stride(n);
        const double length = sqrt(row[i] * row[i] + x[i] * x[i]);
        const double cosine = row[i] / length, sine = x[i] / length;
        for (int64_t j = i; j < n; j++) {
            const double entry = row[j];
            row[j] = cosine * entry + sine * x[j];
            x[j] = cosine * x[j] - sine * entry;
        }
    }
}

void wm_cholesky_delete(double *R, int64_t n, int64_t k, double *work) {
    const int64_t stride = wm_square_stride(n);
    WM_COPY(work + k, R + k * stride + k, n - k);
    WM_ZERO(R + k * stride + k, n - k);
    for (int64_t i = 0; i <= k; i++) R[i * stride + k] = i == k;
    wm_cholesky_update(R, n, k + 1, work);
}

void wm_solve_lower(const double *R, int64_t n, double *x) {
    for (int64_t i = 0; i < n; i++) {
        if (x[i] == 0) continue;
        const double *row = R + i * wm_square_stride(n);
        x[i] /= row[i];
        wm_add(x + i + 1, -x[i], row + i + 1, n - i - 1);
    }
}

void wm_solve_upper(const double *R, int64_t n, double *x) {
    for (int64_t i = n - 1; i >= 0; i--) {
        const double *row = R + i * wm_square_stride(n);
        x[i] = (x[i] - wm_dot(row + i + 1, x + i + 1, n - i - 1)) / row[i];
    }
}
