/* A gapped k-mer model's value for each window along a sequence.
 *
 * Each word is scored once, and compared once with the words that share a window with it. A score,
 * or the similarity of a pair, is then added to every window that holds it. Where all positions
 * weigh the same, that is a mark at the first such window and another after the last, summed at the
 * end. */
#include "base/spans.h"
#include "sequence/scores.h"

typedef struct {
    const wm_word_model *model;
    const wm_windows *windows;
    int64_t words;   /* in a window */
    double *weights; /* p of each of them, from the last; NULL if all are the same */
    double *values;
} scan;

/* Adds a term of words j <= i to each of n windows that holds both. A pair has the p of each. */
static void add_term(const scan *s, int64_t n, int64_t j, int64_t i, bool pair, double term,
                     double *totals) {
    const int64_t step = s->windows->step, earliest = wm_max(i - s->words + 1, 0);
    const int64_t first = step == 1 ? earliest : wm_ceil_div(earliest, step);
    const int64_t end = wm_min((step == 1 ? j : j / step) + 1, n);
    if (first >= end) return;
    if (!s->weights) {
        totals[first] += term;
        totals[end] -= term;
        return;
    }
    const double *of_i = s->weights + (first * step + s->words - 1 - i), *of_j = of_i + (i - j);
    for (int64_t w = 0; w < end - first; w++) {
        totals[first + w] += term * of_i[w * step] * (pair ? of_j[w * step] : 1);
    }
}

static void scan_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    const scan *s = context;
    const int64_t step = s->windows->step, n = end - begin, n_words = (n - 1) * step + s->words;
    /* A word has another p in each window, so it is scored with none. */
    const wm_stretch stretch = {s->windows->bases + begin * step, 0, n_words, .total = 0};
    double *sums = wm_scratch(worker, WM_SCRATCH_SUMS, (2 * (n + 1) + n_words) * 8);
    if (!sums) return;
    double *norms = sums + n + 1, *scores = norms + n + 1;
    wm_word_list words;
    if (!wm_score_words(s->model, stretch, worker, scores)) return;
    if (!wm_list_words(&words, &s->model->kernel, stretch, worker, WM_SCRATCH_ROWS)) return;
    WM_ZERO(sums, 2 * (n + 1));
    for (int64_t i = 0; i < n_words; i++) {
        if (wm_stopped_at(i, worker)) return;
        add_term(s, n, i, i, false, scores[i], sums);
        const int64_t n_near = wm_find_near(&words, wm_max(i - s->words + 1, 0), i + 1, &words, i);
        for (int64_t hit = 0; hit < n_near; hit++) {
            const int64_t j = words.found[hit];
            const double term = (j < i ? 2 : 1) * words.weights[j] * words.similarities[hit];
            add_term(s, n, j, i, true, term, norms);
        }
    }
    for (int64_t w = 0, known = 0; w < n; w++) {
        if (!s->weights && w > 0) sums[w] += sums[w - 1], norms[w] += norms[w - 1];
        /* Running sums do not return to exactly 0, so look for the window's first known word. */
        for (known = wm_max(known, w * step); known < n_words && !words.weights[known];) known++;
        s->values[begin + w] = known < w * step + s->words ? sums[w] / sqrt(norms[w]) : NAN;
    }
}

wm_status wm_gapped_scan(const wm_word_model *model, const wm_windows *windows,
                         const wm_control *control, double *values) {
    const wm_gapped_kernel *kernel = &model->kernel;
    scan s = {model, windows, windows->length - kernel->word_length + 1, .values = values};
    wm_arena arena = {0};
    if (kernel->n_profile > 1) {
        s.weights = WM_NEW(&arena, double, s.words);
        if (arena.failed) return WM_NO_MEMORY;
        for (int64_t i = 0; i < s.words; i++) {
            s.weights[s.words - 1 - i] = wm_position_weight(kernel, i, s.words);
        }
    }
    /* Windows that do not overlap share nothing, and the bases between them need no work. */
    const int64_t step = windows->step;
    const int64_t unit = step >= s.words ? 1 : wm_max(WM_SCAN_BASES, 4 * s.words) / step;
    const double cycles = (double)step * (wm_score_cycles(model) + (double)s.words);
    const wm_status status = wm_run_spans(control, windows->n, unit, cycles, scan_span, &s);
    wm_arena_free(&arena);
    return status;
}
