"""Progress on stderr."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

_LINE_SECONDS = 1.0


@contextmanager
def show_progress(
    title: str, goal: str = "of the way to convergence"
) -> Iterator[Callable[[float], None]]:
    """A function that shows the fraction done: as a bar on a terminal, and in lines elsewhere."""
    from tqdm import tqdm

    layout = "{l_bar}{bar}| " + goal + " [{elapsed}]"
    started, next_line, shown = monotonic(), 0.0, 0.0
    with tqdm(desc=title, total=1.0, bar_format=layout, miniters=0, disable=None) as bar:

        def show(fraction: float) -> None:
            nonlocal next_line, shown
            elapsed = monotonic() - started
            if not bar.disable:
                bar.update(min(fraction, 1.0) - bar.n)
            elif elapsed >= next_line or shown < fraction == 1:
                next_line, shown = elapsed + _LINE_SECONDS, fraction
                line = f"{title}: {fraction:4.0%} {goal} [{elapsed:.1f} s]"
                print(line, file=sys.stderr, flush=True)

        show(0.0)
        yield show
