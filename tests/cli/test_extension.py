"""Custom operators and cached values in JSON models."""

import json
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = """
#include "net.h"

int running_sum(void *const *tensors, const int64_t *const *shapes)
{
    float *x = (float *)tensors[0];
    for (int64_t i = 1; i < shapes[0][0]; i++)
        x[i] += x[i - 1];
    return x[0] < 0;
}

int main(void)
{
    static unsigned char buffer[NET_INIT_SIZE] __attribute__((aligned(NET_INIT_ALIGNMENT)));
    tg_context *context;
    float x[] = {1, 2, 3}, y[3];
    net_dims three = {3}, one = {1};
    if (net_init(buffer, sizeof buffer, &context) || net_run(context, &three, x, y))
        return 1;
    if (y[0] != 2 || y[1] != 6 || y[2] != 12 || net_run(context, &one, &x[2], y) || y[0] != 6)
        return 2;
    x[0] = -1;
    return net_run(context, &three, x, y) == TG_ERROR_CUSTOM ? 0 : 3;
}
"""


def write_model(last):
    model = {
        "format_version": 1,
        "inputs": [{"name": "x", "dtype": "f32", "shape": ["n"]}],
        "nodes": [{"name": "twice", "op": "Add", "inputs": ["x", "x"]}, {"name": "y", **last}],
        "outputs": ["y"],
    }
    Path("net.json").write_text(json.dumps(model))
    Path("x.json").write_text(json.dumps({"x": {"shape": [2], "values": [1, 2]}}))
    return "net.json"


def custom(function):
    attrs = {"function": function, "signature": "update f32[n]"}
    return write_model({"op": "Custom", "inputs": ["twice"], "attrs": attrs})


@pytest.mark.parametrize("compiler", [["cc", "-std=c99"], ["c++", "-x", "c++"]])
def test_a_custom_function_links(tgcc, compiler):
    tgcc(custom("running_sum"), "-o", "net.o", "--dim", "n=1..8")
    Path("main.c").write_text(PROGRAM)
    strict = ["-Wall", "-Wmissing-declarations", "-Werror", "-I", ROOT / "include"]
    subprocess.run([*compiler, *strict, "main.c", "-x", "none", "net.o", "-o", "main"], check=True)
    subprocess.run(["./main"], check=True)


@pytest.mark.parametrize("command", [["run"], ["run", "--reference"], ["verify"], ["bench"]])
def test_commands_that_run_have_nothing_to_call(tgcc, command):
    error = tgcc(command[0], custom("abort"), *command[1:], "--inputs", "x.json", status=1)
    assert "node 'y' (Custom): there is no function 'abort'" in error


def test_a_function_is_shown_and_cannot_be_the_models_own(tgcc):
    assert "call net_run: reads y; writes y" in tgcc("inspect", custom("net_run"))
    tgcc("net.json", "-o", "net.dot")
    assert "call net_run" in Path("net.dot").read_text()
    assert "a function 'net_run' of its own" in tgcc("net.json", "-o", "net.o", status=1)


def test_a_cached_value_runs_and_verifies(tgcc, engine):
    model = write_model({"op": "Cached", "inputs": ["twice"]})
    tgcc("run", model, "--inputs", "x.json", "-o", "y.json", *engine)
    assert json.loads(Path("y.json").read_text())["outputs"][0]["values"] == [2, 4]
    tgcc("verify", model, "--dim", "n=5")
    assert "fix it with --dim" in tgcc(model, "-o", "net.o", status=1)
