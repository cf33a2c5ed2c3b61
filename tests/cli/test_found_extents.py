"""Extents that depend on the data, through compiled code and at sizes that fill vectors."""

import numpy as np
import pytest
from graphs import node, run_model, write_model
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("threshold", [-9, 0, 9])
def test_later_operators_work_on_the_extent(tgcc, random, threshold):
    """`early` is computed before the extent that decides where it lies in `joined` is found."""
    nodes = [
        node("early", "Exp", "x"),
        node("peak", "Gather", "x", axis=1, indices=0),
        node("mask", "Greater", "peak", B=threshold),
        node("rows", "Compress", "x", "mask", axis=0),
        node("joined", "Concat", "rows", "early", axis=0),
        node("turned", "Transpose", "rows"),
        node("gram", "MatMul", "rows", "turned"),
        node("total", "ReduceSum", "rows", axes=[0]),
        node("places", "NonZero", "gram"),
    ]
    model = write_model([("x", "f32", ["n", 20])], nodes, ["joined", "gram", "total", "places"])
    x = random.integers(-2, 3, (150, 20)).astype(np.float32)
    got, rows = run_model(tgcc, model, "--threads=2", x=x), x[x[:, 0] > threshold]
    assert_allclose(got["joined"], np.concatenate([rows, np.exp(x)]), rtol=1e-6)
    assert_array_equal(got["gram"], rows @ rows.T, strict=True)
    assert_array_equal(got["total"][0], rows.sum(0))
    assert_array_equal(got["places"], np.array(np.nonzero(rows @ rows.T)), strict=True)


@pytest.mark.parametrize("length", [0, 1, 32, 33, 5000])
def test_places_in_empty_full_and_mixed_words(tgcc, random, length):
    model = write_model([("x", "bool", ["n"])], [node("y", "NonZero", "x")], ["y"])
    density = np.resize(np.repeat([1, 0, 0.02, 0.5, 0.98, 0], 100), length)
    x = random.random(length) < density
    assert_array_equal(run_model(tgcc, model, x=x)["y"], np.array(np.nonzero(x)), strict=True)


def test_unique_rows(tgcc, random):
    nodes = [node("y first inverse counts", "Unique", "x", axis=0)]
    model = write_model([("x", "i16", ["n", "m"])], nodes, nodes[0]["outputs"])
    x = random.integers(-2, 2, (300, 3), dtype=np.int16)
    got = run_model(tgcc, model, x=x)
    for name, want in zip(nodes[0]["outputs"], np.unique(x, True, True, True, 0), strict=True):
        assert_array_equal(got[name].ravel(), want.ravel())


def suppress(boxes, scores, most, overlap, floor):
    kept = []
    for i in np.argsort(-scores, kind="stable"):
        low = np.maximum(boxes[kept, :2], boxes[i, :2])
        shared = (np.minimum(boxes[kept, 2:], boxes[i, 2:]) - low).clip(0).prod(1)
        areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
        clear = (shared / (areas[kept] + areas[i] - shared) <= overlap).all()
        if scores[i] > floor and len(kept) < most and clear:
            kept.append(i)
    return kept


@pytest.mark.parametrize(("most", "least_side"), [(37, 5), (3, 150)], ids=["apart", "crowded"])
def test_non_max_suppression(tgcc, random, most, least_side):
    names = ["boxes", "scores", "most", "overlap", "floor"]
    types = [("f32", [2, "n", 4]), ("f32", [2, 3, "n"]), ("i64", []), ("f32", []), ("f32", [])]
    inputs = [(name, *each) for name, each in zip(names, types, strict=True)]
    model = write_model(inputs, [node("y", "NonMaxSuppression", *names)], ["y"])
    low = random.integers(0, 60, (2, 90, 2))
    boxes = np.concatenate([low, low + random.integers(least_side, least_side + 25, low.shape)], 2)
    scores = random.integers(0, 40, (2, 3, 90))
    got = run_model(tgcc, model, boxes=boxes, scores=scores, most=most, overlap=0.25, floor=9)
    kept = {(b, c): suppress(boxes[b], scores[b, c], most, 0.25, 9) for b, c in np.ndindex(2, 3)}
    assert_array_equal(got["y"], [(*group, i) for group, places in kept.items() for i in places])


@pytest.mark.parametrize(("flag", "want"), [(True, [2, 7]), (False, [7, 2, 7, 7, 2, 7])])
def test_a_branch_finds_an_extent(tgcc, engine, flag, want):
    finds = {"nodes": [node("a", "Unique", "x")], "outputs": ["a"]}
    doubles = {"nodes": [node("b", "Concat", "x", "x", axis=0)], "outputs": ["b"]}
    nodes = [node("y", "If", "flag", then_branch=finds, else_branch=doubles)]
    model = write_model([("flag", "bool", []), ("x", "i32", ["n"])], nodes, ["y"])
    assert list(run_model(tgcc, model, *engine, flag=flag, x=[7, 2, 7])["y"]) == want


def test_a_loop_stops_early(tgcc):
    nodes = [node("twice", "Add", "v", "v"), node("more", "Less", "twice", B=100)]
    body = {"inputs": ["i", "go", "v"], "nodes": nodes, "outputs": ["more", "twice", "v"]}
    loop = node("last y", "Loop", "", "start", "x", M=50, body=body)
    model = write_model([("start", "bool", []), ("x", "i32", [])], [loop], ["y"])
    assert list(run_model(tgcc, model, start=True, x=9)["y"]) == [9, 18, 36, 72]
    assert "last_trips: 0..50, found in the data" in tgcc("check", model)


def test_a_guard_waits_for_its_extent(tgcc, engine):
    nodes = [node("a", "Unique", "x"), node("y", "Add", "a", "z")]
    model = write_model([("x", "i32", [3]), ("z", "i32", [2])], nodes, ["y"])
    assert list(run_model(tgcc, model, *engine, x=[4, 1, 4], z=[10, 20])["y"]) == [11, 24]
    np.save("x.npy", [1, 2, 3])
    inputs = ["--input=x=x.npy", "--input=z=z.npy"]
    assert "node 'y'" in tgcc("run", model, *inputs, *engine, status=1)


def test_an_extent_that_reaches_no_output_is_no_argument(tgcc, folder):
    nodes = [node("a", "Unique", "x"), node("y", "ReduceSum", "a")]
    tgcc(write_model([("x", "i32", [30])], nodes, ["y"]), "-o", "net.o")
    header = (folder / "net.h").read_text()
    assert "net_dims" not in header and "#define NET_INIT_SIZE" in header
    tgcc("verify", "model.json")
