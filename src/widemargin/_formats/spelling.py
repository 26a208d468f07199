"""What the text of a cell stands for: a number, a blank, or a word that has several spellings."""

from collections.abc import Iterable, Iterator
from typing import Any
from unicodedata import normalize

# How programs and people write a missing value, in lower case.
MARKERS = ("na", "n/a", "#n/a", "<na>", "nan", "null", "\\n", "?")
# These mean the same among numbers, but among labels they can name a class.
NUMERIC_MARKERS = (*MARKERS, "none", "-", ".")


def spelled(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def as_number(text: str) -> float | None:
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return None


def meaning(word: str) -> float | str:
    """A key that is equal for 1 and 1.0, for True and TRUE, and with or without a full stop."""
    number = as_number(word)
    return normalize("NFKC", word).casefold().rstrip(".\0") if number is None else number


def look_alikes(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pairs of different words that have one meaning."""
    seen: dict[float | str, str] = {}
    for word in words:
        if (first := seen.setdefault(meaning(word), word)) != word:
            yield first, word


def is_null(value: Any) -> bool:
    """Whether it is None, NaN, or one of pandas' own null objects."""
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")


def is_blank(value: Any) -> bool:
    """Whether it is null, empty, or a marker of a missing number."""
    return is_null(value) or str(value).strip().lower() in ("", *NUMERIC_MARKERS)
