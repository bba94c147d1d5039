"""The inside of a worker process."""

import atexit
import faulthandler
import math
import os
import signal
import sys
import threading
from contextlib import suppress
from time import monotonic
from typing import Any, NoReturn

from repterm.files import remove_tree
from repterm.process import host, strays, system
from repterm.runner import channel
from repterm.runner.agent import Agent, Finish
from repterm.runner.context import RunContext, Scope
from repterm.runner.executor import Watcher
from repterm.runner.guard import Guard
from repterm.runner.model import Suite
from repterm.runner.neighbours import PACKAGE
from repterm.terminal.session import Session

_EXIT_TIME = 10.0
_abandoning = threading.Lock()


class _Housekeeper(Watcher):
    """Keeps the parent's notice board current, and lets no process outlive the scope that started it."""

    def __init__(self, board: channel.Board, printed: int) -> None:
        self._board, self._printed = board, printed
        self._closing, self._suite_depth, self._file = False, -1, ""
        self._kept: dict[Scope, set[int]] = {}
        self._folder = os.getcwd()

    def announce(self, deadline: float, timeout: float, what: str) -> None:
        self._board.post(deadline, timeout, self._closing, self._suite_depth, what, self._file)

    def working_for(self, suite: Suite | None, *, closing: bool = False) -> None:
        self._closing, self._file = closing, str(suite.path) if suite else ""
        self._suite_depth = sum(outer.path == suite.path for outer in suite.chain) - 1 if suite else -1

    def _spared(self) -> set[int]:
        return set().union(*self._kept.values())

    def set_up(self, scope: Scope) -> None:
        if started := strays.own_children() - self._spared():
            self._kept.setdefault(scope, set()).update(started)

    def closed(self, scope: Scope) -> None:
        self._kept.pop(scope, None)
        strays.end_strays(self._spared())
        try:
            os.getcwd()
        except OSError:  # the test moved into its tmp_path, which is gone now
            os.chdir(self._folder)

    def printed(self) -> str:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError, AttributeError):
                stream.flush()
        return channel.take_printed(self._printed)


def _redirect(printed: int) -> None:
    null = os.open(os.devnull, os.O_RDONLY)
    for source, stream in ((null, 0), (printed, 1), (printed, 2)):
        os.dup2(source, stream)
    os.close(null)
    sys.stdout, sys.stderr = (
        open(stream, "w", 1, encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
        for stream in (1, 2)
    )
    faulthandler.enable(2, all_threads=False)


def _die_with_parent(lifeline: int, scratch: str) -> None:
    os.read(lifeline, 1)
    _abandon(scratch)


def _abandon(scratch: str) -> NoReturn:
    """The parent has been killed: leave at once, and take everything along."""
    _abandoning.acquire()
    try:
        for leader in host.leader_pids():
            strays.end_tree(leader)
        strays.end_strays()
        # Moved first, as a test may still be making files in it.
        os.rename(scratch, doomed := scratch + ".abandoned")
        remove_tree(doomed)
        os.rmdir(os.path.dirname(scratch))
    finally:
        os._exit(0)


def _retire() -> None:
    """Do what a Python that exits would do for test code. It cannot just exit: the stack is the parent's."""
    atexit._run_exitfuncs()
    for name, module in list(sys.modules.items()):
        if name.startswith(PACKAGE):
            vars(module).clear()  # closes, and so flushes, the files that it left open
    strays.end_strays()


def serve(
    run: RunContext,
    orders: int,
    reports: int,
    lifeline: int,
    board: channel.Board,
    printed: int,
    scratch: str,
) -> NoReturn:
    """Serve orders until their pipe closes. Never returns to the code that forked."""
    parent, dismissed = os.getppid(), False
    try:
        os.setsid()  # Ctrl-C at the keyboard goes to the parent alone, which decides what it means
        _redirect(printed)
        guard = Guard()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGINT, guard.on_interrupt)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        host.warm_up()
        system.adopt_orphans()
        threading.Thread(None, _die_with_parent, "repterm-lifeline", (lifeline, scratch), daemon=True).start()
        housekeeper = _Housekeeper(board, printed)
        guard.announce = housekeeper.announce
        me, sending = os.getpid(), threading.RLock()

        def send(message: Any) -> None:
            if os.getpid() != me:  # a test forked, and its child ran on into our code
                os._exit(0)
            with sending:
                channel.send(reports, message)

        Session.scratch_parent, Session.relay = scratch, send
        agent = Agent(run, guard, housekeeper, send, board.should_stop)
        inbox = channel.Inbox(orders)
        while (received := inbox.read()) is not None:
            for order in received:
                agent.serve(order)
                dismissed = isinstance(order, Finish)
                housekeeper.announce(math.inf, 0, "")
        if dismissed:
            housekeeper.announce(monotonic() + _EXIT_TIME, _EXIT_TIME, "exiting")
            _retire()
    except BrokenPipeError:
        _abandon(scratch)
    except BaseException:
        import traceback

        traceback.print_exc()
        os._exit(70)
    if not dismissed or os.getppid() != parent:
        _abandon(scratch)
    os._exit(0)
