"""LIBSVM's model files.

There the classes come in any order, and a positive decision value means the earlier class of a
pair. In our models they are sorted, and with only two classes it means the later one.
"""

from dataclasses import replace
from typing import IO, Any

import numpy as np
from scipy import sparse

from widemargin._core import Array, Rows
from widemargin._formats.agreement import warn_if_rounding_changes
from widemargin._formats.density import N_MARKS
from widemargin._formats.saved import DETECTORS, Layout, SavedModel, Step
from widemargin._formats.svmlight import with_width, without_index_zero
from widemargin._formats.text_model import (
    INT_MAX,
    LIBSVM,
    Header,
    convert_one_class_rho,
    single_class_model,
)
from widemargin._model import Classifier, Kernel, KernelModel
from widemargin._model.pairs import pair_index, slot_index
from widemargin._training.data import choose_center

# The file's names and ours, in the order of svm-train's options -s and -t.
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
# Those that a file states for each kernel.
KERNEL_PARAMETERS = {
    "poly": ("degree", "gamma", "coef0"),
    "rbf": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
}
_CERTAIN = 1e30
_FAR = 1e4  # an exponent of this size loses about 1e-12 to rounding
_KEYS = {"svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"}
_KEYS |= {"label", "probA", "probB", "prob_density_marks", "nr_sv"}


def read_libsvm(stream: IO[bytes], name: str) -> SavedModel:
    header = Header(stream, name, _KEYS, LIBSVM.end_of_header)
    estimator = TYPES[header.choice("svm_type", TYPES)]
    kernel_name = KERNELS[header.choice("kernel_type", KERNELS)]
    settings: dict[str, Any] = {
        key: (header.integers(key) if key == "degree" else header.reals(key)).item()
        for key in KERNEL_PARAMETERS.get(kernel_name, ())
    }
    if settings.get("gamma", 0) < 0:
        header.refuse("gamma", "must not be negative")
    classifies = estimator.endswith("SVC")
    n_classes, n_vectors = header.n_classes(classifies), header.integers("total_sv").item()
    if n_classes == 1:
        header.body(0, 0, 0, INT_MAX)
        return single_class_model(header.labels(1), 1, "probA" in header, "libsvm")
    n_pairs = n_classes * (n_classes - 1) // 2
    # With a class of weight 0, LIBSVM writes an infinite rho, by which that class always loses.
    rho = header.reals("rho", n_pairs, finite=not classifies)
    rho = np.nan_to_num(rho, nan=np.nan, posinf=_CERTAIN, neginf=-_CERTAIN)
    intercept = convert_one_class_rho(rho) if estimator in DETECTORS else -rho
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
    if kernel.name == "rbf" and kernel.gamma * np.abs(rows.data).max(initial=0) ** 2 > _FAR:
        # LIBSVM subtracts rows before it squares them. We expand the square, so we need a centre.
        function = replace(function, center=choose_center(vectors, np.ones(n_vectors)))

    parameters = {"kernel": kernel_name, **settings}
    model = as_classifier(header, function) if classifies else function
    if classifies and "probA" in header:
        parameters["probability"] = True
    key, length = ("prob_density_marks", N_MARKS) if estimator in DETECTORS else ("probA", 1)
    density = header.reals(key, length) if key in header and not classifies else None
    step = Step(estimator, n_features, model, parameters)
    return SavedModel((step,), None, Layout(zero_based), "libsvm", density)


def write_libsvm(stream: IO[bytes], saved: SavedModel) -> None:
    step = LIBSVM.only_step(saved, INT_MAX)
    function, classifier = step.function, step.model
    if isinstance(classifier, Classifier) and len(classifier.classes) == 1:
        _write_single_class(stream, classifier)
        return
    if not isinstance(function, KernelModel):
        raise ValueError(
            f"A LIBSVM model file holds support vectors, and {step.estimator} keeps none. "
            "Use the liblinear format."
        )
    kernel_types = {ours: theirs for theirs, ours in KERNELS.items()}
    if function.kernel.name not in kernel_types:
        LIBSVM.refuse(f"the {function.kernel.name} kernel")
    if isinstance(classifier, Classifier):
        kind = "c_svc"
        function, entries = in_file_order(step, classifier, function)
    else:
        kind = "one_class" if step.estimator in DETECTORS else "epsilon_svr"
        key = "prob_density_marks" if step.estimator in DETECTORS else "probA"
        entries = {} if saved.density is None else {key: saved.density}
    kernel, intercept = function.kernel, function.intercept
    opening = {
        "svm_type": {ours: key for key, ours in TYPES.items()}.get(step.estimator, kind),
        "kernel_type": kernel_types[kernel.name],
        **{key: getattr(kernel, key) for key in KERNEL_PARAMETERS.get(kernel.name, ())},
        "nr_class": len(function.dual_coef) + 1,
        "total_sv": len(function.support),
        "rho": convert_one_class_rho(intercept) if kind == "one_class" else -intercept,
    }
    if kernel.reads_features:
        first_index = 0 if saved.layout.zero_based else 1
        warn_if_rounding_changes(step)
        rows = _with_end_columns(function.vectors, first_index == 0)
    else:
        rows, first_index = function.support[:, np.newaxis] + 1.0, 0
    LIBSVM.write(stream, opening | entries, function.dual_coef.T, rows, first_index)


def _write_single_class(stream: IO[bytes], model: Classifier) -> None:
    entries = {
        "svm_type": "c_svc",
        "kernel_type": "linear",
        "nr_class": 1,
        "total_sv": 0,
        "rho": [],
    }
    entries |= {"label": LIBSVM.integer_labels(model.classes), "nr_sv": 0}
    entries |= {} if model.sigmoids is None else {"probA": [], "probB": []}
    LIBSVM.write(stream, entries, np.empty((0, 0)), np.empty((0, 0)), 1)


def _serial_numbers(rows: Rows, header: Header) -> Array:
    numbers = rows.data
    sound = rows.shape[1] <= 1 and len(numbers) == rows.shape[0]
    if not sound or (numbers % 1).any() or (numbers < 1).any() or (numbers > INT_MAX).any():
        header.refuse("kernel_type", "is precomputed, so each vector must be 0:<its row number>")
    return numbers.astype(np.int64) - 1


def as_classifier(header: Header, function: KernelModel) -> Classifier:
    labels, n_pairs = header.labels(len(function.n_support)), len(function.intercept)
    ascending = np.argsort(labels)
    function, pairs, signs = _reorder(function, ascending)
    sigmoids = None
    if "probA" in header or "probB" in header:
        slopes, offsets = (-header.reals(key, n_pairs)[pairs] for key in ("probA", "probB"))
        sigmoids = np.array([slopes, offsets * signs * (-1 if n_pairs == 1 else 1)])
    function = _negated(function) if n_pairs == 1 else function
    return Classifier(function, labels[ascending], True, None, sigmoids, np.argsort(ascending))


def in_file_order(
    step: Step, classifier: Classifier, function: KernelModel
) -> tuple[KernelModel, dict[str, Any]]:
    labels = LIBSVM.integer_labels(classifier.classes)
    binary = len(labels) == 2
    if not binary and not classifier.one_vs_one:
        LIBSVM.refuse("one-vs-rest classes: it votes among pairs")
    if not binary and step.parameters.get("break_ties"):
        LIBSVM.refuse("break_ties=True: it gives tied votes to the first class")
    order = classifier.order
    if order is None:
        order = np.arange(len(labels)) if classifier.one_vs_one else np.array([1, 0])
    if len(function.n_support) == 1:  # vectors without a class all count as the first's
        function = replace(function, n_support=np.append(function.n_support, 0))
    function, pairs, signs = _reorder(_negated(function) if binary else function, order)
    entries: dict[str, Any] = {"label": labels[order]}
    if classifier.sigmoids is not None:
        if classifier.present is not None and not classifier.present.all():
            LIBSVM.refuse("probabilities with a class of zero weight")
        slopes, offsets = classifier.sigmoids[:, pairs]
        entries |= {"probA": -slopes, "probB": offsets * signs * (1 if binary else -1)}
    return function, entries | {"nr_sv": function.n_support}


def _negated(function: KernelModel) -> KernelModel:
    return replace(function, dual_coef=-function.dual_coef, intercept=-function.intercept)


def _reorder(function: KernelModel, order: Array) -> tuple[KernelModel, Array, Array]:
    """Renumber the classes so that class order[i] becomes class i.

    Returns the new model and, for each of its pairs of classes, that pair's old position and a
    sign, which is -1 if its two classes changed places.
    """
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


def _with_end_columns(vectors: Rows, show_first: bool) -> Rows:
    """Store an explicit zero in the last column, and perhaps the first, if no vector uses it.

    The format states neither the number of features nor whether indices start at 0, so a reader
    has to infer both from the indices that occur.
    """
    entries = sparse.coo_array(vectors)
    ends = {vectors.shape[1] - 1, *[0] * show_first} if vectors.shape[0] else ()
    unused = np.array([end for end in ends if end not in entries.col], np.int64)
    zeros = np.zeros_like(unused)
    where = np.append(entries.row, zeros), np.append(entries.col, unused)
    return sparse.csr_array((np.append(entries.data, zeros), where), vectors.shape)
