"""The styled lines of the console report, and the plainest way to print them."""

import re
import sys
from collections.abc import Sequence

from repterm.runner.results import TestInfo

Span = tuple[str, str]  # text, and a rich style
Line = Sequence[Span]


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that it cannot act on the terminal that shows it."""
    if text.isprintable():
        return text
    return re.sub(
        "[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text.expandtabs()
    )


def one_line(text: str) -> str:
    """The same, for a name."""
    return printable(text).replace("\n", "\\n")


def duration(milliseconds: float) -> str:
    """For example `12 ms` or `1.5 s`."""
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"


class PlainPrinter:
    """Prints lines without styles. A run that passes in a pipe never has to import rich."""

    def __init__(self) -> None:
        self._pending: list[str] = []

    def line(self, line: Line) -> None:
        """Queue a line."""
        self._pending.append("".join([text for text, _ in line]) + "\n")

    def progress(self, done: int, failed: int, total: int, running: Sequence[TestInfo]) -> None:
        """Show what is queued, and how far the run has come."""
        self.flush()

    def flush(self) -> None:
        """Show what is queued."""
        if self._pending:
            sys.stdout.write("".join(self._pending))
            sys.stdout.flush()
            self._pending.clear()

    def close(self) -> None:
        """Take the progress display away."""
        self.flush()
