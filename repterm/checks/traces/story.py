"""Putting a session's log in the one order that every run of the same test agrees on.

What the test does is in order by nature. All else is placed by what the test does, never by when it
arrived: output where the test next acts, an exit where the test waits for it, and the events of fakes and
programs before the next start or exit.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from repterm.checks.traces.event import COMMANDS, EXITED, PROGRAM, STARTED, TERMINAL, TraceEvent
from repterm.checks.traces.reel import Answer, Piece, Reel
from repterm.terminal.events import (
    Check,
    CommandExited,
    CommandStarted,
    Event,
    Input,
    Note,
    Output,
    Resize,
    Signal,
    Step,
)


class Draft(NamedTuple):
    """An event before it is normalized, and the input or output that it was made from."""

    event: TraceEvent
    origin: Input | Piece | None = None


class _Lane:
    """A terminal's latest command."""

    def __init__(self, number: int, started: CommandStarted) -> None:
        self.number, self.started = number, started
        self.reel = Reel(started)
        self.step: tuple[str, ...] = ()  # of the last action
        self.input_at = 0  # the last input's place among the drafts
        self.acted = started.time
        self.looked = False
        self.answered = False  # it is a shell, and the test has waited for its answer to the last action
        self.exit: CommandExited | None = None
        self.over = False


class Story:
    """Reads a log as it grows. `told` is settled for good; `drafts()` adds what is still open."""

    def __init__(self, log: list[Event], start: int = 0) -> None:
        self.told: list[Draft] = []
        self.longest_wait = 0.0  # from an action to the end of its answer
        self._log, self._position = log, start
        self._lanes: dict[int, _Lane] = {}
        self._steps: tuple[str, ...] = ()
        self._border_step: tuple[str, ...] = ()
        self._begun: list[Draft] = []  # steps, which follow the answers to what came before them
        self._notes: list[Note] = []

    def catch_up(self) -> None:
        """Read the rest of the log. Hold the pump's lock."""
        while self._position < len(self._log):
            event = self._log[self._position]
            self._position += 1
            if isinstance(event, CommandStarted):
                self._start(event)
            elif isinstance(event, Step):
                self._step(event)
            elif isinstance(event, Note):
                self._note(event)
            elif (
                lane := self._lanes.get(-1 if event.terminal is None else event.terminal)
            ) and not lane.over:
                self._follow(lane, event)

    def _follow(self, lane: _Lane, event: Event) -> None:
        if isinstance(event, Check):
            lane.looked = True
        elif lane.exit:
            return  # what a background job writes afterwards comes at no set moment
        elif isinstance(event, Output):
            lane.reel.add(event)
            self.longest_wait = max(self.longest_wait, event.time - lane.acted)
        elif isinstance(event, CommandExited):
            lane.exit = event
            self.longest_wait = max(self.longest_wait, event.time - lane.acted)
        elif isinstance(event, Input):
            self._act(lane, event.time, "input", _input_data(event), event)
            lane.reel.typed, lane.input_at = event, len(self.told) - 1
        elif isinstance(event, Signal):
            self._act(lane, event.time, "signal", {"name": event.name})
        elif isinstance(event, Resize):
            self._act(lane, event.time, "resize", {"cols": event.cols, "rows": event.rows})
            lane.reel.resize(event.cols, event.rows)

    def _step(self, step: Step) -> None:
        if step.begins:
            self._begun.append(Draft(TraceEvent("step", {"name": step.name}, step=self._steps)))
        self._steps = (*self._steps, step.name) if step.begins else self._steps[:-1]

    def _note(self, note: Note) -> None:
        if note.source in (COMMANDS, PROGRAM):
            self._notes.append(note)
        elif note.source == "pacer":
            lane = self._lanes.get(note.data["started"].terminal)
            if lane and lane.started is note.data["started"] and not lane.over:
                lane.looked = lane.answered = True
                if note.type == "exit":
                    self._pause(lane)
                    self._end(lane)

    def _start(self, started: CommandStarted) -> None:
        previous = self._lanes.get(started.terminal)
        self._pause(previous)
        if previous and not previous.over:
            self._end(previous)
        self._tell_notes()
        number = previous.number if previous else len(self._lanes) + 1
        self._lanes[started.terminal] = lane = _Lane(number, started)
        self._border_step = self._steps
        self._act(lane, started.time, STARTED, _start_data(started))

    def _act(
        self, lane: _Lane, time: float, type: str, data: dict[str, Any], typed: Input | None = None
    ) -> None:
        self._pause(lane)
        lane.step, lane.acted, lane.answered = self._steps, time, False
        self.told.append(Draft(TraceEvent(type, data, TERMINAL, lane.number, lane.step), typed))

    def _pause(self, addressed: _Lane | None) -> None:
        """Tell the output that the test may have been waiting for before it went on."""
        for lane in self._lanes.values():
            if not lane.over and (lane.looked or lane is addressed):
                lane.looked = False
                _tell_answer(self.told, lane, lane.reel.cut())
        self.told += self._begun
        self._begun.clear()

    def _end(self, lane: _Lane) -> None:
        lane.over = True
        self._tell_notes()
        self.told += _exit_drafts(lane)

    def _tell_notes(self) -> None:
        self.told += self._note_drafts()
        self._notes.clear()

    def _note_drafts(self) -> Iterable[Draft]:
        for note in sorted(self._notes, key=lambda note: note.source):
            yield Draft(TraceEvent(note.type, dict(note.data), note.source, 0, self._border_step))

    def answer(self, terminal: int) -> Answer:
        """What a terminal's command has written since the test last acted on it or looked."""
        self.catch_up()
        return self._lanes[terminal].reel.answer()

    def settled(self) -> list[Draft]:
        """All that the test has waited for."""
        self.catch_up()
        drafts = list(self.told)
        for lane in self._lanes.values():
            if lane.answered and not lane.over:
                _tell_answer(drafts, lane, lane.reel.answer())
        return drafts

    def drafts(self) -> list[Draft]:
        """Everything so far, as if the test ended now."""
        self.catch_up()
        drafts = list(self.told)
        lanes = [lane for lane in self._lanes.values() if not lane.over]
        for lane in lanes:
            _tell_answer(drafts, lane, lane.reel.answer())
        drafts += [*self._begun, *self._note_drafts()]
        for lane in lanes:
            drafts += _exit_drafts(lane)
        return drafts


def _tell_answer(drafts: list[Draft], lane: _Lane, answer: Answer) -> None:
    if answer.echoed:
        event, origin = drafts[lane.input_at]
        drafts[lane.input_at] = Draft(event._replace(data={**event.data, "echoed": True}), origin)
    for piece in answer.pieces:
        drafts.append(Draft(TraceEvent("output", piece.data, TERMINAL, lane.number, lane.step), piece))


def _exit_drafts(lane: _Lane) -> list[Draft]:
    if lane.exit is None:
        return []
    data: dict[str, Any] = {"code": lane.exit.code, "signal": lane.exit.signal}
    if lane.exit.stopped:
        data = {"code": None, "signal": None, "stopped": True}
    return [Draft(TraceEvent(EXITED, data, TERMINAL, lane.number, lane.step))]


def _start_data(started: CommandStarted) -> dict[str, Any]:
    data: dict[str, Any] = {"command": started.command, "mode": started.mode, "cwd": started.cwd}
    data |= {"cols": started.cols, "rows": started.rows}
    if not started.pty:
        data["pty"] = False
    if started.isolate:
        data["isolate"] = True
    if started.env:
        data["env"] = dict(sorted(started.env.items()))
    if started.stdin is not None:
        data["stdin"] = started.stdin.decode(errors="surrogateescape")
    return data


def _input_data(typed: Input) -> dict[str, Any]:
    data: dict[str, Any] = {"kind": typed.kind, "text": typed.text}
    retyped = typed.kind == "line" and typed.data != typed.text.encode(errors="surrogateescape") + b"\r"
    if typed.kind == "mouse" or retyped:  # a shell pastes some lines, or quotes keys in them
        data["sequence"] = typed.data.decode(errors="surrogateescape")
    return data
