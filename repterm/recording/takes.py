"""The event log, read ahead: each command with its masked output and the place where it is over."""

import codecs
from collections.abc import Sequence

from repterm.recording.placement import Placement
from repterm.recording.sieve import Sieve
from repterm.recording.typist import Typist
from repterm.terminal.events import Check, CommandExited, CommandStarted, Event, Output
from repterm.terminal.secrets import Secrets

FLOOD = 512 * 1024  # bytes from one command; of more, a cast keeps screens instead of the stream


class Take:
    """One command. Places are indexes into the log."""

    def __init__(self, started: CommandStarted, begins: int) -> None:
        self.started = started
        self.begins = begins
        self.exit: CommandExited | None = None
        self.ends = begins  # at its exit, or later if its screen still changed or was checked
        self.outputs: dict[int, Output] = {}
        self.size = 0
        self.placement = Placement(started.cols, started.rows)
        self.typist = Typist()
        self._texts: dict[int, str] = {}

    @property
    def returns(self) -> bool:
        """Whether a prompt follows it. One that repterm stopped stays on the screen as it was."""
        return self.exit is not None and not self.exit.stopped

    @property
    def floods(self) -> bool:
        """Whether it wrote too much to keep."""
        return self.size > FLOOD

    def mask(self, secrets: Secrets) -> None:
        """Prepare `text`, for which the whole stream must be known."""
        decoder, sieve = codecs.getincrementaldecoder("utf-8")("replace"), Sieve()
        chunks = secrets.mask_chunks([output.shown() for output in self.outputs.values()])
        self._texts = {
            place: sieve.feed(decoder.decode(chunk))
            for place, chunk in zip(self.outputs, chunks, strict=True)
        }

    def text(self, place: int) -> str:
        """The masked and sieved output at a place."""
        return self._texts.pop(place)


def read_takes(events: Sequence[Event], secrets: Secrets) -> dict[int, Take]:
    """The commands in a log, by the places of their starts."""
    takes: dict[int, Take] = {}
    latest: dict[int | None, Take] = {}
    for place, event in enumerate(events):
        if isinstance(event, CommandStarted):
            takes[place] = latest[event.terminal] = Take(event, place)
        elif isinstance(event, Output | CommandExited | Check) and (take := latest.get(event.terminal)):
            take.ends = place
            if isinstance(event, Output):
                take.outputs[place] = event
                take.size += event.end - event.start
            elif isinstance(event, CommandExited):
                take.exit = event
    for take in takes.values():
        if not take.floods:
            take.mask(secrets)
    return takes
