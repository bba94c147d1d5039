"""How the runner scales with workers and with tests, and what recording costs."""

import re
import shutil
import sys
from pathlib import Path

from harness import project, verdict

COUNTS = """
import psutil, threading
def test_counts(terminal):
    terminal.run("true")
    print("holding", psutil.Process().num_fds(), "descriptors and", threading.active_count(), "threads")
"""


def workers(title, body, count, goal):
    with project() as scratch:
        for number in range(16):
            scratch.write_tests(4, body, f"test_{number}.py")
        alone = scratch.time("repterm", "-w", "1").seconds
        together = scratch.best("repterm", "-w", str(count), rounds=2).seconds
    figure = f"{alone:.1f} s on 1 worker, {together:.2f} s on {count}: {alone / together:.2f}x"
    return verdict(title, figure, f"{goal}x", alone / together >= goal)


def many_tests():
    timings, counts = [], []
    for thousands in (1, 10):
        with project() as scratch:
            for number in range(thousands * 10):
                scratch.write_tests(100, "assert terminal.run(['expr', N, '+', '1']).ok", f"test_{number}.py")
            scratch.write("test_z.py", COUNTS)
            timings.append(scratch.best("repterm", "-v", rounds=2))
            counts.append(re.search("holding (.*)", timings[-1].output)[1])
    few, many = timings
    ratio = many.seconds / few.seconds
    figure = f"{few.seconds:.2f} s and {many.seconds:.1f} s: {ratio:.1f}x, {many.megabytes:.0f} MB; {' then '.join(counts)}"
    met = ratio <= 11 and many.megabytes < 150 and counts[0] == counts[1]
    return verdict("1,000 and 10,000 tests", figure, "11x, 150 MB, flat counts", met)


def recording():
    with project() as scratch:
        shutil.copytree(Path(__file__).parents[1] / "examples", scratch.root / "examples")
        scratch.write("repterm.toml", 'exclude = ["plugin"]')
        rounds = [
            (scratch.time("repterm", "-w", "1").seconds, scratch.time("repterm", "--record-all").seconds)
            for _ in range(5)
        ]
    plain, recorded = map(min, zip(*rounds, strict=True))
    figure = f"{plain:.2f} s plain, {recorded:.2f} s recorded: {recorded / plain:.2f}x"
    return verdict("the examples", figure, "1.25x", recorded <= 1.25 * plain)


if __name__ == "__main__":
    verdicts = [
        workers("64 tests that wait", "terminal.run(['sleep', '0.5'])", 8, 7),
        workers("64 tests that compute", "sum(n * n for n in range(2_000_000))", 2, 1.7),
        many_tests(),
        recording(),
    ]
    sys.exit(not all(verdicts))
