"""Arrays cut into Dask blocks, clusters, and the comparison with a local fit."""

from contextlib import contextmanager
from itertools import pairwise

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from oracle import certify

import widemargin


@contextmanager
def cluster_client(threads_per_worker=1):
    """Two worker processes on loopback."""
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=threads_per_worker,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",  # for the health routes alone
            scheduler_kwargs={"dashboard": False},
            silence_logs=100,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def cut(array, ends=3, known=True):
    """Blocks that end at these rows and at the last, or this many even ones."""
    n_rows = array.shape[0]
    if isinstance(ends, int):
        ends = np.linspace(0, n_rows, ends + 1)[1:-1].astype(int)
    return da.concatenate(
        [
            da.from_delayed(
                dask.delayed(array[first:end], traverse=False),
                (end - first if known else np.nan, *array.shape[1:]),
                meta=array[:0],
            )
            for first, end in pairwise([0, *ends, n_rows])
        ]
    )


def local_twin(model, **settings):
    return getattr(widemargin, type(model).__name__)(**model.get_params() | settings)


def assert_solves_the_local_problem(model, X, y, sample_weight=None):
    """The objective is the model's own and within `tol` of the optimum, and the gap is no boast."""
    exact = local_twin(model, tol=1e-9, dual=False, max_iter=-1, warm_start=False)
    optimum = exact.fit(X, y, sample_weight).objective_
    primal = [certificate.primal for certificate in certify(model, X, y, sample_weight)]
    assert_allclose(model.objective_, primal, rtol=1e-9)
    assert_allclose(model.objective_, optimum, rtol=model.tol + 1e-8)
    assert model.converged_.all()
    assert (model.duality_gap_ <= model.tol).all()
    assert (model.objective_ * (1 - model.duality_gap_) <= optimum * (1 + 1e-9)).all()
