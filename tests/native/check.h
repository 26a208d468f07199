/* What the native tests share: assertions, seeded data and naive reference arithmetic. */
#ifndef CHECK_H
#define CHECK_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "widemargin.h"

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define CHECK_NEAR(a, b, tolerance) CHECK(fabs((a) - (b)) <= (tolerance) * (1 + fabs(b)))

_Noreturn void fail(const char *file, int line, const char *condition);

/* Zeroed memory of exactly this size, so that a sanitizer sees any overrun. */
void *keep(int64_t count, size_t size);
/* Frees all that was kept. */
void release(void);
#define KEEP(type, count) ((type *)keep(count, sizeof(type)))

/* If set, a second passes each time that the core reads its clock. */
extern bool clock_counts_calls;

typedef enum { DENSE64, DENSE32, CSR64, CSR32, CSR64_WIDE, CSR32_WIDE, STORAGES } storage;

typedef struct {
    wm_matrix X;
    int64_t n, d;
    const double *dense; /* the values of X, [n][d] */
    const double *signs; /* n noisy labels of +-1 */
    const int64_t *all;  /* 0 .. n - 1 */
} dataset;

/* Uniform in [-1, 1). */
double draw(void);
/* The same shape gives the same values in any storage. Wide data is mostly zeros. */
dataset make_data(int64_t n, int64_t d, storage form);
/* The sizes of its values, or bits for those that are not 0, in the same storage. */
dataset without_signs(const dataset *data, bool bits);
double dot(const double *a, const double *b, int64_t d);
double kernel_value(const wm_kernel *kernel, const dataset *data, int64_t i, int64_t j);

/* Each scenario checks its own results, unless it returns a status other than WM_OK. */
typedef wm_status scenario(const dataset *data, int variant, const wm_control *control);
scenario check_matrix, check_blocks, check_cells, check_prediction, check_many_sums, check_winners,
    check_smo, check_linear, check_cluster;
enum { BLOCK_VARIANTS = 22, PREDICTION_VARIANTS = 20, SMO_VARIANTS = 9, LINEAR_VARIANTS = 10 };
scenario check_gapped, check_degree;
enum { GAPPED_VARIANTS = 6, DEGREE_VARIANTS = 3 };

/* Tests of one part of the core, which run once. */
void check_team(void), check_cache(void), check_working_set(void), check_shrinking(void),
    check_active_set(void);

/* Of linear.c, for cluster.c. The first variants are those that a cluster can solve. */
enum { CLUSTER_VARIANTS = 7 };
wm_linear_settings linear_settings(int variant);
wm_linear_problem linear_problem(const dataset *data, const wm_linear_settings *settings, double C);
double *squared_norms(const dataset *data);
void check_linear_report(const dataset *data, const wm_linear_settings *settings,
                         const wm_linear_problem *problem);

#endif
