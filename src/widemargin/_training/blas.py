"""Keeping BLAS to one thread. Its idle threads busy-wait, and take cores from the solver's."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_lock, _limit = threading.Lock(), ExitStack()
_n_users = 0


@contextmanager
def serial_blas() -> Iterator[None]:
    """The limit is the whole process's, so the last thread to leave lifts it."""
    global _n_users
    with _lock:
        if _n_users == 0:
            _limit.enter_context(_controller().select(user_api="blas").limit(limits=1))
        _n_users += 1
    try:
        yield
    finally:
        with _lock:
            _n_users -= 1
            if _n_users == 0:
                _limit.close()
