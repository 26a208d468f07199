#include "smo/joint.h"

#include "base/system.h"
#include "smo/problem.h"
#include "smo/tuning.h"

bool wm_suits_joint_check(const wm_source *source, const wm_smo_settings *settings,
                          const wm_smo_problem *problems, int64_t n_problems) {
    bool suits = n_problems >= WM_LEAST_JOINT_PROBLEMS && problems->width == 2 &&
                 !wm_starts_float64(source, settings->precision) && !source->cells &&
                 source->ops[true].cycles > WM_WORTH_CACHING_CYCLES;
    for (const wm_smo_problem *p = problems; suits && p < problems + n_problems; p++) {
        suits = !p->follows && p->n_rows == problems->n_rows &&
                memcmp(p->rows, problems->rows, (size_t)p->n_rows * sizeof *p->rows) == 0;
    }
    return suits;
}

typedef struct {
    const wm_source *source;
    wm_smo_problem *problems;
    int64_t n_problems, n_support, stride;
    int64_t *support; /* the source's rows that are support vectors of any problem */
    double *coef;     /* [n_problems][stride], padded with zeros */
    double *fits;
} pass;

static void add_block(void *context, const wm_kernel_block *block) {
    const pass *p = context;
    const wm_matrix values = {block->n_rows, block->stride, block->values, .float64 = true};
    int64_t list[WM_MOST_STAGED];
    double dots[WM_MOST_STAGED];
    for (int64_t r = 0; r < block->n_rows; r++) list[r] = r;
    for (int64_t k = 0; k < p->n_problems; k++) {
        wm_ops_of(&values)->multiply(&values, list, block->n_rows,
                                     p->coef + k * p->stride + block->column, dots);
        wm_add(p->fits + k * p->problems->n_rows + block->row, 1, dots, block->n_rows);
    }
}

static void run_pass(void *context, int64_t task, wm_worker *worker) {
    (void)task;
    pass *p = context;
    wm_smo_problem *first = p->problems;
    wm_evaluator evaluator = {p->source, worker, &first->report.work};
    wm_evaluate(&evaluator, &(wm_kernel_request){first->rows, p->support, first->n_rows,
                                                 p->n_support, true, add_block, p});
    wm_evaluator_free(&evaluator);
}

wm_status wm_compute_fits(const wm_source *source, wm_smo_problem *problems, int64_t n_problems,
                          const wm_control *control, double *fits) {
    const int64_t n = problems->n_rows, stride = n + WM_PAD;
    wm_arena arena = {0};
    pass p = {source,
              problems,
              n_problems,
              0,
              stride,
              WM_NEW(&arena, int64_t, n),
              WM_ZEROS(&arena, double, n_problems *stride),
              fits};
    for (int64_t i = 0; !arena.failed && i < n; i++) {
        bool used = false;
        for (int64_t k = 0; k < n_problems; k++)
            used |= (p.coef[k * stride + p.n_support] = wm_coefficient(problems + k, i)) != 0;
        p.support[p.n_support] = problems->rows[i];
        p.n_support += used;
    }
    const double started = wm_now();
    const wm_status status =
        arena.failed ? WM_NO_MEMORY : wm_run_tasks(control, 1, 1, run_pass, &p);
    problems->report.work.certificate_seconds += wm_now() - started;
    problems->report.work.total_seconds += wm_now() - started;
    wm_arena_free(&arena);
    return status;
}
