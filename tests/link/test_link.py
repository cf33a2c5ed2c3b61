"""Links compiled models into C programs, as a user would, and runs those."""

import ctypes
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TGCC = Path(os.environ.get("TGCC", ROOT / "build" / "tgcc")).resolve()
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-I", ROOT / "include", "-I", "."]
C99 = ["cc", "-std=c99", "-D_POSIX_C_SOURCE=200112L", *STRICT]
CXX = ["c++", "-std=c++11", *STRICT]
TARGETS = [["--target", "x86_64-linux-gnu", "--cpu", f"x86-64-v{level}"] for level in (1, 2, 3, 4)]
TARGETS.append(["--target", "aarch64-none-elf"])


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


def compile_model(name, *flags, output=None):
    output = output or f"{name}.o"
    run(TGCC, HERE / "models" / f"{name}.json", "-o", output, *flags)
    return output


def link_and_run(compiler, *arguments):
    run(*compiler, *arguments, "-pthread", "-o", "program")
    run("./program")


def write_model(inputs, nodes):
    outputs = [node["name"] for node in nodes]
    model = {"format_version": 1, "inputs": inputs, "nodes": nodes, "outputs": outputs}
    Path("model.json").write_text(json.dumps(model))
    return "model.json"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    """Built from its sources, with no configuration."""
    place = tmp_path_factory.mktemp("runtime")
    run("cc", "-std=c11", "-O2", *STRICT, "-c", *(ROOT / "runtime").glob("*.c"), cwd=place)
    return sorted(place.glob("*.o"))


def test_the_runtime_is_small_and_has_no_writable_data(runtime):
    text, data, bss = map(int, run("size", "--totals", *runtime).splitlines()[-1].split()[:3])
    assert text < 16 * 1024
    assert data == bss == 0


@pytest.mark.parametrize(
    ("program", "model"),
    [("batches", "affine"), ("statuses", "lookup"), ("contexts", "wide"), ("tally", "tally")],
)
def test_program(runtime, program, model):
    link_and_run(C99, HERE / f"{program}.c", compile_model(model), *runtime)


def test_complex_tensors(runtime):
    link_and_run(C99, HERE / "spectrum.c", compile_model("spectrum", "--dim=kept=0..3"), *runtime)


def test_cplusplus(runtime):
    link_and_run(CXX, compile_model("affine"), *runtime, "-x", "c++", HERE / "batches.c")


def test_two_models_without_the_runtime():
    objects = [compile_model("affine", "--dim", "batch=1..8"), compile_model("collatz")]
    link_and_run(C99, HERE / "firmware.c", *objects)


def test_state_with_and_without_the_runtime(runtime):
    program = [HERE / "stream.c", compile_model("stream", "--dim", "past=0..3")]
    link_and_run(C99, *program, *runtime)
    link_and_run(C99, "-DFIRMWARE", *program, *(x for x in runtime if x.name == "state.o"))


def test_assembly_carries_the_weights(runtime):
    compile_model("affine")
    link_and_run(C99, HERE / "batches.c", compile_model("affine", output="affine.s"), *runtime)


def test_shared_library_carries_the_runtime(tmp_path):
    compile_model("affine", output="affine.so")
    link_and_run(C99, HERE / "batches.c", tmp_path / "affine.so")


def test_shared_libraries_of_one_name_keep_apart():
    libraries = []
    for model in ("collatz", "wide"):
        compile_model(model, "--name", "net", output=f"{model}.so")
        libraries.append(ctypes.CDLL(f"./{model}.so", ctypes.RTLD_GLOBAL))
    collatz, wide = libraries
    context, start, steps = ctypes.c_void_p(), ctypes.c_int64(27), ctypes.c_int64()
    assert collatz.tg_context_create(collatz.net_info, 1, ctypes.byref(context)) == 0
    arguments = (context, ctypes.byref(start), ctypes.byref(steps))
    assert collatz.net_run(*arguments) == 0
    assert steps.value == 111
    wide.tg_status_message.restype = ctypes.c_char_p
    assert b"another model" in wide.tg_status_message(wide.net_run(*arguments))
    collatz.tg_context_destroy(context)


@pytest.mark.parametrize("target", TARGETS, ids=lambda flags: flags[-1])
def test_objects_need_no_library_and_hide_their_symbols(target):
    unary = ["Exp", "Log", "Tanh", "Erf", "Sin", "Sqrt", "Floor", "Round", "Softmax"]
    nodes = [{"name": op, "op": op, "inputs": ["x"]} for op in unary]
    nodes += [{"name": op, "op": op, "inputs": ["x", "x"]} for op in ["Pow", "MatMul"]]
    nodes.append({"name": "Mod", "op": "Mod", "inputs": ["x", "Exp"], "attrs": {"fmod": 1}})
    nodes.append({"name": "Cast", "op": "Cast", "inputs": ["x"], "attrs": {"to": 10}})
    model = write_model([{"name": "x", "dtype": "f32", "shape": ["n", "n"]}], nodes)
    run(TGCC, model, "-o", "net.o", *target)

    rows = [line.split() for line in run("readelf", "-sW", "net.o").splitlines()]
    symbols = [row for row in rows if len(row) == 8 and row[4] in ("GLOBAL", "WEAK")]
    assert {row[7] for row in symbols if row[6] == "UND"} <= {"memcpy", "memmove", "memset"}
    defined = {row[7]: row[5] for row in symbols if row[6] != "UND"}
    assert defined == dict.fromkeys(["net_run", "net_init", "net_init_for", "net_info"], "HIDDEN")
    sections = run("readelf", "-SW", "net.o")
    assert ".bss" not in sections and ".data " not in sections
    assert ".note.GNU-stack" in sections or "none-elf" in target[1]


@pytest.mark.parametrize("output", ["net.o", "net.so", "net.s", "net.ll"])
def test_the_same_model_gives_the_same_bytes(output):
    for place in ("here", "elsewhere"):
        os.mkdir(place)
        shutil.copy(HERE / "models" / "lookup.json", place)
        run(TGCC, f"{place}/lookup.json", "-o", f"{place}/{output}")
    assert Path("here", output).read_bytes() == Path("elsewhere", output).read_bytes()


@pytest.mark.parametrize("compiler", [C99, [*CXX, "-x", "c++"], ["cc", *STRICT]])
def test_hostile_names_stay_harmless(compiler):
    names = ["*/ #error", "a\n#error", "??/", "class", "int64_t", "context", "dims", "EOF"]
    names += ["linux", "0", "é", "x.y", "x_y", "X_Y", "%s%n", "tg_status", "net_dims"]
    inputs = [{"name": name, "dtype": "f32", "shape": [name]} for name in names]
    nodes = [{"name": f"{name}\\", "op": "Neg", "inputs": [name]} for name in names[:3]]
    run(TGCC, write_model(inputs, nodes), "-o", "net.o")
    Path("use.c").write_text('#include <stdio.h>\n#include "net.h"\n#include "net.h"\n')
    run(*compiler, "-c", "use.c")
