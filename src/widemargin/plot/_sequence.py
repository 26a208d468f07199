"""The logo of a sequence."""

from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from widemargin._model.sequence.dna import BASES, read_sequence
from widemargin.io._estimators import flatten
from widemargin.plot._subject import plain

# Okabe and Ito's, which colour-blind readers can tell apart, in the usual hues of the four bases.
_COLORS = dict(zip(BASES, ["#009E73", "#0072B2", "#E69F00", "#D55E00"], strict=True))


def sequence(model: Any, sequence: str, ax: Axes | None = None) -> Axes:
    """Draw what each base contributes to a sequence's decision value, as a logo.

    A letter's height is the mean fall of the value when one of the other three takes its place.
    With more than two classes, the value is that of the predicted class. This needs
    ``pip install 'widemargin[bio]'``.

    Parameters
    ----------
    model : fitted SequenceSVC or SequenceSVR, a search over one, or its predictor
    sequence : str
    ax : matplotlib axes, optional

    Examples
    --------
    >>> from widemargin import SequenceSVC, plot
    >>> model = SequenceSVC("weighted-degree").fit(["CAGT", "TAGC", "CTGT", "TACC"], [1, 1, 0, 0])
    >>> plot.sequence(model, "CAGT").get_xlabel()
    'position'
    """
    try:
        import logomaker
        import pandas as pd
    except ImportError as error:
        raise ImportError("Logos need Logomaker: pip install 'widemargin[bio]'") from error

    *front, final = (step for _, step in flatten(model))
    if front or not hasattr(final, "mutation_effects"):
        raise ValueError(f"A logo needs a SequenceSVC or SequenceSVR; got {type(model).__name__}.")
    effects, label = final.mutation_effects(sequence), "contribution"
    if effects.ndim == 3:
        best = final.decision_function([sequence]).argmax()
        effects, label = effects[..., best], f"contribution to {plain(final.classes_[best])}"
    present = read_sequence(sequence).bases[:, np.newaxis] == np.arange(len(BASES))
    heights = present * -effects.sum(axis=1, keepdims=True) / (len(BASES) - 1)
    if ax is None:
        size = (float(np.clip(len(heights) / 8, 6.4, 24)), 2.4)
        ax = plt.subplots(figsize=size, layout="constrained")[1]
    if heights.any():
        frame = pd.DataFrame(heights, columns=[*BASES])
        logomaker.Logo(frame, ax=ax, color_scheme=_COLORS, flip_below=False)
    ax.set(xlabel="position", ylabel=label, xlim=(-0.5, len(heights) - 0.5))
    ax.spines[["top", "right"]].set_visible(False)
    return ax
