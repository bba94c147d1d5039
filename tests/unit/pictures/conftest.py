import pytest

from repterm.screen.emulator import Emulator


@pytest.fixture(scope="session")
def screen_of():
    """The screen after some output, with the cursor hidden unless the output shows it."""

    def make(output, cols=20, rows=4):
        emulator = Emulator(cols, rows)
        emulator.feed(("\x1b[?25l" + output.replace("\n", "\r\n")).encode())
        return emulator.screen()

    return make
