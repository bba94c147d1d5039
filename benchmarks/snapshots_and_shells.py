"""Snapshots at ten times a usual count, and what a line in a shell costs."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from repterm import Terminal

TESTS = """
from repterm import expect, test

@test("value {n}", cases=[{"n": n} for n in range(%d)])
def _(n):
    expect({"n": n, "text": "a line of text"}).to_match_snapshot()
"""
FLOOD = "yes 'a line of forty-nine characters, more or less ...' | head -c 50000000"


def seconds(action):
    began = perf_counter()
    action()
    return perf_counter() - began


def snapshot_times(count):
    """Seconds to write, to compare and to prune."""
    with tempfile.TemporaryDirectory() as folder:

        def run(tests, *flags):
            Path(folder, "test_many.py").write_text(TESTS % tests)
            command = [sys.executable, "-m", "repterm", *flags]
            return seconds(lambda: subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL))

        return run(count, "-u"), run(count), run(1, "--prune-snapshots")


def main():
    small, large = snapshot_times(500), snapshot_times(5000)
    print("5,000 snapshots: write {:.2f} s, compare {:.2f} s, prune {:.2f} s".format(*large))
    growth = max(big / little for big, little in zip(large, small, strict=True))
    print(f"at most {growth:.1f}x the time of 500 (goal: 11x)")
    with Terminal(cwd=os.sep) as terminal:
        shell = terminal.shell()
        line = 1000 * statistics.median(seconds(lambda: shell.run("echo hi").output) for _ in range(1000))
        flood = seconds(lambda: shell.run(FLOOD).output)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"shell().run in bash: {line:.2f} ms a line (goal: 1 ms)")
    print(f"50 MB from one line: {flood:.2f} s, {peak:.0f} MB (goal: 210 MB)")
    return int(growth > 11 or line > 1 or peak > 210)


if __name__ == "__main__":
    sys.exit(main())
