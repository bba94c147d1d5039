"""Each file in screens/ holds a program's bytes and the screen on which xterm.js and tmux agree.

`real-*` were captured from programs and `seq-*` isolate one feature. The cursor and the sampled styles
are xterm.js's; the cursor is null where terminals disagree.
"""

import base64
import json
import random
import unicodedata
from pathlib import Path

import pytest

from repterm.screen.emulator import Emulator

FILES = sorted(Path(__file__).with_name("screens").glob("*.json"))


def normalized(lines):
    return [unicodedata.normalize("NFC", line) for line in lines]


def test_the_screens_are_there():
    assert len(FILES) > 100


@pytest.mark.parametrize("longest_piece", [None, 3, 200])
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_screen(file, longest_piece):
    case = json.loads(file.read_text(encoding="utf-8"))
    data = base64.b64decode(case["data_b64"])
    emulator, rng = Emulator(case["cols"], case["rows"]), random.Random(file.name)
    start = 0
    while start < len(data):
        end = start + rng.randint(1, longest_piece) if longest_piece else len(data)
        emulator.feed(data[start:end])
        start = end

    screen = emulator.screen()
    assert normalized(screen.lines) == normalized(case["lines"])
    assert case["cursor"] in (None, [screen.cursor.row, screen.cursor.col])
    for expected in case["styles"]:
        actual = {**expected, **screen.cell(expected["row"], expected["col"])._asdict()}
        assert {key: actual[key] for key in expected} == expected
