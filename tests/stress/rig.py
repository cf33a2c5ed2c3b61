"""What the stress tests share. With TGCC_FULL set they run at full length; otherwise, a slice."""

import os
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TGCC = Path(os.environ.get("TGCC", ROOT / "build" / "tgcc")).resolve()
FULL = bool(os.environ.get("TGCC_FULL"))
CC = ["cc", "-std=gnu11", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}", f"-I{ROOT}/include", "-I."]
RUNTIME = sorted(ROOT.glob("runtime/*.c"))


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout
