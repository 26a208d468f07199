"""Lines for people."""

import sys


def printable(text: str) -> str:
    """Text from a file can neither break the line nor drive the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def tell(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def listed(items: list[str], most: int = 12) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more
