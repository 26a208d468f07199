"""Tables as Markdown, the chart, and the page that holds them."""

from pathlib import Path
from string import Template
from textwrap import fill

from matplotlib import rc_context
from matplotlib.figure import Figure

from .data import SOURCES
from .results import Row, Table, markdown, times


def tables_text(tables: list[Table]) -> str:
    return "\n\n".join(
        f"## {table.title}\n\n{fill(table.text, 100)}\n\n{markdown(table.header, table.rows)}"
        for table in tables
    )


def targets_text(tables: list[Table]) -> str:
    rows = [
        [target.work, target.goal, target.measured, "met" if target.met else "**missed**"]
        for table in tables
        for target in table.targets
    ]
    return markdown(["Work", "Target", "Measured", "Verdict"], rows)


def write_page(path: Path, tables: list[Table], settings: list[Row], caveats: list[str]) -> None:
    """`settings` are those of every case's run; where they differ, the page lists them all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    chart = path.with_suffix(".svg")
    panels = [table for table in tables if table.speedups]
    if panels:
        _draw(panels, chart)
    facts = [[key, "; ".join(sorted({run[key] for run in settings}))] for key in settings[0]]
    text = Template(Path(__file__).with_name("page.md").read_text("utf-8")).substitute(
        chart=f"![Speed-up over the fastest peer, case by case]({chart.name})" if panels else "",
        targets=targets_text(tables),
        settings=markdown(["Measured with", ""], facts),
        caveats="".join(fill(f"- {text}", 100, subsequent_indent="  ") + "\n" for text in caveats),
        tables=tables_text(tables),
        credits=markdown(
            ["Set", "Credit"],
            [[f"[{name}]({source.home})", source.credit] for name, source in SOURCES.items()],
        ),
    )
    path.write_text(text, "utf-8")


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
