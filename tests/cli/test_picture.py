"""-o graph.dot and graph.svg."""

import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

MODELS = Path(__file__).resolve().parents[1] / "link" / "models"
SVG = "{http://www.w3.org/2000/svg}"


def drawing(tgcc, model, *flags):
    """The texts of each box, by its name, and the arrows that can be seen, as (from, to, style)."""
    tgcc(model, "-o", "graph.svg", *flags)
    boxes, arrows = {}, []
    for group in ElementTree.parse("graph.svg").iter(f"{SVG}g"):
        title = group.findtext(f"{SVG}title")
        if group.get("class") == "node":
            boxes[title] = [text.text.strip() for text in group.iter(f"{SVG}text")]
        elif group.get("class") == "edge" and (path := group.find(f"{SVG}path")) is not None:
            arrows.append((*title.split("->"), path.get("stroke-dasharray")))
    return boxes, arrows


def box_with(boxes, text):
    (name,) = (name for name, texts in boxes.items() if text in texts)
    return name


def test_fused_nodes_share_a_box(tgcc, net):
    boxes, arrows = drawing(tgcc, net)
    kernel = box_with(boxes, "MatMul")
    assert boxes[kernel][-6:] == ["MatMul", "h", "f32[batch, 4]", "Relu", "y", "f32[batch, 4]"]
    assert sorted(arrows) == [
        (box_with(boxes, "input"), kernel, None),
        (kernel, box_with(boxes, "output"), None),
    ]
    assert sorted(os.listdir()) == ["graph.svg", "net.json"]


def test_a_loop_holds_its_branch_and_hands_values_back(tgcc):
    boxes, arrows = drawing(tgcc, MODELS / "collatz.json")
    dashed = {(b, a) for a, b, style in arrows if style == "5,2"}  # they point backwards
    assert (box_with(boxes, "half"), box_with(boxes, "rest")) in dashed
    assert (box_with(boxes, "up"), box_with(boxes, "rest")) in dashed
    assert (box_with(boxes, "again"), box_with(boxes, "while")) in dashed
    assert (box_with(boxes, "even"), box_with(boxes, "if"), None) in arrows
    tgcc(MODELS / "collatz.json", "-o", "graph.dot")
    assert re.findall(r'label="(\w+)"', Path("graph.dot").read_text()) == ["loop", "then", "else"]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("a \"b\" 'c'", None),
        ("</font><b>x</b>>] b9 [label=<", None),
        (r"\N \G \n \\ end" + "\\", None),
        ("&lt; &amp; & &#60;", None),
        ("größe 温度", None),
        ("a\nb\x1b\x7f\uffff", r"a\x0ab\x1b\x7f\xef\xbf\xbf"),
        ("x" * 100 + "é" * 56, "..." + "é" * 56),
    ],
)
def test_names_stay_text(tgcc, name, shown):
    model = {
        "format_version": 1,
        "inputs": [{"name": "x", "dtype": "f32", "shape": [2]}],
        "nodes": [{"name": name, "op": "Exp", "inputs": ["x"]}],
        "outputs": [name],
    }
    Path("model.json").write_text(json.dumps(model))
    boxes, _ = drawing(tgcc, "model.json")
    assert [(shown or name) in texts for texts in boxes.values()] == [False, True, True]


def test_only_svg_needs_graphviz(tgcc, net, folder):
    Path("scratch").mkdir()
    bare = {**os.environ, "PATH": str(folder), "TMPDIR": "scratch"}
    assert "install Graphviz" in tgcc(net, "-o", "graph.svg", status=1, env=bare)
    tgcc(net, "-o", "$(graph) -x.dot", env=bare)
    assert sorted(os.listdir()) == ["$(graph) -x.dot", "net.json", "scratch"]
    assert not os.listdir("scratch")
    assert "no symbols" in tgcc(net, "-o", "graph.dot", "--name", "net", status=2)
