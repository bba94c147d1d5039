"""The event log, read ahead: each command with its masked output and the place where it is over."""

import codecs
from collections.abc import Sequence

from repterm.recording.placement import Placement
from repterm.recording.sieve import Sieve
from repterm.recording.typist import Typist
from repterm.terminal.events import Check, CommandExited, CommandStarted, Event, Input, Output
from repterm.terminal.secrets import Secrets

FLOOD = 512 * 1024  # bytes from one command; of more, a cast keeps screens instead of the stream
_MASKED_FLOOD = 32 * 1024 * 1024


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
        self.typed_into = False
        self._masked: dict[int, bytes] = {}
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._sieve = Sieve()

    @property
    def returns(self) -> bool:
        """Whether a prompt follows it. One that repterm stopped stays on the screen as it was."""
        return self.exit is not None and not self.exit.stopped

    @property
    def floods(self) -> bool:
        """Whether it wrote too much to keep."""
        return self.size > FLOOD

    def mask(self, secrets: Secrets) -> None:
        """Mask its output, for which the whole stream must be known."""
        chunks = secrets.mask_chunks([output.shown() for output in self.outputs.values()])
        self._masked = dict(zip(self.outputs, chunks, strict=True))

    def data(self, place: int) -> bytes:
        """The output at a place."""
        return self._masked[place] if self._masked else self.outputs[place].shown()

    def text(self, place: int) -> str:
        """The same, decoded and sieved. Ask for each place once, in order."""
        return self._sieve.feed(self._decoder.decode(self.data(place)))


def read_takes(events: Sequence[Event], secrets: Secrets) -> dict[int, Take]:
    """The commands in a log, by the places of their starts."""
    takes: dict[int, Take] = {}
    latest: dict[int | None, Take] = {}
    for place, event in enumerate(events):
        if isinstance(event, CommandStarted):
            takes[place] = latest[event.terminal] = Take(event, place)
        elif isinstance(event, Input) and event.terminal in latest:
            latest[event.terminal].typed_into = True
        elif isinstance(event, Output | CommandExited | Check) and (take := latest.get(event.terminal)):
            take.ends = place
            if isinstance(event, Output):
                take.outputs[place] = event
                take.size += event.end - event.start
            elif isinstance(event, CommandExited):
                take.exit = event
    for take in takes.values():
        # A flood's screens are masked too, but only the stream tells a secret that is half typed.
        if secrets and take.size <= (_MASKED_FLOOD if take.typed_into else FLOOD):
            take.mask(secrets)
    return takes
