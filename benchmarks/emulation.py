"""Compare the emulator's speed with stock pyte's, in CPU time.

Each input is fed whole (a test that looks once, at the end) and in 4 KB reads with a look after each.
pyte is timed on the start of the input only, as its speed does not depend on the length.
"""

import random
import string
import sys
import time

import pyte

from repterm.screen.emulator import Emulator

GOAL = 8
SIZE = 2_000_000
PYTE_SIZE = 100_000
READ = 4096

rng = random.Random(1)
LATIN = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(3000)]
CJK = ["".join(chr(rng.randint(0x4E00, 0x5600)) for _ in range(rng.randint(1, 4))) for _ in range(3000)]


def line(words=LATIN, count=5, true_color=False):
    color = "38;2;{};{};{}".format(*rng.randbytes(3)) if true_color else rng.randint(31, 36)
    return f"\x1b[{color}m{rng.choice(words)}\x1b[0m {' '.join(rng.choices(words, k=count))}"


def positioned(rows, **options):
    return "".join(f"\x1b[{row};1H{line(**options)}\x1b[K" for row in range(1, rows))


def stacked(start, end_of_line):
    return start + "".join(line() + end_of_line for _ in range(23))


# A name, the terminal's size, and a function that makes one more line or frame.
INPUTS = [
    ("coloured log", (80, 24), lambda: line() + "\r\n"),
    ("log, true colour", (80, 24), lambda: line(true_color=True) + "\r\n"),
    ("log, CJK", (80, 24), lambda: line(CJK) + "\r\n"),
    ("log, wrapped lines", (80, 24), lambda: line(count=30) + "\r\n"),
    ("log, 200x60", (200, 60), lambda: line(count=15) + "\r\n"),
    ("redraws", (80, 24), lambda: positioned(24)),
    ("redraws, CJK", (80, 24), lambda: positioned(24, words=CJK)),
    ("redraws, 200x60", (200, 60), lambda: positioned(60, count=15)),
    ("redraws, synchronized", (80, 24), lambda: f"\x1b[?2026h{positioned(24)}\x1b[?2026l"),
    ("redraws from home", (80, 24), lambda: stacked("\x1b[H", "\x1b[K\r\n")),
    ("redraws after clear", (80, 24), lambda: stacked("\x1b[H\x1b[2J", "\r\n")),
    ("redraws by cursor up", (80, 24), lambda: stacked("\x1b[23A", "\x1b[K\r\n")),
]


def generate(more):
    data = bytearray()
    while len(data) < SIZE:
        data += more().encode()
    return bytes(data)


def speed(play, data, *arguments):
    """Megabytes a second, at the best of three tries."""
    times = []
    for _ in range(3):
        start = time.process_time()
        play(data, *arguments)
        times.append(time.process_time() - start)
    return len(data) / min(times) / 1e6


def play_ours(data, size, step):
    emulator = Emulator(*size)
    for start in range(0, len(data), step):
        emulator.feed(data[start : start + step])
        emulator.screen().contains("THE END")


def play_pyte(data, size):
    screen = pyte.Screen(*size)
    pyte.ByteStream(screen).feed(data)


def main():
    print(f"{'MB/s':24}{'pyte':>6}{'whole':>16}{'in reads':>16}")
    slowest = float("inf")
    for name, size, more in INPUTS:
        data = generate(more)
        stock = speed(play_pyte, data[:PYTE_SIZE], size)
        whole, in_reads = speed(play_ours, data, size, len(data)), speed(play_ours, data, size, READ)
        slowest = min(slowest, whole / stock)
        ours = "".join(f"{rate:9.1f} {rate / stock:5.0f}x" for rate in (whole, in_reads))
        print(f"{name:24}{stock:6.2f}{ours}", flush=True)
    return int(slowest < GOAL)


if __name__ == "__main__":
    sys.exit(main())
