"""Model files. scikit-learn is imported only by the functions that need it."""

from typing import Any

from widemargin._formats.models import read_model, write_model
from widemargin._formats.predictor import predictor_of
from widemargin._formats.streams import File, name_of


def save_model(estimator: Any, path: File, format: str = "widemargin") -> None:
    """Write a fitted model, without pickling anything.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        One of widemargin's estimators; a pipeline of those and of scikit-learn's
        ``StandardScaler``, ``MinMaxScaler``, ``MaxAbsScaler`` and ``RobustScaler``; or a search,
        whose best estimator is saved. A pipeline may start with a ``ColumnTransformer`` of those
        scalers, ``SimpleImputer`` and ``OneHotEncoder``.
    path : path or file object
        A path is replaced atomically, and compressed if it ends in ``.gz``, ``.bz2`` or ``.xz``.
    format : "widemargin", "libsvm", "liblinear", "lsgkm" or "onnx"
        LIBSVM's, LIBLINEAR's and LS-GKM's hold no scaling, text labels or column names. ONNX holds
        the whole model for other programs, and cannot be loaded again. It needs
        ``widemargin[onnx]``.

    Raises
    ------
    ValueError
        Naming the step, kernel or setting that the format cannot hold.

    Examples
    --------
    >>> from widemargin import SVC
    >>> from widemargin.io import save_model
    >>> save_model(SVC().fit([[0], [1]], ["low", "high"]), "level.model")
    """
    from widemargin.io._estimators import to_saved

    write_model(to_saved(estimator), path, format)


def load_model(path: File, *, n_features: int | None = None) -> Any:
    """Read a widemargin, LIBSVM, LIBLINEAR or LS-GKM model as an estimator or a pipeline.

    Parameters
    ----------
    path : path or file object
    n_features : int, optional
        The width of the rows to be predicted. LIBSVM and LIBLINEAR models do not fix it, and are by
        default as wide as the last feature that they use.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, inconsistent or of a newer format.

    Examples
    --------
    >>> from widemargin import SVC
    >>> from widemargin.io import load_model, save_model
    >>> save_model(SVC().fit([[0], [1]], ["low", "high"]), "level.model")
    >>> load_model("level.model")
    SVC()
    """
    from widemargin.io._estimators import from_saved

    saved = read_model(path, n_features)
    try:
        return from_saved(saved)
    except ValueError as error:
        raise ValueError(f"{name_of(path)}: cannot be loaded: {str(error).rstrip('.')}.") from None


def load_predictor(path: File, *, n_features: int | None = None) -> Any:
    """Read a model for prediction alone, without importing scikit-learn.

    The result has whichever of ``predict``, ``decision_function``, ``predict_proba``,
    ``predict_log_proba``, ``score_samples`` and ``transform`` the estimator had. It applies any
    coding of columns and scaling, and may be shared among threads. It takes matrices, frames, and
    records: a dict, a list of dicts or a dict of columns. See `load_model` for the rest.

    Examples
    --------
    >>> from widemargin import SVC
    >>> from widemargin.io import load_predictor, save_model
    >>> save_model(SVC().fit([[0], [1]], ["low", "high"]), "level.model")
    >>> load_predictor("level.model").predict([[0.9]]).tolist()
    ['high']
    """
    return predictor_of(read_model(path, n_features))
