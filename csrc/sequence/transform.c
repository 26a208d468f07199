/* Gapped k-mer kernels without a Gram matrix.
 *
 * The similarity of two packed words depends only on their XOR. The matrix of all similarities is
 * therefore a convolution, which the Walsh-Hadamard transform diagonalises (Delsarte, 1973, for the
 * Hamming scheme). To multiply the kernel by a vector: count the words into a table, convolve it,
 * and sum it over each sequence's words (scores.c). The bits are the same for any thread count. */
#include "base/bits.h"
#include "base/spans.h"
#include "sequence/words.h"

typedef struct {
    const wm_gapped_kernel *kernel;
    const wm_sequences *sequences;
    const int64_t *rows;
    const double *coef;
    int64_t n;
    const wm_word_table *table;
    int part_bits; /* this many of a word's highest bits say which part of the table it is in */
} counting;

WM_INLINE void add_piece(void *values, bool float64, const wm_piece *piece, double coef) {
    for (int64_t i = 0; i < piece->n; i++) {
        const int64_t word = (int64_t)piece->forward[i];
        const double sum = wm_real_get(values, word, float64) + coef * piece->weights[i];
        wm_real_set(values, word, float64, sum);
    }
}

static void keep_part(wm_piece *piece, int shift, int64_t part) {
    int64_t kept = 0;
    for (int64_t i = 0, n = piece->n; i < n; i++) {
        const uint64_t word = piece->forward[kept] = piece->forward[i];
        piece->weights[kept] = piece->weights[i];
        kept += (int64_t)(word >> shift) == part;
    }
    piece->n = kept;
}

static void count_part(void *context, int64_t part, wm_worker *worker) {
    const counting *c = context;
    const int shift = 2 * c->kernel->word_length - c->part_bits;
    void *values = c->table->values;
    memset(wm_real_at(values, part << shift, c->table->float64), 0,
           (size_t)wm_real_size(c->table->float64) << shift);
    wm_piece piece;
    for (int64_t k = 0, n_pieces = 0; k < c->n; k++) {
        const wm_stretch words = wm_words_of(c->kernel, c->sequences, c->rows[k]);
        for (int64_t first = 0; c->coef[k] != 0 && first < words.n; first += WM_PIECE) {
            if (wm_stopped_at(n_pieces++, worker)) return;
            wm_read_piece(c->kernel, words, first, &piece);
            if (c->part_bits) keep_part(&piece, shift, part);
            if (c->table->float64) add_piece(values, true, &piece, c->coef[k]);
            else add_piece(values, false, &piece, c->coef[k]);
        }
    }
}

wm_status wm_count_words(const wm_gapped_kernel *kernel, const wm_sequences *sequences,
                         const int64_t *rows, const double *coef, int64_t n,
                         const wm_control *control, const wm_word_table *table) {
    counting c = {kernel, sequences, rows, coef, n, table};
    while (kernel->word_length > WM_SERIAL_LETTERS && c.part_bits < WM_MOST_PART_BITS &&
           2 << c.part_bits <= control->threads) {
        c.part_bits++;
    }
    wm_control limited = *control;
    limited.threads = 1 << c.part_bits;
    return wm_run_tasks(&limited, limited.threads, limited.threads, count_part, &c);
}

#define MOST_LEAF 64 /* entries, on any instruction set */

typedef struct {
    const wm_transform_ops *ops;
    const wm_word_table *table;
    int letters;
    int shared;  /* the leading letters, which all threads transform together */
    int current; /* which of them is being transformed */
    void *factors;
} convolution;

static int count_nonzero_letters(int64_t index) {
    return wm_count_ones((uint64_t)(index | index >> 1) & 0x5555555555555555u);
}

static void transform_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const convolution *c = context;
    const int64_t quarter = (int64_t)1 << 2 * (c->letters - c->current - 1);
    for (int64_t count; begin < end; begin += count) {
        const int64_t within = begin % quarter, first = 4 * (begin - within) + within;
        count = wm_min(end - begin, quarter - within);
        c->ops->butterfly(wm_real_at(c->table->values, first, c->table->float64), quarter, count);
    }
}

static void transform_letter(convolution *c, int letter, wm_worker *worker) {
    c->current = letter;
    wm_for_spans(worker, (int64_t)1 << 2 * (c->letters - 1), WM_PAD, 4 * WM_BUTTERFLY_CYCLES,
                 transform_span, c);
}

static void convolve_block(void *context, int64_t block, wm_worker *worker) {
    (void)worker;
    const convolution *c = context;
    const bool float64 = c->table->float64;
    const int rest = c->letters - c->shared;
    const int64_t skipped = count_nonzero_letters(block) << 2 * c->ops->leaf_letters;
    c->ops->convolve(wm_real_at(c->table->values, block << 2 * rest, float64), rest,
                     wm_real_at(c->factors, skipped, float64));
}

static void convolve(void *context, int64_t task, wm_worker *worker) {
    (void)task;
    convolution *c = context;
    for (int letter = 0; letter < c->shared; letter++) transform_letter(c, letter, worker);
    wm_parallel_for(worker, (int64_t)1 << 2 * c->shared, convolve_block, c);
    for (int letter = c->shared - 1; letter >= 0; letter--) transform_letter(c, letter, worker);
}

wm_status wm_convolve_words(int word_length, const double *eigenvalues, const wm_control *control,
                            const wm_word_table *table) {
    const wm_simd_table *simd = wm_simd;
    if (word_length < simd->transforms[table->float64]->leaf_letters) simd = &wm_simd_generic;
    wm_arena arena = {0};
    convolution c = {simd->transforms[table->float64], table, word_length,
                     .factors = WM_NEW(&arena, double, (word_length + 1) * MOST_LEAF)};
    if (arena.failed) return WM_NO_MEMORY;
    const int64_t leaf = (int64_t)1 << 2 * c.ops->leaf_letters;
    for (int64_t i = 0; i < (word_length - c.ops->leaf_letters + 1) * leaf; i++) {
        /* Transforming twice multiplies by the length of the table. */
        const double eigenvalue = eigenvalues[i / leaf + count_nonzero_letters(i % leaf)];
        wm_real_set(c.factors, i, table->float64, ldexp(eigenvalue, -2 * word_length));
    }
    /* Each shared letter is two passes through main memory, so there are only enough of them to
     * give every thread a few blocks. One thread needs one too, to notice that it should stop. */
    while (word_length - c.shared > WM_SERIAL_LETTERS && 1 << 2 * c.shared < 2 * control->threads) {
        c.shared++;
    }
    wm_control limited = *control;
    limited.threads = (int)wm_min(control->threads, 1 << 2 * c.shared);
    const wm_status status = wm_run_tasks(&limited, 1, 1, convolve, &c);
    wm_arena_free(&arena);
    return status;
}
