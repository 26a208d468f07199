import signal

import pytest

pytest.register_assert_rewrite("helpers", "oracle")

# These start clusters, interpreters or compilers.
SLOW = ("tests/dask/", "tests/gpu/", "tests/manual/", "tests/solvers/test_stress.py")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the first case of each fast test")


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        first_cases = {}
        for item in items:
            if not item.nodeid.startswith(SLOW):
                first_cases.setdefault(item.nodeid.partition("[")[0], item)
        items[:] = first_cases.values()


def pytest_configure(config):
    # A fit that warns has not done what its test asked, unless the test expects the warning.
    config.addinivalue_line("filterwarnings", "error")
    config.addinivalue_line("filterwarnings", "ignore:Creating scratch directories")  # a busy Dask
    # A shell starts background jobs with Ctrl-C ignored, and some tests press it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=["generic", "avx2", "avx512", "neon"])
def isa(request):
    """Runs a test once for each instruction set of this CPU."""
    from widemargin._core import native

    usual = native.isa_name()
    if not native.select_isa(request.param):
        pytest.skip(f"this CPU has no {request.param}")
    yield request.param
    native.select_isa(usual)
