"""Holds the compiled elementary functions to the f32 bounds in docs/numerics.md."""

import platform
import re

import pytest
from graphs import node, write_model
from rig import CC, FULL, HERE, ROOT, TGCC, run

BLOCK = 1024
STEP = 1 if FULL else 2039
# Whole and not, odd and even; and bases so near 1 that exponents up to 2^30 leave a finite result.
EXPONENTS = "2 3 -1 -2 0.5 -0.5 0.3333333 2.5 -1.7 17 -37.3 0.001 1e6"
BASES = "2 10 0.5 0.9 2.7182817 1.0000001 0.99999994 -3 -1.0000001 1e-42 3e38"

# The name in the docs, the node, its value in f64, and what y takes turns being.
SWEEPS = [
    ("exp", "Exp x", "exp(x)", "0"),
    ("expm1", "Expm1 x", "expm1(x)", "0"),
    ("log", "Log x", "log(x)", "0"),
    ("log1p", "Log1p x", "log1p(x)", "0"),
    ("logistic", "Sigmoid x", "1 / (1 + exp(-x))", "0"),
    ("tanh", "Tanh x", "tanh(x)", "0"),
    ("erf", "Erf x", "erf(x)", "0"),
    ("atan", "Atan x", "atan(x)", "0"),
    ("sin", "Sin x", "sin(x)", "0"),
    ("cos", "Cos x", "cos(x)", "0"),
    ("pow", "Pow x y", "pow(x, y)", EXPONENTS),
    ("pow", "Pow y x", "pow(y, x)", BASES),
]
WITHIN_ONE = {"logistic", "tanh", "erf", "sin", "cos"}

VECTORIZE = ["-O3", "-march=native", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off"]
LIBM = ["-lm"]
if platform.machine() == "x86_64":
    VECTORIZE.append("-mprefer-vector-width=512")
    LIBM.insert(0, "-lsleefgnuabi")


def documented_bound(function):
    text = (ROOT / "docs" / "numerics.md").read_text().partition("## Elementary functions")[2]
    return float(re.search(rf"^\|[^|]*`{function}`[^|]*\| ([\d.]+) \|", text, re.MULTILINE)[1])


@pytest.mark.parametrize(
    ("function", "call", "reference", "ys"), SWEEPS, ids=[s[1] for s in SWEEPS]
)
def test_every_float(runtime, function, call, reference, ys):
    inputs = [(name, "f32", [BLOCK]) for name in "xy"]
    run(TGCC, write_model(inputs, [node("z", *call.split())], ["z"]), "-o", "model.o")
    sources = [HERE / "every_float.c", "model.o", *runtime]
    run(*CC, *VECTORIZE, f"-DBLOCK={BLOCK}", f"-DREFERENCE={reference}", *sources, *LIBM)
    lines = run("./a.out", str(STEP), *ys.split()).splitlines()
    print("", *(f"{call:9} {line}" for line in lines), sep="\n")
    assert lines
    for _, error, largest, *_ in map(str.split, lines):
        assert 0 < float(error) <= documented_bound(function)
        assert float(largest) <= 1 or function not in WITHIN_ONE
