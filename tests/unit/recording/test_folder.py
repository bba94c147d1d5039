import os
import pickle
import subprocess
import sys
import time

import pytest

from repterm.errors import ReptermError
from repterm.recording.cast import Cast, read_cast
from repterm.recording.folder import KEPT_RUNS, RunFolder, newest_cast

CAST = Cast(80, 24, "one", [], [])
DAY = 24 * 3600


@pytest.fixture(autouse=True)
def base(tmp_path, monkeypatch):
    monkeypatch.setenv("REPTERM_RECORDINGS", str(tmp_path / "casts"))
    return tmp_path / "casts"


def fallback(base):
    return base.with_name(f"casts-{os.geteuid()}")


def finished_runs(*runs, recording_dir=None):
    """The folders of runs by a process that has ended. Each run lists which of its casts were requested."""
    script = f"""
from repterm.recording.cast import Cast
from repterm.recording.folder import RunFolder
for run in {runs!r}:
    folder = RunFolder({recording_dir and str(recording_dir)!r})
    print([folder.save(Cast(80, 24), "t.py::a", requested) for requested in run][0].parent)
"""
    return subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()


def age(seconds, *paths):
    for path in paths:
        os.utime(path, (time.time() - seconds,) * 2)


def test_a_private_folder_appears_with_the_first_cast(base):
    folder = RunFolder(None)
    folder.prune()
    assert not base.exists()
    path = folder.save(CAST, "test_git.py::test_version", True)
    assert (path.parent.parent, path.name) == (base, "test_git.test_version.cast")
    assert path.parent.stat().st_mode & 0o777 == 0o700
    assert read_cast(path) == CAST
    assert pickle.loads(pickle.dumps(folder)).save(CAST, "t.py::b", True).parent == path.parent


def test_no_cast_replaces_another(tmp_path):
    folder = RunFolder(tmp_path / "new" / "dir")
    names = ["a/b", "a_b", "A", "a", "a", "x" * 300, "../../up"]
    paths = [folder.save(CAST, f"tests/t.py::{name}", True) for name in names]
    assert len({str(path).lower() for path in paths}) == len(names)
    assert {path.parent.parent for path in paths} == {tmp_path / "new" / "dir"}


def test_a_linked_base_is_not_written_into(base, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    base.symlink_to(tmp_path / "elsewhere")
    path = RunFolder(None).save(CAST, "t.py::a", False)
    assert path.parent.parent == fallback(base)
    assert newest_cast() == path
    assert not os.listdir(tmp_path / "elsewhere")


def test_another_users_base_is_not_written_into(base, monkeypatch):
    base.mkdir(mode=0o777)
    if os.geteuid() == 0:
        os.chown(base, 12345, 12345)
        assert RunFolder(None).save(CAST, "t.py::a", False).parent.parent == fallback(base)
    # Only root can give a folder away, but anybody can claim to be somebody else.
    monkeypatch.setattr(os, "geteuid", lambda: 54321)
    with pytest.raises(ReptermError, match=r"neither .*casts nor .*casts-54321 .*--recording-dir"):
        RunFolder(None).save(CAST, "t.py::a", False)
    assert not os.listdir(base)


def test_a_cast_that_does_not_fit_leaves_a_message_and_no_file(base):
    script = """
import resource
from repterm.recording.cast import Cast
from repterm.recording.folder import RunFolder
resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
RunFolder(None).save(Cast(80, 24), "t.py::a", False)
"""
    done = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True, text=True)
    assert f"ReptermError: cannot save the recording under {base}: File too large" in done.stderr
    assert not list(base.glob("*/*"))


def test_only_old_runs_of_nothing_but_failures_are_pruned(base):
    old, recent, requested, mixed, added_to = finished_runs(
        [False, False], [False], [True], [False, True], [False]
    )
    (chosen,) = finished_runs([False], recording_dir=base)
    open(f"{added_to}/notes.txt", "w").close()
    running = RunFolder(None).save(CAST, "t.py::a", False).parent
    age(30 * DAY, old, requested, mixed, added_to, chosen, running)
    age(DAY, recent)
    RunFolder(None).prune()
    assert set(map(str, base.iterdir())) == {recent, requested, mixed, added_to, chosen, str(running)}


def test_only_the_newest_runs_of_failures_are_kept(base):
    runs = finished_runs(*[[False]] * (KEPT_RUNS + 3))
    RunFolder(None).prune()
    assert len(os.listdir(base)) == len(runs)
    for hours, run in enumerate(runs, 1):
        age(hours * 3600, run)
    RunFolder(None).prune()
    assert set(map(str, base.iterdir())) == set(runs[:KEPT_RUNS])


def test_pruning_follows_no_link(base, tmp_path):
    (run,) = finished_runs([False])
    os.rename(run, tmp_path / "moved")
    os.symlink(tmp_path / "moved", run)
    age(30 * DAY, run)
    RunFolder(None).prune()
    assert (tmp_path / "moved" / "t.a.cast").exists()


def test_the_newest_cast(base):
    with pytest.raises(ReptermError, match="no recording under"):
        newest_cast()
    first, second = (RunFolder(None).save(CAST, "t.py::a", True) for _ in range(2))
    age(60, second)
    assert newest_cast() == newest_cast(base) == newest_cast(first.parent) == first
