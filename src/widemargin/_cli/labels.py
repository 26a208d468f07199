"""Class labels between files and models. A label is written out as it was read."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from widemargin._cli.messages import listed, tell
from widemargin._core import Array
from widemargin._formats.spelling import meaning, spelled
from widemargin._formats.streams import excerpt

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def map_labels(function: Callable[[str], Any], y: Array) -> Array:
    """An array of objects: the function of each label's text, called once for each label."""
    labels = y.tolist()
    results = {label: function(spelled(label)) for label in set(labels)}
    return np.fromiter(map(results.__getitem__, labels), object, len(labels))


def as_classes(y: Array) -> Array:
    """Integers if that changes no label's spelling, and otherwise text."""
    words = map_labels(str, y)
    return words.astype(np.int64) if all(map(_INTEGER.fullmatch, set(words))) else words


def class_numbers(y: Array, classes: Array) -> Array:
    """The position among the classes of the one with each label's spelling or else its meaning.

    It is -1 if there is no such class, or more than one.
    """
    places = {spelled(label): place for place, label in enumerate(classes.tolist())}
    meanings: dict[float | str, int] = {}
    for word, own in places.items():
        meanings[meaning(word)] = -1 if meaning(word) in meanings else own

    def place(word: str) -> int:
        return places.get(word, meanings.get(meaning(word), -1))

    return map_labels(place, y).astype(np.int64)


def warn_of_unknown_labels(y: Array, numbers: Array) -> None:
    """Warn of the labels to which `class_numbers` gave no class."""
    if unknown := sorted(map(spelled, set(y[numbers < 0].tolist()))):
        tell(
            f"warning: The model has no class {listed([*map(excerpt, unknown)], 5)}, so "
            f"{np.count_nonzero(numbers < 0):,} row(s) count as wrong."
        )
