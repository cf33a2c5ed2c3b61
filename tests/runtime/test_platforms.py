"""Builds the runtime from its sources for each platform, with no configuration, and runs it."""

import os
import struct
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BOARD = ROOT / "examples" / "cortex_m"
STRICT = ["-std=c11", "-O2", "-Wall", "-Wextra", "-pedantic", "-Werror", "-I", ROOT / "include"]
HOSTED = ["-static", "-pthread", "-lm"]
FIRMWARE = ["-nostartfiles", "-T", BOARD / "board.ld", BOARD / "board.c"]
QEMU = "qemu-system-arm -nographic -semihosting -M {} -kernel"

# The compiler, what it links, and the emulator. A Cortex-M3 runs an M0's code.
PLATFORMS = {
    "x86-64": ("x86_64-linux-gnu-gcc", HOSTED, "qemu-x86_64"),
    "aarch64": ("aarch64-linux-gnu-gcc", HOSTED, "qemu-aarch64"),
    "armv7": ("arm-linux-gnueabihf-gcc", HOSTED, "qemu-arm"),
    "armv6": ("arm-linux-gnueabihf-gcc -marm -march=armv6+fp", HOSTED, "qemu-arm"),
    "cortex-m4": (
        "arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard",
        FIRMWARE,
        QEMU.format("mps2-an386"),
    ),
    "cortex-m0": ("arm-none-eabi-gcc -mcpu=cortex-m0", FIRMWARE, QEMU.format("mps2-an385")),
    "windows": ("x86_64-w64-mingw32-gcc", [], "wine"),
}
SLOW = {"windows"}


def run(*command):
    options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL, "timeout": 120}
    done = subprocess.run(command, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "platform",
    [pytest.param(name, marks=[pytest.mark.slow] if name in SLOW else []) for name in PLATFORMS],
)
def test_the_runtime_is_small_and_works(platform, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WINEPREFIX", os.environ.get("WINEPREFIX", str(ROOT / ".cache" / "wine")))
    compiler, libraries, emulator = PLATFORMS[platform]
    cc = [*compiler.split(), *STRICT]
    run(*cc, "-c", *ROOT.glob("runtime/*.c"))
    objects = list(tmp_path.glob("*.o"))
    size = cc[0].removesuffix("gcc") + "size"
    text, data, bss = map(int, run(size, "--totals", *objects).splitlines()[-1].split()[:3])
    assert text < 16 * 1024
    assert data == bss == 0

    # A header with no weights after it is a sound file.
    Path("poids-é-重.weights").write_bytes(struct.pack("<8sQ48x", b"tgccwts", 1))
    Path("empty.weights").touch()
    run(*cc, "-I", ROOT, HERE / "platforms" / "exercise.c", *objects, *libraries, "-o", "a.exe")
    run(*emulator.split(), "./a.exe")
