/* Kernel values between two lists of a source's rows, handed over block by block. */
#ifndef WM_EVALUATE_H
#define WM_EVALUATE_H

#include "kernel/panel.h"
#include "kernel/source.h"

/* values[r * stride + c] is the kernel between rows[row + r] and columns[column + c]. The entries
 * from n_columns to stride are finite. `column` is a multiple of WM_PAD. */
typedef struct {
    int64_t row, n_rows, column, n_columns, stride;
    const void *values;
    bool float64;
} wm_kernel_block;

/* Blocks of the same columns may arrive at once on several threads. Each row meets its columns in
 * order, on one thread at a time. */
typedef void (*wm_block_sink)(void *context, const wm_kernel_block *block);

/* Working memory for one lane. Starts as {source}. */
typedef struct {
    const wm_source *source;
    wm_panel panel;
    wm_buffer given;
    int64_t n_values; /* computed so far */
} wm_evaluator;

typedef struct {
    const int64_t *rows, *columns;
    int64_t n_rows, n_columns;
    bool float64;
    wm_block_sink sink;
    void *context;
} wm_kernel_request;

void wm_evaluate(wm_evaluator *evaluator, const wm_kernel_request *request, wm_worker *worker);
void wm_evaluator_free(wm_evaluator *evaluator);

/* A sink that copies blocks to their place in a matrix, and its context. */
typedef struct {
    void *matrix;
    int64_t stride;
} wm_copy_target;
void wm_copy_block(void *target, const wm_kernel_block *block);

/* Copies the block's column c to lines[column + c], from entry `row` on, unless that is NULL. */
void wm_copy_columns(const wm_kernel_block *block, void *const *lines);

/* sums[r] -= the block's row r . weights, for weights padded with zeros to the stride. */
void wm_subtract_weighted(const wm_kernel_block *block, const double *weights, double *sums);

#endif
