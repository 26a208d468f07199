"""Progress on stderr."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

_LINE_SECONDS = 1.0


@contextmanager
def show_progress(title: str, n_fits: int | None = None) -> Iterator[Callable[[float], None]]:
    """A function that shows the fraction done: as a bar on a terminal, and in lines elsewhere.

    Of several fits it also shows the time left. One fit converges too unevenly to tell that.
    """
    from tqdm import tqdm

    goal = f"of {n_fits:,} fits" if n_fits else "of the way to convergence"
    times = "{elapsed}, {remaining} left" if n_fits else "{elapsed}"
    layout = "{desc}: {percentage:3.0f}% " + goal + " |{bar}| [" + times + "]"
    started, next_line, shown = monotonic(), 0.0, 0.0
    with tqdm(
        desc=title, total=1.0, bar_format=layout, miniters=0, smoothing=0, disable=None
    ) as bar:

        def show(fraction: float) -> None:
            nonlocal next_line, shown
            elapsed = monotonic() - started
            if not bar.disable:
                bar.update(min(fraction, 1.0) - bar.n)
            elif elapsed >= next_line or shown < fraction == 1:
                next_line, shown = elapsed + _LINE_SECONDS, fraction
                known = n_fits and 0 < fraction < 1
                left = f", {elapsed / fraction - elapsed:.0f} s left" if known else ""
                line = f"{title}: {fraction:4.0%} {goal} [{elapsed:.1f} s{left}]"
                print(line, file=sys.stderr, flush=True)

        show(0.0)
        yield show
