/* A request is a wm_request, then its vector if it has one. A reply is a wm_totals, then its
 * vector if it has one, then the upper triangle of its matrix if it has one. */
#include "linear/cluster.h"

#include "matrix/cholesky.h"

#define HEADER ((int64_t)(sizeof(wm_request) / sizeof(double)))

typedef struct {
    int64_t input, vector, order, reply;
} lengths;

static lengths lengths_of(int64_t stages, int64_t size) {
    lengths n = {stages & (WM_MEASURE | WM_DIRECT | WM_PRODUCT) ? size : 0,
                 stages & (WM_COMBINE | WM_ADVANCE | WM_DIAGONAL | WM_PRODUCT) ? size : 0,
                 stages & WM_HESSIAN ? size : 0, 0};
    n.reply = WM_N_TOTALS + n.vector + n.order * (n.order + 1) / 2;
    return n;
}

void wm_ask_cluster(wm_fit *fit, wm_pass *pass) {
    const lengths n = lengths_of(pass->request.stages, fit->size);
    double *request = wm_reserve(fit->worker, &fit->message, (HEADER + n.input + n.reply) * 8);
    if (!request) return;
    double *reply = request + HEADER + n.input;
    memcpy(request, &pass->request, sizeof pass->request);
    if (n.input) WM_COPY(request + HEADER, pass->input, n.input);
    WM_ZERO(reply, n.reply);
    if (fit->cluster->exchange(fit->cluster->context, request, HEADER + n.input, reply, n.reply)) {
        wm_fail(fit->worker, WM_INTERRUPTED);
        return;
    }
    memcpy(&pass->totals, reply, sizeof pass->totals);
    if (n.vector) wm_add(pass->vector, 1, reply + WM_N_TOTALS, n.vector);
    reply += WM_N_TOTALS + n.vector;
    for (int64_t i = 0; i < n.order; reply += n.order - i, i++) {
        wm_add(pass->matrix + i * wm_square_stride(n.order) + i, 1, reply, n.order - i);
    }
}

int64_t wm_linear_state_length(int64_t n_rows) { return wm_block_doubles(n_rows, 1); }

typedef struct {
    wm_block block;
    const double *request;
    double *reply;
} errand;

static void answer(void *context, int64_t task, wm_worker *worker) {
    (void)task;
    errand *e = context;
    wm_pass pass = {.input = e->request + HEADER, .vector = e->reply + WM_N_TOTALS};
    memcpy(&pass.request, e->request, sizeof pass.request);
    const lengths n = lengths_of(pass.request.stages, wm_block_size(&e->block));
    wm_arena arena = {0};
    wm_buffer partials = {0};
    pass.matrix = WM_ZEROS(&arena, double, n.order *wm_square_stride(n.order));
    if (!wm_allocated(worker, &arena)) return;
    e->block.worker = worker;
    e->block.partials = &partials;
    WM_ZERO(pass.vector, n.vector);
    wm_block_answer(&e->block, &pass);
    memcpy(e->reply, &pass.totals, sizeof pass.totals);
    double *triangle = pass.vector + n.vector;
    for (int64_t i = 0; i < n.order; triangle += n.order - i, i++) {
        WM_COPY(triangle, pass.matrix + i * wm_square_stride(n.order) + i, n.order - i);
    }
    wm_buffer_free(&partials);
    wm_arena_free(&arena);
}

wm_status wm_linear_answer(const wm_matrix *X, const double *norms,
                           const wm_linear_settings *settings, const wm_linear_problem *problem,
                           double *state, const double *request, double *reply,
                           const wm_control *control) {
    errand e = {{.X = X,
                 .norms = norms,
                 .settings = settings,
                 .problem = problem,
                 .loss = wm_loss_of(settings),
                 .threads = control->threads},
                request,
                reply};
    wm_block_attach(&e.block, state);
    const wm_control limited = wm_control_for(control, (double)X->n_rows * wm_row_cycles(X));
    return wm_run_tasks(&limited, 1, 1, answer, &e);
}
