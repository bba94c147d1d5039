"""Captures of vim, the Python REPL and `git add -p` must replay 100 times out of 100 on busy cores."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from repterm import Terminal, expect

RUNS = 100
REPTERM = [sys.executable, "-m", "repterm"]
REPOSITORY = "git init -q; seq 30 > notes; git add notes; sed -i 's/^2$/two/; s/^29$/many/' notes"
# Each session: its command, and for each input the text that the person waits for first.
SESSIONS = {
    "vim": (
        ["vim", "--clean", "-n", "notes"],
        [
            ('"notes"', "o"),
            ("INSERT", "hi there"),
            ("there", "\x1b"),
            ("2,8", "G"),
            ("Bot", ":q!"),
            (":q!", "\r"),
        ],
    ),
    "python": (
        [sys.executable, "-q"],
        [(">>>", "import math\r"), ("math\n>>>", "math.tau\r"), ("6.28", "\x04")],
    ),
    "git": (["git reset -q; git add -p; git diff --stat"], [("(1/2)", "y\r"), ("(2/2)", "n\r")]),
}


def capture(folder):
    with Terminal(cwd=folder, env={"HOME": folder}) as person:
        person.run(
            f"{REPOSITORY}; git -c user.name=A -c user.email=a@example.com commit -qm first", check=True
        )
        for name, (command, inputs) in SESSIONS.items():
            program = person.spawn([*REPTERM, "capture", "-o", f"{name}.trace.json", "--", *command])
            for awaited, keys in inputs:
                expect(person).to_contain_text(awaited)
                for key in keys:
                    program.type(key)
            expect(program.wait()).to_succeed()


def replay(folder, *flags):
    report = Path(folder, "report.json")
    command = [*REPTERM, "replay", "--json", report, "--recording-dir", "casts", *flags]
    subprocess.run(command, cwd=folder, env={**os.environ, "HOME": folder}, capture_output=True)
    return json.loads(report.read_text())["tests"]


def main():
    with tempfile.TemporaryDirectory() as folder:
        capture(folder)
        calm = replay(folder, "--repeat", "5")
        burners = [
            subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(os.cpu_count())
        ]
        try:
            loaded = replay(folder, "--repeat", str(RUNS), "--workers", "3")
        finally:
            for burner in burners:
                burner.kill()
                burner.wait()
        notes = Path(folder, "notes")
        notes.write_text(notes.read_text().replace("two", "too"))
        changed = [test for test in replay(folder) if test["name"] != "python"]
    ok = len(loaded) == len(SESSIONS)
    for quiet, test in zip(calm, loaded, strict=True):
        passed = test["runs"] - len({failure["run"] for failure in test["failures"] if failure["run"]})
        each, usual = (result["duration_ms"] / result["runs"] for result in (test, quiet))
        print(f"{test['name']:7}{passed} of {RUNS} (goal: all); {usual:.0f} ms each, {each:.0f} under load")
        ok &= test["status"] == "passed" and passed == RUNS
        for failure in test["failures"][1:2]:
            print(failure["message"])
    for test in changed:
        shown = any("too" in failure["message"] for failure in test["failures"])
        print(
            f"{test['name']:7}a changed word: {'shown' if shown else 'MISSED'}, {test['duration_ms']:.0f} ms"
        )
        ok &= shown
    return 0 if ok else 1


if __name__ == "__main__":
    sys.exit(main())
