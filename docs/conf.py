"""Builds the manual as a site: `make docs`. The API reference comes from the docstrings."""

import inspect
import re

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
napoleon_custom_sections = ["Fitted attributes"]


def skip_member(app, what, name, member, skip, options):
    """Leaves out what scikit-learn documents, and attributes, which a class's own text lists."""
    if what == "class" and not inspect.isclass(member):
        module = getattr(member, "__module__", None) or ""
        ours = inspect.isroutine(member) and module.startswith("widemargin")
        return skip or not ours or name.endswith("_request")
    return None


def list_attributes(app, what, name, owner, options, lines):
    """Napoleon's own list drops trailing underscores, and misreads several names on a line."""
    if "Attributes" in lines:
        start = lines.index("Attributes")
        lines[start : start + 2] = "Fitted attributes", "-----------------"
        for i in range(start + 2, lines.index("Examples")):
            if not lines[i].startswith(" "):
                lines[i] = re.sub(r"\w+", r"``\g<0>``", lines[i])


def setup(app):
    app.connect("autodoc-process-docstring", list_attributes, priority=400)  # before Napoleon
    app.connect("autodoc-skip-member", skip_member)
