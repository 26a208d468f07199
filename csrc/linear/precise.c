/* A pass whose rounding error does not grow with the number of terms, for the certificate of a
 * badly scaled problem. Its sums are compensated (Ogita, Rump and Oishi, 2005), so each errs by no
 * more than its terms do: DBL_EPSILON of their sizes, for one subtraction and one product. */
#include "linear/answers.h"

/* sum[0] += term, and sum[1] += what that addition loses. */
WM_INLINE void add_precisely(double sum[2], double term) {
    const double total = sum[0] + term, part = total - sum[0];
    sum[1] += (sum[0] - (total - part)) + (term - part);
    sum[0] = total;
}

/* Entry e of the row and its column. The one after the last is the bias. */
WM_INLINE double entry_of(const wm_block *block, const wm_row *row, int64_t e, int64_t *column) {
    const wm_matrix *X = block->X;
    *column = e == row->count ? X->n_cols : X->indptr ? wm_index_at(X, row->indices, e) : e;
    if (e == row->count) return block->settings->bias;
    return wm_real_get(row->values, e, X->float64) - (X->center ? X->center[e] : 0);
}

/* Sets the margins, and their `change`s to bounds on their errors. */
static void set_margins(const wm_chunk *chunk, wm_loss_rows rows) {
    const wm_block *block = chunk->block;
    const int64_t k = block->settings->n_outputs, d = block->X->n_cols;
    for (int64_t i = 0; i < chunk->end - chunk->begin; i++) {
        const wm_row row = wm_row_of(block->X, block->all_index[chunk->begin + i]);
        for (int64_t c = 0; c < k; c++) {
            const double *w = chunk->pass->input + c * (d + 1);
            double sum[2] = {0, 0}, sizes = 0;
            for (int64_t e = 0, j; e <= row.count; e++) {
                const double x = entry_of(block, &row, e, &j), term = x * w[j];
                add_precisely(sum, term);
                sizes += fabs(term);
            }
            rows.margin[i * k + c] = sum[0] + sum[1];
            rows.change[i * k + c] =
                DBL_EPSILON * (sizes + 2 * fabs(sum[0])) + chunk->pass->request.intercept_error;
        }
    }
}

/* The most that the errors can add to the rows' terms of the gap: the loss at the worst margins
 * that they allow, and the betas' products with them. */
static double doubt_of(const wm_block *block, wm_loss_rows rows, int64_t n) {
    const wm_loss_shape *shape = &block->loss.stated;
    const int64_t k = shape->n_outputs;
    wm_loss_sums computed = {0}, worst = {0};
    double products = 0;
    WM_ZERO(rows.change + n * k, (rows.n - n) * k);
    for (int64_t at = 0; at < n * k; at++) {
        const double target = rows.target[at / k], margin = rows.margin[at],
                     error = rows.change[at];
        const bool lower =
            k > 1 ? at % k == (int64_t)target : target > (shape->two_sided ? margin : 0);
        products += rows.cost[at / k] * fabs(rows.beta[at]) * error;
        rows.change[at] = lower ? margin - error : margin + error;
    }
    block->loss.functions.evaluate(shape, &rows, &computed);
    rows.margin = rows.change;
    block->loss.functions.evaluate(shape, &rows, &worst);
    return wm_fmax(worst.loss - computed.loss, 0) + products;
}

/* The chunk's `out` holds two doubles for each coefficient. */
static void visit(const wm_chunk *chunk) {
    const wm_block *block = chunk->block;
    const int64_t k = block->settings->n_outputs, n = chunk->end - chunk->begin;
    const wm_loss_rows rows = wm_slice(&block->all, k, chunk->begin, chunk->end);
    set_margins(chunk, rows);
    chunk->totals->doubt += doubt_of(block, rows, n);
    block->loss.functions.evaluate(&block->loss.stated, &rows, &chunk->totals->sums);
    for (int64_t at = 0; at < n * k; at++) {
        const int64_t i = block->all_index[chunk->begin + at / k];
        const wm_row row = wm_row_of(block->X, i);
        const double alpha = rows.cost[at / k] * rows.beta[at];
        double *sums = chunk->out + 2 * (at % k) * (block->X->n_cols + 1);
        chunk->totals->v_terms += fabs(alpha) * sqrt(block->norms[i]);
        for (int64_t e = 0, j; alpha != 0 && e <= row.count; e++) {
            const double x = entry_of(block, &row, e, &j);
            add_precisely(sums + 2 * j, alpha * x);
        }
    }
}

void wm_block_answer_precisely(const wm_block *block, wm_pass *pass) {
    const int64_t size = wm_block_size(block);
    wm_arena arena = {0};
    double *sums = WM_ZEROS(&arena, double, 2 * size);
    if (!wm_allocated(block->worker, &arena)) return;
    wm_block alone = *block;
    alone.threads = 1; /* the threads' partial sums would be added without compensation */
    wm_block_sum(&alone, pass, block->counts->all, 10 * wm_row_cycles(block->X), visit, sums,
                 2 * size);
    for (int64_t j = 0; j < size; j++) pass->vector[j] += sums[2 * j] + sums[2 * j + 1];
    pass->totals.blocks++;
    wm_arena_free(&arena);
}
