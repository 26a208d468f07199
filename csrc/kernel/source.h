/* A source of kernel values: the interface that the solvers use, and that computed.c, gram.c and
 * callback.c implement.
 *
 * A caller asks for the values between two lists of the source's rows, here called rows and
 * columns. They are never stored whole. wm_evaluate cuts the columns into panels, sweeps all the
 * rows past each panel, and hands each small block to the caller's sink while it is in the CPU's
 * cache. */
#ifndef WM_SOURCE_H
#define WM_SOURCE_H

#include "kernel/panel.h"
#include "kernel/rounding.h"

/* ---- Using a source ---- */

/* values[r * stride + c] is the kernel between rows[row + r] and columns[column + c]. The entries
 * from n_columns to stride are finite. `column` is a multiple of WM_PAD. */
typedef struct {
    int64_t row, n_rows, column, n_columns, stride;
    const void *values;
    bool float64;
    int64_t span_row; /* the first row of its span, whose blocks one thread handles in order */
} wm_kernel_block;

typedef struct {
    const int64_t *rows, *columns;
    int64_t n_rows, n_columns;
    bool float64;
    /* Blocks of the same columns may arrive at once on several threads. Each row meets its columns
     * in order, on one thread at a time. */
    void (*sink)(void *context, const wm_kernel_block *block);
    void *context;
    int64_t least_span; /* spans begin at least so many rows apart */
} wm_kernel_request;

/* One task's use of a source. Set the first three fields, which it borrows, and zero the rest. */
typedef struct {
    const wm_source *source;
    wm_worker *worker;
    wm_work *work;
    /* A large request is abandoned at this time on wm_now's clock, unless that is 0. Its results,
     * and all that follows from them, mean nothing once `abandoned` is set. */
    double abandon_at;
    bool abandoned;
    wm_panel panel; /* this and the next are for the source's own use */
    wm_buffer memory;
} wm_evaluator;

void wm_evaluate(wm_evaluator *evaluator, const wm_kernel_request *request);
/* For rows that are asked for a few at a time, against the same columns. The first prepares the
 * request's columns, and the second evaluates its rows, with no other request between them. */
void wm_hold_columns(wm_evaluator *evaluator, const wm_kernel_request *request);
void wm_evaluate_held(wm_evaluator *evaluator, const wm_kernel_request *request);
void wm_evaluator_free(wm_evaluator *evaluator);

/* A sink that copies blocks to their place in a matrix, and its context. */
typedef struct {
    void *matrix;
    int64_t stride;
} wm_copy_target;
void wm_copy_block(void *target, const wm_kernel_block *block);

/* ---- Implementing a source ---- */

typedef struct wm_source_ops wm_source_ops;

/* One pass of the request's rows over its columns from `column` on. */
typedef struct {
    wm_evaluator *evaluator;
    const wm_source_ops *ops;
    const wm_kernel_request *request;
    int64_t column, n_columns, stride, block_rows;
} wm_sweep;

/* How a source gives values in one precision. Both functions fail only when the call is stopped. */
struct wm_source_ops {
    /* Prepares the sweep's columns. May be NULL. */
    bool (*begin_sweep)(const wm_sweep *sweep, wm_worker *worker);
    /* The values [n][stride] of the request's rows from `row` on, in the worker's memory. */
    const void *(*block)(const wm_sweep *sweep, int64_t row, int64_t n, wm_worker *worker);
    const void *state;
    double cycles; /* for one value */
    int64_t block_rows, panel_rows;
    bool serial;                     /* blocks must be asked for in order, on the calling thread */
    bool looks_up;                   /* so that a line costs no more alone than in a block */
    const struct wm_table *triangle; /* if the values are read from a table that is not square */
    int64_t held_columns;            /* the most that wm_hold_columns may be given */
};

struct wm_table;

struct wm_source {
    int64_t n_rows;
    wm_source_ops ops[2];         /* [float64] */
    wm_row_bounds *bounds;        /* by row */
    const wm_matrix *features;    /* the rows, if equal rows have equal kernel values; else NULL */
    const wm_kernel *kernel;      /* the formula of the features, or NULL */
    const struct wm_cells *cells; /* NULL unless the kernel is narrow */
    bool linear;                  /* K is the dot product of the features */
    bool has_float32;             /* float32 can hold the values, and saves time */
    bool float32_cancels;         /* but it loses most of their digits */
    /* A faster way than wm_evaluate to fill a table's steps, or NULL. `rows` are those of its
     * lines. */
    void (*fill_triangle)(const wm_source *source, const struct wm_table *table,
                          const int64_t *rows, wm_worker *worker);
    double table_bytes; /* 0 until it is tabulated */
    void *state;
    wm_arena arena; /* owns the source and its state */
};

/* An empty source with a copy of the state, or NULL. Its bounds are those of values in [-1, 1] that
 * are exact but for a few roundings. */
wm_source *wm_new_source(int64_t n_rows, const void *state, int64_t state_bytes);

#endif
