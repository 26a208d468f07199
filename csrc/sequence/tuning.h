/* The constants that decide how fast sequence kernels run. Any positive values give a right answer.
 * They were chosen on the cases of benchmarks/sequences.py, on x86-64 with AVX2. Costs are rough
 * CPU cycles, and only size the pieces of parallel loops. */
#ifndef WM_SEQUENCE_TUNING_H
#define WM_SEQUENCE_TUNING_H

/* Words are read this many at a time, into arrays on the stack. */
#define WM_PIECE 256

#define WM_COMPARISON_CYCLES 0.5 /* of two words */
#define WM_LOOKUP_CYCLES 10      /* of a word in a table */
#define WM_BUTTERFLY_CYCLES 0.3  /* for one letter of one entry of a table */
#define WM_DEGREE_CYCLES 0.08    /* for one base of a weighted-degree value */

/* The shape of a source's blocks, as in kernel/source.h. */
#define WM_SEQUENCE_BLOCK_ROWS 8
#define WM_SEQUENCE_PANEL_ROWS 512

/* Each thread that counts words reads all of them and keeps those of its own part of the table, so
 * more threads than 2^this gain nothing. */
#define WM_MOST_PART_BITS 2
/* Tables of up to this many letters fit the second-level cache, and are left to one thread. */
#define WM_SERIAL_LETTERS 8

/* A chunk of a scan reads a window's length more than it scores, so it scores at least this many
 * bases. Running sums start afresh in each chunk, which also keeps their rounding errors small. */
#define WM_SCAN_BASES 8192

/* The weighted degree's tables of one position hold words of up to this many bases. Longer ones
 * would leave the second-level cache. They are built again for each chunk of this many windows. */
#define WM_DEGREE_TABLE_LETTERS 8
#define WM_DEGREE_CHUNK (1 << 17)

#endif
