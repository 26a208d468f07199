"""Which columns of a table are the features, and which is the target."""

from argparse import Namespace

from widemargin._cli.data import Data
from widemargin._cli.messages import listed
from widemargin._core import Array
from widemargin._formats.cells import Cells
from widemargin._formats.saved import CLASSIFIERS, DETECTORS, Layout, SavedModel
from widemargin._formats.streams import excerpt
from widemargin._formats.table import Table


def table_training_data(cells: Cells, options: Namespace, estimator: str) -> Data:
    named = [own for own in (options.target, *options.ignore) if own and not own.isdigit()]
    table = Table(cells, options.header, options.decimal, named)
    ignored = {_column(table, text) for text in options.ignore}
    features = [column for column in range(table.width) if column not in ignored]
    target = None if options.target is None else _column(table, options.target)
    if target is None and estimator not in DETECTORS and features:
        target = features[-1]
    features = [column for column in features if column != target]
    if not features:
        raise ValueError(
            f"{table.name}: found {table.width} column(s), which leaves no features. "
            "If there are more, check the quotes or pass --delimiter."
        )
    names = target_name = None
    if table.names is not None:
        names = [table.names[column] for column in features]
        target_name = None if target is None else table.names[target]
        if len({*names, target_name}) <= len(names):
            for own in names:
                table.find(own)  # refuses the name that stands twice
    X = table.numbers(features, ", or name the column in --ignore or --target")
    y = None if target is None or estimator in DETECTORS else _targets(table, target, estimator)
    return Data(X, y, names, Layout(None, table.width, features, target, target_name), table.notes)


def table_prediction_data(cells: Cells, options: Namespace, saved: SavedModel) -> Data:
    table = Table(cells, options.header, options.decimal, saved.feature_names or ())
    layout, names, count = saved.layout, saved.feature_names, saved.n_features
    target = None if options.target is None else _column(table, options.target)
    others = [column for column in range(table.width) if column != target]
    if names is not None and table.names is not None:
        found = [table.find(name) for name in names]
        features = [column for column in found if column is not None]
        if len(features) < count:
            missing = [excerpt(n) for n, column in zip(names, found, strict=True) if column is None]
            raise ValueError(f"{table.name} lacks the column(s) {listed(missing)}.")
        if len(set(features)) < count:
            raise ValueError(f"{table.name}: one column matches several of the model's names.")
        if target is None and layout.target_name is not None:
            target = table.find(layout.target_name)
    elif len(others) == count:
        features = others
    elif target is None and layout.features is not None and table.width == layout.width:
        features, target = layout.features, layout.target
    elif target is None and layout.features is None and table.width == count + 1:
        *features, target = others
    else:
        raise ValueError(
            f"{table.name} has {table.width} column(s); the model has {count} features."
        )

    X, y, notes = table.numbers(features), None, list(table.notes)
    if target is not None:
        try:
            y = _targets(table, target, saved.final.estimator)
        except ValueError as error:  # rows to be predicted need no target
            notes.append(f"No scores: {error}")
    return Data(X, y, notes=notes)


def _column(table: Table, text: str) -> int:
    found = table.find(text)
    if found is None and text.isdecimal() and 1 <= int(text) <= table.width:
        return int(text) - 1
    if found is None:
        known = (
            f"1 to {table.width}" if table.names is None else listed([*map(excerpt, table.names)])
        )
        raise ValueError(f"{table.name} has no column {excerpt(text)}. Its columns are {known}.")
    return found


def _targets(table: Table, column: int, estimator: str) -> Array:
    if estimator not in CLASSIFIERS:
        return table.numbers([column])[:, 0]
    labels = table.text(column)
    if (labels == "").any():
        table.refuse(int((labels == "").argmax()), column, "the label is empty")
    return labels
