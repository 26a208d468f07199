#include "sequence/scores.h"

#include "base/spans.h"

WM_INLINE void look_up(const void *values, bool float64, bool both_strands, const wm_piece *piece,
                       double *scores) {
    for (int64_t i = 0; i < piece->n; i++) {
        double score = wm_real_get(values, (int64_t)piece->forward[i], float64);
        if (both_strands) score += wm_real_get(values, (int64_t)piece->reverse[i], float64);
        scores[i] = piece->weights[i] * score;
    }
}

static bool compare(const wm_word_model *model, wm_stretch stretch, wm_worker *worker,
                    double *scores) {
    const wm_gapped_kernel *kernel = &model->kernel;
    wm_word_list words, vector;
    if (!wm_list_words(&words, kernel, stretch, worker, WM_SCRATCH_ROWS)) return false;
    WM_ZERO(scores, stretch.n);
    for (int64_t row = 0, n_searches = 0; row < model->vectors.n; row++) {
        if (model->coef[row] == 0) continue;
        const wm_stretch own = wm_words_of(kernel, &model->vectors, row);
        if (!wm_list_words(&vector, kernel, own, worker, WM_SCRATCH_LOOKUP)) return false;
        for (int64_t v = 0; v < vector.n; v++) {
            if (wm_stopped_at(n_searches++, worker)) return false;
            const double coef = model->coef[row] * vector.weights[v];
            const int64_t n = wm_find_near(&words, 0, words.n, &vector, v);
            for (int64_t k = 0; k < n; k++) scores[words.found[k]] += coef * words.similarities[k];
        }
    }
    for (int64_t i = 0; i < stretch.n; i++) scores[i] *= words.weights[i];
    return true;
}

bool wm_score_words(const wm_word_model *model, wm_stretch stretch, wm_worker *worker,
                    double *scores) {
    const void *values = model->table.values;
    if (!values) return compare(model, stretch, worker, scores);
    const bool both_strands = model->kernel.both_strands;
    wm_piece piece;
    for (int64_t first = 0; first < stretch.n; first += WM_PIECE) {
        wm_read_piece(&model->kernel, stretch, first, &piece);
        if (model->table.float64) look_up(values, true, both_strands, &piece, scores + first);
        else look_up(values, false, both_strands, &piece, scores + first);
    }
    return true;
}

double wm_sum_scores(const wm_word_model *model, wm_stretch stretch, wm_worker *worker) {
    double scores[WM_PIECE],
        sums[4] = {0}; /* four, so that an addition need not wait for the last */
    for (int64_t first = 0; first < stretch.n; first += WM_PIECE) {
        const wm_stretch part = wm_part_of(stretch, first, WM_PIECE);
        if (wm_stopped_at(first / WM_PIECE, worker)) break;
        if (!wm_score_words(model, part, worker, scores)) break;
        for (int64_t i = 0; i < part.n; i++) sums[i % 4] += scores[i];
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

double wm_score_cycles(const wm_word_model *model) {
    if (model->table.values) return 2 * WM_LOOKUP_CYCLES;
    return 2 * WM_COMPARISON_CYCLES * wm_mean_length(&model->vectors) * (double)model->vectors.n;
}

typedef struct {
    const wm_word_model *model;
    const wm_sequences *sequences;
    const int64_t *rows;
    double *sums;
} summing;

static void sum_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    const summing *s = context;
    for (int64_t k = begin; k < end; k++) {
        const wm_stretch words = wm_words_of(&s->model->kernel, s->sequences, s->rows[k]);
        s->sums[k] = wm_sum_scores(s->model, words, worker);
    }
}

wm_status wm_sum_words(const wm_word_model *model, const wm_sequences *sequences,
                       const int64_t *rows, int64_t n, const wm_control *control, double *sums) {
    summing s = {model, sequences, rows, sums};
    const double cycles = wm_mean_length(sequences) * wm_score_cycles(model);
    return wm_run_spans(control, n, 1, cycles, sum_span, &s);
}
