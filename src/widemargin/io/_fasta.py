"""Files of DNA sequences."""

from widemargin._formats.fasta import read_fasta
from widemargin._formats.streams import File


def load_fasta(path: File) -> tuple[list[str], list[str]]:
    """Read DNA sequences from a FASTA file. This needs ``pip install 'widemargin[bio]'``.

    Parameters
    ----------
    path : path or file object
        A path is decompressed if it ends in ``.gz``, ``.bz2`` or ``.xz``.

    Returns
    -------
    names : list of str
        The whole line after each ``>``.
    sequences : list of str
        Each on one line, with its case and ambiguity codes as they are in the file.

    Raises
    ------
    ValueError
        Naming the first sequence that is not DNA.

    Examples
    --------
    >>> from io import StringIO
    >>> from widemargin.io import load_fasta
    >>> load_fasta(StringIO(">peak 1\\nACGT\\nacgn\\n>peak 2\\nTTGA\\n"))
    (['peak 1', 'peak 2'], ['ACGTacgn', 'TTGA'])
    """
    texts, sequences = read_fasta(path)
    return list(sequences.names or ()), texts
