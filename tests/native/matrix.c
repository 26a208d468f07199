/* Passes over a matrix, against naive loops. */
#include "check.h"

wm_status check_matrix(const dataset *data, int variant, const wm_control *control) {
    const int64_t n = data->n, d = data->d, n_vectors = 1 + 4 * variant;
    double *vectors = KEEP(double, n_vectors *d), *offsets = KEEP(double, n_vectors);
    double *norms = KEEP(double, n), *products = KEEP(double, n *n_vectors);
    double *combined = KEEP(double, d);
    for (int64_t k = 0; k < n_vectors * d; k++) vectors[k] = offsets[k / d] = draw();

    wm_status status = WM_OK;
    bool duplicates = false;
    if (data->X.indptr) {
        int64_t n_stored = 0;
        for (int64_t k = 0; k < n * d; k++) n_stored += data->dense[k] != 0;
        CHECK(wm_check_csr(&data->X, n_stored - 1, control, &duplicates) != WM_OK);
        status = wm_check_csr(&data->X, n_stored, control, &duplicates);
    }
    if (!status) status = wm_row_norms(&data->X, control, norms);
    if (!status) status = wm_multiply(&data->X, vectors, offsets, n_vectors, control, products);
    if (!status) status = wm_combine_rows(&data->X, data->signs, control, combined);
    if (status) return status;

    CHECK(!duplicates);
    for (int64_t i = 0; i < n; i++) {
        const double *row = data->dense + i * d;
        CHECK_NEAR(norms[i], dot(row, row, d), 1e-12);
        for (int64_t v = 0; v < n_vectors; v++) {
            const double expected = dot(row, vectors + v * d, d) + offsets[v];
            CHECK_NEAR(products[i * n_vectors + v], expected, 1e-12);
        }
        for (int64_t j = 0; j < d; j++) combined[j] -= data->signs[i] * row[j];
    }
    for (int64_t j = 0; j < d; j++) CHECK_NEAR(combined[j], 0.0, 1e-10);
    if (data->X.indptr || data->X.center) return WM_OK;
    wm_typical_row(&data->X, data->all, n, combined);
    for (int64_t i = 0; i < n * d; i++) combined[i % d] -= data->dense[i] / (double)n;
    for (int64_t j = 0; j < d; j++) CHECK_NEAR(combined[j], 0.0, 1e-10);
    return WM_OK;
}
