"""Normalizing events: secrets, folders, times and process ids go; arguments, keys and statuses stay."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from repterm.checks.normalize import Normalizer
from repterm.checks.traces.event import COMMANDS, PROGRAM, STARTED, TraceEvent
from repterm.checks.traces.reel import Piece
from repterm.checks.traces.states import Patterns, with_states
from repterm.checks.traces.story import Draft
from repterm.terminal.events import Input
from repterm.terminal.secrets import MASK
from repterm.terminal.session import Session

# A label, or text that only looks like one and has been given one more backslash.
LABEL = re.compile(r"<(\\*)(root|tmp|home|scratch|temp)>")

_PID = re.compile(r"(?i)(\bp?pid\"?[ =:#]{1,3})\d+\b")
_VOLATILE = frozenset({"time", "timestamp", "ts", "pid", "ppid", "duration", "duration_ms", "elapsed"})
_IDENTIFYING = frozenset({"name", "key", "revision", "args"})


def each_string(value: Any, change: Callable[[str], str]) -> Any:
    """JSON data with every string changed."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, Mapping):
        return {change(name): each_string(item, change) for name, item in value.items()}
    return [each_string(item, change) for item in value] if isinstance(value, list | tuple) else value


class Scrubber:
    """Normalizes with the secrets known now. A snapshot must not depend on the machine: `declared_only`."""

    def __init__(self, session: Session, *, declared_only: bool = False) -> None:
        self.rules = dict(session.options.normalize)
        for terminal in session.terminals:
            self.rules |= terminal.options.normalize
        normalizer = Normalizer(session)
        self._secrets, self._name_folders = normalizer.secrets, normalizer.name_folders
        self._declared_only = declared_only

    def mask(self, text: str) -> str:
        """Text without its secrets."""
        return self._secrets.mask(text, declared_only=self._declared_only)

    def exact(self, text: str) -> str:
        """Text that a replay must be able to restore, so no rule of the user's touches it."""
        return self._name_folders(LABEL.sub(r"<\\\1\2>", self.mask(text)))

    def loose(self, text: str) -> str:
        """Text that is only ever compared."""
        text = _PID.sub(r"\1<pid>", self._name_folders(self.mask(text)))
        for pattern, replacement in self.rules.items():
            text = pattern.sub(replacement, text)
        return text

    def events(
        self, drafts: Iterable[Draft], patterns: Patterns, secret_names: Sequence[str] = ()
    ) -> list[TraceEvent]:
        """The events of a trace. `secret_names` are the variables that stand for its secret inputs."""
        events = []
        secret_inputs = 0
        for event, origin in drafts:
            data = self.data(event)
            if isinstance(origin, Input) and (origin.secret or self.mask(origin.text) != origin.text):
                named = secret_names[secret_inputs : secret_inputs + 1]
                secret_inputs += 1
                data.pop("sequence", None)
                data |= {"text": MASK, "secret": named[0] if named else f"REPTERM_SECRET_{secret_inputs}"}
            step = tuple(map(self.exact, event.step))
            searched = self.loose(origin.all_text()) if patterns and isinstance(origin, Piece) else ""
            events.append((event._replace(type=self.mask(event.type), data=data, step=step), searched))
        return with_states(events, patterns)

    def data(self, event: TraceEvent) -> dict[str, Any]:
        """One event's data."""
        data = event.data
        if event.source == PROGRAM:
            return {
                self.mask(name): each_string(value, self.exact if name in _IDENTIFYING else self.loose)
                for name, value in data.items()
                if name not in _VOLATILE
            }
        if event.kind == "output":
            return {**data, "text": self.loose(data["text"])}
        fixed = (
            ("status",) if event.source == COMMANDS else ("mode", "kind", "name" * (event.type == "signal"))
        )
        scrubbed = {
            name: data[name] if name in fixed else each_string(data[name], self.exact) for name in data
        }
        if event.kind == STARTED:
            for name, value in data.get("env", {}).items():
                if value and self.mask(value) != value:
                    scrubbed["env"][self.exact(name)] = {"secret": name}
            sent = [data["command"], data.get("stdin")]
            if each_string(sent, self.mask) != sent:
                scrubbed["masked"] = True
        return scrubbed
