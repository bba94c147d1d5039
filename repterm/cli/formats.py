"""The kinds of file that hold tests as data. Their loaders are imported only when one is met."""

from repterm.runner.config import Format

TEST_FORMATS: tuple[Format, ...] = ()
