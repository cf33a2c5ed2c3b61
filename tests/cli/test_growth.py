"""Models that would blow up if the compiler stopped being linear in them. Each is judged by a
count, or by a limit on CPU time that it needs a small part of."""

import re
import resource
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from graphs import node, run_model, write_model

CPU_SECONDS = 60


def limited():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def names(stem, count):
    return [f"{stem}{i}" for i in range(count)]


def distinct_kernels(tgcc, model):
    return len(set(re.findall(r"; code (\d+);", tgcc("inspect", model, "--cpu", "native"))))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("rows", [3, "batch"])
def test_the_parts_of_a_concat_share_their_code(tgcc, rows, axis):
    xs, ys = names("x", 100), names("y", 100)
    nodes = [node(y, "Neg", x) for x, y in zip(xs, ys, strict=True)]
    nodes += [node("all", "Concat", *ys, axis=axis)]
    model = write_model([(x, "f32", [rows, 5]) for x in xs], nodes, ["all"])
    assert distinct_kernels(tgcc, model) == 1
    parts = np.arange(1500, dtype=np.float32).reshape(100, 3, 5)
    got = run_model(tgcc, model, **dict(zip(xs, parts, strict=True)))
    np.testing.assert_array_equal(got["all"], -np.concatenate(parts, axis))


def test_the_parts_of_a_split_share_their_code(tgcc):
    parts, ys = names("part", 100), names("y", 100)
    nodes = [node(" ".join(parts), "Split", "x", num_outputs=100)]
    nodes += [node(y, "Neg", part) for part, y in zip(parts, ys, strict=True)]
    assert distinct_kernels(tgcc, write_model([("x", "f32", [500])], nodes, ys)) == 1


def test_no_kernel_reads_all_of_very_many_inputs(tgcc):
    xs = names("x", 2000)
    model = write_model([(x, "f32", [4, 16]) for x in xs], [node("y", "Sum", *xs)], ["y"])
    reads = re.findall(r"reads (.*); writes", tgcc("inspect", model, "--cpu", "native"))
    assert max(len(line.split()) for line in reads) < 300


def test_no_function_grows_with_the_number_of_tensors(tgcc):
    def longest_function(count):
        xs, ys = names("x", count), names("y", count)
        nodes = [node(y, "Neg", x) for x, y in zip(xs, ys, strict=True)]
        tgcc(write_model([(x, "f32", ["n", 2]) for x in xs], nodes, ys), "-o", "model.ll")
        functions = re.findall(r"^define .*?^}", Path("model.ll").read_text(), re.M | re.S)
        return max(text.count("\n") for text in functions)

    assert longest_function(4000) < 1.5 * longest_function(100)


@pytest.mark.parametrize(("rows", "columns"), [(5, 7), (3, 20_011)])
def test_a_chain_of_shuffles(tgcc, rows, columns):
    """An index passes through each, which multiplies it and names it twice."""
    x = expected = np.arange(rows * columns, dtype=np.float32)
    nodes = []
    for i in range(60):
        nodes += [
            node(f"rows{i}", "Reshape", f"v{i}", shape=[rows, columns]),
            node(f"columns{i}", "Transpose", f"rows{i}"),
            node(f"v{i + 1}", "Reshape", f"columns{i}", shape=[-1]),
        ]
        expected = expected.reshape(rows, columns).T.ravel()
    model = write_model([("v0", "f32", [x.size])], nodes, ["v60"])
    tgcc(model, "-o", "model.ll", "--cpu", "native", preexec_fn=limited)
    np.testing.assert_array_equal(run_model(tgcc, model, v0=x)["v60"], expected)


def test_very_many_symbols(tgcc):
    xs, ys = names("x", 70), names("y", 70)
    nodes = [node(y, "Neg", x) for x, y in zip(xs, ys, strict=True)]
    model = write_model([(x, "f32", [f"n_{x}"]) for x in xs], nodes, ys)
    inputs = {x: np.arange(i, dtype=np.float32) for i, x in enumerate(xs)}
    got = run_model(tgcc, model, **inputs)
    for x, y in zip(xs, ys, strict=True):
        np.testing.assert_array_equal(got[y], -inputs[x])


def test_very_many_steps(tgcc):
    """Their calls are compiled another way."""
    ys = names("y", 1100)
    nodes = [node(y, "Slice", "x", starts=[i], ends=[i + 2]) for i, y in enumerate(ys)]
    nodes += [node("pairs", "Concat", *ys, axis=0)]
    x = np.arange(1101, dtype=np.float32)
    got = run_model(tgcc, write_model([("x", "f32", [x.size])], nodes, ["pairs"]), x=x)
    np.testing.assert_array_equal(got["pairs"], np.repeat(x, 2)[1:-1])


def test_long_formulas_are_not_written_out_over_a_whole_tile(tgcc):
    ys = names("y", 100)
    nodes = [node(ys[0], "MatMul", "x", "w")]
    nodes += [node(y, "Sin", x) for x, y in pairwise(ys)]
    model = write_model([("x", "f32", [56, 64]), ("w", "f32", [64, 96])], nodes, ys[-1:])
    tgcc(model, "--cpu", "native", "-o", "model.o", preexec_fn=limited)
