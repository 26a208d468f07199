# Declarations of csrc/widemargin.h, which documents them.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef extern from "widemargin.h" nogil:
    ctypedef bint c_bool "bool"

    ctypedef enum wm_status:
        WM_OK, WM_NO_MEMORY, WM_INTERRUPTED, WM_BAD_INDPTR, WM_BAD_INDEX

    ctypedef enum wm_outcome:
        WM_CONVERGED, WM_OUT_OF_ITERATIONS, WM_OUT_OF_TIME, WM_STALLED
        WM_ROUNDING_LIMIT, WM_COLLAPSED

    ctypedef struct wm_control:
        int threads
        double seconds
        int (*poll)(void *, double) noexcept nogil
        void *context
        c_bool forked

    ctypedef struct wm_work:  # in the C struct's order, which WORK_NAMES takes from here
        double rounds, kernel_values, cycles, cache_hits, merged_rows, shrinks, restores
        double recomputed_rows, selection_seconds, tile_seconds, subproblem_seconds, update_seconds
        double shrinking_seconds, epochs, newton_steps, passes, cg_steps, descent_seconds
        double direction_seconds, line_search_seconds, factorizations, certificate_seconds
        double total_seconds

    c_bool wm_select_isa(const char *)
    const char *wm_isa_name()
    const char *wm_available_isa(int)
    int wm_openmp_threads()

    ctypedef struct wm_matrix:
        int64_t n_rows, n_cols
        const void *values
        const void *indices
        const void *indptr
        c_bool float64, index64
        const double *center

    wm_status wm_check_csr(const wm_matrix *, int64_t, const wm_control *, c_bool *)
    wm_status wm_row_norms(const wm_matrix *, const wm_control *, double *)
    wm_status wm_multiply(const wm_matrix *, const double *, const double *, int64_t,
                          const wm_control *, double *)
    wm_status wm_combine_rows(const wm_matrix *, const double *, const wm_control *, double *)
    void wm_typical_row(const wm_matrix *, const int64_t *, int64_t, double *)

    ctypedef enum wm_kernel_kind:
        WM_N_KERNELS

    ctypedef enum wm_precision:
        WM_AUTO_PRECISION, WM_FLOAT32, WM_FLOAT64

    ctypedef struct wm_kernel:
        wm_kernel_kind kind
        double gamma, coef0
        int64_t degree

    ctypedef struct wm_callback:
        int (*fill)(void *, const int64_t *, int64_t, const int64_t *, int64_t,
                    double *) noexcept nogil
        void *context

    ctypedef struct wm_kernel_traits:
        const char *name
        double diagonal
        c_bool definite, translation_invariant, bounded, uses_gamma, l1, non_negative

    wm_kernel_traits wm_traits_of(const wm_kernel *, double)

    ctypedef struct wm_source:
        pass

    wm_status wm_computed_source(const wm_matrix *, const wm_kernel *, const wm_control *,
                                 wm_source **)
    wm_status wm_gram_source(const wm_matrix *, const wm_control *, wm_source **)
    wm_status wm_callback_source(int64_t, const wm_callback *, wm_source **)
    wm_status wm_source_copy_float32(wm_source *, const wm_control *)
    wm_status wm_source_tabulate(wm_source *, const int64_t *, double, const wm_control *)
    c_bool wm_starts_float64(const wm_source *, wm_precision)
    void wm_source_free(wm_source *)
    ctypedef struct wm_multiplier
    wm_multiplier *wm_new_multiplier(const wm_source *, const int64_t *, int64_t, double)
    void wm_multiplier_free(wm_multiplier *)
    wm_status wm_add_products(wm_multiplier *, const int64_t *, const double *, int64_t, c_bool,
                              const wm_control *, double *, double *, double *)
    wm_status wm_source_block(const wm_source *, const int64_t *, int64_t, const int64_t *,
                              int64_t, c_bool, const wm_control *, void *)

    ctypedef struct wm_expansion:
        wm_matrix vectors
        wm_kernel kernel
        c_bool float64, given
        int64_t n_classes, n_outputs
        const int64_t *class_ends
        const double *coef
        const double *intercepts

    ctypedef struct wm_predictor:
        pass

    wm_status wm_predictor_create(const wm_expansion *, const wm_control *, wm_predictor **)
    void wm_predictor_free(wm_predictor *)
    wm_status wm_predict(const wm_predictor *, const wm_matrix *, const wm_control *, double *)
    wm_status wm_find_winners(const wm_predictor *, const wm_matrix *, const wm_control *,
                              int32_t *)
    void wm_count_votes(const double *, int64_t, int64_t, int32_t *)
    void wm_score_classes(const double *, int64_t, int64_t, double *)
    wm_status wm_fit_sigmoids(const double *, int64_t, const double *, const int64_t *, int64_t,
                              const wm_control *, double *)

    ctypedef struct wm_smo_settings:
        wm_precision precision
        c_bool shrinking
        int64_t max_iter
        double cache_bytes
        c_bool stop_at_tol

    ctypedef struct wm_smo_report:
        wm_outcome outcome
        c_bool float64
        int halvings
        double intercepts[2]
        double norm2, primal, dual, gap_rounding, violation, rounding
        int64_t iterations
        wm_work work

    ctypedef struct wm_smo_problem:
        int64_t n_rows
        const int64_t *rows
        const double *targets
        const double *bounds
        double *solution
        double sums[2]
        int width, n_groups
        double epsilon, tol, collapse_norm2, start_scale
        c_bool rescale, follows
        wm_smo_report report

    wm_status wm_smo_solve(const wm_source *, const wm_smo_settings *, wm_smo_problem *, int64_t,
                           const wm_control *)

    ctypedef enum wm_loss:
        WM_HINGE, WM_SQUARED_HINGE, WM_LOGISTIC, WM_CRAMMER_SINGER

    ctypedef enum wm_method:
        WM_DESCENT, WM_NEWTON, WM_EITHER

    ctypedef struct wm_linear_settings:
        wm_loss loss
        c_bool regression
        double epsilon, quantile, target_spread
        int64_t n_outputs
        c_bool l1
        double bias
        c_bool free_intercept
        wm_method method
        double tol
        int64_t max_iter
        uint64_t seed

    ctypedef struct wm_linear_report:
        wm_outcome outcome
        wm_method method
        double primal, dual
        wm_work work

    ctypedef struct wm_linear_problem:
        const double *labels
        const double *weights
        const double *center
        double positive, target_center
        double C[2]
        c_bool warm
        double *coef
        double *duals
        c_bool warm_duals
        wm_linear_report report

    wm_status wm_linear_solve(const wm_matrix *, const double *, const wm_linear_settings *,
                              wm_linear_problem *, int64_t, const wm_control *)

    ctypedef struct wm_cluster:
        int64_t n_cols
        c_bool sparse
        int (*exchange)(void *, const double *, int64_t, double *, int64_t) noexcept nogil
        void *context

    ctypedef struct wm_remote_block:
        const wm_matrix *X
        const double *norms
        const int64_t *columns
        int64_t n_cols
        double *state

    wm_status wm_linear_solve_on(const wm_cluster *, const wm_linear_settings *,
                                 wm_linear_problem *, const wm_control *)
    wm_status wm_linear_answer(const wm_remote_block *, const wm_linear_settings *,
                               const wm_linear_problem *, const double *, double *,
                               const wm_control *)
    int64_t wm_linear_state_length(const wm_matrix *, const double *)
