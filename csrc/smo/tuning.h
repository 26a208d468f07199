/* The constants that decide how fast the kernel solver is. None of them can make an answer wrong:
 * those that correctness rests on are in precision.c and kernel/rounding.c. These were chosen on
 * the kernel cases of benchmarks/cases.py, on x86-64 with AVX-512. Costs are rough CPU cycles, as
 * in kernel/tuning.h.
 */
#ifndef WM_SMO_TUNING_H
#define WM_SMO_TUNING_H

/* ---- The working set ---- */

/* A larger set updates the gradient more efficiently, but its pair updates cost more, and they run
 * on one thread. The set has one slot for so many active rows, within these limits... */
#define WM_ROWS_PER_SLOT 20
#define WM_USUAL_SET_LEAST 256
#define WM_USUAL_SET_MOST 512
/* ...or, up to this size, half of the free variables, which converge slowly if taken few at a time.
 */
#define WM_SET_FOR_FREE_MOST 1024
/* A round reads most of a triangular table, however few variables moved. */
#define WM_SET_BESIDE_TRIANGLE 1536
/* One set takes all active variables if there are at most so many beyond the free ones. Its tile is
 * then computed once, and rounds need no kernel values. */
#define WM_WHOLE_SET_EXTRA 384
/* A lazy tile keeps its lines in memory, which with many rows costs more than a cheap kernel. */
#define WM_LAZY_ROWS_IF_CHEAP 1024
/* Sizes are multiples of the smallest. Beside a cache the tile stays small, to leave it memory. */
#define WM_SMALLEST_SET 64
#define WM_LARGEST_SET_BESIDE_CACHE 1280
#define WM_BYTES_PER_TILE_ENTRY 16 /* with its part of Newton's factor */
#define WM_COPY_CYCLES 3           /* to copy a tile entry that is not next to the last */
#define WM_SCAN_CYCLES 10          /* to find the violators, for each active row */

/* A round ends when its subproblem's violation has fallen to this fraction. Accuracy is wasted on a
 * set that holds only some of the free variables, and is cheap on one that holds every row. */
#define WM_REDUCTION 0.1
#define WM_REDUCTION_SOME_FREE 0.4
#define WM_REDUCTION_ALL_ROWS 0.01
/* A round alternates bursts of pair updates with Newton steps, at most so many times. */
#define WM_MOST_BURSTS 4
/* A Newton step may stop at so many bounds. Each costs a triangular solve. */
#define WM_MOST_CONSTRAINTS 128

/* ---- Lazy tiles. These were chosen on everyday tables and on synthetic ones, with AVX2 ---- */

/* From this cost of a value, a missing line is computed together with a few likely ones. */
#define WM_CYCLES_TO_GUESS_LINES 1
/* A set of so many slots is narrowed, if that leaves at most this fraction of them. */
#define WM_NARROW_FROM 192
#define WM_NARROW_MOST 0.6
/* Beside its free variables a narrow set has, on each side, so many that are at a bound. They are
 * the worst violators, or those within this many violations of becoming one. */
#define WM_NARROW_EXTRA 32
#define WM_NARROW_EXTRA_PER_FREE 0.25
#define WM_NARROW_SLACK 0.5
/* A Newton step on a whole problem is not undone by the next working set, so it is taken sooner. */
#define WM_LAZY_NEWTON_DISCOUNT 0.4

/* ---- Tables ---- */

/* A table may take this much of cache_size. src/widemargin/_search/plan.py counts on it. */
#define WM_TABLE_FRACTION 0.96
/* A problem is expected to need the kernel values of so many of its rows. */
#define WM_LINES_AT_LEAST 48
#define WM_LINES_PER_FEATURE 3
#define WM_NEW_LINES_ON_A_PATH 0.05
/* Preparing to compute a problem's values costs about as much as so many of them. */
#define WM_VALUES_PER_PROBLEM 300
#define WM_FLOAT32_RECHECKS 1.5

/* So many regressions on the same rows share one pass in float64. */
#define WM_LEAST_JOINT_PROBLEMS 3

/* ---- Narrow kernels ---- */

/* These were chosen on tables of 12,000 to 75,000 rows and 2 to 54 features, with a large gamma.
 * Working sets become local after so many pair updates for each free variable, which a well
 * conditioned problem never needs. This fraction of a local set is neighbours, the rest violators.
 */
#define WM_UPDATES_BEFORE_LOCAL 3
#define WM_LOCAL_FRACTION 0.9
#define WM_LEAST_ROWS_FOR_CELLS 4096

/* ---- Shrinking ---- */

/* Deciding what to shrink scans the active rows, so it waits for this much other work for each. */
#define WM_REVIEW_CYCLES 600
/* Reordering the rows pays only if at most this fraction of them stays active. */
#define WM_MOST_KEPT 0.7
/* Restoring a level multiplies the active rows by about this. */
#define WM_LEVEL_GROWTH 3
/* The levels' limits are quantiles of so many clearances. */
#define WM_CLEARANCES_SAMPLED 512
/* A level is restored when the work done since shrinking is this many times the cost of restoring
 * it: the first figure at first, and the second once the violation has fallen to WM_DUE_FRACTION of
 * what it was. Restoring sooner costs kernel values, and later solves the wrong problem for longer.
 */
#define WM_EARLY_PATIENCE 8
#define WM_DUE_PATIENCE 0.4
#define WM_DUE_FRACTION 0.3
/* A level whose clearance is this many violations seldom matters, and keeps its early patience. */
#define WM_SAFE_CLEARANCE 0.5

/* ---- Attempts ---- */

/* A first attempt aims at this fraction of the tolerance, and leaves the rest for rounding. A lower
 * aim costs a few rounds. A failed check costs a correction, and another check. */
#define WM_AIM_FLOAT32 0.85
#define WM_AIM_FLOAT64 0.99
/* float32 corrects itself if no residual was off by more than so many tolerances. */
#define WM_MOST_CORRECTION 8
/* Where its typical error is more than that, it hands over at a violation of so many errors. */
#define WM_NOISE_CLEARANCE 30
#define WM_FLOAT32_ATTEMPTS 3
#define WM_MOST_ATTEMPTS 4

/* ---- Starts ---- */

/* A solve starts on a sample of at most so many rows, and multiplies the sample by this factor each
 * time that its violation has fallen to this fraction of the first. */
#define WM_SMALLEST_SAMPLE 500
#define WM_SAMPLE_GROWTH 4
#define WM_SAMPLE_REDUCTION 0.1
/* A start is not scaled up with C if its variables at a bound are this fraction of the free ones.
 */
#define WM_SETTLED_FRACTION 0.2
/* Duplicates are merged if there is more than one in so many rows. A row tries to join only a few
 * of its duplicates, since each of them may have another target. */
#define WM_ROWS_PER_DUPLICATE 50
#define WM_MOST_LEADERS_TRIED 8
/* Up to so many rows a fit is so quick that it runs in float64, and does not look for duplicates.
 */
#define WM_FEW_ROWS 1000

#endif
