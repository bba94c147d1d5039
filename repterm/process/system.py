"""With `wakers`, every Linux-only call, each beside the portable path that `REPTERM_PORTABLE=1` takes.

The session leader imports this at start-up, so it stays clear of slow imports.
"""

from __future__ import annotations

import fcntl
import os
import select
import sys
import termios

LINUX = (
    sys.platform == "linux"
    and not os.environ.get("REPTERM_PORTABLE")
    and os.path.exists("/proc/thread-self/children")
)
OWNER_VARIABLE = "REPTERM_OWNER"
MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024
MAX_CANONICAL_LINE = 4095 if sys.platform == "linux" else 1023
IUTF8 = 0x4000  # the same on Linux and macOS, and missing from `termios` before Python 3.13

_PR_SET_CHILD_SUBREAPER = 36
_SPAWN_SETPGROUP, _SPAWN_SETSIGDEF, _SPAWN_SETSIGMASK, _SPAWN_SETSID = 2, 4, 8, 0x80
_OPAQUE_SIZE = 1024  # well above that of either of glibc's structures
_INPUT_WAITS = (
    b"wait_woken",
    b"n_tty_read",
    b"do_select",
    b"do_poll",
    b"do_sys_poll",
    b"core_sys_select",
    b"poll_schedule",
    b"ep_poll",
    b"do_epoll",
)
_waits_have_names = False


def adopt_orphans() -> None:
    """Become the parent of every descendant that loses its own, so that none escapes `descendants`."""
    if LINUX:
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _read(path: str) -> bytes:
    # Several times quicker than a file object, and this runs for every test.
    content = b""
    try:
        file = os.open(path, os.O_RDONLY)
        try:
            while more := os.read(file, 4096):
                content += more
        finally:
            os.close(file)
    except OSError:  # the process has gone
        pass
    return content


def _threads(pid: int) -> list[str]:
    try:
        return [f"/proc/{pid}/task/{thread}" for thread in os.listdir(f"/proc/{pid}/task")]
    except OSError:
        return []


def children(pid: int) -> list[int]:
    """The direct children of a process, unreaped ones included."""
    if LINUX:
        return [int(child) for thread in _threads(pid) for child in _read(thread + "/children").split()]
    import psutil

    try:
        return [child.pid for child in psutil.Process(pid).children()]
    except psutil.Error:
        return []


class MainThreadChildren:
    """The children of this process's main thread, from a file kept open: it is asked after every test."""

    def __init__(self) -> None:
        self.pid = os.getpid()
        self._file = os.open(f"/proc/self/task/{self.pid}/children", os.O_RDONLY) if LINUX else -1

    def read(self) -> list[int]:
        """Their ids."""
        if not LINUX or len(listed := os.pread(self._file, 4096, 0)) > 2048:  # it may be cut short
            return children(self.pid)
        return [int(child) for child in listed.split()]


def has_unread_input(tty: int) -> bool:
    """Whether input is waiting in a terminal. On Linux, asking also makes the kernel deliver it."""
    if LINUX:
        poll = select.poll()
        poll.register(tty, select.POLLIN)
        return any(events & select.POLLIN for _, events in poll.poll(0))
    return any(fcntl.ioctl(tty, termios.FIONREAD, bytes(4)))


def descendants(pid: int) -> list[int]:
    """Everything below a process, parents first."""
    found = children(pid)
    for child in found:  # grows as it is walked
        found += children(child)
    return found


def owned(leader: int, mark: str) -> list[int]:
    """The processes that provably came from a session leader.

    Where orphans cannot be adopted, the proof is the leader's session or its mark in the environment.
    """
    if LINUX:
        return descendants(leader)
    import psutil

    found = set(descendants(leader))
    for process in psutil.process_iter():
        try:
            if process.pid == leader or process.status() == psutil.STATUS_ZOMBIE:
                continue
            if os.getsid(process.pid) == leader or process.environ().get(OWNER_VARIABLE) == mark:
                found.add(process.pid)
        except (psutil.Error, OSError):
            continue
    return list(found)


def activity(leader: int) -> str:
    """What a leader's programs are doing: `busy`, `reading` (blocked on input) or `asleep`.

    A program that has ended and is not yet reported counts as busy, since news of it is on the way.
    """
    pids = descendants(leader)
    if not LINUX:
        return _portable_activity(pids)
    state = "busy"
    for pid in pids:
        for thread in _threads(pid) or [""]:
            doing = _thread_activity(thread)
            if doing == "busy":
                return doing
            if doing and state != "reading":
                state = doing
    # A child that ended during the walk has woken a parent that was seen asleep.
    return state if len(pids) == 1 or pids == descendants(leader) else "busy"


def _thread_activity(thread: str) -> str:
    global _waits_have_names
    status = _read(thread + "/stat").rpartition(b")")[2][1:2]
    if status in (b"R", b"D", b"X", b""):
        return "busy"
    if status == b"Z":
        return ""
    if (wait := _read(thread + "/wchan")) != b"0":
        _waits_have_names = True
        return "reading" if wait.startswith(_INPUT_WAITS) else "asleep"
    if not os.access(thread + "/environ", os.R_OK) and os.path.exists(thread):
        return "reading"  # another user's, such as sudo, which is most likely at its prompt
    # It has not left the run queue yet, unless this is one of the kernels that always say 0.
    return "busy" if _waits_have_names else "asleep"


def _portable_activity(pids: list[int]) -> str:
    import psutil

    try:
        statuses = {psutil.Process(pid).status() for pid in pids} - {psutil.STATUS_ZOMBIE}
    except psutil.Error:
        return "busy"
    return (
        "busy" if not statuses or statuses & {psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP} else "asleep"
    )


class ForegroundSpawner:
    """glibc's `posix_spawn`, told to hand the terminal to the child before it runs.

    `os.posix_spawn` cannot do that, doing it afterwards races with the program, and `fork` doubles
    the cost of a short command.
    """

    def __init__(self, tty: int) -> None:
        import ctypes

        self._ctypes = ctypes
        self._libc = libc = ctypes.CDLL(None)
        self.available = LINUX and hasattr(libc, "posix_spawn_file_actions_addtcsetpgrp_np")
        if not self.available:
            return
        self._tty = tty
        self._on_terminal = self._actions([])
        self._in_own_group, self._in_own_session = map(self._attributes, (_SPAWN_SETPGROUP, _SPAWN_SETSID))
        self._environment: dict[bytes, bytes] = {}
        self._envp = self._strings([])

    def _actions(self, pipes: list[int]) -> object:
        actions = self._ctypes.create_string_buffer(_OPAQUE_SIZE)
        self._libc.posix_spawn_file_actions_init(actions)
        if len(pipes) < 3:
            self._libc.posix_spawn_file_actions_addtcsetpgrp_np(actions, self._tty)
        for stream, source in enumerate([*pipes, self._tty, self._tty, self._tty][:3]):
            self._libc.posix_spawn_file_actions_adddup2(actions, source, stream)
        return actions

    def _attributes(self, flag: int) -> object:
        attributes = self._ctypes.create_string_buffer(_OPAQUE_SIZE)
        self._libc.posix_spawnattr_init(attributes)
        self._libc.posix_spawnattr_setsigdefault(attributes, b"\xff" * 128)
        self._libc.posix_spawnattr_setflags(attributes, flag | _SPAWN_SETSIGDEF | _SPAWN_SETSIGMASK)
        return attributes

    def _strings(self, items: list[bytes]) -> object:
        return (self._ctypes.c_char_p * (len(items) + 1))(*items)

    def spawn(self, path: bytes, argv: list[bytes], environment: dict[bytes, bytes], pipes: list[int]) -> int:
        """Start a program with default signal handling, on `pipes` for its first streams.

        It is the terminal's foreground process group, unless all three streams are pipes.
        """
        if environment is not self._environment:
            self._environment = environment
            self._envp = self._strings([name + b"=" + value for name, value in environment.items()])
        pid = self._ctypes.c_int()
        actions = self._actions(pipes) if pipes else self._on_terminal
        attributes = self._in_own_session if len(pipes) == 3 else self._in_own_group
        error = self._libc.posix_spawn(
            self._ctypes.byref(pid), path, actions, attributes, self._strings(argv), self._envp
        )
        if pipes:
            self._libc.posix_spawn_file_actions_destroy(actions)
        if error:
            raise OSError(error, os.strerror(error))
        return pid.value
