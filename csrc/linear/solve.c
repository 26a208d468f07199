/* Linear models. With f(x) = w.(x - center) + bias * b, and C_i a row's weight times its C:
 *
 *     minimise   penalty(w, b) + sum_i C_i loss(y_i, f(x_i))
 *
 * The penalty is norm(w)^2 / 2 or the L1 norm, and leaves out b if the intercept is free. The loss
 * is max(0, 1 - y f), or max(0, abs(y - f) - epsilon) in regression, or the square of either, or
 * log(1 + exp(-y f)), or max_c ([c != y] + f_c - f_y) (Crammer and Singer, 2001). The L2 dual is
 *
 *     maximise   -norm(X'alpha)^2 / 2 - sum_i C_i conjugate_i(-alpha_i / C_i)
 *
 * over signed alphas, which sum to zero if the intercept is free. The L1 dual has the constraint
 * abs(X'alpha) <= 1 in place of the first term.
 *
 * descent.c solves the dual (Hsieh et al., 2008), newton.c the primal (Keerthi and DeCoste, 2005),
 * proximal.c the L1 primal, and certificate.c decides when either is done.
 */
#include "linear/consensus.h"
#include "linear/system.h"

#define TRIFLING_CYCLES 5e5 /* for so little, take Newton's more exact answer */

/* Lists the rows, and gives them the margins of w and shares to start from. */
static bool start(wm_fit *fit, bool warm, bool warm_duals) {
    wm_pass pass = {{WM_START | (warm ? WM_MEASURE : 0) | (warm_duals ? WM_COMBINE : 0)},
                    .input = fit->w,
                    .vector = fit->v};
    WM_ZERO(fit->v, fit->size);
    if (!wm_ask(fit, &pass) || pass.totals.rows == 0) return false;
    fit->n_rows = pass.totals.rows;
    fit->row_length = pass.totals.stored / fit->n_rows;
    fit->cost = pass.totals.cost;
    fit->norm2 = pass.totals.norm2 / fit->cost;
    /* No less than the loss of a constant model, or near enough. */
    const double spread = fit->settings->target_spread;
    fit->scale = fit->cost * spread * (fit->loss.shape.squared ? spread : 1);
    fit->error = 1;
    return true;
}

static bool start_from_best_constant(wm_fit *fit) {
    const double shift = wm_best_shift(fit);
    fit->w[fit->n_cols] += shift;
    return wm_ask(fit, &(wm_pass){.request = {WM_ADJUST, .shift = shift, .scales = {1, 1}}});
}

/* A smooth loss tells the shares from the margins. */
static bool infer_shares(wm_fit *fit) {
    const wm_request request = {WM_GUESS | WM_COMBINE, .slope = fit->loss.slope};
    return wm_ask(fit, &(wm_pass){request, .vector = fit->v});
}

/* Coordinate descent needs more epochs the further a row's alpha can move its own margin. */
static bool is_worth_descending(const wm_fit *fit, double newton_cycles) {
    if (fit->size > WM_LARGEST_HESSIAN) return true;
    const double spread = isinf(fit->loss.slope) ? fit->settings->target_spread : 1;
    const double stiffness = fit->cost / fit->n_rows * fit->norm2 / spread;
    const double epochs = wm_fclip(15 + 15 * stiffness, 20, 80);
    return newton_cycles > wm_fmax(epochs * wm_epoch_cycles(fit), TRIFLING_CYCLES);
}

static void solve(wm_fit *fit, bool warm, bool warm_duals) {
    const wm_linear_settings *settings = fit->settings;
    wm_linear_report *report = fit->report;
    *report = (wm_linear_report){.outcome = WM_CONVERGED, .method = WM_NEWTON};
    if (!start(fit, warm, warm_duals)) {
        WM_ZERO(fit->w, fit->size);
        return;
    }
    const double newton = settings->method == WM_DESCENT ? INFINITY : wm_newton_cycles(fit);
    const bool descend =
        !settings->l1 && settings->method != WM_NEWTON &&
        (fit->block ? is_worth_descending(fit, newton) : wm_consensus_is_hopeful(fit));
    if (settings->free_intercept && !warm && (descend || settings->regression || settings->l1)) {
        if (!start_from_best_constant(fit)) return;
    }
    if (descend) {
        report->method = WM_DESCENT;
        if (warm && !warm_duals && isfinite(fit->loss.slope) && !infer_shares(fit)) return;
        if (fit->block ? wm_descend(fit, newton) : wm_reach_consensus(fit)) return;
        report->method = WM_EITHER;
    }
    if (settings->l1) wm_proximal_newton(fit);
    else wm_newton(fit, !warm && !descend);
}

static wm_fit fit_of(const wm_linear_settings *settings, wm_linear_problem *problem, int64_t n_cols,
                     wm_worker *worker) {
    return (wm_fit){.settings = settings,
                    .loss = wm_loss_of(settings),
                    .report = &problem->report,
                    .worker = worker,
                    .deadline = wm_deadline(worker, 1),
                    .n_cols = n_cols,
                    .size = settings->n_outputs * (n_cols + 1),
                    .w = problem->coef};
}

/* ---- Rows that are here ---- */

/* Memory that a thread keeps from one problem to the next. */
typedef struct {
    wm_buffer state, v, partials;
} lane;

typedef struct {
    wm_block block; /* what all the problems' blocks have in common */
    wm_linear_problem *problems;
    lane *lanes;
} batch;

static void write_duals(const wm_block *block, double *duals) {
    const int64_t k = block->settings->n_outputs;
    WM_ZERO(duals, block->X->n_rows * k);
    for (int64_t i = 0; i < block->counts->all; i++) {
        for (int64_t c = 0; c < k; c++) {
            duals[block->all_index[i] * k + c] = block->all.cost[i] * block->all.share[i * k + c];
        }
    }
}

static void solve_here(void *context, int64_t index, wm_worker *worker) {
    const batch *b = context;
    wm_linear_problem *problem = &b->problems[index];
    lane *memory = &b->lanes[wm_lane(worker)];
    wm_block block = b->block;
    wm_fit fit = fit_of(block.settings, problem, block.X->n_cols, worker);
    const int64_t doubles = wm_block_doubles(block.X->n_rows, block.settings->n_outputs);
    double *state = wm_reserve(worker, &memory->state, doubles * 8);
    fit.v = wm_reserve(worker, &memory->v, fit.size * 8);
    if (!state || !fit.v) return;
    block.problem = problem;
    block.worker = worker;
    block.partials = &memory->partials;
    wm_block_attach(&block, state, block.X->n_rows);
    fit.block = &block;
    fit.sparse = block.X->indptr != NULL;
    solve(&fit, problem->warm, problem->duals && problem->warm_duals);
    if (problem->duals && !wm_stopped(worker)) write_duals(&block, problem->duals);
}

wm_status wm_linear_solve(const wm_matrix *X, const double *norms,
                          const wm_linear_settings *settings, wm_linear_problem *problems,
                          int64_t n_problems, const wm_control *control) {
    const double passes = (double)(n_problems * settings->n_outputs) * 10;
    const wm_control limited =
        wm_control_for(control, passes * (double)X->n_rows * wm_row_cycles(X));
    const int lanes = (int)wm_clip(n_problems, 1, limited.threads);
    /* Threads go to whole problems first. */
    const int threads = n_problems >= 4 * limited.threads ? 1 : limited.threads;
    wm_arena arena = {0};
    batch b = {{X, norms, settings, .loss = wm_loss_of(settings), .threads = threads},
               problems,
               WM_ZEROS(&arena, lane, lanes)};
    if (!b.lanes) return WM_NO_MEMORY;
    const wm_status status = wm_run_tasks(&limited, lanes, n_problems, solve_here, &b);
    for (int i = 0; i < lanes; i++) {
        wm_buffer_free(&b.lanes[i].state);
        wm_buffer_free(&b.lanes[i].v);
        wm_buffer_free(&b.lanes[i].partials);
    }
    wm_arena_free(&arena);
    return status;
}

/* ---- Rows on a cluster ---- */

typedef struct {
    const wm_cluster *cluster;
    const wm_linear_settings *settings;
    wm_linear_problem *problem;
} distant;

static void solve_there(void *context, int64_t index, wm_worker *worker) {
    (void)index;
    const distant *job = context;
    wm_fit fit = fit_of(job->settings, job->problem, job->cluster->n_cols, worker);
    wm_arena arena = {0};
    fit.cluster = job->cluster;
    fit.sparse = job->cluster->sparse;
    fit.v = WM_NEW(&arena, double, fit.size);
    if (wm_allocated(worker, &arena)) solve(&fit, job->problem->warm, false);
    wm_buffer_free(&fit.message);
    wm_arena_free(&arena);
}

wm_status wm_linear_solve_on(const wm_cluster *cluster, const wm_linear_settings *settings,
                             wm_linear_problem *problem, const wm_control *control) {
    const wm_control one_thread = wm_control_for(control, 0);
    return wm_run_tasks(&one_thread, 1, 1, solve_there, &(distant){cluster, settings, problem});
}
