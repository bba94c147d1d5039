"""A terminal's screen, emulated only when somebody looks."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from repterm.terminal.events import CommandStarted, Output, Resize, Stream

if TYPE_CHECKING:
    from repterm.screen.emulator import Emulator

_BLOCK = 4 * 1024 * 1024


class Display:
    """Queues what happens on a terminal until `emulator` is asked for."""

    def __init__(self, cols: int, rows: int) -> None:
        self.replies = b""  # to the queries in what has been emulated
        self._size = (cols, rows)
        self._emulator: Emulator | None = None
        self._pending: deque[CommandStarted | Resize | Output] = deque()

    def note(self, event: CommandStarted | Resize) -> None:
        """Queue a change."""
        self._pending.append(event)

    def note_output(self, stream: Stream, buffer: bytearray, start: int) -> None:
        """Queue the end of a buffer."""
        last = self._pending[-1] if self._pending else None
        if isinstance(last, Output) and last.buffer is buffer:
            last.end = len(buffer)
        else:
            self._pending.append(Output(0.0, 0, stream, buffer, start, len(buffer)))

    def emulator(self) -> Emulator:
        """The emulator, brought up to date."""
        if self._emulator is None:
            from repterm.screen.emulator import Emulator

            self._emulator = Emulator(*self._size)
        emulator = self._emulator
        while self._pending:
            event = self._pending.popleft()
            if isinstance(event, Output):
                for start in range(event.start, event.end, _BLOCK):
                    self.replies += emulator.feed(event.shown(start, min(start + _BLOCK, event.end)))
                continue
            if isinstance(event, CommandStarted):
                emulator.start_afresh()
            if (event.cols, event.rows) != self._size:
                self._size = (event.cols, event.rows)
                emulator.resize(*self._size)
        return emulator
