"""FASTA files, which Biopython parses."""

import io
from collections.abc import Iterable, Iterator

from widemargin._formats.streams import File, excerpt, name_of, reading
from widemargin._model.sequence.dna import Sequences, is_dna, read_sequences


def read_fasta(file: File) -> tuple[list[str], Sequences]:
    """The sequences as they are written, and the same as DNA, with their names."""
    try:
        from Bio.SeqIO.FastaIO import SimpleFastaParser
    except ImportError as error:
        raise ImportError("Reading FASTA needs Biopython: pip install 'widemargin[bio]'") from error

    with reading(file) as stream:
        lines = io.TextIOWrapper(io.BytesIO(stream.read()), "utf-8-sig", "replace")
    try:
        records = list(SimpleFastaParser(_record_lines(lines)))  # type: ignore[no-untyped-call]
        if not records:
            raise ValueError("there is no sequence: in FASTA, each follows a line that starts '>'.")
        texts = [text for _, text in records]
        return texts, read_sequences(texts, [name.strip() for name, _ in records])
    except ValueError as error:
        raise ValueError(f"{name_of(file)}: {error}") from None


def _record_lines(lines: Iterable[str]) -> Iterator[str]:
    """Without comments. Biopython skips any title before the first name, and would skip bases."""
    named = False
    for number, line in enumerate(map(str.strip, lines), 1):
        named = named or line.startswith(">")
        if line and not named and is_dna(line):
            raise ValueError(f"line {number} has bases, {excerpt(line)}, before any '>' and name.")
        if line and not line.startswith((";", "#")):
            yield line
