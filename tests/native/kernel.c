/* Kernel blocks and prediction, against naive loops. */
#include "check.h"
#include "kernel/cells.h"

static wm_kernel kernel_of(wm_kernel_kind kind) {
    return (wm_kernel){.kind = kind, .gamma = 0.2, .coef0 = 0.5, .degree = 3};
}

/* Numbers past the kernels stand for all but the linear one again, on rows of bits. */
static wm_kernel numbered_kernel(int number, dataset *data) {
    const bool bits = number >= WM_N_KERNELS;
    if (bits || number == WM_TANIMOTO) *data = without_signs(data, bits);
    return kernel_of((wm_kernel_kind)(number - (WM_N_KERNELS - 1) * bits));
}

wm_status check_blocks(const dataset *given, int variant, const wm_control *control) {
    dataset own = *given, *data = &own;
    const wm_kernel kernel = numbered_kernel(variant / 2, data);
    const bool float64 = variant % 2;
    const int64_t n = data->n, n_left = 13, *left = data->all + n - n_left;
    void *out = keep(n_left * n, float64 ? 8 : 4);
    wm_source *source;
    wm_status status = wm_computed_source(&data->X, &kernel, control, &source);
    if (!status && !float64) status = wm_source_copy_float32(source, control);
    if (!status)
        status = wm_source_block(source, left, n_left, data->all, n, float64, control, out);
    wm_source_free(source);
    if (status) return status;
    for (int64_t k = 0; k < n_left * n; k++) {
        const double value = float64 ? ((double *)out)[k] : ((float *)out)[k];
        CHECK_NEAR(value, kernel_value(&kernel, data, left[k / n], k % n), float64 ? 1e-12 : 1e-5);
    }
    return WM_OK;
}

/* Products skip the far cells of a narrow kernel, and lose nothing by it. */
wm_status check_cells(const dataset *data, int float64, const wm_control *control) {
    enum { TERMS = 29 };
    const wm_kernel kernel = {.kind = WM_RBF, .gamma = 1e6};
    const int64_t n = data->n;
    double *sums = keep(n, 8), *errors = keep(n, 8), n_values = 0;
    wm_source *source;
    wm_multiplier *multiplier = NULL;
    wm_status status = wm_computed_source(&data->X, &kernel, control, &source);
    if (!status) status = wm_find_cells(source, control);
    if (!status && !(multiplier = wm_new_multiplier(source, data->all, n, 0)))
        status = WM_NO_MEMORY;
    if (!status) {
        status = wm_add_products(multiplier, data->all, data->signs, TERMS, float64, control, sums,
                                 errors, &n_values);
    }
    wm_multiplier_free(multiplier);
    wm_source_free(source);
    for (int64_t i = 0; !status && i < n; i++) {
        for (int t = 0; t < TERMS; t++)
            sums[i] -= data->signs[t] * kernel_value(&kernel, data, i, t);
        CHECK(fabs(sums[i]) <= errors[i]);
    }
    CHECK(status || n < 1000 || n_values < 0.5 * TERMS * (double)n);
    return status;
}

static wm_status predict(const wm_expansion *expansion, const dataset *data,
                         const wm_control *control, double *out) {
    wm_predictor *predictor;
    wm_status status = wm_predictor_create(expansion, control, &predictor);
    if (status) return status;
    status = wm_predict(predictor, &data->X, control, out);
    wm_predictor_free(predictor);
    return status;
}

/* The first rows of the data serve as the support vectors of three classes. */
wm_status check_prediction(const dataset *given, int variant, const wm_control *control) {
    dataset own = *given, *data = &own;
    enum { VECTORS = 29, PAIRS = 3 };
    const int64_t class_ends[] = {3, 20, VECTORS};
    const double intercepts[PAIRS] = {0.5, -1, 2};
    const int pair_of[3][2] = {{0, 1}, {0, 2}, {1, 2}}; /* by class, then by column of coef */
    double *coef = KEEP(double, 2 * VECTORS), *out = KEEP(double, data->n *PAIRS);
    for (int k = 0; k < 2 * VECTORS; k++) coef[k] = draw();
    const wm_kernel kernel = numbered_kernel(WM_POLY + variant / 2, data);
    wm_expansion expansion = {data->X, kernel, variant % 2, 3, 2, class_ends, coef, intercepts};
    expansion.vectors.n_rows = VECTORS;

    const wm_status status = predict(&expansion, data, control, out);
    if (status) return status;
    for (int64_t i = 0; i < data->n; i++) {
        double *sums = out + i * PAIRS;
        for (int v = 0; v < VECTORS; v++) {
            const int *pairs = pair_of[(v >= class_ends[0]) + (v >= class_ends[1])];
            const double value = kernel_value(&kernel, data, i, v);
            for (int k = 0; k < 2; k++) sums[pairs[k]] -= coef[2 * v + k] * value;
        }
        for (int p = 0; p < PAIRS; p++) {
            CHECK_NEAR(sums[p], intercepts[p], expansion.float64 ? 1e-11 : 1e-4);
        }
    }
    return WM_OK;
}

/* So many plain sums that they take the kernel's precision, and end in part of a strip. */
wm_status check_many_sums(const dataset *data, int variant, const wm_control *control) {
    enum { VECTORS = 29, SUMS = 71 };
    double *coef = keep(VECTORS * SUMS, 8), *out = keep(data->n * SUMS, 8);
    for (int k = 0; k < VECTORS * SUMS; k++) coef[k] = draw();
    const wm_kernel kernel = kernel_of(WM_RBF);
    const int64_t end = VECTORS;
    wm_expansion expansion = {data->X, kernel, variant, 1, SUMS, &end, coef, keep(SUMS, 8)};
    expansion.vectors.n_rows = VECTORS;

    const wm_status status = predict(&expansion, data, control, out);
    for (int64_t i = 0; !status && i < data->n; i++) {
        double *sums = out + i * SUMS;
        for (int v = 0; v < VECTORS; v++) {
            const double value = kernel_value(&kernel, data, i, v);
            for (int k = 0; k < SUMS; k++) sums[k] -= coef[v * SUMS + k] * value;
        }
        for (int k = 0; k < SUMS; k++) CHECK_NEAR(sums[k], 0.0, variant ? 1e-11 : 1e-4);
    }
    return status;
}

enum { AXES = 4, CLASSES = 1 << AXES, PER_CLASS = 300 };
enum { RIVALS = CLASSES - 1, ALL_PAIRS = CLASSES * RIVALS / 2 };

/* Each class has an orthant, and each of its vectors takes part in one pair. */
static wm_expansion orthants(const dataset *data) {
    const int64_t n = CLASSES * PER_CLASS, d = data->d;
    double *vectors = keep(n * d, 8), *coef = keep(n * RIVALS, 8);
    int64_t *ends = KEEP(int64_t, CLASSES);
    for (int64_t v = 0; v < n; v++) {
        const int64_t own = v / PER_CLASS, column = v % RIVALS;
        for (int k = 0; k < AXES; k++) vectors[v * d + k] = (own >> k & 1) - 0.5 + draw() / 2;
        coef[v * RIVALS + column] = (column < own ? -1 : 1) * (1.5 + draw());
        ends[own] = v + 1;
    }
    const wm_matrix X = {n, d, vectors, .float64 = true};
    const wm_kernel kernel = {.kind = WM_RBF, .gamma = 1};
    return (wm_expansion){X, kernel, false, CLASSES, RIVALS, ends, coef, keep(ALL_PAIRS, 8)};
}

wm_status check_winners(const dataset *data, int variant, const wm_control *control) {
    if (data->d < AXES || data->d > 100) return WM_OK;
    const wm_expansion expansion = orthants(data);
    (void)variant;
    double *decisions = keep(data->n * ALL_PAIRS, 8);
    int32_t *winners = keep(data->n, 4), *votes = keep(data->n * CLASSES, 4);
    wm_predictor *predictor;
    wm_status status = wm_predictor_create(&expansion, control, &predictor);
    if (!status) status = wm_find_winners(predictor, &data->X, control, winners);
    if (!status) status = wm_predict(predictor, &data->X, control, decisions);
    wm_predictor_free(predictor);
    if (status) return status;
    wm_count_votes(decisions, data->n, CLASSES, votes);
    int64_t settled = 0;
    for (int64_t i = 0; i < data->n; i++) {
        CHECK(winners[i] == -1 || votes[i * CLASSES + winners[i]] == RIVALS);
        settled += winners[i] >= 0;
    }
    CHECK(data->n < 1000 || 2 * settled > data->n);
    return WM_OK;
}
