/* The constants that decide how fast kernel values are computed. Any positive values give a right
 * answer. These were chosen on the kernel cases of benchmarks/cases.py, on x86-64 with AVX-512.
 * Costs are rough CPU cycles. They steer the solver in place of a clock, so that fits repeat. */
#ifndef WM_KERNEL_TUNING_H
#define WM_KERNEL_TUNING_H

/* A stored value of a sparse row costs this many dense ones. CSR rows that are fuller than
 * WM_DENSE_ENOUGH are therefore made dense as they are read. */
#define WM_SPARSE_COST 3
#define WM_DENSE_ENOUGH 0.3
/* Up to this many columns, a sparse panel has a line for each. Beyond, a hash table finds them,
 * which costs a look-up for each stored value and saves the lines that would be empty. */
#define WM_FEW_COLUMNS 512
/* A hashed column gets a dense line if one row in this many uses it. Otherwise a list is faster. */
#define WM_LANES_PER_ENTRY 48

/* For the kernels of the L1 norm, dense rows get a sparse copy if they are less full than this. */
#define WM_WORTH_COMPRESSING 0.1
/* Rows of bits take a byte of a panel for each column, unless they set fewer than one in so many.
 */
#define WM_COLUMNS_PER_BIT 128
/* Below this fullness a sparse copy of bits is about as small as a float32 copy. With fewer columns
 * than the next, multiplying costs no more than counting. */
#define WM_WORTH_COMPRESSING_BITS 0.55
#define WM_LEAST_BIT_COLUMNS 24

/* Staged rows should share the second-level cache with one strip of the panel. A wider panel
 * repays staging better, until it leaves the last-level cache. */
#define WM_STAGED_BYTES 3e5
#define WM_PANEL_BYTES 4e6

/* What one value costs when it is not computed from features. */
#define WM_CACHED_CYCLES 0.5
#define WM_TABLE_CYCLES 1.5
#define WM_TRIANGLE_CYCLES 6
#define WM_ROWS_PER_LOOK_UP 50 /* a product with more terms reads whole lines of a triangle */
#define WM_CALLBACK_CYCLES 100
/* A cheaper value is computed again, which is faster than writing it to memory and reading it
 * back. In float32 that is up to about a hundred stored features. */
#define WM_WORTH_CACHING_CYCLES 7
/* The cost of a table's memory, and of each byte beyond what the CPU's cache holds. */
#define WM_TABLE_BYTE_CYCLES 0.3
#define WM_FRESH_BYTE_CYCLES 0.7
/* A table is begun only if it costs at most this for each second that max_time leaves. */
#define WM_TABLE_CYCLES_A_SECOND 2e8

/* Cells were chosen on the forest cover data and on synthetic clusters. Smaller ones skip more
 * values, but fill panels less well. They are used if at most this fraction of the pairs is near.
 */
#define WM_ROWS_PER_CELL 256
#define WM_MOST_CELLS 2048
#define WM_MOST_CELL_COLUMNS 256
#define WM_MOST_NEAR_FRACTION 0.4

/* A request for so few values is finished even after max_time. It holds a first working set. */
#define WM_SMALL_REQUEST (512 * 512)

/* The expansion |x|^2 + |z|^2 - 2 x.z costs half as much as summing squared differences, but loses
 * about gamma |x|^2 units in the last place. It is used while that stays below these. */
#define WM_MEAN_LOSS_FLOAT32 16
#define WM_WORST_LOSS_FLOAT32 1e3
#define WM_WORST_LOSS_FLOAT64 2e4

#endif
