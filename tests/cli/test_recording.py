import json
import os
from pathlib import Path

import pytest

from repterm.recording.cast import read_cast
from repterm.recording.frames import last_screen

SECRET = "kw7-Zq9_xv41Lm"

SUITE = """
    from repterm import step, test

    @test("marked", record=True)
    def _(terminal):
        with step("greet", pause_after=600):
            terminal.run("echo hello | tr a-z A-Z")

    def test_plain(terminal):
        terminal.run("true")

    def test_fails(terminal):
        terminal.run("echo oops; false", check=True)
"""


def recorded(report):
    return {name: test["recording"] for name, test in report["by_name"].items() if test["recording"]}


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ([], {"test_fails"}),
        (["--record"], {"marked"}),
        (["--record", "-k", "test_plain"], {"test_plain"}),
        (["--record-all", "-w", "2"], {"marked", "test_plain", "test_fails"}),
    ],
)
def test_which_tests_leave_a_cast(project, flags, names):
    project.write("test_a.py", SUITE)
    report = project.report(*flags)
    casts = recorded(report)
    assert set(casts) == names
    assert set(casts.values()) == set(map(str, project.recordings.glob("*/*.cast")))
    assert all(path in report["console"] for path in casts.values())
    assert [run.stat().st_mode & 0o777 for run in project.recordings.iterdir()] == [0o700]


def test_a_recording_is_paced_and_plays(project):
    project.write("test_a.py", SUITE)
    path = Path(recorded(project.report("--record", "--recording-dir", "out"))["marked"])
    assert path.parent.parent == project.root / "out"
    header, *events = map(json.loads, path.read_text().splitlines())
    assert header == {
        "version": 2,
        "width": 80,
        "height": 24,
        "env": {"TERM": "xterm-256color"},
        "title": "marked",
    }
    assert {code for _, code, _ in events} == {"o", "m"}
    assert events[-1][0] > 600
    played = project.run("play", "--recording-dir", "out", "--speed", "10000")
    assert played.returncode == 0
    assert "echo hello | tr a-z A-Z\nHELLO" in played.stdout


def test_playing_a_broken_cast_names_the_line(project):
    project.write("a.cast", '{"version": 2, "width": 80, "height": 24}\n[1, "o", \n[2, "o", "x"]\n')
    played = project.run("play", "a.cast")
    assert played.returncode != 0
    assert "a.cast:2: " in played.stderr and "Traceback" not in played.stderr


def test_a_suites_server_is_a_pane_of_its_tests_cast(project):
    project.write(
        "test_a.py",
        """
        from repterm import before_all

        @before_all
        def serve(terminal):
            terminal.spawn("echo LISTENING | tr A-Z a-z; cat").expect("listening")

        def test_client(terminal):
            terminal.run("echo $((6 * 7))")
        """,
    )
    text = last_screen(read_cast(recorded(project.report("--record"))["test_client"])).text
    assert "── terminal 2 ──" in text and "\nlistening\n" in text and "\n42\n" in text


def test_a_secret_is_in_nothing_that_a_run_writes_or_prints(project):
    project.write(
        "test_a.py",
        r"""
        import os
        from repterm import expect, test

        SECRET = os.environ["DEPLOY_PIN"]
        WAYS = {
            "pieces": 'printf %s "${DEPLOY_PIN:0:7}"; sleep 0.05; echo "${DEPLOY_PIN:7}"',
            "colour": r'printf "\e[31m%s\e[32m%s\e[m\n" "${DEPLOY_PIN:0:7}" "${DEPLOY_PIN:7}"',
            "wrap": 'printf "%73s%s" "" "$DEPLOY_PIN"',
            "title": r'printf "\e]0;%s\aok" "$DEPLOY_PIN"',
            "command": f"echo {SECRET}",
        }

        @test("{way}", cases=[{"way": way} for way in WAYS], secrets=["DEPLOY_PIN"])
        def _(terminal, way):
            result = terminal.run(WAYS[way])
            expect(result).to_match_snapshot()
            expect(terminal).to_match_snapshot()

        @test("fails on {way}", cases=[{"way": way} for way in WAYS], secrets=["DEPLOY_PIN"])
        def _(terminal, way):
            result = terminal.run(WAYS[way])
            print(result.raw)
            assert (result.output, terminal.screen.title) == ()

        def test_typed(terminal):
            cat = terminal.spawn("cat")
            cat.send(SECRET, secret=True)
            cat.expect(SECRET)
            expect(terminal).to_have_title(SECRET, timeout=0.01)

        def test_password(terminal):
            login = terminal.spawn('read -sp "Password: " word; echo "got $word"')
            login.expect("Password:")
            login.send(SECRET)
            expect(login.wait()).to_fail()
        """,
    )
    flags = ["--record-all", "--html", "r.html", "--junit", "r.xml", "-v"]
    report = project.report(*flags, env={"DEPLOY_PIN": SECRET})
    assert report["summary"] == {"total": 12, "passed": 5, "failed": 7, "skipped": 0}
    casts = [read_cast(path) for path in recorded(report).values()]
    files = [project.root / "r.html", project.root / "r.xml", *project.root.glob("__snapshots__/**/*.*")]
    assert len(casts) == 12 and len(files) >= 12
    texts = [json.dumps(report), *(file.read_text() for file in files if file.is_file())]
    texts += ["".join(event.data for event in cast.events) for cast in casts]
    assert not [text for text in texts if SECRET[:7] in text or SECRET[7:] in text]


def test_results_are_reported_when_no_cast_can_be_saved(project, tmp_path):
    project.write("test_a.py", SUITE)
    (tmp_path / "elsewhere").mkdir()
    for base in (project.recordings, Path(f"{project.recordings}-{os.geteuid()}")):
        base.symlink_to(tmp_path / "elsewhere")
    report = project.report("--record-all")
    assert report["summary"] == {"total": 3, "passed": 2, "failed": 1, "skipped": 0}
    assert "is a real folder of this user's" in report["console"]
    assert not recorded(report) and not os.listdir(tmp_path / "elsewhere")


def test_a_run_prunes_old_failures_but_no_recording(project):
    project.write("test_a.py", SUITE)
    failure, requested = (Path(*recorded(project.report(*flags)).values()) for flags in ([], ["--record"]))
    for cast in (failure, requested):
        os.utime(cast.parent, (0, 0))
    project.report()
    assert requested.exists() and not failure.parent.exists()


def test_a_flood_leaves_a_small_cast(project):
    project.write("test_a.py", 'def test_yes(terminal):\n    terminal.run("yes", max_output="3MB")\n')
    path = recorded(project.report())["test_yes"]
    assert os.path.getsize(path) < 100_000
    assert last_screen(read_cast(path)).lines[:23] == ["y"] * 23


def test_a_secret_in_a_cases_name_is_masked(project):
    project.write("pyproject.toml", '[tool.repterm]\nsecrets = ["PIN"]\n')
    project.write(
        "test_a.py",
        """
        import os
        from repterm import describe, expect, test

        with describe("login", secrets=["CODE"]):

            @test("with {value}", cases=[{"value": os.environ[name]} for name in ("MY_TOKEN", "PIN", "CODE")])
            def _(value):
                expect(len(value)).to_match_snapshot()
        """,
    )
    env = {"MY_TOKEN": "zq0123abcd4567", "PIN": "zq11", "CODE": "zq222"}
    report = project.report(env=env)
    assert report["ok"] and list(report["by_name"]) == [f"with ******** [{number}]" for number in (1, 2, 3)]
    under_pytest = project.run("-v", program="pytest", env={**env, "CI": "1"})
    assert under_pytest.returncode == 0, under_pytest.stdout
    files = [str(path.relative_to(project.root)) for path in project.root.rglob("*.snap.json")]
    assert (
        len(files) == 3
        and "zq" not in str(files)
        and not any(value in json.dumps(report) + under_pytest.stdout for value in env.values())
    )
