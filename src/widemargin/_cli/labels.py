"""Class labels between files and models. A label is written out as it was read."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from widemargin._core import Array
from widemargin._formats.spelling import meaning, spelled

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def map_labels(function: Callable[[str], Any], y: Array) -> Array:
    """An array of objects: the function of each label's text, called once for each label."""
    distinct, codes = np.unique(y, return_inverse=True)
    return np.array([function(spelled(label)) for label in distinct.tolist()], object)[codes]


def as_classes(y: Array) -> Array:
    """Integers if that changes no label's spelling, and otherwise text."""
    words = map_labels(str, y)
    return words.astype(np.int64) if all(map(_INTEGER.fullmatch, set(words))) else words


def class_numbers(y: Array, classes: Array) -> Array:
    """The position among the classes of the one with each label's spelling or else its meaning.

    It is -1 if there is no such class, or more than one.
    """
    places = {spelled(label): place for place, label in enumerate(classes.tolist())}
    meanings = [meaning(word) for word in places]

    def place(word: str) -> int:
        own = meaning(word)
        return places.get(word, meanings.index(own) if meanings.count(own) == 1 else -1)

    return map_labels(place, y).astype(np.int64)
