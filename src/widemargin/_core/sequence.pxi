# The part of native.pyx that binds the DNA section of csrc/widemargin.h.

from libc.stdint cimport uint8_t

cdef extern from "widemargin.h" nogil:
    enum:
        WM_UNKNOWN_BASE, WM_LONGEST_WORD, WM_LONGEST_DEGREE_WINDOW

    ctypedef struct wm_sequences:
        int64_t n
        const int64_t *offsets
        const uint8_t *bases

    ctypedef struct wm_gapped_kernel:
        int word_length, max_mismatches
        c.c_bool both_strands
        const double *similarity
        const uint8_t *profile
        int64_t n_profile

    ctypedef struct wm_word_table:
        void *values
        c.c_bool float64

    ctypedef struct wm_word_model:
        wm_gapped_kernel kernel
        wm_word_table table
        wm_sequences vectors
        const double *coef

    ctypedef struct wm_windows:
        const uint8_t *bases
        int64_t n, length, step

    c.wm_status wm_count_words(const wm_gapped_kernel *, const wm_sequences *, const int64_t *,
                               const double *, int64_t, const c.wm_control *, const wm_word_table *)
    c.wm_status wm_convolve_words(int, const double *, const c.wm_control *, const wm_word_table *)
    c.wm_status wm_sum_words(const wm_word_model *, const wm_sequences *, const int64_t *, int64_t,
                             const c.wm_control *, double *)
    c.wm_status wm_gapped_norms(const wm_gapped_kernel *, const wm_sequences *, const int64_t *,
                                int64_t, const c.wm_control *, double *)
    c.wm_status wm_gapped_scan(const wm_word_model *, const wm_windows *, const c.wm_control *,
                               double *)
    c.wm_status wm_gapped_mutations(const wm_word_model *, const uint8_t *, int64_t,
                                    const c.wm_control *, double *, double *)
    c.wm_status wm_gapped_source(const wm_gapped_kernel *, const wm_sequences *, const double *,
                                 c.wm_source **)
    c.wm_status wm_degree_source(int, const wm_windows *, const c.wm_control *, c.wm_source **)
    c.wm_status wm_degree_sums(int, const wm_windows *, const double *, const wm_windows *,
                               const c.wm_control *, double *)

UNKNOWN_BASE, LONGEST_WORD = WM_UNKNOWN_BASE, WM_LONGEST_WORD
LONGEST_DEGREE_WINDOW = WM_LONGEST_DEGREE_WINDOW


cdef const uint8_t *as_bytes(array, int64_t length) except? NULL:
    return <const uint8_t *>address(array, length, 1)


cdef wm_sequences as_sequences(sequences) except *:
    cdef int64_t n = len(sequences)
    cdef const int64_t *offsets = integers(sequences.offsets, n + 1)
    return wm_sequences(n, offsets, as_bytes(sequences.bases, offsets[n]))


cdef wm_windows as_windows(bases, int64_t length, int64_t step) except *:
    cdef int64_t n = (len(bases) - length) // step + 1 if len(bases) >= length else 0
    return wm_windows(as_bytes(bases, len(bases)), n, length, step)


cdef wm_gapped_kernel as_gapped_kernel(kernel) except *:
    cdef int64_t n_similarities = len(kernel.similarity), n_profile = len(kernel.profile)
    return wm_gapped_kernel(
        kernel.word_length, n_similarities - 1, kernel.reverse_complement,
        doubles(kernel.similarity, n_similarities), as_bytes(kernel.profile, n_profile), n_profile)


cdef wm_word_table as_table(table, kernel) except *:
    cdef bint float64 = table.itemsize == 8
    return wm_word_table(address(table, 4 ** kernel.word_length, 8 if float64 else 4), float64)


def count_words(kernel, sequences, rows, coef, table, control):
    cdef Call call = Call(control)
    cdef wm_gapped_kernel spec = as_gapped_kernel(kernel)
    cdef wm_sequences view = as_sequences(sequences)
    cdef wm_word_table out = as_table(table, kernel)
    cdef int64_t n = len(rows)
    cdef const int64_t *listed = integers(rows, n)
    cdef const double *factors = doubles(coef, n)
    with nogil:
        status = wm_count_words(&spec, &view, listed, factors, n, &call.control, &out)
    call.check(status)


def convolve_words(kernel, table, control):
    cdef Call call = Call(control)
    cdef int word_length = kernel.word_length
    cdef const double *eigenvalues = doubles(kernel.eigenvalues, word_length + 1)
    cdef wm_word_table out = as_table(table, kernel)
    with nogil:
        status = wm_convolve_words(word_length, eigenvalues, &call.control, &out)
    call.check(status)


def gapped_norms(kernel, sequences, rows, control):
    cdef Call call = Call(control)
    cdef wm_gapped_kernel spec = as_gapped_kernel(kernel)
    cdef wm_sequences view = as_sequences(sequences)
    cdef int64_t n = len(rows)
    cdef const int64_t *listed = integers(rows, n)
    norms = empty(n)
    cdef double *out = doubles(norms, n)
    with nogil:
        status = wm_gapped_norms(&spec, &view, listed, n, &call.control, out)
    call.check(status)
    return norms


cdef class WordModel:
    cdef wm_word_model model
    cdef tuple borrowed

    def __cinit__(self, kernel, table, vectors=None, coef=None):
        self.borrowed = (kernel.similarity, kernel.profile, table, vectors, coef)
        self.model.kernel = as_gapped_kernel(kernel)
        if table is not None:
            self.model.table = as_table(table, kernel)
        else:
            self.model.vectors, self.model.coef = as_sequences(vectors), doubles(coef, len(vectors))

    def sums(self, sequences, rows, control):
        cdef Call call = Call(control)
        cdef wm_sequences view = as_sequences(sequences)
        cdef int64_t n = len(rows)
        cdef const int64_t *listed = integers(rows, n)
        sums = empty(n)
        cdef double *out = doubles(sums, n)
        with nogil:
            status = wm_sum_words(&self.model, &view, listed, n, &call.control, out)
        call.check(status)
        return sums

    def scan(self, bases, length, step, control):
        cdef Call call = Call(control)
        cdef wm_windows windows = as_windows(bases, length, step)
        values = empty(windows.n)
        cdef double *out = doubles(values, windows.n)
        with nogil:
            status = wm_gapped_scan(&self.model, &windows, &call.control, out)
        call.check(status)
        return values

    def mutations(self, bases, control):
        cdef Call call = Call(control)
        cdef int64_t length = len(bases)
        cdef const uint8_t *first = as_bytes(bases, length)
        changes = empty((2, length, 4))
        cdef double *out = doubles(changes, 8 * length)
        with nogil:
            status = wm_gapped_mutations(&self.model, first, length, &call.control, out,
                                         out + 4 * length)
        call.check(status)
        return changes


cdef class GappedSource(Source):
    cdef tuple borrowed

    def __init__(self, kernel, sequences, scales):
        cdef wm_gapped_kernel spec = as_gapped_kernel(kernel)
        cdef wm_sequences view = as_sequences(sequences)
        self.borrowed = (kernel.similarity, kernel.profile, sequences, scales)
        Call(None).check(wm_gapped_source(&spec, &view, doubles(scales, view.n), &self.source))


cdef class DegreeSource(Source):
    def __init__(self, int degree, bases, length, control):
        cdef Call call = Call(control)
        cdef wm_windows windows = as_windows(bases, length, length)
        with nogil:
            status = wm_degree_source(degree, &windows, &call.control, &self.source)
        call.check(status)


def degree_sums(int degree, vector_bases, coef, bases, length, step, control):
    cdef Call call = Call(control)
    cdef wm_windows vectors = as_windows(vector_bases, length, length)
    cdef wm_windows windows = as_windows(bases, length, step)
    cdef const double *factors = doubles(coef, vectors.n)
    values = empty(windows.n)
    cdef double *out = doubles(values, windows.n)
    with nogil:
        status = wm_degree_sums(degree, &vectors, factors, &windows, &call.control, out)
    call.check(status)
    return values
