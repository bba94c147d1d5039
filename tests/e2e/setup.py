import shutil
from importlib.util import find_spec

from repterm import fixture, skip


@fixture
def need():
    """Skip, by name, when a program or a Python module is missing."""

    def check(*programs, module=None):
        if module and not find_spec(module):
            skip(f"{module} is not installed")
        for program in programs:
            if not shutil.which(program):
                skip(f"{program} is not installed")

    return check
