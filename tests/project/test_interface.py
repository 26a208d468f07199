"""Programs and scripts that were written against a release keep working.

tests/fixtures/interface holds each release's signatures, fitted attributes and command-line flags.
More may be added, but none may go or change. To store a new release's, run this file.
"""

import argparse
import inspect
import io
import json
import re
from importlib import import_module
from unittest import mock

import pytest
import specimens
from helpers import TESTS

import widemargin
from widemargin._cli import main
from widemargin.io import load_predictor

FIXTURES = TESTS / "fixtures" / "interface"
MODULES = ["widemargin", "widemargin.io", "widemargin.plot", "widemargin.dask"]
# Private names, and those that only some versions of scikit-learn add.
NOT_OURS = re.compile(r"_.*|set_\w+_request|set_callbacks")


def fitted_objects():
    """Pairs of a name and an object whose attributes users read."""
    X, signal, y = specimens.rows()
    for name in specimens.SPECIMENS:
        model, _ = specimens.fitted(name)
        yield f"fitted {name}", model[-1] if hasattr(model, "steps") else model
        yield f"predictor {name}", load_predictor(io.BytesIO(specimens.saved(model)))
    yield "fitted search", widemargin.PathSearchCV(widemargin.SVC(), {"C": [1, 2]}).fit(X, y)
    distributed, blocks = import_module("widemargin.dask"), import_module("dask.array").from_array
    for name, target in (("LinearSVC", y), ("LinearSVR", signal), ("NystroemSVC", y)):
        model = getattr(distributed, name)()
        model.set_params(**{"n_components": 9} if name == "NystroemSVC" else {})
        yield f"fitted dask {name}", model.fit(blocks(X), blocks(target))


def signature(function):
    """Each parameter's kind and default, in order."""
    parameters = inspect.signature(function).parameters.values()
    return {
        p.name: [p.kind.name, None if p.default is p.empty else repr(p.default)] for p in parameters
    }


def signatures(fitted):
    found = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            found[f"{module.__name__}.{name}"] = signature(getattr(module, name))
    for owner, instance in fitted.items():
        for name in public_attributes(instance):
            member = getattr(instance, name)
            # What a class inherits from scikit-learn varies with the version of that.
            if inspect.isroutine(member) and member.__module__.startswith("widemargin"):
                found[f"{owner}: {name}"] = signature(member)
    return found


def public_attributes(instance):
    names = [name for name in dir(instance) if not NOT_OURS.fullmatch(name)]
    return [name for name in names if hasattr(instance, name)]


def flags():
    """Each argument of each command, by flag or by position."""
    parser_class = argparse.ArgumentParser
    stop = mock.patch.object(parser_class, "parse_args", autospec=True, side_effect=SystemExit)
    with stop as parse_args, pytest.raises(SystemExit):
        main([])
    root = parse_args.call_args.args[0]
    [commands] = [action.choices for action in root._actions if isinstance(action.choices, dict)]
    found = {}
    for command, parser in {"widemargin": root, **commands}.items():
        positions = (f"argument {number}" for number in range(1, 10))
        for action in parser._actions:
            for name in action.option_strings or [next(positions)]:
                found[f"{command} {name}"] = {
                    "values": action.nargs,
                    "required": action.required,
                    "default": action.default,
                    "choices": action.choices and list(action.choices),
                }
    return found


def interface():
    fitted = dict(fitted_objects())
    attributes = {owner: public_attributes(instance) for owner, instance in fitted.items()}
    return {"signatures": signatures(fitted), "attributes": attributes, "flags": flags()}


def accepts_every_call(new, old):
    """Whether each call that suits the old signature means the same under the new one."""
    for position, (name, (kind, default)) in enumerate(old.items()):
        if name not in new or default not in (None, new[name][1]):
            return False
        if kind != "KEYWORD_ONLY" and new[name][0] != kind:
            return False
        if kind.startswith("POSITIONAL") and list(new).index(name) != position:
            return False
    added = [new[name] for name in new if name not in old]
    return all(default is not None or kind.startswith("VAR") for kind, default in added)


def accepts_every_use(new, old):
    """Whether a flag takes all that it took before, and has the same default."""
    choices = new["choices"] is None or set(old["choices"] or [None]) <= set(new["choices"])
    same = all(new[key] == old[key] for key in ("values", "default"))
    return choices and same and new["required"] <= old["required"]


@pytest.fixture(scope="module")
def today():
    return interface()


@pytest.fixture(params=sorted(FIXTURES.glob("*.json")), ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text("utf-8"))


def test_no_signature_is_lost(today, released):
    for name, old in released["signatures"].items():
        new = today["signatures"][name]
        assert accepts_every_call(new, old), name


def test_no_attribute_is_lost(today, released):
    for owner, names in released["attributes"].items():
        assert not set(names) - set(today["attributes"][owner]), owner


def test_no_flag_is_lost(today, released):
    for name, old in released["flags"].items():
        assert accepts_every_use(today["flags"][name], old), name
    added = today["flags"].keys() - released["flags"].keys()
    commands = {name.split()[0] for name in released["flags"]}
    assert not [n for n in added if today["flags"][n]["required"] and n.split()[0] in commands]


@pytest.mark.parametrize(
    ("new", "compatible"),
    [
        (lambda X, y=None, *, tol=1, seed=0: None, True),
        (lambda X, y=None, tol=1, **more: None, True),
        (lambda X, y=None: None, False),
        (lambda X, y=None, *, tol=2: None, False),
        (lambda X, y, *, tol=1: None, False),
        (lambda X, *, y=None, tol=1: None, False),
        (lambda X, z=0, y=None, *, tol=1: None, False),
        (lambda X, y=None, *, tol=1, seed: None, False),
    ],
)
def test_the_comparison_of_signatures(new, compatible):
    old = signature(lambda X, y=None, *, tol=1: None)
    assert accepts_every_call(signature(new), old) == compatible


def store_this_release():
    """Writes the fixture, with one line for each name. It never replaces one."""
    found = interface()
    parts = [
        ",\n".join(f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in part.items())
        for part in found.values()
    ]
    text = ",\n".join(f'"{key}": {{\n{part}\n}}' for key, part in zip(found, parts, strict=True))
    with open(FIXTURES / f"{widemargin.__version__}.json", "x", encoding="utf-8") as stream:
        stream.write(f"{{\n{text}\n}}\n")


if __name__ == "__main__":
    store_this_release()
