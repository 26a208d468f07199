"""What LIBSVM's and LIBLINEAR's model files share: lines of keywords, and then lines of numbers."""

import itertools
from collections.abc import Collection
from typing import IO, Any, NoReturn

import numpy as np

from widemargin._core import Array, Rows
from widemargin._formats.saved import (
    SEQUENCE_MODELS,
    SEVERAL_OUTPUTS,
    TRANSFORMERS,
    Layout,
    SavedModel,
    Step,
)
from widemargin._formats.streams import excerpt
from widemargin._formats.svmlight import Lines, Style, read_lines, write_lines
from widemargin._model import Classifier, LinearModel

INT_MAX = 2**31 - 1


class Header:
    """The keyword lines, up to the one that holds only `end`. Errors give the file and line."""

    def __init__(self, stream: IO[bytes], name: str, keys: Collection[str], end: str) -> None:
        self._stream, self._name = stream, name
        self._entries: dict[str, tuple[int, list[str]]] = {}
        for number in itertools.count(1):
            if not (line := stream.readline(limit := self._longest_line())):
                break
            if len(line) == limit:
                raise ValueError(f"{name}, line {number}: it is too long for a header.")
            key, *words = line.decode("utf-8-sig", "replace").split() or [""]
            if key == end and not words:
                self.body_line = number + 1
                return
            if key and (key not in keys or key in self._entries):
                raise ValueError(f"{name}, line {number}: {excerpt(key)} is unknown or repeated.")
            self._entries[key] = (number, words)
        raise ValueError(f"{name}: the file is truncated: it has no line {end!r}.")

    def _longest_line(self) -> int:
        """Some lines have a number for each pair of classes."""
        n_classes = self.integers("nr_class").item() if "nr_class" in self else 0
        return min(2**20 + 32 * n_classes**2, 2**30)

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

    def reals(self, key: str, count: int = 1, finite: bool = True) -> Array:
        words = self._words(key, count)
        try:
            values = np.array([float(word) for word in words])
        except ValueError:
            self.refuse(key, "must hold numbers")
        if finite and not np.isfinite(values).all():
            self.refuse(key, "must be finite")
        return values

    def integers(self, key: str, count: int = 1, least: int = 0) -> Array:
        values = self.reals(key, count)
        if (values % 1).any() or (values < least).any() or (values > INT_MAX).any():
            self.refuse(key, f"must hold whole numbers from {least} to {INT_MAX}")
        return values.astype(np.int64)

    def n_classes(self, classifies: bool) -> int:
        count = self.integers("nr_class", least=1).item()
        if not classifies and count != 2:
            self.refuse("nr_class", "must be 2 in a model without classes")
        return count

    def labels(self, count: int) -> Array:
        labels = self.integers("label", count, -INT_MAX - 1)
        if len(np.unique(labels)) < count:
            self.refuse("label", "names a class twice")
        return labels

    def body(self, n_rows: int, n_numbers: int, first_index: int, last_index: int) -> Lines:
        """The rest of the file: each line has `n_numbers` numbers, then index:value pairs."""
        style = Style(first_index, last_index, n_numbers, n_numbers, " ")
        lines = read_lines(self._stream, self._name, style, None, self.body_line, n_rows)
        found = lines.X.shape[0]
        if found != n_rows:
            state = f"is truncated: {found}" if found < n_rows else "goes on past its end: more"
            raise ValueError(f"{self._name}: the file {state} rows instead of {n_rows}.")
        return lines._replace(labels=lines.labels.reshape(n_rows, n_numbers))


class TextFormat:
    """Writes one of the two formats, and refuses what it cannot hold."""

    def __init__(self, name: str, end_of_header: str) -> None:
        self.name, self.end_of_header = name, end_of_header

    def refuse(self, what: str) -> NoReturn:
        raise ValueError(f"A {self.name} model file cannot hold {what}. Use the widemargin format.")

    def only_step(self, saved: SavedModel, max_features: int) -> Step:
        if len(saved.steps) > 1:
            self.refuse(f"the {saved.steps[0].estimator} in front of the model")
        if saved.final.estimator in TRANSFORMERS:
            self.refuse("a transformer")
        function: Any = saved.final.function
        if saved.final.estimator in SEVERAL_OUTPUTS and len(function.intercept) > 1:
            self.refuse("several targets or quantiles")
        if saved.final.estimator in SEQUENCE_MODELS:
            self.refuse("sequences")
        if saved.n_features > max_features:
            self.refuse(f"more than {max_features} features")
        return saved.final

    def integer_labels(self, classes: Array) -> Array:
        for label in classes.tolist():
            if isinstance(label, str) or label % 1 or not -INT_MAX - 1 <= label <= INT_MAX:
                self.refuse(f"the label {label!r}, only 32-bit integers")
        return classes.astype(np.int64)

    def write_header(self, stream: IO[bytes], header: dict[str, Any]) -> None:
        for key, value in header.items():
            words = (str(item).removesuffix(".0") for item in np.ravel(value).tolist())
            stream.write(f"{' '.join([key, *words])}\n".encode())
        stream.write(f"{self.end_of_header}\n".encode())

    def write(
        self, stream: IO[bytes], header: dict[str, Any], numbers: Array, X: Rows, first_index: int
    ) -> None:
        """After the header, line i holds numbers[i] and then the index:value pairs of X[i]."""
        self.write_header(stream, header)
        starts = np.arange(len(numbers) + 1) * numbers.shape[1]
        write_lines(stream, Lines(X, numbers.ravel(), starts), Style(first_index, separator=" "))


LIBSVM, LIBLINEAR = TextFormat("LIBSVM", "SV"), TextFormat("LIBLINEAR", "w")


def single_class_model(label: Array, n_features: int, calibrated: bool, format: str) -> SavedModel:
    """What both programs make of training data with one label: a model that predicts it."""
    function = LinearModel(np.zeros((1, n_features)), np.zeros(1))
    sigmoids = np.array([[1.0], [0.0]]) if calibrated else None
    model = Classifier(function, label, False, None, sigmoids, np.zeros(1, np.int64))
    step = Step("LinearSVC", n_features, model, {"probability": calibrated})
    return SavedModel((step,), layout=Layout(zero_based=False), format=format)


def convert_one_class_rho(value: Array) -> Array:
    """A one-class model's intercept from the file's rho, or its rho from the intercept.

    LIBSVM and LIBLINEAR call a decision value of exactly 0 an outlier, and scikit-learn calls it an
    inlier. Besides changing the sign, one step to the next float gives such rows the same label.
    """
    return np.nextafter(-value, -np.inf)
