# The part of native.pyx that binds kernel values, the kernel solver and prediction.

cdef c.wm_kernel as_kernel(kernel) except *:
    kind = KERNELS.get(kernel.name, c.WM_N_KERNELS)
    return c.wm_kernel(kind, kernel.gamma, kernel.coef0, kernel.degree)


def kernel_traits(kernel, double norm2=0):
    cdef c.wm_kernel spec = as_kernel(kernel)
    return SimpleNamespace(**<dict>c.wm_traits_of(&spec, norm2))


cdef object copy_rows(const int64_t *rows, int64_t count):
    copy = empty(count, np.int64)
    memcpy(integers(copy, count), rows, count * sizeof(int64_t))
    return copy


cdef int call_kernel(void *context, const int64_t *left, int64_t n_left, const int64_t *right,
                     int64_t n_right, double *out) noexcept with gil:
    cdef Source source = <Source>context
    try:
        block = source.callback(copy_rows(left, n_left), copy_rows(right, n_right))
        memcpy(out, doubles(block, n_left * n_right), n_left * n_right * sizeof(double))
    except BaseException as error:
        source.error = error
        return 1
    return 0


cdef class Source:
    cdef c.wm_source *source
    cdef c.wm_precision precision
    cdef Matrix matrix
    cdef object callback, error

    def __init__(self, Matrix matrix not None, kernel, precision, control, callback=None):
        cdef Call call = Call(control)
        cdef c.wm_kernel spec = as_kernel(kernel)
        cdef c.wm_callback asker = c.wm_callback(call_kernel, <void *>self)
        cdef bint asks = callback is not None
        self.matrix, self.callback, self.precision = matrix, callback, PRECISIONS[precision]
        with nogil:
            if asks:
                status = c.wm_callback_source(matrix.view.n_rows, &asker, &self.source)
            elif spec.kind == c.WM_N_KERNELS:
                status = c.wm_gram_source(&matrix.view, &call.control, &self.source)
            else:
                status = c.wm_computed_source(&matrix.view, &spec, &call.control, &self.source)
            if status == c.WM_OK and not c.wm_starts_float64(self.source, self.precision):
                status = c.wm_source_copy_float32(self.source, &call.control)
        self.check(call, status)

    def __dealloc__(self):
        c.wm_source_free(self.source)

    cdef int check(self, Call call, c.wm_status status) except -1:
        if self.error is not None:
            call.error, self.error = self.error, None
        return call.check(status)

    def tabulate(self, control):
        cdef Call call = Call(control)
        with nogil:
            status = c.wm_source_tabulate(self.source, NULL, INFINITY, &call.control)
        self.check(call, status)

    def starts_float64(self):
        return c.wm_starts_float64(self.source, self.precision)

    def block(self, left, right, control, dtype=np.float64):
        cdef Call call = Call(control)
        cdef int64_t n_left = len(left), n_right = len(right)
        values = empty((n_left, n_right), dtype)
        cdef const int64_t *left_rows = integers(left, n_left)
        cdef const int64_t *right_rows = integers(right, n_right)
        cdef bint float64 = values.itemsize == 8
        cdef void *out = address(values, 0, 8 if float64 else 4)
        with nogil:
            status = c.wm_source_block(self.source, left_rows, n_left, right_rows, n_right,
                                       float64, &call.control, out)
        self.check(call, status)
        return values

    def solve(self, batch, dual, chosen, limits, control):
        cdef Call call = Call(control)
        cdef c.wm_smo_settings settings = c.wm_smo_settings(
            precision=self.precision, shrinking=limits.shrinking, max_iter=limits.max_iter,
            cache_bytes=limits.cache_bytes, stop_at_tol=limits.stop_at_tol)
        cdef int64_t n_tasks = len(batch), n_chosen = len(chosen), width = dual.width
        cdef int64_t i, task, first
        cdef const int64_t *order = integers(chosen, n_chosen)
        cdef const int64_t *offsets = integers(batch.offsets, n_tasks + 1)
        cdef const int64_t *groups = integers(batch.groups, n_tasks)
        cdef const double *start_scales = doubles(batch.start_scales, n_tasks)
        cdef const double *collapse_norm2 = doubles(dual.collapse_norm2, n_tasks)
        cdef const double *tol = doubles(dual.tol, n_tasks)
        cdef const double *epsilon = doubles(dual.epsilon, n_tasks)
        cdef const double *sums = doubles(dual.sums, 2 * n_tasks)
        cdef const int64_t *rows = integers(batch.rows, offsets[n_tasks])
        cdef const double *targets = doubles(dual.targets, offsets[n_tasks])
        cdef const double *bounds = doubles(dual.bounds, offsets[n_tasks] * width)
        cdef double *solution = doubles(dual.solution, offsets[n_tasks] * width)

        storage = np.zeros(n_chosen * sizeof(c.wm_smo_problem), np.uint8)
        cdef c.wm_smo_problem *problems = <c.wm_smo_problem *>address(storage, 0, 1)
        for i in range(n_chosen):
            task = order[i]
            first = offsets[task]
            problems[i].n_rows = offsets[task + 1] - first
            problems[i].width, problems[i].n_groups = width, 1 + dual.two_sums
            problems[i].tol, problems[i].epsilon = tol[task], epsilon[task]
            problems[i].sums[0], problems[i].sums[1] = sums[2 * task], sums[2 * task + 1]
            problems[i].rescale = dual.rescale
            problems[i].rows = rows + first
            problems[i].targets = targets + first
            problems[i].bounds = bounds + first * width
            problems[i].solution = solution + first * width
            problems[i].collapse_norm2 = collapse_norm2[task] if collapse_norm2 else 0
            problems[i].follows = i > 0 and groups[task] == groups[order[i - 1]]
            problems[i].start_scale = start_scales[task] if start_scales else 0
        with nogil:
            status = c.wm_smo_solve(self.source, &settings, problems, n_chosen, &call.control)
        self.check(call, status)
        reports = empty(n_chosen, SMO_REPORT)
        cdef smo_record *records = <smo_record *>address(
            reports.view(np.uint8), n_chosen * sizeof(smo_record), 1)
        cdef const c.wm_smo_report *r
        for i in range(n_chosen):
            r = &problems[i].report
            records[i] = smo_record(
                r.outcome, r.float64, r.intercepts[0], r.intercepts[1], r.norm2, r.primal, r.dual,
                r.gap_rounding, r.violation, r.rounding, r.iterations, r.halvings, r.work)
        return reports


cdef class Multiplier:
    cdef c.wm_multiplier *multiplier
    cdef readonly Source source
    cdef readonly object rows
    cdef readonly double n_values

    def __cinit__(self, Source source not None, rows, double cache_bytes):
        self.source, self.rows = source, rows
        self.multiplier = c.wm_new_multiplier(
            source.source, integers(rows, len(rows)), len(rows), cache_bytes)
        if self.multiplier == NULL:
            raise MemoryError("There is not enough memory for the kernel cache.")

    def __dealloc__(self):
        c.wm_multiplier_free(self.multiplier)

    def add_products(self, chosen, factors, bint float64, sums, errors, control):
        cdef Call call = Call(control)
        cdef int64_t n = len(chosen)
        cdef const int64_t *places = integers(chosen, n)
        cdef const double *weights = doubles(factors, n)
        cdef double *totals = doubles(sums, len(self.rows))
        cdef double *bounds = doubles(errors, len(self.rows))
        with nogil:
            status = c.wm_add_products(self.multiplier, places, weights, n, float64,
                                       &call.control, totals, bounds, &self.n_values)
        self.source.check(call, status)


cdef class Predictor:
    cdef c.wm_predictor *predictor
    cdef int64_t n_cols, n_sums
    cdef tuple borrowed

    def __cinit__(self, Matrix vectors not None, kernel, coef, intercepts, class_ends, float64):
        cdef Call call = Call(None)
        cdef int64_t n_classes = len(class_ends), n_outputs = coef.shape[1]
        self.n_sums = n_outputs if n_classes == 1 else n_classes * (n_classes - 1) // 2
        given = kernel.name not in KERNELS
        self.n_cols = vectors.view.n_rows if given else vectors.view.n_cols
        self.borrowed = (vectors, coef, intercepts, class_ends)
        cdef c.wm_expansion expansion = c.wm_expansion(
            vectors=vectors.view, kernel=as_kernel(kernel), float64=float64, n_classes=n_classes,
            n_outputs=n_outputs, class_ends=integers(class_ends, n_classes),
            coef=doubles(coef, vectors.view.n_rows * n_outputs),
            intercepts=doubles(intercepts, self.n_sums), given=given)
        with nogil:
            status = c.wm_predictor_create(&expansion, &call.control, &self.predictor)
        call.check(status)

    def __dealloc__(self):
        c.wm_predictor_free(self.predictor)

    cdef Matrix read(self, X):
        cdef Matrix matrix = Matrix(X)
        if matrix.view.n_cols != self.n_cols:
            raise ValueError(f"X has {matrix.view.n_cols} features; the model has {self.n_cols}.")
        return matrix

    def predict(self, X, control):
        cdef Call call = Call(control)
        cdef Matrix matrix = self.read(X)
        sums = empty((matrix.view.n_rows, self.n_sums))
        cdef double *out = doubles(sums, 0)
        with nogil:
            status = c.wm_predict(self.predictor, &matrix.view, &call.control, out)
        call.check(status)
        return sums

    def find_winners(self, X, control):
        cdef Call call = Call(control)
        cdef Matrix matrix = self.read(X)
        winners = empty(matrix.view.n_rows, np.int32)
        cdef int32_t *out = <int32_t *>address(winners, 0, 4)
        with nogil:
            status = c.wm_find_winners(self.predictor, &matrix.view, &call.control, out)
        call.check(status)
        return winners


def count_votes(decisions, int64_t n_classes):
    votes = empty((len(decisions), n_classes), np.int32)
    c.wm_count_votes(pair_values(decisions, n_classes), len(decisions), n_classes,
                     <int32_t *>address(votes, 0, 4))
    return votes


def score_classes(decisions, int64_t n_classes):
    scores = empty((len(decisions), n_classes))
    c.wm_score_classes(pair_values(decisions, n_classes), len(decisions), n_classes,
                       doubles(scores, 0))
    return scores


def fit_sigmoids(values, weights, class_ends, control):
    cdef Call call = Call(control)
    cdef int64_t k = len(class_ends), n_columns = values.shape[1]
    sigmoids = empty((2, k if n_columns == k else k * (k - 1) // 2))
    cdef const int64_t *ends = integers(class_ends, k)
    cdef const double *table = doubles(values, ends[k - 1] * n_columns)
    cdef const double *factors = doubles(weights, ends[k - 1])
    cdef double *out = doubles(sigmoids, 0)
    with nogil:
        status = c.wm_fit_sigmoids(table, n_columns, factors, ends, k, &call.control, out)
    call.check(status)
    return sigmoids


cdef const double *pair_values(decisions, int64_t n_classes) except? NULL:
    return doubles(decisions, len(decisions) * (n_classes * (n_classes - 1) // 2))
