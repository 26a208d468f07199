/* The weighted-degree kernel. Rätsch and Sonnenburg, "Accurate splice site detection for
 * Caenorhabditis elegans", 2004.
 *
 * R(x, z) is the sum over k = 1 .. degree of (degree - k + 1) times the number of places where x
 * and z have the same k known bases, and K(x, z) = R(x, z) / sqrt(R(x, x) R(z, z)).
 *
 * A sequence is n triples of bit planes: the low bit of 32 bases, their high bit, and whether they
 * are known. Base b n + j is bit b of triple j. The next base is then the same bit of the next
 * triple, so a word one base longer costs an AND and no shift. */
#include "sequence/degree.h"

#include "base/spans.h"
#include "sequence/source.h"
#include "sequence/tuning.h"

int64_t wm_degree_norm(int degree, const uint8_t *bases, int64_t length) {
    int64_t norm = 0, run = 0;
    for (int64_t i = 0; i < length; i++) {
        run = bases[i] < WM_UNKNOWN_BASE ? run + 1 : 0;
        norm += wm_run_value(degree, run);
    }
    return norm;
}

typedef struct {
    int degree;
    wm_windows windows;
    int64_t n;        /* triples for each sequence */
    uint32_t *planes; /* [windows.n][n][3] */
    double *scales;   /* 1 / sqrt(R(x, x)) */
} packed;

static void pack_span(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const packed *p = context;
    const int64_t length = p->windows.length, n = p->n;
    for (int64_t row = begin; row < end; row++) {
        const uint8_t *bases = p->windows.bases + row * p->windows.step;
        uint32_t *planes = WM_ZERO(p->planes + row * 3 * n, 3 * n);
        for (int bit = 0; bit < 32; bit++) {
            for (int64_t j = 0; j < wm_min(n, length - bit * n); j++) {
                const uint32_t base = bases[bit * n + j], known = base < WM_UNKNOWN_BASE;
                planes[3 * j] |= (base & 1) << bit;
                planes[3 * j + 1] |= (base >> 1 & 1) << bit;
                planes[3 * j + 2] |= known << bit;
            }
        }
        p->scales[row] = 1 / sqrt((double)wm_degree_norm(p->degree, bases, length));
    }
}

/* The sweep's columns: their scales, then their planes in groups as count_shared takes them. */
static uint32_t *column_planes(const wm_sweep *s) {
    return (uint32_t *)((double *)s->evaluator->memory.data + wm_round_up(s->stride, WM_PAD));
}

static bool lay_out_columns(const wm_sweep *s, wm_worker *worker) {
    const packed *p = s->ops->state;
    const int64_t width = wm_round_up(s->stride, WM_PAD);
    double *scales = wm_reserve(worker, &s->evaluator->memory, width * (8 + 3 * p->n * 4));
    if (!scales) return false;
    for (int64_t c = 0; c < width; c++) {
        const int64_t row = s->request->columns[s->column + wm_min(c, s->n_columns - 1)];
        const uint32_t *from = p->planes + row * 3 * p->n;
        uint32_t *to = column_planes(s) + (c - c % WM_PAD) * 3 * p->n + c % WM_PAD;
        for (int64_t k = 0; k < 3 * p->n; k++) to[k * WM_PAD] = k % 3 < 2 ? ~from[k] : from[k];
        scales[c] = p->scales[row];
    }
    return true;
}

static const void *compare(const wm_sweep *s, int64_t first, int64_t n_rows, wm_worker *worker) {
    const packed *p = s->ops->state;
    const double *scales = s->evaluator->memory.data;
    double *out = wm_scratch(worker, WM_SCRATCH_BLOCK, n_rows * s->stride * 8);
    uint32_t *scratch = wm_scratch(worker, WM_SCRATCH_ROWS, (p->n + 1) * WM_PAD * 4);
    if (!out || !scratch) return NULL;
    for (int64_t c = 0; c < s->stride; c += WM_PAD) {
        const uint32_t *group = column_planes(s) + c * 3 * p->n;
        for (int64_t r = 0; r < n_rows; r++) {
            const int64_t row = s->request->rows[first + r];
            uint32_t totals[WM_PAD];
            wm_simd->planes->count_shared(p->planes + row * 3 * p->n, group, p->n, p->degree,
                                          scratch, totals);
            for (int64_t k = 0; k < wm_min(WM_PAD, s->stride - c); k++) {
                out[r * s->stride + c + k] = (int32_t)totals[k] * (p->scales[row] * scales[c + k]);
            }
        }
    }
    return out;
}

wm_status wm_degree_source(int degree, const wm_windows *windows, const wm_control *control,
                           wm_source **out) {
    const double length = (double)windows->length;
    const packed empty = {degree, *windows, wm_ceil_div(windows->length, 32)};
    const wm_source_ops ops = {
        lay_out_columns,       compare, NULL, 4 + WM_DEGREE_CYCLES * length, WM_SEQUENCE_BLOCK_ROWS,
        WM_SEQUENCE_PANEL_ROWS};
    wm_source *source = *out = wm_sequence_source(windows->n, &empty, sizeof empty, ops);
    if (!source) return WM_NO_MEMORY;
    packed *p = source->state;
    p->planes = WM_NEW(&source->arena, uint32_t, windows->n * 3 * p->n);
    p->scales = WM_NEW(&source->arena, double, windows->n);
    if (source->arena.failed) return WM_NO_MEMORY;
    return wm_run_spans(control, windows->n, 1, 5 * length, pack_span, p);
}
