/* The words of a sequence, and direct comparison of them. A word is word_length bases in a row, and
 * is numbered by its first. Packed, it has two bits for each base, the first base highest. */
#ifndef WM_WORDS_H
#define WM_WORDS_H

#include "base/team.h"
#include "sequence/tuning.h"
#include "simd/simd.h"

/* Words first .. first + n - 1 of a sequence that has `total`. `bases` starts at word `first`.
 * A total of 0 leaves their places open, and gives every word a p of 1. */
typedef struct {
    const uint8_t *bases;
    int64_t first, n, total;
} wm_stretch;

WM_INLINE wm_stretch wm_all_words(const wm_gapped_kernel *kernel, const uint8_t *bases,
                                  int64_t length) {
    const int64_t n = length - kernel->word_length + 1;
    return (wm_stretch){bases, 0, n, n};
}

WM_INLINE wm_stretch wm_words_of(const wm_gapped_kernel *kernel, const wm_sequences *sequences,
                                 int64_t row) {
    const int64_t *offsets = sequences->offsets + row;
    return wm_all_words(kernel, sequences->bases + offsets[0], offsets[1] - offsets[0]);
}

/* Up to n of a stretch's words, after skipping some. */
WM_INLINE wm_stretch wm_part_of(wm_stretch whole, int64_t skipped, int64_t n) {
    return (wm_stretch){whole.bases + skipped, whole.first + skipped, wm_min(n, whole.n - skipped),
                        whole.total};
}

WM_INLINE double wm_mean_length(const wm_sequences *sequences) {
    const int64_t total = sequences->offsets[sequences->n] - sequences->offsets[0];
    return (double)total / (double)wm_max(sequences->n, 1);
}

/* p of word i among `total`. */
WM_INLINE uint8_t wm_position_weight(const wm_gapped_kernel *kernel, int64_t i, int64_t total) {
    const int64_t distance = i < total / 2 ? total / 2 - i : i - total / 2;
    return kernel->profile[wm_min(distance, kernel->n_profile - 1)];
}

/* Packed words, their reverse complements, and their p: 0 if they hold an unknown base. */
typedef struct {
    int64_t n;
    uint64_t forward[WM_PIECE], reverse[WM_PIECE];
    uint8_t weights[WM_PIECE];
} wm_piece;

/* Reads as many words as fit, after skipping some. */
void wm_read_piece(const wm_gapped_kernel *kernel, wm_stretch stretch, int64_t skipped,
                   wm_piece *piece);

/* Words as bit planes, for one thread to search. With both strands, entry 2 j + 1 is the reverse
 * complement of word j, which is entry 2 j. */
typedef struct {
    const wm_gapped_kernel *kernel;
    int64_t n;
    uint32_t *low, *high;
    uint8_t *weights; /* n */
    /* What the last search found: words, and their similarity to the one sought. */
    int64_t *found;
    double *similarities;
} wm_word_list;

/* Lists a stretch's words in the worker's scratch of that use. False if memory ran out. */
bool wm_list_words(wm_word_list *list, const wm_gapped_kernel *kernel, wm_stretch stretch,
                   wm_worker *worker, wm_scratch_use use);
/* Searches words begin .. end - 1 of the list, on each strand, for those near word i of `from`.
 * Returns how many it found, in rising order. */
int64_t wm_find_near(const wm_word_list *list, int64_t begin, int64_t end, const wm_word_list *from,
                     int64_t i);
/* The sum of p(j) times the similarity over the words j that wm_find_near finds. */
double wm_sum_near(const wm_word_list *list, int64_t begin, int64_t end, const wm_word_list *from,
                   int64_t i);

/* Whether a long loop over words should end at word i. It asks the team only now and then. */
WM_INLINE bool wm_stopped_at(int64_t i, wm_worker *worker) {
    return i % WM_PIECE == WM_PIECE - 1 && wm_stopped(worker);
}

#endif
