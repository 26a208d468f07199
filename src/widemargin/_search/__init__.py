"""Cross-validated search, which shares work among the candidates and the folds."""

from widemargin._search.path_search import PathSearchCV

__all__ = ["PathSearchCV"]
