"""Whether a Python file is loaded by repterm or by pytest, judged without running it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pytest

_DEFINING = frozenset(
    {"describe", "test", "fixture", "before_all", "after_all", "before_each", "after_each", "before_command"}
)
_OTHER_RUNNERS = frozenset({"pytest", "_pytest", "unittest"})
_PYTEST_NAMES = re.compile(
    r"pytest\w*|__test__|(setup|teardown)_(module|function|class|method)|(setUp|tearDown)\w*"
)
_REACHES_EVERY_TEST = (
    rb"autouse|pytest_(generate_tests|pyfunc_call|pycollect|plugins|runtest_setup|runtest_call)"
)

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Survey(NamedTuple):
    """What a test file's source says of it."""

    imports_repterm: bool = False
    defines: bool = False  # it has suites, hooks, fixtures or tests that only repterm can see
    needs_pytest: bool = False
    parameters: frozenset[str] = frozenset()  # of its tests


def _outside_functions(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if isinstance(child, _Function):
            for decorator in child.decorator_list:
                yield from ast.walk(decorator)
        else:
            yield from _outside_functions(child)


def _needs_pytest(node: ast.AST) -> bool:
    """Decorators and base classes may come from pytest by way of another module."""
    if isinstance(node, ast.ClassDef) and node.name.startswith("Test"):
        return bool(node.bases or node.decorator_list)
    if isinstance(node, ast.ClassDef):
        return bool(node.bases) and any(getattr(each, "name", "").startswith("test") for each in node.body)
    if isinstance(node, _Function) and node.name.startswith("test"):
        plain = ("staticmethod", "classmethod")
        decorated = any(getattr(each, "id", "") not in plain for each in node.decorator_list)
        return decorated or not node.name.startswith("test_")
    if isinstance(node, ast.alias) and node.name == "*":
        return True
    name = node.id if isinstance(node, ast.Name) else getattr(node, "name", None)
    return bool(name and _PYTEST_NAMES.fullmatch(name))


def survey(source: bytes) -> Survey:
    """Look over a test file."""
    try:
        nodes = list(_outside_functions(ast.parse(source)))
    except (SyntaxError, ValueError):
        return Survey(needs_pytest=True)  # which reports it
    modules: dict[str, str] = {}  # by the name that each is bound to
    taken: set[str] = set()
    parameters: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            modules |= {alias.asname or alias.name: alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules[f"from {node.module}"] = node.module.partition(".")[0]
            taken.update(alias.name for alias in node.names if node.module == "repterm")
        elif isinstance(node, ast.Attribute) and modules.get(getattr(node.value, "id", "")) == "repterm":
            taken.add(node.attr)
        elif isinstance(node, _Function) and node.name.startswith("test"):
            parameters.update(each.arg for each in (*node.args.args, *node.args.kwonlyargs))
    if "*" in taken:
        taken.update(node.id for node in nodes if isinstance(node, ast.Name))
    return Survey(
        "repterm" in modules.values(),
        not taken.isdisjoint(_DEFINING),
        not _OTHER_RUNNERS.isdisjoint(modules.values()) or any(map(_needs_pytest, nodes)),
        frozenset(parameters - {"self", "cls"}),
    )


def conftest_reaches(folder: Path, config: pytest.Config) -> bool:
    """Whether a conftest.py or pytest's settings may act on a test here that names none of their fixtures."""
    files = (getattr(plugin, "__file__", None) or "" for plugin in config.pluginmanager.get_plugins())
    conftests = [Path(file) for file in files if file.endswith("conftest.py")]
    return bool(config.getini("usefixtures")) or any(
        folder.is_relative_to(path.parent) and re.search(_REACHES_EVERY_TEST, path.read_bytes())
        for path in conftests
    )
