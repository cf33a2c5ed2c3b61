"""When the machine fails it, a command gives an error and leaves the earlier files."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import onnx.numpy_helper
import onnx.parser
import pytest
from graphs import node, write_model
from rig import CC, FULL, HERE, TGCC, run

COMMANDS = {
    "object": "net.json -o out.o --cpu=native --external-weights --depfile=out.d",
    "library": "net.json -o out.so --cpu=native",
    "picture": "net.json -o out.svg --cpu=native",
    "saved": "net.onnx -o out.json --grad=y --wrt=x",
    "results": "run net.json --inputs=in.json --threads=3 -o out --grad=y --wrt=x",
    "interpreted": "run net.onnx --inputs=in.json --reference -o out.safetensors",
    "api": "",
}
SLOW = {"library", "picture"}  # They run other programs.
TRIES = int(os.environ.get("TGCC_TRIES", 200 if FULL else 8))


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    place = tmp_path_factory.mktemp("tools")
    run(*CC, "-O2", "-shared", "-fPIC", HERE / "saboteur.c", "-o", place / "saboteur.so")
    sanitize = ["-fsanitize=address"] if "libasan" in run("ldd", TGCC) else []
    library = [f"-L{TGCC.parent}", f"-Wl,-rpath,{TGCC.parent}", "-ltgcc"]
    run(*CC, *sanitize, HERE / "library_user.c", *library, "-o", place / "library_user")
    return place


def write_inputs():
    w = np.ones((8, 8), np.float32)
    header = json.dumps({"w": {"dtype": "F32", "shape": w.shape, "data_offsets": [0, w.nbytes]}})
    header = header.ljust(128).encode()
    Path("net.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + w.tobytes())
    nodes = [node("h", "MatMul", "x", "w"), node("r", "Relu", "h"), node("y", "MatMul", "r", "w")]
    model = write_model([("x", "f32", ["n", 8])], nodes, ["y"], weights="net.safetensors")
    Path(model).rename("net.json")
    same = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["": 20]> net (float[n, 8] x) => (float[n, 8] y) '
        "{h = MatMul(x, w) y = Relu(h)}"
    )
    same.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))
    onnx.save(same, "net.onnx")
    Path("in.json").write_text(json.dumps({"x": {"shape": [2, 8], "values": [*range(16)]}}))
    Path("tmp").mkdir()


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


class Trial:
    """A command, with the files as they are before it, and after it has succeeded."""

    def __init__(self, tools, name):
        self.tools = tools
        self.command = (
            [TGCC, *COMMANDS[name].split()] if COMMANDS[name] else [tools / "library_user"]
        )
        write_inputs()
        inputs = snapshot()
        assert self.attempt("nothing 0").returncode == 0
        self.after = snapshot()
        self.before = {path: x and inputs.get(path, b"earlier") for path, x in self.after.items()}

    def restore(self):
        for path in Path().iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        for path, contents in sorted(self.before.items()):
            path.write_bytes(contents) if contents else path.mkdir()

    def attempt(self, sabotage, **options):
        settings = {
            "LD_PRELOAD": str(self.tools / "saboteur.so"),
            "SABOTAGE": sabotage,
            "SABOTAGE_COUNT": str(self.tools / "count"),
            "ASAN_OPTIONS": "verify_asan_link_order=0:exitcode=9",
            "TMPDIR": "tmp",
        }
        # A shell's background jobs inherit SIGINT ignored.
        options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        options |= {"capture_output": True, "text": True, "timeout": 60}
        return subprocess.run(self.command, env=os.environ | settings, check=False, **options)

    def sweep(self, kind, detail="", tries=TRIES):
        """Sabotages events at even steps, and the last few, which are where files are written."""
        assert self.attempt(f"{kind} 0").returncode == 0
        count = int((self.tools / "count").read_text())
        assert count > 0
        chosen = {*range(1, count + 1, -(-count // tries)), *range(count, 0, -1)[: tries // 4]}
        print(f"{kind}: {len(chosen)} of {count} ", end="")
        for n in sorted(chosen):
            self.restore()
            yield self.attempt(f"{kind} {n} {detail}")

    def failed_cleanly(self, done, words):
        """False if it coped instead."""
        assert done.returncode in (0, 1), done.stderr
        assert snapshot() == (self.before if done.returncode else self.after), done.stderr
        assert re.search(words, done.stderr) if done.returncode else not done.stderr, done.stderr
        return done.returncode == 1


@pytest.mark.parametrize("kind", ["allocation", "exhaustion"])
@pytest.mark.parametrize("name", COMMANDS)
def test_memory_runs_out(tools, name, kind):
    trial = Trial(tools, name)
    outcomes = trial.sweep(kind, tries=TRIES // 4 if name in SLOW else TRIES)
    words = "memory|could not allocate|no room|thread could not be started"
    assert sum(trial.failed_cleanly(done, words) for done in outcomes)


@pytest.mark.skipif("libasan" in run("ldd", TGCC), reason="the sanitizer has its own operator new")
def test_llvm_aborts_when_its_own_memory_runs_out(tools):
    trial = Trial(tools, "object")
    aborted = 0
    for done in trial.sweep("llvm"):
        assert snapshot() in (trial.before, trial.after), done
        aborted += done.returncode == -signal.SIGABRT
    assert aborted


@pytest.mark.parametrize("name", ["results", "api"])
def test_a_thread_does_not_start(tools, name):
    trial = Trial(tools, name)
    assert all(trial.failed_cleanly(done, "thread") for done in trial.sweep("thread"))


@pytest.mark.parametrize("name", ["object", "saved", "results", "interpreted"])
def test_a_rename_fails(tools, name):
    trial = Trial(tools, name)
    assert all(
        trial.failed_cleanly(done, "cannot write") for done in trial.sweep("rename", tries=99)
    )


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "api"])
def test_the_disk_fills(tools, name):
    trial = Trial(tools, name)
    largest = max(len(x) for path, x in trial.after.items() if x != trial.before[path])
    for limit in {*range(0, largest, largest // (TRIES // 4) + 1), largest - 1}:
        trial.restore()
        done = trial.attempt(
            "nothing 1",
            preexec_fn=lambda n=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n)),
        )
        assert trial.failed_cleanly(done, "tgcc: ")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("name", ["object", "results", *(SLOW if FULL else [])])
def test_an_interruption_leaves_all_or_nothing(tools, name, number):
    trial = Trial(tools, name)
    for done in trial.sweep("signal", int(number), tries=99 if FULL else 4):
        assert done.returncode == -number
        assert snapshot() in (trial.before, trial.after)


@pytest.mark.parametrize("name", ["object", "saved"])
def test_a_kill_never_mixes_old_and_new(tools, name):
    trial = Trial(tools, name)
    product = Path(COMMANDS[name].split()[2])
    for done in trial.sweep("signal", int(signal.SIGKILL), tries=99):
        assert done.returncode == -signal.SIGKILL
        left = {path: x for path, x in snapshot().items() if not path.name.startswith(".tgcc-")}
        assert left.items() <= trial.before.items() or left.items() <= trial.after.items()
        assert product not in left or left in (trial.before, trial.after)


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("source", ["net.json", "net.safetensors"])
@pytest.mark.parametrize("output", ["out.o", "out.h", "out.weights"])
@pytest.mark.parametrize("name", ["object", "api"])
def test_no_output_replaces_an_input(tools, name, output, source, link):
    trial = Trial(tools, name)
    os.unlink(output)
    link(source, output)
    trial.before = snapshot()
    assert trial.failed_cleanly(trial.attempt("nothing 1"), "also an input")


def test_two_outputs_cannot_be_one_file(tools):
    trial = Trial(tools, "object")
    trial.restore()
    trial.command[-1] = "--depfile=tmp/../out.h"
    assert trial.failed_cleanly(trial.attempt("nothing 1"), "another output is the same file")
