#include "smo/narrowing.h"

#include "base/select.h"

/* Appends the group's slots to keep. False if it had to leave a violator out. */
static bool choose_slots(const wm_slots *wide, int group, int64_t *kept, int64_t *n_kept) {
    const int64_t begin = wm_group_start(wide, group), end = wide->ends[group];
    wm_keyed sides[2][WM_MOST_SLOTS]; /* the slots that can only rise, and only fall */
    int64_t counts[2] = {0, 0}, n = *n_kept;
    double worst[2] = {-INFINITY, -INFINITY}; /* m and -M */
    for (int64_t s = begin; s < end; s++) {
        const bool rises = wide->value[s] < wide->upper[s];
        const bool falls = wide->value[s] > wide->lower[s];
        const double score = wide->score[s];
        worst[0] = wm_fmax(rises ? score : -INFINITY, worst[0]);
        worst[1] = wm_fmax(falls ? -score : -INFINITY, worst[1]);
        sides[0][counts[0]] = (wm_keyed){score, .index = s};
        sides[1][counts[1]] = (wm_keyed){-score, .index = s};
        kept[n] = s;
        counts[0] += rises & !falls, counts[1] += falls & !rises, n += rises & falls;
    }
    const int64_t most =
        WM_NARROW_EXTRA + (int64_t)((double)(n - *n_kept) * WM_NARROW_EXTRA_PER_FREE);
    const double slack = WM_NARROW_SLACK * wm_fmax(worst[0] + worst[1], 0);
    bool complete = true;
    for (int side = 0; side < 2; side++) {
        wm_keyed *items = sides[side];
        int64_t count = 0, violators = 0;
        for (int64_t i = 0; i < counts[side]; i++) {
            const double excess = items[i].key + worst[!side];
            items[count] = items[i];
            count += excess >= -slack;
            violators += excess > 0;
        }
        wm_select_largest(items, count, most);
        for (int64_t i = 0; i < wm_min(count, most); i++) kept[n++] = items[i].index;
        complete &= violators <= most;
    }
    *n_kept = n;
    return complete;
}

wm_slots *wm_narrow(wm_slots *wide, wm_buffer *memory, wm_worker *worker, bool *complete) {
    if (wide->n < WM_NARROW_FROM) return NULL;
    int64_t kept[WM_MOST_SLOTS + 2 * WM_PAD], n = 0, ends[2] = {0, 0};
    *complete = true;
    for (int group = 0; group < wide->n_groups; group++) {
        *complete &= choose_slots(wide, group, kept, &n);
        while (n % WM_PAD) kept[n++] = -1;
        ends[group] = n;
    }
    if ((double)n > WM_NARROW_MOST * (double)wide->n) return NULL;
    const int64_t header = wm_round_up(sizeof(wm_slots), WM_CACHE_LINE);
    const int64_t side = wm_round_up(n, 4 * WM_SMALLEST_SET); /* so that it seldom has to grow */
    wm_slots *narrow = wm_reserve(worker, memory, header + side * side * 8);
    if (!narrow) return NULL;
    narrow->n = n;
    narrow->n_groups = wide->n_groups;
    WM_COPY(narrow->ends, ends, 2);
    wm_tile *tile = &narrow->tile;
    tile->float64 = wide->tile.float64;
    tile->lazy = true;
    tile->wide = &wide->tile;
    tile->values = (char *)narrow + header;
    tile->stride = tile->n_held = n;
    tile->n_filled = 0;
    for (int64_t s = 0; s < n; s++) {
        const int64_t from = tile->held[s] = wm_max(kept[s], 0);
        const bool padding = kept[s] < 0;
        tile->lines[s] = NULL;
        narrow->variable[s] = kept[s];
        narrow->lower[s] = padding ? 0 : wide->lower[from];
        narrow->upper[s] = padding ? 0 : wide->upper[from];
        narrow->value[s] = padding ? 0 : wide->value[from];
        narrow->score[s] = wide->score[from];
    }
    return narrow;
}

void wm_widen(const wm_slots *narrow, wm_slots *wide) {
    for (int64_t s = 0; s < narrow->n; s++) {
        if (narrow->variable[s] >= 0) wide->value[narrow->variable[s]] = narrow->value[s];
    }
}
