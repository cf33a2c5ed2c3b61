"""Deep models whose symbolic extents must not grow from one layer to the next."""

import json
from pathlib import Path


def test_a_chain_of_crops(tgcc):
    depth = 40
    attrs = {"starts": [1], "ends": [-1]}
    graph = {
        "format_version": 1,
        "inputs": [{"name": "v0", "dtype": "f32", "shape": ["n"]}],
        "nodes": [
            {"name": f"v{i + 1}", "op": "Slice", "inputs": [f"v{i}"], "attrs": attrs}
            for i in range(depth)
        ],
        "outputs": [f"v{depth}"],
    }
    values = list(range(2 * depth + 3))
    Path("model.json").write_text(json.dumps(graph))
    Path("in.json").write_text(json.dumps({"v0": {"shape": [len(values)], "values": values}}))
    tgcc("run", "model.json", "--inputs", "in.json", "-o", "out.json", timeout=20)
    assert json.loads(Path("out.json").read_text())["outputs"][0]["values"] == values[depth:-depth]
