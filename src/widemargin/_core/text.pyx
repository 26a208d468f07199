# cython: language_level=3, auto_pickle=False, freethreading_compatible=True
"""The binding of the svmlight reader and writer. text.pyi describes each call."""

from libc.stdint cimport int64_t

import numpy as np


cdef extern from "widemargin.h" nogil:
    enum: WM_TEXT_ITEM

    ctypedef struct wm_text_style:
        int64_t first_index, last_index, min_labels, max_labels
        char separator
        bint float64

    ctypedef struct wm_text_rows:
        int64_t n_rows
        int64_t *label_ends
        int64_t *row_ends
        int64_t *queries
        double *labels
        int64_t *columns
        double *values

    ctypedef struct wm_text_report:
        int fault
        int64_t lines, offset

    wm_text_report wm_read_text(const char *, int64_t, const wm_text_style *, wm_text_rows *)
    int64_t wm_write_text(const wm_text_rows *, const wm_text_style *, char *)


cdef wm_text_style as_style(style) except *:
    return wm_text_style(
        style.first_index, style.last_index, style.min_labels, style.max_labels,
        ord(style.separator), style.float64,
    )


cdef int64_t *integers(const int64_t[::1] array):
    return <int64_t *>&array[0] if array is not None and array.shape[0] else NULL


cdef double *doubles(const double[::1] array):
    return <double *>&array[0] if array.shape[0] else NULL


cdef wm_text_rows as_rows(label_ends, row_ends, queries, labels, columns, values) except *:
    return wm_text_rows(
        len(row_ends), integers(label_ends), integers(row_ends), integers(queries),
        doubles(labels), integers(columns), doubles(values),
    )


cdef class Reader:
    cdef wm_text_style style
    cdef bint with_queries
    cdef list scratch

    def __init__(self, style):
        self.style = as_style(style)
        self.with_queries = style.queries
        self.scratch = [np.empty(0, np.int64)] * 6

    def read(self, bytes text):
        if not text.endswith((b"\n", b"\r")):
            raise ValueError("The text must end in a line break.")
        cdef const char *start = text
        cdef int64_t length = len(text)
        if len(self.scratch[0]) < length // 2:
            # Separate arrays, so that a sanitizer would see an overrun of any.
            self.scratch = [np.empty(length // 2 + length // 256, np.int64) for _ in range(6)]
        label_ends, row_ends, queries, labels, columns, values = self.scratch
        labels, values = labels.view(np.float64), values.view(np.float64)
        cdef wm_text_rows rows = as_rows(
            label_ends, row_ends, queries if self.with_queries else None, labels, columns, values
        )
        cdef wm_text_report report
        with nogil:
            report = wm_read_text(start, length, &self.style, &rows)
        n = rows.n_rows
        n_labels, n_values = (label_ends[n - 1], row_ends[n - 1]) if n else (0, 0)
        return (report.fault, report.lines, report.offset), (
            label_ends[:n], row_ends[:n], queries[:n * self.with_queries], labels[:n_labels],
            columns[:n_values], values[:n_values],
        )


def write(style, label_ends, row_ends, queries, labels, columns, values):
    n = len(row_ends)
    if not (
        len(label_ends) == n and (queries is None or len(queries) == n)
        and label_ends.max(initial=0) <= len(labels)
        and row_ends.max(initial=0) <= len(columns) == len(values)
        and np.isfinite(labels).all() and np.isfinite(values).all()
    ):
        raise ValueError("The rows are inconsistent, or not finite.")
    cdef wm_text_style c_style = as_style(style)
    cdef wm_text_rows rows = as_rows(label_ends, row_ends, queries, labels, columns, values)
    cdef unsigned char[::1] text = np.empty(WM_TEXT_ITEM * (n + len(labels) + len(values)) + 1, "B")
    cdef char *start = <char *>&text[0]
    cdef int64_t length
    with nogil:
        length = wm_write_text(&rows, &c_style, start)
    return start[:length]
