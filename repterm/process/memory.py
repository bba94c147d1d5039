"""Sampling the memory of a command's whole process tree."""

import threading

import psutil

from repterm.process import system

INTERVAL = 0.01


class MemorySampler:
    """Keeps the highest total seen below a leader.

    The kernel records each process's own peak exactly, so this only has to catch what several
    processes hold together.
    """

    def __init__(self, leader: int, mark: str) -> None:
        self.peak = 0
        self._leader, self._mark = leader, mark
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="repterm-memory", daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while not self._stopped.wait(INTERVAL):
            pids = system.owned(self._leader, self._mark)
            # Resident sizes are cheap but count shared pages twice, so they only say when to look closer.
            if len(pids) > 1 and sum(map(_resident, pids)) > self.peak:
                self.peak = max(self.peak, sum(map(_share, pids)))

    def stop(self) -> int:
        """Stop, and return the peak in bytes."""
        self._stopped.set()
        self._thread.join()
        return self.peak


def _resident(pid: int) -> int:
    try:
        return int(psutil.Process(pid).memory_info().rss)
    except psutil.Error:
        return 0


def _share(pid: int) -> int:
    try:
        memory = psutil.Process(pid).memory_full_info()
    except psutil.Error:
        return 0
    return int(getattr(memory, "pss", memory.uss))
