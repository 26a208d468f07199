#include "check.h"

static void *kept[256];
static int n_kept;
static uint64_t state;

void *keep(int64_t count, size_t size) {
    CHECK(n_kept < 256);
    void *block = calloc((size_t)count, size);
    CHECK(block);
    return kept[n_kept++] = block;
}

void release(void) {
    while (n_kept) free(kept[--n_kept]);
}

double draw(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (double)(state >> 48) / 32768 - 1; /* 16 bits, so float32 holds it exactly */
}

double dot(const double *a, const double *b, int64_t d) {
    double sum = 0;
    for (int64_t j = 0; j < d; j++) sum += a[j] * b[j];
    return sum;
}

double kernel_value(const wm_kernel *kernel, const dataset *data, int64_t i, int64_t j) {
    const int64_t d = data->d;
    const double *a = data->dense + i * d, *b = data->dense + j * d, product = dot(a, b, d);
    const double inner = kernel->gamma * product + kernel->coef0;
    double least = 0, most = 0;
    for (int64_t k = 0; k < d; k++) least += fmin(a[k], b[k]), most += fmax(a[k], b[k]);
    switch (kernel->kind) {
    case WM_LAPLACIAN: return exp(kernel->gamma * (least - most));
    case WM_TANIMOTO: return most > 0 ? least / most : 0;
    case WM_POLY: return pow(inner, (double)kernel->degree);
    case WM_SIGMOID: return tanh(inner);
    case WM_RBF: return exp(kernel->gamma * (2 * product - dot(a, a, d) - dot(b, b, d)));
    default: return product;
    }
}

static void put_index(void *array, bool wide, int64_t place, int64_t index) {
    if (wide) {
        ((int64_t *)array)[place] = index;
    } else {
        ((int32_t *)array)[place] = (int32_t)index;
    }
}

static wm_matrix store(const double *dense, int64_t n, int64_t d, storage form) {
    const bool sparse = form >= CSR64, wide = form >= CSR64_WIDE, float64 = form % 2 == 0;
    int64_t count = 0;
    for (int64_t k = 0; k < n * d; k++) count += !sparse || dense[k] != 0;
    void *values = keep(count, float64 ? 8 : 4);
    void *indices = sparse ? keep(count, wide ? 8 : 4) : NULL;
    void *indptr = sparse ? keep(n + 1, wide ? 8 : 4) : NULL;
    for (int64_t k = 0, place = 0; k < n * d; k++) {
        if (!sparse || dense[k] != 0) {
            if (float64) ((double *)values)[place] = dense[k];
            if (!float64) ((float *)values)[place] = (float)dense[k];
            if (sparse) put_index(indices, wide, place, k % d);
            place++;
        }
        if (sparse) put_index(indptr, wide, k / d + 1, place);
    }
    return (wm_matrix){n, d, values, indices, indptr, float64, wide, NULL};
}

dataset make_data(int64_t n, int64_t d, storage form) {
    double *dense = KEEP(double, n *d), *signs = KEEP(double, n);
    int64_t *all = KEEP(int64_t, n);
    state = (uint64_t)(n * 1000 + d);
    for (int64_t i = 0; i < n; i++) {
        double signal = 0.5 * draw();
        for (int64_t j = 0; j < d; j++) {
            const bool present = fabs(draw()) < (d > 50 ? 6.0 / (double)d : 0.7);
            signal += dense[i * d + j] = present ? draw() : 0;
        }
        signs[i] = (i < 2 ? i == 0 : signal > 0) ? 1 : -1;
        all[i] = i;
    }
    return (dataset){store(dense, n, d, form), n, d, dense, signs, all};
}

dataset without_signs(const dataset *data, bool bits) {
    const wm_matrix *X = &data->X;
    const int64_t n = data->n, d = data->d;
    double *dense = KEEP(double, n *d);
    for (int64_t k = 0; k < n * d; k++)
        dense[k] = bits ? data->dense[k] != 0 : fabs(data->dense[k]);
    const storage form = (storage)((X->index64 && X->indptr ? CSR64_WIDE
                                    : X->indptr             ? CSR64
                                                            : 0) +
                                   !X->float64);
    return (dataset){store(dense, n, d, form), n, d, dense, data->signs, data->all};
}
