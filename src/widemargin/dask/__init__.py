"""Estimators that fit and predict Dask arrays and frames. Dask is imported only for those."""

from widemargin.dask._estimators import LinearSVC, LinearSVR, NystroemSVC

__all__ = ["LinearSVC", "LinearSVR", "NystroemSVC"]
