/* The whole C interface of widemargin.
 *
 * Ownership: the caller owns every array, and the core writes only to those not marked const.
 * An object made by a *_create function borrows the arrays it was given until its *_free.
 * No function prints, aborts or keeps state, apart from the chosen instruction set.
 */
#ifndef WIDEMARGIN_H
#define WIDEMARGIN_H

#include <stdbool.h>
#include <stdint.h>

#include "kernels.h"

/* ---- Calls ---------------------------------------------------------------------------------- */

/* How a call ended. After anything but WM_OK its outputs mean nothing. */
typedef enum {
    WM_OK,
    WM_NO_MEMORY,
    WM_INTERRUPTED, /* a callback returned non-zero */
    WM_BAD_INDPTR,
    WM_BAD_INDEX
} wm_status;

/* How a solver ended. Each outcome comes with a feasible solution. */
typedef enum {
    WM_CONVERGED,
    WM_OUT_OF_ITERATIONS,
    WM_OUT_OF_TIME,
    WM_STALLED,
    WM_ROUNDING_LIMIT, /* rounding error exceeds the tolerance */
    WM_COLLAPSED       /* norm(w) fell to the problem's collapse_norm2 */
} wm_outcome;

typedef struct {
    int threads;
    double seconds; /* for the whole call, shared among its problems; INFINITY for no limit */
    /* Runs on the calling thread about every 100 ms, with progress in [0, 1]. May be NULL. */
    int (*poll)(void *context, double progress);
    void *context;
    /* The process may have inherited OpenMP's idle threads, which do not exist in it. */
    bool forked;
} wm_control;

/* What a solver did on one problem, for tests and profiles. The phases do not overlap, and a small
 * kernel problem has only its total timed. Every field is a double, so that Python can add reports
 * up as arrays. */
typedef struct {
    /* The kernel solver. */
    double rounds;          /* working sets solved */
    double kernel_values;   /* computed, or read from a Gram matrix */
    double cycles;          /* estimated; this steers the solver in place of a clock */
    double cache_hits;      /* kernel rows found in the cache */
    double merged_rows;     /* rows that joined a duplicate */
    double shrinks;         /* levels of rows set aside */
    double restores;        /* levels made active again */
    double recomputed_rows; /* entries of the gradient computed afresh in float64 */
    double selection_seconds, tile_seconds, subproblem_seconds, update_seconds, shrinking_seconds;
    /* The linear solvers. */
    double epochs, newton_steps;
    double passes;   /* requests answered by the rows */
    double cg_steps; /* conjugate gradient iterations */
    double descent_seconds, direction_seconds, line_search_seconds;
    /* Both. */
    double factorizations; /* Cholesky factors */
    double certificate_seconds;
    double total_seconds; /* the phases, and all that belongs to none of them */
} wm_work;

/* Chooses the named instruction set, or the best one for NULL. False if this CPU lacks it. */
bool wm_select_isa(const char *name);
const char *wm_isa_name(void);
/* The index-th instruction set that this CPU runs, best first; NULL past the last. */
const char *wm_available_isa(int index);
/* OpenMP's current maximum, or 0 in a build without OpenMP. */
int wm_openmp_threads(void);

/* ---- Matrices ------------------------------------------------------------------------------- */

/* Row-major dense (indptr is NULL) or CSR. CSR rows may be unsorted, but hold no column twice. */
typedef struct {
    int64_t n_rows, n_cols;
    const void *values;  /* n_rows * n_cols, or indptr[n_rows] */
    const void *indices; /* indptr[n_rows] */
    const void *indptr;  /* n_rows + 1 */
    bool float64;        /* else float32 values */
    bool index64;        /* else 32-bit indices and indptr */
    /* n_cols values taken off every row as it is read, or NULL. Dense matrices only. */
    const double *center;
} wm_matrix;

/* Checks untrusted CSR arrays of n_stored entries, and says if a row holds a column twice. */
wm_status wm_check_csr(const wm_matrix *X, int64_t n_stored, const wm_control *control,
                       bool *duplicates);
/* norms[n_rows] = the squared norm of each row. */
wm_status wm_row_norms(const wm_matrix *X, const wm_control *control, double *norms);
/* out[n_rows][n_vectors] = X vectors' + offsets, for vectors[n_vectors][n_cols]. */
wm_status wm_multiply(const wm_matrix *X, const double *vectors, const double *offsets,
                      int64_t n_vectors, const wm_control *control, double *out);
/* out[n_cols] = the sum of weights[i] * row i. Rows of weight 0 are not read. */
wm_status wm_combine_rows(const wm_matrix *X, const double *weights, const wm_control *control,
                          double *out);
/* center[n_cols] = the mean of these n >= 1 rows of a dense X that has no centre. A column gets its
 * median instead if outliers drag its mean away from all other rows. */
void wm_typical_row(const wm_matrix *X, const int64_t *rows, int64_t n, double *center);

/* ---- Kernels -------------------------------------------------------------------------------- */

#define WM_KIND(kind, ...) kind,
typedef enum { WM_KERNELS(WM_KIND) WM_N_KERNELS } wm_kernel_kind;
/* Each norm has a product p(x, z), and a distance of p(x, x) + p(z, z) - 2 p(x, z). */
typedef enum {
    WM_DOT_PRODUCT,
    WM_DISTANCE, /* squared */
    /* The sum of min(|x|, |z|) over the columns where their signs agree. A kernel of it takes no
     * negative values. */
    WM_OVERLAP,
    WM_L1_DISTANCE
} wm_reduction;
typedef enum { WM_AUTO_PRECISION, WM_FLOAT32, WM_FLOAT64 } wm_precision;

typedef struct {
    wm_kernel_kind kind;
    double gamma, coef0;
    int64_t degree;
} wm_kernel;

/* A kernel's line of the table in kernels.h. */
typedef struct {
    const char *name;
    wm_reduction reduction;
    double diagonal, sensitivity;
    bool definite, translation_invariant, bounded, uses_gamma;
    bool l1, non_negative; /* the reduction belongs to the L1 norm; it is the overlap */
} wm_kernel_traits;

/* `diagonal` and `sensitivity` are those of a row with this squared norm. */
wm_kernel_traits wm_traits_of(const wm_kernel *kernel, double norm2);

/* Fills out[n_left][n_right] for two lists of rows, on the calling thread. Non-zero ends the call.
 */
typedef struct {
    int (*fill)(void *context, const int64_t *left, int64_t n_left, const int64_t *right,
                int64_t n_right, double *out);
    void *context;
} wm_callback;

/* Kernel values between numbered rows. It serves one call at a time. */
typedef struct wm_source wm_source;

/* These borrow X, the dense symmetric Gram matrix or the callback's context. Free *source, which
 * may be NULL, even if they fail. */
wm_status wm_computed_source(const wm_matrix *X, const wm_kernel *kernel, const wm_control *control,
                             wm_source **source);
wm_status wm_gram_source(const wm_matrix *gram, const wm_control *control, wm_source **source);
wm_status wm_callback_source(int64_t n_rows, const wm_callback *callback, wm_source **source);
void wm_source_free(wm_source *source);
/* Sets a source up for much work in float32, by copying dense rows to that precision. */
wm_status wm_source_copy_float32(wm_source *source, const wm_control *control);
/* Computes all values now, for later calls to look up. The table is square if that fits in `bytes`,
 * and otherwise a triangle of half the size. `order` is NULL, or lists all rows so that those
 * that are read together lie together. wm_smo_solve does this by itself where it pays. */
wm_status wm_source_tabulate(wm_source *source, const int64_t *order, double bytes,
                             const wm_control *control);
/* Whether a solver should begin in float64: it was asked for, costs little, or is needed. */
bool wm_starts_float64(const wm_source *source, wm_precision precision);
/* out[n_left][n_right] = the kernel between two lists of rows, computed in float64 or float32. */
wm_status wm_source_block(const wm_source *source, const int64_t *left, int64_t n_left,
                          const int64_t *right, int64_t n_right, bool float64,
                          const wm_control *control, void *out);

/* Products of the kernel matrix of some rows with sparse vectors, through the solver's cache. */
typedef struct wm_multiplier wm_multiplier;

/* Borrows the source and its rows[n_rows]. NULL if there is no memory. */
wm_multiplier *wm_new_multiplier(const wm_source *source, const int64_t *rows, int64_t n_rows,
                                 double cache_bytes);
void wm_multiplier_free(wm_multiplier *multiplier);
/* sums[n_rows] += K[:, chosen] factors, where `chosen` holds n_chosen places in `rows`, ascending.
 * errors[n_rows] += a bound on the rounding. *n_values = the kernel values computed so far. */
wm_status wm_add_products(wm_multiplier *multiplier, const int64_t *chosen, const double *factors,
                          int64_t n_chosen, bool float64, const wm_control *control, double *sums,
                          double *errors, double *n_values);

/* ---- Kernel prediction ---------------------------------------------------------------------- */

/* Sums of kernel values over support vectors. With one class there are n_outputs plain sums. With
 * more, the vectors are grouped by class and coef holds LIBSVM's n_classes - 1 rows, transposed. */
typedef struct {
    wm_matrix vectors;
    wm_kernel kernel;
    bool float64;
    int64_t n_classes, n_outputs;
    const int64_t *class_ends; /* n_classes */
    const double *coef;        /* [vectors.n_rows][n_outputs] */
    const double *intercepts;  /* one for each output, or for each pair of classes */
    bool given; /* rows come as their kernel values with the vectors, of which only n_rows counts */
} wm_expansion;

typedef struct wm_predictor wm_predictor;

wm_status wm_predictor_create(const wm_expansion *expansion, const wm_control *control,
                              wm_predictor **predictor);
void wm_predictor_free(wm_predictor *predictor);
/* out[X.n_rows][sums]. A row that holds NaN or infinity, or whose sums overflow float64, gets NaN.
 */
wm_status wm_predict(const wm_predictor *predictor, const wm_matrix *X, const wm_control *control,
                     double *out);
/* winners[X.n_rows] = the class that wins all of its pairs in float64, or with one sum, whether
 * that is positive; or -1 where that cannot be proved cheaply. The expansion must ask for float32.
 */
wm_status wm_find_winners(const wm_predictor *predictor, const wm_matrix *X,
                          const wm_control *control, int32_t *winners);
/* votes[n_rows][n_classes] from one-vs-one decisions[n_rows][pairs]. Zero votes for the later
 * class, as in LIBSVM. */
void wm_count_votes(const double *decisions, int64_t n_rows, int64_t n_classes, int32_t *votes);
/* scores[n_rows][n_classes] as in scikit-learn: votes, with zero for the earlier class, plus the
 * summed decisions squeezed below a third so that they only ever break ties. */
void wm_score_classes(const double *decisions, int64_t n_rows, int64_t n_classes, double *scores);
/* sigmoids[2][problems] = the slopes and offsets of Platt scaling. The rows of values[][n_columns]
 * and of weights are grouped by class, and those of zero weight are skipped. A row holds its
 * decision value in each one-vs-rest problem; or, with n_classes - 1 columns, in its own class's
 * pair with each other class. With two classes, class 1 is the positive one. */
wm_status wm_fit_sigmoids(const double *values, int64_t n_columns, const double *weights,
                          const int64_t *class_ends, int64_t n_classes, const wm_control *control,
                          double *sigmoids);

/* ---- Kernel solver -------------------------------------------------------------------------- */

typedef struct {
    wm_precision precision;
    bool shrinking;
    int64_t max_iter; /* pair updates for each problem, or -1 */
    double cache_bytes;
    bool stop_at_tol; /* otherwise a small problem goes on to the optimum itself */
} wm_smo_settings;

typedef struct {
    wm_outcome outcome;
    bool float64; /* the precision that kernel values ended in */
    /* The model's coefficients are the solution's, halved so often. That keeps a model that stopped
     * early from being worse than a constant. All but `violation` below is of the model. */
    int halvings;
    double intercepts[2]; /* multipliers of the sums: of the positive and negative variables */
    double norm2;         /* c'Kc */
    double primal, dual;  /* infinite if there was no time to compute them */
    /* The true relative gap is at most (primal - dual + gap_rounding) / abs(primal). */
    double gap_rounding;
    double violation;   /* largest KKT violation */
    double rounding;    /* bounds the error of the decision values that are near the margin */
    int64_t iterations; /* pair updates */
    wm_work work;
} wm_smo_report;

/* The problem stated in smo/solve.c. Those of one batch have the same width and n_groups. */
typedef struct {
    int64_t n_rows;
    int width;           /* variables to a row: 1, or 2 (a positive, then a negative one) */
    int n_groups;        /* 2 if positive and negative variables each keep their own sum, else 1 */
    const int64_t *rows; /* n_rows rows of the source */
    const double *targets; /* n_rows */
    const double *bounds;  /* n_rows * width; a variable lies between 0 and its signed bound */
    double *solution;      /* n_rows * width; holds a start within the bounds */
    /* Of the positive variables, and of the negative ones. With one group only their total counts.
     * The solver adds what the start lacks of them. */
    double sums[2];
    double epsilon; /* half-width of the regression tube */
    double tol;     /* largest KKT violation; a fraction of the margin if collapse_norm2 > 0 */
    double collapse_norm2; /* two hulls touch once c'Kc is this small; 0 in other problems */
    bool rescale;          /* targets are +-1: report the primal at the best multiple of (w, b) */
    /* The problem has the same rows as the one before it, and inherits its cached kernel values. */
    bool follows;
    /* If it follows and this is positive, it starts from this multiple of that one's solution. */
    double start_scale;
    wm_smo_report report;
} wm_smo_problem;

/* It may tabulate the source, within cache_bytes. */
wm_status wm_smo_solve(wm_source *source, const wm_smo_settings *settings, wm_smo_problem *problems,
                       int64_t n_problems, const wm_control *control);

/* ---- Linear solver -------------------------------------------------------------------------- */

typedef enum { WM_HINGE, WM_SQUARED_HINGE, WM_LOGISTIC, WM_CRAMMER_SINGER } wm_loss;
/* As a report, WM_EITHER says that dual coordinate descent handed over to Newton. */
typedef enum { WM_DESCENT = 1, WM_NEWTON = 2, WM_EITHER = 3 } wm_method;

typedef struct {
    wm_loss loss;
    bool regression; /* the hinge has two sides, epsilon from the target */
    double epsilon;
    /* 0.5, except in WM_HINGE regression. The loss of a target above the model is multiplied by
     * 2 quantile, and that of one below it by 2 (1 - quantile). */
    double quantile;
    double target_spread; /* the unit of residuals: 1 for classification */
    int64_t n_outputs;    /* 1, or the classes of WM_CRAMMER_SINGER */
    bool l1;
    double bias;         /* the constant feature behind the intercept; 0 for none */
    bool free_intercept; /* its coefficient is not penalised */
    wm_method method;
    double tol;
    int64_t max_iter;
    uint64_t seed;
} wm_linear_settings;

typedef struct {
    wm_outcome outcome;
    wm_method method;
    double primal, dual;
    wm_work work;
} wm_linear_report;

/* The problem stated in linear/solve.c. */
typedef struct {
    const double *labels;  /* X.n_rows targets, or class numbers */
    const double *weights; /* X.n_rows; rows of weight 0 take no part */
    double positive;       /* the class number of the positive side, in binary classification */
    double C[2];           /* times the weight of other rows, and of positive ones */
    bool warm;             /* coef holds a start; otherwise it holds zeros */
    double *coef;          /* [n_outputs][X.n_cols + 1], the coefficient of the bias last */
    double *duals;         /* [X.n_rows][n_outputs] signed alphas, or NULL */
    bool warm_duals;       /* duals holds a start too, feasible or not */
    /* What the caller has taken off the rows (n_cols values, or NULL) and off the targets, and will
     * put back into the intercept. The gap allows for that sum's rounding, if it is exact but for
     * its terms' own. */
    const double *center;
    double target_center;
    wm_linear_report report;
} wm_linear_problem;

/* norms are those of wm_row_norms. */
wm_status wm_linear_solve(const wm_matrix *X, const double *norms,
                          const wm_linear_settings *settings, wm_linear_problem *problems,
                          int64_t n_problems, const wm_control *control);

/* The same problem over blocks of rows that are elsewhere. It has one output
 * and the L2 penalty. Requests and replies are opaque arrays, and replies add up. */
typedef struct {
    int64_t n_cols;
    bool sparse;
    /* Has every block answer the request, and writes the sum of their replies. Runs on the calling
     * thread; a result other than zero ends the call. */
    int (*exchange)(void *context, const double *request, int64_t request_length, double *reply,
                    int64_t reply_length);
    void *context;
} wm_cluster;

/* Uses the problem's warm, coef, centers and report alone. */
wm_status wm_linear_solve_on(const wm_cluster *cluster, const wm_linear_settings *settings,
                             wm_linear_problem *problem, const wm_control *control);

/* One of the blocks, as its holder sees it. */
typedef struct {
    const wm_matrix *X;
    const double *norms;
    /* X may leave out columns that it has no entry in. Then these X.n_cols rising numbers say
     * which of the cluster's n_cols it has. Otherwise NULL. */
    const int64_t *columns;
    int64_t n_cols;
    /* All that the block remembers from one request to the next. It starts empty, and may be
     * copied or moved. */
    double *state;
} wm_remote_block;

/* Adds the block's part to the reply. Uses the problem's labels, weights, positive and C alone;
 * its duals are NULL. */
wm_status wm_linear_answer(const wm_remote_block *block, const wm_linear_settings *settings,
                           const wm_linear_problem *problem, const double *request, double *reply,
                           const wm_control *control);
/* What the state must be padded to, with zeros, for this request. */
int64_t wm_linear_state_length(const wm_matrix *X, const double *request);

/* ---- DNA sequences -------------------------------------------------------------------------- */

/* Sequence i is bases[offsets[i]] .. bases[offsets[i + 1] - 1]. A, C, G and T are 0 to 3. */
typedef struct {
    int64_t n;
    const int64_t *offsets; /* n + 1 */
    const uint8_t *bases;
} wm_sequences;
#define WM_UNKNOWN_BASE 4
#define WM_LONGEST_WORD 32

/* The gapped k-mer kernel before it is normalised. R(x, z) sums p(u) p(v) similarity[m] over the
 * words u of x and v of z, where m <= max_mismatches counts their mismatches. No sequence is
 * shorter than a word, and words that hold an unknown base are left out. */
typedef struct {
    int word_length, max_mismatches;
    bool both_strands;        /* the reverse complement of each v counts too */
    const double *similarity; /* max_mismatches + 1 */
    /* p of a word at each distance from the middle word of its sequence. The last one repeats. */
    const uint8_t *profile;
    int64_t n_profile;
} wm_gapped_kernel;

/* A number for each of the 4^word_length words, in which the first base has the highest two bits.
 */
typedef struct {
    void *values;
    bool float64;
} wm_word_table;

/* The score of each word u: the sum over j of coef[j] R(u, vector j). It is looked up in the table
 * if that has values, and otherwise found by comparing u with every word of the vectors. */
typedef struct {
    wm_gapped_kernel kernel;
    wm_word_table table;
    wm_sequences vectors;
    const double *coef; /* vectors.n */
} wm_word_model;

/* Sets the table to the sum over n listed sequences of coef[i] p(v), at each of their words v. */
wm_status wm_count_words(const wm_gapped_kernel *kernel, const wm_sequences *sequences,
                         const int64_t *rows, const double *coef, int64_t n,
                         const wm_control *control, const wm_word_table *table);
/* Multiplies the table by the matrix of similarities between words, which makes it a model's. Of
 * that matrix's word_length + 1 eigenvalues, number w is for indices with w letters other than 0.
 */
wm_status wm_convolve_words(int word_length, const double *eigenvalues, const wm_control *control,
                            const wm_word_table *table);
/* sums[i] = the sum of p(u) score(u) over the words u of each of n listed sequences. */
wm_status wm_sum_words(const wm_word_model *model, const wm_sequences *sequences,
                       const int64_t *rows, int64_t n, const wm_control *control, double *sums);
/* norms[i] = R(x, x) for each of n listed sequences, in time quadratic in its length. */
wm_status wm_gapped_norms(const wm_gapped_kernel *kernel, const wm_sequences *sequences,
                          const int64_t *rows, int64_t n, const wm_control *control, double *norms);
/* A source of scales[i] R(i, j) scales[j], in float64 alone. It borrows all the arrays. */
wm_status wm_gapped_source(const wm_gapped_kernel *kernel, const wm_sequences *sequences,
                           const double *scales, wm_source **source);

/* Window i is the `length` bases from bases[i * step] on. */
typedef struct {
    const uint8_t *bases;
    int64_t n, length, step;
} wm_windows;

/* values[windows.n] = each window's sum of words over the root of its norm; NaN if it has no word.
 */
wm_status wm_gapped_scan(const wm_word_model *model, const wm_windows *windows,
                         const wm_control *control, double *values);
/* sums[length][4] and norms[length][4] = how those of a sequence change with each substitution. */
wm_status wm_gapped_mutations(const wm_word_model *model, const uint8_t *bases, int64_t length,
                              const wm_control *control, double *sums, double *norms);

/* The weighted-degree kernel of windows of one length, stated in sequence/degree.c. The degree is
 * at most WM_LONGEST_WORD, and the length at most WM_LONGEST_DEGREE_WINDOW. */
#define WM_LONGEST_DEGREE_WINDOW 1000000
/* A source of the kernel between the windows, each of which has a known base. It borrows nothing,
 * and gives only float64. Free *source, which may be NULL, even if this fails. */
wm_status wm_degree_source(int degree, const wm_windows *windows, const wm_control *control,
                           wm_source **source);
/* values[windows.n] = the sum over j of coef[j] K(x, vector j), in time linear in the windows
 * plus the vectors; NaN for a window of unknown bases alone. */
wm_status wm_degree_sums(int degree, const wm_windows *vectors, const double *coef,
                         const wm_windows *windows, const wm_control *control, double *values);

/* ---- svmlight text -------------------------------------------------------------------------- */

typedef struct {
    int64_t first_index, last_index; /* the index of column 0, and the largest that may be read */
    int64_t min_labels, max_labels;  /* on each line that is read */
    char separator;                  /* between labels: a comma, or a space in model files */
    bool float64;                    /* else values are float32 numbers, held as doubles */
} wm_text_style;

/* Row i ends at labels[label_ends[i]] and at values[row_ends[i]]; row 0 starts at 0. */
typedef struct {
    int64_t n_rows;
    int64_t *label_ends, *row_ends;
    int64_t *queries; /* n_rows, or NULL to do without */
    double *labels;
    int64_t *columns;
    double *values;
} wm_text_rows;

typedef enum {
    WM_TEXT_OK,
    WM_TEXT_BAD_LABEL,
    WM_TEXT_FEW_LABELS,
    WM_TEXT_MANY_LABELS,
    WM_TEXT_BAD_QUERY,
    WM_TEXT_NO_QUERY,
    WM_TEXT_BAD_PAIR,
    WM_TEXT_LOW_INDEX,
    WM_TEXT_HIGH_INDEX,
    WM_TEXT_UNSORTED,
    WM_TEXT_BAD_VALUE,
    WM_TEXT_HUGE_VALUE
} wm_text_fault;

typedef struct {
    wm_text_fault fault;
    int64_t lines;  /* read whole */
    int64_t offset; /* of the word at fault */
} wm_text_report;

/* Parses text[length], whose last byte is CR or LF. Each array of rows has length / 2 items. */
wm_text_report wm_read_text(const char *text, int64_t length, const wm_text_style *style,
                            wm_text_rows *rows);
/* Writes finite numbers, and returns the length. text has WM_TEXT_ITEM bytes for each row, label
 * and value. */
int64_t wm_write_text(const wm_text_rows *rows, const wm_text_style *style, char *text);
#define WM_TEXT_ITEM 48

#endif
