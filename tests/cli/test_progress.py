"""The progress display, on a pseudo-terminal. A `cc` that sleeps stands for any long call."""

import contextlib
import os
import pty
import re
import shutil
import subprocess
import termios
from pathlib import Path

import pytest

BINARY = Path(os.environ.get("TGCC", Path(__file__).parents[2] / "build/tgcc")).resolve()
LINK = f'exec {shutil.which("cc")} "$@"'
ERASE = "\r\x1b[K"


@pytest.fixture
def slow_linker(folder, monkeypatch):
    def install(then=LINK):
        Path("cc").write_text(f"#!/bin/sh\nsleep 1.6\n{then}\n")
        Path("cc").chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    monkeypatch.delenv("CC", raising=False)
    return install


def on_terminal(*arguments, status=0, columns=80, kind="xterm"):
    """All that the terminal was sent."""
    screen, line = pty.openpty()
    termios.tcsetwinsize(line, (24, columns))
    environment = os.environ | {"TERM": kind}
    with subprocess.Popen([BINARY, *arguments], stdout=line, stderr=line, env=environment) as child:
        os.close(line)
        sent = b""
        with contextlib.suppress(OSError):  # How Linux tells of the other end's closing.
            while more := os.read(screen, 4096):
                sent += more
    os.close(screen)
    assert child.returncode == status, sent
    return sent.decode()


def test_it_moves_during_a_long_call_and_leaves_nothing(net, slow_linker):
    slow_linker()
    first, *frames, last = on_terminal(net, "-o", "net.so").split(ERASE)
    assert (first, last) == ("", "")
    times = [float(x) for x in re.findall(r"tgcc . (\d+\.\d) s  linking", "".join(frames))]
    assert len(set(times)) > 1 and times == sorted(times) and times[0] >= 1
    assert not any("\n" in frame for frame in frames)


def test_it_fits_the_width_and_makes_way_for_a_message(net, slow_linker):
    slow_linker(then="echo broken >&2; exit 1")
    _, *frames, last = on_terminal(net, "-o", "net.so", status=1, columns=12).split(ERASE)
    assert {len(frame) for frame in frames} == {11}
    assert last.startswith("tgcc: ") and "broken" in last


def test_a_dumb_terminal_gets_none(net, slow_linker):
    slow_linker()
    assert on_terminal(net, "-o", "net.so", kind="dumb") == ""


def test_a_pipe_gets_none(tgcc, net, slow_linker):
    slow_linker()
    assert tgcc(net, "-o", "net.so") == ""


@pytest.mark.parametrize("command", ["check", "inspect", "verify"])
def test_results_are_left_whole(tgcc, net, command):
    kept = on_terminal(command, net).split(ERASE)[-1]
    assert kept.replace("\r\n", "\n") == tgcc(command, net)
