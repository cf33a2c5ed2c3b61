"""At least one large, realistic use of each supported operator, grouped as in its manual page."""

from functools import partial
from typing import Any

import numpy as np
from onnx import TensorProto
from onnx.parser import parse_graph

from .operands import (
    Case,
    Operand,
    bools,
    distinct,
    fixed,
    floats,
    given,
    int8_weights,
    ints,
    octets,
    shuffled,
    weights,
)

MAPS = (1, 64, 112, 112)  # An early layer of an image network.
IMAGE = floats(*MAPS)
POSITIVE = floats(*MAPS, low=1, high=4)
UNIT = floats(*MAPS, low=-0.99, high=0.99)
MASK = bools(*MAPS)
WORDS = ints(*MAPS, high=2**30, dtype="int32")
MIDDLE = floats(1, 128, 28, 28)
TOKENS = floats(8, 128, 768)
HEADS = floats(1, 12, 512, 64)
MATRIX = floats(1024, 1024)
CUBE = floats(64, 128, 128)
SOUND = floats(1, 128, 4096)
VOLUME = floats(1, 32, 16, 32, 32)
SCORES = floats(128, 10000)


def each(names: str, *operands: Any, **attributes: Any) -> list[Case]:
    return [Case(name, *operands, **attributes) for name in names.split()]


ARITHMETIC = [
    *each("Abs Asinh Atan Ceil Cos Cosh Erf Exp Expm1 Floor IsInf IsNaN Neg Round", IMAGE),
    *each("Sign Sin Sinh", IMAGE),
    *each("Acos Asin Atanh Tan", UNIT),
    *each("Acosh Log Log1p Reciprocal Sqrt", POSITIVE),
    *each("Add Sub Mul Div Equal Greater GreaterOrEqual Less LessOrEqual", IMAGE, POSITIVE),
    *each("Max Mean Min Sum", IMAGE, IMAGE, IMAGE),
    *each("And Or Xor", MASK, MASK),
    *each("BitwiseAnd BitwiseOr BitwiseXor", WORDS, WORDS),
    *each("Div_int32 Mod_int32", WORDS, ints(*MAPS, low=1, high=1000, dtype="int32")),
    Case("Add_channels", IMAGE, floats(64, 1, 1)),
    Case("Add_outer", floats(1024, 1), floats(1024)),
    Case("Mul_rgb", floats(512, 512, 3), floats(3)),
    Case("BitCast", IMAGE, to=TensorProto.INT32),
    Case("BitShift", *[ints(*MAPS, high=32, dtype="uint32")] * 2, direction="LEFT"),
    Case("BitwiseNot", WORDS),
    Case("Cast_to_f16", IMAGE, to=TensorProto.FLOAT16),
    Case("Cast_to_int64", IMAGE, to=TensorProto.INT64),
    Case("Cast_from_f16", floats(*MAPS, dtype="float16"), to=TensorProto.FLOAT),
    Case("Cast_from_uint8", octets(*MAPS), to=TensorProto.FLOAT),
    Case("CastLike", WORDS, 0.0),
    Case("Clip", IMAGE, 0.0, 2.0),
    Case("Mod_float", IMAGE, POSITIVE, fmod=1),
    Case("Not", MASK),
    Case("Pow", POSITIVE, IMAGE),
    Case("Pow_cube", IMAGE, 3.0),
    Case("Where", MASK, IMAGE, IMAGE),
]

ACTIVATIONS = [
    *each("Celu Dropout Elu Gelu HardSigmoid HardSwish LeakyRelu Mish Relu Selu Shrink", IMAGE),
    *each("Sigmoid Softplus Softsign Swish Tanh ThresholdedRelu", IMAGE),
    *each("GeGLU SwiGLU", TOKENS, TOKENS),
    Case("Gelu_tanh", IMAGE, approximate="tanh"),
    Case("PRelu", IMAGE, weights(64, 1, 1)),
]

SHAPES = [
    *each("BlackmanWindow HammingWindow HannWindow", 4096),
    *each("Flatten Identity Shape Size", IMAGE),
    *each("Squeeze Unsqueeze", IMAGE, [0]),
    *each("DepthToSpace SpaceToDepth", IMAGE, blocksize=2),
    Case("DepthToSpace_crd", IMAGE, blocksize=2, mode="CRD"),
    Case("Constant", value_floats=np.linspace(0, 1, 2**16)),
    Case("ConstantOfShape", MAPS),
    Case("Expand_rows", floats(1, 1024), [1024, 1024]),
    Case("Expand_columns", floats(1024, 1), [1024, 1024]),
    Case("EyeLike", MATRIX),
    Case("Range", 0, 2**18, 1),
    Case("Reshape", IMAGE, [64, -1]),
    Case("Tile", MIDDLE, [1, 2, 2, 2]),
    Case("Transpose_matrix", MATRIX),
    Case("Transpose_to_nhwc", IMAGE, perm=[0, 2, 3, 1]),
    Case("Transpose_to_nchw", floats(1, 112, 112, 64), perm=[0, 3, 1, 2]),
    Case("Transpose_rgb", octets(720, 1280, 3), perm=[2, 0, 1]),
    Case("Transpose_heads", floats(8, 128, 12, 64), perm=[0, 2, 1, 3]),
    Case("Transpose_keys", floats(8, 128, 12, 64), perm=[0, 2, 3, 1]),
    Case("Transpose_reverse", CUBE),
]

SLICES = [
    Case("CenterCropPad", IMAGE, [96, 128], axes=[2, 3]),
    Case("Concat_channels", IMAGE, IMAGE, axis=1),
    Case("Concat_last", HEADS, HEADS, axis=-1),
    Case("Concat_interleave", *[floats(512, 512, 1)] * 3, axis=-1),
    *(
        Case(f"Pad_{mode}", IMAGE, [0, 0, 3, 3] * 2, mode=mode)
        for mode in ("constant", "reflect", "edge", "wrap")
    ),
    Case("Slice_crop", IMAGE, [8, 8], [104, 104], [2, 3]),
    Case("Slice_strided", IMAGE, [0, 0], [112, 112], [2, 3], [2, 2]),
    Case("Slice_backwards", IMAGE, [-1], [-113], [3], [-1]),
    Case("Split_channels", IMAGE, axis=1, num_outputs=2, results=2),
    Case("Split_last", TOKENS, axis=-1, num_outputs=3, results=3),
]

INDEXING = [
    Case("Gather_embedding", weights(8192, 768), ints(8, 128, high=8192)),
    Case("Gather_middle", CUBE, ints(128, high=128), axis=1),
    Case("Gather_last", MATRIX, ints(512, high=1024), axis=1),
    Case("GatherElements_first", MATRIX, ints(512, 1024, high=1024)),
    Case("GatherElements_last", MATRIX, ints(1024, 512, high=1024), axis=1),
    Case("GatherND_rows", CUBE, ints(4096, 2, high=64)),
    Case("GatherND_points", MATRIX, ints(2**16, 2, high=1024)),
    Case("OneHot", ints(1024, high=1000), 1000, [0.0, 1.0]),
    Case("ReverseSequence", CUBE, ints(128, low=1, high=65)),
    Case("Scatter", MATRIX, shuffled(1024, 256), floats(1024, 256), axis=1, opset=10),
    Case("ScatterElements", MATRIX, shuffled(1024, 256), floats(1024, 256), axis=1),
    Case(
        "ScatterElements_add",
        MATRIX,
        ints(512, 1024, high=1024),
        floats(512, 1024),
        reduction="add",
    ),
    Case("ScatterND_rows", MATRIX, distinct(256, 1, high=1024), floats(256, 1024)),
    Case("ScatterND_add", MATRIX, ints(2**16, 2, high=1024), floats(2**16), reduction="add"),
    Case("TensorScatter", HEADS, floats(1, 12, 16, 64), given([100])),
    Case("Trilu", MATRIX),
]

AXES = {"first": [0], "middle": [1], "last": [2], "all": [0, 1, 2]}
NEAR_ONE = floats(64, 128, 128, low=0.99, high=1.01)
REDUCTIONS = [
    *(
        Case(f"{name}_{place}", floats(64, 128, 128, low=-1), axes)
        for name in ("ReduceSum", "ReduceMax", "ReduceMean")
        for place, axes in AXES.items()
    ),
    *(
        Case(f"{name}_{place}", CUBE, axis=AXES[place][0])
        for name in ("ArgMax", "Softmax")
        for place in ("first", "middle", "last")
    ),
    *each("ReduceL1 ReduceL2 ReduceLogSumExp ReduceMin ReduceSumSquare", CUBE, [2]),
    *each("ReduceLogSum ReduceProd", NEAR_ONE, [2]),
    Case("ReduceSum_outer", CUBE, [0, 2]),
    Case("ReduceSum_rgb", floats(512, 512, 3), [2]),
    Case("ArgMin", SCORES, axis=1),
    Case("TopK_few", SCORES, [5], results=2),
    Case("TopK_long", floats(1, 50257), [50], results=2),
    Case("TopK_all", floats(256, 1024), [1024], results=2),
    Case("CumProd", NEAR_ONE, 2),
    Case("CumSum_first", CUBE, 0),
    Case("CumSum_last", CUBE, 2),
    Case("CumSum_long", floats(2**18), 0),
]

NORMALIZATION = [
    Case("BatchNormalization", IMAGE, *[weights(64)] * 3, fixed(floats(64, low=0.5))),
    Case("GroupNormalization", IMAGE, weights(64), weights(64), num_groups=8),
    Case("InstanceNormalization", IMAGE, weights(64), weights(64)),
    Case("LRN", floats(1, 96, 55, 55), size=5),
    Case("LayerNormalization", TOKENS, weights(768), weights(768)),
    Case("LpNormalization", TOKENS),
    Case("LpNormalization_channels", IMAGE, axis=1),
    Case("MeanVarianceNormalization", IMAGE),
    Case("RMSNormalization", TOKENS, weights(768)),
    *each("Hardmax LogSoftmax Softmax_vocabulary", SCORES),
]

PRODUCTS = [
    Case("Einsum_scores", HEADS, HEADS, equation="bhqd,bhkd->bhqk"),
    Case("Einsum_chain", *[floats(256, 256)] * 2, floats(256, 8), equation="ij,jk,kl->il"),
    Case("Gemm", floats(128, 768), weights(3072, 768), weights(3072), transB=1),
    Case("Gemm_runtime_transposed", *[floats(512, 512)] * 2, transA=1, transB=1),
    Case("MatMul_weights", floats(128, 768), weights(768, 768)),
    Case("MatMul_weights_row", floats(1, 2048), weights(2048, 2048)),
    Case("MatMul_runtime", *[floats(512, 512)] * 2),
    Case("MatMul_runtime_odd", floats(197, 383), floats(383, 211)),
    Case("MatMul_runtime_row", floats(1, 1024), MATRIX),
    Case("MatMul_runtime_column", MATRIX, floats(1024, 1)),
    Case("MatMul_batched", floats(12, 128, 64), floats(12, 64, 128)),
    Case("MatMul_tiny_batched", *[floats(16384, 4, 4)] * 2),
]

HALVING: dict[str, Any] = {"kernel_shape": [2, 2], "strides": [2, 2]}
OVERLAPPING: dict[str, Any] = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
WINDOWS = [
    Case("Conv_1x1", MIDDLE, weights(512, 128, 1, 1), weights(512)),
    Case("Conv_3x3", MIDDLE, weights(128, 128, 3, 3), weights(128), pads=[1] * 4),
    Case("Conv_strided", IMAGE, weights(64, 64, 3, 3), **OVERLAPPING),
    Case("Conv_stem", floats(1, 3, 224, 224), weights(64, 3, 7, 7), strides=[2, 2], pads=[3] * 4),
    Case("Conv_patches", floats(1, 3, 224, 224), weights(384, 3, 16, 16), strides=[16, 16]),
    Case("Conv_to_rgb", IMAGE, weights(3, 64, 3, 3), pads=[1] * 4),
    Case("Conv_depthwise", IMAGE, weights(64, 1, 3, 3), group=64, pads=[1] * 4),
    Case("Conv_depthwise_7x7", MIDDLE, weights(128, 1, 7, 7), group=128, pads=[3] * 4),
    Case("Conv_grouped", MIDDLE, weights(128, 4, 3, 3), group=32, pads=[1] * 4),
    Case("Conv_dilated", MIDDLE, weights(128, 128, 3, 3), dilations=[2, 2], pads=[2] * 4),
    Case("Conv_runtime", MIDDLE, floats(128, 128, 3, 3), pads=[1] * 4),
    Case("Conv_1d", SOUND, weights(128, 128, 3), pads=[1, 1]),
    Case("Conv_3d", VOLUME, weights(32, 32, 3, 3, 3), pads=[1] * 6),
    Case("ConvTranspose_2x2", MIDDLE, weights(128, 64, 2, 2), **HALVING),
    Case("ConvTranspose_4x4", MIDDLE, weights(128, 64, 4, 4), strides=[2, 2], pads=[1] * 4),
    Case("ConvTranspose_1d", floats(1, 128, 512), weights(128, 64, 16), strides=[8], pads=[4, 4]),
    Case("CausalConvWithState", SOUND, weights(128, 1, 4), results=2),
    Case("Col2Im", floats(1, 32 * 9, 56 * 56), [56, 56], [3, 3], pads=[1] * 4),
    *each("AveragePool_2x2 MaxPool_2x2 LpPool", IMAGE, **HALVING),
    *each("AveragePool_3x3 MaxPool_3x3", IMAGE, **OVERLAPPING),
    *each("AveragePool_1d MaxPool_1d", SOUND, kernel_shape=[4], strides=[4]),
    *each("AveragePool_3d MaxPool_3d", VOLUME, kernel_shape=[2] * 3, strides=[2] * 3),
    Case("MaxPool_5x5", MIDDLE, kernel_shape=[5, 5], pads=[2] * 4),
    Case("MaxPool_indices", IMAGE, results=2, **HALVING),
    *each("GlobalAveragePool GlobalLpPool GlobalMaxPool", IMAGE),
    Case("GlobalAveragePool_7x7", floats(8, 2048, 7, 7)),
    Case("MaxUnpool", MIDDLE, distinct(1, 128, 28, 28, high=128 * 56 * 56), **HALVING),
]

GRID = floats(1, 64, 64, 2, low=-1.1, high=1.1)
DOUBLE = [1.0, 1.0, 2.0, 2.0]
# ONNX Runtime finds positions in f32, which makes it a poor reference unless the ratio is exact.
PHOTOGRAPH = (floats(1, 3, 720, 1280), None, None, [1, 3, 288, 512])
RESAMPLING = [
    Case("AffineGrid", floats(4, 2, 3), [4, 3, 256, 256]),
    *(
        case
        for mode in ("nearest", "linear", "cubic")
        for case in (
            Case(f"GridSample_{mode}", IMAGE, GRID, mode=mode),
            Case(f"Resize_up_{mode}", MIDDLE, None, DOUBLE, mode=mode),
            Case(f"Resize_down_{mode}", *PHOTOGRAPH, mode=mode),
        )
    ),
    Case("Resize_antialias", *PHOTOGRAPH, mode="linear", antialias=1),
    Case("Resize_trilinear", VOLUME, None, [*DOUBLE, 2.0], mode="linear"),
    Case("Upsample", MIDDLE, DOUBLE, opset=9),
]

ATTENTION = [
    Case("Attention", HEADS, HEADS, HEADS),
    Case("Attention_causal", HEADS, HEADS, HEADS, is_causal=1),
    Case("Attention_one_query", floats(1, 32, 1, 64), *[floats(1, 8, 2048, 64)] * 2),
    Case(
        "LinearAttention",
        *[floats(1, 256, 512)] * 3,
        q_num_heads=8,
        kv_num_heads=8,
        update_rule="linear",
        results=2,
    ),
    Case("RotaryEmbedding", HEADS, *[floats(1, 512, 32)] * 2),
    Case("RotaryEmbedding_interleaved", HEADS, *[floats(1, 512, 32)] * 2, interleaved=1),
]


def recurrent(name: str, gates: int, batch: int = 1, directions: int = 1) -> Case:
    steps, width, hidden = 100, 128, 256
    return Case(
        name,
        floats(steps, batch, width),
        weights(directions, gates * hidden, width),
        weights(directions, gates * hidden, hidden),
        weights(directions, 2 * gates * hidden),
        hidden_size=hidden,
        direction="forward" if directions == 1 else "bidirectional",
    )


RECURRENT = [
    recurrent("RNN", 1),
    recurrent("GRU", 3),
    recurrent("GRU_batch", 3, batch=16),
    recurrent("LSTM", 4),
    recurrent("LSTM_batch", 4, batch=16),
    recurrent("LSTM_bidirectional", 4, directions=2),
]

CONTROL = [
    Case(
        "If",
        given(True),
        captured={"outer": floats(64, 112, 112)},
        then_branch=parse_graph("a () => (float[64,112,112] up) { up = Relu(outer) }"),
        else_branch=parse_graph("b () => (float[64,112,112] down) { down = Neg(outer) }"),
    ),
    Case(
        "Loop",
        100,
        True,
        floats(16384),
        body=parse_graph(
            "body (int64 i, bool go, float[16384] v) => (bool again, float[16384] w)"
            "{ again = Identity(go) w = Tanh(v) }"
        ),
    ),
    Case(
        "Loop_early_exit",
        1000,
        True,
        floats(4096),
        results=2,
        body=parse_graph(
            "body (int64 i, bool go, float[4096] v) => (bool again, float[4096] w, float[4096] out)"
            "{ n = Constant <value_int = 200> () again = Less(i, n) w = Tanh(v) out = Neg(w) }"
        ),
    ),
    Case(
        "Scan",
        floats(1024),
        MATRIX,
        results=2,
        num_scan_inputs=1,
        body=parse_graph(
            "body (float[1024] sum, float[1024] row) => (float[1024] next, float[1024] out)"
            "{ next = Add(sum, row) out = Relu(next) }"
        ),
    ),
]

# A graph's inputs and outputs are tensors, so each of these makes its sequence and takes it apart.
SEQUENCES = [
    Case(
        "SplitToSequence",
        TOKENS,
        text="rows = SplitToSequence <axis = 1> (x0) y0 = ConcatFromSequence <axis = 0> (rows)",
    ),
    Case(
        "SequenceAt",
        *[IMAGE] * 4,
        given(2),
        text="all = SequenceConstruct(x0, x1, x2, x3) y0 = SequenceAt(all, x4)",
    ),
    Case(
        "SequenceInsert",
        *[HEADS] * 3,
        0,
        results=2,
        text="""none = SequenceEmpty() one = SequenceInsert(none, x0) two = SequenceInsert(one, x1)
            three = SequenceInsert(two, x2) rest = SequenceErase(three, x3)
            y0 = ConcatFromSequence <axis = 2> (rest) y1 = SequenceLength(rest)""",
    ),
    Case(
        "SequenceMap",
        floats(16, 128, 768),
        text="""rows = SplitToSequence(x0)
            mapped = SequenceMap <body = f (float[1,128,768] v) => (float[1,128,768] w)
                { w = Tanh(v) }> (rows)
            y0 = ConcatFromSequence <axis = 0> (mapped)""",
    ),
    Case(
        "Optional",
        IMAGE,
        results=2,
        text="some = Optional(x0) y0 = OptionalGetElement(some) y1 = OptionalHasElement(some)",
    ),
]

# These scales are powers of two, so that no order of rounding can change a product's result.
U8 = (2.0**-4, np.uint8(128))
I8 = (2.0**-6, np.int8(0))
RESULT = (2.0, np.uint8(128))
QUANTIZATION = [
    Case("ConvInteger", octets(1, 128, 28, 28), int8_weights(128, 128, 3, 3), U8[1], pads=[1] * 4),
    Case("DequantizeLinear", octets(*MAPS), *U8),
    Case("DynamicQuantizeLinear", IMAGE, results=3),
    Case("MatMulInteger", octets(128, 768), int8_weights(768, 768), U8[1]),
    Case("QLinearConv", octets(1, 128, 28, 28), *U8, int8_weights(128, 128, 3, 3), *I8, *RESULT),
    Case("QLinearMatMul", octets(128, 768), *U8, int8_weights(768, 768), *I8, *RESULT),
    Case("QuantizeLinear", IMAGE, 0.0235, U8[1]),
]

runtime_case = partial(Case, domain="com.microsoft")
CODES, ROWS, COLUMNS = octets(*MAPS), octets(128, 768), int8_weights(768, 768)
NIBBLES = fixed(octets(768, 24, 16)), weights(768, 24)
ONNX_RUNTIME = [
    runtime_case("DynamicQuantizeMatMul", floats(128, 768), COLUMNS, *I8),
    runtime_case(
        "GatherBlockQuantized",
        *(fixed(octets(30000, 384)), ints(512, high=30000), weights(30000, 24)),
        block_size=32,
    ),
    runtime_case("MatMulIntegerToFloat", ROWS, COLUMNS, U8[0], I8[0], U8[1]),
    runtime_case("MatMulNBits", floats(128, 768), *NIBBLES, K=768, N=768, bits=4, block_size=32),
    runtime_case("MatMulNBits_row", floats(1, 768), *NIBBLES, K=768, N=768, bits=4, block_size=32),
    runtime_case("QGemm", ROWS, *U8, COLUMNS, *I8, None, *RESULT),
    runtime_case("QLinearAdd", CODES, *U8, CODES, *U8, *U8),
    runtime_case("QLinearAveragePool", CODES, *U8, *U8, kernel_shape=[2, 2], strides=[2, 2]),
    runtime_case("QLinearConcat", *RESULT, CODES, *U8, CODES, *RESULT, axis=1),
    runtime_case("QLinearGlobalAveragePool", octets(1, 2048, 7, 7), *U8, *U8),
    runtime_case("QLinearLeakyRelu", CODES, *U8, *U8, alpha=0.25),
    runtime_case("QLinearMul", CODES, *U8, CODES, *U8, *RESULT),
    runtime_case("QLinearSigmoid", CODES, *U8, 2.0**-8, np.uint8(0)),
    runtime_case("QLinearWhere", MASK, CODES, *U8, CODES, *U8, *U8),
    runtime_case(
        "QLinearSoftmax",
        *(octets(4096, 16), *U8, 2.0**-4, np.uint8(0)),  # Coarse, so that none is near a tie.
        text="y0 = com.microsoft.QLinearSoftmax <opset = 13> (x0, x1, x2, x3, x4)",
    ),
    # Weights of 0, since ONNX Runtime rounds the activations and tgcc does not.
    runtime_case(
        "DynamicQuantizeLSTM",
        *(floats(64, 1, 256), *[np.zeros((1, 256, 1024), np.int8)] * 2, weights(1, 2048)),
        *(None, None, None, None, *([1.0], np.zeros(1, np.int8)) * 2),
        hidden_size=256,
    ),
]

LOSSES = each("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", SCORES, ints(128, high=10000))

# A detector's boxes over a 640x640 image, as centres and sizes, and scores of which few pass.
BOXES = Operand(
    lambda random: np.dstack(
        [random.uniform(0, 640, (1, 8400, 2)), random.uniform(40, 160, (1, 8400, 2))]
    ).astype("float32")
)
CONFIDENCES = floats(1, 80, 8400, low=-20, high=1)
RARE = np.random.default_rng(0).random(2**20) < 0.01
SELECTION = [
    Case("Compress_rows", floats(8192, 256), bools(8192), axis=0),
    Case("Compress_flat", IMAGE, bools(64 * 112 * 112)),
    Case("Compress_sparse", floats(2**20), given(RARE)),
    Case("NonMaxSuppression", BOXES, CONFIDENCES, [100], [0.5], [0.25], center_point_box=1),
    Case("NonMaxSuppression_all", BOXES, floats(1, 1, 8400), [8400], [0.5], center_point_box=1),
    Case("NonMaxSuppression_few", BOXES, floats(1, 4, 8400), [10], [0.5], center_point_box=1),
    Case("NonZero", MASK),
    Case("NonZero_sparse", given(RARE.reshape(1024, 1024))),
    Case("Unique_tokens", ints(100000, high=30000), results=4),
    Case("Unique_labels", ints(100000, high=10), results=4, sorted=0),
    Case("Unique_rows", ints(20000, 3, high=30), axis=0),
]

FEATURES = floats(1, 256, 50, 50)
CORNERS = np.random.default_rng(0).uniform(0, 25, (100, 4)) + [0, 0, 25, 25]
BINS: dict[str, Any] = {"output_height": 7, "output_width": 7}
REGIONS = [
    Case("DeformConv", MIDDLE, weights(128, 128, 3, 3), floats(1, 18, 28, 28), pads=[1] * 4),
    Case("MaxRoiPool", FEATURES, given(np.pad(CORNERS, [(0, 0), (1, 0)])), pooled_shape=[7, 7]),
    Case("RoiAlign", FEATURES, given(CORNERS), ints(100, high=1), sampling_ratio=2, **BINS),
    Case("RoiAlign_adaptive", FEATURES, given(CORNERS), ints(100, high=1), **BINS),
]

SPECTRA = [
    Case("DFT", floats(64, 1024, 2)),
    Case("DFT_400", floats(1000, 400, 1), onesided=1),
    Case("DFT_inverse", floats(256, 512, 2), inverse=1),
    Case("DFT_columns", floats(1, 256, 256, 2), None, 1),
    Case("DFT_long", floats(1, 65536, 1), onesided=1),
    Case("DFT_prime", floats(256, 251, 2)),
    Case("MelWeightMatrix", 80, 400, 16000, 0.0, 8000.0),
    Case("STFT", floats(1, 160000, 1), 160, weights(400)),
    Case("STFT_512", floats(1, 160000, 1), 128, weights(512)),
]

ALGEBRA = [
    Case("Det_many", floats(10000, 3, 3)),
    Case("Det_middling", floats(256, 16, 16)),
    Case("Det_large", floats(256, 256, low=-0.18, high=0.18)),
    Case("FlexAttention", HEADS, HEADS, HEADS),
    Case("GroupedMatMul", floats(64, 512), weights(8, 512, 512), ints(64, 2, high=8)),
    Case("LogCumSumExp", MATRIX, axis=1),
]

# Bytes below 64 make no scale infinite.
PACKING = [
    Case(
        "DequantizePacked",
        ints(1024 * 144, high=64, dtype="uint8"),
        format="gguf:q4_k",
        shape=[512, 512],
    ),
    Case("Pack", ints(1024, 1024, high=16, dtype="uint8"), bits=4),
    Case("Unpack", octets(1024, 512), 1024, bits=4),
]

TABLE = floats(10000, 64)
ROW = np.linspace(0.5, 2, 64)
LINEAR: dict[str, Any] = {"coefficients": np.sin(np.arange(640)), "intercepts": ROW[:10]}
CLASSICAL = [
    *each("Binarizer Normalizer", TABLE),
    Case("ArrayFeatureExtractor", TABLE, ints(16, high=64)),
    Case("LinearClassifier", TABLE, results=2, classlabels_ints=list(range(10)), **LINEAR),
    Case("LinearRegressor", TABLE, targets=10, **LINEAR),
    Case("Scaler", TABLE, offset=ROW, scale=ROW),
]

CASES = {
    case.name: case
    for case in (
        *(ARITHMETIC + ACTIVATIONS + SHAPES + SLICES + INDEXING + REDUCTIONS + NORMALIZATION),
        *(PRODUCTS + WINDOWS + RESAMPLING + ATTENTION + RECURRENT + CONTROL + SEQUENCES),
        *ONNX_RUNTIME,
        *(QUANTIZATION + LOSSES + SELECTION + REGIONS + SPECTRA + ALGEBRA + PACKING + CLASSICAL),
    )
}
