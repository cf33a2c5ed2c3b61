"""Each subcommand and flag, on models small enough to work out with NumPy."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from graphs import write_model

ROOT = Path(__file__).resolve().parents[2]
W = np.arange(16, dtype=np.float32).reshape(4, 4) / 4 - 2


@pytest.mark.parametrize("batch", [0, 1, 37])
def test_run_takes_free_dimensions_from_the_inputs(tgcc, net, engine, batch):
    x = np.arange(batch * 4, dtype=np.float32).reshape(batch, 4) % 7 - 3
    np.save("x.npy", x)
    tgcc("run", net, "--input", "x=x.npy", "--threads", 2, "-o", "out", *engine)
    np.testing.assert_array_equal(np.load("out/y.npy"), np.maximum(x @ W, 0), strict=True)


def test_run_prints_a_summary(tgcc, net):
    np.save("x.npy", -np.eye(1, 4))
    summary = tgcc("run", net, "--input", "x=x.npy", "--reference")
    assert summary == "y: f32[1, 4]\n  [2.0, 1.75, 1.5, 1.25]\n"


def test_run_binds_an_input_that_decides_a_shape(tgcc, engine):
    reshape = {"name": "y", "op": "Reshape", "inputs": ["x", "to"]}
    model = write_model([("x", "f32", [6]), ("to", "i64", [2])], [reshape], ["y"])
    np.save("x.npy", np.arange(6))
    np.save("to.npy", np.array([3, 2]))
    tgcc(
        "run",
        model,
        "--input",
        "x=x.npy",
        "--input",
        "to=to.npy",
        "-o",
        "y.npy",
        *engine,
    )
    np.testing.assert_array_equal(np.load("y.npy"), np.arange(6).reshape(3, 2))
    assert "--const" in tgcc("check", model, status=1)
    assert "f32[3, 2]" in tgcc("check", model, "--const", "to=to.npy")


def test_an_index_out_of_range_is_bad_data(tgcc, engine):
    gather = {"name": "y", "op": "Gather", "inputs": ["x", "i"]}
    model = write_model([("x", "f32", [2]), ("i", "i64", [1])], [gather], ["y"])
    data = {"x": {"shape": [2], "values": [1, 2]}, "i": {"shape": [1], "values": [2]}}
    Path("in.json").write_text(json.dumps(data))
    assert "range" in tgcc("run", model, "--inputs", "in.json", *engine, status=1)


def test_sizes_that_do_not_fit_together_are_bad_data(tgcc, engine):
    product = {"name": "y", "op": "MatMul", "inputs": ["a", "b"]}
    model = write_model([("a", "f32", [2, "k"]), ("b", "f32", ["l", 2])], [product], ["y"])
    np.save("a.npy", np.ones((2, 3)))
    np.save("b.npy", np.ones((4, 2)))
    message = tgcc("run", model, "--input", "a=a.npy", "--input", "b=b.npy", *engine, status=1)
    assert "'y'" in message


def test_output_names_stay_in_the_folder(tgcc):
    names = ["../up", "/root", "a%2Fb", "a/b"]
    nodes = [{"name": name, "op": "Identity", "inputs": ["x"]} for name in names]
    model = write_model([("x", "f32", [])], nodes, names)
    np.save("x.npy", 1.0)
    tgcc("run", model, "--input", "x=x.npy", "-o", "out", "--reference")
    written = {path.name for path in Path("out").iterdir()}
    assert written == {"..%2Fup.npy", "%2Froot.npy", "a%252Fb.npy", "a%2Fb.npy"}


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8"])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("axis_order", "CF")
def test_npy_as_numpy_writes_and_reads_it(tgcc, dtype, byte_order, axis_order):
    x = np.arange(24).reshape(2, 3, 4).astype(dtype)
    name = "bool" if dtype == "?" else f"{dtype[0]}{8 * x.itemsize}"
    model = write_model([("x", name, [2, 3, 4])], [], ["x"])
    np.save("x.npy", x.astype(byte_order + dtype, order=axis_order))
    tgcc("run", model, "--input", "x=x.npy", "-o", "Y.NPY", "--reference")
    np.testing.assert_array_equal(np.load("Y.NPY"), x, strict=True)


@pytest.mark.parametrize(
    ("extension", "start"),
    [
        ("o", b"\x7fELF"),
        ("OBJ", b"\x7fELF"),
        ("so", b"\x7fELF"),
        ("s", b"\t."),
        ("ll", b";"),
    ],
)
def test_products(tgcc, net, extension, start):
    tgcc(net, "-o", f"my-net.{extension}")
    product = Path(f"my-net.{extension}").read_bytes()
    assert product.startswith(start) and b"my_net_run" in product
    assert {path.name for path in Path().iterdir()} == {
        net.name,
        "my-net.h",
        f"my-net.{extension}",
    }


def test_a_shared_library_runs_from_c(tgcc, net, folder):
    tgcc("compile", net, "-o", "libnet.so", "--name", "net", "--dim", "batch=1")
    Path("app.c").write_text("""#include "libnet.h"
int main(void)
{
    float x[4] = {-1}, y[4];
    tg_context *context;
    return tg_context_create(&net_info, 1, &context) || net_run(context, x, y) || y[3] != 1.25f;
}
""")
    subprocess.run(["cc", "-I", ROOT / "include", "app.c", folder / "libnet.so"], check=True)
    subprocess.run(["./a.out"], check=True)


def test_the_same_flags_give_the_same_bytes(tgcc, net):
    for name in "ab":
        tgcc(net, "-o", f"{name}.o", "--name", "net")
    assert Path("a.o").read_bytes() == Path("b.o").read_bytes()


def test_a_written_model_keeps_dim_and_const(tgcc, net):
    tgcc(net, "-o", "fixed.json", "--dim", "batch=8")
    assert "y: f32[8, 4]" in tgcc("check", "fixed.json")
    np.save("x.npy", np.ones((3, 4)))
    tgcc(net, "-o", "bound.json", "--const", "x=x.npy")
    direct = tgcc("run", net, "--input", "x=x.npy", "--reference")
    assert tgcc("run", "bound.json", "--reference") == direct


def test_check(tgcc, net):
    assert tgcc("check", net, "--dim", "batch=1..9").splitlines() == [
        "input   x: f32[batch, 4]",
        "output  y: f32[batch, 4]",
        "dim     batch: 1..9",
        "ok: 2 nodes at opset 23",
    ]


def test_check_lists_what_a_call_checks(tgcc):
    add = {"name": "y", "op": "Add", "inputs": ["a", "b"]}
    model = write_model([("a", "f32", ["m"]), ("b", "f32", ["n"])], [add], ["y"])
    (guard,) = (line for line in tgcc("check", model).splitlines() if line.startswith("guard"))
    assert guard.startswith("guard   y: ") and guard.endswith("must be equal")
    assert "guard" not in tgcc("check", model, "--dim", "n=1")


def test_inspect(tgcc, net):
    plan = tgcc("inspect", net)
    assert "MatMul" in plan and "Relu" in plan
    passes = tgcc("inspect", net, "--after", "?", status=2).split("from ")[1].splitlines()[0]
    for name in passes.split(", "):
        assert "dot" in tgcc("inspect", net, "--after", name)


def test_verify_makes_up_inputs_from_the_seed(tgcc, net):
    first, again, other = (
        tgcc("verify", net, "--at", "batch=50", "--seed", seed) for seed in (1, 1, 2)
    )
    assert first.startswith("at batch=50\nok   y: f32[50, 4]")
    assert first == again != other


def test_verify_makes_up_valid_indices(tgcc):
    gather = {"name": "y", "op": "Gather", "inputs": ["x", "i"]}
    model = write_model([("x", "f32", [2]), ("i", "i64", [100])], [gather], ["y"])
    assert "error 0 " in tgcc("verify", model)


def test_bench_profiles_each_kernel(tgcc, net):
    report = tgcc("bench", net, "--at", "batch=64", "--runs", 7, "--threads", 2, "--profile")
    assert re.search(r"^median \S+ ms .* 7 runs", report, re.MULTILINE)
    assert "2 threads" in report and "batch=64" in report and "h (MatMul)" in report
    assert sum(map(float, re.findall(r"(\S+)%", report))) == pytest.approx(100, abs=0.5)


def test_the_manual_has_every_flag(tgcc):
    flags = set(re.findall(r"^  (--[a-z-]+)", tgcc("--help"), re.MULTILINE))
    assert flags == set(re.findall(r"`(--[a-z-]+)", (ROOT / "docs" / "cli.md").read_text()))
    assert re.fullmatch(r"tgcc \d+\.\d+\.\d+\n", tgcc("--version"))


def test_the_manuals_loop_and_function(tgcc, engine):
    manual = (ROOT / "docs" / "json.md").read_text()
    loop, functions = re.findall(r"```json\n(.*?)```", manual, re.DOTALL)[1:3]
    call = {"name": "z", "op": "Leak", "domain": "local", "inputs": ["y"]}
    path = Path(write_model([("n", "i64", []), ("x", "f32", [2])], [json.loads(loop), call], ["z"]))
    path.write_text(f"{path.read_text()[:-1]}, {functions}}}")
    np.save("n.npy", 3)
    np.save("x.npy", [1, -10])
    assert "[8.0, -8.0]" in tgcc("run", path, "--input", "n=n.npy", "--input", "x=x.npy", *engine)
