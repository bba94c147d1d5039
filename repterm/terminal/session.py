"""What one test, suite or script owns: its terminals, deadline, log, secrets and temporary folders."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from threading import get_ident
from time import monotonic
from typing import TYPE_CHECKING, Any, ClassVar

from repterm.errors import ReptermError
from repterm.files import remove_tree
from repterm.options import Options, check_options
from repterm.terminal.environment import home_variables
from repterm.terminal.events import Command, Event, Step
from repterm.terminal.secret_sources import SecretSource, assigned_secrets, environment_source, gather_secrets

if TYPE_CHECKING:
    from repterm.terminal.core import TerminalCore
    from repterm.terminal.pacing import Pacer
    from repterm.terminal.secrets import Secrets

_active: list[Session] = []


def active_session() -> Session | None:
    """The innermost open session: the running test's, else its suite's or the script's."""
    for session in reversed(_active):
        # A test may use threads, but a script's threads each have their own terminals.
        if session.is_test_scope or session.thread == get_ident():
            return session
    return None


class Session:
    """Open from construction until `close`, which ends everything that it owns."""

    scratch_parent: str | None = None  # a run sets this, so that it can clean up after a killed worker
    # Tells a run's parent of secrets, so that it can mask what a dead worker printed.
    relay: ClassVar[Callable[[SecretSource], None] | None] = None
    is_test_scope = False  # a test or suite, as opposed to a script

    def __init__(self, options: Options, root: Path, parent: Session | None = None) -> None:
        self.options = options
        self.root = root
        self.parent = parent
        self.opened = monotonic()
        self.thread = get_ident()
        self.events: list[Event] = []
        self.terminals: list[TerminalCore] = []
        self.last_used: TerminalCore | None = None
        self.timeout: float | None = None
        self.deadline = math.inf
        self.rewriters: list[Callable[[Command], Command | None]] = []
        self.variables: dict[str, str] = {}  # ours, added to every command's environment
        self.first_on_path = ""
        self.on_command_border: list[Callable[[], None]] = []  # before a start or an exit is logged
        self.problems: list[BaseException] = []  # failures that no call could raise
        self.unfinished: dict[object, Callable[[], BaseException]] = {}  # slips, unless withdrawn
        self.closers: list[Callable[[], None]] = []  # run in reverse, after the terminals have closed
        self.peak_memory: float | None = None
        self.failed_step: tuple[BaseException, str] | None = None
        self.snapshot_book: Callable[[], Any] | None = None  # a test's; see `checks.snapshots`
        self.pacer: Pacer | None = None  # a traced session's
        self._secret_sources: list[SecretSource] = []
        self._environments: list[dict[bytes, bytes]] = []
        self.note_options(options)
        _active.append(self)

    def note_options(self, options: Options) -> None:
        """Remember the secrets that options may hold."""
        if options.env or options.secrets:
            self.note_secrets(SecretSource(env=options.env, names=options.secrets))

    def note_environment(self, environment: dict[bytes, bytes]) -> None:
        """Remember what a command inherited: the test may take a secret out of `os.environ` again."""
        if not self._environments or self._environments[-1] is not environment:
            self._environments.append(environment)

    def note_assignments(self, line: str) -> None:
        """Remember the secrets that a command line assigns."""
        if "=" in line and (assigned := assigned_secrets(line)):
            self.note_secrets(SecretSource(assigned))

    def note_secrets(self, source: SecretSource) -> None:
        """Remember secrets, to be masked in all that is written or printed."""
        if source not in self._secret_sources[-8:]:
            self._secret_sources.append(source)
            if Session.relay:
                Session.relay(source)

    @contextmanager
    def foremost(self) -> Iterator[None]:
        """Own what is made inside the block, though a test's session is open within this one."""
        _active.append(self)
        try:
            yield
        finally:
            _active.pop(len(_active) - 1 - _active[::-1].index(self))

    def lineage(self) -> list[Session]:
        """This session and those around it, innermost first."""
        return [self, *self.parent.lineage()] if self.parent else [self]

    def start_clock(self, timeout: float | None) -> None:
        """Give what runs next this many seconds."""
        self.timeout = timeout
        self.deadline = math.inf if timeout is None else monotonic() + timeout

    @cached_property
    def scratch(self) -> Path:
        """A private folder that is removed when the session closes."""
        import tempfile

        return Path(os.path.realpath(tempfile.mkdtemp(prefix="repterm-", dir=self.scratch_parent)))

    @cached_property
    def tmp_path(self) -> Path:
        """An empty folder for the test's own files."""
        (self.scratch / "tmp").mkdir()
        return self.scratch / "tmp"

    @cached_property
    def home(self) -> dict[str, str]:
        """The variables of a fresh home folder."""
        return home_variables(str(self.scratch / "home"))

    def temporary_folders(self) -> list[Path]:
        """The folders of this session and those around it whose names differ from run to run."""
        made = (vars(session).get(name) for session in self.lineage() for name in ("tmp_path", "scratch"))
        return [folder for folder in made if folder]

    def secrets(self, more: Iterable[SecretSource] = ()) -> Secrets:
        """The secrets known so far, and those in `more`."""
        inner = active_session()
        sessions = inner.lineage() if inner and self in inner.lineage() else self.lineage()
        sources = [source for session in sessions for source in session._secret_sources]
        inherited = {frozenset(each.items()) for session in sessions for each in session._environments}
        return gather_secrets([*sources, *more, *map(environment_source, inherited)])

    def secret_names(self) -> set[str]:
        """The variables that were declared secret."""
        return {name for each in self.lineage() for source in each._secret_sources for name in source.names}

    def close(self) -> None:
        """End every process, remove every folder, and collect in `problems` what went wrong unnoticed."""
        if self not in _active:
            return
        try:
            closers = [*self.closers, *(terminal.end for terminal in self.terminals)]
            if len(self.terminals) > 1:
                closers += [terminal.excuse for terminal in self.terminals]
            for closer in reversed(closers):
                try:
                    closer()
                except Exception as problem:
                    self.problems.append(problem)
            self.problems += [slip() for slip in self.unfinished.values()]
        finally:
            _active.remove(self)
            if "scratch" in vars(self):
                remove_tree(self.scratch)


@contextmanager
def step(
    name: str,
    *,
    pause_before: float = 0.0,
    pause_after: float = 0.0,
    typing_delay: float | None = None,
    show_title: bool = False,
) -> Iterator[None]:
    """Name a stretch of a test in failures and recordings. Its pauses exist only in the recording."""
    session = active_session()
    if session is None:
        raise ReptermError("step() belongs inside a test, or inside `with Terminal()`")

    def delay(value: Any) -> float:
        return float(check_options({"typing_delay": value}, "test")["typing_delay"])

    try:
        before, after = delay(pause_before), delay(pause_after)
        pace = None if typing_delay is None else delay(typing_delay)
    except ReptermError:
        raise ReptermError(
            f"the pauses and typing_delay of step {name!r} must be seconds, from 0 up"
        ) from None
    begun = Step(monotonic(), str(name), True, before, after, pace, show_title)
    session.events.append(begun)
    try:
        yield
    except BaseException as error:
        inner = session.failed_step
        session.failed_step = (error, f"{name} › {inner[1]}" if inner and inner[0] is error else name)
        raise
    finally:
        session.events.append(begun._replace(time=monotonic(), begins=False))
