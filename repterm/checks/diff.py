"""Line diffs that show what the eye would miss."""

import re
import unicodedata
from difflib import SequenceMatcher

_CONTEXT = 2
_ALIGNED_LINES = 2000  # aligning is quadratic at worst, so only this much of a differing stretch is aligned
_SHOWN_LINES = 200
_SHOWN_WIDTH = 200
_SPELLINGS = {"\t": "→", "\r": "␍", "\x1b": "␛"}


def _spell(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    return character if character.isprintable() else f"<U+{ord(character):04X}>"


def visible(line: str) -> str:
    """A line with its trailing spaces, controls and invisible characters spelt out."""
    body = line.removesuffix("\n")
    text = body.rstrip(" ")
    shown = text if text.isprintable() else "".join(map(_spell, text))
    return shown + "·" * (len(body) - len(text))


def _shared_start(first: str | list[str], second: str | list[str]) -> int:
    unequal = (index for index, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(unequal, min(len(first), len(second)))


def _changed(old: list[str], new: list[str], mark_missing_newline: bool) -> list[str]:
    skipped = 0
    alike = False
    if old and new:
        skipped = max(0, _shared_start(old[0], new[0]) - _SHOWN_WIDTH // 2)
        alike = unicodedata.normalize("NFC", old[0]) == unicodedata.normalize("NFC", new[0])
    lines = []
    for sign, side in (("-", old), ("+", new)):
        for index, line in enumerate(side[: _SHOWN_LINES // 2]):
            start = 0 if index else skipped
            text = visible(line[start : start + _SHOWN_WIDTH]) + "…" * (len(line) > start + _SHOWN_WIDTH + 1)
            text = ascii(text)[1:-1] if alike else text
            ending = " (no newline at the end)" * (mark_missing_newline and not line.endswith("\n"))
            lines.append(f"{sign} {'…' * bool(start)}{text}{ending}")
        if len(side) > _SHOWN_LINES // 2:
            lines.append(f"{sign} … {len(side) - _SHOWN_LINES // 2} more lines")
    return lines


def text_diff(
    expected: str, actual: str, expected_name: str = "expected", actual_name: str = "actual"
) -> str:
    """The lines that differ, `-` for expected and `+` for actual, with some context; empty if none do."""
    if expected == actual:
        return ""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (expected, actual))
    start = max(0, _shared_start(old, new) - _CONTEXT)
    tail = max(0, _shared_start(old[start:][::-1], new[start:][::-1]) - _CONTEXT)
    old, new = old[start : len(old) - tail], new[start : len(new) - tail]
    cut = max(len(old), len(new)) > _ALIGNED_LINES
    old, new = old[:_ALIGNED_LINES], new[:_ALIGNED_LINES]
    endings_differ = expected.endswith("\n") != actual.endswith("\n")
    lines = [f"--- {expected_name}", f"+++ {actual_name}"]
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        if start or group[0][1]:
            lines.append(f"@@ line {start + group[0][1] + 1}")
        for operation, old_from, old_to, new_from, new_to in group:
            if operation == "equal":
                lines += [f"  {visible(line[:_SHOWN_WIDTH].rstrip())}" for line in old[old_from:old_to]]
            else:
                lines += _changed(old[old_from:old_to], new[new_from:new_to], endings_differ)
    if cut or len(lines) > 2 * _SHOWN_LINES:
        lines = [*lines[: 2 * _SHOWN_LINES], "… and more"]
    return "\n".join(lines)
