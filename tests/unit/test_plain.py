"""Properties of the two ways to turn bytes into text."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from repterm.screen import plain
from repterm.screen.emulator import Emulator

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)
EDITS = [
    b"\r",
    b"\b",
    b"\x1b[K",
    b"\x1b[1K",
    b"\x1b[2K",
    b"\x1b[3C",
    b"\x1b[2D",
    b"\x1b[5G",
    b"\x1b[2X",
    b"\x1b[P",
]
INERT = [b"\x1b[31m", b"\x1b[?25l", b"\x1b]0;t\x07", b"\x1b]8;;u\x1b\\", b"\x1bPq\x1b\\", b"\x1b(B", b"\x07"]
TEXT = [b"a", b"word ", "é".encode(), b"\r\n"]
streams = st.lists(
    st.sampled_from([*EDITS, *INERT, *TEXT, b"\x1b[2;3H", b"\x1b"]) | st.binary(max_size=3)
).map(b"".join)


@seeded
@given(streams, st.integers(1, 7))
def test_a_transcript_is_the_same_however_it_is_split(data, size):
    transcriber = plain.Transcriber()
    pieces = [transcriber.feed(data[start : start + size]) for start in range(0, len(data), size)]
    assert "".join(pieces) == plain.Transcriber().feed(data)


@seeded
@given(streams, st.integers(1, 7))
def test_output_is_the_same_whatever_the_block_size(data, size):
    whole = plain.plain_text(data)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(plain, "_BLOCK", size)
        assert plain.plain_text(data) == whole
    assert "\x1b" not in whole and "\r" not in whole


@seeded
@given(st.lists(st.sampled_from([*EDITS, *INERT, *TEXT]), max_size=20).map(b"".join))
def test_output_agrees_with_the_screen(data):
    emulator = Emulator(200, 24)
    emulator.feed(data)
    lines = [line.rstrip(" ") for line in plain.plain_text(data).split("\n")]
    assert "\n".join(lines).rstrip("\n") == emulator.screen().text


def test_overwriting_counts_columns():
    assert plain.plain_text("日本語\rab".encode()) == "ab本語"
