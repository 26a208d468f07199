/* The constants that decide how fast prediction is. They were chosen on the predictions that
 * benchmarks/cases.py times, on x86-64 with AVX-512. Costs are rough CPU cycles. */
#ifndef WM_PREDICT_TUNING_H
#define WM_PREDICT_TUNING_H

/* The sums of the staged rows should stay in the second-level cache. */
#define WM_SUMS_BYTES 2e6
/* From here on, plain sums cost more than their kernel values, and are done in the same precision.
 */
#define WM_MANY_SUMS 64

/* One support vector in so many is a probe. More probes name the right candidate more often. */
#define WM_VECTORS_PER_PROBE 24
/* A candidate often loses, so trying one may cost at most this fraction of all the sums. */
#define WM_MOST_TRY_COST 0.7
/* Where classes overlap, candidates keep losing. The early vote ends after so many rounds, or when
 * it has wasted this fraction of the cost of all the sums. */
#define WM_MOST_ROUNDS 5
#define WM_MOST_WASTE 0.25
#define WM_TERM_CYCLES 0.3 /* to add one kernel value to one sum */
#define WM_ROW_CYCLES                                                                              \
    2000 /* to sort, pack and judge a row, and to gather it if it stays unsettled */

#endif
