"""LS-GKM's model files: LIBSVM's header, and then a coefficient and a sequence on each line."""

import math
import re
from dataclasses import replace
from typing import IO, Any

import numpy as np

from widemargin._core import UNKNOWN_BASE, Array
from widemargin._formats.libsvm import as_classifier, in_file_order
from widemargin._formats.saved import SavedModel, Step
from widemargin._formats.streams import excerpt
from widemargin._formats.text_model import Header, TextFormat
from widemargin._model import Classifier
from widemargin._model.sequence.dna import Sequences, read_sequences
from widemargin._model.sequence.kernel import SequenceKernel
from widemargin._model.sequence.model import SequenceModel

_LSGKM = TextFormat("LS-GKM", "SV")
# The file's names and ours.
_TYPES = {"c_svc": "SequenceSVC", "epsilon_svr": "SequenceSVR"}
_KERNELS = {
    "gkm_cnt": "gkm-counts",
    "gkm_estfull": "gkm-full",
    "gkm_esttrunc": "gkm",
    "wgkm": "gkm-centered",
}
_SIZES = {"L": "word_length", "k": "informative", "d": "max_mismatches"}
_KEYS = {"svm_type", "kernel_type", *_SIZES, "M", "H", "norc", "gamma", "nr_class", "total_sv"}
_KEYS |= {"rho", "label", "probA", "probB", "nr_sv"}
_LONGEST_SEQUENCE = 2047  # LS-GKM cuts off the rest


def is_lsgkm(start: bytes) -> bool:
    """Whether a file that starts as LIBSVM's do is LS-GKM's."""
    return re.search(rb"kernel_type\s+w?gkm", start) is not None


def read_lsgkm(stream: IO[bytes], name: str) -> SavedModel:
    header = Header(stream, name, _KEYS, _LSGKM.end_of_header)
    estimator = _TYPES[header.choice("svm_type", _TYPES)]
    kernel_name = _KERNELS[header.choice("kernel_type", _KERNELS)]
    settings: dict[str, Any] = {ours: header.integers(key).item() for key, ours in _SIZES.items()}
    settings["reverse_complement"] = (
        "norc" not in header or header.choice("norc", ("0", "1")) == "0"
    )
    weights: dict[str, Any] = {}
    if kernel_name == "gkm-centered":
        weights = {"peak": header.integers("M").item(), "half_life": header.reals("H").item()}
    if header.integers("nr_class").item() != 2:
        header.refuse("nr_class", "must be 2")
    classifies, n_vectors = estimator == "SequenceSVC", header.integers("total_sv").item()
    n_support = header.integers("nr_sv", 2) if classifies else np.array([n_vectors])
    if n_support.sum() != n_vectors:
        header.refuse("nr_sv", "does not add up to total_sv")
    try:
        kernel = SequenceKernel(kernel_name, degree=20, **settings, **weights)
        coef, vectors = _read_vectors(stream, header.body_line, n_vectors)
        kernel.check(vectors)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None

    parts = np.arange(n_vectors), n_support, coef[np.newaxis], -header.reals("rho")
    function = SequenceModel(kernel, replace(vectors, names=None), *parts)
    model = as_classifier(header, function) if classifies else function
    parameters = {"kernel": kernel_name, **settings}
    if classifies and "probA" in header:
        parameters["probability"] = True
    return SavedModel((Step(estimator, 1, model, parameters),), format="lsgkm")


def _read_vectors(stream: IO[bytes], first_line: int, count: int) -> tuple[Array, Sequences]:
    coef, texts, names = [], [], []
    for number, line in enumerate(stream, first_line):
        if not (words := line.split()):
            continue
        try:
            value = float(words[0]) if len(words) == 2 else math.nan
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise ValueError(f"line {number} is not a coefficient and a sequence: {excerpt(line)}.")
        coef.append(value)
        texts.append(words[1])
        names.append(f"line {number}")
    if len(coef) != count:
        state = "is truncated" if len(coef) < count else "goes on past its end"
        raise ValueError(f"the file {state}: {len(coef)} sequences instead of {count}.")
    vectors = read_sequences(texts, names, allow_none=True)
    # LS-GKM reads an unknown base as A, so that is what its coefficients were fitted to.
    return np.array(coef), replace(vectors, bases=vectors.bases % np.uint8(UNKNOWN_BASE))


def write_lsgkm(stream: IO[bytes], saved: SavedModel) -> None:
    step = saved.final
    function: Any = step.function
    if not (isinstance(function, SequenceModel) and function.kernel.is_gapped):
        _LSGKM.refuse("any kernel but a gapped k-mer one")
    if len(function.intercept) > 1:
        _LSGKM.refuse("more than two classes")
    if (function.vectors.bases == UNKNOWN_BASE).any():
        _LSGKM.refuse("a support vector with an unknown base, which LS-GKM would read as A")
    if function.vectors.lengths.max(initial=0) > _LONGEST_SEQUENCE:
        _LSGKM.refuse(f"a support vector of over {_LONGEST_SEQUENCE} bases, which LS-GKM would cut")
    kernel = function.kernel
    classes: dict[str, Any] = {}
    if isinstance(step.model, Classifier):
        _LSGKM.integer_labels(step.model.classes)
        # LS-GKM's score is for the first class of the file, and ours is for the later class.
        positive_first = replace(step.model, order=np.array([1, 0]))
        function, classes = in_file_order(step, positive_first, function)
    entries = {
        "svm_type": {ours: key for key, ours in _TYPES.items()}[step.estimator],
        "kernel_type": {ours: key for key, ours in _KERNELS.items()}[kernel.name],
        **{key: getattr(kernel, ours) for key, ours in _SIZES.items()},
        **({"M": kernel.peak, "H": kernel.half_life} if kernel.name == "gkm-centered" else {}),
        **({} if kernel.reverse_complement else {"norc": 1}),
        "nr_class": 2,
        "total_sv": len(function.support),
        "rho": -function.intercept,
    }
    _LSGKM.write_header(stream, entries | classes)
    for coef, text in zip(function.dual_coef[0].tolist(), function.vectors.strings(), strict=True):
        stream.write(f"{coef!r} {text}\n".encode())
