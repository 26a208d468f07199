"""Class labels between files and models. A label is written out as it was read."""

import re
from typing import Any
from unicodedata import normalize

import numpy as np

from widemargin._core import Array

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def spelled(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_number(text: str) -> float | None:
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return None


def meaning(word: str) -> float | str:
    """Equal for 1 and 1.0, and for True and TRUE."""
    number = as_number(word)
    return normalize("NFKC", word).casefold().rstrip(".\0") if number is None else number


def as_classes(y: Array) -> Array:
    """Integers if that changes no label's spelling, and otherwise text."""
    distinct, codes = np.unique(y, return_inverse=True)
    words = [spelled(label) for label in distinct.tolist()]
    if all(map(_INTEGER.fullmatch, words)):
        return np.array([int(word) for word in words])[codes]
    return np.array(words, object)[codes]


def class_numbers(y: Array, classes: Array) -> Array:
    """The place of each label among the classes, or -1. Spelling counts before meaning."""
    words = [spelled(label) for label in classes.tolist()]
    meanings = [meaning(word) for word in words]
    places = {word: place for place, word in enumerate(words)}

    def place(word: str) -> int:
        if word in places:
            return places[word]
        return meanings.index(own) if meanings.count(own := meaning(word)) == 1 else -1

    distinct, codes = np.unique(y, return_inverse=True)
    return np.array([place(spelled(label)) for label in distinct.tolist()])[codes]
