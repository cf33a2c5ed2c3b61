#!/usr/bin/env python3
"""Plants one fault at a time in a copy of the source, and sees if CI's random tests catch it.

scripts/plant_faults.py [--only NUMBER ..] [-- CMAKE_ARGUMENT ..]
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
COPY = ROOT / "build-faults"
PROGRAMS = [
    "differential_model_test",
    "codegen_product_test",
    "codegen_network_test",
    "codegen_random_test",
]


class Fault(NamedTuple):
    effect: str
    file: str
    right: str
    wrong: str


FAULTS = [
    Fault(
        "A buffer that a loop reads only in an else branch dies after one trip",
        "passes/memory.c",
        "for (int i = 0; i < COUNT_OF(step->blocks); i++)",
        "for (int i = 0; i < 1; i++)",
    ),
    Fault(
        "A halo's start is not scaled by the stride that follows it",
        "passes/pipeline.c",
        "to->lo = stride->constant * from->lo + rest->lo;",
        "to->lo = from->lo + rest->lo;",
    ),
    Fault(
        "An exact sum of a few -0 is -0",
        "passes/exact.c",
        "ir_binary(b, combine, partial[0], identity)",
        "partial[0]",
    ),
    Fault(
        "A zero point of grouped filters is taken out over all the groups",
        "passes/words.c",
        "if (!symmetric && is_grouped(c))",
        "if (false)",
    ),
    Fault(
        "A scatter updates a state in place while one more node reads it",
        "passes/state.c",
        "== now && references[now->id] == 1 ?",
        "== now && references[now->id] <= 2 ?",
    ),
    Fault(
        "A batch of 0 takes the code for a batch of 1",
        "passes/lower.c",
        "dim_max(excess, dim_muli(excess, -1))",
        "dim_max(excess, dim_const(cx, 0))",
    ),
    Fault(
        "Codes with 17 values are packed in 4 bits",
        "passes/codes.c",
        "most - least < 16",
        "most - least <= 16",
    ),
    Fault(
        "The maximum of a constant 0 and -0 is the second",
        "codegen/ll_arith.c",
        "beats == LLVMRealOGT ? LLVMRealOGE : LLVMRealOLE",
        "beats == LLVMRealOGT ? LLVMRealOGT : LLVMRealOLE",
    ),
    Fault(
        "A strided load reads the gap after its last element",
        "codegen/access.c",
        "span = (e->lanes - 1) * step + 1",
        "span = (e->lanes - 1) * step + (a.stride > 0 ? step : 1)",
    ),
    Fault(
        "A sort of 64-bit keys puts the later of two equal ones first",
        "codegen/sort.c",
        "IR_LT, IR_I64, x.word[1], y.word[1]",
        "IR_LT, IR_I64, y.word[1], x.word[1]",
    ),
    Fault(
        "A custom call gets padded rows in the code for a batch of 1",
        "passes/fuse_places.c",
        "home->array->pinned = home->array->layout.dense = true;",
        "home->array->pinned = true;",
    ),
]


def copy_source(cmake_arguments: list[str]) -> None:
    listed = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True)
    for name in listed.splitlines():
        source, copy = ROOT / name, COPY / name
        if not copy.exists() or copy.read_bytes() != source.read_bytes():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, copy)
    configure = ["cmake", "-G", "Ninja", "-B", "build", *cmake_arguments]
    subprocess.run(configure, cwd=COPY, check=True, stdout=subprocess.DEVNULL)


def first_failure(program: str) -> str | None:
    build = ["cmake", "--build", "build", "--target", program]
    subprocess.run(build, cwd=COPY, check=True, stdout=subprocess.DEVNULL)
    running = ""
    with subprocess.Popen(
        [COPY / "build" / "tests" / program],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as test:
        for line in test.stdout or []:
            running = line.split()[-1] if line.startswith("[ RUN") else running
            if " fails on " in line:
                test.kill()
                return f"{program}, {running}: {line.strip()}"
    return None


def any_failure() -> str | None:
    return next(filter(None, map(first_failure, PROGRAMS)), None)


def catcher(fault: Fault) -> str | None:
    path = COPY / fault.file
    text = path.read_text()
    if text.count(fault.right) != 1:
        sys.exit(f"{fault.file} has changed; it must hold this once: {fault.right}")
    try:
        path.write_text(text.replace(fault.right, fault.wrong))
        return any_failure()
    finally:
        path.write_text(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=int, nargs="+", default=range(1, len(FAULTS) + 1))
    parser.add_argument("cmake_arguments", nargs="*")
    options = parser.parse_args()
    copy_source(options.cmake_arguments)
    missed = 0
    for number in options.only:
        fault = FAULTS[number - 1]
        found = catcher(fault)
        print(f"{number:2} {fault.effect}\n   {found or 'MISSED'}", flush=True)
        missed += not found
    if failure := any_failure():
        sys.exit(f"That proves nothing, since a test fails with no fault planted: {failure}")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
