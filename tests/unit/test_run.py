"""`terminal.run` against real programs."""

import os
import resource
import signal
import subprocess
import sys
import zlib

import psutil
import pytest

from repterm import ReptermError, Terminal, expect


def test_all_output_arrives_before_the_result(term):
    assert term.run("seq 100000").output == "".join(f"{n}\n" for n in range(1, 100001))
    for _ in range(200):
        assert term.run(["printf", "END"]).output == "END"


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (r"a\033[31mb\033[0mc", "abc"),
        (r"10%%\r100%%\n", "100%\n"),
        ("x" * 200, "x" * 200),
        (r"a\tb\n", "a\tb\n"),
        (r"working...\r\033[Kdone", "done"),
        (r"ab\bc", "ac"),
        (r"\377ok", "\ufffdok"),
        (r"\033]0;title\007text", "text"),
    ],
)
def test_output_is_what_a_person_reads(term, written, read):
    assert term.run(["printf", written]).output == read


def test_a_character_split_over_two_writes_is_whole(term):
    child = term.spawn(r"stty -echo; printf 'a\346\227'; read; printf '\245b'")
    child.expect("a")
    child.send("")
    assert child.wait().output == "a日b"


@pytest.mark.parametrize("pty", [True, False])
def test_exit_codes_and_signals_are_exact(term, pty):
    killed, exited = term.run("kill -TERM $$", pty=pty), term.run("exit 143", pty=pty)
    assert (killed.code, killed.signal, killed.ok) == (143, signal.SIGTERM, False)
    assert (exited.code, exited.signal) == (143, None)
    assert term.run(["true"], pty=pty).ok


def test_what_cannot_start_says_why(term, tmp_path):
    for name, text in {"plain": "echo", "orphan": "#!/no/such/shell\n", "locked": ""}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o644 if name == "locked" else 0o755)
    for command, options, reason in [
        (["no-such-program"], {}, "'no-such-program': program not found"),
        (["git status"], {}, "one word an item"),
        ("true", {"cwd": "nowhere"}, "nowhere does not exist"),
        (["./plain"], {}, "needs a #! line"),
        (["./orphan"], {}, "interpreter is missing"),
        (["./locked"], {}, "Permission denied"),
    ]:
        for start in (term.run, term.spawn):
            with pytest.raises(ReptermError, match=reason):
                start(command, **options)
    assert term.run("no-such-program").code == 127


def test_signals_have_their_default_handling():
    script = """if True:
        import signal
        for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        from repterm import Terminal
        with Terminal() as t:
            for pty in (True, False):
                assert t.run("yes | head -1", pty=pty).output == "y\\n"
                assert t.run("kill -TERM $$", pty=pty).code == 143
            child = t.spawn(["sleep", "30"])
            child.interrupt()
            assert child.wait().signal == signal.SIGINT
    """
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("wrapper", ["", "nohup", "setsid", "trap '' HUP TERM;"])
def test_a_background_job_lives_until_the_end_and_no_longer(wrapper, need):
    need("setsid" if wrapper == "setsid" else "sh")
    with Terminal() as terminal:
        job = psutil.Process(int(terminal.run(f"{wrapper} sleep 30 >/dev/null 2>&1 & echo $!").output))
        assert terminal.run(f"kill -0 {job.pid}").ok
        assert job.status() != psutil.STATUS_ZOMBIE
    assert not job.is_running()


def test_a_background_job_stays_out_of_later_output(term):
    term.run("yes noise & sleep 0")
    assert term.run("echo clean").output == "clean\n"
    assert term.screen.text == "clean"


def test_a_talkative_program_is_read_while_the_test_is_elsewhere(term, tmp_path):
    os.mkfifo(tmp_path / "done")
    term.spawn("seq 200000; echo > done")
    assert (tmp_path / "done").read_text() == "\n"


def test_input_arrives_byte_for_byte(term):
    data = bytes(range(256)) * 4000 + b"x" * 10_000
    program = [sys.executable, "-c", "import sys, zlib; print(zlib.crc32(sys.stdin.buffer.read()))"]
    for pty in (True, False):
        assert int(term.run(program, input=data, pty=pty).output) == zlib.crc32(data)
    assert term.run("true", input=data).ok
    assert term.run("test -t 1 && cat", input="").output == ""


def test_pipes_keep_the_streams_apart(term):
    result = term.run("echo out; echo err >&2; cat; test -t 1", pty=False)
    assert (result.stdout, result.stderr, result.output, result.code) == ("out\n", "err\n", "out\nerr\n", 1)
    assert term.screen.lines[0] in ("out", "err")
    with pytest.raises(ReptermError, match=r"\.output.*pty=False"):
        _ = term.run("true").stderr


def test_the_environment_is_pinned(term, monkeypatch, tmp_path):
    (tmp_path / "rc").write_text("echo rc was read")
    for name in ("COLUMNS", "LINES", "CI", "NO_COLOR", "FORCE_COLOR", "TMUX", "KEPT", "DROPPED"):
        monkeypatch.setenv(name, "33")
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("BASH_ENV", str(tmp_path / "rc"))
    shown = (
        "echo $TERM $(tput cols) $(locale charmap) $PAGER $KEPT $SET [$CI$NO_COLOR$FORCE_COLOR$TMUX$DROPPED]"
    )
    result = term.run(shown, env={"DROPPED": None, "SET": 7})
    assert result.output == "xterm-256color 80 UTF-8 cat 33 7 []\n"
    monkeypatch.setenv("KEPT", "changed")
    assert term.run("echo $KEPT $CI", env={"CI": "yes"}).output == "changed yes\n"


def test_over_1024_descriptors():
    script = """if True:
        import os, resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (2048, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        for _ in range(1100):
            os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)
        from repterm import Terminal
        with Terminal() as t:
            assert t.run("cat", input="hi").output == "hi"
            for how in ({}, {"pty": False}, {"input": ""}, {"pty": False, "budget_mem": 99}):
                assert t.run(["ls", "-1", "/dev/fd"], **how).output.split() == ["0", "1", "2", "3"]
    """
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] in range(2048):
        pytest.skip("the limit on descriptors is too low")
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_command_cannot_spoil_the_terminal_for_the_next(term):
    before = term.run("stty -g; stty size").output
    term.run("stty raw -echo rows 3; python3 -c 'import os; os.set_blocking(1, False)'")
    child = term.spawn("echo ready; sleep 30")
    child.send("unread")
    child.press("Ctrl+S", "Ctrl+V")
    child.signal("KILL")
    child.wait()
    assert term.run("stty -g; stty size; ! read -t 0").output == before


def test_a_command_that_kills_its_group_or_its_parent(term):
    assert term.run("kill -9 0").signal == signal.SIGKILL
    assert term.run("kill -- -$$").signal == signal.SIGTERM
    with pytest.raises(ReptermError, match="was killed"):
        term.run("kill -9 $PPID")
    assert term.run("true").ok


def test_folders(term, tmp_path):
    (tmp_path / "a b" / "c").mkdir(parents=True)
    term.cd("a b")
    assert term.run("pwd").output == f"{tmp_path}/a b\n"
    assert (
        term.run(["pwd"], cwd="c").output == term.create().run("cd c && pwd").output == f"{tmp_path}/a b/c\n"
    )
    with pytest.raises(ReptermError, match=r"terminal\.cd.*shell"):
        term.run("cd c")
    with pytest.raises(ReptermError, match="no such folder"):
        term.cd("missing")


def test_a_timeout_stops_the_command_and_frees_the_terminal(term):
    with pytest.raises(AssertionError, match=r"waited 0\.2 s for the command to finish"):
        term.run("sleep 30", timeout=0.2)
    assert term.run("true").ok


def test_max_output_stops_a_flood(term):
    with pytest.raises(AssertionError, match="max_output"):
        term.run("yes", max_output="1MB")
    assert term.run("echo next").output == "next\n"


def test_options_are_checked(term):
    for options, message in [
        ({"colz": 3}, "unknown option 'colz'; did you mean 'cols'"),
        ({"record": True}, "means nothing on run"),
        ({"cols": 0}, "from 1 to 1000"),
        ({"timeout": "soon"}, "'500ms'"),
    ]:
        with pytest.raises(ReptermError, match=message):
            term.run("true", **options)
    assert term.run("stty size", cols=33, rows=7).output == "7 33\n"
    assert term.run("stty size").output == "24 80\n"


def test_result_matchers_and_their_negations(term):
    result = term.run("echo out; echo err >&2; exit 3", pty=False)
    for name, true_of, false_of in [
        ("to_have_exit_code", (3,), (0,)),
        ("to_have_output", ("out\nerr",), ("other",)),
        ("to_have_stdout", ("out",), ("err",)),
        ("to_have_stderr", ("err",), ("",)),
    ]:
        getattr(expect(result), name)(*true_of)
        getattr(expect(result).not_, name)(*false_of)
        with pytest.raises(AssertionError, match="exited with code 3"):
            getattr(expect(result), name)(*false_of)
        with pytest.raises(AssertionError, match="not to"):
            getattr(expect(result).not_, name)(*true_of)
    expect(result).to_fail()
    with pytest.raises(AssertionError, match="to succeed"):
        expect(result).to_succeed()
    with pytest.raises(AssertionError, match="to succeed"):
        term.run("false", check=True)
    with pytest.raises(AttributeError, match="did you mean 'to_succeed'"):
        expect(result).to_suceed()


def test_json(term):
    assert term.run("echo '{\"a\": [1]}'; echo noise >&2", pty=False).json() == {"a": [1]}
    with pytest.raises(AssertionError, match="not JSON"):
        term.run("echo oops").json()


def test_the_portable_path_runs_and_cleans_up():
    script = """if True:
        import psutil
        from repterm import Terminal
        with Terminal() as t:
            daemon = "python3 -c 'import os, time; os.fork() or (os.setsid(), print(os.getpid(), flush=True), time.sleep(60))'"
            child = t.spawn(daemon)
            job = psutil.Process(int(child.expect(__import__("re").compile(r"(\\d+)\\n"))[1]))
            child.wait()
            assert t.run("kill -TERM $$").signal == 15
            assert t.run("cat /dev/null", budget_mem=50).peak_memory < 50
            cat = t.spawn(["cat"])
            cat.send("hi")
            cat.expect("hi")
        try:
            assert job.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            pass
    """
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | {"REPTERM_PORTABLE": "1"})
