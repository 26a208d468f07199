"""Paths and file objects as binary streams, with compression and atomic writes."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, TypeAlias

File: TypeAlias = str | bytes | os.PathLike[str] | IO[Any]

_CODECS: dict[str, Callable[..., Any]] = {
    # Without a name or a time in the header, equal contents give equal files.
    ".gz": lambda stream, mode: gzip.GzipFile("", mode, 6, stream, mtime=0),
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
}


def name_of(file: File) -> str:
    name = getattr(file, "name", None) if _is_open(file) else file
    return os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else "<stream>"


def extension(file: File) -> str:
    """The file's extension in lower case, apart from any compression."""
    path = Path(name_of(file).lower())
    return (path.with_suffix("") if path.suffix in _CODECS else path).suffix


def excerpt(text: str | bytes) -> str:
    """Text from a file, made fit for a one-line message."""
    shown = text[:40].decode(errors="replace") if isinstance(text, bytes) else text[:40]
    return repr(shown) + "..." * (len(text) > 40)


@contextmanager
def reading(file: File) -> Iterator[IO[bytes]]:
    """A path is decompressed by its extension. A file object is read as it is, and left open."""
    if _is_open(file):
        yield _as_binary(file)
        return
    path = Path(os.fsdecode(file))  # type: ignore[arg-type]
    try:
        with path.open("rb") as stream, _coded(stream, path, "rb") as decompressed:
            yield decompressed
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None):  # from the system, and not from a decompressor
            raise
        raise ValueError(f"{path}: cannot be decompressed: {error}") from None


@contextmanager
def writing(file: File) -> Iterator[IO[bytes]]:
    """A path keeps its old contents unless the block ends without an error."""
    if _is_open(file):
        yield _as_binary(file)
        return
    path = Path(os.fsdecode(file))  # type: ignore[arg-type]
    with _replacing(path) as stream, _coded(stream, path, "wb") as compressed:
        yield compressed


def _coded(stream: IO[bytes], path: Path, mode: str) -> Any:
    codec = _CODECS.get(path.suffix.lower())
    return codec(stream, mode) if codec else nullcontext(stream)


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced by renaming
        with path.open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".widemargin-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename = str(path)
        raise
    finally:
        if draft.exists():
            draft.unlink()


def _is_open(file: File) -> bool:
    return hasattr(file, "read") or hasattr(file, "write")


def _as_binary(file: Any) -> Any:
    return _Utf8(file) if hasattr(file, "encoding") else file


class _Utf8:
    """A text file object that takes and gives bytes."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def read(self, size: int = -1) -> bytes:
        return self._file.read(size).encode(errors="replace")

    def write(self, data: bytes) -> int:
        return self._file.write(bytes(data).decode())


class Rewound(io.RawIOBase):
    """A stream from its start again, given what has been read of it. It need not be seekable."""

    def __init__(self, start: bytes, rest: IO[bytes]) -> None:
        self._pending, self._rest, self._latest = start, rest, start[-1:]
        self.last_byte: bytes | None = None  # once the end has been reached

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._pending or self._rest.read(len(buffer))
        block, self._pending = block[: len(buffer)], block[len(buffer) :]
        buffer[: len(block)] = block
        self._latest = block[-1:] or self._latest
        self.last_byte = None if block else self._latest
        return len(block)
