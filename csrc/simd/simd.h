/* The table of vectorised operations. Each is written once, in the *_ops.h templates, over the
 * primitives that an instruction set's file defines. */
#ifndef WM_SIMD_H
#define WM_SIMD_H

#include "simd/losses.h"

#if defined(__x86_64__) || defined(_M_X64)
#define WM_X86 1
#elif defined(__aarch64__) || defined(_M_ARM64)
#define WM_ARM 1
#endif

/* A multiple of every instruction set's lanes: arrays padded to it need no tail loop. */
#define WM_PAD 16
/* The rows of a register tile. */
#define WM_TILE_ROWS 6
/* A product's terms are summed in runs of so many, and then the runs' sums are added. That bounds
 * its rounding error by about WM_SUM_RUN + depth / WM_SUM_RUN roundoffs, in place of depth. */
#define WM_SUM_RUN 64
/* The Tanimoto kernel divides by at least this, so that two empty rows give 0. */
#define WM_LEAST_DIVISOR(float64) ((float64) ? DBL_MIN : 1e-30)
/* Offset that keeps a variable out of a selection. */
#define WM_BARRED 1e30

/* ---- Rows of a wm_matrix against float64 vectors ---- */

typedef struct {
    const void *values, *indices; /* indices is NULL in a dense row */
    int64_t count;
} wm_row;

/* `center` is NULL or as long as a dense row. `list` names n rows of X. */
typedef struct {
    double (*dot)(const wm_row *row, const double *center, const double *vector);
    void (*add_to)(const wm_row *row, const double *center, double scale, double *vector);
    /* vector[j] += scale * row[j]^2 */
    void (*add_squares_to)(const wm_row *row, const double *center, double scale, double *vector);
    double (*norm2)(const wm_row *row, const double *center);
    /* out[i] = row list[i] . vector */
    void (*multiply)(const wm_matrix *X, const int64_t *list, int64_t n, const double *vector,
                     double *out);
    /* vector += the sum of scales[i] * row list[i] */
    void (*combine)(const wm_matrix *X, const int64_t *list, int64_t n, const double *scales,
                    double *vector);
    /* Writes all n_cols entries of the row, less `center`, in the given precision. */
    void (*densify)(const wm_row *row, int64_t n_cols, const double *center, bool float64,
                    void *out);
    /* Lists the row's entries (a dense row's non-zero ones) and returns their number. */
    int64_t (*unpack)(const wm_row *row, int64_t *columns, double *values);
    /* Start loading the row itself, and the entries of `vector` that it touches. */
    void (*prefetch)(const wm_row *row);
    void (*prefetch_entries)(const wm_row *row, const double *vector);
} wm_row_ops;

/* ---- Blocks in float32 or float64. Strides count elements; widths are multiples of lanes ---- */

typedef enum {
    WM_SET_PRODUCTS,
    WM_ADD_PRODUCTS,
    WM_SET_DISTANCES,
    WM_SET_L1_DISTANCES,
    WM_SET_MINIMA
} wm_product_mode;

/* out[r][j] = the sum over k < depth of left[r][k * left_step] * right(k, j), or of their squared
 * difference, absolute difference or minimum. right(k, j) is right[j / strip * strip_stride + k *
 * right_step + j % strip]. */
typedef struct {
    wm_product_mode mode;
    int64_t n_rows, width, depth;
    const void *const *left;
    const void *right;
    int64_t left_step, right_step, strip_stride;
    void *out;
    int64_t out_stride;
} wm_product;

/* The same for sparse left rows: row r has entries ends[r - 1] .. ends[r] - 1 (from 0 for the
 * first), each naming a k. `right` holds strips of [depth][pitch], where the pitch is the smaller
 * of the width and WM_SPARSE_VECTORS vectors. */
#define WM_SPARSE_VECTORS 8
typedef struct {
    int64_t n_rows, width, depth;
    const int64_t *ends, *slots;
    const void *values, *right;
    void *out;     /* [n_rows][width] */
    bool overlaps; /* sums those, and not products: see wm_reduction */
} wm_sparse_product;

/* The variables of an SMO subproblem. Every array is padded to WM_PAD. */
typedef struct {
    void *scores;
    const void *up, *low; /* 0 for a variable in I_up, or in I_low; else -+WM_BARRED */
    const void *diagonal;
    const void *tags; /* element i has the bits of the integer i */
} wm_smo_vectors;

typedef struct {
    int64_t index;
    double score;
} wm_pick;

typedef struct {
    int64_t lanes, strip, bit_strip;
    void (*product)(const wm_product *product);
    void (*sparse_product)(const wm_sparse_product *product);
    /* The same where every left value is 1, and `right` holds strips of [depth][bit_strip] bytes
     * that are 0 or 1. */
    void (*count_bits)(const wm_sparse_product *product);
    /* Turns block[n_rows][width] of products into kernel values. A row's half is half its product
     * with itself. If column_halves is NULL, the block holds the kernel's own distances. */
    void (*apply_kernel)(const wm_kernel *kernel, void *block, int64_t n_rows, int64_t width,
                         const double *row_halves, const void *column_halves);
    /* to[k][r] = from[r][k] for r < n_from and k < n_to. */
    void (*transpose)(const void *const *from, int64_t n_from, void *const *to, int64_t n_to);
    /* Over variables begin .. end - 1: scores -= step * (row_i - row_j), then finds the largest
     * score among those that can rise. */
    wm_pick (*step_and_pick)(const wm_smo_vectors *v, int64_t begin, int64_t end, const void *row_i,
                             const void *row_j, double step);
    /* The variable whose fall, as i rises, gains most. The score is that gain, doubled. */
    wm_pick (*pick_partner)(const wm_smo_vectors *v, int64_t begin, int64_t end, int64_t i,
                            const void *row_i, double least_curvature, double *violation);
} wm_block_ops;

/* ---- DNA ---- */

/* Tables of 4^n numbers, in float32 or float64. */
typedef struct {
    int leaf_letters; /* the least n that convolve takes */
    /* The Hadamard transform of values[i + quarter * (0, 1, 2, 3)] for each i < count, which is a
     * multiple of WM_PAD. */
    void (*butterfly)(void *values, int64_t quarter, int64_t count);
    /* Transforms the table, scales it and transforms it again. The factors[n - leaf_letters + 1]
     * [4^leaf_letters] go by how many of an index's leading letters are not 0, then by the rest. */
    void (*convolve)(void *values, int n, const void *factors);
} wm_transform_ops;

/* Words are searched in groups of this many, and their arrays have as many spare entries. */
#define WM_WORD_GROUP 32

/* Bases as bit planes: one integer has the low bit of each of 32 bases, and another the high bit.
 */
typedef struct {
    /* Lists each j in begin .. end - 1 whose word is within max_mismatches of the given one, and
     * returns their number. */
    int64_t (*find_near)(const uint32_t *low, const uint32_t *high, int64_t begin, int64_t end,
                         uint32_t word_low, uint32_t word_high, int max_mismatches, int64_t *found);
    /* totals[WM_PAD] = the weighted-degree kernel, in integers, of planes row[n][3] with each of
     * columns[n][3][WM_PAD], whose first two planes are inverted. scratch is [n + 1][WM_PAD]. */
    void (*count_shared)(const uint32_t *row, const uint32_t *columns, int64_t n, int degree,
                         uint32_t *scratch, uint32_t *totals);
} wm_plane_ops;

typedef struct {
    const char *name;
    const wm_row_ops *rows[3][2];  /* [dense, CSR with 32-bit indices, with 64-bit][float64] */
    const wm_block_ops *blocks[2]; /* [float64] */
    const wm_loss_ops *losses;
    const wm_transform_ops *transforms[2]; /* [float64] */
    const wm_plane_ops *planes;
    void (*prefetch)(const void *address);
} wm_simd_table;

extern const wm_simd_table *wm_simd;
extern const wm_simd_table wm_simd_generic, wm_simd_avx2, wm_simd_avx512, wm_simd_neon;

#endif
