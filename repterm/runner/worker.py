"""The inside of a worker process."""

import faulthandler
import math
import os
import signal
import sys
import threading
from contextlib import suppress
from typing import Any, NoReturn

from repterm.files import remove_tree
from repterm.process import host, strays, system
from repterm.runner import channel
from repterm.runner.agent import Agent
from repterm.runner.context import RunContext, Scope
from repterm.runner.executor import Watcher
from repterm.runner.guard import Guard
from repterm.runner.model import Suite
from repterm.terminal.session import Session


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
    _leave(scratch, orphaned=True)


def _leave(scratch: str, *, orphaned: bool) -> NoReturn:
    try:
        if orphaned:
            strays.end_strays()
            for leader in host.leader_pids():
                strays.end_tree(leader)
        else:
            host.close_pool()
        strays.end_strays()
        remove_tree(scratch)
        if orphaned:
            os.rmdir(os.path.dirname(scratch))
    finally:
        os._exit(0)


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
        threading.Thread(target=_die_with_parent, args=(lifeline, scratch), daemon=True).start()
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
                housekeeper.announce(math.inf, 0, "")
    except BrokenPipeError:
        _leave(scratch, orphaned=True)
    except BaseException:
        import traceback

        traceback.print_exc()
        os._exit(70)
    _leave(scratch, orphaned=False)
