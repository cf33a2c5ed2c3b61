"""What ONNX's node tests leave out, compiled and compared with its reference evaluator."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

ML = "ai.onnx.ml"
random = np.random.default_rng(0)


def floats(*shape):
    return random.standard_normal(shape, np.float32)


def boxes(count):
    corner = random.uniform(-3, 24, (count, 2))
    return np.hstack([corner, corner + random.uniform(0, 14, (count, 2))]).astype(np.float32)


def blocks(size):
    """Three blocks with every bit in use, but for those that would make a scale infinite."""
    data = random.integers(0, 256, (3, size), np.uint8)
    data[:, {17: [0], 84: [81, 83], 110: [109], 210: [209]}.get(size, [1, 3])] &= 0x9F
    return data.ravel()


def case(op, *inputs, results=1, domain="", **attributes):
    """An array is an input, None is skipped, and anything else is a constant."""
    return pytest.param(op, inputs, results, domain, attributes, id=op)


FORMATS = {
    32: {"q4_0": 18, "q4_1": 20, "q5_0": 22, "q5_1": 24, "q8_0": 34, "q8_1": 36, "mxfp4": 17},
    256: {"q2_k": 84, "q3_k": 110, "q4_k": 144, "q5_k": 176, "q6_k": 210, "q8_k": 292,
          "iq4_xs": 136},
}  # fmt: skip
CASES = [
    # Small radices, large ones, a prime, and a prime after a radix.
    *(case("DFT", floats(3, n, 2)) for n in (1, 400, 1024, 17 * 19, 131, 262)),
    case("DFT", floats(2, 262, 3, 1), None, 1, onesided=1),
    case("DFT", floats(3, 20, 2), 67, inverse=1, onesided=1),
    case("STFT", floats(2, 300, 2), 7, floats(45), onesided=0),
    case("MelWeightMatrix", 40, 512, 22050, np.float32(20), np.float32(7600)),
    case("Det", floats(2, 3, 9, 9)),
    case("Det", floats(50, 50).astype(np.float64)),
    case("TopK", floats(3, 300, 2).round(1), [40], results=2, axis=1),
    case("TopK", floats(3, 300).astype(np.float64).round(1), [7], results=2, largest=0),
    case("LogCumSumExp", 30 * floats(3, 300), axis=1),
    *(
        case("RoiAlign", floats(2, 5, 11, 13), boxes(6), np.arange(6) % 2, mode=mode,
             output_height=3, output_width=2, spatial_scale=0.5)
        for mode in ("avg", "max")
    ),
    case("DeformConv", floats(2, 8, 9, 7), floats(6, 4, 3, 2), 2 * floats(2, 24, 5, 6), floats(6),
         floats(2, 12, 5, 6), pads=[1, 0, 1, 1], strides=[2, 1], dilations=[1, 2], group=2,
         offset_group=2),
    case("GridSample", floats(2, 19, 6, 7), floats(2, 5, 4, 2)),
    case("Resize", floats(2, 3, 20, 40), None, None, [2, 3, 8, 16], mode="linear"),
    case("DynamicQuantizeLinear", floats(2, 1, 2, 1, 2, 1, 3, 50), results=3),
    case("Col2Im", floats(2, 18, 5 * 9), [8, 9], [3, 2], pads=[0, 1, 1, 0], dilations=[2, 1]),
    case("Col2Im", floats(2, 18, 8 * 9), [8, 9], [3, 3], pads=[2, 0, 0, 2]),
    case("Pack", random.integers(0, 5, (3, 41), np.uint8), radix=5, group_size=20),
    *(
        case("DequantizePacked", blocks(size), format=f"gguf:{name}", shape=[3, elements])
        for elements, sizes in FORMATS.items()
        for name, size in sizes.items()
    ),
    case("Scaler", floats(4, 3), domain=ML, offset=floats(3), scale=floats(3)),
    *(case("Normalizer", abs(floats(4, 3)), domain=ML, norm=norm) for norm in ("MAX", "L1", "L2")),
    case("LinearRegressor", floats(6, 4), domain=ML, coefficients=floats(8), targets=2,
         intercepts=floats(2)),
    *(
        case("LinearClassifier", floats(6, 4), results=2, domain=ML, coefficients=floats(4 * rows),
             intercepts=floats(rows), classlabels_ints=labels, post_transform=transform)
        for rows, labels, transform in [(1, [5, 2], "LOGISTIC"), (3, [5, 2, 9], "SOFTMAX")]
    ),
]  # fmt: skip


@pytest.mark.parametrize(("op", "inputs", "results", "domain", "attributes"), CASES)
def test_agrees_with_the_reference(tgcc, op, inputs, results, domain, attributes):
    names = ["" if x is None else f"x{i}" for i, x in enumerate(inputs)]
    given = {name: x for name, x in zip(names, inputs, strict=True) if name}
    feed = {name: x for name, x in given.items() if isinstance(x, np.ndarray)}
    outputs = [f"y{i}" for i in range(results)]
    graph = helper.make_graph(
        [helper.make_node(op, names, outputs, domain=domain, **attributes)],
        op,
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feed.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(x), n) for n, x in given.items() if n not in feed],
    )
    opsets = [helper.make_opsetid("", 29), helper.make_opsetid(ML, 1)]
    model = helper.make_model(graph, opset_imports=opsets)
    onnx.save(model, "m.onnx")
    for name, x in feed.items():
        np.save(name, x)
    tgcc("run", "m.onnx", *(f"--input={name}={name}.npy" for name in feed), "-o", "out")
    for name, want in zip(outputs, ReferenceEvaluator(model).run(None, feed), strict=True):
        got = np.load(f"out/{name}.npy")
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-5 * abs(want).max())


def test_zipmap_is_refused_with_the_mend(tgcc):
    scores = helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [])
    maps = helper.make_sequence_type_proto(
        helper.make_map_type_proto(onnx.TensorProto.INT64, scores)
    )
    graph = helper.make_graph(
        [helper.make_node("ZipMap", ["x"], ["y"], domain=ML, classlabels_int64s=[0, 1])],
        "classifier",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 2])],
        [helper.make_value_info("y", maps)],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid(ML, 1)]), "m.onnx")
    assert "options={'zipmap': False}" in tgcc("check", "m.onnx", status=1)
