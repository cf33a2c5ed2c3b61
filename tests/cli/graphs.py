"""Short ways to write a JSON model, and to run one on NumPy arrays."""

import json
import shutil
from pathlib import Path

import numpy as np


def node(outputs, op, *inputs, **attrs):
    return {"op": op, "inputs": inputs, "outputs": outputs.split(), "attrs": attrs}


def write_model(inputs, nodes, outputs, **more):
    ports = [{"name": name, "dtype": dtype, "shape": shape} for name, dtype, shape in inputs]
    model = {"format_version": 1, "inputs": ports, "nodes": nodes, "outputs": outputs, **more}
    Path("model.json").write_text(json.dumps(model))
    return "model.json"


def run_model(tgcc, *arguments, **inputs):
    for name, x in inputs.items():
        np.save(f"{name}.npy", x)
    shutil.rmtree("out", ignore_errors=True)
    tgcc("run", *arguments, *(f"--input={name}={name}.npy" for name in inputs), "-o", "out")
    return {path.stem: np.load(path) for path in Path("out").iterdir()}
