"""--state under each subcommand. tests/link has the calls that follow one another."""

import json
import re
from pathlib import Path

import pytest
from graphs import node, run_model, write_model

CACHED = ["--state", "present_*=past_*", "--dim", "past=0..40"]


def attention():
    """Two heads, as exporters write them: the keys are scaled after they are joined."""
    new, old = [2, "seq", 128], [2, "past", 128]
    nodes = [
        node("v", "Tanh", "x"),
        node("present_k", "Concat", "past_k", "x", axis=1),
        node("present_v", "Concat", "past_v", "v", axis=1),
        node("turned", "Transpose", "present_k", perm=[0, 2, 1]),
        node("keys", "Mul", "turned", B=0.25),
        node("scores", "MatMul", "x", "keys"),
        node("weights", "Softmax", "scores"),
        node("y", "MatMul", "weights", "present_v"),
    ]
    inputs = [("past_k", "f32", old), ("x", "f32", new), ("past_v", "f32", old)]
    return write_model(inputs, nodes, ["present_k", "y", "present_v"])


def window():
    """Keeps the last three."""
    nodes = [
        node("y", "Concat", "old", "x", axis=0),
        node("new", "Slice", "y", starts=[-3], ends=[99]),
    ]
    return write_model([("old", "i32", ["past"]), ("x", "i32", ["n"])], nodes, ["y", "new"])


@pytest.mark.parametrize(("past", "seq"), [(0, 19), (39, 1), (5, 0)])
def test_a_cache_verifies(tgcc, past, seq):
    report = tgcc("verify", attention(), *CACHED, f"--at=past={past}", f"--at=seq={seq}")
    assert f"present_v: f32[2, {past + seq}, 128]" in report


def test_a_cache_is_neither_copied_nor_rewritten(tgcc):
    plan = tgcc("inspect", attention(), *CACHED[:2], "--dim=past=0..1000", "--dim=seq=8")
    kernels = plan.split("\nstate:")[0].split("\nkernel ")[1:]
    writers = [kernel for kernel in kernels if re.search(r"writes[^;]* past_", kernel)]
    readers = [kernel for kernel in kernels if re.search(r"reads[^;]* past_", kernel)]
    assert writers and not any(re.search(r"\bpast\b", kernel) for kernel in writers)
    assert readers and all("(MatMul)" in kernel for kernel in readers)
    memory = re.findall(r"^(?:scratch|workspace): (\d+) bytes", plan, re.MULTILINE)
    assert sum(map(int, memory)) < 1000 * 128 * 4, "there is room for a copy of one head"


def test_bench_stays_at_one_length(tgcc):
    assert "past=39" in tgcc("bench", attention(), *CACHED, "--at=past=39", "--runs=3")
    full = tgcc("bench", attention(), *CACHED, "--at=past=40", status=1)
    assert "'past' would pass 40" in full


def test_check_lists_states(tgcc):
    report = tgcc("check", attention(), *CACHED)
    assert "state   past_k: f32[2, past, 128], then present_k: f32[2, seq + past, 128]" in report
    assert "dim     past: 0..40, kept by the context" in report
    assert report.count("input ") == report.count("output ") == 1


def test_run_starts_empty_or_as_given(tgcc, engine):
    flags = [window(), "--state", "new=old", "--dim", "past=0..3", *engine]
    first = run_model(tgcc, *flags, x=[1, 2])
    second = run_model(tgcc, *flags, x=[3, 4], old=first["new"])
    assert (list(second["y"]), list(second["new"])) == ([1, 2, 3, 4], [2, 3, 4])


def test_states_change_together(tgcc, engine):
    """Fibonacci numbers: each next value reads the other state, and there is no other output."""
    default = {"name": "b", "dtype": "i32", "shape": [], "values": [5]}
    nodes = [node("sum", "Add", "a", "b")]
    inputs = [("a", "i32", []), ("b", "i32", [])]
    model = write_model(inputs, nodes, ["sum", "b"], constants=[default])
    assert run_model(tgcc, model, "--state=sum=b", "--state=b=a", *engine, a=3) == {
        "sum": 8,
        "b": 5,
    }


def test_json_keeps_the_state(tgcc):
    tgcc(attention(), *CACHED[:2], "-o", "saved.json")
    saved = json.loads(Path("saved.json").read_text())
    assert saved["state"][1] == {"output": "present_v", "input": "past_v"}
    assert tgcc("check", "saved.json", *CACHED[2:]) == tgcc("check", "model.json", *CACHED)


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--state new", 2, "OUT=IN"),
        ("--state n*=old", 2, "one * on each side"),
        ("--state z*=o*", 1, "no such output"),
        ("--state now=old", 1, "no such output; did you mean 'new'?"),
        ("--state old=new", 1, "swap the two names"),
        ("--state ne*=ol*", 1, "input 'olw': the model has no such input"),
        ("--state new=old --state y=old", 1, "state already"),
        ("--state new=old", 1, "--dim past=0..N"),
        ("--state new=old --dim past=1..3", 1, "--dim past=0..N"),
        ("--state y=old --dim past=2 --dim n=1", 1, "state 'old' is i32[2], but output 'y'"),
        ("--state y=old --dim past=0..3 --dim n=0", 1, "'past' does not grow"),
    ],
)
def test_refusals(tgcc, flags, status, message):
    assert message in tgcc("check", window(), *flags.split(), status=status)


@pytest.mark.parametrize(("reader", "in_place"), [("next", True), ("old", False)])
def test_a_large_state_decays_in_place_unless_it_is_read_elsewhere(tgcc, reader, in_place):
    nodes = [
        node("faded", "Mul", "old", B=0.5),
        node("next", "Add", "faded", "x"),
        node("y", "Tanh", reader),
    ]
    model = write_model([("old", "f32", [9000]), ("x", "f32", [9000])], nodes, ["y", "next"])
    plan = tgcc("inspect", model, "--state", "next=old")
    assert ("workspace: 0 bytes" in plan) == in_place
    tgcc("verify", model, "--state", "next=old")
