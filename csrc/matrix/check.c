/* Validation of CSR arrays, before any other code trusts them. */
#include <stdatomic.h>

#include "base/spans.h"
#include "matrix/matrix.h"

typedef struct {
    const wm_matrix *X;
    _Atomic bool duplicates;
} check;

/* Looks for a repeated column with a small hash table, so that memory does not grow with n_cols. */
static bool repeats_a_column(const wm_matrix *X, int64_t begin, int64_t end, wm_worker *worker) {
    int bits = 8;
    while (((int64_t)1 << bits) < 4 * (end - begin)) bits++;
    const uint64_t size = (uint64_t)1 << bits;
    uint8_t *taken = wm_scratch(worker, WM_SCRATCH_LOOKUP, (int64_t)size);
    int64_t *columns = wm_scratch(worker, WM_SCRATCH_ROWS, (int64_t)size * 8);
    if (!taken || !columns) return false;
    WM_ZERO(taken, size);
    for (int64_t e = begin; e < end; e++) {
        const int64_t column = wm_index_at(X, X->indices, e);
        uint64_t slot = ((uint64_t)column * 0x9e3779b97f4a7c15u) >> (64 - bits);
        for (; taken[slot]; slot = (slot + 1) & (size - 1)) {
            if (columns[slot] == column) return true;
        }
        taken[slot] = 1;
        columns[slot] = column;
    }
    return false;
}

static void check_span(void *context, int64_t first_row, int64_t end_row, wm_worker *worker) {
    check *c = context;
    const wm_matrix X = *c->X;
    bool outside = false;
    for (int64_t i = first_row; i < end_row; i++) {
        const int64_t begin = wm_row_start(&X, i), end = wm_row_start(&X, i + 1);
        int64_t previous = -1;
        bool unsorted = false;
        for (int64_t e = begin; e < end; e++) {
            const int64_t column = wm_index_at(&X, X.indices, e);
            outside |= (uint64_t)column >= (uint64_t)X.n_cols;
            unsorted |= column <= previous;
            previous = column;
        }
        if (unsorted && repeats_a_column(&X, begin, end, worker)) c->duplicates = true;
    }
    if (outside) wm_fail(worker, WM_BAD_INDEX);
}

wm_status wm_check_csr(const wm_matrix *X, int64_t n_stored, const wm_control *control,
                       bool *duplicates) {
    bool broken = wm_row_start(X, 0) != 0 || wm_row_start(X, X->n_rows) > n_stored;
    for (int64_t i = 0; i < X->n_rows; i++) broken |= wm_row_start(X, i) > wm_row_start(X, i + 1);
    if (broken) return WM_BAD_INDPTR;
    check c = {.X = X};
    const wm_status status = wm_run_spans(control, X->n_rows, 1, wm_row_cycles(X), check_span, &c);
    *duplicates = c.duplicates;
    return status;
}
