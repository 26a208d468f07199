#include "sequence/words.h"

#include "base/bits.h"

void wm_read_piece(const wm_gapped_kernel *kernel, wm_stretch stretch, int64_t skipped,
                   wm_piece *piece) {
    const wm_stretch part = wm_part_of(stretch, skipped, WM_PIECE);
    const int length = kernel->word_length, top = 2 * (length - 1);
    const uint64_t mask = UINT64_MAX >> (62 - top);
    uint64_t forward = 0, reverse = 0;
    uint8_t seen = 0;
    for (int64_t i = 1 - length; i < part.n; i++) {
        const uint8_t base = part.bases[i + length - 1];
        seen |= base;
        forward = forward << 2 | (base & 3);
        reverse = reverse >> 2 | (uint64_t)(~base & 3) << top;
        if (i < 0) continue;
        piece->forward[i] = forward & mask;
        piece->reverse[i] = reverse;
    }
    piece->n = part.n;
    memset(piece->weights, part.total ? kernel->profile[0] : 1, (size_t)part.n);
    for (int64_t i = 0; part.total && kernel->n_profile > 1 && i < part.n; i++) {
        piece->weights[i] = wm_position_weight(kernel, part.first + i, part.total);
    }
    for (int64_t i = 0; seen >= WM_UNKNOWN_BASE && i < part.n + length - 1; i++) {
        const int64_t first = wm_max(i - length + 1, 0), end = wm_min(i + 1, part.n);
        if (part.bases[i] >= WM_UNKNOWN_BASE) WM_ZERO(piece->weights + first, end - first);
    }
}

/* The even bits of a packed word, in an order of their own: a count of mismatches needs none. */
static uint32_t plane_of(uint64_t word) {
    const uint64_t even = word & 0x5555555555555555u;
    return (uint32_t)(even | even >> 31);
}

bool wm_list_words(wm_word_list *list, const wm_gapped_kernel *kernel, wm_stretch stretch,
                   wm_worker *worker, wm_scratch_use use) {
    const int strands = 1 + kernel->both_strands;
    const int64_t used = strands * stretch.n, size = used + WM_WORD_GROUP;
    int64_t *found = wm_scratch(worker, use, size * (8 + 8 + 4 + 4 + 1));
    if (!found) return false;
    uint32_t *low = (uint32_t *)(found + 2 * size), *high = low + size;
    uint8_t *weights = (uint8_t *)(high + size);
    *list = (wm_word_list){kernel, stretch.n, low, high, weights, found, (double *)(found + size)};
    WM_ZERO(low + used, WM_WORD_GROUP);
    WM_ZERO(high + used, WM_WORD_GROUP);
    wm_piece piece;
    for (int64_t first = 0; first < stretch.n; first += WM_PIECE) {
        wm_read_piece(kernel, stretch, first, &piece);
        WM_COPY(weights + first, piece.weights, piece.n);
        for (int strand = 0; strand < strands; strand++) {
            const uint64_t *words = strand ? piece.reverse : piece.forward;
            for (int64_t i = 0; i < piece.n; i++) {
                low[(first + i) * strands + strand] = plane_of(words[i]);
                high[(first + i) * strands + strand] = plane_of(words[i] >> 1);
            }
        }
    }
    return true;
}

int64_t wm_find_near(const wm_word_list *list, int64_t begin, int64_t end, const wm_word_list *from,
                     int64_t i) {
    if (from->weights[i] == 0) return 0;
    const wm_gapped_kernel *kernel = list->kernel;
    const int shift = kernel->both_strands;
    const uint32_t low = from->low[i << shift], high = from->high[i << shift];
    const int64_t n =
        wm_simd->planes->find_near(list->low, list->high, begin << shift, end << shift, low, high,
                                   kernel->max_mismatches, list->found);
    for (int64_t k = 0; k < n; k++) {
        const int64_t entry = list->found[k];
        const int mismatches = wm_count_ones((list->low[entry] ^ low) | (list->high[entry] ^ high));
        list->found[k] = entry >> shift;
        list->similarities[k] = kernel->similarity[mismatches];
    }
    return n;
}

double wm_sum_near(const wm_word_list *list, int64_t begin, int64_t end, const wm_word_list *from,
                   int64_t i) {
    const int64_t n = wm_find_near(list, begin, end, from, i);
    double sum = 0;
    for (int64_t k = 0; k < n; k++) sum += list->weights[list->found[k]] * list->similarities[k];
    return sum;
}
