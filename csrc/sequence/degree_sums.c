/* Sums of weighted-degree values over many vectors, for many windows, one position at a time.
 *
 * At a position, a table holds what the vectors give to each short word that may start there, its
 * prefixes included, so a window needs one look-up. Longer matches are rare, and are found through
 * lists of the vectors that have each word one base longer than the table's. Compare the tries of
 * Sonnenburg, Rätsch and Schölkopf, "Large scale genomic sequence SVM classifiers", 2005. */
#include "base/bits.h"
#include "base/team.h"
#include "sequence/degree.h"
#include "sequence/tuning.h"

/* For each of n windows: the bases from the current position on, the first in the lowest bits, and
 * how many of them come before an unknown one or the end. */
typedef struct {
    const uint8_t *bases;
    int64_t n, step;
    uint64_t *words;
    int32_t *runs;
} reader;

static reader new_reader(wm_arena *arena, const wm_windows *windows, int64_t first, int64_t n) {
    return (reader){windows->bases + first * windows->step, n, windows->step,
                    WM_ZEROS(arena, uint64_t, n), WM_ZEROS(arena, int32_t, n)};
}

/* Positions are visited from the last to the first. */
static void move_to(reader r, int64_t position, int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; i++) {
        const uint8_t base = r.bases[i * r.step + position];
        r.words[i] = r.words[i] << 2 | (base & 3);
        r.runs[i] = base < WM_UNKNOWN_BASE ? r.runs[i] + 1 : 0;
    }
}

typedef struct {
    uint64_t word;
    double coef;
    int32_t run, next; /* the next vector of the same list, or 0 */
} vector_entry;

typedef struct {
    int degree, letters;
    double *sums;          /* of words of k = 0 .. letters bases, from index 4^k on */
    int32_t *lists;        /* for each word of letters + 1 bases: a vector that has it, or 0 */
    uint8_t *listed;       /* whether there is one: this is smaller, so it stays in the cache */
    vector_entry *entries; /* numbered from 1 */
    double beyond[WM_LONGEST_WORD + 1]; /* what a run of each length adds to the table's part */
} position_table;

WM_INLINE int64_t words_of(int letters) { return (int64_t)1 << 2 * letters; }
WM_INLINE int64_t prefix(uint64_t word, int letters) {
    return (int64_t)word & (words_of(letters) - 1);
}
WM_INLINE int64_t index_of(uint64_t word, int letters) {
    return words_of(letters) + prefix(word, letters);
}

static void fill_table(const position_table *t, const reader *vectors, const double *coef) {
    for (int k = 0; k <= t->letters; k++) WM_ZERO(t->sums + words_of(k), words_of(k));
    WM_ZERO(t->listed, words_of(t->letters + 1));
    for (int32_t j = 0; j < vectors->n; j++) {
        const uint64_t word = vectors->words[j];
        const int32_t run = (int32_t)wm_min(vectors->runs[j], t->degree);
        if (run > 0) t->sums[index_of(word, (int)wm_min(run, t->letters))] += coef[j];
        if (run <= t->letters) continue;
        const int64_t list = prefix(word, t->letters + 1);
        t->entries[j + 1] = (vector_entry){word, coef[j], run, t->listed[list] * t->lists[list]};
        t->lists[list] = j + 1;
        t->listed[list] = 1;
    }
    /* A vector that has a word has its prefixes, and a window that has it gets their values. */
    for (int k = t->letters; k > 1; k--) {
        double *longer = t->sums + words_of(k), *shorter = t->sums + words_of(k - 1);
        for (int64_t last = 0, n = words_of(k - 1); last < 4; last++) {
            for (int64_t w = 0; w < n; w++) shorter[w] += longer[last * n + w];
        }
    }
    for (int k = 1; k <= t->letters; k++) {
        double *longer = t->sums + words_of(k), *shorter = t->sums + words_of(k - 1);
        for (int64_t last = 0, n = words_of(k - 1); last < 4; last++) {
            for (int64_t w = 0; w < n; w++) {
                longer[last * n + w] = (t->degree - k + 1) * longer[last * n + w] + shorter[w];
            }
        }
    }
}

static void look_up(const position_table *t, reader r, int64_t begin, int64_t end, double *values) {
    const int letters = t->letters;
    int64_t longer[WM_PIECE], n_longer = 0; /* gathered first, to save a branch that is a toss-up */
    for (int64_t i = begin; i < end; i++) {
        const uint64_t word = r.words[i];
        if (r.runs[i] > letters) {
            values[i] += t->sums[index_of(word, letters)];
            longer[n_longer] = i;
            n_longer += t->listed[prefix(word, letters + 1)];
        } else {
            values[i] += t->sums[index_of(word, r.runs[i])];
        }
    }
    int32_t next[WM_PIECE];
    for (int64_t k = 0; k < n_longer; k++) {
        next[k] = t->lists[prefix(r.words[longer[k]], letters + 1)];
    }
    /* The lists are walked side by side, for the same reason. */
    for (int64_t kept = 0; n_longer > 0; n_longer = kept, kept = 0) {
        for (int64_t k = 0; k < n_longer; k++) {
            const int64_t i = longer[kept] = longer[k];
            const vector_entry *entry = t->entries + next[k];
            const uint64_t differing = r.words[i] ^ entry->word;
            const int64_t same = wm_lowest_one(differing | (uint64_t)1 << 63) / 2 + !differing;
            values[i] += entry->coef * t->beyond[wm_min(same, wm_min(r.runs[i], entry->run))];
            next[kept] = entry->next;
            kept += entry->next != 0;
        }
    }
}

typedef struct {
    int degree;
    const wm_windows *vectors, *windows;
    const double *coef;
    int64_t chunk; /* windows to a task */
    double *values;
} summing;

static void sum_chunk(void *context, int64_t chunk, wm_worker *worker) {
    const summing *s = context;
    const int64_t first = chunk * s->chunk, n = wm_min(s->chunk, s->windows->n - first);
    const int64_t n_vectors = s->vectors->n, length = s->windows->length;
    position_table t = {s->degree, 1};
    while (t.letters < wm_min(s->degree, WM_DEGREE_TABLE_LETTERS) &&
           words_of(t.letters) < 2 * n_vectors) {
        t.letters++;
    }
    for (int run = 0; run <= s->degree; run++) {
        t.beyond[run] = (double)(wm_run_value(s->degree, run) - wm_run_value(s->degree, t.letters));
    }
    wm_arena arena = {0};
    t.sums = WM_NEW(&arena, double, 2 * words_of(t.letters));
    t.lists = WM_ZEROS(&arena, int32_t, words_of(t.letters + 1));
    t.listed = WM_NEW(&arena, uint8_t, words_of(t.letters + 1));
    t.entries = WM_NEW(&arena, vector_entry, n_vectors + 1);
    const reader vectors = new_reader(&arena, s->vectors, 0, n_vectors);
    const reader windows = new_reader(&arena, s->windows, first, n);
    double *values = WM_ZERO(s->values + first, n);
    double *coef = WM_NEW(&arena, double, n_vectors);
    wm_allocated(worker, &arena);
    for (int64_t j = 0; j < n_vectors && !wm_stopped(worker); j++) {
        const int64_t norm = wm_degree_norm(s->degree, vectors.bases + j * vectors.step, length);
        coef[j] = s->coef[j] / sqrt((double)norm);
    }
    for (int64_t position = length - 1; position >= 0 && !wm_stopped(worker); position--) {
        move_to(vectors, position, 0, n_vectors);
        fill_table(&t, &vectors, coef);
        for (int64_t begin = 0; begin < n; begin += WM_PIECE) {
            move_to(windows, position, begin, wm_min(begin + WM_PIECE, n));
            look_up(&t, windows, begin, wm_min(begin + WM_PIECE, n), values);
        }
    }
    /* Windows without an unknown base all have the same norm. */
    for (int64_t i = 0, usual = 0, n_done = wm_stopped(worker) ? 0 : n; i < n_done; i++) {
        const bool all_known = windows.runs[i] == length;
        int64_t norm = all_known ? usual : 0;
        if (norm == 0) norm = wm_degree_norm(s->degree, windows.bases + i * windows.step, length);
        if (all_known) usual = norm;
        values[i] = norm ? values[i] / sqrt((double)norm) : NAN;
    }
    wm_arena_free(&arena);
}

wm_status wm_degree_sums(int degree, const wm_windows *vectors, const double *coef,
                         const wm_windows *windows, const wm_control *control, double *values) {
    /* Each chunk builds every table, which is worth repeating for as many windows as vectors. */
    const int64_t shared = wm_max(wm_ceil_div(windows->n, control->threads), vectors->n + 1);
    summing s = {degree, vectors, windows, coef, wm_min(shared, WM_DEGREE_CHUNK), values};
    return wm_run_tasks(control, control->threads, wm_ceil_div(windows->n, s.chunk), sum_chunk, &s);
}
