"""The kinds of file that hold tests as data. Their loaders are imported only when one is met."""

from pathlib import Path

from repterm.runner.config import Format, Request
from repterm.runner.model import Suite
from repterm.runner.settings import Settings


def _load_case_file(path: Path, settings: Settings, request: Request) -> Suite | None:
    from repterm.cases.suite import load_suite

    return load_suite(path, settings, request)


CASE_FILES = Format("config.yaml".__eq__, lambda name: name.endswith((".yaml", ".yml")), _load_case_file)
TEST_FORMATS: tuple[Format, ...] = (CASE_FILES,)
