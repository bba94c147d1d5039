"""What case files cost over starting the runtime, and whether a 50 MB fixture works."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FIXTURES = 200
ROUNDS = 2
GOAL = 1.2
LARGE_MB = 50
ENV = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
# Each runtime's program, its action's file and that file's text.
RUNTIMES = {
    "python": (
        sys.executable,
        "action.py",
        "def main(event):\n    return {'outputFields': {'n': len(event)}}\n",
    ),
    "node": (
        shutil.which("node"),
        "action.js",
        "exports.main = (e, cb) => cb({outputFields: {n: e.length}});\n",
    ),
}


def write_project(root, runtime, fixtures):
    program, entry, source = RUNTIMES[runtime]
    (root / "fixtures").mkdir(parents=True)
    (root / "repterm.toml").touch()
    (root / entry).write_text(source)
    for number, text in enumerate(fixtures):
        (root / "fixtures" / f"{number:03}.json").write_text(text)
    case = {
        "action": {"entry": entry},
        "runtime": {runtime: program},
        "fixtures": ["fixtures/*.json"],
        "assertions": {"outputFields.n": {"gt": 0}},
    }
    (root / "config.yaml").write_text(json.dumps(case))


def timed(command, root, times=1):
    began = time.perf_counter()
    for _ in range(times):
        subprocess.run(command, cwd=root, env=ENV, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    return time.perf_counter() - began


def main():
    repterm, met = [sys.executable, "-m", "repterm"], True
    record = json.dumps({"id": 12345, "name": "Ada Lovelace", "tags": ["a", "b"], "note": "x" * 40})
    large = f"[{','.join([record] * (LARGE_MB * 2**20 // len(record)))}]"
    for runtime, (program, entry, _) in RUNTIMES.items():
        if not program:
            print(f"{runtime}: not installed")
            continue
        with tempfile.TemporaryDirectory() as folder:
            many, one = Path(folder, "many"), Path(folder, "one")
            write_project(many, runtime, ["[1, 2, 3]"] * FIXTURES)
            write_project(one, runtime, [large])
            # The bare runtime only loads the action: it reads no fixture and answers nothing.
            rounds = [(timed([program, entry], many, FIXTURES), timed(repterm, many)) for _ in range(ROUNDS)]
            bare, ours = map(min, zip(*rounds, strict=True))
            met &= ours <= GOAL * bare
            print(
                f"{runtime}: {FIXTURES} fixtures {ours:.2f} s, {FIXTURES} bare starts {bare:.2f} s: "
                f"{ours / bare:.2f}x (goal {GOAL}x); a {LARGE_MB} MB fixture {timed(repterm, one):.2f} s"
            )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
