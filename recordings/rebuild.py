"""Record the examples again, as casts and animated SVGs in this folder."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
REPTERM = [sys.executable, "-m", "repterm"]

with tempfile.TemporaryDirectory() as scratch:
    arguments = ["test", "examples", "--record", "--recording-dir", scratch]
    done = subprocess.run([*REPTERM, *arguments], cwd=HERE.parent, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"the examples do not pass:\n{done.stdout}")
    for old in (*HERE.glob("*.cast"), *HERE.glob("*.svg")):
        old.unlink()
    for test in json.loads(done.stdout)["tests"]:
        if test["recording"]:
            cast = HERE / ("-".join(test["name"].lower().split()) + ".cast")
            shutil.copyfile(test["recording"], cast)
            subprocess.run([*REPTERM, "export", cast, cast.with_suffix(".svg")], check=True)
