import shutil

from repterm import fixture, skip


@fixture
def need():
    """Skip, by name, when a program is missing."""

    def check(*programs):
        for program in programs:
            if not shutil.which(program):
                skip(f"{program} is not installed")

    return check
