"""Timing whole processes in a scratch project."""

import os
import random
import subprocess
import sys
import tempfile
import textwrap
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

SCRIPTS = Path(sys.executable).parent
ENV = {name: value for name, value in os.environ.items() if name not in ("PYTHONDONTWRITEBYTECODE", "CI")}
ENV |= {"PATH": f"{SCRIPTS}{os.pathsep}{ENV['PATH']}", "TERM": "xterm-256color", "LESS": ""}
# A child's peak memory starts at its parent's size, so a small process does the measuring.
STOPWATCH = """
import os, sys, time
began = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 1, 2)])
_, status, usage = os.wait4(child, 0)
print(os.waitstatus_to_exitcode(status), time.perf_counter() - began, usage.ru_maxrss, file=sys.stderr)
"""


class Timing(NamedTuple):
    seconds: float
    megabytes: float  # the peak of its largest process
    output: str


class Project:
    def __init__(self, root):
        self.root = root
        self.write("pyproject.toml", "")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def write_tests(
        self, count, body, name="test_it.py", header="from repterm import expect", parameters="terminal"
    ):
        """`count` tests with this body, in which N is the test's number."""
        body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
        tests = (f"\ndef test_{number}({parameters}):\n    N = {number}\n{body}\n" for number in range(count))
        self.write(name, textwrap.dedent(header) + "\n" + "".join(tests))

    def time(self, *argv, status=0, env=None):
        env = ENV | {"REPTERM_RECORDINGS": str(self.root / ".recordings")} | (env or {})
        command = [sys.executable, "-I", "-S", "-c", STOPWATCH, *argv]
        done = subprocess.run(
            command, cwd=self.root, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        code, seconds, peak = map(float, done.stderr.split())
        if code != status:
            sys.exit(f"{done.stdout[-3000:]}\n{argv} did not exit with {status}")
        return Timing(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), done.stdout)

    def best(self, *argv, rounds=3, **more):
        return min(self.time(*argv, **more) for _ in range(rounds))


@contextmanager
def project():
    with tempfile.TemporaryDirectory() as folder:
        yield Project(Path(folder))


def coloured_lines(count, letters="abcdefghijklmnopqrstuvwxyz", words_a_line=6):
    """Log lines whose first word is coloured. Each call draws new ones, so nothing can be tuned to them."""
    words = ["".join(random.choices(letters, k=random.randint(2, 9))) for _ in range(3000)]
    for _ in range(count):
        first, *rest = random.choices(words, k=words_a_line)
        yield f"\x1b[{random.randint(31, 36)}m{first}\x1b[0m {' '.join(rest)}"


def frames(count, rows=24, **more):
    """Full-screen redraws that leave the last row alone."""
    lines = coloured_lines(count * (rows - 1), **more)
    return "".join(f"\x1b[{number % (rows - 1) + 1};1H{line}\x1b[K" for number, line in enumerate(lines))


def verdict(title, figure, goal, met):
    print(f"{title}: {figure} (goal: {goal}){'' if met else '  MISSED'}", flush=True)
    return met
