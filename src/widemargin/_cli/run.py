"""widemargin run: what `python` does with a script or a module, after `patch_sklearn`."""

import os
import runpy
import sys
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import widemargin
from widemargin._cli.messages import tell


def run(options: Namespace) -> int:
    """The program's own errors, warnings and exit status pass through untouched."""
    name, path = options.program, Path(options.program).absolute()
    if not options.module and not path.is_file():
        tell(f"widemargin: error: {name}: no such script. For a module, use run -m.")
        return 2
    widemargin.patch_sklearn()  # first, so that the program's files cannot shadow what it imports
    sys.argv = [name, *options.arguments]
    if not sys.flags.safe_path:
        sys.path[0] = os.getcwd() if options.module else str(path.resolve().parent)
    if not options.module:
        # runpy.run_path would give __file__ as typed, which a script that changes folder loses.
        main = sys.modules["__main__"] = ModuleType("__main__")
        main.__file__ = str(path)
        exec(compile(path.read_bytes(), path, "exec"), vars(main))
    elif find_spec(name.partition(".")[0]) is None:
        tell(f"widemargin: error: no module named {name!r}.")
        return 2
    else:
        runpy.run_module(name, run_name="__main__", alter_sys=True)
    return 0
