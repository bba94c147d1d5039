"""Case files through the command line: checks, overrides, output modes, CI mode and starters."""

import json
import re

import pytest

ECHO = "def main(event):\n    print('seen')\n    return {'outputFields': event}\n"
UNSTEADY = "import os\ndef main(event):\n    return {'outputFields': {'n': 1, 'id': os.urandom(8).hex()}}\n"
START = "action: {entry: a.py}\nfixtures: [one.json, two.json]\n"


@pytest.fixture
def case(project):
    def write(more="", action=ECHO, folder="."):
        project.write(f"{folder}/a.py", action)
        project.write(f"{folder}/one.json", '{"n": 1}')
        project.write(f"{folder}/two.json", '{"n": 2}')
        return project.write(f"{folder}/config.yaml", START + more)

    return write


def kinds(test):
    return [failure["kind"] for failure in test["failures"]]


def statuses(report):
    return [test["status"] for test in report["tests"]]


def test_all_checks_are_reported_in_order_with_fixture_run_and_line(project, case):
    case("snapshots: {enabled: true}")
    assert project.report()["ok"]
    case(
        "assertions:\n  error.type:\n    eq: A\n    regex: B\n"
        "budgets:\n  duration_ms: 0.01\n  memory_mb: 0.5\nsnapshots: {enabled: true}\nrepeat: 2",
        action="def main(event):\n    raise KeyError\n",
    )
    report = project.report()
    one_run = [
        ("error", 1),
        ("assertion", 5),
        ("assertion", 6),
        ("budget", 8),
        ("budget", 9),
        ("snapshot", 10),
    ]
    assert report["code"] == 1 and len(report["tests"]) == 2
    for test in report["tests"]:
        assert [(each["kind"], each["line"], each["run"]) for each in test["failures"]] == [
            (*check, run) for run in (1, 2) for check in one_run
        ]
        assert all(
            f"fixture {test['name']}, run {each['run']}" in each["message"] for each in test["failures"]
        )
        assert test["peak_memory_mb"] > 1
    assert 'expected error.type to equal "A", but it is "KeyError"' in report["console"]


def test_discovery_and_snapshots_of_awkward_files(project):
    def windows(text):
        return b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()

    folder = "deep/my cases é"
    config = "action:\n  entry: l'action $x.py\n\nfixtures: [a/event.json, b/event.json]\n"
    project.write(
        f"{folder}/config.yaml", windows(config + "assertions_file: c.json\nsnapshots: {enabled: true}")
    )
    project.write(f"{folder}/c.json", windows('{\n\t"outputFields.who": {"regex": "^Zoë"}\n}\n'))
    project.write(f"{folder}/l'action $x.py", windows(ECHO))
    for name in "ab":
        project.write(f"{folder}/{name}/event.json", windows(f'\n{{"who":\n"Zoë {name}"}}\n'))
    strangers = ["site: !Ref x\nsteps:\n  action: run", "{{ if }}: [", "- action: x", b"\xff\0"]
    for number, text in enumerate(strangers):
        project.write(f"other{number}/config.yaml", text)
    report = project.report()
    assert (report["errors"], statuses(report)) == ([], ["passed", "passed"])
    assert report["tests"][0]["id"] == f"{folder}/config.yaml::a/event.json"
    stored = [json.loads(file.read_text()) for file in (project.root / folder).rglob("*.snap.json")]
    assert sorted(document["outputFields"]["who"] for document in stored) == ["Zoë a", "Zoë b"]
    assert project.run("test", report["tests"][1]["id"], cwd="deep").returncode == 0
    assert "is no case file" in project.report("other0/config.yaml")["errors"][0]["message"]


def test_a_faulty_file_runs_nothing_and_the_others_run(project, case):
    case(folder="good")
    case(folder="bad", action="open('ran', 'w')")
    project.write("bad/two.json", '{\n"n": }')
    report = project.report()
    assert (report["code"], statuses(report)) == (1, ["passed", "passed"])
    assert "bad/two.json:2" in report["console"]
    assert not (project.root / "bad/ran").exists()


def test_runs_that_differ_are_flaky_unless_the_field_is_ignored(project, case):
    case("repeat: 3", UNSTEADY, "unsteady")
    case("repeat: 3\nsnapshots: {enabled: true, ignore: [outputFields.id]}", UNSTEADY, "ignored")
    project.write("command/e.json", "{}")
    project.write(
        "command/config.yaml",
        """
        action:
          command: 'echo "{\\"id\\": $$, \\"file\\": \\"$REPTERM_FIXTURE\\"}"'
        fixtures: [e.json]
        repeat: 2
        snapshots: {enabled: true, ignore: [json.id]}
        """,
    )
    command, ignored, _, unsteady, _ = project.report()["tests"]
    assert (kinds(command), kinds(ignored), ignored["runs"]) == ([], [], 3)
    assert [(each["kind"], each["run"]) for each in unsteady["failures"]] == [("flaky", 2), ("flaky", 3)]
    assert project.run("test", "ignored", "command").returncode == 0


def test_flags_override_the_file_and_leave_it_alone(project, case):
    config = case(
        "assertions: {outputFields.n: {eq: 0}}\nbudgets: {duration_ms: 0.01, memory_mb: 1}", "", "sub"
    )
    before = config.read_bytes()
    project.write("b.py", ECHO)
    project.write("x.json", '{"n": 7}')
    project.write("checks.json", '{"outputFields.n": {"gt": 1}}')
    report = project.report(
        *("--action", "b.py", "--fixture", "x.json", "--fixture", "sub/two.json", "--assert", "checks.json"),
        *("--snapshot", "--repeat", "2", "--budget-time", "60000", "--budget-mem", "500"),
    )
    assert [(test["name"], test["runs"], kinds(test)) for test in report["tests"]] == [
        ("../x.json", 2, []),
        ("two.json", 2, []),
    ]
    assert "2 snapshots written" in report["console"]
    assert config.read_bytes() == before


def test_case_flags_need_a_case_file(project):
    project.write("test_a.py", "def test_a(): pass")
    project.write("config.yaml", "site: x")
    report = project.report("--snapshot")
    assert (report["code"], report["tests"]) == (1, [])
    assert "--snapshot can only be used with a case file" in report["errors"][0]["message"]


def test_ci_forces_snapshots_and_stops_each_file_at_its_first_failing_run(project, case):
    for folder in "ab":
        case("repeat: 2\noutput: {mode: pretty}\nwatch: true", folder=folder)
    done = project.run("test", "-w", "3")
    report = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (1, "")
    assert [(kinds(test), test["runs"]) for test in report["tests"]] == [(["snapshot"], 1), ([], 0)] * 2
    assert not list(project.root.rglob("__snapshots__"))
    assert project.run("-u").returncode == 0
    assert statuses(json.loads(project.run("test", "a").stdout)) == ["passed", "passed"]


def test_pruning_keeps_what_ci_needs(project, case):
    case()
    project.run("--snapshot")
    assert project.run("--prune-snapshots").returncode == 0
    assert project.run("--prune-snapshots", "--fixture", "one.json").returncode == 1
    assert len(list(project.root.rglob("*.snap.json"))) == 2


def test_mode_ci_applies_to_a_file_that_runs_alone(project, case):
    case("mode: ci")
    project.write("other/config.yaml", "site: x")
    assert statuses(json.loads(project.run().stdout)) == ["failed", "skipped"]
    project.write("test_a.py", "def test_a(): pass")
    assert "3 passed" in project.run().stdout


@pytest.mark.parametrize("mode", ["pretty", "stdout", "file"])
def test_output_modes_show_the_documents_and_keep_the_checks(project, case, mode):
    case(
        f"assertions: {{outputFields.n: {{eq: 1}}}}\noutput: {{mode: {mode}, file: out/r.json}}", folder="sub"
    )
    done = project.run()
    out = project.root / "sub/out/r.json"
    text = out.read_text() if mode == "file" else done.stdout
    one, two = json.loads(text)["tests"]
    assert done.returncode == 1
    assert (one["document"]["outputFields"], one["log"], kinds(two)) == ({"n": 1}, "seen\n", ["assertion"])
    assert (text.count("\n") == 1, out.exists()) == (mode == "stdout", mode == "file")
    assert (done.stdout + done.stderr == "") == (mode == "file")


def test_beside_other_files_only_the_file_mode_applies(project, case):
    case("output: {mode: stdout}", folder="a")
    case("output: {mode: file, file: out.json}", folder="b")
    out = project.root / "b/out.json"
    assert "4 passed" in project.run().stdout
    assert json.loads(out.read_text())["summary"]["total"] == 2
    (project.root / "b/two.json").unlink()
    assert "b/config.yaml:2" in project.run("b").stderr
    assert json.loads(out.read_text())["ok"] is False


def test_secrets_are_masked(project, case):
    action = "import os\ndef main(event):\n    print(token := os.environ['API_TOKEN'])\n    return token\n"
    env = "env: {API_TOKEN: 'hunter\"2é-hunter'}"
    case(env + "\nassertions: {result: {eq: x}}\noutput: {mode: file, file: out.json}", action, "fails")
    case(env + "\nunknown: 1", action, "later")
    case(env.replace("env", "envs"), action, "faulty")
    report = project.report()
    written = [
        path.read_text() for path in (project.root / "fails/out.json", *project.recordings.rglob("*.cast"))
    ]
    assert len(written) == 3 and len(report["errors"]) == 2
    assert "hunter" not in json.dumps([report, written])


def test_setup_files_apply(project, case):
    case("assertions: {result: {eq: wrapped}}", "import os\ndef main(event):\n    return os.environ['HOW']\n")
    project.write(
        "setup.py",
        "from repterm import before_command\nbefore_command(lambda words: ['env', 'HOW=wrapped', *words])\n",
    )
    assert statuses(project.report()) == ["passed", "passed"]


@pytest.mark.parametrize(
    ("language", "package"), [("python", None), ("js", None), ("js", '{"type": "module"}')]
)
def test_starters_pass(project, need, language, package):
    need("node" if language == "js" else "python3")
    if package:
        project.write("package.json", package)
    assert project.run("init", language).returncode == 0
    assert statuses(json.loads(project.run("test").stdout)) == ["passed"]
    done = project.run()
    assert done.returncode == 0 and "written" not in done.stdout


def test_init_completes_its_own_files_and_never_mixes_with_others(project):
    config = project.write("config.yaml", "site: x")
    done = project.run("init", "python")
    assert (done.returncode, config.read_text()) == (1, "site: x")
    assert "config.yaml" in done.stderr and not (project.root / "actions").exists()
    config.unlink()
    project.run("init", "python")
    config.unlink()
    assert "kept actions/action.py" in project.run("init", "python").stdout
    assert config.exists()


def test_the_watch_key_keeps_the_overrides_and_survives_a_broken_file(project, case, term):
    more = "watch: true\nassertions: {outputFields.n: {eq: 2}}\noutput: {mode: file, file: out.json}"
    case(more)
    watching = term.spawn("repterm --fixture two.json", cwd=project.root, env=project.env, timeout=60)

    def summary():
        return watching.expect(re.compile(r"(\d+ passed.*) in .*\s+Watching"))[1]

    assert summary() == "1 passed"
    project.write("two.json", '{"n": 3}')
    assert summary() == "0 passed, 1 failed"
    project.write("config.yaml", "action: [")
    assert summary() == "0 passed, 1 error"
    project.write("config.yaml", START + more.replace("eq: 2", "eq: 3"))
    assert summary() == "1 passed"
    watching.interrupt()
    assert watching.wait().code == 130


def test_the_watch_key_does_not_hang_in_ci(project, case):
    case("watch: true")
    assert "2 passed" in project.run(env={"CI": "1"}).stdout
