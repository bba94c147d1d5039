"""Fixtures for every example."""

import shutil
from pathlib import Path

from repterm import fixture, skip


@fixture
def programs():
    return Path(__file__).parent / "programs"


@fixture
def need():
    """Skip, by name, when a program is missing."""

    def check(*names):
        for name in names:
            if not shutil.which(name):
                skip(f"{name} is not installed")

    return check
