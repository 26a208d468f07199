/* Every constant of the linear solvers that could have another value.
 *
 * Those of the first part steer speed alone: with any other sensible value a fit takes a different
 * path to the same certificate. They are empirical. The cases that chose them one by one are not on
 * record, except where a comment says so; judge a change by the linear cases of benchmarks/ and by
 * the counters of wm_work. The last part holds the constants that correctness rests on.
 *
 * "Spread" is the settings' target_spread, and "typical" a mean over the rows, weighted by cost.
 */
#ifndef WM_LINEAR_TUNING_H
#define WM_LINEAR_TUNING_H

#include "base/common.h"

/* ---- Costs, in rough CPU cycles. Methods are chosen by these, and never by the clock ---- */

/* A row's dot product with one vector. */
WM_INLINE double wm_dot_cycles(double length, bool sparse) {
    return 6 + length * (sparse ? 2 : 0.6);
}
/* A row's visit by coordinate descent: a dot product, an update, a cache miss and, for the logistic
 * loss, some exponentials. */
WM_INLINE double wm_visit_cycles(double dot_cycles, bool logistic) {
    return 50 + 2 * dot_cycles + 100 * logistic;
}
/* Adding a row to the Hessian by dense tiles. */
WM_INLINE double wm_tiled_cycles(double n_cols) { return 20 + n_cols * (2 + n_cols / 14); }
/* The cheaper of that and entry by entry; or, for Crammer-Singer, the cost of one class. A row with
 * curvature then counts as CURVED_CLASSES of them. */
WM_INLINE double wm_hessian_cycles(double n_cols, double length, bool sparse, bool classes) {
    if (classes) return 20 + length * (20 + length / 2);
    return wm_fmin(wm_tiled_cycles(n_cols), sparse ? 20 + length * (6 + length * 0.7) : INFINITY);
}
static const double CURVED_CLASSES = 3;

/* The most coefficients for which the Hessian is held as a matrix. It and its factor then take
 * 26 MB. Larger systems are left to conjugate gradients, which suffer from unscaled columns. */
enum { LARGEST_HESSIAN = 1280 };
WM_INLINE double wm_factor_cycles(double size) {
    return size > LARGEST_HESSIAN ? INFINITY : size * size * (4 + size / 30);
}
/* One iteration of conjugate gradients, whose rows' dot products take `pass`. */
WM_INLINE double wm_cg_cycles(double pass, double size, bool classes, bool factored) {
    return 1.5 * pass / (classes ? CURVED_CLASSES : 1) + size * (factored ? size : 4);
}
/* A whole fit by Newton's method, the cheaper of its two ways. Beyond 20 rows to a coefficient, the
 * Hessian is built from a sample and preconditions conjugate gradients. Without it, their
 * iterations grow as the root of q, which is a typical row's cost times its squared norm. For a
 * smooth loss they stop growing once the rows, if there are many more, outweigh the penalty. */
WM_INLINE double wm_newton_cycles(double n_rows, double size, double dot_cycles,
                                  double hessian_row_cycles, bool kinked, double q) {
    const double pass = n_rows * dot_cycles, steps = kinked ? 40 : 8;
    const double sampled = wm_fmin(n_rows, 20 * size) * hessian_row_cycles + 20 * pass;
    const double direct =
        wm_fmin(n_rows * hessian_row_cycles, sampled) + steps * wm_factor_cycles(size);
    const double growth = wm_fmin(sqrt(q / 4), kinked ? INFINITY : 10 * size / n_rows);
    const double cg_steps = 15 * wm_fclip(growth, 1, 15);
    return (kinked ? 25 : 15) * pass + wm_fmin(direct, cg_steps * steps * (pass + 4 * size));
}
/* The epochs of coordinate descent, given a typical row's cost times its squared norm. Higher
 * values favour Newton's method; these were raised for tall dense data. Where q is tiny, most betas
 * of a kinked loss go straight to their bounds. */
WM_INLINE double wm_descent_epochs(double q, bool kinked) {
    return wm_fmin(wm_fclip(15 + 15 * q, 20, 80), kinked ? 8 + 120 * q : INFINITY);
}
/* A fit this cheap goes to Newton's method in any case, for its more exact answer. */
static const double TRIFLING_CYCLES = 5e5;
/* A fit is worth the threads of this many passes. With this many problems for each thread, no
 * problem splits its passes, which saves the partial sums. */
enum { PASSES_PER_FIT = 10, PROBLEMS_PER_THREAD = 4 };

/* ---- Giving up. More patience finishes more hard fits, and wastes time on hopeless ones ---- */

/* An error has made progress once it is below this fraction of the least so far: for the gap of a
 * whole fit, and for the quicker errors of single Newton steps. */
static const double GAP_PROGRESS = 0.9, STEP_PROGRESS = 0.5;
/* Without that, a Newton step and a round are idle if they gain less of the objective than this. */
static const double IDLE_STEP_GAIN = 1e-13, IDLE_ROUND_GAIN = 1e-3;
/* So many idle steps end a Newton round; so many of the others stall the fit. */
enum { IDLE_NEWTON_STEPS = 2, IDLE_NEWTON_ROUNDS = 10, IDLE_L1_STEPS = 5 };
enum { IDLE_EPOCHS = 1000, IDLE_ADMM_ROUNDS = 500, IDLE_MULTIPLIER_ROUNDS = 200 };

/* ---- Dual coordinate descent ---- */

/* The intercept's augmented Lagrangian penalty, over the typical squared norm. A larger one moves
 * the intercept sooner, and couples the rows more. */
static const double INTERCEPT_RHO = 0.1;
/* The shrinking band, over the last sweep's typical violation. A narrower one makes sweeps cheaper,
 * and shrinks more rows wrongly. Its floor grows after a check that wrong shrinking has spoilt,
 * where the estimate was below SPOILT_ESTIMATE of the true gap, and decays after a good one. */
static const double BAND_WIDTH = 0.7, FLOOR_GROWTH = 2, FLOOR_DECAY = 0.25, SPOILT_ESTIMATE = 0.1;
/* Rows are revisited if their violation is this many times the typical one, which must be more
 * than 1. On sparse text and one-hot tables, anything from 1.5 to 2 did as well. */
static const double REVISITED_VIOLATION = 1.5;
/* A check costs a pass. One is due when the estimated gap is within CHECK_GAP times tol, and the
 * worst violation within CHECK_VIOLATION times the allowed. After a check that failed, the estimate
 * must first fall by the factor that was missing, clipped to RECHECK. */
static const double CHECK_GAP = 1.5, CHECK_VIOLATION = 2, RECHECK[2] = {0.3, 0.8};
/* In any case one is due after this many epochs: fewer if most rows are shrunk, and unseen. */
enum { CHECK_EPOCHS = 20, CHECK_EPOCHS_SHRUNK = 5 };
/* The rate of convergence is measured over at least RATE_EPOCHS. Descent may hand over to Newton
 * once it has spent HANDOVER[0] of Newton's cost, and must at HANDOVER[1]. */
static const double RATE_EPOCHS = 2, HANDOVER[2] = {0.1, 2};
/* A sweep counts as at least one in this many of the rows, so that max_iter bounds the sweeps. */
enum { SWEEPS_PER_EPOCH = 1000 };
/* The work between two looks at whether to stop. */
static const double CYCLES_PER_POLL = 1e7;
/* How many visits ahead a row's state, its values and its entries of w are prefetched. A w with no
 * more than CACHED_COLUMNS stays in cache by itself. Crammer-Singer's visits take longer. */
enum { STATE_AHEAD = 12, ROW_AHEAD = 6, ENTRIES_AHEAD = 2, CACHED_COLUMNS = 100000 };
enum { CLASS_STATE_AHEAD = 4, CLASS_ROW_AHEAD = 2 };
/* A logistic coordinate is solved roughly: until its logit moves by less than LOGIT_STEP. It starts
 * within LARGEST_LOGIT, whose beta is as good as 0 or 1. */
static const double LOGIT_STEP = 0.3, MOST_LOGIT_STEPS = 50, LARGEST_LOGIT = 40;

/* ---- Momentum. Chosen on sparse text and one-hot tables, at C from 1 to 1,000 ---- */

/* The velocity takes in this part of each sweep's move. Taking all of it makes the random order of
 * the sweeps build up into noise. A larger delay builds the momentum more slowly. */
static const double SWEEP_IMPULSE = 0.5, MOMENTUM_DELAY = 3;
/* Dual descent starts it after PLAIN_EPOCHS, once an epoch leaves more than SLOW_EPOCH of the gap.
 */
static const double PLAIN_EPOCHS = 8, SLOW_EPOCH = 0.6;
/* The sweeps' work between two pushes, which must pay for a pass over the betas and over w. */
WM_INLINE double wm_cycles_between_pushes(double n_rows, double n_cols) {
    return 20 * n_rows + 2 * n_cols;
}

/* ---- Newton's method ---- */

/* A round multiplies prox_weight by PROX_DECAY, twice if it took a single step; a start from a
 * sample by PROX_AFTER_SAMPLE. A quicker decay means fewer rounds, but harder ones. */
static const double PROX_DECAY = 0.25, PROX_AFTER_SAMPLE = 0.5;
/* A round ends when the gradient's part of the gap is below ROUND_ERROR of what the round has
 * gained (for a smooth loss, of tol), or ROUND_TOL of tol. Exacter rounds are fewer, but longer. */
static const double ROUND_ERROR = 0.5, ROUND_TOL = 0.1;
/* The gap is about the square of w's error. Below this tol, a smooth loss is solved further. */
static const double FINE_TOL = 1e-8;
/* To foresee the gap, the alphas' sum is charged this many spreads. */
static const double IMBALANCE_SPREADS = 0.1;
/* A step under SHORT_STEP was cut short by a kink. One over GOOD_STEP trusted its Hessian rightly.
 * After any other, a row keeps CURVATURE_MEMORY of its curvature: more gives safer, shorter steps.
 */
static const double SHORT_STEP = 0.1, GOOD_STEP = 0.5, CURVATURE_MEMORY = 0.25;
/* After FIRST_PATIENCE short steps the kinks are made WIDENING times as wide, provided that they
 * are under NARROW_KINK spreads. That buys longer steps with more rounds. */
static const double FIRST_PATIENCE = 8, WIDENING = 16, NARROW_KINK = 0.4;
/* The shrinking band is the lesser of these multiples: of the margins' last change, and of the
 * spread times the root of the gap. */
static const double BAND_PER_CHANGE = 3, BAND_PER_ROOT_GAP = 4;
/* A sample has one row in SAMPLE_THINNING, and at least SAMPLE_ROWS plus SAMPLE_ROWS_EACH for each
 * coefficient. A smaller one is cheaper and a worse start. */
static const double SAMPLE_THINNING = 8, SAMPLE_ROWS = 100, SAMPLE_ROWS_EACH = 2.5;
/* On a cluster a sample costs round trips, which it repays only if a Hessian of all the rows takes
 * this much work. */
static const double CLUSTER_SAMPLE_CYCLES = 2e8;
/* A sample is left after MOST_SAMPLE_STEPS, or once a step gains less than SAMPLE_GAIN of its own
 * sampling error. It starts at SAMPLE_SLOPE, so flat that every beta is midway between its bounds.
 */
static const double MOST_SAMPLE_STEPS = 15, SAMPLE_GAIN = 0.5, SAMPLE_SLOPE = 1e-9;

/* ---- Newton's linear system ---- */

/* Conjugate gradients cut the squared residual to this. Less means fewer, costlier steps. */
static const double CG_RESIDUAL = 0.01;
/* A factor that costs less than FEWEST_CG_STEPS is made at once. With AMPLE_ROWS curved rows for
 * each coefficient, a Hessian describes the loss well. */
enum { FEWEST_CG_STEPS = 10, MOST_CG_STEPS = 1000, AMPLE_ROWS = 4 };
/* A system that needs no more than so many of them, without a factor, will not repay one. */
enum { EASY_CG_STEPS = 4 };
/* The diagonal's weight in the preconditioner, as in Hsia, Chiang and Lin (2018). */
static const double DIAGONAL_WEIGHT = 0.01;
/* The most damping of a free intercept, over the typical squared norm. More slows the intercept. */
static const double INTERCEPT_DAMPING = 10;
/* Rows handled together, few enough to stay in cache: for the Hessian, and for its product. */
enum { PANEL_ROWS = 128, PRODUCT_ROWS = 32 };

/* ---- Searches in one dimension. A stricter search costs passes, and saves Newton steps ---- */

/* A step will do once the derivative is down to this fraction, before the minimum or past it. */
static const double SHORT_ALLOWED = 0.1, LONG_ALLOWED = 0.05;
/* Until the minimum is bracketed, a step grows by a factor within EXPANSION; until one falls short,
 * bisection cuts by CONTRACTION. A bracket whose ends have the ratio TIGHT_BRACKET is closed. */
static const double EXPANSION[2] = {1.1, 100}, CONTRACTION = 16, TIGHT_BRACKET = 0.99;
enum { MOST_LINE_TRIALS = 60, BISECTION_PERIOD = 4, MOST_INTERCEPT_TRIALS = 100 };
/* A cluster tries a grid of steps in one round trip: GRID_ABOVE of them above the proposed one. */
static const double GRID_RATIO = 0.75, GRID_ABOVE = 2;
/* In spreads: the best intercept is first sought among the kinks within INTERCEPT_REACH, and for a
 * smooth loss to INTERCEPT_ACCURACY. A logistic one moves by INTERCEPT_TRUST more than it has. */
static const double INTERCEPT_REACH = 0.01, INTERCEPT_ACCURACY = 1e-8, INTERCEPT_TRUST = 2;
/* The full certificate is skipped while the rows' gaps exceed tol by more than this factor, which
 * is what a better intercept might still take off them. */
static const double ROW_GAPS_ALLOWED = 1.2;
/* Where the bound on plain sums' rounding is more than this part of the gap, the certificate pays
 * for a precise pass. */
static const double NEGLIGIBLE_ROUNDING = 0.05;
/* An unfinished model that is worse than its start moves back towards it, keeping RETREAT of the
 * way each time. After MOST_RETREATS it is the start. */
static const double RETREAT = 0.25, MOST_RETREATS = 6;

/* ---- The L1 penalty ---- */

/* The working set may grow by this many coefficients at a step, or double if that is more. */
enum { FIRST_WORKING_SET = 200 };
/* The Hessian is held if it, and LASSO_SWEEPS sweeps over it, cost less than HESSIAN_PASSES. */
enum { HESSIAN_PASSES = 100, LASSO_SWEEPS = 20 };
/* If that is more than CHEAP_HESSIAN_PASSES, the working columns are copied instead, for as long as
 * they have at most MOST_COPIED values in a row. */
enum { CHEAP_HESSIAN_PASSES = 15, MOST_COPIED = 6 };
/* A lasso cuts its violation to this fraction: on copied columns, and on a Hessian, where that is
 * cheap beside a pass. */
static const double LASSO_ACCURACY[2] = {0.1, 0.01};
/* But it takes at most this many sweeps. A long one ends with CALM_SWEEPS that have no momentum,
 * which spread the remaining violation evenly, as the L1 certificate needs. */
static const int MOST_LASSO_SWEEPS[2] = {150, 1000}, LONG_LASSO = 20, CALM_SWEEPS = 10;
/* The active-set method takes a turn once the sweeps have cost about as much as it does. */
WM_INLINE double wm_sweeps_per_factor(double n, bool held) { return 4 + n / (held ? 16 : 4); }
/* The penalty's weight falls by this factor at each step. A quicker fall means fewer steps, on
 * larger working sets. A zero coefficient is a candidate if abs(v) is within CANDIDATE of it. */
static const double WEIGHT_DECAY = 0.25, CANDIDATE = 0.9;
/* The lasso leaves out the rows with more clearance than L1_BAND times the margins' last change.
 * That band keeps L1_BAND_KEPT of its width after a good step, and doubles after a poor one. */
static const double L1_BAND = 2, L1_BAND_KEPT = 0.25;

/* ---- The L1 penalty by multipliers. Chosen on word and character counts, one-hot tables and
 * correlated dense columns, at C from 3 to 1,000 ---- */

/* They take over once the mean shortfall is below the first figure, and would be below the second
 * at the end of the path if the alphas stayed as they are; or the path has taken so many sweeps. */
static const double SMALL_SHORTFALL[2] = {0.3, 0.02}, SLOW_PATH_SWEEPS = 2000;
/* The rate starts at FIRST_RATE mean shortfalls. Each round multiplies it by RATE_BALANCE times the
 * ratio of the rows' part of the gap to the penalty's, clipped, to the power RATE_GAIN. */
static const double FIRST_RATE = 0.7, RATE_BALANCE = 5, RATE_RATIOS[2] = {0.05, 20},
                    RATE_GAIN = 0.07;
/* The rows' part falls as the square of the penalty's. Below this figure, the ratio takes its
 * geometric mean with the figure, or the rate would only fall. */
static const double SMALL_ROW_GAPS = 3e-4;
/* A working set that has become small goes back to Newton's method once the gap is below this. A
 * fit that stops making progress goes back only if it never came this near. */
static const double NEAR_OPTIMUM = 0.01;
/* A round's sweeps grow from the first figure to the second, as the working set settles. */
static const double ROUND_SWEEPS[2] = {8, 100}, SWEEPS_GROWTH = 1.3;
/* The largest fraction by which a sweep changes the length of w. */
static const double MOST_STRETCH = 0.1;
/* A row stays in the lasso for so many rounds after it was last inside the margin. */
enum { STAY_ROUNDS = 30 };

/* ---- ADMM. On wide problems these took a third of the round trips of Newton's method for the
 * squared hinge, and a twentieth for the hinge ---- */

/* Over-relaxation. Boyd et al. (2011, 3.4.3) suggest 1.5 to 1.8. */
static const double RELAXATION = 1.6;
/* A block's sweeps in one round, which trade its time for round trips. Between them it shrinks with
 * a band ADMM_NARROWING times narrower than the round's: ADMM_BAND times the margins' change. */
static const double ADMM_SWEEPS = 2, ADMM_BAND = 5, ADMM_NARROWING = 3;
/* A column's rho is (RHO_FLOOR + the block's sum of cost * x^2) to the power RHO_POWER. */
static const double RHO_FLOOR = 0.05, RHO_POWER = 0.625;
/* Both over the typical squared norm: the square of the constant feature that stands for a free
 * intercept, and roughly what the square of the alphas' sum adds to the gap. */
static const double ADMM_CONSTANT2 = 0.03, IMBALANCE_PRICE = 0.02;
/* The common factor of the rhos. After SETTLING_ROUNDS, each round multiplies it by the ratio of
 * the two residuals to the power RHO_GAIN. A larger gain feeds the model's oscillations. */
static const double FIRST_RHO_SCALE = 0.8, RHO_SCALES[2] = {1e-6, 1e6}, SETTLING_ROUNDS = 3;
static const double RHO_GAIN = 0.04, RESIDUAL_RATIOS[2] = {0.1, 10}, BALANCED_RATIO = 2;
/* As RECHECK, but a check costs several round trips and restarts the method. */
static const double ADMM_RECHECK[2] = {0.1, 0.7};
/* The rate is measured over RATE_ROUNDS, against the round trips of Newton's method. */
enum { RATE_ROUNDS = 20, NEWTON_TRIPS_SMOOTH = 100, NEWTON_TRIPS_KINKED = 800 };

/* ==== Constants that correctness rests on ==== */

/* Part of the meaning of "converged", which docs/linear-solver.md states. One outlying target can
 * make the objective so large that any model has a small relative gap. So the gap must also be
 * small against the objective with each row's error capped at EXCESS_CAP spreads. And no KKT
 * violation may exceed VIOLATION_ALLOWED * sqrt(tol) spreads: a root, as a violation of v costs the
 * order of v^2. */
static const double EXCESS_CAP = 10, VIOLATION_ALLOWED = 10;
/* A row's term of the gap takes a dozen operations on numbers no larger than its loss and its
 * tube's term. Each rounds by DBL_EPSILON / 2 of its result, and the logistic series by twice that.
 */
static const double TERM_ROUNDING = 16 * DBL_EPSILON;
/* Rounding leaves rows on either side of a kink, and at a large C those on the wrong side can cost
 * more than the whole penalty. So the solvers aim at a tube narrower by the fraction
 * KINK_CLEARANCE, and stretch a separating model by it: far above rounding, and clipped to a small
 * part of tol. */
static const double KINK_CLEARANCE = 1e-10;
/* A relative error that rounding in a sum over the rows stays below. */
static const double ROUNDING_NOISE = 1e-12;
/* Steps to a kink that agree to this fraction are equal but for rounding. */
static const double TIED_STEPS = 1e-12;
/* A margin is rounded by DBL_EPSILON spreads, so a kink much narrower than this holds no row. */
static const double LEAST_PROX_WEIGHT = 100 * DBL_EPSILON;
/* A Cholesky pivot is kept above this fraction of its diagonal entry, a few roundings. Each failure
 * multiplies it by PIVOT_GROWTH; at 1 the matrix has twice its diagonal. */
static const double LEAST_PIVOT = 1e-15, PIVOT_GROWTH = 1e3;

#endif
