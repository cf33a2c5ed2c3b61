"""Runs the tgcc command, which TGCC names, in a folder of each test's own."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("TGCC", ROOT / "build" / "tgcc")).resolve()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def tgcc():
    """Gives stdout where the command is to succeed, and stderr where it is to fail."""

    def run(*arguments, status=0, **options):
        done = subprocess.run(
            [BINARY, *map(str, arguments)],
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
            **options,
        )
        assert done.returncode == status, done.stderr
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        assert bool(done.stderr) == bool(status), done.stderr
        return done.stderr if status else done.stdout

    return run


@pytest.fixture(params=[[], ["--reference"]], ids=["compiled", "interpreted"])
def engine(request):
    return request.param


@pytest.fixture
def net():
    """y = Relu(x @ w), with x of [batch, 4]; one node to a line, on lines 5 and 6."""
    weights = json.dumps([i / 4 - 2 for i in range(16)])
    path = Path("net.json")
    path.write_text(f"""{{"format_version": 1,
"inputs": [{{"name": "x", "dtype": "f32", "shape": ["batch", 4]}}],
"constants": [{{"name": "w", "dtype": "f32", "shape": [4, 4], "values": {weights}}}],
"nodes": [
  {{"name": "h", "op": "MatMul", "inputs": ["x", "w"]}},
  {{"name": "y", "op": "Relu", "inputs": ["h"]}}
],
"outputs": ["y"]}}
""")
    return path
