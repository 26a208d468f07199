#include "matrix/duplicates.h"

#include "base/spans.h"
#include "matrix/matrix.h"

#define MOST_WORDS 128 /* hashed, of a row's values and of its indices */
#define MOST_PROBES 16

typedef struct {
    const wm_matrix *X;
    uint64_t *hashes;
} hashing;

static size_t value_bytes(const wm_matrix *X, const wm_row *row) {
    return (size_t)(row->count * wm_real_size(X->float64));
}

static size_t index_bytes(const wm_matrix *X, const wm_row *row) {
    return X->indptr ? (size_t)row->count * (X->index64 ? 8 : 4) : 0;
}

static uint64_t mix(uint64_t hash, const void *data, size_t bytes) {
    const size_t step = 4 * (1 + bytes / (4 * MOST_WORDS) / 2 * 2); /* odd, to meet both halves */
    for (size_t at = 0; at < bytes; at += step) {
        uint32_t word;
        memcpy(&word, (const char *)data + at, 4);
        hash = (hash + word) * 0x9e3779b97f4a7c15u;
    }
    return hash;
}

static void hash_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const hashing *job = context;
    for (int64_t i = begin; i < end; i++) {
        const wm_row row = wm_row_of(job->X, i);
        const uint64_t values = mix((uint64_t)row.count, row.values, value_bytes(job->X, &row));
        job->hashes[i] = mix(values, row.indices, index_bytes(job->X, &row));
    }
}

static bool are_equal(const wm_matrix *X, int64_t i, int64_t j) {
    const wm_row a = wm_row_of(X, i), b = wm_row_of(X, j);
    return a.count == b.count && memcmp(a.values, b.values, value_bytes(X, &a)) == 0 &&
           (!X->indptr || memcmp(a.indices, b.indices, index_bytes(X, &a)) == 0);
}

/* Looks row i up in a table of row numbers plus one, and enters it if it is new. */
static int64_t find_or_enter(const hashing *job, int64_t *table, int bits, int64_t i) {
    int64_t *slot = table + (job->hashes[i] >> (64 - bits));
    for (const int64_t *end = slot + MOST_PROBES; slot < end; slot++) {
        if (*slot == 0) *slot = i + 1;
        const int64_t j = *slot - 1;
        if (j == i || (job->hashes[j] == job->hashes[i] && are_equal(job->X, i, j))) return j;
    }
    return i;
}

wm_status wm_find_duplicates(const wm_matrix *X, const wm_control *control, int64_t *first) {
    int bits = 1;
    while (((int64_t)1 << bits) < 2 * X->n_rows) bits++;
    wm_arena arena = {0};
    hashing job = {X, WM_NEW(&arena, uint64_t, X->n_rows)};
    int64_t *table = WM_ZEROS(&arena, int64_t, ((int64_t)1 << bits) + MOST_PROBES);
    const wm_status status =
        arena.failed ? WM_NO_MEMORY
                     : wm_run_spans(control, X->n_rows, 1, 4 * wm_row_cycles(X), hash_span, &job);
    for (int64_t i = 0; status == WM_OK && i < X->n_rows; i++)
        first[i] = find_or_enter(&job, table, bits, i);
    wm_arena_free(&arena);
    return status;
}
