"""The `trace` fixture under the runner."""

import json

GOLDEN = """
    from repterm import expect, test

    @test("job", isolate=True, normalize={r"took \\d+": "took N"})
    def _(terminal, trace, project_root):
        terminal.run([project_root / "job"])
        expect(trace).to_match_snapshot()
"""
JOB = '#!/bin/sh\necho "pid $$ in $PWD took $$"\necho done\n'


def test_a_golden_trace_is_stable_and_replays_and_catches_a_change(project):
    project.write("job", JOB, executable=True)
    project.write("test_a.py", GOLDEN)
    assert project.report("--repeat", 3)["ok"]
    golden = project.root / "__snapshots__/test_a.py/job.snap.trace.json"
    assert '"pid <pid> in <tmp> took N"' in golden.read_text()
    assert project.report("replay", golden)["ok"]
    project.write("job", JOB.replace("done", "fine"), executable=True)
    assert project.report()["tests"][0]["failures"][0]["kind"] == "snapshot"
    assert project.report("replay", "-u", golden)["ok"]
    assert project.report(env={"CI": "1"})["ok"]


def test_a_golden_trace_with_an_undeclared_secret_is_refused(project):
    project.write("job", "#!/bin/sh\necho $MY_TOKEN\n", executable=True)
    project.write("test_a.py", GOLDEN)
    report = project.report(env={"MY_TOKEN": "0123abcd4567"})
    assert "$MY_TOKEN" in report["console"] and "0123abcd4567" not in json.dumps(report)
    assert not (project.root / "__snapshots__").exists()


def test_what_other_fixtures_start_is_traced(project):
    project.write(
        "test_a.py",
        """
        from repterm import expect, fixture

        @fixture
        def app(terminal):
            terminal.run('''echo '{"type": "state", "name": "Up"}' >> $REPTERM_EVENTS''', check=True)

        def test_a(app, trace):
            expect(trace).to_have_state_path(["Up"])
        """,
    )
    report = project.report()
    assert report["ok"], report["console"]


def test_a_line_that_is_no_event_fails_the_test(project):
    project.write(
        "test_a.py", "def test_a(terminal, trace):\n    terminal.run('echo oops >> $REPTERM_EVENTS')\n"
    )
    assert "$REPTERM_EVENTS line 1 is no event" in project.report()["tests"][0]["failures"][0]["message"]


def test_repeats_are_held_to_the_first_runs_trace(project):
    project.write(
        "test_a.py",
        """
        from repterm import test

        COUNT = "echo x >> {0}; echo run $(wc -l < {0})"

        def test_varies(terminal, trace):
            terminal.run(COUNT.format("a"))

        @test("normalized", normalize={r"run \\d": "run N"}, isolate=True)
        def _(terminal, trace, project_root):
            terminal.run("pwd; " + COUNT.format(project_root / "b"))

        def test_untraced(terminal):
            terminal.run(COUNT.format("c"))

        def test_left_running(terminal, trace):
            terminal.spawn(COUNT.format("d") + "; cat").expect("run")

        def test_shell(terminal, trace):
            terminal.shell("bash").run(COUNT.format("e"))
        """,
    )
    report = project.report("--repeat", 3)
    assert [test["status"] for test in report["tests"]] == ["failed", "passed", "passed", "passed", "failed"]
    failures = report["tests"][0]["failures"]
    assert [(failure["kind"], failure["run"]) for failure in failures] == [("flaky", 2), ("flaky", 3)]
    assert "- output │run 1\n+ output │run 2" in failures[0]["message"]
