import pytest

from repterm.checks.diff import text_diff


@pytest.mark.parametrize(
    ("expected", "actual", "lines"),
    [
        ("a\n", "a \n", ["- a", "+ a·"]),
        ("a\n", "a\r\n", ["- a", "+ a␍"]),
        ("a b\n", "a\tb\n", ["- a b", "+ a→b"]),
        ("a b\n", "a\xa0b\n", ["- a b", "+ a<U+00A0>b"]),
        ("a\n", "a", ["- a", "+ a (no newline at the end)"]),
        ("é\n", "e\u0301\n", ["- \\xe9", "+ e\\u0301"]),
    ],
)
def test_an_invisible_difference_is_shown(expected, actual, lines):
    assert text_diff(expected, actual).split("\n")[2:] == lines


def test_one_change_in_much_text_gives_a_short_diff():
    lines = [f"line {n}\n" for n in range(100_000)]
    diff = text_diff("".join(lines), "".join([*lines[:50_000], "new\n", *lines[50_000:]]))
    assert [line for line in diff.split("\n")[2:] if line[0] in "+-@"] == ["@@ line 49999", "+ new"]
    assert "xb" in text_diff("x" * 10_000 + "a", "x" * 10_000 + "b")
    assert text_diff("same", "same") == ""
