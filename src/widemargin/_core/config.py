"""The instruction set in use."""

import os

from widemargin import __version__
from widemargin._core import native
from widemargin._core.threads import thread_count


def select_isa_from_environment() -> None:
    name = os.environ.get("WIDEMARGIN_ISA", "").strip().lower() or None
    if not native.select_isa(name):
        raise ImportError(
            f"WIDEMARGIN_ISA={name} names no instruction set of this CPU, which runs: "
            + ", ".join(native.available_isas())
        )


def show_config() -> None:
    """Print the version, the instruction set in use and the default number of threads.

    Examples
    --------
    >>> import widemargin
    >>> widemargin.show_config()
    widemargin ...
    threads: ...
    """
    print(f"widemargin {__version__}")
    print(f"instruction set: {native.isa_name()}")
    print(f"available: {', '.join(native.available_isas())}")
    print(f"OpenMP: {'yes' if native.openmp_threads() else 'no'}")
    print(f"threads: {thread_count(None)}")
