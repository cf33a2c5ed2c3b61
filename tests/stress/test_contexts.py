"""Many contexts at once, under ThreadSanitizer."""

import os
import re
from pathlib import Path

import pytest
from graphs import node, write_model
from rig import CC, FULL, HERE, RUNTIME, TGCC, run

SANITIZE = ["-O1", "-g", "-fsanitize=thread", "-pthread"]


def hammer(model, calls, size, *flags):
    run(*CC, *SANITIZE, HERE / "many_contexts.c", model, *RUNTIME, *flags)
    options = {**os.environ, "TSAN_OPTIONS": "halt_on_error=1"}
    print(run("./a.out", str(calls), str(size), env=options), end="")


def test_the_runtime():
    """About the least work that is still shared out, so that the time goes to the hand-offs."""
    nodes = [
        node("h", "Mul", "x", "w"),
        node("e", "Tanh", "h"),
        node("y", "ReduceSum", "e", axes=[1]),
    ]
    inputs = [("x", "f32", ["n", 1]), ("w", "f32", [512])]
    run(TGCC, write_model(inputs, nodes, ["y"]), "-o", "model.o")
    hammer("model.o", 1_000_000 if FULL else 8_000, 64)


@pytest.mark.skipif(not FULL, reason="needs the clang of tgcc's own LLVM")
def test_the_kernels_too():
    """The sanitizer sees no vector wider than 16 bytes, so this is the code for the least CPU."""
    nodes = [
        node("c", "Conv", "x", "w", pads=[1, 1, 1, 1]),
        node("r", "Relu", "c"),
        node("d", "Conv", "r", "k", pads=[1, 1, 1, 1], group=16),
        node("t", "Transpose", "d", perm=[0, 1, 3, 2]),
        node("a", "MatMul", "d", "t"),
        node("s", "Softmax", "a"),
        node("y", "MatMul", "s", "r"),
    ]
    inputs = [("x", "f32", ["n", 16, 14, 14]), ("w", "f32", [16, 16, 3, 3])]
    inputs.append(("k", "f32", [16, 1, 3, 3]))
    least = ["--cpu=x86-64-v2"] if os.uname().machine == "x86_64" else []
    run(TGCC, write_model(inputs, nodes, ["y"]), "-o", "model.ll", *least)
    text = re.sub(r"(attributes #\d+ = \{)", r"\1 sanitize_thread", Path("model.ll").read_text())
    Path("model.ll").write_text(text)
    run(os.environ["TGCC_CLANG"], *SANITIZE[:3], "-w", "-c", "-fPIC", "model.ll")
    assert "__tsan_unaligned_write16" in run("nm", "model.o")
    hammer("model.o", 160, 4, "-Wl,--defsym=__tsan_memset=memset,--defsym=__tsan_memcpy=memcpy")
