/* Template: the wm_plane_ops. It belongs to the float32 pass, whose lanes are 32 bits wide. */
#include "base/bits.h"

#define GROUP_VECTORS (WM_WORD_GROUP / LANES)

static int64_t find_near(const uint32_t *low, const uint32_t *high, int64_t begin, int64_t end,
                         uint32_t word_low, uint32_t word_high, int max_mismatches,
                         int64_t *found) {
    int64_t n = 0;
    for (int64_t first = begin; first < end; first += WM_WORD_GROUP) {
        ivec mismatches[GROUP_VECTORS];
        WM_UNROLL
        for (int v = 0; v < GROUP_VECTORS; v++) {
            mismatches[v] = i_or(i_xor(i_load(low + first + v * LANES), i_set(word_low)),
                                 i_xor(i_load(high + first + v * LANES), i_set(word_high)));
        }
        /* x & (x - 1) clears the lowest one. A near word has none left. */
        for (int cleared = 0; cleared < max_mismatches; cleared++) {
            WM_UNROLL
            for (int v = 0; v < GROUP_VECTORS; v++) {
                mismatches[v] = i_and(mismatches[v], i_add(mismatches[v], i_set(UINT32_MAX)));
            }
        }
        uint32_t hits = 0;
        WM_UNROLL
        for (int v = 0; v < GROUP_VECTORS; v++) {
            hits |= (uint32_t)i_zero_bits(mismatches[v]) << v * LANES;
        }
        for (; hits; hits &= hits - 1) {
            found[n] = first + wm_lowest_one(hits);
            n += found[n] < end;
        }
    }
    return n;
}

/* Adds each field of `bits` bits to its neighbour. The mask selects every other field. */
#define ADD_FIELDS(v, bits, mask)                                                                  \
    i_add(i_and(v, i_set(mask)), i_and(i_shift_right(v, bits), i_set(mask)))

#ifndef i_byte_counts
WM_INLINE ivec i_byte_counts(ivec v) {
    v = ADD_FIELDS(v, 1, 0x55555555);
    v = ADD_FIELDS(v, 2, 0x33333333);
    return i_and(i_add(v, i_shift_right(v, 4)), i_set(0x0f0f0f0f));
}
#endif

/* How many counts of up to 8 a byte can sum. */
#define COUNTS_IN_A_BYTE 31

/* Counts the places where a word matches, and keeps those where the word one base longer does.
 * Returns the count, and sets *left to zero in the lanes that have no match left. */
WM_INLINE ivec count_and_extend(uint32_t *matches, int64_t n, ivec *left) {
    ivec current = i_load(matches), count = i_set(0), any = i_set(0);
    i_store(matches + n * LANES, i_shift_right(current, 1));
    for (int64_t first = 0; first < n; first += COUNTS_IN_A_BYTE) {
        ivec bytes = i_set(0);
        for (int64_t j = first; j < wm_min(n, first + COUNTS_IN_A_BYTE); j++) {
            const ivec next = i_load(matches + (j + 1) * LANES), longer = i_and(current, next);
            bytes = i_add(bytes, i_byte_counts(current));
            i_store(matches + j * LANES, longer);
            any = i_or(any, longer);
            current = next;
        }
        bytes = ADD_FIELDS(bytes, 8, 0x00ff00ff);
        count = i_add(count, ADD_FIELDS(bytes, 16, 0x0000ffff));
    }
    *left = any;
    return count;
}

static void count_shared(const uint32_t *row, const uint32_t *columns, int64_t n, int degree,
                         uint32_t *scratch, uint32_t *totals) {
    for (int lane = 0; lane < WM_PAD; lane += LANES) {
        for (int64_t j = 0; j < n; j++) {
            const uint32_t *planes = columns + 3 * j * WM_PAD + lane;
            const ivec low = i_xor(i_load(planes), i_set(row[3 * j]));
            const ivec high = i_xor(i_load(planes + WM_PAD), i_set(row[3 * j + 1]));
            const ivec known = i_and(i_load(planes + 2 * WM_PAD), i_set(row[3 * j + 2]));
            i_store(scratch + j * LANES, i_and(i_and(low, high), known));
        }
        ivec total = i_set(0), left;
        for (int weight = degree; weight > 0; weight--) {
            total = i_add(total, i_mul(count_and_extend(scratch, n, &left), i_set(weight)));
            if ((int)i_zero_bits(left) == (1 << LANES) - 1) break;
        }
        i_store(totals + lane, total);
    }
}

static const wm_plane_ops plane_ops = {find_near, count_shared};
