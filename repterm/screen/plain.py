"""A program's bytes as plain text, without emulating a screen."""

import codecs
import re
from collections.abc import Callable
from functools import cache

_BLOCK = 1024 * 1024
_MAX_COLUMN = 1000
_MOVES = "@ABCDEFGHJKPXdf`"
# Sequences that neither move the cursor nor erase. A string ends at BEL or at the next ESC.
_INERT = re.compile(
    rf"\x1b(?:\[[0-9;:]*m|(?!\[[0-9;]*[{_MOVES}])"
    r"(?:\[[0-?]*[ -/]*[@-~]?|\][^\x07\x1b]*\x07?|[PX^_][^\x1b]*|[ -/]*[0-~]?))"
)
_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|\][^\x07]*|[PX^_].*|[ -/]*)", re.DOTALL)
# A vertical tab before the newline tells a move up, which means a redraw, from a move down.
_STAND_INS = {"D": "\b", "G": "\r", "`": "\r", "A": "\v\n", "F": "\v\n"} | dict.fromkeys("BEHdf", "\n")


@cache
def _edits() -> re.Pattern[str]:
    return re.compile(rf"[\r\b]|\x1b\[([0-9;]*)([{_MOVES}])")


def _count(parameters: str) -> int:
    return min(int(parameters.partition(";")[0][:6] or 0), _MAX_COLUMN)


def _without_inert(text: str) -> str:
    if "\x1b" in text:
        text = _INERT.sub("", text)
    return text.replace("\x07", "").replace("\x0e", "").replace("\x0f", "")


class _Decoder:
    """Decodes a stream, keeping only text, line ends and the sequences that move or erase."""

    def __init__(self) -> None:
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._held = ""

    def feed(self, data: bytes | bytearray, final: bool = False) -> str:
        text, self._held = self._held + self._utf8.decode(data, final), ""
        last = text.rfind("\x1b")
        if last >= 0 and not final and _UNFINISHED.fullmatch(text, last):
            # Whatever a long string holds is dropped in the end, so its start is enough.
            text, self._held = text[:last], text[last : last + 64]
        return _without_inert(text)


class Transcriber:
    """Turns a stream into text that only ever grows, the same however the stream is split.

    Overwriting cannot be applied to text that was already searched, so a lone carriage return and a
    backspace stay in it, and a cursor move becomes the character that it is most like.
    """

    def __init__(self) -> None:
        self._decoder = _Decoder()
        self._returned = False

    def feed(self, data: bytes | bytearray, final: bool = False) -> str:
        """The text that `data` adds."""
        text = self._decoder.feed(data, final)
        if "\x1b" in text:
            text = _edits().sub(_stand_in, text)
        if self._returned:
            text = "\r" + text
        self._returned = text.endswith("\r")
        if self._returned:
            text = text.rstrip("\r")
        text = text.replace("\r\n", "\n")
        return re.sub(r"\r+(\n|$)|(\r)\r*", r"\1\2", text) if "\r" in text else text


def _stand_in(edit: re.Match[str]) -> str:
    final = edit[2]
    if final is None:
        return edit[0]
    if final == "C":
        return " " * (_count(edit[1]) or 1)
    return _STAND_INS.get(final, "")


def plain_text(data: bytes | bytearray) -> str:
    """Output as a person would read it: sequences gone, overwriting applied, lines whole."""
    if len(data) <= _BLOCK:
        return _resolve(_without_inert(data.decode(errors="replace")))
    decoder = _Decoder()
    text = ""
    line: list[str] = []
    for start in range(0, len(data), _BLOCK):
        block = decoder.feed(data[start : start + _BLOCK], start + _BLOCK >= len(data))
        whole, newline, rest = block.rpartition("\n")
        if newline:
            text += _resolve("".join([*line, whole, newline]))
            line.clear()
        line.append(rest)
    text += _resolve("".join(line))
    return text


def _resolve(text: str) -> str:
    text = text.replace("\r\n", "\n")
    if not _is_edited(text):
        return text
    return "\n".join(_overwrite(line) if _is_edited(line) else line for line in text.split("\n"))


def _is_edited(text: str) -> bool:
    return "\r" in text or "\x1b" in text or "\b" in text


def _cells(text: str, width: Callable[[str], int]) -> list[str]:
    cells: list[str] = []
    for character in text:
        columns = 1 if character.isascii() else width(character)
        if columns or not cells:
            cells += [character, ""][: columns or 1]
        else:
            cells[-1] += character
    return cells


def _overwrite(line: str) -> str:
    """Apply one line's edits. A move to another row starts a new line, as rows are not modelled."""
    from repterm.screen.view import text_width

    finished: list[str] = []
    cells: list[str] = []
    column = position = 0
    for edit in [*_edits().finditer(line), None]:
        if text := line[position : edit.start() if edit else None]:
            written = text if text.isascii() else _cells(text, text_width)
            cells += " " * (column - len(cells))
            cells[column : column + len(written)] = written
            column += len(written)
        if edit is None:
            break
        position = edit.end()
        final, count = edit[2] or edit[0], _count(edit[1] or "")
        steps = count or 1
        if final in "\rG`":
            column = steps - 1
        elif final in "\bD":
            column = max(0, column - steps)
        elif final == "C":
            column += steps
        elif final == "K" and count == 1:
            cells[: column + 1] = " " * len(cells[: column + 1])
        elif final == "K" or (final == "J" and not count):
            del cells[0 if count else column :]
        elif final == "X":
            cells[column : column + steps] = " " * len(cells[column : column + steps])
        elif final == "P":
            del cells[column : column + steps]
        elif final == "@":
            cells[column:column] = " " * steps if column < len(cells) else ""
        elif final != "J":
            finished += ["".join(cells)] if cells else []
            cells, column = [], 0
    return "\n".join([*finished, "".join(cells)])
