"""LIBSVM's text models.

Its classes come in any order, and a positive decision always means the earlier class of a pair.
Ours are sorted, and with just two of them the sign is the other way round.
"""

from dataclasses import replace
from typing import IO, Any

import numpy as np
from scipy import sparse

from widemargin._core import Array, Rows
from widemargin._formats.density import N_MARKS
from widemargin._formats.header import (
    INT_MAX,
    Header,
    inexpressible,
    integer_labels,
    one_class_intercept,
    one_class_rho,
    only_step,
    write_header,
)
from widemargin._formats.saved import DETECTORS, TRANSFORMERS, Layout, SavedModel, Step
from widemargin._formats.svmlight import Lines, Style, with_width, without_index_zero, write_lines
from widemargin._model import Classifier, Kernel, KernelModel
from widemargin._model.pairs import pair_index, slot_index

# Both are in the order of LIBSVM's option numbers.
TYPES = {
    "c_svc": "SVC",
    "nu_svc": "NuSVC",
    "one_class": "OneClassSVM",
    "epsilon_svr": "SVR",
    "nu_svr": "NuSVR",
}
KERNELS = {
    "linear": "linear",
    "polynomial": "poly",
    "rbf": "rbf",
    "sigmoid": "sigmoid",
    "precomputed": "precomputed",
}
KERNEL_PARAMETERS = {
    "poly": ("degree", "gamma", "coef0"),
    "rbf": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
}
_KEYS = {"svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"}
_KEYS |= {"label", "probA", "probB", "prob_density_marks", "nr_sv"}


def read_libsvm(stream: IO[bytes], name: str) -> SavedModel:
    header = Header(stream, name, _KEYS, "SV")
    estimator = TYPES[header.choice("svm_type", TYPES)]
    kernel_name = KERNELS[header.choice("kernel_type", KERNELS)]
    settings: dict[str, Any] = {
        key: (header.integers(key) if key == "degree" else header.reals(key)).item()
        for key in KERNEL_PARAMETERS.get(kernel_name, ())
    }
    if settings.get("gamma", 0) < 0:
        header.refuse("gamma", "must not be negative")
    n_classes = header.integers("nr_class", least=2).item()
    n_vectors = header.integers("total_sv").item()
    classifies = estimator.endswith("SVC")
    if not classifies and n_classes != 2:
        header.refuse("nr_class", "must be 2 in a model without classes")
    n_pairs = n_classes * (n_classes - 1) // 2
    rho = header.reals("rho", n_pairs)
    intercept = one_class_intercept(rho) if estimator in DETECTORS else -rho
    n_support = header.integers("nr_sv", n_classes) if classifies else np.array([n_vectors])
    if n_support.sum() != n_vectors:
        header.refuse("nr_sv", "does not add up to total_sv")

    rows, coef, *_ = header.body(n_vectors, n_classes - 1, 0, INT_MAX)
    zero_based = bool((rows.indices == 0).any())
    if kernel_name == "precomputed":
        vectors, support = None, _serial_numbers(rows, header)
        n_features = int(support.max(initial=0)) + 1
    else:
        vectors = rows if zero_based else without_index_zero(rows)
        n_features = max(1, vectors.shape[1])
        vectors, support = with_width(vectors, n_features), np.arange(n_vectors)
    kernel = Kernel(kernel_name, **settings)
    function = KernelModel(kernel, vectors, support, n_support, coef.T.copy(), intercept)

    parameters = {"kernel": kernel_name, **settings}
    model = _classifier(header, function) if classifies else function
    if classifies and "probA" in header:
        parameters["probability"] = True
    key, length = ("prob_density_marks", N_MARKS) if estimator in DETECTORS else ("probA", 1)
    density = header.reals(key, length) if key in header and not classifies else None
    step = Step(estimator, n_features, model, parameters)
    return SavedModel((step,), None, Layout(zero_based), "libsvm", density)


def write_libsvm(stream: IO[bytes], saved: SavedModel) -> None:
    step = only_step(saved, "LIBSVM")
    function, classifier = step.function, step.model
    if step.estimator in TRANSFORMERS:
        raise inexpressible("LIBSVM", "a transformer")
    if not isinstance(function, KernelModel):
        raise ValueError(
            f"A LIBSVM model file holds support vectors, and {step.estimator} keeps none. "
            "Use the liblinear format."
        )
    if step.n_features > INT_MAX:
        raise inexpressible("LIBSVM", f"more than {INT_MAX} features")
    if isinstance(classifier, Classifier):
        kind = "c_svc"
        function, entries = _in_file_order(step, classifier, function)
    else:
        kind = "one_class" if step.estimator in DETECTORS else "epsilon_svr"
        key = "prob_density_marks" if step.estimator in DETECTORS else "probA"
        entries = {} if saved.density is None else {key: saved.density}
    kernel, n_vectors = function.kernel, len(function.support)
    opening = {
        "svm_type": {ours: key for key, ours in TYPES.items()}.get(step.estimator, kind),
        "kernel_type": {ours: key for key, ours in KERNELS.items()}[kernel.name],
        **{key: getattr(kernel, key) for key in KERNEL_PARAMETERS.get(kernel.name, ())},
        "nr_class": len(function.dual_coef) + 1,
        "total_sv": n_vectors,
        "rho": one_class_rho(function.intercept) if kind == "one_class" else -function.intercept,
    }
    write_header(stream, opening | entries, "SV")
    if kernel.name == "precomputed":
        rows, first_index = function.support[:, np.newaxis] + 1.0, 0
    else:
        first_index = 0 if saved.layout.zero_based else 1
        rows = _showing_extent(function.vectors, first_index == 0)
    starts = np.arange(n_vectors + 1) * len(function.dual_coef)
    lines = Lines(rows, function.dual_coef.T.ravel(), starts)
    write_lines(stream, lines, Style(first_index, separator=" "))


def _serial_numbers(rows: Rows, header: Header) -> Array:
    numbers = rows.data
    sound = rows.shape[1] <= 1 and len(numbers) == rows.shape[0]
    if not sound or (numbers % 1).any() or (numbers < 1).any() or (numbers > INT_MAX).any():
        header.refuse("kernel_type", "is precomputed, so each vector must be 0:<its row number>")
    return numbers.astype(np.int64) - 1


def _classifier(header: Header, function: KernelModel) -> Classifier:
    labels, n_pairs = header.labels(len(function.n_support)), len(function.intercept)
    ascending = np.argsort(labels)
    function, pairs, signs = _reorder(function, ascending)
    sigmoids = None
    if "probA" in header or "probB" in header:
        slopes, offsets = (-header.reals(key, n_pairs)[pairs] for key in ("probA", "probB"))
        sigmoids = np.array([slopes, offsets * signs * (-1 if n_pairs == 1 else 1)])
    function = _negated(function) if n_pairs == 1 else function
    return Classifier(function, labels[ascending], True, None, sigmoids, np.argsort(ascending))


def _in_file_order(
    step: Step, classifier: Classifier, function: KernelModel
) -> tuple[KernelModel, dict[str, Any]]:
    labels = integer_labels(classifier.classes, "LIBSVM")
    binary = len(labels) == 2
    if not binary and not classifier.one_vs_one:
        raise inexpressible("LIBSVM", "one-vs-rest classes: it votes among pairs")
    if not binary and step.parameters.get("break_ties"):
        raise inexpressible("LIBSVM", "break_ties=True: it gives tied votes to the first class")
    order = classifier.order
    if order is None:
        order = np.arange(len(labels)) if classifier.one_vs_one else np.array([1, 0])
    if len(function.n_support) == 1:  # a plain sum, whose vectors have no class
        function = replace(function, n_support=np.append(function.n_support, 0))
    function, pairs, signs = _reorder(_negated(function) if binary else function, order)
    entries: dict[str, Any] = {"label": labels[order]}
    if classifier.sigmoids is not None:
        if classifier.present is not None and not classifier.present.all():
            raise inexpressible("LIBSVM", "probabilities with a class of zero weight")
        slopes, offsets = classifier.sigmoids[:, pairs]
        entries |= {"probA": -slopes, "probB": offsets * signs * (1 if binary else -1)}
    return function, entries | {"nr_sv": function.n_support}


def _negated(function: KernelModel) -> KernelModel:
    return replace(function, dual_coef=-function.dual_coef, intercept=-function.intercept)


def _reorder(function: KernelModel, order: Array) -> tuple[KernelModel, Array, Array]:
    """The sums when class order[i] becomes class i; and each pair's old number and sign."""
    n_classes = len(order)
    classes = np.repeat(np.arange(n_classes), function.n_support)
    moved = np.argsort(np.argsort(order)[classes], kind="stable")
    n_support = function.n_support[order]

    new_own = np.repeat(np.arange(n_classes), n_support)
    slots = np.arange(n_classes - 1)[:, np.newaxis]
    new_other = slots + (slots >= new_own)
    own, other = order[new_own], order[new_other]
    coef = function.dual_coef[slot_index(own, other), moved]
    coef = np.where((own < other) == (new_own < new_other), coef, -coef)

    first, second = order[np.array(np.triu_indices(n_classes, 1))]
    pairs, signs = pair_index(first, slot_index(first, second), n_classes), np.sign(second - first)
    reordered = replace(
        function,
        vectors=None if function.vectors is None else function.vectors[moved],
        support=function.support[moved],
        n_support=n_support,
        dual_coef=coef,
        intercept=function.intercept[pairs] * signs,
    )
    return reordered, pairs, signs


def _showing_extent(vectors: Rows, show_first: bool) -> Rows:
    """The format states neither width nor index base, so unused end columns get a written zero."""
    entries = sparse.coo_array(vectors)
    ends = {vectors.shape[1] - 1, *[0] * show_first} if vectors.shape[0] else ()
    unused = np.array([end for end in ends if end not in entries.col], np.int64)
    zeros = np.zeros_like(unused)
    where = np.append(entries.row, zeros), np.append(entries.col, unused)
    return sparse.csr_array((np.append(entries.data, zeros), where), vectors.shape)
