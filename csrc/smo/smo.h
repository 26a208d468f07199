/* The state of one SMO solve, and the steps that solve.c puts together.
 *
 * A row has an index in its problem, and a position here. Shrinking reorders the positions so that
 * the active rows come first. Variable v belongs to the row of index v / width. */
#ifndef WM_SMO_H
#define WM_SMO_H

#include "base/select.h"
#include "kernel/cache.h"
#include "kernel/evaluate.h"
#include "smo/subproblem.h"

#define WM_MOST_LAYERS 24

/* A row's coefficient: the sum of its variables, or a change to it. */
typedef struct {
    int64_t index;
    double value;
} wm_term;

/* Rows that were shrunk together: the positions from the next layer's end, or from n_active, to
 * `end`. Their residuals date from when the rows then active had the coefficients in `snapshot`. */
typedef struct {
    int64_t end, n_terms;
    wm_term *snapshot;
    double work; /* smo->work at that time */
    double due;  /* the violation at which it is about time to restore it, or 0 */
    bool sample; /* its rows were drawn at random */
} wm_layer;

/* The variables that share one sum. Optimal means top <= bottom. */
typedef struct {
    double *rise, *fall;        /* by position: added to the residual to score a move up, or down */
    double top, bottom;         /* the largest rising score and the smallest falling one */
    double owed;                /* of the sum, while rows outside a sample wait */
    double level;               /* the best guess at the intercept */
    wm_keyed *risers, *fallers; /* the positions that come closest to those, in no order */
    int64_t n_risers, n_fallers;
} wm_group;

typedef struct {
    const wm_source *source;
    const wm_smo_settings *settings;
    wm_smo_problem *problem;
    wm_worker *worker;
    bool float64;

    int64_t n, n_active;
    int64_t *index, *row; /* by position: in the problem, and in the source */
    double *residual;     /* by position: target - Kc */
    int64_t *position;    /* by index; -1 for a row that takes no part */
    int n_groups;
    wm_group groups[2];
    double violation, first_violation;
    int64_t n_free; /* variables strictly between their bounds */
    double norm2;   /* c'Kc */

    wm_subproblem sub;
    int64_t most_slots;
    int64_t *chosen_in;    /* by variable: the last round whose working set held it */
    int64_t *slot_of;      /* by variable: the slot it had then */
    int64_t *newest_first; /* the working set's variables, group by group; -1 for padding */
    int64_t round;
    bool whole; /* the working set and its tile cover all active rows */

    wm_evaluator evaluator;
    bool cached;
    wm_cache cache;  /* rows over the active positions, by index */
    double work;     /* estimated cycles so far */
    double reworked; /* of those, since the layers last changed, on rows that had moved before */
    bool *has_moved; /* by index */

    wm_layer layers[WM_MOST_LAYERS];
    int n_layers;
    wm_term *snapshots;
    double next_shrink; /* the work at which to look again */

    bool *coarse; /* by index: the residual holds float32 kernel values */
    double coarse_error;
    double coarse_lean; /* the share of coarse_error that may follow the coefficients' signs */
    /* These size float64's error. */
    double *load, total_load; /* by index, and in all: c^2 K(x, x) */
    double moved_load;        /* the same of every move since the residuals were computed afresh */
    double largest_diagonal;

    /* Scratch. Each holds n entries, and 2n or the padding where a user needs that. */
    wm_term *moves;
    int64_t *list, *other_list;
    double *weights, *sums;
    wm_keyed *keyed;
    wm_buffer dense_vector;
} wm_smo;

WM_INLINE double wm_coefficient(const wm_smo *smo, int64_t index) {
    const double *beta = smo->problem->solution;
    return smo->settings->width == 1 ? beta[index] : beta[2 * index] + beta[2 * index + 1];
}

WM_INLINE int wm_group_of(const wm_smo *smo, int64_t variable) {
    return smo->n_groups == 2 && smo->problem->bounds[variable] < 0;
}

/* What the tube adds to the residual of a variable with this bound. */
WM_INLINE double wm_tube_offset(const wm_smo *smo, double bound) {
    return bound > 0 ? -smo->settings->epsilon : smo->settings->epsilon;
}

WM_INLINE bool wm_is_free(double value, double bound) { return value != 0 && value != bound; }

WM_INLINE const wm_recipe *wm_recipe_of(const wm_smo *smo) {
    return &smo->source->recipes[smo->float64];
}

/* solve.c */
/* Solves the loaded problem and fills in its report. The deadline is on wm_now's clock. */
void wm_smo_run(wm_smo *smo, double deadline);

/* state.c */
void wm_smo_allocate(wm_smo *smo, wm_arena *arena, int64_t most_rows, int64_t cache_bytes);
void wm_smo_release(wm_smo *smo);
/* Takes up a problem that holds its start, after `previous` or NULL. With `keep_idle`, rows of zero
 * bounds get a position too, so that cached rows suit the problems that follow. */
void wm_smo_load(wm_smo *smo, wm_smo_problem *problem, const wm_smo_problem *previous,
                 bool keep_idle);
/* Changes a variable, and all that follows from it except the residuals. */
void wm_set_variable(wm_smo *smo, int64_t variable, double value);
/* Lists the non-zero coefficients in smo->moves, and returns their number. */
int64_t wm_list_support(wm_smo *smo);
/* c'Kc from the residuals. No row may be shrunk. */
double wm_norm2(const wm_smo *smo);
/* Forgets what depends on the active rows or on the precision. */
void wm_forget_rows(wm_smo *smo);

/* working_set.c */
/* Finds the violation and the worst violators among the active rows. */
void wm_survey(wm_smo *smo);
/* Whether the active rows are so few, or so many of them free, that one set should hold them. */
bool wm_all_fit(const wm_smo *smo);
/* Sets up smo->sub from the last survey. */
void wm_choose_working_set(wm_smo *smo);

/* tile.c */
void wm_fill_tile(wm_smo *smo);

/* residuals.c */
/* Stores the subproblem's solution and updates the active rows' residuals. False if nothing moved.
 */
bool wm_accept_subproblem(wm_smo *smo);
/* sums[r] -= the sum over the first n_moves of smo->moves of value * K(that row, rows[r]). */
void wm_subtract_moves(wm_smo *smo, int64_t n_moves, const int64_t *rows, int64_t n_rows,
                       double *sums);
/* Applies smo->moves to the active rows' residuals, through the cache if there is one. */
void wm_apply_moves(wm_smo *smo, int64_t n_moves);
/* The same for moves that no round made, whose rounding error must be counted too. */
void wm_apply_start(wm_smo *smo, int64_t n_moves);
/* The sum over the moves of value * Kc. */
double wm_moves_times_fit(const wm_smo *smo, int64_t n_moves);

/* shrinking.c */
/* Shrinks or restores rows if that should pay. True if it did, which outdates the survey. */
bool wm_review_active_rows(wm_smo *smo);
/* Keeps the rows whose key, by position, is at most cuts[0], and makes a layer of those between
 * each two of the ascending cuts. Does nothing if too few rows would go. */
void wm_split_rows(wm_smo *smo, const double *keys, const double *cuts, int n_cuts, bool sample);
/* Makes the newest layer active again. */
void wm_restore_layer(wm_smo *smo);
/* How far the row is from wanting to move, given each group's intercept. Negative if it does. */
double wm_room(const wm_smo *smo, int64_t position);

/* samples.c */
bool wm_worth_sampling(const wm_smo *smo);
/* Zeroes the variables, and notes their sums as owed. */
void wm_defer_sums(wm_smo *smo);
/* Leaves only the smallest sample active. All variables must be zero. */
void wm_start_from_samples(wm_smo *smo);
/* Brings the active rows up to their share of each sum. */
void wm_pay_instalments(wm_smo *smo);
/* Whether a sample is being solved, and no more work on it is worth while. */
bool wm_sample_is_solved(const wm_smo *smo);

/* rounding.c */
/* Sets coarse_error and coarse_lean from a sample of the active rows' residuals. */
void wm_measure_coarse_error(wm_smo *smo);
/* Recomputes in float64 the coarse residuals with less room than this. True if there were any. */
bool wm_sharpen(wm_smo *smo, double room);
/* Recomputes all residuals, if the moves have left much more error in them than that would. */
bool wm_shed_drift(wm_smo *smo);
/* Estimates the error of a residual computed in float64. */
double wm_fine_error(const wm_smo *smo);

/* certificate.c */
/* Fills in the report's intercepts and objectives. Needs a survey with no row shrunk. */
void wm_smo_certify(wm_smo *smo);

#endif
