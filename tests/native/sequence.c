/* Sequence kernels, against naive loops. The data give only a number of sequences and a length. */
#include <string.h>

#include "check.h"

static uint8_t *draw_bases(int64_t n) {
    uint8_t *bases = keep(n, 1);
    for (int64_t i = 0; i < n; i++) {
        /* Repeats make near words common. The rare unknown bases leave most words whole. */
        bases[i] = i >= 7 && draw() < 0.5 ? bases[i - 7] & 3 : (uint8_t)(2 * draw() + 2) & 3;
        if (i % 97 == 50) bases[i] = WM_UNKNOWN_BASE;
    }
    return bases;
}

static double weight_of(const wm_gapped_kernel *k, const uint8_t *word, int64_t i, int64_t length) {
    const int64_t distance = llabs(i - (length - k->word_length + 1) / 2);
    if (memchr(word, WM_UNKNOWN_BASE, (size_t)k->word_length)) return 0;
    return k->profile[distance < k->n_profile ? distance : k->n_profile - 1];
}

static double gapped(const wm_gapped_kernel *k, const uint8_t *x, int64_t nx, const uint8_t *z,
                     int64_t nz) {
    const int l = k->word_length;
    double sum = 0;
    for (int64_t i = 0; i + l <= nx; i++) {
        for (int64_t j = 0; j + l <= nz; j++) {
            int forward = 0, reverse = 0;
            for (int b = 0; b < l; b++) {
                forward += x[i + b] != z[j + b];
                reverse += x[i + b] != 3 - z[j + l - 1 - b];
            }
            double h = forward <= k->max_mismatches ? k->similarity[forward] : 0;
            if (k->both_strands && reverse <= k->max_mismatches) h += k->similarity[reverse];
            if (h != 0) sum += h * weight_of(k, x + i, i, nx) * weight_of(k, z + j, j, nz);
        }
    }
    return sum;
}

static double model_sum(const wm_word_model *model, const uint8_t *x, int64_t length) {
    double sum = 0;
    for (int64_t j = 0; j < model->vectors.n; j++) {
        const int64_t *at = model->vectors.offsets + j;
        const uint8_t *z = model->vectors.bases + at[0];
        sum += model->coef[j] * gapped(&model->kernel, x, length, z, at[1] - at[0]);
    }
    return sum;
}

/* The table of a kernel whose similarity is 0 past one mismatch. */
static wm_status tabulate(wm_word_model *model, bool float64, const int64_t *rows,
                          const wm_control *control) {
    const wm_gapped_kernel *k = &model->kernel;
    double eigenvalues[WM_LONGEST_WORD + 1];
    for (int w = 0; w <= k->word_length; w++) {
        eigenvalues[w] = k->similarity[0] + k->similarity[1] * (3 * k->word_length - 4 * w);
    }
    model->table = (wm_word_table){keep(1 << 2 * k->word_length, float64 ? 8 : 4), float64};
    const wm_status status = wm_count_words(k, &model->vectors, rows, model->coef, model->vectors.n,
                                            control, &model->table);
    return status ? status : wm_convolve_words(k->word_length, eigenvalues, control, &model->table);
}

wm_status check_gapped(const dataset *data, int variant, const wm_control *control) {
    enum { N = 4, WINDOW = 40 };
    static const int word_lengths[GAPPED_VARIANTS] = {2, 5, 9, 9, 11, 32};
    static const double similarity[] = {1, 0.25, 0.125, 0.0625};
    static const uint8_t profile[] = {9, 7, 4, 2};
    const int l = word_lengths[variant];
    const bool by_table = variant < 4, float64 = variant != 2;
    const wm_gapped_kernel kernel = {l,          by_table ? 1 : 3, variant != 1,
                                     similarity, profile,          variant % 2 ? 4 : 1};
    /* The first sequence is one word, and the last is longer than a piece if the data are large. */
    const int64_t last = data->n > 1000 ? 270 : 45;
    const int64_t offsets[N + 1] = {0, l, l + 60, l + 140, l + 140 + last}, total = offsets[N];
    uint8_t *bases = draw_bases(total);
    const double coef[N] = {0.5, -1, 0, 0.25}, scales[N] = {1, 2, 3, 4};
    wm_word_model model = {kernel, {0}, {N, offsets, bases}, coef};
    const double tolerance = float64 ? 1e-10 : 1e-3;
    const int64_t step = 1 + 7 * variant, n_windows = (total - WINDOW) / step + 1;
    const wm_windows windows = {bases, n_windows, WINDOW, step};
    double sums[N], norms[N], gram[N * N], *scanned = keep(n_windows, 8);
    double *new_sums = keep(4 * 60, 8), *new_norms = keep(4 * 60, 8);

    wm_source *source;
    wm_status status = wm_gapped_source(&kernel, &model.vectors, scales, &source);
    if (!status) status = wm_source_block(source, data->all, N, data->all, N, true, control, gram);
    wm_source_free(source);
    if (!status && by_table) status = tabulate(&model, float64, data->all, control);
    if (!status) status = wm_sum_words(&model, &model.vectors, data->all, N, control, sums);
    if (!status) status = wm_gapped_norms(&kernel, &model.vectors, data->all, N, control, norms);
    if (!status) status = wm_gapped_scan(&model, &windows, control, scanned);
    if (!status) status = wm_gapped_mutations(&model, bases + l, 60, control, new_sums, new_norms);
    if (status) return status;

    for (int i = 0; i < N; i++) {
        const uint8_t *x = bases + offsets[i];
        const int64_t length = offsets[i + 1] - offsets[i];
        CHECK_NEAR(sums[i], model_sum(&model, x, length), tolerance);
        CHECK_NEAR(norms[i], gapped(&kernel, x, length, x, length), 1e-12);
        CHECK_NEAR(gram[i * N + 1], scales[i] * 2 * gapped(&kernel, x, length, bases + l, 60),
                   1e-12);
    }
    for (int64_t w = 0; w < n_windows; w += 1 + n_windows / 6) {
        const uint8_t *x = bases + w * step;
        const double norm = gapped(&kernel, x, WINDOW, x, WINDOW);
        if (norm == 0) CHECK(isnan(scanned[w]));
        else CHECK_NEAR(scanned[w], model_sum(&model, x, WINDOW) / sqrt(norm), tolerance);
    }
    for (int k = 1; k < 4 * 60; k += 47) {
        uint8_t mutant[60];
        memcpy(mutant, bases + l, 60);
        mutant[k / 4] = (uint8_t)(k % 4);
        CHECK_NEAR(sums[1] + new_sums[k], model_sum(&model, mutant, 60), tolerance);
        CHECK_NEAR(norms[1] + new_norms[k], gapped(&kernel, mutant, 60, mutant, 60), 1e-12);
    }
    return WM_OK;
}

static double weighted_degree(int degree, const uint8_t *x, const uint8_t *z, int64_t length) {
    double sum = 0;
    for (int64_t i = 0; i < length; i++) {
        for (int k = 0; k < degree && i + k < length; k++) {
            if (x[i + k] != z[i + k] || x[i + k] == WM_UNKNOWN_BASE) break;
            sum += degree - k;
        }
    }
    return sum;
}

wm_status check_degree(const dataset *data, int variant, const wm_control *control) {
    enum { LEFT = 5 };
    static const int degrees[DEGREE_VARIANTS] = {1, 6, WM_LONGEST_WORD};
    /* A step of 7 lines the repeats up, which makes long matches. */
    const int degree = degrees[variant];
    const int64_t n = data->n, length = data->d + 1, step = 7;
    const uint8_t *bases = draw_bases((n - 1) * step + length);
    const wm_windows windows = {bases, n, length, step};
    double *gram = keep(LEFT * n, 8), *sums = keep(n, 8);

    wm_source *source;
    wm_status status = wm_degree_source(degree, &windows, control, &source);
    if (!status)
        status = wm_source_block(source, data->all, LEFT, data->all, n, true, control, gram);
    wm_source_free(source);
    if (!status) status = wm_degree_sums(degree, &windows, data->signs, &windows, control, sums);
    if (status) return status;

    for (int64_t i = 0; i < LEFT; i++) {
        const uint8_t *x = bases + i * step;
        const double root = sqrt(weighted_degree(degree, x, x, length));
        double sum = 0;
        for (int64_t j = 0; j < n; j++) {
            const uint8_t *z = bases + j * step;
            const double roots = root * sqrt(weighted_degree(degree, z, z, length));
            const double value = weighted_degree(degree, x, z, length) / roots;
            CHECK_NEAR(gram[i * n + j], value, 1e-13);
            sum += data->signs[j] * value;
        }
        CHECK_NEAR(sums[i], sum, 1e-10);
    }
    return WM_OK;
}
