"""The lines of keywords that open LIBSVM's and LIBLINEAR's model files, and what the two share."""

from collections.abc import Collection
from typing import IO, Any, NoReturn

import numpy as np

from widemargin._core import Array
from widemargin._formats.saved import SavedModel, Step
from widemargin._formats.streams import excerpt
from widemargin._formats.svmlight import Lines, Style, read_lines

INT_MAX = 2**31 - 1


class Header:
    """Reads up to the line that is just `end`."""

    def __init__(self, stream: IO[bytes], name: str, keys: Collection[str], end: str) -> None:
        self._stream, self._name = stream, name
        self._entries: dict[str, tuple[int, list[str]]] = {}
        for number, line in enumerate(stream, 1):
            key, *words = line.decode("utf-8-sig", "replace").split() or [""]
            if key == end and not words:
                self._body_line = number + 1
                return
            if key and (key not in keys or key in self._entries):
                raise ValueError(f"{name}, line {number}: {excerpt(key)} is unknown or repeated.")
            self._entries[key] = (number, words)
        raise ValueError(f"{name}: the file is truncated: it has no line {end!r}.")

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def refuse(self, key: str, cause: str) -> NoReturn:
        where = f", line {self._entries[key][0]}" if key in self else ""
        raise ValueError(f"{self._name}{where}: {key} {cause}.")

    def _words(self, key: str, count: int) -> list[str]:
        if key not in self:
            self.refuse(key, "is missing")
        words = self._entries[key][1]
        if len(words) != count:
            self.refuse(key, f"has {len(words)} values instead of {count}")
        return words

    def choice(self, key: str, choices: Collection[str]) -> str:
        (word,) = self._words(key, 1)
        if word not in choices:
            self.refuse(key, f"{excerpt(word)} is none of {', '.join(choices)}")
        return word

    def reals(self, key: str, count: int = 1) -> Array:
        words = self._words(key, count)
        try:
            values = np.array([float(word) for word in words])
        except ValueError:
            self.refuse(key, "must hold numbers")
        if not np.isfinite(values).all():
            self.refuse(key, "must be finite")
        return values

    def integers(self, key: str, count: int = 1, least: int = 0) -> Array:
        values = self.reals(key, count)
        if (values % 1).any() or (values < least).any() or (values > INT_MAX).any():
            self.refuse(key, f"must hold whole numbers from {least} to {INT_MAX}")
        return values.astype(np.int64)

    def labels(self, count: int) -> Array:
        labels = self.integers("label", count, -INT_MAX - 1)
        if len(np.unique(labels)) < count:
            self.refuse("label", "names a class twice")
        return labels

    def body(self, n_rows: int, n_numbers: int, first_index: int, last_index: int) -> Lines:
        """The rest of the file: lines of so many numbers, and then any index:value pairs."""
        style = Style(first_index, last_index, n_numbers, n_numbers, " ")
        lines = read_lines(self._stream, self._name, style, first_line=self._body_line)
        found = lines.X.shape[0]
        if found != n_rows:
            state = "is truncated" if found < n_rows else "goes on past its end"
            raise ValueError(f"{self._name}: the file {state}: {found} rows instead of {n_rows}.")
        return lines._replace(labels=lines.labels.reshape(n_rows, n_numbers))


def write_header(stream: IO[bytes], entries: dict[str, Any], end: str) -> None:
    for key, value in entries.items():
        words = (str(item).removesuffix(".0") for item in np.ravel(value).tolist())
        stream.write(f"{key} {' '.join(words)}\n".encode())
    stream.write(f"{end}\n".encode())


def inexpressible(format: str, what: str) -> ValueError:
    return ValueError(f"A {format} model file cannot hold {what}. Use the widemargin format.")


def only_step(saved: SavedModel, format: str) -> Step:
    if len(saved.steps) > 1:
        raise inexpressible(format, f"the {saved.steps[0].estimator} in front of the model")
    return saved.final


def integer_labels(classes: Array, format: str) -> Array:
    for label in classes.tolist():
        if isinstance(label, str) or label % 1 or not -INT_MAX - 1 <= label <= INT_MAX:
            raise inexpressible(format, f"the label {label!r}, only 32-bit integers")
    return classes.astype(np.int64)


def one_class_intercept(rho: Array) -> Array:
    """There a decision of exactly 0 is an outlier, and here an inlier, so rho moves by one bit."""
    return -np.nextafter(rho, np.inf)


def one_class_rho(intercept: Array) -> Array:
    return np.nextafter(-intercept, -np.inf)
