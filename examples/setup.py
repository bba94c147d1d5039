"""Fixtures for every example."""

from pathlib import Path

from repterm import fixture


@fixture
def programs():
    return Path(__file__).parent / "programs"
