"""Telling the echo of typed input from a program's own output."""

import re
import termios
from typing import Any

_CONTEXT = 200
_BLANKS = dict.fromkeys(map(ord, " \t\r\n\b\v"))
_EDITING_KEYS = (termios.VERASE, termios.VKILL, termios.VWERASE, termios.VREPRINT, termios.VLNEXT)


def squash(text: str) -> str:
    """Text without the blanks and returns that line editors add when they wrap or redraw."""
    return text.translate(_BLANKS)


def kernel_echo(text: str, attributes: list[Any]) -> str | None:
    """What a terminal with ECHO on prints for this input, or None where editing keys make it unknowable."""
    inputs, _, _, local, _, _, keys = attributes
    if text[:-1].isprintable() and text[-1:] == "\r" and inputs & termios.ICRNL:
        return text[:-1] + "\n"
    echo = []
    for character in text.replace("\r", "\n") if inputs & termios.ICRNL else text:
        if (character >= " " and character != "\x7f") or character in "\t\n":
            echo.append(character)
            continue
        key = character.encode()
        if local & termios.ICANON and any(key == keys[index] for index in _EDITING_KEYS):
            return None
        unseen = [keys[termios.VEOF]] if local & termios.ICANON else []
        unseen += [keys[termios.VSTART], keys[termios.VSTOP]] if inputs & termios.IXON else []
        if key not in unseen and local & termios.ECHOCTL:
            echo.append("^" + chr(ord(character) ^ 0x40))
    return "".join(echo)


class Typed:
    """Input whose echo may be in the transcript. Positions are offsets into the transcript's text."""

    __slots__ = ("drafts", "end", "entered", "exact", "prompt", "scanned", "seen", "start", "text")

    def __init__(self, text: str, start: int, exact: str | None, prompt: str) -> None:
        self.text = text
        self.start = self.scanned = start
        self.exact = exact  # the kernel's echo, where the flags tell it
        self.prompt = prompt
        self.drafts = ""  # the line as it stood before each Backspace
        self.entered = False
        self.seen = 0  # how many of the characters have appeared, in order
        self.end: int | None = None  # where the echo ended, once it has

    def extend(self, keys: str) -> None:
        """Add what was typed next on the same line."""
        first, *after_backspaces = keys.split("\x7f")
        self.text += first
        for more in after_backspaces:
            self.drafts = f"{self.drafts[-_CONTEXT * 10 :]}\0{squash(self.text)}"
            self.text = self.text[:-1] + more

    def is_all_of(self, text: str) -> bool:
        """Whether some output is plainly this line's echo, with nothing of the program's own in it."""
        shown, typed = squash(text), squash(self.text)
        return bool(typed) and shown.endswith(typed) and set(shown) <= set(self.prompt + typed)

    def follow(self, text: str) -> None:
        """Follow a program's own echo: it is over at the first line end after every typed character."""
        typed = squash(self.text)
        while self.seen < len(typed):
            found = text.find(typed[self.seen], self.scanned)
            if found < 0:
                self.scanned = len(text)
                return
            self.seen, self.scanned = self.seen + 1, found + 1
        line_end = text.find("\n", self.scanned)
        if line_end >= 0 and self.entered:
            self.end = line_end + 1
        else:
            self.scanned = len(text)

    def may_echo(self, match: re.Match[str], found: str) -> bool:
        """Whether a match, squashed to `found`, could be this input's echo or its redrawn prompt."""
        if self.end is not None and match.start() >= self.end:
            return False
        typed = squash(self.text)
        if found in typed or found in self.drafts:
            return True
        if not self.entered or found not in self.prompt + typed:
            return False
        text = match.string
        on_first_line = text.find("\n", self.start, match.start()) < 0
        rest = squash(text[match.start() : match.end() + _CONTEXT].partition("\n")[0])
        return on_first_line or (bool(typed) and typed[:8] in rest)

    def lead_up_to_copy(self, match: re.Match[str], found: str) -> str | None:
        """If a match lies in one more copy of this input, what stands before that copy."""
        typed = squash(self.text)
        if found not in typed:
            return None
        text, reach = match.string, 2 * len(self.text) + _CONTEXT
        lead = text[max(0, match.start() - reach) : match.start()]
        before = squash(lead)
        around = before + squash(text[match.start() : match.end() + reach])
        copy = around.find(typed, max(0, len(before) + len(found) - len(typed)))
        if not 0 <= copy <= len(before):
            return None
        for character in reversed(before[copy:]):
            lead = lead[: lead.rindex(character)]
        return lead
