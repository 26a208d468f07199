/* Gapped k-mer kernels by direct comparison of every pair of words. Ghandi, Lee, Mohammad-Noori and
 * Beer, "Enhanced regulatory sequence prediction using gapped k-mer features", 2014; and Lee,
 * "LS-GKM: a new gkm-SVM for large-scale datasets", 2016. */
#include "base/spans.h"
#include "sequence/source.h"
#include "sequence/words.h"

typedef struct {
    const wm_gapped_kernel *kernel;
    const wm_sequences *sequences;
    const int64_t *rows;
    double *norms;
} norming;

static void find_norms(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    const norming *s = context;
    for (int64_t k = begin; k < end; k++) {
        const wm_stretch own = wm_words_of(s->kernel, s->sequences, s->rows[k]);
        wm_word_list words;
        if (!wm_list_words(&words, s->kernel, own, worker, WM_SCRATCH_ROWS)) return;
        double norm = 0;
        for (int64_t i = 0; i < words.n && !wm_stopped_at(i, worker); i++) {
            const int64_t n = wm_find_near(&words, 0, i + 1, &words, i);
            double sum = 0;
            for (int64_t hit = 0; hit < n; hit++) {
                const int64_t j = words.found[hit];
                sum += (j < i ? 2 : 1) * words.weights[j] * words.similarities[hit];
            }
            norm += words.weights[i] * sum;
        }
        s->norms[k] = norm;
    }
}

wm_status wm_gapped_norms(const wm_gapped_kernel *kernel, const wm_sequences *sequences,
                          const int64_t *rows, int64_t n, const wm_control *control,
                          double *norms) {
    norming s = {kernel, sequences, rows, norms};
    const double length = wm_mean_length(sequences);
    return wm_run_spans(control, n, 1, WM_COMPARISON_CYCLES * length * length, find_norms, &s);
}

typedef struct {
    wm_gapped_kernel kernel;
    wm_sequences sequences;
    const double *scales;
} gapped;

static bool list_row(const gapped *g, int64_t row, wm_worker *worker, wm_scratch_use use,
                     wm_word_list *list) {
    const wm_stretch words = wm_words_of(&g->kernel, &g->sequences, row);
    return wm_list_words(list, &g->kernel, words, worker, use) && !wm_stopped(worker);
}

static const void *compare(const wm_sweep *s, int64_t first, int64_t n_rows, wm_worker *worker) {
    const gapped *g = s->ops->state;
    double *out = wm_scratch(worker, WM_SCRATCH_BLOCK, n_rows * s->stride * 8);
    if (!out) return NULL;
    WM_ZERO(out, n_rows * s->stride);
    for (int64_t r = 0; r < n_rows; r++) {
        const int64_t row = s->request->rows[first + r];
        wm_word_list x, z;
        if (!list_row(g, row, worker, WM_SCRATCH_ROWS, &x)) return NULL;
        for (int64_t c = 0; c < s->n_columns; c++) {
            const int64_t column = s->request->columns[s->column + c];
            if (!list_row(g, column, worker, WM_SCRATCH_LOOKUP, &z)) return NULL;
            double sum = 0;
            for (int64_t i = 0; i < x.n && !wm_stopped_at(i, worker); i++) {
                sum += x.weights[i] * wm_sum_near(&z, 0, z.n, &x, i);
            }
            out[r * s->stride + c] = sum * (g->scales[row] * g->scales[column]);
        }
    }
    return wm_stopped(worker) ? NULL : out;
}

wm_status wm_gapped_source(const wm_gapped_kernel *kernel, const wm_sequences *sequences,
                           const double *scales, wm_source **out) {
    const gapped state = {*kernel, *sequences, scales};
    const double length = wm_mean_length(sequences);
    const wm_source_ops ops = {NULL,
                               compare,
                               NULL,
                               2 * WM_COMPARISON_CYCLES * length * length,
                               WM_SEQUENCE_BLOCK_ROWS,
                               WM_SEQUENCE_PANEL_ROWS};
    *out = wm_sequence_source(sequences->n, &state, sizeof state, ops);
    return *out ? WM_OK : WM_NO_MEMORY;
}
