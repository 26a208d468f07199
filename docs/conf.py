"""Builds the manual as a site: `make docs`. The API reference comes from the docstrings."""

import inspect

import widemargin

project = "widemargin"
release = widemargin.__version__
copyright = "the widemargin developers"

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
exclude_patterns = ["templates"]
templates_path = ["templates"]
html_theme = "furo"
html_title = f"widemargin {release}"
html_show_sourcelink = False
myst_heading_anchors = 3

autosummary_ignore_module_all = False  # a module's pages are those of its __all__
autodoc_typehints = "none"
default_role = "py:obj"
napoleon_use_ivar = True


def skip_member(app, what, name, member, skip, options):
    """Leaves out what scikit-learn documents, and attributes, which a class's own text lists."""
    if what == "class" and not inspect.isclass(member):
        ours = inspect.isroutine(member) and member.__module__.startswith("widemargin")
        return skip or not ours or name.endswith("_request")
    return None


def setup(app):
    app.connect("autodoc-skip-member", skip_member)
