# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
# cython: freethreading_compatible=True
"""The binding of csrc/widemargin.h. native.pyi describes each call."""

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from widemargin._core cimport header as c

from enum import IntEnum
from types import SimpleNamespace

import numpy as np


class Outcome:  # not an enum, which NumPy takes five times as long to compare with an array
    CONVERGED = c.WM_CONVERGED
    OUT_OF_ITERATIONS = c.WM_OUT_OF_ITERATIONS
    OUT_OF_TIME = c.WM_OUT_OF_TIME
    STALLED = c.WM_STALLED
    ROUNDING_LIMIT = c.WM_ROUNDING_LIMIT
    COLLAPSED = c.WM_COLLAPSED


class Method(IntEnum):
    DESCENT = c.WM_DESCENT
    NEWTON = c.WM_NEWTON
    EITHER = c.WM_EITHER


cdef c.wm_work no_work
WORK_NAMES = tuple(<dict>no_work)
SMO_REPORT = np.dtype([
    ("outcome", "i8"), ("float64", "i8"), ("positive_intercept", "f8"),
    ("negative_intercept", "f8"), ("norm2", "f8"), ("primal", "f8"), ("dual", "f8"),
    ("gap_rounding", "f8"), ("violation", "f8"), ("rounding", "f8"), ("iterations", "i8"),
    ("halvings", "i8"), ("work", "f8", len(WORK_NAMES)),
])
cdef struct smo_record:  # the same, in C
    int64_t outcome, float64
    double positive_intercept, negative_intercept, norm2, primal, dual
    double gap_rounding, violation, rounding
    int64_t iterations, halvings
    c.wm_work work
LINEAR_REPORT = np.dtype([
    ("outcome", "i8"), ("method", "i8"), ("primal", "f8"), ("dual", "f8"), ("iterations", "i8"),
    ("work", "f8", len(WORK_NAMES)),
])

cdef dict KERNELS = {}
cdef c.wm_kernel listed
for kind in range(c.WM_N_KERNELS):
    listed.kind = kind
    KERNELS[c.wm_traits_of(&listed, 0).name.decode()] = kind
KERNEL_NAMES = tuple(KERNELS)
cdef dict PRECISIONS = {
    "auto": c.WM_AUTO_PRECISION, "float32": c.WM_FLOAT32, "float64": c.WM_FLOAT64,
}
cdef dict LOSSES = {
    "hinge": c.WM_HINGE, "squared_hinge": c.WM_SQUARED_HINGE, "logistic": c.WM_LOGISTIC,
    "crammer_singer": c.WM_CRAMMER_SINGER,
}
cdef object empty = np.empty
cdef object ndarray = np.ndarray


# ---- Buffers and calls --------------------------------------------------------------------------

cdef void *address(array, int64_t length, Py_ssize_t itemsize=8) except? NULL:
    """The data of a contiguous array, which the caller keeps alive; NULL for None.

    A typed memoryview would cost as much as predicting a row does.
    """
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void *data = view.buf
    cdef bint fits = view.itemsize == itemsize and view.len >= length * itemsize
    PyBuffer_Release(&view)
    if not fits:
        raise ValueError(f"Expected an array of {length} items of {itemsize} bytes.")
    return data


cdef double *doubles(array, int64_t length) except? NULL:
    return <double *>address(array, length)


cdef int64_t *integers(array, int64_t length) except? NULL:
    return <int64_t *>address(array, length)


cdef object work_array(const c.wm_work *work):
    array = empty(len(WORK_NAMES))
    memcpy(doubles(array, sizeof(c.wm_work) // sizeof(double)), work, sizeof(c.wm_work))
    return array


cdef class Call:
    """One call into C. It holds what a callback raised until C has unwound."""

    cdef c.wm_control control
    cdef object owner, error, callback

    def __cinit__(self, control):
        self.owner = control
        self.control = c.wm_control(1, INFINITY, poll, <void *>self, False)
        if control is not None:
            self.control.threads = control.threads
            self.control.seconds = control.seconds_left()
            self.control.forked = control.forked

    cdef int check(self, c.wm_status status) except -1:
        if status == c.WM_OK:
            return 0
        if status == c.WM_NO_MEMORY:
            raise MemoryError("widemargin could not allocate its working memory.")
        if status == c.WM_BAD_INDPTR:
            raise ValueError("The sparse matrix is corrupt: indptr must rise from 0 to at most "
                             "the number of stored values.")
        if status == c.WM_BAD_INDEX:
            raise ValueError("The sparse matrix is corrupt: an index in indices is out of range.")
        try:
            raise self.error
        finally:
            self.error = None  # its traceback would keep the caller's arrays in a cycle


cdef int poll(void *context, double progress) noexcept with gil:
    cdef Call call = <Call>context
    try:
        PyErr_CheckSignals()
        if call.owner is not None:
            call.owner.report(progress)
    except BaseException as error:
        call.error = error
        return 1
    return 0


# ---- Configuration ------------------------------------------------------------------------------

def select_isa(name):
    if name is None:
        return c.wm_select_isa(NULL)
    return c.wm_select_isa(name.encode())


def isa_name():
    return c.wm_isa_name().decode()


def available_isas():
    names = []
    while c.wm_available_isa(len(names)) != NULL:
        names.append(c.wm_available_isa(len(names)).decode())
    return names


def openmp_threads():
    return c.wm_openmp_threads()


# ---- Matrices -----------------------------------------------------------------------------------

cdef class Matrix:
    cdef c.wm_matrix view
    cdef int64_t n_stored
    cdef tuple borrowed

    def __cinit__(self, X, center=None):
        self.view.n_rows, self.view.n_cols = X.shape
        if isinstance(X, ndarray):
            values, indices, indptr = X, None, None
            self.n_stored = self.view.n_rows * self.view.n_cols
            self.view.center = doubles(center, self.view.n_cols)
        else:
            values, indices, indptr = X.data, X.indices, X.indptr
            self.n_stored = len(values)
            self.view.index64 = indices.itemsize == 8
            self.view.indices = address(indices, self.n_stored, indices.itemsize)
            self.view.indptr = address(indptr, self.view.n_rows + 1, indices.itemsize)
        self.view.float64 = values.itemsize == 8
        self.view.values = address(values, self.n_stored, 8 if self.view.float64 else 4)
        self.borrowed = (values, indices, indptr, center)

    def check_csr(self, control):
        cdef Call call = Call(control)
        cdef c.c_bool duplicates = False
        with nogil:
            status = c.wm_check_csr(&self.view, self.n_stored, &call.control, &duplicates)
        call.check(status)
        return duplicates

    def row_norms(self, control):
        cdef Call call = Call(control)
        norms = empty(self.view.n_rows)
        cdef double *out = doubles(norms, self.view.n_rows)
        with nogil:
            status = c.wm_row_norms(&self.view, &call.control, out)
        call.check(status)
        return norms

    def multiply(self, vectors, offsets, control):
        cdef Call call = Call(control)
        cdef int64_t n_vectors = len(vectors)
        products = empty((self.view.n_rows, n_vectors))
        vectors = np.ascontiguousarray(vectors)
        cdef const double *first = doubles(vectors, n_vectors * self.view.n_cols)
        cdef const double *added = doubles(offsets, n_vectors)
        cdef double *out = doubles(products, 0)
        with nogil:
            status = c.wm_multiply(&self.view, first, added, n_vectors, &call.control, out)
        call.check(status)
        return products

    def combine_rows(self, weights, control):
        cdef Call call = Call(control)
        total = empty(self.view.n_cols)
        cdef const double *factors = doubles(weights, self.view.n_rows)
        cdef double *out = doubles(total, 0)
        with nogil:
            status = c.wm_combine_rows(&self.view, factors, &call.control, out)
        call.check(status)
        return total

    def typical_row(self, rows):
        center = empty(self.view.n_cols)
        c.wm_typical_row(&self.view, integers(rows, len(rows)), len(rows), doubles(center, 0))
        return center


def first_nonfinite_row(values):
    cdef int64_t size = values.size, i
    cdef const double *data = doubles(values, size)
    for i in range(size):
        if not isfinite(data[i]):
            return i // (size // len(values))
    return None


# ---- Linear solver ------------------------------------------------------------------------------

cdef c.wm_linear_settings as_linear_settings(settings, int64_t n_outputs) except *:
    return c.wm_linear_settings(
        loss=LOSSES[settings.loss], regression=settings.regression, epsilon=settings.epsilon,
        quantile=settings.quantile, target_spread=settings.target_spread,
        n_outputs=n_outputs, l1=settings.l1,
        bias=settings.bias, free_intercept=settings.free_intercept, method=settings.method,
        tol=settings.tol, max_iter=settings.max_iter, seed=settings.seed)


def solve_linear(Matrix matrix not None, norms, settings, given, control):
    cdef Call call = Call(control)
    cdef c.wm_linear_settings spec = as_linear_settings(settings, len(given[0].coef))
    cdef int64_t n_rows = matrix.view.n_rows, n_tasks = len(given), i
    cdef const double *row_norms = doubles(norms, n_rows)

    storage = np.zeros(n_tasks * sizeof(c.wm_linear_problem), np.uint8)
    cdef c.wm_linear_problem *problems = <c.wm_linear_problem *>address(storage, 0, 1)
    for i, task in enumerate(given):
        problems[i].labels = doubles(task.labels, n_rows)
        problems[i].weights = doubles(task.weights, n_rows)
        problems[i].positive = task.positive
        problems[i].C[0], problems[i].C[1] = task.C
        problems[i].coef = doubles(task.coef, spec.n_outputs * (matrix.view.n_cols + 1))
        problems[i].duals = doubles(task.duals, n_rows * spec.n_outputs)
        problems[i].center = doubles(task.center, matrix.view.n_cols)
        problems[i].target_center = task.target_center
        problems[i].warm = task.warm
        problems[i].warm_duals = task.warm_duals
    with nogil:
        status = c.wm_linear_solve(&matrix.view, row_norms, &spec, problems, n_tasks, &call.control)
    call.check(status)
    return np.array([linear_record(&problems[i].report) for i in range(n_tasks)], LINEAR_REPORT)


cdef tuple linear_record(const c.wm_linear_report *r):
    return (<int>r.outcome, <int>r.method, r.primal, r.dual,
            r.work.epochs + r.work.newton_steps, work_array(&r.work))


cdef int call_exchange(void *context, const double *request, int64_t request_length, double *reply,
                       int64_t reply_length) noexcept with gil:
    cdef Call call = <Call>context
    try:
        copy = empty(request_length)
        memcpy(doubles(copy, request_length), request, request_length * sizeof(double))
        total = call.callback(copy, reply_length)
        memcpy(reply, doubles(total, reply_length), reply_length * sizeof(double))
    except BaseException as error:
        call.error = error
        return 1
    return 0


def solve_linear_on(exchange, sparse, settings, task, warm, control):
    coef = task.coef[0]
    cdef Call call = Call(control)
    cdef c.wm_linear_settings spec = as_linear_settings(settings, 1)
    cdef c.wm_cluster cluster = c.wm_cluster(len(coef) - 1, sparse, call_exchange, <void *>call)
    cdef c.wm_linear_problem problem
    call.callback = exchange
    problem.coef, problem.warm = doubles(coef, len(coef)), warm
    problem.center, problem.target_center = doubles(task.center, len(coef) - 1), task.target_center
    with nogil:
        status = c.wm_linear_solve_on(&cluster, &spec, &problem, &call.control)
    call.check(status)
    return linear_record(&problem.report)


def answer_linear(X, block, settings, request, state, reply, control):
    cdef Call call = Call(control)
    cdef Matrix matrix = Matrix(X, block.center)
    cdef c.wm_linear_settings spec = as_linear_settings(settings, 1)
    cdef int64_t n_rows = matrix.view.n_rows
    cdef const double *message = doubles(request.message, 0)
    cdef double *total = doubles(reply, request.reply_length)
    cdef int64_t length = c.wm_linear_state_length(&matrix.view, message)
    if len(state) < length:
        state, last = np.zeros(length), state
        state[:len(last)] = last
    state = np.require(state, requirements="AW")
    cdef c.wm_remote_block remote = c.wm_remote_block(
        &matrix.view, doubles(block.norms, n_rows), integers(block.columns, matrix.view.n_cols),
        block.n_features, doubles(state, length))
    cdef c.wm_linear_problem problem
    problem.labels, problem.weights = doubles(block.labels, n_rows), doubles(block.weights, n_rows)
    problem.positive, problem.duals = request.positive, NULL
    problem.C[0], problem.C[1] = request.C
    with nogil:
        status = c.wm_linear_answer(&remote, &spec, &problem, message, total, &call.control)
    call.check(status)
    return state


include "kernel.pxi"
include "sequence.pxi"
