"""NAME_run with more tensors than it has named parameters for, under each calling convention."""

import json
from pathlib import Path

import pytest
from machines import MACHINES, TGCC, WINE, run

COUNT = 70  # Of inputs, and of outputs.
CONVENTIONS = ["x86-64-v2", "cortex-a53", "cortex-a7", "cortex-m4"]

PROGRAM = """#include "many.h"
static _Alignas(MANY_INIT_ALIGNMENT) char buffer[MANY_INIT_SIZE];
static int32_t x[COUNT][3], y[COUNT][3];
int main(void)
{
    tg_context *context;
    for (int i = 0; i < COUNT; i++)
        x[i][1] = i + 1;
    if (many_init(buffer, sizeof buffer, &context) || many_run(context, &(many_dims){2}, TENSORS))
        return 1;
    for (int i = 0; i < COUNT; i++)
        if (y[i][1] != -i - 1)
            return 2;
    return many_y69_count(&(many_dims){3}) == 3 ? 0 : 3;
}
"""


@pytest.mark.parametrize("name", [*CONVENTIONS, pytest.param("wine", marks=pytest.mark.slow)])
def test_very_many_arguments(runtimes, name):
    machine, numbers = MACHINES.get(name, WINE), range(COUNT)
    model = {
        "format_version": 1,
        "inputs": [{"name": f"x{i}", "dtype": "i32", "shape": ["n"]} for i in numbers],
        "nodes": [{"name": f"y{i}", "op": "Neg", "inputs": [f"x{i}"]} for i in numbers],
        "outputs": [f"y{i}" for i in numbers],
    }
    Path("many.json").write_text(json.dumps(model))
    run(TGCC, "many.json", "-o", "many.o", "--dim", "n=1..3", *machine.flags)
    tensors = ", ".join(f"{array}[{i}]" for array in "xy" for i in numbers)
    Path("main.c").write_text(PROGRAM.replace("TENSORS", tensors))
    machine.link(runtimes, f"-DCOUNT={COUNT}", "main.c", "many.o")
    done = machine.start()
    assert done.returncode == 0, done.stdout + done.stderr
