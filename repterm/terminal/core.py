"""The machinery under `Terminal`: starting commands, the one way to wait, and failures."""

from __future__ import annotations

import signal
from collections.abc import Callable
from itertools import count
from time import monotonic
from typing import TYPE_CHECKING

from repterm.errors import (
    CallTimeout,
    CheckFailed,
    DeadlinePassed,
    OverBudget,
    ProgramCrashed,
    ReptermError,
    Scene,
)
from repterm.options import Options, check_options
from repterm.process.host import pool
from repterm.terminal.display import Display
from repterm.terminal.events import Check, Command, CommandStarted, Mode, TerminalOpened, command_line
from repterm.terminal.execution import Execution
from repterm.terminal.launching import prepare
from repterm.terminal.result import Result
from repterm.terminal.session import Session, active_session

if TYPE_CHECKING:
    from repterm.screen.emulator import Emulator
    from repterm.screen.view import Screen

_FRAME_LIMIT = 1.0  # real terminals also give up on a synchronized frame that is never finished
_FAULTS = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE}
_numbers = count()


class TerminalCore:
    """What matchers, processes and shells need of a terminal. Tests use `Terminal`."""

    def __init__(self, session: Session, options: Options, name: str) -> None:
        self.session = session
        self.options = options
        self.number = next(_numbers)
        self.execution: Execution | None = None
        self.pump = pool().pump
        self.closed = False
        self.display = Display(options.cols, options.rows)
        self._earlier: list[Execution] = []  # those whose background jobs may live on
        session.events.append(TerminalOpened(monotonic(), self.number, options.cols, options.rows, name))
        session.terminals.append(self)

    def start(
        self,
        command: Command,
        mode: Mode,
        options: Options,
        stdin: bytes | None = None,
        *,
        measure_memory: bool = False,
    ) -> Execution:
        """Start a command on a blank screen."""
        session = self.session
        if self.closed:
            raise ReptermError(
                "this terminal is closed: it lives only as long as the test or suite that made it"
            )
        self._clock()
        if session.pacer:
            session.pacer.hold()
        if self.execution:
            self._make_way(self.execution)
        launch = prepare(session, command, mode, options, stdin, measure_memory)
        session.note_assignments(command if isinstance(command, str) else " ".join(command))
        if options is not session.options:
            session.note_options(options)
        with self.pump.lock:
            for callback in session.on_command_border:
                callback()
            started = CommandStarted(
                monotonic(), self.number, command, mode, launch.pty, launch.cwd, options.env,
                options.cols, options.rows, stdin, options.typing_delay, options.isolate,
            )  # fmt: skip
            self.execution = Execution(session, self.display, started, launch, options)
            session.events.append(started)
            session.note_environment(launch.environment)
            self.display.note(started)
        return self.execution

    def _make_way(self, previous: Execution) -> None:
        previous.let_settle()
        if previous.live:
            running = self.session.secrets().mask(command_line(previous.started.command))
            raise ReptermError(
                f"this terminal is still running {running!r}: "
                "wait() for it, or use terminal.create() for a second terminal"
            )
        self.session.problems += self._unnoticed(previous)
        with self.pump.lock:
            previous.job.drain()
            previous.on_screen = False
        self._earlier.append(previous)
        for earlier in self._earlier:
            if earlier.job.finished and not earlier.overflowed:
                earlier.end()
        self._earlier = [earlier for earlier in self._earlier if not earlier.job.released]

    def _clock(self) -> Session:
        """The session whose deadline applies: the running test's, also on a suite's terminal."""
        clock = active_session() or self.session
        clock.last_used = self
        if monotonic() > clock.deadline:
            raise DeadlinePassed(f"timed out after {clock.timeout:g} s", scene=self.scene())
        return clock

    def call_timeout(self, timeout: float) -> float:
        """Check the timeout given to one call."""
        seconds = float(check_options({"timeout": timeout}, "run")["timeout"])
        limit = (active_session() or self.session).timeout
        if limit is not None and seconds > limit:
            raise ReptermError(
                f"timeout={seconds:g} is more than the test's own timeout of {limit:g} s; raise that one too"
            )
        return seconds

    def wait_on(
        self,
        done: Callable[[], object],
        awaited: str,
        timeout: float | None = None,
        *,
        execution: Execution | None = None,
        detail: Callable[[], str] = str,
        error: type[CheckFailed] = CheckFailed,
        default_timeout: float | None = None,
        patience: float | None = None,
        optional: bool = False,
        logged: bool = False,
    ) -> bool:
        """Wait until `done()`, which is asked under the lock after every event.

        Fails when the program can write no more, or when time is up. `detail` adds to the message.
        `patience` is how often to ask in any case, for conditions that no event announces. An
        `optional` wait returns False instead of failing. A `logged` one shows in recordings.
        """
        clock = self._clock()
        execution = execution or self.execution
        if timeout is not None:
            timeout = self.call_timeout(timeout)
        else:
            timeout = default_timeout or (execution.options if execution else self.options).wait_timeout
        deadline = min(monotonic() + timeout, clock.deadline)
        met = False

        def over() -> bool:
            nonlocal met
            if execution and execution.overflowed:
                return True
            met = bool(done())
            return met or not execution or execution.job.finished

        while not (ended := self.pump.wait_until(over, min(deadline, monotonic() + (patience or timeout)))):
            if monotonic() >= deadline:
                break
        if logged:
            clock.events.append(Check(monotonic(), self.number, awaited, met))
        if execution and not optional:
            execution.looks += 1
        if met:
            return True
        if not ended and deadline == clock.deadline:
            message = f"timed out after {clock.timeout:g} s, waiting for {awaited}{detail()}"
            raise DeadlinePassed(self.session.secrets().mask(message), scene=self.scene())
        if optional:
            return False
        if not ended:
            raise self.failure(f"waited {timeout:g} s for {awaited}{detail()}", error)
        if not execution:
            raise self.failure(f"expected {awaited}, but nothing has run on this terminal")
        execution.raise_start_error()
        execution.noticed = True
        if execution.overflowed:
            raise self._limit_failure(execution)
        raise self.failure(f"expected {awaited}{detail()}, but the program has ended ({execution.status})")

    def finish(
        self, execution: Execution, timeout: float | None, default_timeout: float | None = None
    ) -> Result:
        """Wait for a command to end, and hold it to its budgets."""

        def hint() -> str:
            waiting = execution.live and execution.job.activity() == "reading"
            return "; it seems to be waiting for input" * waiting

        self.wait_on(
            lambda: execution.result is not None,
            "the command to finish",
            timeout,
            execution=execution,
            detail=hint,
            error=CallTimeout,
            default_timeout=default_timeout,
        )
        assert execution.result is not None
        execution.noticed = True
        if self.session.pacer:
            self.session.pacer.waited(execution)
        if execution.broken_limits():
            raise self._limit_failure(execution)
        return execution.result

    def _limit_failure(self, execution: Execution) -> CheckFailed:
        execution.limits_reported = True
        return self.failure("the command " + " and ".join(execution.broken_limits()), OverBudget)

    def emulator(self) -> Emulator:
        """The emulator with all output so far. Hold `pump.lock` while using it."""
        execution = self.execution
        if execution and not execution.job.finished:
            execution.job.drain()
        emulator = self.display.emulator()
        if (
            emulator.mid_frame
            and execution
            and (not execution.live or monotonic() - execution.last_activity > _FRAME_LIMIT)
        ):
            emulator.end_frame()
        return emulator

    @property
    def screen(self) -> Screen:
        """The screen now. It does not wait: use `expect(terminal)` for what is still to be drawn."""
        (active_session() or self.session).last_used = self
        with self.pump.lock:
            if self.execution:
                self.execution.looks += 1
            return self.emulator().screen()

    def scene(self) -> Scene | None:
        """The latest command and the screen, for a failure."""
        execution = self.execution
        if not execution:
            return None
        secrets = self.session.secrets()
        rows = secrets.mask_rows(self.screen.lines)
        while rows and not rows[-1]:
            rows.pop()
        return Scene(secrets.mask(command_line(execution.started.command)), execution.status, tuple(rows))

    def failure(self, message: str, kind: type[CheckFailed] = CheckFailed, diff: str = "") -> CheckFailed:
        """An error that shows this terminal."""
        secrets = self.session.secrets()
        return kind(secrets.mask(message), diff=secrets.mask(diff), scene=self.scene())

    def _unnoticed(self, execution: Execution) -> list[Exception]:
        """What went wrong with a command while the test was not looking."""
        if not execution.limits_reported and execution.broken_limits():
            return [self._limit_failure(execution)]
        noticed, execution.noticed = execution.noticed, True
        if noticed or execution.stopped:
            return []
        if execution.job.error:
            return [execution.job.error]
        if execution.result is None or execution.result.code == 0:
            return []
        if execution.provoked and execution.result.signal not in _FAULTS - {execution.provoked}:
            return []
        advice = "wait() for it if that is expected"
        message = f"the program {execution.result.status} and the test did not notice; {advice}"
        return [self.failure(message, ProgramCrashed)]

    def take_stock(self, since: float) -> None:
        """Judge now, as `end` would, a command that was started after `since` and has ended unnoticed."""
        execution = self.execution
        if execution and not self.closed and execution.started.time >= since and not execution.noticed:
            execution.let_settle()
            if not execution.live:
                self.session.problems += self._unnoticed(execution)

    def excuse(self) -> None:
        """Do not judge how a program that still runs will end: another terminal's clean-up may cause that."""
        if (execution := self.execution) and not self.closed and not execution.noticed:
            execution.let_settle()
            execution.noticed = execution.live

    def end(self) -> None:
        """End all that this terminal started. What went wrong unnoticed goes to the session's problems."""
        if self.closed:
            return
        self.closed = True
        executions = [*self._earlier, self.execution] if self.execution else []
        try:
            if self.execution and not self.execution.noticed:
                self.execution.let_settle()
        finally:
            for execution in reversed(executions):  # a client goes before the server that it needs
                execution.end()
        for execution in executions:
            self.session.problems += self._unnoticed(execution)
