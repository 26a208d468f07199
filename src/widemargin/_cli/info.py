"""widemargin info."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from widemargin._cli.messages import listed, printable
from widemargin._formats.coding import Coding, Indicator, Number, OneHot
from widemargin._formats.libsvm import KERNEL_PARAMETERS
from widemargin._formats.models import read_model
from widemargin._formats.saved import SEQUENCE_MODELS, SavedModel
from widemargin._model import Classifier, KernelModel
from widemargin._model.sequence.kernel import SequenceKernel

_PARAMETERS = ("C", "nu", "epsilon", "loss", "penalty", "class_weight", "n_components", "tol")
_GAPPED_PARAMETERS = ("word_length", "informative", "max_mismatches", "reverse_complement")


def run(options: Namespace) -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    saved = read_model(options.model)
    for line in (f"{'Format:':17}{saved.format}", *description(saved)):
        print(line)


def description(saved: SavedModel) -> Iterator[str]:
    return (printable(f"{title + ':':17}{text}") for title, text in _facts(saved) if text)


def _facts(saved: SavedModel) -> Iterator[tuple[str, str | None]]:
    step, layout = saved.final, saved.layout
    yield "Model", ", then ".join(own.estimator for own in saved.steps)
    yield "Parameters", _settings({key: step.parameters.get(key) for key in _PARAMETERS})
    if isinstance(function := step.function, KernelModel):
        kernel = function.kernel
        keys = KERNEL_PARAMETERS.get(kernel.name, ["gamma"] if kernel.traits.uses_gamma else [])
        if isinstance(kernel, SequenceKernel):
            keys = _GAPPED_PARAMETERS if kernel.is_gapped else ["degree"]
        settings = {key: getattr(kernel, key) for key in keys}
        yield "Kernel", f"{kernel.name}, {_settings(settings)}" if settings else kernel.name
        yield "Support vectors", f"{len(function.support):,}"
    features = f"{saved.n_features:,}"
    if saved.feature_names is not None:
        features += f" ({listed([*map(repr, saved.feature_names)])})"
    elif layout.zero_based is not None:
        features += f", indexed from {0 if layout.zero_based else 1}"
    if step.estimator in SEQUENCE_MODELS:
        yield "Input", "DNA sequences"
    elif saved.coding is None:
        yield "Features", features
    else:
        yield "Columns", features
        yield "Features", _coded(saved.coding)
    if "quantiles_" in step.attributes:
        yield "Quantiles", listed([f"{q:g}" for q in step.attributes["quantiles_"]])
    if layout.target is not None:
        named = layout.target_name is not None
        yield "Target", repr(layout.target_name) if named else f"column {layout.target + 1}"
    if isinstance(model := step.model, Classifier):
        yield "Classes", f"{len(model.classes):,} ({listed([*map(repr, model.classes.tolist())])})"
        yield "Probabilities", "no" if model.sigmoids is None else "yes"
    converged, gaps = (step.attributes.get(key) for key in ("converged_", "duality_gap_"))
    if isinstance(converged, np.ndarray) and isinstance(gaps, np.ndarray) and gaps.dtype == float:
        verdict = "yes" if converged.all() else "no"
        yield "Converged", f"{verdict} (duality gap {gaps.max(initial=0):.2g})"


def _coded(coding: Coding) -> str:
    kinds = {Number: "numbers", Indicator: "that mark blanks", OneHot: "for categories"}
    widths = {kind: sum(p.width for p in coding.parts if type(p) is kind) for kind in kinds}
    if any(branch.scalings for branch in coding.branches):
        kinds[Number] = "scaled numbers"
    return f"{coding.width:,} ({listed([f'{n:,} {kinds[k]}' for k, n in widths.items() if n])})"


def _settings(values: dict[str, Any]) -> str:
    return ", ".join(
        f"{key}={value:.6g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in values.items()
        if value is not None
    )
