/* The linear solvers on a cluster, whose blocks are here but speak only through messages. */
#include <string.h>

#include "check.h"

enum { BLOCKS = 3 };

typedef struct {
    wm_matrix X;
    wm_remote_block remote;
    wm_linear_problem problem;
    int64_t state_length;
} holder;

typedef struct {
    holder holders[BLOCKS];
    const wm_linear_settings *settings;
    wm_status status; /* of the answer that failed */
} cluster;

/* Gives the holder rows begin .. end - 1. Dense ones leave out the columns that are all zeros. */
static void hold(holder *h, const dataset *data, int64_t begin, int64_t end) {
    h->X = data->X;
    h->X.n_rows = end - begin;
    h->remote = (wm_remote_block){&h->X, squared_norms(data) + begin, .n_cols = data->d};
    h->problem.labels += begin;
    if (h->X.indptr) {
        h->X.indptr = (const char *)h->X.indptr + begin * (h->X.index64 ? 8 : 4);
        return;
    }
    int64_t *columns = KEEP(int64_t, data->d), n_cols = 0;
    for (int64_t j = 0; j < data->d; j++) {
        bool used = j == 0;
        for (int64_t i = begin; i < end; i++) used |= data->dense[i * data->d + j] != 0;
        if (used) columns[n_cols++] = j;
    }
    double *values = KEEP(double, h->X.n_rows *n_cols);
    for (int64_t at = 0; at < h->X.n_rows * n_cols; at++) {
        values[at] = data->dense[(begin + at / n_cols) * data->d + columns[at % n_cols]];
    }
    h->X = (wm_matrix){end - begin, n_cols, values, .float64 = true};
    h->remote.columns = n_cols < data->d ? columns : NULL;
}

/* A copy of exactly this length, padded with zeros, so that a sanitizer sees any overrun. */
static double *copy_of(const double *values, int64_t n_values, int64_t length) {
    double *copy = calloc((size_t)length, sizeof *copy);
    CHECK(copy);
    if (values)
        memcpy(copy, values, (size_t)(n_values < length ? n_values : length) * sizeof *copy);
    return copy;
}

/* Each state moves before it is written to, as it may on a real cluster. */
static int exchange(void *context, const double *request, int64_t request_length, double *reply,
                    int64_t reply_length) {
    cluster *c = context;
    double *sent = copy_of(request, request_length, request_length);
    double *sum = copy_of(NULL, 0, reply_length);
    for (holder *h = c->holders; h < c->holders + BLOCKS && !c->status; h++) {
        const int64_t length = wm_linear_state_length(&h->X, sent);
        if (length > 0) {
            double *moved = copy_of(h->remote.state, h->state_length, length);
            free(h->remote.state);
            h->remote.state = moved, h->state_length = length;
        }
        c->status = wm_linear_answer(&h->remote, c->settings, &h->problem, sent, sum,
                                     &(wm_control){1, INFINITY});
    }
    memcpy(reply, sum, (size_t)reply_length * sizeof *sum);
    free(sent), free(sum);
    return c->status != WM_OK;
}

wm_status check_cluster(const dataset *data, int variant, const wm_control *control) {
    const wm_linear_settings settings = linear_settings(variant);
    wm_linear_problem problem = linear_problem(data, &settings, 0.5);
    cluster c = {.settings = &settings};
    for (int b = 0; b < BLOCKS; b++) {
        c.holders[b].problem = problem;
        hold(c.holders + b, data, data->n * b / BLOCKS, data->n * (b + 1) / BLOCKS);
    }
    const wm_cluster way = {data->d, data->X.indptr != NULL, exchange, &c};
    const wm_status status = wm_linear_solve_on(&way, &settings, &problem, control);
    for (int b = 0; b < BLOCKS; b++) free(c.holders[b].remote.state);
    CHECK(!c.status || status == WM_INTERRUPTED);
    if (!status) check_linear_report(data, &settings, &problem);
    return c.status ? c.status : status;
}
