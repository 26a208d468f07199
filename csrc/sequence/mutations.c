/* What each substitution does to a gapped k-mer model's sum and norm. It changes only the words
 * that hold the base, so only those are scored and compared again. */
#include "base/spans.h"
#include "sequence/scores.h"

typedef struct {
    const wm_word_model *model;
    wm_stretch whole;
    double *sums, *norms;
} mutagenesis;

/* The part of the norm that a stretch's words take part in, if they stand in for the list's. */
static double norm_part(const wm_word_list *all, wm_stretch stretch, wm_worker *worker) {
    wm_word_list own;
    if (!wm_list_words(&own, all->kernel, stretch, worker, WM_SCRATCH_ROWS)) return 0;
    double part = 0;
    for (int64_t i = 0; i < own.n; i++) {
        const double outside = wm_sum_near(all, 0, stretch.first, &own, i) +
                               wm_sum_near(all, stretch.first + own.n, all->n, &own, i);
        part += own.weights[i] * (2 * outside + wm_sum_near(&own, 0, own.n, &own, i));
    }
    return part;
}

static void mutate_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    const mutagenesis *m = context;
    const int length = m->model->kernel.word_length;
    wm_word_list all;
    if (!wm_list_words(&all, &m->model->kernel, m->whole, worker, WM_SCRATCH_BLOCK)) return;
    for (int64_t place = begin; place < end; place++) {
        const int64_t first = wm_max(place - length + 1, 0);
        wm_stretch stretch = wm_part_of(m->whole, first, place - first + 1);
        const double sum = wm_sum_scores(m->model, stretch, worker);
        const double norm = norm_part(&all, stretch, worker);
        uint8_t bases[2 * WM_LONGEST_WORD];
        stretch.bases = WM_COPY(bases, stretch.bases, stretch.n + length - 1);
        for (uint8_t base = 0; base < 4; base++) {
            const bool same = base == m->whole.bases[place];
            bases[place - first] = base;
            m->sums[4 * place + base] = same ? 0 : wm_sum_scores(m->model, stretch, worker) - sum;
            m->norms[4 * place + base] = same ? 0 : norm_part(&all, stretch, worker) - norm;
        }
    }
}

wm_status wm_gapped_mutations(const wm_word_model *model, const uint8_t *bases, int64_t length,
                              const wm_control *control, double *sums, double *norms) {
    mutagenesis m = {model, wm_all_words(&model->kernel, bases, length), sums, norms};
    const double each_word = wm_score_cycles(model) + 2 * WM_COMPARISON_CYCLES * (double)length;
    /* Each span lists the whole sequence, which costs about as much as one place does. */
    return wm_run_spans(control, length, 8, 4 * model->kernel.word_length * each_word, mutate_span,
                        &m);
}
