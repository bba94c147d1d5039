"""JUnit XML, as CI services read it."""

import re
from itertools import groupby
from xml.etree import ElementTree

from repterm.report.document import full_text
from repterm.report.lines import printable
from repterm.runner.results import Failure, RunResult, TestResult


def _text(text: str) -> str:
    # XML 1.0 has no way to hold control characters, not even escaped.
    return re.sub("[\ufffe\uffff]", "\ufffd", printable(text))


def _element(
    parent: ElementTree.Element, tag: str, text: str = "", **attributes: object
) -> ElementTree.Element:
    element = ElementTree.SubElement(
        parent, tag, {name: _text(str(value)) for name, value in attributes.items()}
    )
    element.text = _text(text) or None
    return element


def _problem(case: ElementTree.Element, tag: str, failures: tuple[Failure, ...]) -> None:
    text = "\n\n".join(map(full_text, failures))
    _element(case, tag, text, type=failures[0].kind, message=failures[0].message.partition("\n")[0])


def _case(suite: ElementTree.Element, result: TestResult) -> None:
    test = result.test
    case = _element(
        suite,
        "testcase",
        name=test.name,
        classname="::".join((test.file, *test.suites)),
        file=test.file,
        line=test.line,
        time=f"{result.duration_ms / 1000:.3f}",
    )
    if result.failures:
        _problem(case, "failure", result.failures)
    elif result.status == "skipped":
        _element(case, "skipped", message=result.skip_reason)
    if output := result.printed + f"\n[[ATTACHMENT|{result.recording}]]\n" * bool(result.recording):
        _element(case, "system-out", output)


def _counts(run: RunResult) -> dict[str, str]:
    return {
        "tests": str(len(run.tests) + len(run.errors)),
        "failures": str(run.tally("failed")),
        "errors": str(len(run.errors)),
        "skipped": str(run.tally("skipped")),
        "time": f"{run.duration or sum(result.duration_ms for result in run.tests) / 1000:.3f}",
    }


def render_junit(run: RunResult) -> str:
    """A `testsuite` for each file, and one for the errors that belong to no test."""
    run = run._replace(errors=run.errors + (Failure("error", "the run was interrupted"),) * run.interrupted)
    root = ElementTree.Element("testsuites", _counts(run), name="repterm")
    for file, group in groupby(run.tests, lambda result: result.test.file):
        results = tuple(group)
        suite = _element(root, "testsuite", name=file, **_counts(RunResult(results)))
        for result in results:
            _case(suite, result)
    if run.errors:
        suite = _element(root, "testsuite", name="errors", **_counts(RunResult((), run.errors)))
        for error in run.errors:
            _problem(
                _element(suite, "testcase", name=error.location or "run", classname="repterm"),
                "error",
                (error,),
            )
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"
