"""Notes, warnings and errors, which go to standard error."""

import sys
from typing import Any


def printable(text: str) -> str:
    """Escape line breaks and control characters, which text from a file may hold."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def tell(line: str) -> None:
    print(printable(line), file=sys.stderr, flush=True)


def listed(items: list[str], most: int = 12) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def percentage(chosen: Any) -> str:
    """The share of the rows that a mask chooses."""
    return f"{100 * chosen.mean():.6g}% ({chosen.sum():,} of {len(chosen):,})"
