/* The gradient of the dual objective, kept in step with the variables.
 *
 * It is held as each row's residual, target - Kc. A variable's score is its row's residual plus its
 * tube offset: the rate at which the objective falls as the variable rises, or LIBSVM's -y G.
 *
 * A row has an index in its problem, and a position here. The active rows have the first n_active
 * positions. Only their residuals are kept up to date. Other modules read this struct, and change
 * it only through the functions below. */
#ifndef WM_GRADIENT_H
#define WM_GRADIENT_H

#include "kernel/cells.h"
#include "kernel/products.h"
#include "smo/problem.h"

typedef struct {
    wm_smo_problem *problem; /* borrowed */
    wm_products products;
    bool float64; /* the precision of the kernel values that update it */

    int64_t n, n_active;
    int64_t *index, *row; /* by position: in the problem, and in the source */
    int64_t *position;    /* by index; -1 for a row that takes no part */
    double *residual;     /* by position */
    /* By group and position. Added to the residual, they give the score of the row's variable that
     * can rise (it is in I_up) or fall (I_low). Without one, they are -INFINITY and INFINITY. */
    double *up[2], *low[2];
    int64_t n_free; /* variables strictly between their bounds */
    double norm2;   /* c'Kc */
    /* Changes with the problem, the active rows and the precision, and is never 0. */
    int64_t version;
    void *spare; /* working memory */
} wm_gradient;

/* Takes memory for problems of the shape of `largest`, with up to as many rows. */
void wm_gradient_init(wm_gradient *gradient, wm_arena *arena, wm_evaluator evaluator,
                      const wm_smo_problem *largest, int64_t cache_bytes);

/* Takes up a problem, with the rows in the order of the last one, whose cache stays valid. */
void wm_keep_positions(wm_gradient *gradient, wm_smo_problem *problem);
/* Takes up a problem afresh. Rows whose bounds are zero get a position only with `keep_idle`. */
void wm_assign_positions(wm_gradient *gradient, wm_smo_problem *problem, bool keep_idle,
                         bool float64);
/* Whether each row that takes part in the problem has a position already. */
bool wm_positions_suit(const wm_gradient *gradient, const wm_smo_problem *problem);
/* One of the next three must follow taking up a problem. The first takes its wm_list_support. The
 * second needs its solution to be `scale` times that of the previous problem. The third takes Kc.
 */
void wm_compute_gradient(wm_gradient *gradient, wm_terms support);
void wm_scale_gradient(wm_gradient *gradient, const wm_smo_problem *previous, double scale);
void wm_adopt_gradient(wm_gradient *gradient, const double *fits);

/* Lists the non-zero coefficients in `items`, which holds one for each row of the problem. */
wm_terms wm_list_support(const wm_smo_problem *problem, wm_term *items);
/* Changes an active variable. The move that it returns must then be applied. */
wm_term wm_set_variable(wm_gradient *gradient, int64_t variable, double value);
/* Updates the active rows' residuals. A caller that has the moves' kernel values with all those
 * rows passes the new residuals in `known`, each indexed by its position. Otherwise that is NULL.
 */
void wm_apply_moves(wm_gradient *gradient, wm_terms moves, const wm_terms *known);
/* Computes norm2 again, free of the rounding errors of its updates. All rows must be active. */
void wm_refresh_norm2(wm_gradient *gradient);

/* Gives active position p the row of position order[p]. The first n_active of `order` ascend, and
 * only their rows stay active. */
void wm_deactivate_rows(wm_gradient *gradient, const int64_t *order, int64_t n_active);
/* Activates the positions up to n_active, given how the coefficients changed while they were not.
 */
void wm_reactivate_rows(wm_gradient *gradient, int64_t n_active, wm_terms changes);

void wm_switch_to_float64(wm_gradient *gradient);
/* Computes the residuals at these positions afresh, in float64. With `symmetric`, the list begins
 * with the support's own positions, in its order. `rows` is working memory. */
void wm_exact_residuals(wm_gradient *gradient, wm_terms support, bool symmetric,
                        const int64_t *positions, int64_t n, int64_t *rows, double *residuals);
WM_INLINE void wm_set_residual(wm_gradient *gradient, int64_t position, double residual) {
    gradient->residual[position] = residual;
}

/* Whether time ran out in the middle of an update, so that the residuals mean nothing. */
WM_INLINE bool wm_abandoned(const wm_gradient *gradient) {
    return gradient->products.evaluator.abandoned;
}

WM_INLINE bool wm_all_active(const wm_gradient *gradient) {
    return gradient->n_active == gradient->n;
}

WM_INLINE int64_t wm_position_of(const wm_gradient *gradient, int64_t variable) {
    return gradient->position[wm_index_of(gradient->problem, variable)];
}

WM_INLINE const wm_source *wm_source_of(const wm_gradient *gradient) {
    return gradient->products.evaluator.source;
}

/* The cost of one kernel value in the present precision. */
WM_INLINE double wm_value_cycles(const wm_gradient *gradient) {
    return wm_source_of(gradient)->ops[gradient->float64].cycles;
}

/* Then fewer rounds are worth more pair updates. */
WM_INLINE bool wm_rounds_are_expensive(const wm_gradient *gradient) {
    return gradient->products.cached || wm_source_of(gradient)->ops[gradient->float64].triangle;
}

/* The fraction of a product's kernel values that are computed. */
WM_INLINE double wm_near_fraction(const wm_gradient *gradient) {
    return wm_source_of(gradient)->cells ? wm_source_of(gradient)->cells->near_fraction : 1;
}

#endif
