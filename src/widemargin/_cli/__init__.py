"""The command line. Each command imports only what it needs, so that predicting starts quickly."""

import gc
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from widemargin._cli.arguments import parse
from widemargin._cli.messages import tell


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    options = parse(sys.argv[1:] if argv is None else argv)
    if options.command == "run":  # the program keeps its own warnings and tracebacks
        return import_module("widemargin._cli.run").run(options)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: tell(f"warning: {_joined(message)}")
            _command(options.command).run(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        tell("widemargin: interrupted")
        return 130
    except BrokenPipeError:  # as in `| head`; Python must not try to flush again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, MemoryError, ImportError) as error:
        tell(f"widemargin: error: {_cause(error)}")
        for note in getattr(error, "__notes__", ()):
            tell(f"  {note}")
        return 1
    return 0


def _command(name: str) -> ModuleType:
    # Garbage collection during the imports and at exit would take a fifth of a short run.
    gc.disable()
    try:
        return import_module(f"widemargin._cli.{name.replace('-', '_')}")
    finally:
        gc.freeze()
        gc.enable()


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return f"out of memory. {error}"
    return _joined(error)


def _joined(message: object) -> str:
    return " ".join(line.strip() for line in str(message).splitlines() if line.strip())
