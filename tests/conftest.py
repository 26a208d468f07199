import signal

import pytest

pytest.register_assert_rewrite("helpers", "oracle")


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
