"""What is refused is named, has the right exit status, and changes no file."""

import resource
import signal
from pathlib import Path

import numpy as np
import pytest


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


BAD_MODELS = {
    "unknown op": (
        lambda text: text.replace("Relu", "Rleu"),
        ["net.json:6", "'y'", "Rleu"],
    ),
    "shape mismatch": (
        lambda text: text.replace('"batch", 4', '"batch", 5'),
        ["net.json:5", "'h'", "MatMul", "5", "4"],
    ),
    "cycle": (
        lambda text: text.replace('["x", "w"]', '["y", "w"]'),
        ["net.json:", "cycle"],
    ),
    "cut off": (lambda text: text[: text.index("Relu")], ["net.json:6", "cut off"]),
    "output's rank": (
        lambda text: text.replace('["y"]', '[{"name": "y", "shape": [4]}]'),
        ["net.json:", "'y' is f32[batch, 4]", "declared"],
    ),
    "output's size": (
        lambda text: text.replace('["y"]', '[{"name": "y", "shape": [null, 5]}]'),
        ["net.json:", "'y' is f32[batch, 4]", "declared"],
    ),
    "name in a shape": (
        lambda text: text.replace('"Relu"', '"Reshape", "attrs": {"shape": ["batch", 2, 2]}'),
        ["net.json:6", "'shape' mixes", "write -1"],
    ),
    "two open extents": (
        lambda text: text.replace('"Relu"', '"Reshape", "attrs": {"shape": [-1, -1]}'),
        ["net.json:6", "-1 twice"],
    ),
    "unknown name": (
        lambda text: text.replace('["h"]', '["g"]'),
        ["net.json:6", "'g'"],
    ),
}


@pytest.mark.parametrize("output", ["model.o", "model.json"])
@pytest.mark.parametrize("fault", BAD_MODELS)
def test_a_bad_model_leaves_earlier_outputs(tgcc, net, fault, output):
    damage, words = BAD_MODELS[fault]
    for name in ("model.o", "model.h", "model.json", "model.safetensors"):
        Path(name).write_text("earlier")
    net.write_text(damage(net.read_text()))
    before = snapshot()
    message = tgcc(net, "-o", output, status=1)
    assert all(word in message for word in words), message
    assert snapshot() == before


def test_check_lists_every_problem(tgcc, net):
    net.write_text(net.read_text().replace("Relu", "Foo").replace("MatMul", "Bar"))
    message = tgcc("check", net, status=1)
    assert "Foo" in message and "Bar" in message


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "give a model"),
        ("net.json", "give an output"),
        ("chekc net.json", "did you mean 'check'"),
        ("check net.json net.json", "unexpected argument"),
        ("net.json -o", "-o needs a value"),
        ("net.json -o a.o -o b.o", "given twice"),
        ("net.json -o net.exe", "must end in .o"),
        ("net.json -o a.o --nmae a", "did you mean --name"),
        ("net.json -o a.o -x", "unknown flag '-x'"),
        ("net.json -o a.o --name 3d", "try 'model_3d'"),
        ("net.json -o a.o --dim batch", "NAME=N"),
        ("net.json -o a.o --dim batch=-1", "NAME=N"),
        ("net.json -o a.o --dim batch=8x", "NAME=N"),
        ("net.json -o a.o --dim batch=8..2", "lower bound first"),
        ("net.json -o a.o --dim batch=1 --dim batch=2", "given twice"),
        ("net.json -o a.o --const x", "NAME=FILE"),
        ("net.json -o a.o --cpu z80", "unknown CPU 'z80'"),
        ("net.json -o a.o --target z80-none", "unknown target"),
        ("net.json -o a.o --precision fast", "unknown precision 'fast'"),
        ("net.json -o a.o --threads 2", "--threads is for run, verify, bench"),
        ("net.json -o a.json --dim batch=1..4", "cannot hold the bounds"),
        ("net.json -o a.json --name a", "cannot hold --name"),
        ("net.json -o a.json --precision exact", "cannot hold --precision"),
        ("net.json -o a.json --weights f16", "cannot hold --weights"),
        ("net.json -o a.json --external-weights", "cannot hold --external-weights"),
        ("net.json -o a.so --target arm64-apple-macos", "has no .so files"),
        ("run net.json x.npy", "give data as --input NAME=FILE"),
        ("run net.json --threads two", "whole number"),
        ("run net.json --reference=yes", "takes no value"),
        ("run net.json -o out.csv", "cannot write results"),
        ("verify net.json --tolerance nan", "a number"),
        ("bench net.json --runs 0", "from 1"),
        ("inspect net.json --after nothing", "unknown pass"),
    ],
)
def test_bad_usage(tgcc, net, arguments, words):
    assert words in tgcc(*arguments.split(), status=2)
    assert list(Path().iterdir()) == [net]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("check absent.json", "absent.json: cannot read"),
        ("check x.npy", "NumPy array"),
        ("check net.json --dim s40=1", "no input has that dimension; did you mean 'batch'?"),
        ("run net.json", "input 'x' (f32[batch, 4]) has no value"),
        ("run net.json --input z=x.npy", "no input 'z'"),
        (
            "run net.json --input x=wide.npy",
            "is f32[2, 5], but the model takes f32[batch, 4]",
        ),
        ("run net.json --input x=x.npy --input x=x.npy", "give it once"),
        ("run net.json --input x=x.npy --const x=x.npy", "give it once"),
        ("run net.json --input x=x.npy --dim batch=3", "the model takes f32[3, 4]"),
        ("run net.json --input x=x.npy --dim batch=3..9", "outside its bounds 3..9"),
        ("run net.json --input x=x.npy --reference -o x.npy", "also an input"),
        ("run net.json --input x=x.npy --reference -o ./net.json", "also an input"),
        (
            "run net.json --input x=x.npy --reference -o absent/y.json",
            "folder is missing",
        ),
        ("bench net.json --at btach=2", "did you mean 'batch'"),
        ("bench net.json --input x=x.npy --at batch=3", "--at makes it 3"),
        ("net.json -o net.json", "also an input"),
    ],
)
def test_bad_data(tgcc, net, arguments, words):
    np.save("x.npy", np.ones((2, 4), np.float32))
    np.save("wide.npy", np.ones((2, 5), np.float32))
    before = snapshot()
    assert words in tgcc(*arguments.split(), status=1)
    assert snapshot() == before


@pytest.mark.parametrize(
    ("data", "status", "words"),
    [
        ("[[0, 0, 0, 0], [0, 0, 0, 1]]", 0, "[0.0, 0.0, 0.0, 0.0, 1.0, 1.25, 1.5, 1.75]"),
        ("[[0, 0, 0, 0], [0, 0, 0]]", 1, "ragged; this must be a list of 4"),
        ("[[0, 0, 0, 0], 0]", 1, "ragged"),
        ("[[0, 0, 0, [0]]]", 1, "value 3 of 'x' must be a number"),
        ("[" * 4 + "0" + ("," + "0," * 500 + "0]") * 4, 1, "ragged"),
        ("7", 1, "is f32[], but the model takes"),
        ("[]", 1, "is f32[0], but the model takes"),
        ("[" * 13 + "]" * 13, 1, "limited to 12 axes"),
    ],
)
def test_nested_lists_as_data(tgcc, net, data, status, words):
    Path("in.json").write_text(f'{{"x": {data}}}')
    assert words in tgcc("run", net, "--inputs", "in.json", status=status)


def test_an_object_does_not_appear_without_its_header(tgcc, net):
    Path("model.o").write_text("earlier")
    Path("model.h").mkdir()
    before = snapshot()
    assert "model.h" in tgcc(net, "-o", "model.o", status=1)
    assert snapshot() == before


@pytest.mark.parametrize("output", ["out.safetensors", "out.json", "out"])
def test_a_failed_write_leaves_nothing(tgcc, net, output):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    np.save("x.npy", np.ones((1000, 4), np.float32))
    before = snapshot()
    arguments = "run", net, "--reference", "--input", "x=x.npy", "-o", output
    assert "cannot write" in tgcc(*arguments, status=1, preexec_fn=limit_file_size)
    assert snapshot() == before


def test_the_linker_is_quoted_on_one_line(tgcc, net, monkeypatch):
    Path("linker").write_text("#!/bin/sh\necho first\necho second\nexit 1\n")
    Path("linker").chmod(0o700)
    monkeypatch.setenv("CC", "./linker")
    assert tgcc(net, "-o", "net.so", status=1).endswith("It said: first second\n")


def test_names_do_not_drive_the_terminal(tgcc, net):
    net.write_text(net.read_text().replace("Relu", "\\u001b[2J"))
    assert "\\x1b[2J" in tgcc("check", net, status=1)
