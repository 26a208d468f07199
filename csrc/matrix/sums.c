#include "matrix/sums.h"

#include "matrix/matrix.h"

#define CYCLES_PER_PART 2e4
#define MOST_PARTIAL_BYTES 128e6
/* Spare parts even out the threads' work, and cost little while the vector stays in cache. */
#define SHORT_VECTOR 4096
#define PARTS_PER_THREAD 4

typedef struct {
    const wm_sum *sum;
    int64_t rows_per_part, stride;
    double *partials;
} parted_sum;

static void add_part(void *context, int64_t part, wm_worker *worker) {
    const parted_sum *parted = context;
    const wm_sum *sum = parted->sum;
    double *scalars = sum->scalars, *vector = sum->vector;
    if (part > 0) {
        vector = parted->partials + (part - 1) * parted->stride;
        scalars = vector + sum->length;
        WM_ZERO(vector, parted->stride);
    }
    const int64_t end = wm_min((part + 1) * parted->rows_per_part, sum->n_rows);
    const int64_t poll_rows = WM_BLOCK_ROWS * (1 + (int64_t)(4000 / sum->cycles_per_row));
    for (int64_t i = part * parted->rows_per_part; i < end; i += WM_BLOCK_ROWS) {
        if (i % poll_rows == 0 && wm_stopped(worker)) return;
        sum->job(sum->context, i, wm_min(i + WM_BLOCK_ROWS, end), scalars, vector, worker);
    }
}

void wm_add_over_rows(wm_worker *worker, int threads, wm_buffer *partials, const wm_sum *sum) {
    if (sum->n_rows == 0) return;
    parted_sum parted = {sum, 0, wm_round_up(sum->length + sum->n_scalars + 1, WM_PAD), NULL};
    const double cycles = (double)sum->n_rows * sum->cycles_per_row, stride = (double)parted.stride;
    const int most =
        threads > 1 && sum->length <= SHORT_VECTOR ? PARTS_PER_THREAD * threads : threads;
    const double worthwhile =
        wm_fmin(cycles / (CYCLES_PER_PART + 4 * stride), 2 + MOST_PARTIAL_BYTES / (8 * stride));
    int64_t parts = (int64_t)wm_fclip(worthwhile, 1, most);
    parted.rows_per_part = wm_round_up(wm_ceil_div(sum->n_rows, parts), WM_BLOCK_ROWS);
    parts = wm_ceil_div(sum->n_rows, parted.rows_per_part);
    parted.partials = wm_reserve(worker, partials, (parts - 1) * parted.stride * 8);
    if (!parted.partials) return;
    wm_parallel_for(worker, parts, add_part, &parted);
    if (wm_stopped(worker)) return;
    for (int64_t part = 1; part < parts; part++) {
        const double *partial = parted.partials + (part - 1) * parted.stride;
        wm_add(sum->vector, 1, partial, sum->length);
        wm_add(sum->scalars, 1, partial + sum->length, sum->n_scalars);
    }
}
