"""Joining the keys that a person typed one by one into the words and lines that they meant."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import groupby, zip_longest
from typing import NamedTuple

from repterm.checks.traces.story import Story
from repterm.terminal.events import Event, Input


class _Stroke(NamedTuple):
    typed: Input
    echoed: bool  # it showed at once
    answered: bool  # something else did
    on_screen: bool  # it showed somewhere in a picture


def _strokes(log: list[Event]) -> list[_Stroke | None]:
    """Each input with what became of it, and None for any other action."""
    strokes: list[_Stroke | None] = []
    screen = ""
    for event, origin in Story(log).drafts():
        if isinstance(origin, Input):
            strokes.append(_Stroke(origin, "echoed" in event.data, False, origin.text == " "))
        elif event.kind in ("resize", "signal"):
            strokes.append(None)
        elif event.kind == "output":
            before, screen = screen, event.data["text"] * ("screen" in event.data)
            if strokes and (last := strokes[-1]):
                rows = zip_longest(before.split("\n"), screen.split("\n"), fillvalue="")
                text = last.typed.text
                appeared = text.isspace() or any(new.count(text) > old.count(text) for old, new in rows)
                strokes[-1] = last._replace(answered=True, on_screen=bool(screen) and appeared)
    return strokes


def _is_text(stroke: _Stroke | None) -> bool:
    return stroke is not None and (stroke.typed.secret or stroke.typed.kind == "text")


def _runs(strokes: list[_Stroke | None], mask: Callable[[str], str], screens: bool) -> Iterator[list[Input]]:
    position = 0
    for is_text, group in groupby(strokes, key=_is_text):
        words = list(group)
        position += len(words)
        if not is_text:
            continue
        texts = [stroke for stroke in words if stroke]
        spelt = "".join(stroke.typed.text for stroke in texts)
        spells_secret = mask(spelt) != spelt
        run: list[Input] = []
        joins = is_line = False
        for stroke in texts:
            secret = stroke.typed.secret
            is_line = secret or (stroke.echoed and not stroke.answered)
            shows = secret or stroke.echoed or (screens and stroke.on_screen)
            if run and not (spells_secret or (joins and shows and secret == run[-1].secret)):
                yield run
                run = []
            run.append(stroke.typed)
            joins = is_line or (screens and stroke.on_screen)
        enter = strokes[position] if position < len(strokes) else None
        if is_line and enter and enter.typed.data == b"\r" and (enter.echoed or run[-1].secret):
            run.append(enter.typed)
        yield run


def joined(log: list[Event], mask: Callable[[str], str], *, screens: bool) -> list[Event]:
    """The log as if each echoed word or line, and each secret, had been typed in one go.

    With `screens`, text that appeared in a full-screen program counts as echoed.
    """
    replaced: dict[int, Input | None] = {}
    for run in _runs(_strokes(log), mask, screens):
        is_line = run[-1].data == b"\r"
        whole = Input(
            run[0].time,
            run[0].terminal,
            "line" if is_line else "text",
            "".join(typed.text for typed in run[: len(run) - is_line]),
            b"".join(typed.data for typed in run),
            any(typed.secret for typed in run),
        )
        replaced |= dict.fromkeys(map(id, run))
        replaced[id(run[0])] = whole._replace(text="", data=b"") if whole.secret else whole
    return [kept for event in log if (kept := replaced.get(id(event), event))]
