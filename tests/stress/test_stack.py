"""Models on 64 KiB stacks: some made to need a large one, and those that TGCC_MODELS names."""

import os
from pathlib import Path

import pytest
from graphs import node, write_model
from rig import CC, FULL, HERE, TGCC, run

N = 1000 if FULL else 64
ROW = ("f32", [3, 70])


def names(stem, count=N):
    return [f"{stem}{i}" for i in range(count)]


def many_operands():
    return [(x, *ROW) for x in names("x")], [node("y", "Sum", *names("x"))], ["y"]


def wide_concat():
    nodes = [node(f"e{i}", "Neg", f"x{i}") for i in range(N)]
    nodes += [node("c", "Concat", *names("e"), axis=1), node("y", "Softmax", "c")]
    return [(x, *ROW) for x in names("x")], nodes, ["y"]


def many_outputs():
    nodes = [node(f"y{i + 1}", "Sqrt", f"y{i}") for i in range(N)]
    return [("y0", *ROW)], nodes, names("y", N + 1)[1:]


def many_live_values(first=(), inputs=(("u0", *ROW),)):
    """Each value on the way up is needed again on the way down."""
    nodes = [node(f"u{i + 1}", "Sqrt", f"u{i}") for i in range(N)]
    nodes.append(node(f"d{N}", "Neg", f"u{N}"))
    nodes += [node(f"d{i}", "Mul", f"d{i + 1}", f"u{i}") for i in range(N)]
    return inputs, [*first, *nodes], ["d0"]


def long_epilogue():
    inputs = [("a", "f32", [48, 32]), ("b", "f32", [32, 128])]
    return many_live_values([node("u0", "MatMul", "a", "b")], inputs)


def shared_by_a_tile():
    """The points of a register tile share values along its rows and its columns."""
    inputs = [("a", "f32", [48, 32]), ("b", "f32", [32, 128])]
    nodes = [node("u0", "MatMul", "a", "b")]
    for i in range(N // 2):
        inputs += [(f"c{i}", "f32", [128]), (f"r{i}", "f32", [48, 1])]
        nodes += [
            node(f"m{i}", "Mul", f"u{i}", f"c{i}"),
            node(f"u{i + 1}", "Add", f"m{i}", f"r{i}"),
        ]
    return inputs, nodes, [f"u{N // 2}"]


def many_dimensions():
    nodes = [node(f"s{i}", "ReduceSum", f"x{i}") for i in range(N)]
    nodes.append(node("y", "Sum", *names("s")))
    return [(f"x{i}", "f32", [f"n{i}"]) for i in range(N)], nodes, ["y"]


def large_window():
    nodes = [node("y", "Conv", "x", "w", group=32)]
    return [("x", "f32", [1, 32, 64, 64]), ("w", "f32", [32, 1, 31, 31])], nodes, ["y"]


def check_stack(runtime, model, *flags):
    run(TGCC, model, "-o", "model.o", *flags)
    run(*CC, "-O1", HERE / "small_stack.c", "model.o", *runtime, "-Wl,-z,now")
    taken = int(run("./a.out"))
    print(f"{taken} bytes of stack ", end="")
    assert 0 < taken < 64 << 10


def two_trees():
    """Every leaf is live from the first tree to the second, in f64."""
    leaves = 256 if FULL else 32
    nodes = [node("wide", "Cast", "x", to=11)]
    for i in range(leaves, 2 * leaves):
        nodes += [node(f"k{i}", "Constant", value={"dtype": "f64", "shape": [], "values": [i]})]
        nodes += [node(f"Add{i}", "Add", "wide", f"k{i}"), node(f"Mul{i}", "Identity", f"Add{i}")]
    for op in ("Add", "Mul"):
        nodes += [
            node(f"{op}{i}", op, f"{op}{2 * i}", f"{op}{2 * i + 1}") for i in range(1, leaves)
        ]
    nodes += [node("d", "Sub", "Add1", "Mul1"), node("y", "Cast", "d", to=1)]
    return [("x", "f32", [64, 256])], nodes, ["y"]


MADE = [many_operands, wide_concat, many_outputs, many_live_values, long_epilogue]
MADE += [two_trees, shared_by_a_tile, many_dimensions, large_window]


@pytest.mark.parametrize("make", MADE)
def test_made_models(runtime, make):
    check_stack(runtime, write_model(*make()), *([] if FULL else ["--cpu=native"]))


GIVEN = [Path(path).resolve() for path in os.environ.get("TGCC_MODELS", "").split("\n") if path]
MODES = ["--precision=standard", "--precision=reduced --weights=int4"]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("model", GIVEN, ids=lambda path: path.stem)
def test_given_models(runtime, model, mode):
    check_stack(runtime, model, *mode.split())
