"""Tables as Markdown, the chart, and the manual's pages that hold them."""

import re
from collections.abc import Iterable
from pathlib import Path
from string import Template
from textwrap import fill

from matplotlib import rc_context
from matplotlib.figure import Figure

from .data import SOURCES
from .results import Row, Table, Target, markdown, times

# The targets that the README and the performance page lead with, in a user's words.
HEADLINE = {
    "Everyday fits": "Everyday tables, of up to a few thousand rows: fit and predict",
    "Held-out tables": "The same, on tables that we never tuned on",
    "Kernel fit": "Kernel fits of 10,000 to 60,000 rows",
    "Kernel prediction": "Their predictions",
    "Linear fit": "Linear fits of up to 100,000 rows",
    "`PathSearchCV` against scikit-learn's search": "A grid search, against scikit-learn's",
}
PAGES = {
    "everyday": "Everyday fits and fixed costs",
    "kernel": "Kernel models",
    "linear": "Linear models",
    "scale": "Threads, clusters, memory and growth",
    "other": "Searches and other models",
}
README_TABLE = re.compile(r"(<!-- speed[^>]*-->\n\n).*?(\n\n<!-- /speed -->)", re.DOTALL)


def tables_text(tables: list[Table]) -> str:
    return "\n\n".join(
        f"## {table.title}\n\n{fill(table.text, 100)}\n\n{markdown(table.header, table.rows)}"
        for table in tables
    )


def targets_text(targets: Iterable[Target]) -> str:
    rows = [[t.work, t.goal, t.measured, "met" if t.met else "**missed**"] for t in targets]
    return markdown(["Work", "Target", "Measured", "Verdict"], rows)


def write_pages(
    root: Path, tables: dict[str, list[Table]], settings: list[Row], caveats: list[str]
) -> None:
    """Writes under `root`/docs, and in its README. `tables` are listed by the keys of PAGES.

    `settings` are those of every case's run. Where they differ, the method lists them all.
    """
    docs, readme = root / "docs", root / "README.md"
    everything = [table for name in PAGES for table in tables.get(name, [])]
    targets = {target.work: target for table in everything for target in table.targets}
    rows = [[words, targets[work].measured] for work, words in HEADLINE.items() if work in targets]
    headline = markdown(["Work", "Speed-up on two cores"], rows)
    if readme.exists():
        readme.write_text(README_TABLE.sub(rf"\1{headline}\2", readme.read_text("utf-8")), "utf-8")

    written = {name: title for name, title in PAGES.items() if tables.get(name)}
    for name, title in written.items():
        own = targets_text(target for table in tables[name] for target in table.targets)
        lead = (
            "[The method](method.md) says how these were measured. Over several cases, a figure is"
        )
        text = f"# {title}\n\n{lead}\nthe geometric mean of the speed-ups.\n\n{own}\n\n"
        _write(docs / "benchmarks" / f"{name}.md", text + tables_text(tables[name]) + "\n")
    facts = [[key, "; ".join(sorted({run[key] for run in settings}))] for key in settings[0]]
    credits = [[f"[{name}]({source.home})", source.credit] for name, source in SOURCES.items()]
    method = _template("method.md").substitute(
        settings=markdown(["Measured with", ""], facts),
        caveats="".join(fill(f"- {text}", 100, subsequent_indent="  ") + "\n" for text in caveats),
        credits=markdown(["Set", "Credit"], credits),
    )
    _write(docs / "benchmarks" / "method.md", method)

    if panels := [table for table in everything if table.speedups]:
        _draw(panels, docs / "performance.svg")
    links = written | {"method": "Method and data, and how to run the benchmarks"}
    overview = _template("performance.md").substitute(
        headline=headline,
        chart="![Speed-up over the fastest peer, case by case](performance.svg)" if panels else "",
        misses=targets_text(target for target in targets.values() if not target.met),
        contents="\n".join(f"- [{title}](benchmarks/{name}.md)" for name, title in links.items()),
    )
    _write(docs / "performance.md", overview)


def _template(name: str) -> Template:
    return Template((Path(__file__).with_name("pages") / name).read_text("utf-8"))


def _write(path: Path, text: str) -> None:
    note = "<!-- Written by `python -m benchmarks`: edit benchmarks/, not this page. -->"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text.replace("\n\n", f"\n\n{note}\n\n", 1), "utf-8")


def _draw(panels: list[Table], path: Path) -> None:
    heights = [len(panel.speedups) + 1 for panel in panels]
    figure = Figure(
        figsize=(8, 0.7 + 0.22 * sum(heights) + 0.3 * len(panels)), layout="constrained"
    )
    grid = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)
    for axes, panel in zip(grid[:, 0], panels, strict=True):
        ratios = list(panel.speedups.values())
        colours = ["#2b6cb0" if ratio >= 1 else "#c53030" for ratio in ratios]
        bars = axes.barh(list(panel.speedups), [r - 1 for r in ratios], left=1, color=colours)
        axes.bar_label(bars, [times(ratio) for ratio in ratios], padding=3, fontsize=8)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.set_title(panel.title, loc="left", fontweight="bold")
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
        axes.invert_yaxis()
    ratios = [1, *(ratio for panel in panels for ratio in panel.speedups.values())]
    axes.set(xscale="log", xlim=(min(ratios) / 1.5, max(ratios) * 1.5))
    axes.set_xlabel("Speed-up over the fastest peer (log scale)")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.tick_params(which="minor", labelbottom=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "widemargin"}):
        figure.savefig(path, metadata={"Date": None})
