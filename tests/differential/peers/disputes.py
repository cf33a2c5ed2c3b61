"""Where tgcc agrees with neither peer, and why it stands.

Each rule says whether it covers a node. An operand that is computed is not known, and counts as
one that the rule covers.
"""

import numpy as np

DISPUTES = []


def dispute(operators):
    def add(covers):
        DISPUTES.append((operators.split(), covers))
        return covers

    return add


class Node:
    def __init__(self, case, source, peers):
        self.case, self.op, self.attrs = case, source["op"], source.get("attrs", {})
        self.inputs, self.peers = source.get("inputs", []), peers
        self.results = len(source.get("outputs", [None]))

    def gives(self, place):
        return place < len(self.inputs) and self.inputs[place] != ""

    def any(self, place, test):
        x = self.case.known(self.inputs[place])
        return x is None or bool(np.any(test(x)))

    @property
    def only_reference(self):
        """ONNX Runtime lacks the dtype or the attribute."""
        return "runtime" not in self.peers


@dispute(
    "AveragePool LpPool MaxPool GlobalMaxPool MaxUnpool ReduceMax ReduceMin ArgMax ArgMin Hardmax "
    "TopK Unique NonMaxSuppression DynamicQuantizeLinear DynamicQuantizeMatMul QuantizeLinear "
    "Resize Upsample GridSample RoiAlign MaxRoiPool DeformConv DFT STFT Det Clip ReduceLogSumExp "
    "SoftmaxCrossEntropyLoss NegativeLogLikelihoodLoss Attention GRU LSTM RNN ScatterElements "
    "ScatterND Normalizer HannWindow HammingWindow BlackmanWindow"
)
def not_finite(n):
    """ONNX does not say how NaN orders or quantizes, or if a weight of 0 hides an infinity."""
    tensors = [*n.case.feed.values(), *n.case.constants.values()]
    return any(not np.isfinite(x.astype(float)).all() for x in tensors)


@dispute("Cast CastLike")
def float_outside_integer(n):
    """ONNX leaves it undefined. tgcc saturates."""
    return n.any(0, lambda x: x.dtype.kind not in "iub" and ~(abs(x.astype(float) - 63) < 64))


@dispute("Div Mod")
def integer_by_zero(n):
    """ONNX leaves it undefined."""
    return n.any(1, lambda x: x.dtype.kind in "iu" and x == 0)


@dispute("Pow Gemm ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare")
def integers_through_floats(n):
    """The peers compute these in f64, and so lose bits and convert infinities."""
    return n.any(0, lambda x: x.dtype.kind in "iu")


@dispute("GRU LSTM RNN")
def reference_ignores_recurrent_options(n):
    """It reads none of these, which the specification defines."""
    named = {"clip", "activations", "input_forget"} & n.attrs.keys()
    return n.only_reference and (named or n.gives(4) or n.attrs.get("linear_before_reset"))


@dispute("Attention")
def reference_caps_raw_scores(n):
    """Mode 0 of qk_matmul_output_mode is the product itself, before the cap."""
    return n.only_reference and "softcap" in n.attrs


@dispute("QLinearConv ConvInteger")
def reference_takes_weights_for_2d(n):
    """It spreads a zero point for each filter as if there were two spatial axes."""
    return n.only_reference and n.any(0, lambda x: x.ndim != 4)


@dispute("OptionalGetElement")
def reference_wraps_optional(n):
    """It returns the list in which it keeps the value."""
    return n.only_reference


@dispute("DynamicQuantizeLSTM")
def runtime_rounds_activations(_):
    """tgcc keeps them in f32, as docs/operators.md says."""
    return True


@dispute("AveragePool LpPool MaxPool Conv ConvTranspose ConvInteger QLinearConv QLinearAveragePool")
def negative_padding(n):
    """With auto_pad and a stride past the kernel the peers crop; ONNX's shape inference pads by 0.
    ONNX Runtime also leaves dilations out of auto_pad, against the formula."""
    return "auto_pad" in n.attrs and ("strides" in n.attrs or "dilations" in n.attrs)


@dispute("AveragePool LpPool MaxPool QLinearAveragePool")
def window_past_input(n):
    """The formula rounds down, to no window. ONNX Runtime rounds towards 0, to one."""
    return n.any(0, lambda x: np.less(x.shape[2:], n.attrs["kernel_shape"]))


@dispute("DynamicQuantizeMatMul MatMulIntegerToFloat QGemm FlexAttention Attention")
def sum_of_nothing(n):
    """It is 0. ONNX Runtime leaves the result unwritten, and the reference scales by 1 / 0."""
    return n.any(0, lambda x: x.size == 0)


@dispute("MaxPool")
def reference_misplaces_indices(n):
    """They count through the whole unpadded input, as in ONNX Runtime."""
    return n.only_reference and n.results == 2


@dispute("Loop")
def reference_misreads_loop(n):
    """It makes no trip where cond is left out, and joins scan outputs instead of stacking them."""
    return n.only_reference and (not n.gives(1) or n.results > len(n.inputs) - 2)


@dispute("Resize")
def interpolated_integers(n):
    """ONNX does not say how they round, and the peers differ."""
    return n.attrs.get("mode", "nearest") != "nearest" and n.any(0, lambda x: x.dtype.kind in "iu")


def all_nodes(graph):
    for node in graph["nodes"]:
        yield node
        for value in node.get("attrs", {}).values():
            if isinstance(value, dict) and "nodes" in value:
                yield from all_nodes(value)


def settled(case, peers):
    """The name of the first rule that covers any of the model's nodes, or None."""
    for source in all_nodes(case.source):
        for operators, covers in DISPUTES:
            if source["op"] in operators and covers(Node(case, source, peers)):
                return covers.__name__
    return None
