"""Cutting a stream into text and controls, and playing them on a device."""

from __future__ import annotations

import re

from repterm.screen.controls import MAX_SEQUENCE, MAX_STRING, Call, interpret, set_style
from repterm.screen.device import Device
from repterm.screen.style import restyle

# ESC always starts afresh, and CAN and SUB cancel. Other controls take effect in the middle of a sequence.
_INSIDE = r"\0-\x17\x19\x1c-\x1f\x7f"
_STRINGS = "]PX^_"
# One leading set of characters lets the regex engine skip text quickly.
_CONTROL = re.compile(
    rf"""([\0-\x1f\x7f-\x9f](?:
        (?<=\x1b) [{_INSIDE}]*+ (?:
            \[ [ -?{_INSIDE}]*+ [^\x18\x1a\x1b]?
          | \] [^\a\x18\x1a\x1b]*+ [\a\x18\x1a]?
          | [PX^_] [^\x18\x1a\x1b]*+ [\x18\x1a]?
          | [ -/{_INSIDE}]*+ [^\x18\x1a\x1b]?
        )
      | (?<=\r) \n
      |
    ))""",
    re.VERBOSE,
)
_EMBEDDED = dict.fromkeys((*range(0x1B), *range(0x1C, 0x20), 0x7F))
_EMBEDDED_CHARACTERS = "".join(map(chr, _EMBEDDED))
_REMEMBERED = 8192
_SLICE = 128 * 1024  # characters; their tokens take far more memory than they do

_calls: dict[str, Call] = {}


def _untangle(control: str) -> tuple[str, str]:
    """The control characters in the middle of a sequence, and the sequence without them."""
    if control[0] != "\x1b":
        return "", control
    rest = control[1:].lstrip(_EMBEDDED_CHARACTERS)
    if rest.isprintable() or rest[0] in _STRINGS:
        return control[1 : len(control) - len(rest)], "\x1b" + rest
    return "".join(c for c in control if ord(c) in _EMBEDDED), control.translate(_EMBEDDED)


def _is_unfinished(sequence: str) -> bool:
    kind, last = sequence[1:2], sequence[-1]
    if not kind:
        return sequence == "\x1b"
    if sequence[0] != "\x1b":
        return False
    if kind in _STRINGS:
        return last not in ("\a\x18\x1a" if kind == "]" else "\x18\x1a")
    return (len(sequence) == 2 or last < "@") if kind == "[" else last < "0"


def _play_tangled(device: Device, embedded: str, sequence: str) -> None:
    for method, arguments in map(interpret, [*embedded, sequence]):
        method(device, *arguments)
        device.repeatable = ""


def _cut_short(device: Device) -> None:
    """A sequence that never ended. Unlike an unknown one, it does not come between text and REP."""


def _look_up(control: str) -> Call:
    embedded, sequence = _untangle(control)
    call: Call
    if embedded:
        call = _play_tangled, (embedded, sequence)
    elif _is_unfinished(sequence) and sequence[1:2] not in tuple(_STRINGS):
        call = _cut_short, ()
    else:
        call = interpret(sequence)
    if len(control) <= MAX_SEQUENCE:
        if len(_calls) > _REMEMBERED:
            _calls.clear()
        _calls[control] = call
    return call


class Parser:
    """Plain emulation, one control after another. The result is the same however the text is split."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._held: list[str] = []  # the pieces of an unfinished sequence
        self._held_size = 0

    @property
    def idle(self) -> bool:
        """Whether no sequence is under way."""
        return not self._held

    def feed(self, text: str) -> None:
        """Play some text."""
        for start in range(0, len(text), _SLICE):
            self._feed(text[start : start + _SLICE])

    def _feed(self, text: str) -> None:
        if self._held:
            if self._held[0][1:2] in ("]", "P") and not re.search("[\a\x18\x1a\x1b]", text):
                self._hold(text)  # without reading a long string again for each of its pieces
                return
            text = "".join([*self._held, text])
            self._held, self._held_size = [], 0
        parts = _CONTROL.split(text)
        embedded = ""
        if len(parts) > 1 and not parts[-1]:
            inside, sequence = _untangle(parts[-2])
            if _is_unfinished(sequence):
                del parts[-2:]
                embedded = inside
                self._hold(_shortened(sequence))

        device, known = self.device, _calls.get
        draw = device.draw
        pairs = iter(parts)
        for run, control in zip(pairs, pairs, strict=False):
            if run:
                draw(run)
            method, arguments = known(control) or _look_up(control)
            if method is set_style:  # the commonest by far, so it is spared a call
                device.pen = restyle(device.pen, arguments[0])
            elif method is _cut_short:
                continue
            else:
                method(device, *arguments)
            device.repeatable = ""
        if parts[-1]:
            draw(parts[-1])
        if embedded:
            _play_tangled(device, embedded, "")

    def _hold(self, piece: str) -> None:
        if self._held_size <= MAX_STRING + 2:
            self._held.append(piece)
            self._held_size += len(piece)


def _shortened(sequence: str) -> str:
    """As much of an unfinished sequence as can matter."""
    if sequence[1:2] in ("]", "P"):
        return sequence[: MAX_STRING + 3]
    return sequence[: MAX_SEQUENCE + 1]
