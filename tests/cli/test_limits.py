"""Small files that ask for a great deal, and large ones past a limit; see docs/limits.md.

Every command runs under limits on memory and CPU time, at which the kernel ends it.
"""

import json
import os
import resource
from pathlib import Path

import numpy as np
import pytest
from graphs import node, write_model

BINARY = Path(os.environ.get("TGCC", Path(__file__).parents[2] / "build" / "tgcc"))
MEMORY = 4 << 30
# A sanitizer reserves terabytes, and is many times slower.
pytestmark = pytest.mark.skipif(b"__asan_init" in BINARY.read_bytes(), reason="sanitized")

X = [("x", "f32", [4])]
COMPILE = ["-o", "model.o", "--cpu", "native"]
MODES = [
    [],
    ["--weights", "int4"],
    ["--weights", "f16"],
    ["--precision", "reduced"],
    ["--precision", "exact"],
]


def within(seconds):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    return {"preexec_fn": limit}


def chain(count, step, start="x", end="y"):
    """step(result, operand) gives the nodes of one link."""
    names = [start, *(f"{start}{i}" for i in range(count - 1)), end]
    return [n for a, b in zip(names, names[1:], strict=False) for n in step(b, a)]


def sine(y, x):
    return [node(y, "Sin", x)]


def norm_and_gelu(y, x):
    return [node(f"{y}.norm", "LayerNormalization", x, x), node(y, "Gelu", f"{y}.norm")]


def filled(name, *shape):
    return node(name, "ConstantOfShape", input=shape, value=0.5)


def ramp(name, *shape):
    """Unlike a filled tensor, it has no view that stands for it."""
    return [
        node(f"{name}.flat", "Range", start=0.0, limit=float(np.prod(shape)), delta=1.0),
        node(name, "Reshape", f"{name}.flat", shape=shape),
    ]


def doubling_functions(leaf, depth=30, start=None):
    def function(name, nodes):
        return {"name": name, "inputs": ["x"], "nodes": nodes, "outputs": ["y"]}

    functions = [function("F0", leaf)]
    for i in range(depth):
        functions.append(function(f"F{i + 1}", chain(2, lambda y, x, i=i: [node(y, f"F{i}", x)])))
    nodes = [*(start or [node("first", "Identity", "x")]), node("y", f"F{depth}", "first")]
    return write_model(X, nodes, ["y"], functions=functions)


def unrolled(body, carried="s", result="t"):
    graph = {"inputs": ["i", "go", "s"], "nodes": body, "outputs": ["go", "t"]}
    return node(result, "Loop", "trips", "", carried, body=graph)


def unrolled_model(body):
    nodes = [
        node("trips", "Constant", value_int=4000),
        node("first", "SequenceConstruct", "x"),
        unrolled(body, "first", "last"),
        node("y", "SequenceAt", "last", position=0),
    ]
    return write_model(X, nodes, ["y"])


def nested(depth, wrap):
    nodes = [node("y", "Neg", "x")]
    for _ in range(depth):
        nodes = [wrap(nodes)]
    return write_model(X, nodes, ["y"])


def insert_and_erase(y, x):
    return [node(f"{y}.more", "SequenceInsert", x, "x"), node(y, "SequenceErase", f"{y}.more")]


def scan_output_loop(nodes):
    """Its body is expanded twice: once to learn the type of what it emits."""
    emit = [*nodes, node("total", "ReduceSum", "y", keepdims=0)]
    body = {"inputs": ["i", "go"], "nodes": emit, "outputs": ["go", "total"]}
    return node("y", "Loop", M=2, body=body)


def derivatives():
    def step(y, x):
        return [node(f"{y}.sum", "ReduceSum", x, keepdims=0), node(y, "Grad", f"{y}.sum", "x")]

    first = [node("t", "Tanh", "x"), node("e", "Erf", "t"), node("f", "Softmax", "e")]
    return write_model(X, first + [node("g", "Mul", "f", "t")] + chain(40, step, "g"), ["y"])


def shape_from(nodes):
    """The nodes give c, whose sum decides a shape."""
    rest = [
        node("sum", "ReduceSum", "c"),
        node("one", "Reshape", "sum", shape=[1]),
        node("size", "Cast", "one", to="i64"),
        node("y", "Reshape", "x", "size"),
    ]
    return write_model(X, nodes + rest, ["y"])


def symbolic(count, step):
    return write_model([("x", "f32", ["n"])], chain(count, step), ["y"])


def halves_and_thirds(y, x):
    parts = [node(f"{y}.{k}", "Slice", x, starts=[0], ends=[2**62], steps=[k]) for k in (2, 3)]
    return [*parts, node(y, "Concat", f"{y}.2", f"{y}.3", axis=0)]


def grow_and_halve(y, x):
    return [
        node(f"{y}.thrice", "Concat", x, x, x, axis=0),
        node(y, "Slice", f"{y}.thrice", starts=[0], ends=[2**62], steps=[4]),
    ]


def squares(y, x):
    return [
        node(f"{y}.more", "Pad", x, pads=[0, 1]),
        node(f"{y}.outer", "Einsum", x, f"{y}.more", equation="i,j->ij"),
        node(y, "Reshape", f"{y}.outer", shape=[-1]),
    ]


def file_of(name, data, size=None):
    with open(name, "wb") as file:
        file.write(data)
        file.truncate(size)
    return name


def field(number, contents):
    size, head = len(contents), [number << 3 | 2]
    while size >= 128:
        head.append(size % 128 + 128)
        size //= 128
    return bytes([*head, size]) + contents


def onnx_file(graph):
    return file_of("model.onnx", b"\x08\x08" + field(8, b"\x10\x15") + field(7, graph))


def nested_onnx(depth):
    graph = b""
    for _ in range(depth):
        graph = field(1, field(4, b"If") + field(5, field(6, graph) + b"\xa0\x01\x05"))
    return onnx_file(graph)


def overlapping_weights():
    entry = {"dtype": "U8", "shape": [1000], "data_offsets": [0, 1000]}
    header = json.dumps({f"w{i}": entry for i in range(9)}).encode()
    file_of("w.safetensors", len(header).to_bytes(8, "little") + header + bytes(1000))
    return write_model(X, [], ["x"], weights="w.safetensors")


def overlapping_external_data():
    def tensor(offset):
        entries = {b"location": b"w.bin", b"offset": b"%d" % offset}
        where = b"".join(field(13, field(1, k) + field(2, v)) for k, v in entries.items())
        return field(5, b"\x08\x40\x10\x02\x70\x01" + field(8, b"w%d" % offset) + where)

    file_of("w.bin", bytes(100))
    return onnx_file(tensor(0) + tensor(1))


def one(*nodes, inputs=X):
    return lambda: write_model(inputs, list(nodes), ["y"])


EXPANDS = "expands past the limit"
COSTLY = "computing it takes too long"
LONG = "n" * 100_000

REFUSED = {
    "a large JSON file": (lambda: file_of("model.json", b"{   ", 1 << 29), "limited to 256 MiB"),
    "many JSON values": (lambda: file_of("model.json", b"[" + b"0," * 2**24), "16777216 values"),
    "a large ONNX file": (lambda: file_of("model.onnx", b"\x08\x08", 1 << 31), "limited to 2 GiB"),
    "deep JSON": (lambda: file_of("model.json", b"[" * 100_000), "nested more than 1000"),
    "deep graphs": (lambda: nested(33, scan_output_loop), "nested more than 32"),
    "deep ONNX graphs": (lambda: nested_onnx(1000), "nested more than 32"),
    "deep functions": (lambda: doubling_functions([node("y", "Neg", "x")], 99), "more than 32"),
    "many nodes": (lambda: onnx_file(field(1, b"") * (2**20 + 1)), "limited to 1048576 nodes"),
    "many attributes": (
        one(node("y", "Neg", "x", **{f"a{i}": 0 for i in range(50_000)})),
        "limited to 256 attributes",
    ),
    "many problems": (
        one(*(node(f"y{i}", f"Op{i}", f"z{i}") for i in range(20_000))),
        "there may be more problems",
    ),
    "a message merged over and over": (
        lambda: onnx_file(field(11, field(2, field(1, field(2, field(1, b"")))) * 100_000)),
        "damaged",
    ),
    "overlapping weights": (overlapping_weights, "overlap"),
    "overlapping external data": (overlapping_external_data, "overlaps"),
    "many dimensions": (
        one(*sine("y", "x0"), inputs=[(f"x{i}", "f32", [None] * 8) for i in range(200)]),
        "1024 symbolic dimensions",
    ),
    "many dimensions found in the data": (
        one(
            *(node(f"y{i or ''}", "NonZero", f"x{i}") for i in range(1100)),
            inputs=[(f"x{i}", "f32", [4]) for i in range(1100)],
        ),
        "1024 symbolic dimensions",
    ),
    "a high rank": (one(node("y", "Reshape", "x", shape=[1] * 12 + [4])), "12"),
    "a huge input": (one(node("y", "Neg", "x"), inputs=[("x", "f32", [2**20] * 3)]), "1024 GiB"),
    "a huge constant": (one(filled("y", 2**62, 2**62)), "1024 GiB"),
    "a huge range": (one(node("y", "Range", start=0, limit=2**62, delta=1)), "1024 GiB"),
    "a doubling concat": (
        one(*chain(60, lambda y, x: [node(y, "Concat", x, x, axis=0)])),
        "1024 GiB",
    ),
    "a huge FFT": (one(node("y", "RFFT", "x", n=2**30)), "to 16777216"),
    "a huge FFT of a prime length": (one(node("y", "FFT", "x", n=2**24 - 3)), "tables"),
    "many long FFTs": (
        one(*(node(f"y{i or ''}", "FFT", "x", n=2**16 * (i + 9)) for i in range(50))),
        "tables",
    ),
    "a long sequence": (one(filled("c", 2**30), node("y", "SplitToSequence", "c")), "4096"),
    "doubling functions": (lambda: doubling_functions([node("y", "Gelu", "x")]), EXPANDS),
    "doubling functions that make nothing": (
        lambda: doubling_functions([node("y", "Identity", "x")]),
        EXPANDS,
    ),
    "doubling functions with long names": (
        lambda: doubling_functions([node(LONG, "Neg", "x"), node("y", "Sin", LONG)]),
        EXPANDS,
    ),
    "doubling functions that fold": (
        lambda: doubling_functions(
            [
                node("c", "Range", start=0.0, limit=1024.0, delta=1.0),
                node("d", "Add", "c", "x"),
                node("y", "Sin", "d"),
            ],
            start=[node("first", "Constant", value_float=1.0)],
        ),
        EXPANDS,
    ),
    "doubling bodies": (lambda: nested(30, scan_output_loop), EXPANDS),
    "doubling derivatives": (derivatives, EXPANDS),
    "Jacobians of Jacobians": (
        one(*sine("z", "x"), *chain(10, lambda y, x: [node(y, "Jacobian", x, "x")], "z")),
        EXPANDS,
    ),
    "unrolling within unrolling": (
        lambda: unrolled_model([unrolled([unrolled([node("t", "Identity", "s")])])]),
        EXPANDS,
    ),
    "unrolled copies of a sequence": (
        lambda: unrolled_model(
            [node("u", "SequenceInsert", "s", "x"), *chain(20, insert_and_erase, "u", "t")]
        ),
        EXPANDS,
    ),
    "a shape from a huge sum": (lambda: shape_from(ramp("c", 2**27)), COSTLY),
    "a shape from a huge product": (
        lambda: shape_from([*ramp("a", 1500, 1500), node("c", "MatMul", "a", "a")]),
        COSTLY,
    ),
    "a shape from many sines": (
        lambda: shape_from(ramp("a", 50_000) + chain(999, sine, "a", "c")),
        COSTLY,
    ),
    "a branching extent": (lambda: symbolic(2000, halves_and_thirds), "too deeply nested"),
    "a deep extent": (lambda: symbolic(2000, grow_and_halve), "too deeply nested"),
    "a squared extent": (lambda: symbolic(60, squares), "too large"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_takes_under_a_second(tgcc, case):
    make, words = REFUSED[case]
    assert words in tgcc("check", make(), status=1, **within(1))


def product(weights, size):
    """A row of x's sum, times the matrix w."""
    row = [node("sum", "ReduceSum", "x"), node("row", "Expand", "sum", shape=[1, size])]
    return one(*weights, *row, node("y", "MatMul", "row", "w"))


def convolution(weights, channels):
    image = [
        node("sum", "ReduceSum", "x"),
        node("image", "Expand", "sum", shape=[1, channels, 34, 34]),
    ]
    return one(*weights, *image, node("y", "Conv", "image", "w"))


def summed(name):
    return [node(f"{name}.sum", "ReduceSum", name), node("y", "Add", "x", f"{name}.sum")]


def quantized(size):
    codes = [*ramp("real", size, size), node("codes", "Cast", "real", to="i8")]
    return [*codes, node("w", "DequantizeLinear", "codes", x_scale=0.5)]


def in_a_branch(nodes):
    def branch(body):
        return {"nodes": body, "outputs": ["y"]}

    test = [node("most", "ReduceMax", "x", keepdims=0), node("go", "Cast", "most", to="bool")]
    sides = {"then_branch": branch(summed("c")), "else_branch": branch([node("y", "Neg", "x")])}
    return one(*nodes, *test, node("y", "If", "go", **sides))


# Each is a sound model, whose constants would take far more than the memory or the time allowed.
DEFERRED = {
    "a constant output": one(filled("y", 2**17, 2**17)),
    "a computed output": one(*ramp("y", 2**17, 2**17)),
    "a sum": one(*ramp("c", 2**34), *summed("c")),
    "a sum in a branch": in_a_branch(ramp("c", 2**34)),
    "filled weights": product([filled("w", 2**17, 2**17)], 2**17),
    "computed weights": product(ramp("w", 2**17, 2**17), 2**17),
    "weights of a GiB": product(ramp("w", 2**14, 2**14), 2**14),
    "quantized weights": product(quantized(2**17), 2**17),
    "padded weights": product(
        [node("seed", "Constant", value_floats=[1.0]), node("one", "Reshape", "seed", shape=[1, 1])]
        + [node("w", "Pad", "one", pads=[0, 0, 2**17 - 1, 2**17 - 1])],
        2**17,
    ),
    "tiled weights": product(
        [*ramp("tile", 8, 8), node("w", "Tile", "tile", repeats=[2**14] * 2)], 2**17
    ),
    "filled filters": convolution([filled("w", 2**15, 2**15, 3, 3)], 2**15),
    "computed filters": convolution(ramp("w", 2**15, 2**15, 3, 3), 2**15),
    "a product of constants": one(
        *ramp("a", 4000, 4000), node("c", "MatMul", "a", "a"), *summed("c")
    ),
    "a sort": one(*ramp("a", 2**26), node("c i", "TopK", "a", k=2**25), *summed("c")),
    "a transform": one(
        *ramp("a", 2**20), node("z", "RFFT", "a"), node("c", "Abs", "z"), *summed("c")
    ),
    "a long loop": one(
        node(
            "y",
            "Loop",
            "",
            "",
            "x",
            M=2**62,
            body={"inputs": ["i", "go", "s"], "nodes": sine("t", "s"), "outputs": ["go", "t"]},
        )
    ),
}


@pytest.mark.parametrize("case", DEFERRED)
def test_a_huge_constant_is_left_to_run_time(tgcc, case):
    """Only the weights of products depend on the mode."""
    model = DEFERRED[case]()
    for mode in MODES if "weights" in case or "filters" in case else MODES[:1]:
        tgcc(model, *COMPILE, *mode, **within(3))
        assert Path("model.o").stat().st_size < 1 << 26


@pytest.mark.parametrize(
    "case", ["a huge constant", "doubling functions", "a shape from many sines", "a deep extent"]
)
def test_every_command_refuses(tgcc, case):
    make, words = REFUSED[case]
    model = make()
    for command in (COMPILE, ["-o", "out.json"], ["inspect"], ["verify"], ["bench"], ["run"]):
        assert words in tgcc(*command, model, status=1, **within(1))


@pytest.mark.parametrize("case", ["doubling bodies", "a shape from many sines"])
def test_run_refuses_as_soon_with_inputs(tgcc, case):
    make, words = REFUSED[case]
    np.save("x.npy", np.ones(4, np.float32))
    assert words in tgcc("run", make(), "--input", "x=x.npy", status=1, **within(1))


@pytest.mark.parametrize("case", ["a constant output", "filled weights", "computed filters"])
def test_run_says_when_memory_is_short(tgcc, engine, case):
    np.save("x.npy", np.ones(4, np.float32))
    arguments = "run", DEFERRED[case](), "--input", "x=x.npy", *engine
    words = "could not allocate" if engine else "memory"
    assert words in tgcc(*arguments, status=1, **within(1))


def test_results_outlast_the_folding_budget(tgcc):
    """Each sum alone would be folded. Together they are past the budget, which shapes are not."""
    nodes, count, size = [], 20, 50_000
    for i in range(count):
        nodes += [node(f"r{i}", "Range", start=float(i), limit=float(i + size), delta=1.0)]
        nodes += [*sine(f"s{i}", f"r{i}"), node(f"t{i}", "ReduceSumSquare", f"s{i}")]
    nodes += [node("all", "Concat", *(f"t{i}" for i in range(count)), axis=0)]
    nodes += [node("n", "Shape", "all"), node("half", "Div", "n", B=2)]
    nodes += [node("y", "Slice", "all", "half", "n")]
    tgcc("run", write_model([], nodes, ["y"]), "-o", "y.npy", **within(5))
    expected = [np.sum(np.sin(np.arange(i, i + size)) ** 2) for i in range(count // 2, count)]
    np.testing.assert_allclose(np.load("y.npy"), expected, rtol=1e-5)


def test_real_sizes_are_within_the_limits(tgcc):
    """A function for each of 128 layers, many FFTs, a long list, and a full sequence."""
    steps = [n for i in range(20) for n in norm_and_gelu(f"x{i + 1}", f"x{i}")]
    layer = {"name": "Layer", "inputs": ["x0"], "nodes": steps, "outputs": ["x20"]}
    nodes = chain(128, lambda y, x: [node(y, "Layer", x)])
    tgcc("check", write_model(X, nodes, ["y"], functions=[layer]), **within(3))
    transforms = chain(200, lambda y, x: [node(y, "FFT", x)])
    tgcc("check", write_model([("x", "c64", [1024])], transforms, ["y"]), **within(3))
    table = [node("y", "Constant", value_floats=[0] * 5_000_000)]
    tgcc("check", write_model([], table, ["y"]), **within(3))
    entry = [node("f", "Cast", "i", to="f32"), node("g", "Mul", "x", "f"), node("h", "Gelu", "g")]
    tgcc("check", unrolled_model([*entry, node("t", "SequenceInsert", "s", "h")]), **within(3))
