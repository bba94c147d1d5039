"""The `*.trace.json` format."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, NoReturn

from repterm.checks.traces.event import COMMANDS, EXITED, PROGRAM, STARTED, TERMINAL, TraceEvent
from repterm.checks.traces.states import Patterns, compile_states
from repterm.errors import FileError, ReptermError
from repterm.options import MAX_SIZE, MEGABYTE, check_options

FORMAT, VERSION = "repterm-trace", 1
SUFFIX = ".trace.json"
MAX_FILE = 256 * MEGABYTE
MAX_DEPTH = 100

_FLAGS = {re.ASCII: "a", re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x"}


class Contents(NamedTuple):
    """All that a trace file holds."""

    events: list[TraceEvent]
    fakes: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    normalize: Mapping[re.Pattern[str], str] = MappingProxyType({})
    states: Patterns = MappingProxyType({})
    longest_wait: int | None = None  # whole seconds; a golden trace cannot hold what varies

    @property
    def status(self) -> dict[str, Any] | None:
        """How the command that ended last did so, or None while one is still running."""
        kinds = [event.kind for event in self.events]
        exits = [event.data for event in self.events if event.kind == EXITED]
        return exits[-1] if exits and len(exits) >= kinds.count(STARTED) else None


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _source(pattern: re.Pattern[str], implied: int = 0) -> str:
    added = pattern.flags & ~implied & ~re.compile(pattern.pattern, pattern.flags & re.VERBOSE).flags
    letters = "".join(letter for flag, letter in _FLAGS.items() if added & flag)
    letters += "x" * bool(pattern.flags & re.VERBOSE and "(?x" not in pattern.pattern)
    return f"(?{letters})" * bool(letters) + pattern.pattern


def _event_text(event: TraceEvent) -> str:
    head: dict[str, Any] = {"type": event.type}
    if event.source != TERMINAL:
        head["source"] = event.source
    head |= {name: value for name, value in (("terminal", event.terminal), ("step", event.step)) if value}
    if event.kind != "output" or "\n" not in event.data["text"]:
        return _json({**head, "data": event.data})
    rest = {name: value for name, value in event.data.items() if name != "text"}
    lines = ",\n".join(f"      {_json(line)}" for line in event.data["text"].split("\n"))
    return _json({**head, "data": {**rest, "text": []}}).removesuffix("]}}") + f"\n{lines}\n    ]}}}}"


def dump(contents: Contents) -> str:
    """A file's text, with a line for each event and for each line of output."""
    first = next((event.data for event in contents.events if event.kind == STARTED), {})
    terminal = {"cols": first.get("cols", 80), "rows": first.get("rows", 24), "term": "xterm-256color"}
    optional = {
        "fakes": contents.fakes,
        "secrets": contents.secrets,
        "normalize": {_source(rule): new for rule, new in contents.normalize.items() if isinstance(new, str)},
        "states": {name: _source(pattern, re.MULTILINE) for name, pattern in contents.states.items()},
        "longest_wait": contents.longest_wait,
    }
    header = {"format": FORMAT, "version": VERSION, "terminal": terminal, "status": contents.status}
    header |= {name: value for name, value in optional.items() if value}
    fields = "".join(f"  {_json(name)}: {_json(value)},\n" for name, value in header.items())
    events = ",\n".join(f"    {_event_text(event)}" for event in contents.events)
    text = f'{{\n{fields}  "events": [\n{events}\n  ]\n}}\n'
    return text.encode(errors="backslashreplace").decode()  # JSON's own spelling of a byte that is no text


def read(path: str | os.PathLike[str]) -> Contents:
    """Read a file, or raise a `FileError` that names the cause."""
    try:
        if os.path.getsize(path) > MAX_FILE:
            raise FileError(path, None, f"is larger than a trace may be ({MAX_FILE // MEGABYTE} MB)")
        return parse(Path(path).read_bytes(), path)
    except OSError as error:
        raise FileError(path, None, f"cannot be read: {error.strerror}") from None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is no JSON number")
    return number


def parse_json(text: str) -> Any:
    """Strict JSON of a sane depth, or a `ValueError`."""
    try:
        value = json.loads(text, parse_float=_finite, parse_constant=_finite)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    level = [value]
    for _ in range(MAX_DEPTH):
        nests = (each for each in level if isinstance(each, list | dict))
        if not (
            level := [item for each in nests for item in (each.values() if isinstance(each, dict) else each)]
        ):
            return value
    raise ValueError("it is nested too deeply")


def parse(content: bytes, path: object) -> Contents:
    """The contents of a file's bytes."""
    try:
        document = parse_json(content.decode("utf-8-sig"))
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise FileError(path, None, f'is not a trace: it lacks "format": "{FORMAT}"')
        version = document.get("version")
        if type(version) is int and version > VERSION:
            problem = f"is a trace of format version {version}, and this repterm reads up to {VERSION}"
            raise FileError(path, None, f"{problem}: upgrade repterm")
        return _contents(document)
    except FileError:
        raise
    except json.JSONDecodeError as error:
        raise FileError(path, error.lineno, f"is a damaged trace: not valid JSON: {error.msg}") from None
    except (ValueError, ReptermError, OverflowError, RecursionError) as error:
        raise FileError(path, None, f"is a damaged trace: {error}") from None


Rule = Callable[[Any], object]


def _text(value: Any) -> bool:
    return isinstance(value, str)


def _word(value: Any) -> bool:
    return isinstance(value, str) and bool(value) and "\0" not in value


def _variable(value: Any) -> bool:
    return _word(value) and "=" not in value


def _texts(value: Any) -> bool:
    return isinstance(value, list) and all(map(_text, value))


def _table(value: Any) -> bool:
    return isinstance(value, dict)


def _between(low: int, high: int) -> Rule:
    return lambda value: type(value) is int and low <= value <= high


def _one_of(*choices: Any) -> Rule:
    return lambda value: any(type(value) is type(choice) and value == choice for choice in choices)


def _or_null(rule: Rule) -> Rule:
    return lambda value: value is None or rule(value)


def _environment(value: Any) -> bool:
    return _table(value) and all(
        _variable(name) and (item is None or _text(item) or (_table(item) and _variable(item.get("secret"))))
        for name, item in value.items()
    )


_SIZE, _TRUE, _CODE = _between(1, MAX_SIZE), _one_of(True), _or_null(_between(0, 255))
# The fields of each object; a name that ends in "?" may be left out.
_HEADER: dict[str, Rule] = {
    "format": _text,
    "version": _one_of(VERSION),
    "terminal": _table,
    "status": _or_null(_table),
    "events": lambda value: isinstance(value, list),
    "fakes?": _texts,
    "secrets?": _texts,
    "normalize?": lambda value: _table(value) and all(map(_text, value.values())),
    "states?": _table,
    "longest_wait?": _between(1, 1_000_000),
}
_EVENT: dict[str, Rule] = {
    "type": _word,
    "data": _table,
    "source?": _one_of(TERMINAL, COMMANDS, PROGRAM),
    "terminal?": _between(1, 10_000),
    "step?": _texts,
}
_DATA: dict[tuple[str, str], dict[str, Rule]] = {
    (TERMINAL, STARTED): {
        "command": lambda value: value and (_text(value) or _texts(value)),
        "mode": _one_of("run", "spawn", "shell"),
        "cwd": _word,
        "cols": _SIZE,
        "rows": _SIZE,
        "pty?": _one_of(False),
        "isolate?": _TRUE,
        "env?": _environment,
        "stdin?": _text,
        "masked?": _TRUE,
    },
    (TERMINAL, EXITED): {"code": _CODE, "signal": _CODE, "stopped?": _TRUE},
    (TERMINAL, "input"): {
        "kind": _one_of("line", "text", "key", "paste", "mouse"),
        "text": _text,
        "sequence?": _text,
        "secret?": _variable,
        "echoed?": _TRUE,
    },
    (TERMINAL, "output"): {
        "text": lambda value: _text(value) or _texts(value),
        "screen?": _TRUE,
        "codes?": lambda value: isinstance(value, list) and all(map(_between(1, 999), value)),
        "stream?": _one_of("stdout", "stderr"),
    },
    (TERMINAL, "resize"): {"cols": _SIZE, "rows": _SIZE},
    (TERMINAL, "signal"): {"name": _word},
    (TERMINAL, "step"): {"name": _text},
    (TERMINAL, "state"): {"name": _text},
    (COMMANDS, "call"): {
        "command": _word,
        "args": _texts,
        "cwd": _text,
        "code": _CODE,
        "status": _one_of("completed", "failed", "cancelled", "unknown", "duplicate", "stale"),
        "stdout": _or_null(_text),
        "stderr": _or_null(_text),
        "stdin?": _or_null(_text),
        "key?": _or_null(_text),
        "revision?": _or_null(lambda value: _text(value) or type(value) is int),
    },
}


def _refuse(where: str, problem: str) -> NoReturn:
    raise ValueError(f"{where} {problem}")


def _check(value: Any, fields: Mapping[str, Rule], where: str) -> None:
    if not _table(value):
        _refuse(where, "is no JSON object")
    for name in fields:
        if not name.endswith("?") and name not in value:
            _refuse(where, f"lacks {name!r}")
    for name, item in value.items():
        if name.endswith("?") or not (rule := fields.get(name) or fields.get(f"{name}?")):
            _refuse(where, f"has an unknown field, {name[:40]!r}")
        if not rule(item):
            _refuse(where, f"has a bad {name!r}: {_json(item)[:60]}")


def _event(entry: Any, where: str, running: set[int]) -> TraceEvent:
    _check(entry, _EVENT, where)
    event = TraceEvent(**{**entry, "step": tuple(entry.get("step", ()))})
    if event.source == PROGRAM:
        return event
    if (event.source, event.type) not in _DATA:
        _refuse(where, f"has an unknown type, {event.type[:40]!r}")
    where = f"{where} ({event.type})"
    _check(event.data, _DATA[event.source, event.type], where)
    if event.kind == "output" and not _text(event.data["text"]):
        event.data["text"] = "\n".join(event.data["text"])
    if event.kind == STARTED and (not event.terminal or event.terminal in running):
        _refuse(where, "names no terminal that is free")
    if event.kind not in ("", "step", STARTED) and event.terminal not in running:
        _refuse(where, "belongs to no command that is running")
    if event.kind in (STARTED, EXITED):
        running ^= {event.terminal}
    return event


def _contents(document: dict[str, Any]) -> Contents:
    _check(document, _HEADER, "the file")
    running: set[int] = set()
    events = [_event(entry, f"event {number}", running) for number, entry in enumerate(document["events"], 1)]
    contents = Contents(
        events,
        tuple(document.get("fakes", ())),
        tuple(document.get("secrets", ())),
        check_options({"normalize": document.get("normalize", {})}, "test")["normalize"],
        compile_states(document["states"]) if document.get("states") else {},
        document.get("longest_wait"),
    )
    if contents.status != document["status"]:
        _refuse("its status", "is not that of its last command.exited event")
    return contents
