"""Quantized models against ONNX Runtime: each operator of its own, and what its tools write."""

import logging
import os

import numpy as np
import onnx
import pytest
from graphs import run_model
from onnx import TensorProto, helper, numpy_helper
from onnx.parser import parse_graph

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

RANDOM = np.random.default_rng(0)
INT4, UINT4, INT2, UINT2 = (
    helper.tensor_dtype_to_np_dtype(getattr(TensorProto, name))
    for name in ("INT4", "UINT4", "INT2", "UINT2")
)


def floats(*shape, low=-1.0, high=1.0):
    return RANDOM.uniform(low, high, shape).astype(np.float32)


def scales(*shape):
    return floats(*shape, low=0.01, high=0.03)


def ints(dtype, low, high, *shape):
    return np.asarray(RANDOM.integers(low, high, shape)).astype(dtype)


def u8(*shape):
    return ints(np.uint8, 0, 256, *shape)


def i8(*shape):
    return ints(np.int8, -128, 128, *shape)


def i7(*shape):
    """Without VNNI, ONNX Runtime's products saturate on larger weights."""
    return ints(np.int8, -64, 64, *shape)


def save(nodes, inputs, constants, results=("y",)):
    ports = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in inputs.items()
    ]
    outputs = list(map(helper.make_empty_tensor_value_info, results))
    initializers = [numpy_helper.from_array(np.asarray(x), name) for name, x in constants.items()]
    graph = helper.make_graph(nodes, "g", ports, outputs, initializers)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), "model.onnx")


def case(op, *operands, given=0, domain="com.microsoft", **attributes):
    """Operand number `given` is the input, and the rest are constants."""

    def write():
        names = ["" if x is None else f"x{i}" for i, x in enumerate(operands)]
        values = {name: x for name, x in zip(names, operands, strict=True) if name}
        inputs = {names[given]: values.pop(names[given])}
        save([helper.make_node(op, names, ["y"], domain=domain, **attributes)], inputs, values)
        return inputs

    return pytest.param(write, id=op)


def onnx_runtime(path, inputs):
    """As written: its optimizer would round MatMulNBits's activations too."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options).run(None, inputs)[0]


F = np.float32
U, V, S = (F(0.023), np.uint8(121)), (F(0.041), np.uint8(97)), (F(0.037), np.int8(-9))
UNIT, SUM = (F(1 / 256), np.uint8(0)), (F(1.7), np.uint8(128))


def nbits(bits, k, zero_points=None, *more, block=32, n=5):
    blocks = -(-k // block)
    zeros = {
        None: None,
        "packed": u8(n, -(-blocks * bits // 8)),
        "floats": floats(n, blocks, low=3, high=12),
    }[zero_points]
    operands = floats(2, 3, k), u8(n, blocks, block * bits // 8), scales(n, blocks), zeros, *more
    return case("MatMulNBits", *operands, K=k, N=n, bits=bits, block_size=block)


CASES = [
    case("QuantizeLinear", floats(2, 3, 7), scales(3), u8(3), axis=1),
    case("QuantizeLinear", floats(9), F(1e-4), np.int16(-5)),
    case("DequantizeLinear", ints(np.uint16, 0, 2**16, 4, 3), scales(4), None, axis=0),
    case("QLinearAdd", u8(2, 3, 17), *U, u8(3, 1), *V, *V),
    case("QLinearAdd", i8(40), *S, i8(40), *S, F(0.05), S[1]),
    case("QLinearLeakyRelu", i8(40), S[0], None, F(0.05), None),
    case("QLinearMul", i8(2, 33), *S, i8(33), *S, F(0.11), np.int8(3)),
    case("QLinearSigmoid", u8(300), *V, *UNIT),
    case("QLinearLeakyRelu", i8(300), *S, F(0.02), np.int8(-70), alpha=0.3),
    case("QLinearSoftmax", u8(2, 3, 7), *U, *UNIT, axis=1, opset=13),
    case("QLinearSoftmax", u8(2, 3, 7), *U, *UNIT, axis=1, opset=11),
    case("QLinearSoftmax", u8(2, 3, 7), *U, *UNIT, opset=11),
    case("QLinearWhere", u8(4, 1) > 99, u8(4, 9), *U, u8(9), *V, F(0.03), U[1], given=1),
    case("QLinearConcat", *V, u8(2, 3), *U, u8(2, 9), *V, axis=-1, given=2),
    case("QLinearGlobalAveragePool", u8(2, 5, 3, 7), *U, F(0.011), V[1]),
    case("QLinearGlobalAveragePool", i8(2, 3, 7, 5), *S, *S, channels_last=1),
    case("QLinearAveragePool", u8(1, 3, 9, 8), *U, *V, kernel_shape=[3, 2], pads=[1, 0, 1, 1]),
    case(
        "QLinearAveragePool",
        *(u8(1, 9, 8, 3), *U, *V),
        **{"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4},
        **{"channels_last": 1, "count_include_pad": 1},
    ),
    case("QGemm", u8(3, 16), *U, i7(16, 5), scales(5), i7(5) // 8, ints(np.int32, -999, 999, 5)),
    case("QGemm", u8(9, 3), *U, u8(5, 9), *V, None, *SUM, transA=1, transB=1, alpha=2.5),
    case("DynamicQuantizeMatMul", floats(2, 3, 16), i7(16, 5), scales(5), None, floats(5)),
    case("DynamicQuantizeMatMul", floats(3, 9), u8(9, 5), *V),
    case("MatMulIntegerToFloat", u8(3, 8), i7(8, 5), U[0], scales(5), U[1], i7(5), floats(5)),
    *(nbits(bits, 96, zeros) for bits in (2, 4, 8) for zeros in (None, "packed")),
    nbits(4, 70, "floats"),
    nbits(4, 40, "packed", None, floats(5), block=16),
    case(
        "GatherBlockQuantized", u8(9, 24), np.array([[8, -2]]), scales(9, 3), block_size=16, given=1
    ),
    case(
        "GatherBlockQuantized",
        *(u8(9, 24), np.array([3, 0]), scales(9, 3), u8(9, 2)),
        **{"block_size": 16, "given": 1},
    ),
    case(
        "GatherBlockQuantized",
        *(ints(UINT4, 0, 16, 40, 3), np.array([39, 4]), scales(3, 3), ints(UINT4, 0, 16, 3, 3)),
        **{"block_size": 16, "quantize_axis": 0, "given": 1},
    ),
    case(
        "DequantizeLinear",
        *(ints(INT4, -8, 8, 7, 3), scales(4, 3), ints(INT4, -8, 8, 4, 3)),
        **{"axis": 0, "block_size": 2, "domain": "", "given": 1},
    ),
]


@pytest.mark.parametrize("write", CASES)
def test_an_operator_gives_what_onnx_runtime_does(tgcc, write):
    inputs = write()
    found, right = run_model(tgcc, "model.onnx", **inputs)["y"], onnx_runtime("model.onnx", inputs)
    assert (found.dtype, found.shape) == (right.dtype, right.shape)
    if right.dtype.kind == "f":
        np.testing.assert_allclose(found, right, rtol=0, atol=1e-5 * np.abs(right).max())
    else:  # A value next to a tie may round either way.
        steps = np.abs(found.astype(int) - right)
        assert steps.max() <= 1 and steps.mean() < 0.03
        assert len(np.unique(right)) > 4


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize(
    ("dtype", "values"),
    [(INT4, range(-8, 7)), (UINT4, range(1, 16)), (INT2, range(-2, 1)), (UINT2, range(1, 4))],
)
def test_narrow_initializers_keep_their_values(tgcc, dtype, values, raw):
    save([helper.make_node("Cast", ["w"], ["y"], to=TensorProto.INT32)], {}, {})
    model = onnx.load("model.onnx")
    array, number = np.array(values).astype(dtype), helper.np_dtype_to_tensor_dtype(dtype)
    model.graph.initializer.append(
        numpy_helper.from_array(array, "w")
        if raw
        else helper.make_tensor("w", number, array.shape, array)
    )
    onnx.save(model, "model.onnx")
    assert run_model(tgcc, "model.onnx")["y"].tolist() == list(values)


NBITS = floats(2, 32), u8(5, 1, 16), scales(5)
SIZES = {"K": 32, "N": 5, "block_size": 32}
REFUSALS = {
    "'bits' must be 2, 4 or 8": case("MatMulNBits", *NBITS, bits=3, **SIZES),
    "'B' must have 160 bytes, not 80": case("MatMulNBits", *NBITS, bits=8, **SIZES),
    "'g_idx' is not": case("MatMulNBits", *NBITS, None, np.zeros(32, np.int32), **SIZES),
    "'weight_prepacked' is not": case("MatMulNBits", *NBITS, weight_prepacked=1, **SIZES),
    "'B' must be known": case("MatMulNBits", *NBITS, given=1, **SIZES),
    "'A_scale' is f32[2]": case("QLinearAdd", u8(2), scales(2), U[1], u8(2), *U, *U),
    "a scale and a zero point after it": case("QLinearConcat", *U, u8(2), U[0], axis=0, given=2),
    "'x2' holds 2-bit or 4-bit": case(
        "QuantizeLinear", floats(3), F(1), ints(INT4, 0, 1), domain=""
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_the_rest_is_refused_by_name(tgcc, message):
    REFUSALS[message].values[0]()
    assert message in tgcc("check", "model.onnx", status=1)


NETWORK = """network () => () {
    c = Conv <pads = [1, 1, 1, 1]> (x, filters, bias)
    leaky = LeakyRelu(c)
    gate = Sigmoid(c)
    gated = Mul(leaky, gate)
    sum = Add(gated, c)
    both = Concat <axis = 1> (sum, leaky)
    pooled = AveragePool <kernel_shape = [2, 2]> (both)
    mean = GlobalAveragePool(pooled)
    flat = Flatten(mean)
    hidden = Gemm(flat, first, offsets)
    row = Gather(table, id)
    mixed = Add(hidden, row)
    scores = MatMul(mixed, second)
    y = Softmax(scores)
}"""


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, inputs):
        self.left = [inputs]

    def get_next(self):
        return self.left.pop() if self.left else None


def static(form, **options):
    return lambda inputs: quantization.quantize_static(
        "model.onnx",
        "q.onnx",
        Calibration(inputs),
        form,
        per_channel=True,
        reduce_range=True,
        **{"activation_type": QuantType.QUInt8, **options},
    )


def dynamic(_, *, per_channel=False):
    quantization.quantize_dynamic("model.onnx", "q.onnx", None, per_channel, reduce_range=True)


def weights_only(**options):
    def quantize(_):
        quantizer = MatMulNBitsQuantizer("model.onnx", block_size=16, **options)
        quantizer.process()
        quantizer.model.save_model_to_file("q.onnx")

    return quantize


TOOLS = {
    "QLinearSoftmax": static(QuantFormat.QOperator),
    "QuantizeLinear": static(QuantFormat.QDQ, activation_type=QuantType.QInt8),
    "MatMulInteger": dynamic,
    "GatherBlockQuantized": weights_only(op_types_to_quantize=("MatMul", "Gather")),
    "DequantizeLinear": weights_only(quant_format=QuantFormat.QDQ),
}


def written_operators():
    return {node.op_type for node in onnx.load("q.onnx").graph.node}


@pytest.mark.parametrize("sign", TOOLS)
def test_a_network_from_each_quantizer(tgcc, sign, caplog):
    caplog.set_level(logging.ERROR)
    random = np.random.default_rng(1)
    shapes = {"filters": (8, 3, 3, 3), "bias": 8, "first": (16, 32), "offsets": 32}
    shapes |= {"table": (5, 32), "second": (32, 10)}
    weights = {name: random.normal(0, 0.3, shape).astype(F) for name, shape in shapes.items()}
    inputs = {"x": random.normal(0, 1, (2, 3, 6, 6)).astype(F), "id": np.array([4, 1])}
    save(parse_graph(NETWORK).node, inputs, weights)
    TOOLS[sign](inputs)
    assert sign in written_operators()
    found = run_model(tgcc, "q.onnx", **inputs)["y"]
    np.testing.assert_allclose(found, onnx_runtime("q.onnx", inputs), atol=1.01 / 255)


@pytest.mark.parametrize("per_channel", [False, True])
def test_a_quantized_lstm_is_as_near_to_the_float_one(tgcc, per_channel):
    layer = helper.make_node(
        "LSTM", ["x", "w", "r", "b"], ["y"], hidden_size=8, direction="bidirectional"
    )
    random = np.random.default_rng(2)
    shapes = {"x": (5, 2, 6), "w": (2, 32, 6), "r": (2, 32, 8), "b": (2, 64)}
    weights = {name: random.normal(0, 0.5, shape).astype(F) for name, shape in shapes.items()}
    inputs = {"x": weights.pop("x")}
    save([layer], inputs, weights)
    dynamic(inputs, per_channel=per_channel)
    assert "DynamicQuantizeLSTM" in written_operators()
    right = onnx_runtime("model.onnx", inputs)
    own, theirs = run_model(tgcc, "q.onnx", **inputs)["y"], onnx_runtime("q.onnx", inputs)
    assert np.linalg.norm(own - right) <= np.linalg.norm(theirs - right)
