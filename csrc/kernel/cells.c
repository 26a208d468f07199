/* The cells are the leaves of a k-d tree (Bentley, 1975), built on a sample of the rows. It halves
 * the widest side of each box, which parts the values of a one-hot column as well as distant
 * clusters. */
#include "kernel/cells.h"

#include "base/spans.h"

#define PROBED_ROWS 24
#define SAMPLED_PER_CELL 16

typedef struct {
    int64_t begin, end; /* of its rows in the sample */
    int64_t column;     /* -1 in a leaf */
    double limit;       /* rows with more than this go to the second child */
    int64_t child;      /* the first of two; in a leaf, its cell */
} node;

typedef struct {
    const wm_source *source;
    wm_cells *cells;
    int64_t d;
    node *nodes;
    double *boxes; /* [cell][the d least values, then the d largest] */
} tree;

static void read_row(const wm_matrix *X, int64_t i, double *values) {
    const wm_row row = wm_row_of(X, i);
    wm_ops_of(X)->densify(&row, X->n_cols, NULL, true, values);
}

static void empty_box(double *box, int64_t d) {
    for (int64_t j = 0; j < d; j++) box[j] = DBL_MAX, box[d + j] = -DBL_MAX;
}

static void widen_box(double *restrict box, const double *restrict row, int64_t d) {
    for (int64_t j = 0; j < d; j++) box[j] = wm_fmin(row[j], box[j]);
    for (int64_t j = 0; j < d; j++) box[d + j] = wm_fmax(row[j], box[d + j]);
}

/* Reorders the node's rows around its limit, and returns where the second child's begin. */
static int64_t split(node *parent, const double **sample, int64_t d, double *box) {
    empty_box(box, d);
    for (int64_t i = parent->begin; i < parent->end; i++) widen_box(box, sample[i], d);
    int64_t widest = 0, middle = parent->begin;
    for (int64_t j = 1; j < d; j++) {
        if (box[d + j] - box[j] > box[d + widest] - box[widest]) widest = j;
    }
    parent->column = widest, parent->limit = (box[widest] + box[d + widest]) / 2;
    for (int64_t i = parent->begin; i < parent->end; i++) {
        const double *row = sample[i];
        if (row[widest] <= parent->limit) sample[i] = sample[middle], sample[middle++] = row;
    }
    return middle;
}

static void grow(tree *t, const double **sample, int64_t n_sampled) {
    t->nodes[0] = (node){0, n_sampled};
    for (int64_t i = 0, n_nodes = 1; i < n_nodes; i++) {
        node *own = &t->nodes[i];
        const bool large = own->end - own->begin > SAMPLED_PER_CELL;
        const int64_t middle = large && n_nodes + 2 < 2 * WM_MOST_CELLS
                                   ? split(own, sample, t->d, t->boxes)
                                   : own->end;
        if (middle == own->end) {
            own->column = -1, own->child = t->cells->n++;
            continue;
        }
        own->child = n_nodes;
        t->nodes[n_nodes++] = (node){own->begin, middle};
        t->nodes[n_nodes++] = (node){middle, own->end};
    }
}

/* Gives every row its cell, and every cell its box and its count of rows. */
static void place_rows(const tree *t, double *row, double *counts) {
    for (int64_t c = 0; c < t->cells->n; c++) empty_box(t->boxes + 2 * c * t->d, t->d);
    for (int64_t i = 0; i < t->source->n_rows; i++) {
        read_row(t->source->features, i, row);
        const node *at = t->nodes;
        while (at->column >= 0) at = t->nodes + at->child + (row[at->column] > at->limit);
        widen_box(t->boxes + 2 * at->child * t->d, row, t->d);
        t->cells->of_row[i] = (int32_t)at->child;
        counts[at->child]++;
    }
}

static void compare_boxes(void *context, int64_t begin, int64_t end, wm_worker *worker) {
    (void)worker;
    const tree *t = context;
    const int64_t n = t->cells->n, d = t->d;
    const bool l1 = wm_is_l1(t->source->kernel);
    for (int64_t a = begin; a < end; a++) {
        double values[WM_MOST_CELLS] = {0};
        for (int64_t b = 0; b < n; b++) {
            const double *own = t->boxes + 2 * a * d, *other = t->boxes + 2 * b * d;
            for (int64_t j = 0; j < d; j++) {
                const double gap =
                    wm_fmax(wm_fmax(own[j] - other[d + j], other[j] - own[d + j]), 0);
                values[b] += l1 ? gap : gap * gap;
            }
        }
        wm_simd->blocks[true]->apply_kernel(t->source->kernel, values, 1, wm_round_up(n, WM_PAD),
                                            NULL, NULL);
        for (int64_t b = 0; b < n; b++) {
            t->cells->nearness[a * n + b] =
                (uint8_t)((values[b] > wm_roundoff(false)) + (values[b] > wm_roundoff(true)));
        }
    }
}

static wm_status build(wm_cells *cells, const wm_source *source, const wm_control *control) {
    const int64_t n = source->n_rows, d = source->features->n_cols;
    const int64_t wanted = wm_min(1 + n / WM_ROWS_PER_CELL, WM_MOST_CELLS / 2);
    const int64_t n_sampled = wanted * SAMPLED_PER_CELL;
    wm_arena arena = {0};
    tree t = {source, cells, d, WM_NEW(&arena, node, 2 * WM_MOST_CELLS),
              WM_NEW(&arena, double, 2 * d * WM_MOST_CELLS)};
    const double **sample = WM_NEW(&arena, const double *, n_sampled);
    double *values = WM_NEW(&arena, double, n_sampled *d);
    double *counts = WM_ZEROS(&arena, double, WM_MOST_CELLS);
    wm_status status = WM_NO_MEMORY;
    if (!arena.failed) {
        for (int64_t i = 0; i < n_sampled; i++) {
            read_row(source->features, i * n / n_sampled, values + i * d);
            sample[i] = values + i * d;
        }
        grow(&t, sample, n_sampled);
        place_rows(&t, values, counts);
        status = wm_run_spans(control, cells->n, 1, 3 * (double)(cells->n * d), compare_boxes, &t);
    }
    for (int64_t a = 0; status == WM_OK && a < cells->n; a++) {
        for (int64_t b = 0; b < cells->n; b++)
            cells->near_fraction += wm_are_near(cells, a, b, false) * counts[a] * counts[b];
    }
    cells->near_fraction /= (double)n * (double)n;
    wm_arena_free(&arena);
    return status;
}

/* What a few values say of the fraction that is not negligible. */
static wm_status probe(const wm_source *source, const wm_control *control, double *fraction) {
    int64_t rows[2 * PROBED_ROWS];
    double values[PROBED_ROWS * PROBED_ROWS];
    for (int64_t i = 0; i < 2 * PROBED_ROWS; i++)
        rows[i / 2 + i % 2 * PROBED_ROWS] = i * source->n_rows / (2 * PROBED_ROWS);
    const wm_status status = wm_source_block(source, rows, PROBED_ROWS, rows + PROBED_ROWS,
                                             PROBED_ROWS, true, control, values);
    for (int i = 0; status == WM_OK && i < PROBED_ROWS * PROBED_ROWS; i++)
        *fraction += (values[i] > wm_roundoff(false)) / (double)(PROBED_ROWS * PROBED_ROWS);
    return status;
}

wm_status wm_find_cells(wm_source *source, const wm_control *control) {
    const wm_kernel *kernel = source->kernel;
    if (!kernel || !wm_traits_of(kernel, 0).translation_invariant || source->cells ||
        source->table_bytes > 0 || source->features->n_cols > WM_MOST_CELL_COLUMNS)
        return WM_OK;
    double fraction = 0;
    wm_status status = probe(source, control, &fraction);
    if (status != WM_OK || fraction > WM_MOST_NEAR_FRACTION) return status;

    wm_cells *cells = WM_ZEROS(&source->arena, wm_cells, 1);
    int32_t *of_row = WM_NEW(&source->arena, int32_t, source->n_rows);
    uint8_t *nearness = WM_NEW(&source->arena, uint8_t, WM_MOST_CELLS *WM_MOST_CELLS);
    if (source->arena.failed) return WM_NO_MEMORY;
    *cells = (wm_cells){0, of_row, nearness};
    status = build(cells, source, control);
    if (status != WM_OK || cells->near_fraction > WM_MOST_NEAR_FRACTION) return status;
    source->cells = cells;
    for (wm_row_bounds *b = source->bounds; b < source->bounds + source->n_rows; b++) {
        for (int float64 = 0; float64 < 2; float64++) b->error[float64] += 2 * wm_roundoff(float64);
    }
    return WM_OK;
}
