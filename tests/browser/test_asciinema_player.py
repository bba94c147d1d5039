"""Casts of real programs, played by the player that people publish them with."""

import re
from pathlib import Path

import pytest

from repterm.recording.cast import read_cast
from repterm.recording.frames import last_screen

BUNDLE = Path(__file__).parent / "node_modules/asciinema-player/dist/bundle"

PLAY_TO_THE_END = """async data => {
    const player = AsciinemaPlayer.create({data}, document.body, {speed: 1000, controls: false});
    await new Promise(ended => { player.addEventListener("ended", ended); player.play(); });
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
}"""
LINES = """() => [...document.querySelectorAll(".ap-term-text > *")].map(line =>
    [...line.children].map(span => [Number(span.style.getPropertyValue("--offset")), span.textContent]))"""

SCENES = {
    "colours, CJK and scrolling": (
        [],
        r"""
        with step("draw", show_title=True):
            terminal.run("seq 40")
            terminal.run(r"printf '\033[1;31m日本語\033[m wide\n10%%\r100%%\n%0100d' 7")
        """,
        "100%",
    ),
    "a REPL": (
        [],
        """
        python = terminal.shell([sys.executable, "-q"], prompt=">>> ")
        python.run("6 * 7")
        """,
        "42",
    ),
    "a pager that is resized": (
        ["less"],
        """
        terminal.run("seq 500 > numbers")
        less = terminal.spawn("less numbers")
        expect(terminal).to_contain_text("23")
        terminal.resize(60, 30)
        expect(terminal).to_contain_text("29")
        less.press("G")
        expect(terminal).to_contain_text("(END)")
        """,
        "500",
    ),
    "an editor": (
        ["vim"],
        """
        vim = terminal.spawn("vim -u NONE -n -c 'set number'")
        expect(terminal).to_contain_text("~")
        vim.type("iこんにちは editor")
        expect(terminal).to_contain_text("editor")
        """,
        "こんにちは editor",
    ),
    "two panes": (
        [],
        """
        terminal.spawn("echo listening; cat").expect("listening")
        terminal.create().run("echo 客户端 asks")
        """,
        "客户端 asks",
    ),
}


def without_boxes(line):
    """The player draws most box and block characters on a canvas, where they cannot be read."""
    return re.sub("[\u2500-\u259f]", " ", line).rstrip()


@pytest.mark.parametrize("scene", SCENES)
def test_its_last_screen_is_ours(scene, project, visit, need, lay_out):
    if not BUNDLE.exists():
        pytest.skip("asciinema-player is not installed: npm install --prefix tests/browser")
    programs, body, landmark = SCENES[scene]
    need(*programs)
    project.write("test_scene.py", f"import sys\nfrom repterm import *\ndef test_scene(terminal):{body}")
    run = project.report("--record")
    assert run["ok"], run["console"]
    cast = Path(run["by_name"]["test_scene"]["recording"])
    ours = last_screen(read_cast(cast))
    assert landmark in ours.text

    page = visit(project.write("blank.html", "<!doctype html><body>"))
    page.add_style_tag(path=BUNDLE / "asciinema-player.css")
    page.add_script_tag(path=BUNDLE / "asciinema-player.min.js")
    page.evaluate(PLAY_TO_THE_END, cast.read_text())
    theirs = map(lay_out, page.evaluate(LINES))
    assert list(map(without_boxes, theirs)) == list(map(without_boxes, ours.lines))
