"""The text that `Process.expect` searches: output that is new and is not echo."""

import re
import termios
from time import monotonic
from typing import Any

from repterm.screen.plain import Transcriber
from repterm.terminal.echo import Typed, kernel_echo, squash

_BLOCK = 128 * 1024
_WHOLE_SEARCH_SPACING = 8
_OVERLAP = 1024  # of text already searched, a quick search for a regex covers this much again
_REMEMBERED = 8
_LINE = 1000
_ANYTHING = re.compile(".*", re.DOTALL)
# Line editors turn bracketed paste on while they edit a line, and off while it runs.
_PASTE_MODE = b"\x1b[?2004"
_TOGGLE_LENGTH = len(_PASTE_MODE) + 1


def _find(wanted: str | re.Pattern[str], text: str, position: int) -> re.Match[str] | None:
    if not isinstance(wanted, str):
        return wanted.search(text, position)
    # Compiling a pattern for each piece of text would cost as much as the exchange itself.
    start = text.find(wanted, position)
    return None if start < 0 else _ANYTHING.match(text, start, start + len(wanted))


class Transcript:
    """Reads a command's buffer as far as a search needs, and forgets what has been matched."""

    def __init__(self, buffer: bytearray, start: int = 0) -> None:
        self.text = ""
        self._last_line = ""
        self._buffer = buffer
        self._read = start
        self._transcriber = Transcriber()
        self._searched = 0
        self._whole_search = (0, 0.0)  # how much had been read at the last one, and when the next is due
        self._open: list[Typed] = []  # input whose echo has not ended
        self._closed: list[Typed] = []  # recent input that a line editor may draw once more
        self._edits_lines = False  # the program has been seen to take input without the kernel's echo
        self._prompts: set[str] = set()
        self._editing: list[tuple[int, bool]] = []

    def catch_up(self, *, forget: bool) -> None:
        """Read all output so far. With `forget`, no later search finds it."""
        while self._advance():
            if forget:
                self._cut(0, len(self.text))
        if forget and self.text:
            self._cut(0, len(self.text))

    def note_input(self, text: str, attributes: list[Any]) -> str | None:
        """Expect the echo of input written under these terminal flags. Returns the kernel's, if known."""
        local = attributes[3]
        start = len(self.text)
        if local & termios.ECHO:
            if (exact := kernel_echo(text, attributes)) != "":
                self._open.append(Typed(text, start, exact, ""))
                self._open[-1].entered = text.endswith(("\r", "\n"))
            return exact
        if not local & termios.ICANON and not text.startswith("\x1b"):
            for line in text.splitlines(keepends=True):
                self._note_edited(line, start)
        return None

    def _note_edited(self, line: str, start: int) -> None:
        self._edits_lines = True
        if self._open and not (typed := self._open[-1]).entered and typed.exact is None:
            typed.extend(line)
        else:
            typed = Typed("", start, None, squash(self.prompt))
            typed.extend(line)
            self._open.append(typed)
            if typed.prompt and len(self._prompts) < _LINE:
                self._prompts.add(typed.prompt)
        typed.entered = line.endswith(("\r", "\n"))
        if line == "\x03":  # Ctrl+C abandons the line
            self._open.pop()

    @property
    def prompt(self) -> str:
        """What was last written on the line where output stands."""
        return next((part for part in reversed(self._last_line.split("\r")) if part.strip()), "")

    def begin_search(self) -> None:
        """Make the next search cover all the text again."""
        self._searched, self._whole_search = 0, (0, 0.0)

    def search_whole(self, wanted: str | re.Pattern[str], *, last: bool) -> re.Match[str] | None:
        """After a `search` in vain, look for a match too long for it, if that is due or the `last` chance."""
        began, (size, due) = monotonic(), self._whole_search
        if isinstance(wanted, str) or len(self.text) <= _OVERLAP or size == self._read:
            return None
        if began < due and not last:
            return None
        self._searched = 0
        match = self.search(wanted)
        # Spaced by its own cost, it takes a fixed share of the time however long the text grows.
        self._whole_search = (self._read, monotonic() + _WHOLE_SEARCH_SPACING * (monotonic() - began))
        return match

    def search(self, wanted: str | re.Pattern[str]) -> re.Match[str] | None:
        """Find and consume the next match."""
        overlap = len(wanted) if isinstance(wanted, str) else _OVERLAP
        # Input is judged by all of its echo that has come, and not by the part in one block.
        while self._open and self._advance():
            pass
        while True:
            position = max(0, self._searched - overlap)
            while position <= len(self.text) and (match := _find(wanted, self.text, position)):
                if not self._is_echo(match):
                    if match.end() == len(self.text) and self._read < len(self._buffer):
                        del match  # it may go on in the next block
                        break
                    self._cut(0, match.end())
                    return match
                position = match.start() + 1
            else:
                self._searched = len(self.text)
            if not self._advance():
                return None

    def _is_echo(self, match: re.Match[str]) -> bool:
        if not (self._open or self._edits_lines or self._editing or "\r" in match.string):
            return False
        # A match that runs on past the end of an echoed line is judged by that line.
        found = squash(match[0].lstrip().partition("\n")[0])
        if not found:
            return False
        if any(typed.may_echo(match, found) for typed in self._open + self._closed):
            return True
        editing = next((on for start, on in reversed(self._editing) if start <= match.start()), False)
        for typed in self._closed:
            lead = typed.lead_up_to_copy(match, found)
            if lead is None:
                continue
            redrawn = lead.rstrip(" \r\n").endswith(("\b", "\v"))
            # fish returns to the margin as it draws, which tells even where its prompt is not known.
            redrawn = redrawn or "\r" in match.string[match.end() : match.end() + _LINE].partition("\n")[0]
            if editing or redrawn or squash(lead).endswith(tuple(self._prompts)):
                return True
        return False

    def _advance(self) -> bool:
        """Transcribe one more block, if there is one."""
        buffer, start = self._buffer, self._read
        if start == len(buffer):
            return False
        end = min(len(buffer), start + _BLOCK)
        toggle = buffer.find(_PASTE_MODE, max(0, start - _TOGGLE_LENGTH + 1), end - 1)
        self._read = end = end if toggle < 0 else toggle + _TOGGLE_LENGTH
        added = self._transcriber.feed(buffer[start:end])
        # With its only reference in a local, CPython extends a string in place.
        text, self.text = self.text, ""
        text += added
        self.text = text
        _, newline, tail = added.rpartition("\n")
        self._last_line = (tail if newline else self._last_line + tail)[-_LINE:]
        if toggle >= 0:
            self._editing.append((len(text), buffer[end - 1] == ord("h")))
        if self._open:
            self._settle_echoes()
        return True

    def _settle_echoes(self) -> None:
        for typed in list(self._open):
            if typed.exact:
                found = self.text.find(typed.exact, max(typed.start, typed.scanned - len(typed.exact)))
                if found >= 0:
                    self._cut(found, found + len(typed.exact))
                    typed.end = 0
                elif not self._edits_lines:
                    typed.scanned = len(self.text)
                    continue
            if typed.end is None:
                typed.follow(self.text)
                if typed.end and typed.is_all_of(self.text[typed.start : typed.end]):
                    self._cut(typed.start, typed.end)
                    typed.end = typed.start
            if typed.end is not None:
                self._open.remove(typed)
                self._closed = [*self._closed[-_REMEMBERED:], typed]
                for later in self._open:
                    if later.exact is None and later.start <= typed.end:
                        later.start = later.scanned = typed.end
                        later.seen = 0
            elif typed.exact is None and typed is self._open[0] and len(self._open) > _REMEMBERED:
                break  # lines are echoed in order, so a long paste need not be followed all at once

    def abandon_old_input(self) -> None:
        """Stop waiting for the echo of all but recent input: some programs never echo."""
        del self._open[:-_REMEMBERED]

    def _cut(self, start: int, end: int) -> None:
        """Remove a stretch of the text, keeping every position true."""
        self.text = self.text[:start] + self.text[end:]
        if not (self._open or self._edits_lines or self._editing):
            self._searched = min(self._searched, start)
            return

        def moved(position: int) -> int:
            return position if position <= start else max(start, position - end + start)

        self._searched = moved(self._searched)
        for typed in self._open:
            typed.start, typed.scanned = moved(typed.start), moved(typed.scanned)
        for typed in self._closed:
            if typed.end:
                typed.start, typed.end = moved(typed.start), moved(typed.end)
        if self._editing:
            self._editing = list({moved(position): on for position, on in self._editing}.items())
