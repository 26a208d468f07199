"""How the columns of a table become features, applied without scikit-learn.

A `Coding` is what a fitted ColumnTransformer of imputers, one-hot encoders and scalers does. The
features are those of its branches side by side. A branch's are those of its parts, then scaled.
Each part reads one column, which it names by its position among the model's input columns.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from widemargin._core import Array, Rows
from widemargin._formats.scaling import Scaling
from widemargin._formats.spelling import is_blank, is_null, meaning, spelled
from widemargin._formats.streams import excerpt

NO_FEATURE = -1  # for a category that sets none of its column's features
_CHUNK_VALUES = 1 << 20


@dataclass(frozen=True)
class Number:
    """One feature: the column's number, or `fill` in place of `missing`."""

    column: int
    fill: float | None = None  # None refuses a blank
    missing: float = math.nan
    width: ClassVar[int] = 1


@dataclass(frozen=True)
class Indicator:
    """One feature: 1 where the column's number is `missing`, and otherwise 0."""

    column: int
    missing: float = math.nan
    width: ClassVar[int] = 1


@dataclass(frozen=True)
class OneHot:
    """`width` features, of which categories[i] sets features[i] to 1. Rare ones may share one.

    `blank` is the feature for None or NaN, and `unseen` that for any other value. Where `blank` is
    None, a blank counts as unseen. Where `unseen` is None, such a value is refused.
    """

    column: int
    categories: list[str | float | bool | None]
    features: list[int]
    width: int
    blank: int | None = None
    unseen: int | None = None

    def find(self, value: Any, loose: bool) -> int | None:
        """The feature of a value that training saw, or else None."""
        found = self._by_value.get(value, self.blank if is_null(value) else None)
        if found is None and loose:
            found = self._by_value.get(spelled(value).strip(), self._by_meaning.get(_key(value)))
        return found

    @cached_property
    def _by_value(self) -> dict[Any, int]:
        return dict(zip(self.categories, self.features, strict=True))

    @cached_property
    def _by_meaning(self) -> dict[Any, int | None]:
        """None where categories with different features have one meaning."""
        found: dict[Any, int | None] = {}
        for category, feature in self._by_value.items():
            key = _key(category)
            found[key] = feature if found.get(key, feature) == feature else None
        return found if self.blank is None else found | {None: self.blank}


Part = Number | Indicator | OneHot


@dataclass(frozen=True)
class Branch:
    parts: list[Part]
    scalings: list[Scaling]

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)


@dataclass(frozen=True)
class Coding:
    """With `loose`, a value is also the category that it spells: 3 is "3", and " Male" is "male".

    The command line sets that, since its categories are the text of cells, and a program that
    later reads the same table may give them other types.
    """

    branches: list[Branch]
    sparse: bool = False  # whether the features are given as CSR
    loose: bool = False
    markers: list[str] = field(default_factory=list)  # more spellings of a blank, such as "-999"

    @classmethod
    def of_numbers(cls, width: int, fills: Array | None = None) -> "Coding":
        """The coding that makes each column a feature."""
        values = [None] * width if fills is None else fills.tolist()
        return cls([Branch([Number(*pair) for pair in enumerate(values)], [])])

    @property
    def parts(self) -> list[Part]:
        return [part for branch in self.branches for part in branch.parts]

    @property
    def width(self) -> int:
        return sum(branch.width for branch in self.branches)

    @cached_property
    def columns(self) -> list[int]:
        """The input columns that are read."""
        return sorted({part.column for part in self.parts})

    @cached_property
    def _marked(self) -> set[float | str]:
        return set(map(meaning, self.markers))

    def apply(self, columns: Mapping[int, Array], names: Sequence[str] | None) -> Rows:
        """The features. Rows are coded in chunks, which need several times their final memory."""
        n_rows, step = len(columns[self.columns[0]]), max(_CHUNK_VALUES // len(self.parts), 1000)
        chunks = [self._chunk(columns, names, first, step) for first in range(0, n_rows, step)]
        if len(chunks) == 1:
            return chunks[0]
        return sparse.vstack(chunks, format="csr") if self.sparse else np.vstack(chunks)

    def _chunk(
        self, columns: Mapping[int, Array], names: Sequence[str] | None, first: int, count: int
    ) -> Rows:
        own = {column: cells[first : first + count] for column, cells in columns.items()}
        blocks = [self._block(branch, own, names, first) for branch in self.branches]
        if self.sparse:
            return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
        return np.hstack([block.toarray() if sparse.issparse(block) else block for block in blocks])

    def _block(
        self,
        branch: Branch,
        columns: Mapping[int, Array],
        names: Sequence[str] | None,
        first_row: int,
    ) -> Rows:
        # A part sets at most one feature in a row, so each row has one entry for each part.
        shape = len(columns[branch.parts[0].column]), len(branch.parts)
        values, indices, first = np.empty(shape), np.empty(shape, np.int32), 0
        for i, part in enumerate(branch.parts):
            try:
                values[:, i], feature = self._entries(part, columns[part.column], first_row)
            except (ValueError, TypeError) as error:
                name = part.column if names is None else excerpt(names[part.column])
                raise ValueError(f"Column {name} of X: {error}.") from None
            indices[:, i] = first + feature
            first += part.width
        block: Rows = values
        if branch.width > len(branch.parts):
            starts = np.arange(0, values.size + 1, shape[1], dtype=np.int32)
            block = sparse.csr_array((values.ravel(), indices.ravel(), starts), (shape[0], first))
            block.eliminate_zeros()
        for scaling in branch.scalings:
            block = scaling.apply(block)
        return block

    def _entries(self, part: Part, cells: Array, first_row: int) -> tuple[Array, Array | int]:
        """The value that the part gives each row, and which of its features takes that value."""
        if isinstance(part, OneHot):
            values = cells.tolist()
            features = {value: self._feature(part, value) for value in dict.fromkeys(values)}
            chosen = np.fromiter(map(features.__getitem__, values), np.int32, len(values))
            return chosen != NO_FEATURE, np.maximum(chosen, 0)
        numbers = self._numbers(cells)
        missing = np.isnan(numbers) if math.isnan(part.missing) else numbers == part.missing
        if isinstance(part, Indicator):
            return missing, 0
        numbers = numbers if part.fill is None else np.where(missing, part.fill, numbers)
        if not np.isfinite(numbers).all():
            row = np.isfinite(numbers).argmin()
            state = "blank" if np.isnan(numbers[row]) else "infinite"
            raise ValueError(f"row {first_row + row} is {state}")
        return numbers, 0

    def _numbers(self, cells: Array) -> Array:
        """A column as float64, with NaN for each blank."""
        if cells.dtype.kind not in "biufOUT":
            raise ValueError(f"it holds {cells.dtype}, not numbers")
        if cells.dtype.kind in "OUT":
            cells = np.fromiter(map(self._number, cells.tolist()), np.float64, len(cells))
        numbers = np.asarray(cells, np.float64)
        marked = [number for number in self._marked if isinstance(number, float)]
        return np.where(np.isin(numbers, marked), np.nan, numbers) if marked else numbers

    def _number(self, value: Any) -> float:
        if isinstance(value, int | float | np.bool_):
            return float(value)
        if (key := _key(value)) is None or key in self._marked:
            return math.nan
        if isinstance(key, str) and key not in ("true", "false"):
            raise ValueError(f"{excerpt(str(value))} is not a number")
        return key if isinstance(key, float) else float(key == "true")

    def find(self, part: OneHot, value: Any) -> int | None:
        """The feature of a value that training saw, or else None."""
        is_marked = self.markers and _key(value) in self._marked
        return part.find(None if is_marked else value, self.loose)

    def _feature(self, part: OneHot, value: Any) -> int:
        feature = self.find(part, value)
        if (feature := part.unseen if feature is None else feature) is None:
            raise ValueError(f"the model has no category {excerpt(str(value))}")
        return feature


def _key(value: Any) -> float | str | None:
    return None if is_blank(value) else meaning(spelled(value).strip())
