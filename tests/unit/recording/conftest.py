import math

import pytest

from repterm.screen.emulator import Emulator


@pytest.fixture
def played():
    """The screen of a cast at a time, by default its end."""

    def screen(cast, until=math.inf):
        emulator = Emulator(cast.cols, cast.rows)
        for time, code, data in cast.events:
            if time <= until and code == "o":
                assert not emulator.feed(data.encode()), "a terminal would answer this"
            elif time <= until and code == "r":
                emulator.resize(*map(int, data.split("x")))
        return emulator.screen()

    return screen


@pytest.fixture
def shows():
    """Whether a screen has all that another has, styles included, some rows further down."""

    def check(screen, seen):
        used = [seen.runs(row) for row in range(seen.rows)]
        while used and not used[-1]:
            used.pop()
        rows = [screen.runs(row) for row in range(screen.rows)]
        return any(rows[top : top + len(used)] == used for top in range(screen.rows))

    return check
