/* Prediction. The support vectors are packed once, and each meets a row once for all its sums. */
#include "predict/predictor.h"

#include "base/spans.h"
#include "kernel/rounding.h"
#include "predict/tuning.h"

/* Outside the support vectors, rounding and the risk of overflow grow with a polynomial's row. */
#define FAR_OUTSIDE 4

static void pack_panel(void *context, int64_t index, wm_worker *worker) {
    wm_predictor *p = context;
    const int64_t first = index * p->plan.panel_rows;
    const int64_t n = wm_min(p->plan.panel_rows, p->store.X.n_rows - first);
    int64_t *list = wm_scratch(worker, WM_SCRATCH_SUMS, n * 8);
    if (!list) return;
    for (int64_t r = 0; r < n; r++) list[r] = first + r;
    wm_pack(&p->panels[index], &p->plan, &p->store, list, n, worker);
}

static void pack_coef(wm_predictor *p) {
    const wm_expansion *e = &p->expansion;
    const int64_t n = e->vectors.n_rows;
    p->float64 = p->plan.float64 || e->n_classes > 1 || e->n_outputs < WM_MANY_SUMS;
    const wm_block_ops *ops = wm_simd->blocks[p->float64];
    p->coef_stride = e->n_outputs == 1 ? 1 : wm_round_up(e->n_outputs, ops->lanes);
    p->strip = wm_min(ops->strip, p->coef_stride);
    const int64_t length = n * wm_round_up(p->coef_stride, p->strip);
    p->coef = wm_arena_take(&p->arena, length, wm_real_size(p->float64), true);
    for (int64_t j = 0; p->coef && j < e->n_outputs; j += p->strip) {
        for (int64_t i = 0; i < n; i++) {
            wm_convert(wm_real_at(p->coef, j * n + i * p->strip, p->float64), p->float64,
                       e->coef + i * e->n_outputs + j, true, wm_min(p->strip, e->n_outputs - j));
        }
    }
}

static int64_t results_per_row(const wm_expansion *e) {
    return e->n_classes > 1 ? e->n_classes * (e->n_classes - 1) / 2 : e->n_outputs;
}

static void weigh_pairs(wm_predictor *p) {
    const wm_expansion *e = &p->expansion;
    p->weights = WM_ZEROS(&p->arena, double, results_per_row(e));
    for (int64_t own = 0, v = 0; p->weights && own < e->n_classes; own++) {
        for (; v < e->class_ends[own]; v++) {
            const double size = wm_row_size(&e->kernel, p->store.halves[v]);
            for (int64_t k = 0; k < e->n_outputs; k++) {
                const int64_t sum = e->n_classes > 1 ? wm_pair_of(e, own, k + (k >= own)) : k;
                p->weights[sum] += size * fabs(e->coef[v * e->n_outputs + k]);
            }
        }
    }
}

static wm_status prepare(wm_predictor *p, const wm_control *control) {
    const wm_expansion *e = &p->expansion;
    const wm_matrix *vectors = &e->vectors;
    const bool given = e->given;
    p->store.X = *vectors;
    if (!given) {
        const wm_status status = wm_measure_rows(&p->store, &e->kernel, control, &p->arena);
        if (status != WM_OK) return status;
        p->extent = wm_extent_of(p->store.halves, vectors->n_rows);
    }
    const bool float64 = e->float64 || given || !wm_fits_float32(&e->kernel, p->extent.largest);
    p->plan = wm_plan_kernel(&p->store.X, p->store.bits, &e->kernel, p->extent, float64);
    pack_coef(p);
    if (!given && !e->float64) weigh_pairs(p);
    const int64_t n_panels = given ? 0 : wm_ceil_div(vectors->n_rows, p->plan.panel_rows);
    p->panels = WM_ZEROS(&p->arena, wm_panel, n_panels);
    if (p->arena.failed) return WM_NO_MEMORY;
    p->n_panels = n_panels;
    const double cycles = given ? 0 : (double)vectors->n_rows * wm_row_cycles(vectors);
    const wm_control limited = wm_control_for(control, cycles);
    return wm_run_tasks(&limited, limited.threads, n_panels, pack_panel, p);
}

wm_status wm_predictor_create(const wm_expansion *expansion, const wm_control *control,
                              wm_predictor **out) {
    wm_arena arena = {0};
    wm_predictor *predictor = *out = WM_ZEROS(&arena, wm_predictor, 1);
    if (!predictor) return WM_NO_MEMORY;
    predictor->arena = arena;
    predictor->expansion = *expansion;
    const wm_status status = prepare(predictor, control);
    if (status != WM_OK) {
        wm_predictor_free(predictor);
        *out = NULL;
    }
    return status;
}

void wm_predictor_free(wm_predictor *predictor) {
    if (!predictor) return;
    for (int64_t i = 0; i < predictor->n_panels; i++) wm_panel_free(&predictor->panels[i]);
    wm_arena arena = predictor->arena; /* which holds the predictor itself */
    wm_arena_free(&arena);
}

typedef struct {
    const wm_predictor *predictor;
    wm_row_store rows;
    const int64_t *list; /* the rows to predict, or NULL for all */
    int64_t staged_rows;
    double *out; /* either this or the next is NULL */
    int32_t *winners;
} prediction;

/* sums[r][class][output] += the kernel values of vectors first .. end - 1, times their coef.
 * Sums in float32 fill the first half of each row. */
static void add_vectors(const wm_predictor *p, const void *const *values, int64_t n_rows,
                        bool float64, int64_t first, int64_t end, double *sums, wm_worker *worker) {
    const wm_expansion *e = &p->expansion;
    const int64_t row_stride = e->n_classes * p->coef_stride;
    for (int64_t c = 0, begin = first; begin < end; c++) {
        const int64_t n = wm_min(e->n_classes > 1 ? e->class_ends[c] : end, end) - begin;
        if (n <= 0) continue;
        const void *coef = wm_real_at(p->coef, begin * p->strip, p->float64);
        if (p->coef_stride == 1) {
            for (int64_t r = 0; r < n_rows; r++) {
                const wm_row row = {wm_real_at(values[r], begin - first, float64), NULL, n};
                sums[r * row_stride + c] += wm_simd->rows[0][float64]->dot(&row, NULL, coef);
            }
        } else {
            double *widened = wm_scratch(worker, WM_SCRATCH_LOOKUP, n_rows * n * 8);
            if (!widened) return;
            const void *left[WM_MOST_STAGED];
            for (int64_t r = 0; r < n_rows; r++) {
                left[r] = wm_real_at(values[r], begin - first, float64);
                if (float64 == p->float64) continue;
                wm_convert(widened + r * n, true, left[r], float64, n);
                left[r] = widened + r * n;
            }
            wm_simd->blocks[p->float64]->product(
                &(wm_product){WM_ADD_PRODUCTS, n_rows, p->coef_stride, n, left, coef, 1, p->strip,
                              p->strip * e->vectors.n_rows, sums + c * p->coef_stride,
                              p->float64 ? row_stride : 2 * row_stride});
        }
        begin += n;
    }
}

static void add_given(const prediction *job, const int64_t *list, int64_t n, double *sums,
                      wm_worker *worker) {
    const wm_matrix *X = &job->rows.X;
    const void *values[WM_MOST_STAGED];
    for (int64_t first = 0; first < X->n_cols; first += job->predictor->plan.panel_rows) {
        for (int64_t r = 0; r < n; r++) {
            values[r] = wm_real_at(X->values, list[r] * X->n_cols + first, X->float64);
        }
        const int64_t end = wm_min(first + job->predictor->plan.panel_rows, X->n_cols);
        add_vectors(job->predictor, values, n, X->float64, first, end, sums, worker);
    }
}

bool wm_predictor_trusts(const wm_predictor *p, double half) {
    if (p->plan.float64) return isfinite(half);
    if (wm_traits_of(&p->plan.kernel, 0).reduction == WM_DOT_PRODUCT)
        return half <= FAR_OUTSIDE * p->extent.largest;
    return wm_fits_float32(&p->plan.kernel, half);
}

double wm_decision_error(const wm_predictor *p, double half, int64_t n_stored) {
    if (!wm_predictor_trusts(p, half)) return INFINITY;
    /* Twice, for these sums and for the float64 ones that they stand in for. */
    const double adding = 2 * wm_roundoff(true) * (double)(p->store.X.n_rows + 8);
    return (1 + p->plan.float64) * wm_row_error(&p->plan, half, n_stored) +
           adding * wm_row_size(&p->plan.kernel, half);
}

/* Rows that this precision cannot be trusted with get a NaN. `errors` are those of
 * wm_decision_error. */
static void add_computed(const prediction *job, const int64_t *list, int64_t n, double *sums,
                         double *errors, wm_worker *worker) {
    const wm_predictor *p = job->predictor;
    const bool float64 = p->plan.float64;
    const void *values[WM_MOST_STAGED];
    wm_staged staged;
    if (!wm_stage(&staged, &p->plan, &job->rows, list, n, worker)) return;
    for (int64_t r = 0; r < n && job->winners; r++) {
        errors[r] = wm_decision_error(p, staged.halves[r], wm_staged_length(&staged, &p->plan, r));
    }
    for (int64_t i = 0; i < p->n_panels; i++) {
        if (i % 8 == 7 && wm_stopped(worker)) return;
        const wm_panel *panel = &p->panels[i];
        const void *block = wm_kernel_values(&staged, panel, &p->plan, worker);
        if (!block) return;
        for (int64_t r = 0; r < n; r++) values[r] = wm_real_at(block, r * panel->width, float64);
        const int64_t first = i * p->plan.panel_rows;
        add_vectors(p, values, n, float64, first, first + panel->n_rows, sums, worker);
    }
    for (int64_t r = 0; r < n; r++) {
        if (wm_predictor_trusts(p, staged.halves[r])) continue;
        wm_real_set(sums + r * p->expansion.n_classes * p->coef_stride, 0, p->float64, NAN);
    }
}

static void write_row(const wm_predictor *p, const double *sums, double *out) {
    const wm_expansion *e = &p->expansion;
    const int64_t n = results_per_row(e), stride = p->coef_stride;
    if (e->n_classes == 1) wm_convert(out, true, sums, p->float64, n);
    for (int64_t a = 0, pair = 0; a < e->n_classes; a++) {
        for (int64_t b = a + 1; b < e->n_classes; b++) {
            out[pair++] = sums[a * stride + b - 1] + sums[b * stride + a];
        }
    }
    bool finite = true;
    for (int64_t i = 0; i < n; i++) {
        out[i] += e->intercepts[i];
        finite &= fabs(out[i]) <= DBL_MAX;
    }
    for (int64_t i = 0; !finite && i < n; i++) out[i] = NAN;
}

/* The class that wins all its pairs by more than their errors, or -1. With one sum, its sign. */
static int32_t clear_winner(const wm_predictor *p, const double *decisions, double error) {
    const wm_expansion *e = &p->expansion;
    if (e->n_classes == 1) return fabs(*decisions) > error * *p->weights ? *decisions > 0 : -1;
    int32_t best = 0;
    for (int32_t rival = 1; rival < e->n_classes; rival++) {
        if (decisions[wm_pair_of(e, best, rival)] < 0) best = rival;
    }
    for (int32_t rival = 0; rival < e->n_classes; rival++) {
        if (rival == best) continue;
        const int64_t pair = wm_pair_of(e, best, rival);
        if (!((best < rival ? decisions[pair] : -decisions[pair]) > error * p->weights[pair]))
            return -1;
    }
    return best;
}

static void predict_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    const prediction *job = context;
    const wm_predictor *p = job->predictor;
    const int64_t row_stride = p->expansion.n_classes * p->coef_stride;
    for (; begin < end; begin += job->staged_rows) {
        const int64_t n = wm_min(job->staged_rows, end - begin);
        int64_t list[WM_MOST_STAGED];
        for (int64_t r = 0; r < n; r++) list[r] = job->list ? job->list[begin + r] : begin + r;
        const int64_t per_row = results_per_row(&p->expansion);
        double *sums = wm_scratch(worker, WM_SCRATCH_SUMS, (n * row_stride + per_row) * 8);
        double errors[WM_MOST_STAGED] = {0};
        if (!sums) return;
        WM_ZERO(sums, n * row_stride);
        if (p->expansion.given) add_given(job, list, n, sums, worker);
        else add_computed(job, list, n, sums, errors, worker);
        for (int64_t r = 0; r < n; r++) {
            double *out = job->out ? job->out + list[r] * per_row : sums + n * row_stride;
            write_row(p, sums + r * row_stride, out);
            if (!job->out) job->winners[list[r]] = clear_winner(p, out, errors[r]);
        }
    }
}

double wm_prediction_cycles(const wm_predictor *p) {
    const double per_vector = p->plan.cycles + (double)p->coef_stride / 8;
    return per_vector * (double)p->store.X.n_rows +
           (double)(p->expansion.n_classes * p->coef_stride);
}

wm_status wm_predict_rows(const wm_predictor *p, const wm_matrix *X, const int64_t *list, int64_t n,
                          const wm_control *control, double *out, int32_t *winners) {
    const double row_sums = (double)(p->expansion.n_classes * p->coef_stride);
    /* Enough rows are staged to repay fetching every panel, and few enough to divide evenly. */
    int64_t staged = wm_min(2 * p->plan.staged_rows, WM_MOST_STAGED);
    if (p->coef_stride >= WM_MANY_SUMS) staged = WM_MOST_STAGED;
    staged = wm_min(staged, wm_round_up(wm_ceil_div(n, control->threads), WM_TILE_ROWS));
    staged = wm_clip((int64_t)(WM_SUMS_BYTES / 8 / row_sums), 1, wm_max(staged, 1));
    prediction job = {p, {.X = *X}, list, staged, out, winners};
    const double cycles = wm_prediction_cycles(p) + wm_row_cycles(X);
    return wm_run_spans(control, n, staged, cycles, predict_span, &job);
}

wm_status wm_predict(const wm_predictor *predictor, const wm_matrix *X, const wm_control *control,
                     double *out) {
    wm_status status = wm_predict_rows(predictor, X, NULL, X->n_rows, control, out, NULL);
    if (status != WM_OK || predictor->plan.float64) return status;

    const int64_t per_row = results_per_row(&predictor->expansion);
    int64_t n_doubtful = 0;
    for (int64_t i = 0; i < X->n_rows; i++) n_doubtful += isnan(out[i * per_row]) != 0;
    if (n_doubtful == 0) return WM_OK;
    wm_arena arena = {0};
    int64_t *doubtful = WM_NEW(&arena, int64_t, n_doubtful);
    if (!doubtful) return WM_NO_MEMORY;
    for (int64_t i = 0, n = 0; i < X->n_rows; i++) {
        if (isnan(out[i * per_row])) doubtful[n++] = i;
    }
    wm_expansion exact = predictor->expansion;
    exact.float64 = true;
    wm_predictor *second;
    status = wm_predictor_create(&exact, control, &second);
    if (status == WM_OK)
        status = wm_predict_rows(second, X, doubtful, n_doubtful, control, out, NULL);
    wm_predictor_free(second);
    wm_arena_free(&arena);
    return status;
}
