/* The momentum of momentum.h for dual coordinate descent, whose variables are the betas. */
#include "linear/sweep.h"

bool wm_start_momentum(wm_momentum *momentum, const wm_sweep *sweep, double base, wm_arena *arena) {
    const int64_t n = sweep->block->counts->all, d = sweep->block->X->n_cols;
    *momentum = (wm_momentum){WM_NEW(arena, wm_trail, d),
                              WM_NEW(arena, wm_trail, n),
                              {*sweep->intercepts - base, *sweep->intercepts - base},
                              .dual = -INFINITY};
    if (!wm_allocated(sweep->block->worker, arena)) return false;
    for (int64_t j = 0; j < d; j++) momentum->w[j] = (wm_trail){sweep->w[j], sweep->w[j]};
    for (int64_t i = 0; i < n; i++)
        momentum->betas[i] = (wm_trail){sweep->rows[i].beta, sweep->rows[i].beta};
    return true;
}

WM_INLINE double dual_term(const wm_loss_shape *shape, const wm_dual_row *r) {
    const double beta = r->beta;
    return r->cost * (beta * (r->target - shape->squared * beta / 4) - fabs(beta) * shape->epsilon);
}

/* Whether the sweeps have failed to make up for what the last push cost the dual. Both dual values
 * are taken at the present intercept. */
static bool overshot(wm_momentum *momentum, const wm_sweep *sweep) {
    const wm_loss_shape shape = sweep->block->loss.shape;
    double alphas = 0, dual = -wm_dot(sweep->w, sweep->w, sweep->block->X->n_cols) / 2;
    for (int64_t i = 0, n = sweep->block->counts->all; i < n; i++) {
        const wm_dual_row *r = &sweep->rows[i];
        dual += dual_term(&shape, r);
        alphas += r->cost * r->beta;
    }
    const double gain = dual - momentum->dual - *sweep->intercepts * (alphas - momentum->alphas);
    momentum->dual = dual, momentum->alphas = alphas;
    return gain < 0;
}

double wm_apply_momentum(wm_momentum *momentum, wm_sweep *sweep, double base) {
    const wm_matrix *X = sweep->block->X;
    const wm_loss_shape shape = sweep->block->loss.shape;
    momentum->pushes = overshot(momentum, sweep) ? 0 : momentum->pushes + 1;
    const double factor = wm_push_factor(momentum->pushes);
    double *w = sweep->w;
    for (int64_t j = 0; j < X->n_cols; j++) w[j] = wm_push(momentum->w + j, w[j], factor);
    /* The base is a multiplier, which a push would set swinging. Only the rest is pushed. */
    *sweep->intercepts = base + wm_push(&momentum->intercept, *sweep->intercepts - base, factor);
    double dual = 0;
    for (int64_t i = 0, n = sweep->block->counts->all; i < n; i++) {
        wm_dual_row *r = &sweep->rows[i];
        const double wanted = wm_push(momentum->betas + i, r->beta, factor);
        /* A beta stops at its bounds, and at zero, where a tube puts a kink. */
        const bool crosses = shape.epsilon > 0 && wanted * r->beta <= 0;
        const double beta = crosses ? 0 : wm_clip_beta(&shape, r->target, wanted);
        if (beta != wanted) {
            wm_ops_of(X)->add_to(&r->row, X->center, r->cost * (beta - wanted), sweep->w);
            sweep->intercepts[0] += sweep->intercept_rho * r->cost * (beta - wanted);
        }
        momentum->betas[i].pushed = r->beta = beta;
        dual += dual_term(&shape, r);
    }
    for (int64_t j = 0; j < X->n_cols; j++) momentum->w[j].pushed = w[j];
    momentum->intercept.pushed = *sweep->intercepts - base;
    return dual - wm_dot(sweep->w, sweep->w, X->n_cols) / 2;
}
