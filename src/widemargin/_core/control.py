"""The threads, time and progress report that a piece of work is given."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from time import monotonic

_PF_FORKNOEXEC = 0x40  # see proc(5)


def _is_forked() -> bool:
    """Whether Linux marks this process as forked, even if that was before the core was loaded."""
    stat = Path("/proc/self/stat")
    flags = int(stat.read_bytes().rpartition(b")")[2].split()[6]) if stat.exists() else 0
    return bool(flags & _PF_FORKNOEXEC)


class Control:
    """The clock starts when it is made. `progress` is called with the fraction done."""

    __slots__ = ("_deadline", "_span", "progress", "threads")
    forked = _is_forked()

    def __init__(
        self,
        threads: int,
        seconds: float = math.inf,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        self.threads = threads
        self.progress = progress
        self._deadline = monotonic() + seconds
        self._span = (0.0, 1.0)

    def seconds_left(self) -> float:
        return max(0.0, self._deadline - monotonic())

    def report(self, fraction: float) -> None:
        if self.progress is not None:
            start, width = self._span
            self.progress(start + width * fraction)

    def paused_at(self, fraction: float) -> "Control":
        """A control for work that cannot be cut short, and whose own progress is not shown."""
        return Control(self.threads, progress=lambda _: self.report(fraction))

    def split(self, sizes: Sequence[float]) -> Iterator["Control"]:
        """A control for each step in turn. Time that a step leaves goes to the later ones."""
        start, width = self._span
        total = left = sum(sizes)
        for size in sizes:
            part = Control(self.threads, self.seconds_left() * size / left, self.progress)
            part._span = (start + width * (total - left) / total, width * size / total)
            yield part
            left -= size
