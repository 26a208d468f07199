"""The docstrings, from which the API reference is made, are complete, and their examples run."""

import doctest
import inspect
import re
from importlib import import_module

import pytest
from datasets import sample
from helpers import ESTIMATORS, each_model, variant

MODULES = [import_module(f"widemargin{name}") for name in ("", ".io", ".plot", ".dask")]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
}
METHODS = {
    method.__qualname__: method
    for owner in filter(inspect.isclass, PUBLIC.values())
    for _, method in inspect.getmembers(owner, inspect.isroutine)
    if ">>>" in (method.__doc__ or "") and method.__module__.startswith("widemargin")
}


@pytest.mark.parametrize("name", PUBLIC | METHODS)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    import_module("matplotlib").use("agg")
    text = (PUBLIC | METHODS)[name].__doc__
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, None)
    failed, attempted = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(
        example
    )
    import_module("matplotlib.pyplot").close("all")
    assert attempted and not failed


@each_model(ESTIMATORS)
def test_every_parameter_and_attribute_is_described(model):
    fitted = variant(model).fit(*sample(model))
    entries = " ".join(re.findall(r"^\w[\w, ]*(?= :|$)", model.__doc__, re.MULTILINE))
    assert {name for name in vars(fitted) if name[0] != "_"} <= set(re.findall(r"\w+", entries))
