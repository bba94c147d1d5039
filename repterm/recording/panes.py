"""A stage that emulates its terminals and paints their screens: for panes, captions and floods."""

from collections.abc import Mapping
from typing import NamedTuple

from repterm.recording.cast import CastEvent
from repterm.recording.stage import Stage
from repterm.screen.emulator import Emulator
from repterm.screen.view import Cursor, Screen, sgr, text_width
from repterm.terminal.secrets import Secrets

_FRAME = 0.02  # the least time between frames, unless a moment needs one
_SLOWS_AFTER = 100_000  # characters of flood, after which its frames come ever less often
_BLOCK = 4 * 1024 * 1024
_SMALLEST_PANE = 3
_TALLEST = 60  # rows of panes, above which they go in two columns
_RESET = "\x1b[0m"
_FAINT, _ACTIVE, _CAPTION = "\x1b[90m", "\x1b[1;36m", "\x1b[1;7m"


class _Picture(NamedTuple):
    cols: int
    rows: tuple[str, ...]  # with their styles
    cursor: Cursor


class _Frame(NamedTuple):
    time: float
    pictures: Mapping[int, _Picture]
    active: int
    caption: str


class _Place(NamedTuple):
    top: int
    left: int
    cols: int
    rows: int


class Panes(Stage):
    """Keeps a frame whenever the clock moves on, and lays the panes out at the end, knowing their use."""

    def __init__(self, labels: Mapping[int, str], captioned: bool, secrets: Secrets) -> None:
        super().__init__()
        self._labels, self._captioned, self._secrets = labels, captioned, secrets
        self._emulators: dict[int, Emulator] = {}
        self._screens: dict[int, Screen] = {}
        self._frames: list[_Frame] = []
        self._pictures: dict[int, _Picture] = {}
        self._changed: set[int] = set()
        self._active = next(iter(labels))
        self._caption = ""
        self._poured = False  # since the last frame
        self._flooded = 0

    def wait(self, seconds: float) -> None:
        interval = _FRAME * (1 + self._poured * self._flooded / _SLOWS_AFTER) ** 2
        recent = self._frames and self.now + seconds - self._frames[-1].time < interval
        if seconds > 0 and (not recent or seconds > 10 * _FRAME):
            self._shoot()
        super().wait(seconds)

    def hold(self) -> float:
        self._shoot()
        return super().hold()

    def resize(self, terminal: int, cols: int, rows: int) -> None:
        self._touch(terminal)
        if terminal in self._emulators:
            self._emulators[terminal].resize(cols, rows)
        else:
            self._emulators[terminal] = Emulator(cols, rows)

    def write(self, terminal: int, text: str) -> None:
        if text:
            self._touch(terminal)
            self._emulators[terminal].feed(text.encode(errors="replace"))

    def pour(self, terminal: int, data: bytes) -> None:
        """Draw part of a flood, which need be neither sieved nor masked: only its screens are kept."""
        self._touch(terminal)
        self._poured = True
        for start in range(0, len(data), _BLOCK):
            self._emulators[terminal].feed(data[start : start + _BLOCK])

    def focus(self, terminal: int) -> None:
        """Move the cursor and the highlight to a terminal."""
        if terminal != self._active:
            self._touch(terminal)
            self._active = terminal

    def caption(self, text: str) -> None:
        """Change the line above the panes."""
        self._touch(self._active)
        self._caption = text

    def _touch(self, terminal: int) -> None:
        self._changing()
        self._changed.add(terminal)

    def _shoot(self) -> None:
        if not self._changed:
            return
        for terminal in self._changed:
            self._pictures[terminal] = self._picture(terminal)
        self._frames.append(_Frame(self.now, dict(self._pictures), self._active, self._caption))
        self._changed.clear()
        self._poured = False

    def _picture(self, terminal: int) -> _Picture:
        screen, before = self._emulators[terminal].screen(), self._screens.get(terminal)
        self._screens[terminal] = screen
        lines = screen.lines if self._secrets else []
        masked = self._secrets.mask_rows(lines)
        if before and before.rows == screen.rows and not self._secrets:
            rows, changed = list(self._pictures[terminal].rows), screen.changed_rows(before)
        else:
            rows, changed = [""] * screen.rows, list(range(screen.rows))
        for row in changed:
            if masked and masked[row] != lines[row]:
                rows[row] = masked[row]
            else:
                rows[row] = "".join(sgr(run.style) + run.text for run in screen.runs(row))
            self._flooded += self._poured * len(rows[row])
        return _Picture(screen.cols, tuple(rows), screen.cursor)

    def finish(self) -> tuple[int, int, list[CastEvent]]:
        self._shoot()
        places = self._lay_out() if len(self._labels) > 1 else None
        events: list[CastEvent] = []
        shown: list[str] = []
        first = size = None
        cursor = ""
        for frame in self._frames:
            cols, rows, now_cursor = self._compose(frame, places)
            paint = ""
            if (cols, len(rows)) != size:
                if size:
                    events.append(CastEvent(frame.time, "r", f"{cols}x{len(rows)}"))
                size = (cols, len(rows))
                first, shown, paint = first or size, [""] * len(rows), "\x1b[H\x1b[2J"
            paint += "".join(
                f"\x1b[{index + 1}H\x1b[2K{row}{_RESET}"
                for index, row in enumerate(rows)
                if row != shown[index]
            )
            if paint or now_cursor != cursor:
                events.append(CastEvent(frame.time, "o", paint + now_cursor))
            shown, cursor = rows, now_cursor
        events = sorted([*events, *self._events], key=lambda event: event.time)
        assert first
        return *first, [*events, CastEvent(self.now, "o", "")]

    def _lay_out(self) -> dict[int, _Place]:
        """Stack the panes, each under its label and as tall as the part of its screen that was ever used."""
        cols = 1
        heights = dict.fromkeys(self._labels, _SMALLEST_PANE)
        for frame in self._frames:
            for terminal, picture in frame.pictures.items():
                used = max((index for index, row in enumerate(picture.rows) if row), default=0)
                heights[terminal] = max(heights[terminal], used + 1, picture.cursor.row + 1)
                cols = max(cols, picture.cols)
        across = 2 if sum(heights.values()) + len(heights) > _TALLEST else 1
        places, top, order = {}, int(self._captioned), list(heights)
        for start in range(0, len(order), across):
            band = order[start : start + across]
            rows = max(heights[terminal] for terminal in band)
            for column, terminal in enumerate(band):
                places[terminal] = _Place(top + 1, column * (cols + 1), cols, rows)
            top += rows + 1
        return places

    def _compose(self, frame: _Frame, places: dict[int, _Place] | None) -> tuple[int, list[str], str]:
        """The width and rows of the whole picture, and the sequence that puts the cursor in its place."""
        active = frame.pictures[frame.active]
        places = places or {frame.active: _Place(int(self._captioned), 0, active.cols, len(active.rows))}
        cols = max(place.left + place.cols for place in places.values())
        rows = [""] * max(place.top + place.rows for place in places.values())
        if frame.caption:
            rows[0] = _CAPTION + _fitted(f" {frame.caption}", cols, " ")
        for terminal, (top, left, width, height) in places.items():
            edge = f"\x1b[{left}G{_RESET}{_FAINT}│{_RESET}" if left else ""
            if len(places) > 1:
                colour = _ACTIVE if terminal == frame.active else _FAINT
                rows[top - 1] += edge + colour + _fitted(f"── {self._labels[terminal]} ", width, "─")
            own = frame.pictures[terminal].rows
            for index in range(height):
                rows[top + index] += edge + (own[index] if index < len(own) else "")
        place, (row, col, visible) = places[frame.active], active.cursor
        return (
            cols,
            rows,
            f"\x1b[{place.top + row + 1};{place.left + col + 1}H\x1b[?25{'h' if visible else 'l'}",
        )


def _fitted(text: str, cols: int, filler: str) -> str:
    text = text[:cols]
    while text_width(text) > cols:
        text = text[:-1]
    return text + filler * (cols - text_width(text))
