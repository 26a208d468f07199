/* Finding a row's class without all of its one-vs-one decisions.
 *
 * A class that wins each of its own pairs has won the vote, and those pairs use only a fraction of
 * the support vectors. So a sample of the vectors nominates a class, and a nominee that loses hands
 * over to the class that beat it worst. Park and Fuernkranz, "Efficient Pairwise Classification",
 * 2007, rests on the same fact.
 *
 * Rows with the same nominee are packed in a panel, and the vectors it needs are streamed past. */
#include <stdlib.h>

#include "base/select.h"
#include "kernel/predictor.h"

#define MOST_ROUNDS 5
#define VECTORS_PER_SCOUT 24
/* A nominee often loses, so trying one must cost well below all the sums. */
#define DEAREST_TRY 0.7
/* Where classes overlap, nominees keep losing. Give up after wasting this share of all the sums. */
#define MOST_WASTE 0.25
/* A win counts by this many units in the last place of every term, as wm_predict rounds them in
 * another order. */
#define CLEAR_BY 32
#define TERM_CYCLES 0.3
/* To sort, pack and judge a row, and to gather it if it stays unsettled. */
#define ROW_CYCLES 2000
#define UNSETTLED (-1)

/* A panel of rows that have the same nominee. */
typedef struct {
    int64_t nominee, n_rows;
    const int64_t *rows;
    double cycles;
} heat;

/* What a class's pairs use. */
typedef struct {
    double vectors, terms;
} demand;

typedef struct {
    const wm_predictor *predictor;
    const wm_expansion *model;
    wm_row_store rows;
    int32_t *nominees, *winners; /* by row */
    demand *demands;             /* by class */
    int64_t *list, *starts;      /* the rows grouped by nominee */
    bool *scouts;                /* by vector: whether it helps to nominate */
    int64_t widest;
    heat *heats;
    wm_panel *panels; /* by lane */
    double cycles_spent;
} contest;

/* Vectors wait here until there are enough to stream. */
typedef struct {
    int64_t n, vectors[WM_BATCH_ROWS], classes[WM_BATCH_ROWS];
} queue;

static int64_t class_begin(const wm_expansion *model, int64_t c) {
    return c ? model->class_ends[c - 1] : 0;
}

static double coefficient(const wm_expansion *model, int64_t vector, int64_t own, int64_t other) {
    return model->coef[vector * model->n_outputs + other - (other > own)];
}

/* The intercept of a pair, signed so that more favours `own`. */
static double head_start(const wm_expansion *model, int64_t own, int64_t other) {
    const int64_t low = wm_min(own, other), high = wm_max(own, other);
    const double intercept =
        model->intercepts[low * (2 * model->n_classes - low - 3) / 2 + high - 1];
    return own < other ? intercept : -intercept;
}

static bool takes_part(const contest *c, int64_t vector, int64_t own, int64_t nominee) {
    if (nominee == UNSETTLED) return c->scouts[vector];
    return own == nominee || coefficient(c->model, vector, own, nominee) != 0;
}

/* scores[class][lane] is the nominee's lead over that class, less the intercept. With no nominee it
 * is the class's largest kernel value. sizes[class] sums the sizes of the lead's coefficients. */
typedef struct {
    const contest *contest;
    int64_t nominee;
    const wm_panel *panel;
    double *scores, *sizes;
} tally;

static void count_vector(const tally *t, int64_t vector, int64_t own, const void *values) {
    const wm_expansion *model = t->contest->model;
    const bool float64 = t->contest->predictor->recipe.float64;
    const int64_t width = t->panel->width, nominee = t->nominee;
    if (nominee == UNSETTLED) {
        double *nearest = t->scores + own * width;
        for (int64_t r = 0; r < width; r++) {
            nearest[r] = wm_fmax(wm_real_get(values, r, float64), nearest[r]);
        }
        return;
    }
    const int64_t end = own == nominee ? model->n_classes : own + 1;
    for (int64_t rival = own == nominee ? 0 : own; rival < end; rival++) {
        if (rival == nominee) continue;
        const double c = coefficient(model, vector, own, own == nominee ? rival : nominee);
        if (c == 0) continue;
        wm_add_reals(t->scores + rival * width, nominee < rival ? c : -c, values, float64, width);
        t->sizes[rival] += fabs(c);
    }
}

static bool drain(queue *waiting, const tally *t, wm_worker *worker) {
    const wm_predictor *p = t->contest->predictor;
    const int64_t n = waiting->n;
    waiting->n = 0;
    wm_batch batch;
    if (wm_stopped(worker)) return false;
    if (!wm_stage(&batch, &p->recipe, &p->store, waiting->vectors, n, worker)) return false;
    const void *block = wm_kernel_values(&batch, t->panel, &p->recipe, worker);
    for (int64_t i = 0; block && i < n; i++) {
        count_vector(t, waiting->vectors[i], waiting->classes[i],
                     wm_real_at(block, i * t->panel->width, p->recipe.float64));
    }
    return block != NULL;
}

static bool count_vectors(const tally *t, wm_worker *worker) {
    const wm_expansion *model = t->contest->model;
    const int64_t batch_rows = t->contest->predictor->recipe.batch_rows;
    queue waiting = {0};
    for (int64_t c = 0; c < model->n_classes; c++) {
        for (int64_t v = class_begin(model, c); v < model->class_ends[c]; v++) {
            waiting.vectors[waiting.n] = v;
            waiting.classes[waiting.n] = c;
            waiting.n += takes_part(t->contest, v, c, t->nominee);
            if (waiting.n == batch_rows && !drain(&waiting, t, worker)) return false;
        }
    }
    return waiting.n == 0 || drain(&waiting, t, worker);
}

static int32_t nominate(const tally *t, int64_t lane) {
    const wm_predictor *p = t->contest->predictor;
    const double half = wm_real_get(t->panel->halves, lane, p->recipe.float64);
    if (!wm_predictor_trusts(p, half)) return UNSETTLED;
    const double *scores = t->scores + lane;
    int32_t best = 0;
    for (int32_t c = 1; c < p->expansion.n_classes; c++) {
        if (scores[c * t->panel->width] > scores[best * t->panel->width]) best = c;
    }
    return best;
}

/* The nominee if it won all its pairs, or else the class that beat it worst, if any clearly did. */
static int32_t judge(const tally *t, int64_t lane) {
    const wm_predictor *p = t->contest->predictor;
    const double unit = CLEAR_BY * (p->recipe.float64 ? DBL_EPSILON : FLT_EPSILON);
    int32_t verdict = (int32_t)t->nominee;
    bool close = false;
    double worst = 0;
    for (int32_t rival = 0; rival < p->expansion.n_classes; rival++) {
        if (rival == t->nominee) continue;
        const double lead = t->scores[rival * t->panel->width + lane] +
                            head_start(&p->expansion, t->nominee, rival);
        if (!(fabs(lead) > unit * t->sizes[rival])) close = true;
        else if (lead < worst) worst = lead, verdict = rival;
    }
    return close && verdict == t->nominee ? UNSETTLED : verdict;
}

static void run_heat(void *context, int64_t index, wm_worker *worker) {
    const contest *c = context;
    const heat *h = &c->heats[index];
    wm_panel *panel = &c->panels[wm_lane(worker)];
    if (!wm_pack(panel, &c->predictor->recipe, &c->rows, h->rows, h->n_rows, worker)) return;
    const int64_t n_scores = c->model->n_classes * panel->width;
    double *scores = wm_scratch(worker, WM_SCRATCH_SUMS, (n_scores + c->model->n_classes) * 8);
    if (!scores) return;
    WM_ZERO(scores, n_scores + c->model->n_classes);
    const tally t = {c, h->nominee, panel, scores, scores + n_scores};
    if (!count_vectors(&t, worker)) return;
    for (int64_t r = 0; r < h->n_rows; r++) {
        const int32_t next = h->nominee == UNSETTLED ? nominate(&t, r) : judge(&t, r);
        if (next == h->nominee) c->winners[h->rows[r]] = next;
        else c->nominees[h->rows[r]] = next;
    }
}

static double heat_cycles(const contest *c, demand needs, int64_t n_rows) {
    const wm_matrix *vectors = &c->model->vectors;
    const double width = (double)wm_round_up(n_rows, WM_PAD);
    return needs.vectors * (2 * wm_row_cycles(vectors) + width * c->predictor->recipe.cycles) +
           needs.terms * (20 + width * TERM_CYCLES) + 5 * (double)vectors->n_rows +
           width * ROW_CYCLES;
}

static bool pays(const contest *c, demand needs, int64_t n_rows) {
    const double in_full = (double)n_rows * wm_prediction_cycles(c->predictor);
    return heat_cycles(c, needs, wm_min(n_rows, c->widest)) *
               (double)wm_ceil_div(n_rows, c->widest) <
           DEAREST_TRY * in_full;
}

/* Cuts the rows into even panels. Returns the new number of heats. */
static int64_t add_heats(contest *c, int64_t n_heats, heat all, demand needs) {
    const int64_t each =
        wm_round_up(wm_ceil_div(all.n_rows, wm_ceil_div(all.n_rows, c->widest)), WM_PAD);
    for (int64_t first = 0; first < all.n_rows; first += each) {
        const int64_t n = wm_min(each, all.n_rows - first);
        c->heats[n_heats++] = (heat){all.nominee, n, all.rows + first, heat_cycles(c, needs, n)};
    }
    return n_heats;
}

/* Groups the rows that have a nominee, which they give up. Returns the number of heats. */
static int64_t draw_heats(contest *c) {
    const int64_t n = c->rows.X.n_rows, n_classes = c->model->n_classes;
    int64_t *starts = c->starts, n_heats = 0;
    WM_ZERO(starts, n_classes + 2);
    for (int64_t i = 0; i < n; i++) starts[c->nominees[i] + 2] += c->nominees[i] != UNSETTLED;
    for (int64_t k = 2; k <= n_classes; k++) starts[k] += starts[k - 1];
    for (int64_t i = 0; i < n; i++) {
        if (c->nominees[i] != UNSETTLED) c->list[starts[c->nominees[i] + 1]++] = i;
        c->nominees[i] = UNSETTLED;
    }
    for (int64_t k = 0; k < n_classes; k++) {
        const heat all = {k, starts[k + 1] - starts[k], c->list + starts[k], 0};
        if (pays(c, c->demands[k], all.n_rows)) n_heats = add_heats(c, n_heats, all, c->demands[k]);
    }
    return n_heats;
}

static int by_falling_cost(const void *a, const void *b) {
    const heat *first = a, *second = b;
    return (first->cycles < second->cycles) - (first->cycles > second->cycles);
}

static wm_status run_heats(contest *c, int64_t n_heats, const wm_control *control) {
    double cycles = 0;
    for (int64_t i = 0; i < n_heats; i++) cycles += c->heats[i].cycles;
    c->cycles_spent += cycles;
    qsort(c->heats, (size_t)n_heats, sizeof(heat), by_falling_cost);
    const wm_control limited = wm_control_for(control, cycles);
    return wm_run_tasks(&limited, limited.threads, n_heats, run_heat, c);
}

static bool wasteful(const contest *c) {
    const int64_t n = c->rows.X.n_rows;
    double settled = 0;
    for (int64_t i = 0; i < n; i++) settled += c->winners[i] != UNSETTLED;
    return c->cycles_spent / wm_prediction_cycles(c->predictor) - settled > MOST_WASTE * (double)n;
}

/* Fills in each class's demand, and returns their mean. */
static demand measure_demands(contest *c) {
    const wm_expansion *model = c->model;
    demand mean = {0, 0};
    for (int64_t own = 0; own < model->n_classes; own++) {
        for (int64_t v = class_begin(model, own); v < model->class_ends[own]; v++) {
            double terms = 0;
            for (int64_t other = 0; other < model->n_classes; other++) {
                const double used = other != own && coefficient(model, v, own, other) != 0;
                c->demands[other].vectors += used;
                c->demands[other].terms += used;
                terms += used;
            }
            c->demands[own].vectors += 1;
            c->demands[own].terms += terms;
            mean.vectors += (1 + terms) / (double)model->n_classes;
            mean.terms += 2 * terms / (double)model->n_classes;
        }
    }
    return mean;
}

/* The vectors with the smallest coefficients are the most typical of their class. */
static void choose_scouts(contest *c, wm_keyed *keyed) {
    const wm_expansion *model = c->model;
    const int64_t each = wm_ceil_div(model->vectors.n_rows, VECTORS_PER_SCOUT * model->n_classes);
    for (int64_t own = 0; own < model->n_classes; own++) {
        int64_t n = 0;
        for (int64_t v = class_begin(model, own); v < model->class_ends[own]; v++) {
            const double *coef = model->coef + v * model->n_outputs;
            keyed[n++] = (wm_keyed){-wm_dot(coef, coef, model->n_outputs), .index = v};
        }
        wm_select_largest(keyed, n, each);
        for (int64_t i = 0; i < wm_min(each, n); i++) c->scouts[keyed[i].index] = true;
    }
}

static wm_status hold_contest(contest *c, const wm_control *control, wm_arena *arena) {
    const int64_t n = c->rows.X.n_rows, n_classes = c->model->n_classes;
    c->demands = WM_ZEROS(arena, demand, n_classes);
    if (!c->demands) return WM_NO_MEMORY;
    if (!pays(c, measure_demands(c), n / n_classes)) return WM_OK;
    c->nominees = WM_NEW(arena, int32_t, n);
    c->list = WM_NEW(arena, int64_t, n);
    c->starts = WM_NEW(arena, int64_t, n_classes + 2);
    c->heats = WM_NEW(arena, heat, n / c->widest + n_classes);
    c->panels = WM_ZEROS(arena, wm_panel, control->threads);
    c->scouts = WM_ZEROS(arena, bool, c->model->vectors.n_rows);
    wm_keyed *keyed = WM_NEW(arena, wm_keyed, c->model->vectors.n_rows);
    if (arena->failed) return WM_NO_MEMORY;
    choose_scouts(c, keyed);

    for (int64_t i = 0; i < n; i++) c->list[i] = i, c->nominees[i] = UNSETTLED;
    const double scouts = (double)c->model->vectors.n_rows / VECTORS_PER_SCOUT;
    int64_t n_heats = add_heats(c, 0, (heat){UNSETTLED, n, c->list, 0}, (demand){scouts, scouts});
    wm_status status = WM_OK;
    for (int round = 0; status == WM_OK && n_heats && round <= MOST_ROUNDS; round++) {
        status = run_heats(c, n_heats, control);
        n_heats = round && wasteful(c) ? 0 : draw_heats(c);
    }
    for (int lane = 0; lane < control->threads; lane++) wm_panel_free(&c->panels[lane]);
    return status;
}

wm_status wm_find_winners(const wm_predictor *predictor, const wm_matrix *X,
                          const wm_control *control, int32_t *winners) {
    const wm_expansion *model = &predictor->expansion;
    for (int64_t i = 0; i < X->n_rows; i++) winners[i] = UNSETTLED;
    /* RBF values are at most 1, which bounds the rounding error of a sum. */
    if (model->kernel.kind != WM_RBF || model->n_classes < 3) return WM_OK;
    if (X->n_rows < WM_PAD * model->n_classes || predictor->recipe.sparse) return WM_OK;
    contest c = {predictor, model, {.X = *X}, .winners = winners};
    const int64_t share = wm_round_up(wm_ceil_div(X->n_rows, 2 * control->threads), WM_PAD);
    c.widest = wm_min(share, predictor->recipe.panel_rows);
    wm_arena arena = {0};
    const wm_status status = hold_contest(&c, control, &arena);
    wm_arena_free(&arena);
    return status;
}
