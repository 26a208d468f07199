import argparse
import signal
import warnings
from importlib import import_module

FULL_SIZES = {
    "random_problems": 20_000,
    "flat_memory": 4000,
    "concurrency": 16,
    "limits": 512,
    "huge_fit": 2**31 + 2**24,
}

parser = argparse.ArgumentParser(prog="python -m stress", description="Run the long tests.")
parser.add_argument("name", nargs="?", choices=FULL_SIZES, help="one of them (default: all)")
parser.add_argument("sizes", nargs="*", type=int, help="the arguments of its run()")
arguments = parser.parse_args()
warnings.simplefilter("error")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
for name in [arguments.name] if arguments.name else FULL_SIZES:
    figures = import_module(f"stress.{name}").run(*arguments.sizes or [FULL_SIZES[name]])
    print(f"{name}: {figures}", flush=True)
