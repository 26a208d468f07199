/* Requests to rows that are elsewhere, sent as flat arrays of doubles.
 *
 * A request is a wm_request, then its vector if it has one. A reply is a wm_totals, then its
 * vector if it has one, then the upper triangle of its matrix if it has one. */
#include "linear/answers.h"
#include "matrix/cholesky.h"

#define HEADER ((int64_t)(sizeof(wm_request) / sizeof(double)))

typedef struct {
    int64_t input, vector, order, reply;
} lengths;

static lengths lengths_of(const wm_request *request, int64_t size) {
    const int64_t with_input = WM_MARGINS | WM_PRECISE | WM_DIRECTION | WM_PRODUCT;
    const int64_t with_vector =
        WM_COMBINE | WM_PRECISE | WM_TAKE_STEP | WM_HESSIAN_DIAGONAL | WM_PRODUCT;
    const int64_t stages = request->kind == WM_PASS ? request->stages : with_input | with_vector;
    lengths n = {stages & with_input ? size : 0, stages & with_vector ? size : 0,
                 stages & WM_HESSIAN ? size : 0};
    n.reply = WM_N_TOTALS + n.vector + n.order * (n.order + 1) / 2;
    return n;
}

void wm_ask_cluster(const wm_cluster *cluster, wm_pass *pass, wm_buffer *message,
                    wm_worker *worker) {
    const lengths n = lengths_of(&pass->request, cluster->n_cols + 1);
    double *request = wm_reserve(worker, message, (HEADER + n.input + n.reply) * 8);
    if (!request) return;
    double *reply = request + HEADER + n.input;
    memcpy(request, &pass->request, sizeof pass->request);
    if (n.input) WM_COPY(request + HEADER, pass->input, n.input);
    WM_ZERO(reply, n.reply);
    if (cluster->exchange(cluster->context, request, HEADER + n.input, reply, n.reply)) {
        wm_fail(worker, WM_INTERRUPTED);
        return;
    }
    memcpy(&pass->totals, reply, sizeof pass->totals);
    if (n.vector) wm_add(pass->vector, 1, reply + WM_N_TOTALS, n.vector);
    reply += WM_N_TOTALS + n.vector;
    for (int64_t i = 0; i < n.order; reply += n.order - i, i++) {
        wm_add(pass->matrix + i * wm_square_stride(n.order) + i, 1, reply, n.order - i);
    }
}

int64_t wm_linear_state_length(const wm_matrix *X, const double *request) {
    wm_request header;
    memcpy(&header, request, sizeof header);
    const int64_t rows = wm_block_doubles(X->n_rows, 1);
    return header.kind == WM_PASS ? rows : rows + WM_ADMM_ARRAYS * (X->n_cols + 1);
}

typedef struct {
    wm_block block;
    const wm_remote_block *remote;
    const double *request;
    double *reply;
} request_job;

/* Where the block's coefficient j is among the cluster's. */
static int64_t place(const wm_remote_block *remote, int64_t j) {
    if (!remote->columns) return j;
    return j == remote->X->n_cols ? remote->n_cols : remote->columns[j];
}

/* to[place(j)] += from[j], for each of the block's coefficients from `first` on. */
static void add_in_place(const wm_remote_block *remote, int64_t first, const double *from,
                         double *to) {
    const int64_t size = remote->X->n_cols + 1;
    if (!remote->columns) wm_add(to + first, 1, from + first, size - first);
    else
        for (int64_t j = first; j < size; j++) to[place(remote, j)] += from[j];
}

static void add_to_reply(const wm_remote_block *remote, const wm_pass *pass, lengths own,
                         double *reply) {
    wm_add(reply, 1, (const double *)&pass->totals, WM_N_TOTALS);
    if (own.vector) add_in_place(remote, 0, pass->vector, reply + WM_N_TOTALS);
    const lengths n = lengths_of(&pass->request, remote->n_cols + 1);
    for (int64_t i = 0; i < own.order; i++) {
        const int64_t row = place(remote, i);
        double *line = reply + WM_N_TOTALS + n.vector + row * n.order - row * (row + 1) / 2;
        add_in_place(remote, i, pass->matrix + i * wm_square_stride(own.order), line);
    }
}

static void answer(void *context, int64_t task, wm_worker *worker) {
    (void)task;
    request_job *job = context;
    wm_pass pass = {0};
    memcpy(&pass.request, job->request, sizeof pass.request);
    const lengths own = lengths_of(&pass.request, wm_block_size(&job->block));
    wm_arena arena = {0};
    wm_buffer partials = {0};
    double *input = WM_NEW(&arena, double, own.input);
    pass.input = input;
    pass.vector = WM_ZEROS(&arena, double, own.vector);
    pass.matrix = WM_ZEROS(&arena, double, (own.order * wm_square_stride(own.order)));
    if (wm_allocated(worker, &arena)) {
        for (int64_t j = 0; j < own.input; j++) {
            input[j] = job->request[HEADER + place(job->remote, j)];
        }
        job->block.worker = worker;
        job->block.partials = &partials;
        double *kept = job->remote->state + wm_block_doubles(job->block.X->n_rows, 1);
        if (pass.request.kind == WM_PASS) wm_block_answer(&job->block, &pass);
        else wm_answer_admm(&job->block, kept, &pass, &arena);
        add_to_reply(job->remote, &pass, own, job->reply);
    }
    wm_buffer_free(&partials);
    wm_arena_free(&arena);
}

wm_status wm_linear_answer(const wm_remote_block *block, const wm_linear_settings *settings,
                           const wm_linear_problem *problem, const double *request, double *reply,
                           const wm_control *control) {
    const wm_control limited =
        wm_control_for(control, (double)block->X->n_rows * wm_row_cycles(block->X));
    const wm_block rows = {block->X,
                           block->norms,
                           settings,
                           problem,
                           wm_loss_of(settings),
                           .threads = limited.threads,
                           .deadline = INFINITY};
    request_job job = {rows, block, request, reply};
    wm_block_attach(&job.block, block->state, block->X->n_rows);
    return wm_run_tasks(&limited, 1, 1, answer, &job);
}
