"""Follows pages as a reader would, from their own text, in a stand-in for a built checkout."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TGCC", ROOT / "build" / "tgcc")).resolve().parent


def blocks(page):
    """The language and text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", (ROOT / page).read_text(), re.M | re.S)


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    """scripts/build has run, and scripts/test is running this, so both are only parsed."""
    monkeypatch.chdir(tmp_path)
    for folder in ("examples", "include"):
        Path(folder).symlink_to(ROOT / folder)
    Path("build").mkdir()
    for product in (BUILD / "tgcc", *BUILD.glob("lib*")):
        Path("build", product.name).symlink_to(product)
    shutil.copytree(ROOT / "scripts", "scripts")
    for script in ("scripts/build", "scripts/test"):
        Path(script).write_text(f"#!/bin/sh\nsh -n '{ROOT / script}'\n")


def follow(steps):
    """Saves C as app.c and runs commands. Gives the lines that they print."""
    said = []
    for language, text in steps:
        if language == "c":
            Path("app.c").write_text(text)
            continue
        assert language == "sh", f"nothing runs this block:\n{text}"
        done = subprocess.run(["sh", "-ec", text], capture_output=True, text=True, check=False)
        assert (done.returncode, done.stderr) == (0, ""), text
        said += done.stdout.splitlines()
    return said


def test_all_of_the_readme():
    steps = blocks("README.md")
    assert [language for language, _ in steps].count("c") == 1, "only the last would be compiled"
    assert follow(steps)[-1] == "a 1"
    assert Path("build/demo/digits").exists()


def test_the_builders_first_example():
    assert follow(blocks("docs/builder.md")[:2]) == ["1.000 + 2.000 t"]
