/* Finding a row's class without all of its one-vs-one decisions.
 *
 * A class that wins each of its own pairs has won the vote, and those pairs use only a fraction of
 * the support vectors. So a few vectors, the probes, name a candidate class. If that loses a pair,
 * the class that beat it by most is the next candidate. Park and Fuernkranz, "Efficient Pairwise
 * Classification", 2007, rests on the same fact.
 *
 * Rows with the same candidate are packed in a panel, and the vectors it needs are streamed past.
 */
#include <stdlib.h>

#include "base/select.h"
#include "predict/predictor.h"
#include "predict/tuning.h"

#define UNSETTLED (-1)

/* A panel of rows that have the same candidate. */
typedef struct {
    int64_t candidate, n_rows;
    const int64_t *rows;
    double cycles;
} batch;

/* The vectors and the non-zero coefficients that a class's pairs use. */
typedef struct {
    double vectors, terms;
} usage;

typedef struct {
    const wm_predictor *predictor;
    const wm_expansion *model;
    wm_row_store rows;
    int32_t *candidates, *winners; /* by row */
    usage *usages;                 /* by class */
    int64_t *list, *starts;        /* the rows grouped by candidate */
    bool *probes;                  /* by vector: whether it is a probe */
    int64_t widest;
    batch *batches;
    wm_panel *panels; /* by worker */
    double cycles_spent;
} early_vote;

/* Vectors wait here until there are enough to stream. */
typedef struct {
    int64_t n, vectors[WM_MOST_STAGED], classes[WM_MOST_STAGED];
} queue;

static int64_t class_begin(const wm_expansion *model, int64_t c) {
    return c ? model->class_ends[c - 1] : 0;
}

static double coefficient(const wm_expansion *model, int64_t vector, int64_t own, int64_t other) {
    return model->coef[vector * model->n_outputs + other - (other > own)];
}

static bool takes_part(const early_vote *c, int64_t vector, int64_t own, int64_t candidate) {
    if (candidate == UNSETTLED) return c->probes[vector];
    return own == candidate || coefficient(c->model, vector, own, candidate) != 0;
}

/* scores[class][lane] is the candidate's lead over that class, less the intercept. With no
 * candidate it is the class's largest kernel value. */
typedef struct {
    const early_vote *early_vote;
    int64_t candidate;
    const wm_panel *panel;
    double *scores;
} tally;

static void count_vector(const tally *t, int64_t vector, int64_t own, const void *values) {
    const wm_expansion *model = t->early_vote->model;
    const bool float64 = t->early_vote->predictor->plan.float64;
    const int64_t width = t->panel->width, candidate = t->candidate;
    if (candidate == UNSETTLED) {
        double *nearest = t->scores + own * width;
        for (int64_t r = 0; r < width; r++) {
            nearest[r] = wm_fmax(wm_real_get(values, r, float64), nearest[r]);
        }
        return;
    }
    const int64_t end = own == candidate ? model->n_classes : own + 1;
    for (int64_t rival = own == candidate ? 0 : own; rival < end; rival++) {
        if (rival == candidate) continue;
        const double c = coefficient(model, vector, own, own == candidate ? rival : candidate);
        if (c == 0) continue;
        wm_add_reals(t->scores + rival * width, candidate < rival ? c : -c, values, float64, width);
    }
}

static bool drain(queue *waiting, const tally *t, wm_worker *worker) {
    const wm_predictor *p = t->early_vote->predictor;
    const int64_t n = waiting->n;
    waiting->n = 0;
    wm_staged staged;
    if (wm_stopped(worker)) return false;
    if (!wm_stage(&staged, &p->plan, &p->store, waiting->vectors, n, worker)) return false;
    const void *block = wm_kernel_values(&staged, t->panel, &p->plan, worker);
    for (int64_t i = 0; block && i < n; i++) {
        count_vector(t, waiting->vectors[i], waiting->classes[i],
                     wm_real_at(block, i * t->panel->width, p->plan.float64));
    }
    return block != NULL;
}

static bool count_vectors(const tally *t, wm_worker *worker) {
    const wm_expansion *model = t->early_vote->model;
    const int64_t staged_rows = t->early_vote->predictor->plan.staged_rows;
    queue waiting = {0};
    for (int64_t c = 0; c < model->n_classes; c++) {
        for (int64_t v = class_begin(model, c); v < model->class_ends[c]; v++) {
            waiting.vectors[waiting.n] = v;
            waiting.classes[waiting.n] = c;
            waiting.n += takes_part(t->early_vote, v, c, t->candidate);
            if (waiting.n == staged_rows && !drain(&waiting, t, worker)) return false;
        }
    }
    return waiting.n == 0 || drain(&waiting, t, worker);
}

static int32_t first_candidate(const tally *t, int64_t lane) {
    const wm_predictor *p = t->early_vote->predictor;
    const double half = wm_real_get(t->panel->halves, lane, p->plan.float64);
    if (!wm_predictor_trusts(p, half)) return UNSETTLED;
    const double *scores = t->scores + lane;
    int32_t best = 0;
    for (int32_t c = 1; c < p->expansion.n_classes; c++) {
        if (scores[c * t->panel->width] > scores[best * t->panel->width]) best = c;
    }
    return best;
}

/* The candidate if it won all its pairs, or else the class that beat it by most, if any clearly
 * did. */
static int32_t judge(const tally *t, int64_t lane) {
    const wm_predictor *p = t->early_vote->predictor;
    const double half = wm_real_get(t->panel->halves, lane, p->plan.float64);
    const double error = wm_decision_error(p, half, p->plan.n_cols);
    int32_t verdict = (int32_t)t->candidate;
    bool close = false;
    double worst = 0;
    for (int32_t rival = 0; rival < p->expansion.n_classes; rival++) {
        if (rival == t->candidate) continue;
        const int64_t pair = wm_pair_of(&p->expansion, t->candidate, rival);
        const double intercept = p->expansion.intercepts[pair] * (t->candidate < rival ? 1 : -1);
        const double lead = t->scores[rival * t->panel->width + lane] + intercept;
        if (!(fabs(lead) > error * p->weights[pair])) close = true;
        else if (lead < worst) worst = lead, verdict = rival;
    }
    return close && verdict == t->candidate ? UNSETTLED : verdict;
}

static void run_batch(void *context, int64_t index, wm_worker *worker) {
    const early_vote *c = context;
    const batch *h = &c->batches[index];
    wm_panel *panel = &c->panels[wm_worker_index(worker)];
    if (!wm_pack(panel, &c->predictor->plan, &c->rows, h->rows, h->n_rows, worker)) return;
    const int64_t n_scores = c->model->n_classes * panel->width;
    double *scores = wm_scratch(worker, WM_SCRATCH_SUMS, n_scores * 8);
    if (!scores) return;
    WM_ZERO(scores, n_scores);
    const tally t = {c, h->candidate, panel, scores};
    if (!count_vectors(&t, worker)) return;
    for (int64_t r = 0; r < h->n_rows; r++) {
        const int32_t next = h->candidate == UNSETTLED ? first_candidate(&t, r) : judge(&t, r);
        if (next == h->candidate) c->winners[h->rows[r]] = next;
        else c->candidates[h->rows[r]] = next;
    }
}

static double batch_cycles(const early_vote *c, usage needs, int64_t n_rows) {
    const wm_matrix *vectors = &c->model->vectors;
    const double width = (double)wm_round_up(n_rows, WM_PAD);
    return needs.vectors * (2 * wm_row_cycles(vectors) + width * c->predictor->plan.cycles) +
           needs.terms * (20 + width * WM_TERM_CYCLES) + 5 * (double)vectors->n_rows +
           width * WM_ROW_CYCLES;
}

static bool pays(const early_vote *c, usage needs, int64_t n_rows) {
    const double in_full = (double)n_rows * wm_prediction_cycles(c->predictor);
    return batch_cycles(c, needs, wm_min(n_rows, c->widest)) *
               (double)wm_ceil_div(n_rows, c->widest) <
           WM_MOST_TRY_COST * in_full;
}

/* Cuts the rows into even panels. Returns the new number of batches. */
static int64_t add_batches(early_vote *c, int64_t n_batches, batch all, usage needs) {
    const int64_t each =
        wm_round_up(wm_ceil_div(all.n_rows, wm_ceil_div(all.n_rows, c->widest)), WM_PAD);
    for (int64_t first = 0; first < all.n_rows; first += each) {
        const int64_t n = wm_min(each, all.n_rows - first);
        c->batches[n_batches++] =
            (batch){all.candidate, n, all.rows + first, batch_cycles(c, needs, n)};
    }
    return n_batches;
}

/* Groups the rows that have a candidate, and clears it. Returns the number of batches. */
static int64_t group_rows(early_vote *c) {
    const int64_t n = c->rows.X.n_rows, n_classes = c->model->n_classes;
    int64_t *starts = c->starts, n_batches = 0;
    WM_ZERO(starts, n_classes + 2);
    for (int64_t i = 0; i < n; i++) starts[c->candidates[i] + 2] += c->candidates[i] != UNSETTLED;
    for (int64_t k = 2; k <= n_classes; k++) starts[k] += starts[k - 1];
    for (int64_t i = 0; i < n; i++) {
        if (c->candidates[i] != UNSETTLED) c->list[starts[c->candidates[i] + 1]++] = i;
        c->candidates[i] = UNSETTLED;
    }
    for (int64_t k = 0; k < n_classes; k++) {
        const batch all = {k, starts[k + 1] - starts[k], c->list + starts[k], 0};
        if (pays(c, c->usages[k], all.n_rows))
            n_batches = add_batches(c, n_batches, all, c->usages[k]);
    }
    return n_batches;
}

static int by_falling_cost(const void *a, const void *b) {
    const batch *first = a, *second = b;
    return (first->cycles < second->cycles) - (first->cycles > second->cycles);
}

static wm_status run_batches(early_vote *c, int64_t n_batches, const wm_control *control) {
    double cycles = 0;
    for (int64_t i = 0; i < n_batches; i++) cycles += c->batches[i].cycles;
    c->cycles_spent += cycles;
    qsort(c->batches, (size_t)n_batches, sizeof(batch), by_falling_cost);
    const wm_control limited = wm_control_for(control, cycles);
    return wm_run_tasks(&limited, limited.threads, n_batches, run_batch, c);
}

static bool wasteful(const early_vote *c) {
    const int64_t n = c->rows.X.n_rows;
    double settled = 0;
    for (int64_t i = 0; i < n; i++) settled += c->winners[i] != UNSETTLED;
    return c->cycles_spent / wm_prediction_cycles(c->predictor) - settled >
           WM_MOST_WASTE * (double)n;
}

/* Fills in each class's usage, and returns their mean. */
static usage measure_usages(early_vote *c) {
    const wm_expansion *model = c->model;
    usage mean = {0, 0};
    for (int64_t own = 0; own < model->n_classes; own++) {
        for (int64_t v = class_begin(model, own); v < model->class_ends[own]; v++) {
            double terms = 0;
            for (int64_t other = 0; other < model->n_classes; other++) {
                const double used = other != own && coefficient(model, v, own, other) != 0;
                c->usages[other].vectors += used;
                c->usages[other].terms += used;
                terms += used;
            }
            c->usages[own].vectors += 1;
            c->usages[own].terms += terms;
            mean.vectors += (1 + terms) / (double)model->n_classes;
            mean.terms += 2 * terms / (double)model->n_classes;
        }
    }
    return mean;
}

/* The vectors with the smallest coefficients are the most typical of their class. */
static void choose_probes(early_vote *c, wm_keyed *keyed) {
    const wm_expansion *model = c->model;
    const int64_t each =
        wm_ceil_div(model->vectors.n_rows, WM_VECTORS_PER_PROBE * model->n_classes);
    for (int64_t own = 0; own < model->n_classes; own++) {
        int64_t n = 0;
        for (int64_t v = class_begin(model, own); v < model->class_ends[own]; v++) {
            const double *coef = model->coef + v * model->n_outputs;
            keyed[n++] = (wm_keyed){-wm_dot(coef, coef, model->n_outputs), .index = v};
        }
        wm_select_largest(keyed, n, each);
        for (int64_t i = 0; i < wm_min(each, n); i++) c->probes[keyed[i].index] = true;
    }
}

static wm_status vote_early(early_vote *c, const wm_control *control, wm_arena *arena) {
    const int64_t n = c->rows.X.n_rows, n_classes = c->model->n_classes;
    c->usages = WM_ZEROS(arena, usage, n_classes);
    if (!c->usages) return WM_NO_MEMORY;
    if (!pays(c, measure_usages(c), n / n_classes)) return WM_OK;
    c->candidates = WM_NEW(arena, int32_t, n);
    c->starts = WM_NEW(arena, int64_t, n_classes + 2);
    c->batches = WM_NEW(arena, batch, n / c->widest + n_classes);
    c->panels = WM_ZEROS(arena, wm_panel, control->threads);
    c->probes = WM_ZEROS(arena, bool, c->model->vectors.n_rows);
    wm_keyed *keyed = WM_NEW(arena, wm_keyed, c->model->vectors.n_rows);
    if (arena->failed) return WM_NO_MEMORY;
    choose_probes(c, keyed);

    for (int64_t i = 0; i < n; i++) c->list[i] = i, c->candidates[i] = UNSETTLED;
    const double probes = (double)c->model->vectors.n_rows / WM_VECTORS_PER_PROBE;
    int64_t n_batches =
        add_batches(c, 0, (batch){UNSETTLED, n, c->list, 0}, (usage){probes, probes});
    wm_status status = WM_OK;
    for (int round = 0; status == WM_OK && n_batches && round <= WM_MOST_ROUNDS; round++) {
        status = run_batches(c, n_batches, control);
        n_batches = round && wasteful(c) ? 0 : group_rows(c);
    }
    for (int i = 0; i < control->threads; i++) wm_panel_free(&c->panels[i]);
    return status;
}

wm_status wm_find_winners(const wm_predictor *predictor, const wm_matrix *X,
                          const wm_control *control, int32_t *winners) {
    const wm_expansion *model = &predictor->expansion;
    for (int64_t i = 0; i < X->n_rows; i++) winners[i] = UNSETTLED;
    if (!predictor->weights || (model->n_classes == 1 && model->n_outputs > 1)) return WM_OK;
    early_vote c = {predictor, model, {.X = *X}, .winners = winners};
    const int64_t per_thread = wm_round_up(wm_ceil_div(X->n_rows, 2 * control->threads), WM_PAD);
    c.widest = wm_min(per_thread, predictor->plan.panel_rows);
    wm_arena arena = {0};
    c.list = WM_NEW(&arena, int64_t, X->n_rows);
    wm_status status = c.list ? WM_OK : WM_NO_MEMORY;
    /* Probes name the nearest class, which needs a kernel of distances. */
    if (status == WM_OK && wm_traits_of(&model->kernel, 0).reduction == WM_DISTANCE &&
        model->n_classes > 2 && X->n_rows >= WM_PAD * model->n_classes && !predictor->plan.sparse)
        status = vote_early(&c, control, &arena);
    if (status == WM_OK && !predictor->plan.float64) {
        int64_t n = 0;
        for (int64_t i = 0; i < X->n_rows; i++) {
            if (winners[i] == UNSETTLED) c.list[n++] = i;
        }
        status = wm_predict_rows(predictor, X, c.list, n, control, NULL, winners);
    }
    wm_arena_free(&arena);
    return status;
}
