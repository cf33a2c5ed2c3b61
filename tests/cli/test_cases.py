"""The models of tests/cases give their right answers, as they are and after being written out."""

import json
from pathlib import Path

import numpy as np
import pytest

CASES = Path(__file__).resolve().parents[1] / "cases"
NAMES = sorted(path.name.split(".")[0] for path in CASES.glob("*.expected.json"))


def check(tgcc, model, name, flags):
    tgcc(
        "run",
        model,
        "--inputs",
        CASES / f"{name}.inputs.json",
        "-o",
        "out.json",
        *flags,
    )
    expected = json.loads((CASES / f"{name}.expected.json").read_text())
    outputs = json.loads(Path("out.json").read_text())["outputs"]
    for got, wanted in zip(outputs, expected["outputs"], strict=True):
        assert (got["name"], got["shape"]) == (wanted["name"], wanted["shape"])
        np.testing.assert_allclose(
            [float(value) for value in got["values"]],
            [float(value) for value in wanted["values"]],
            atol=expected["tolerance"]["abs"],
            rtol=expected["tolerance"]["rel"],
        )


def test_the_cases_are_found():
    assert len(NAMES) >= 10


@pytest.mark.parametrize("name", NAMES)
def test_case(tgcc, engine, name):
    check(tgcc, CASES / f"{name}.json", name, engine)


@pytest.mark.parametrize("name", NAMES)
def test_case_written_out(tgcc, name):
    tgcc(CASES / f"{name}.json", "-o", "copy.json")
    check(tgcc, "copy.json", name, ["--reference"])
