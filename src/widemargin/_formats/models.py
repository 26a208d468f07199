"""Model files of any format."""

import io
from collections.abc import Callable
from typing import IO

from widemargin._formats import container
from widemargin._formats.checks import check_model
from widemargin._formats.liblinear import read_liblinear, write_liblinear
from widemargin._formats.libsvm import read_libsvm, write_libsvm
from widemargin._formats.lsgkm import is_lsgkm, read_lsgkm, write_lsgkm
from widemargin._formats.saved import SavedModel
from widemargin._formats.schema import from_document, to_document
from widemargin._formats.streams import File, Rewound, name_of, reading, writing

FORMATS = ("widemargin", "libsvm", "liblinear", "lsgkm", "onnx")
_TEXT_READERS = {b"svm_type": read_libsvm, b"solver_type": read_liblinear}
_TEXT_WRITERS = {"libsvm": write_libsvm, "liblinear": write_liblinear, "lsgkm": write_lsgkm}


def read_model(file: File, n_features: int | None = None) -> SavedModel:
    """Read and check a model. Only LIBSVM's and LIBLINEAR's can be widened to `n_features`."""
    name = name_of(file)
    with reading(file) as stream:
        start = stream.read(128)
        first_word = (start.removeprefix(b"\xef\xbb\xbf").split() or [b""])[0]
        read_text, whole = _TEXT_READERS.get(first_word), Rewound(start, stream)
        if read_text is read_libsvm and is_lsgkm(start):
            read_text = read_lsgkm
        if read_text is None and not start.startswith(container.MAGIC):
            raise ValueError(f"{name}: {_why_not_a_model(start)}.")
        saved = None if read_text is None else _read_text(read_text, whole, name)
        try:
            saved = saved or from_document(container.read_document(io.BufferedReader(whole)))
            check_model(saved)
        except (TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
            cause = f"an entry is missing or of the wrong type ({type(error).__name__}: {error})"
            raise ValueError(f"{name}: cannot be loaded: {cause}.") from error
        except ValueError as error:
            raise ValueError(f"{name}: cannot be loaded: {str(error).rstrip('.')}.") from None

    if n_features is None or n_features == saved.n_features:
        return saved
    if read_text in (None, read_lsgkm) or n_features < saved.n_features:
        raise ValueError(f"{name}: the model has {saved.n_features} features, not {n_features}.")
    return saved.widened(n_features)


def _read_text(
    read: Callable[[IO[bytes], str], SavedModel], stream: Rewound, name: str
) -> SavedModel:
    try:
        return read(io.BufferedReader(stream), name)
    finally:
        # If the file was cut, that is the cause of any other error too.
        if stream.last_byte not in (None, b"\n"):
            raise ValueError(f"{name}: the last line does not end, so the file may be truncated.")


def write_model(saved: SavedModel, file: File, format: str) -> None:
    if format not in FORMATS:
        raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}.")
    try:
        check_model(saved)  # never write what would not load
    except ValueError as error:
        raise ValueError(f"The model cannot be saved: {error}.") from None
    with writing(file) as stream:
        if format == "widemargin":
            container.write_document(stream, to_document(saved))
        elif format == "onnx":
            from widemargin._formats.onnx.write import write_onnx  # an optional dependency

            write_onnx(stream, saved)
        else:
            _TEXT_WRITERS[format](stream, saved)


def _why_not_a_model(start: bytes) -> str:
    if container.MAGIC.startswith(start):
        return "the file is truncated" if start else "the file is empty"
    if start.startswith(b"\x08") and b"widemargin" in start:
        return "this is an ONNX export, which only an ONNX runtime reads"
    if container.MAGIC[1:11] in start[:16]:
        return "the file is damaged, as if it had been copied as text"
    if start.startswith(b"\x80"):
        return "this looks like a pickle, which is never loaded: write models with save_model"
    return "this is not a widemargin, LIBSVM or LIBLINEAR model"
