"""Pictures of fitted models. Each takes ``ax=None`` and returns the axes."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("widemargin.plot needs matplotlib: pip install 'widemargin[plot]'") from error

from widemargin.plot._boundary import decision_boundary
from widemargin.plot._feature_space import feature_space
from widemargin.plot._search import search
from widemargin.plot._sequence import sequence

__all__ = ["decision_boundary", "feature_space", "search", "sequence"]
