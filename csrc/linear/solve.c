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
 * proximal.c the L1 primal, and consensus.c the dual on a cluster. certificate.c decides when any
 * of them is done. docs/linear-solver.md maps the files, and the names used here to LIBLINEAR's.
 */
#include "base/system.h"
#include "linear/certificate.h"
#include "linear/intercept.h"
#include "linear/solvers.h"

/* Lists the rows, and gives them the margins of w and betas to start from. */
static bool start(wm_fit *fit, bool warm, bool warm_duals) {
    const int64_t stages = WM_START | (warm ? WM_MARGINS : 0) | (warm_duals ? WM_COMBINE : 0);
    wm_pass pass = {{.stages = stages}, .input = fit->w, .vector = fit->v};
    WM_ZERO(fit->v, fit->size);
    if (!wm_ask(fit, &pass) || pass.totals.rows == 0) return false;
    fit->n_rows = pass.totals.rows;
    const double length = pass.totals.stored / fit->n_rows, k = (double)fit->settings->n_outputs;
    const bool sparse = fit->block ? fit->block->X->indptr != NULL : fit->cluster->sparse;
    fit->dot_cycles = k * wm_dot_cycles(length, sparse);
    fit->visit_cycles = wm_visit_cycles(fit->dot_cycles, fit->loss.shape.logistic);
    fit->hessian_cycles = wm_hessian_cycles((double)fit->n_cols, length, sparse, k > 1);
    fit->cost = pass.totals.cost;
    fit->class_excess = pass.totals.class_excess;
    fit->norm2 = pass.totals.norm2 / fit->cost;
    /* Until the first certificate, roughly the loss of a constant model. */
    const double spread = fit->settings->target_spread;
    fit->scale = fit->cost * spread * (fit->loss.shape.squared ? spread : 1);
    fit->error = 1;
    return true;
}

static bool start_from_best_constant(wm_fit *fit) {
    const double shift = wm_best_shift(fit);
    fit->w[fit->n_cols] += shift;
    return wm_ask(fit, &(wm_pass){{.stages = WM_RESCALE, .shift = shift, .scales = {1, 1}}});
}

/* The betas of a smooth loss follow from the margins. */
static bool infer_betas(wm_fit *fit) {
    const wm_request request = {.stages = WM_INFER_BETAS | WM_COMBINE, .slope = fit->loss.slope};
    return wm_ask(fit, &(wm_pass){request, .vector = fit->v});
}

/* A typical row's cost times its squared norm, which both methods' iterations grow with. */
static double typical_q(const wm_fit *fit) {
    const double spread = isinf(fit->loss.slope) ? fit->settings->target_spread : 1;
    return fit->cost / fit->n_rows * fit->norm2 / spread;
}

/* Whether to begin with coordinate descent. On a cluster round trips are the cost, and Newton's
 * method takes fewest wherever it can hold the Hessian. */
static bool descent_comes_first(const wm_fit *fit, double newton_cycles) {
    if (fit->settings->l1 || fit->settings->method == WM_NEWTON) return false;
    if (fit->settings->method == WM_DESCENT || fit->size > LARGEST_HESSIAN) return true;
    const double epochs = wm_descent_epochs(typical_q(fit), isinf(fit->loss.slope));
    const double epoch_cycles = fit->n_rows * fit->visit_cycles;
    return fit->block && newton_cycles > wm_fmax(epochs * epoch_cycles, TRIFLING_CYCLES);
}

static void run_solvers(wm_fit *fit, bool warm, bool warm_duals) {
    const wm_linear_settings *settings = fit->settings;
    wm_linear_report *report = fit->report;
    const double newton =
        settings->method == WM_DESCENT
            ? INFINITY
            : wm_newton_cycles(fit->n_rows, (double)fit->size, fit->dot_cycles, fit->hessian_cycles,
                               isinf(fit->loss.slope), typical_q(fit));
    const bool descend = descent_comes_first(fit, newton);
    if (settings->free_intercept && !warm && (descend || settings->regression || settings->l1)) {
        if (!start_from_best_constant(fit)) return;
    }
    if (!wm_may_go_on(fit)) {
        wm_certify(fit, true);
        return;
    }
    if (descend) {
        report->method = WM_DESCENT;
        if (warm && !warm_duals && isfinite(fit->loss.slope) && !infer_betas(fit)) return;
        bool over;
        WM_TIMED(report->work.descent_seconds,
                 over = fit->block ? wm_descend(fit, newton) : wm_reach_consensus(fit));
        report->work.descent_seconds -= report->work.certificate_seconds;
        if (over) return;
        wm_arena_free(fit->arena);
        report->method = WM_EITHER;
    }
    if (settings->l1) wm_proximal_newton(fit);
    else wm_newton(fit, !warm && !descend);
}

/* The solvers need not lower the objective at each step, so an unfinished model may be worse than
 * the best constant, or than a warm start. It then moves towards the better of those until it is
 * not. `start` is the warm start, or zeros. */
static void keep_to_start(wm_fit *fit, double *start, double *found) {
    const wm_request margins = {.stages = WM_MARGINS};
    const int64_t size = fit->size;
    WM_COPY(found, fit->w, size);
    WM_COPY(fit->w, start, size);
    double least = wm_primal(fit, margins);
    WM_ZERO(fit->w, size);
    if (!wm_ask(fit, &(wm_pass){margins, .input = fit->w})) return;
    if (fit->settings->free_intercept) fit->w[fit->n_cols] = wm_best_shift(fit);
    const double constant = wm_primal(fit, margins);
    if (!(least <= constant)) least = constant, WM_COPY(start, fit->w, size);
    WM_COPY(fit->w, found, size);
    if (fit->report->primal <= least) return;
    for (int retreats = 0; retreats <= MOST_RETREATS; retreats++) {
        const bool last = retreats == MOST_RETREATS || (retreats > 0 && !wm_in_time(fit));
        for (int64_t j = 0; j < size; j++)
            fit->w[j] = last ? start[j] : start[j] + RETREAT * (fit->w[j] - start[j]);
        if (last || wm_primal(fit, margins) < least) break;
    }
    wm_certify(fit, true);
}

static void fit_problem(wm_fit *fit, bool warm, bool warm_duals) {
    wm_arena arena = {0};
    double *first = WM_NEW(&arena, double, 2 * fit->size); /* seldom touched */
    if (!wm_allocated(fit->worker, &arena) || !start(fit, warm, warm_duals)) {
        WM_ZERO(fit->w, fit->size);
    } else {
        if (warm) WM_COPY(first, fit->w, fit->size);
        run_solvers(fit, warm, warm_duals);
        if (fit->report->outcome != WM_CONVERGED) {
            if (!warm) WM_ZERO(first, fit->size);
            keep_to_start(fit, first, first + fit->size);
        }
    }
    wm_arena_free(&arena);
}

/* Memory that a thread keeps from one problem to the next. */
typedef struct {
    wm_buffer state, partials; /* the first holds v, then the block's state */
} workspace;

typedef struct {
    const wm_cluster *cluster; /* or NULL, if the rows are here */
    wm_block block;            /* what all the problems' blocks have in common */
    wm_linear_problem *problems;
    workspace *workspaces;
} batch;

static void write_duals(const wm_block *block, double *duals) {
    const int64_t k = block->settings->n_outputs;
    WM_ZERO(duals, block->X->n_rows * k);
    for (int64_t i = 0; i < block->counts->all; i++) {
        for (int64_t c = 0; c < k; c++) {
            duals[block->all_index[i] * k + c] = block->all.cost[i] * block->all.beta[i * k + c];
        }
    }
}

static void solve(void *context, int64_t index, wm_worker *worker) {
    const batch *b = context;
    wm_linear_problem *problem = &b->problems[index];
    workspace *memory = &b->workspaces[wm_worker_index(worker)];
    wm_block block = b->block;
    const wm_linear_settings *settings = block.settings;
    const int64_t size = wm_block_size(&block), padded = wm_round_up(size, WM_PAD);
    const int64_t doubles = padded + wm_block_doubles(block.X->n_rows, settings->n_outputs);
    double *v = wm_reserve(worker, &memory->state, doubles * 8);
    if (!v) return;
    block.problem = problem, block.worker = worker, block.partials = &memory->partials;
    wm_block_attach(&block, v + padded, block.X->n_rows);
    block.deadline = wm_deadline(worker, 1);
    wm_fit fit = {settings,
                  problem,
                  block.loss,
                  &problem->report,
                  worker,
                  b->cluster ? NULL : &block,
                  b->cluster,
                  .message = &(wm_buffer){0},
                  .arena = &(wm_arena){0},
                  .deadline = block.deadline,
                  .n_cols = block.X->n_cols,
                  .size = size,
                  .n_penalised = block.X->n_cols + !settings->free_intercept,
                  .w = problem->coef,
                  .v = v};
    problem->report = (wm_linear_report){.outcome = WM_CONVERGED, .method = WM_NEWTON};
    const bool duals = fit.block && problem->duals;
    WM_TIMED(problem->report.work.total_seconds,
             fit_problem(&fit, problem->warm, duals && problem->warm_duals));
    if (duals && !wm_stopped(worker)) write_duals(&block, problem->duals);
    wm_buffer_free(fit.message);
    wm_arena_free(fit.arena);
}

static wm_status solve_batch(batch b, int64_t n_problems, const wm_control *control) {
    const double passes = (double)(n_problems * b.block.settings->n_outputs) * PASSES_PER_FIT;
    const wm_control limited =
        wm_control_for(control, passes * (double)b.block.X->n_rows * wm_row_cycles(b.block.X));
    const int concurrent = (int)wm_clip(n_problems, 1, limited.threads);
    /* Threads go to whole problems first. */
    b.block.threads = n_problems >= PROBLEMS_PER_THREAD * limited.threads ? 1 : limited.threads;
    b.block.loss = wm_loss_of(b.block.settings);
    wm_arena arena = {0};
    b.workspaces = WM_ZEROS(&arena, workspace, concurrent);
    if (!b.workspaces) return WM_NO_MEMORY;
    const wm_status status = wm_run_tasks(&limited, concurrent, n_problems, solve, &b);
    for (int i = 0; i < concurrent; i++) {
        wm_buffer_free(&b.workspaces[i].state);
        wm_buffer_free(&b.workspaces[i].partials);
    }
    wm_arena_free(&arena);
    return status;
}

wm_status wm_linear_solve(const wm_matrix *X, const double *norms,
                          const wm_linear_settings *settings, wm_linear_problem *problems,
                          int64_t n_problems, const wm_control *control) {
    return solve_batch((batch){NULL, {X, norms, settings}, problems}, n_problems, control);
}

wm_status wm_linear_solve_on(const wm_cluster *cluster, const wm_linear_settings *settings,
                             wm_linear_problem *problem, const wm_control *control) {
    const wm_matrix no_rows = {.n_cols = cluster->n_cols};
    return solve_batch((batch){cluster, {&no_rows, NULL, settings}, problem}, 1, control);
}
