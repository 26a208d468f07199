"""Loads the C core with a short spin for libgomp, which reads its settings once, as it loads.

By default its threads spin for milliseconds between regions. When two of them share a core, every
call then takes that much longer.
"""

import os
from importlib import import_module

if not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys():
    os.environ["GOMP_SPINCOUNT"] = "5000"
    try:
        import_module("widemargin._core.native")
    finally:
        del os.environ["GOMP_SPINCOUNT"]
