/* What each family of operators computes, above all at its edges and with symbolic extents. */
#include "tests/frontend/model_case.h"

#define SPECIALS "x f32[6] -inf -4 -0 0 4 inf"
#define SIX "x f32[n=2,m=3] 1 2 3 4 5 6"
#define ROW "x f32[1,1,n=5] 1 2 3 4 5"
/* One LSTM unit over two steps. */
#define CELL "x f32[t=2,1,1] 1 2; w f32[1,4,1] 0.5 0.5 0.5 0.5; r f32[1,4,1] 1 1 1 1"

static const model_case arithmetic[] = {
    {"relu keeps nan", "x f32[3] nan -1 2", "y = Relu(x)", "y f32[3] nan 0 2"},
    {"clip keeps nan", "x f32[3] nan -1 9", "y = Clip(x) {'min': 0, 'max': 6}", "y f32[3] nan 0 6"},
    {"log of exp overflows", "x f32[2] 1 100", "e = Exp(x); y = Log(e)", "y f32[2] 1 inf"},
    {"root as pow", SPECIALS, "y = Pow(x) {'Y': 0.5}", "y f32[6] inf nan 0 0 2 inf"},
    {"inverse root as pow", SPECIALS, "y = Pow(x) {'Y': -1.5}", "y f32[6] 0 nan inf inf 0.125 0"},
    {"cube as pow", SPECIALS, "y = Pow(x) {'Y': 3}", "y f32[6] -inf -64 -0 0 64 inf"},
    {"inverse as pow", SPECIALS, "y = Pow(x) {'Y': -1}", "y f32[6] -0 -0.25 -inf inf 0.25 0"},
    {"integer pow", "x i64[5] 3 -1 2 0 -1; n i64[5] 20 -3 -1 64 1001", "y = Pow(x, n)",
     "y i64[5] 3486784401 -1 0 0 -1"},
    {"mod takes the divisor's sign", "a i64[3] -7 7 8; b i64[3] 4 -4 -4", "y = Mod(a, b)",
     "y i64[3] 1 -1 0"},
    {"fmod takes the dividend's", "a f32[1] -7.5", "y = Mod(a) {'B': 4, 'fmod': 1}",
     "y f32[1] -3.5"},
    {"sinh at both ends", "x f32[4] 1e-9 -1 89 -inf", "y = Sinh(x)",
     "y f32[4] 1e-09 -1.1752 2.2448e+38 -inf"},
    {"asinh at both ends", "x f32[2] -1e-9 1e30", "y = Asinh(x)", "y f32[2] -1e-09 69.771"},
    {"softplus does not overflow", "x f32[2] -30 200", "y = Softplus(x)",
     "y f32[2] 9.3576e-14 200"},
    {"gelu's tail", "x f32[1] -4", "y = Gelu(x) {'approximate': 'tanh'}", "y f32[1] -7.0246e-05"},
    {"a dtype by name or number", "x f32[1] 2.5", "y = Cast(x) {'to': 'i8'}; z = Cast(x) {'to': 7}",
     "y i8[1] 2; z i64[1] 2"},
    {"halves are rounded once", "x f16[2] 300 400", "y = ReduceL2(x)", "y f16[1] 500"},
    {"quantizing saturates", "x f32[3] -9 2.5 999", "y = QuantizeLinear(x) {'y_scale': 1.0}",
     "y u8[3] 0 2 255"},
    {"zeros get a scale of 1", "x f32[1] 0", "y, s = DynamicQuantizeLinear(x)",
     "y u8[1] 0; s f32[] 1"},
};

static const model_case shapes[] = {
    {"a shape chain folds", SIX,
     "s = Shape(x); n = Gather(s) {'indices': 1}; u = Unsqueeze(n) {'axes': [0]};"
     "m = Constant() {'value_ints': [-1]}; t = Concat(u, m) {'axis': 0}; y = Reshape(x, t)",
     "y f32[3,2] 1 2 3 4 5 6"},
    {"expand as exporters write it", SIX,
     "s = Shape(x); e = Equal(s) {'B': -1}; w = Where(e, _, s) {'X': 1};"
     "k = Constant() {'value_float': 7}; y = Expand(k, w)",
     "y f32[2,3] 7 7 7 7 7 7"},
    {"a range down a symbol", SIX, "n = Size(x); y = Range(n) {'limit': 0, 'delta': -4}",
     "y i64[2] 6 2"},
    {"reshape copies a 0", SIX, "y = Reshape(x) {'shape': [0, -1, 1]}", "y f32[2,3,1] 1 2 3 4 5 6"},
    {"hardmax of nothing", "x f32[2,n=0]", "y = Hardmax(x)", "y f32[2,0]"},
    {"an empty batch", "x f32[n=0,4]", "y = Reshape(x) {'shape': [-1, 2]}", "y f32[0,2]"},
    {"a slice is clamped to a symbol", SIX,
     "y = Slice(x) {'starts': [-9, 1], 'ends': [1, '9223372036854775807']}", "y f32[1,2] 2 3"},
    {"a slice backwards", "x f32[n=8] 0 1 2 3 4 5 6 7",
     "y = Slice(x) {'starts': [7], 'ends': [0], 'steps': [-3]}", "y f32[3] 7 4 1"},
    {"nothing, backwards", "x f32[n=0]",
     "y = Slice(x) {'starts': [-1], 'ends': [-99], 'steps': [-1]}", "y f32[0]"},
    {"an uneven split", "x i32[n=5] 1 2 3 4 5", "y, z = Split(x) {'num_outputs': 2}",
     "y i32[3] 1 2 3; z i32[2] 4 5"},
    {"padding crops", ROW, "y = Pad(x) {'pads': [0, 0, -2, 0, 0, 1], 'constant_value': 9}",
     "y f32[1,1,4] 3 4 5 9"},
    {"reflection past the far end", "x i32[3] 1 2 3",
     "y = Pad(x) {'pads': [5, 0], 'mode': 'reflect'}", "y i32[8] 2 1 2 3 2 1 2 3"},
    {"tile", SIX, "y = Tile(x) {'repeats': [1, 2]}", "y f32[2,6] 1 2 3 1 2 3 4 5 6 4 5 6"},
    {"negative indices", SIX "; i i64[2] -1 0", "y = Gather(x, i) {'axis': 1}",
     "y f32[2,2] 3 1 6 4"},
    {"known indices", SIX, "y = Gather(x) {'axis': 1, 'indices': [2, 0]}", "y f32[2,2] 3 1 6 4"},
    {"a known index past a symbol", SIX, "y = Gather(x) {'indices': 2}",
     "!an index must lie inside"},
};

static const model_case reductions[] = {
    {"a product over nothing", "a f32[2,0]; b f32[0,1]", "y = MatMul(a, b)", "y f32[2,1] 0 0"},
    {"a vector on the left", "v f32[n=2] 1 10; " SIX, "y = MatMul(v, x)", "y f32[3] 41 52 63"},
    {"a mean over a symbol", SIX, "y = ReduceMean(x) {'axes': [1], 'keepdims': 0}", "y f32[2] 2 5"},
    {"log-sum-exp of infinities", "x f32[2,1] -inf inf", "y = ReduceLogSumExp(x) {'axes': [1]}",
     "y f32[2,1] -inf inf"},
    {"argmax finds nan", "x f32[3] 1 nan 5", "y = ArgMax(x)", "y i64[1] 1"},
    {"an exclusive sum backwards", SIX, "y = CumSum(x) {'axis': 1, 'exclusive': 1, 'reverse': 1}",
     "y f32[2,3] 5 3 0 11 6 0"},
    {"layer norm of a large mean", "x f32[2] 100000 100002; s f32[2] 1 1",
     "y = LayerNormalization(x, s) {'epsilon': 0}", "y f32[2] -1 1"},
    {"softmax before opset 13", "x f32[1,2,2] 9 9 9 9", "{'opset': 11} y = Softmax(x)",
     "y f32[1,2,2] 0.25 0.25 0.25 0.25"},
    {"softmax since", "x f32[1,2,2] 999 999 0 -inf", "y = Softmax(x)", "y f32[1,2,2] 0.5 0.5 1 0"},
    {"a small log-probability", "x f32[2] 0 -30", "y = LogSoftmax(x)", "y f32[2] -9.3576e-14 -30"},
    {"a batched trace", "x f32[1,2,2] 1 2 3 4", "y = Einsum(x) {'equation': '...ii ->...'}",
     "y f32[1] 5"},
    {"einsum of three", SIX, "y = Einsum(x, x, x) {'equation': 'ij,kj,kl->i'}",
     "y f32[2] 564 1347"},
};

static const model_case windows[] = {
    {"the ceiling's overhang is not counted", ROW,
     "y = AveragePool(x) {'kernel_shape': [2], 'strides': [2], 'ceil_mode': 1, "
     "'count_include_pad': 1}",
     "y f32[1,1,3] 1.5 3.5 5"},
    {"nor is padding", ROW, "y = AveragePool(x) {'kernel_shape': [3], 'pads': [1, 1]}",
     "y f32[1,1,5] 1.5 2 3 4 4.5"},
    {"zeros before a maximum count", "x f32[1,1,2] -1 -2",
     "p = Pad(x) {'pads': [0, 0, 1, 0, 0, 0]}; y = MaxPool(p) {'kernel_shape': [2]}",
     "y f32[1,1,2] 0 -1"},
    {"a maximum's own padding does not", "x f32[1,1,2] -1 -2",
     "y, i = MaxPool(x) {'kernel_shape': [2], 'pads': [1, 1]}",
     "y f32[1,1,3] -1 -1 -2; i i64[1,1,3] 0 0 1"},
    {"same padding of a symbol", ROW "; w f32[1,1,2] 1 10",
     "y = Conv(x, w) {'auto_pad': 'SAME_LOWER', 'strides': [2]}", "y f32[1,1,3] 10 32 54"},
    {"a transposed convolution multiplies no gaps", "x f32[1,1,n=2] 1 inf; w f32[1,1,3] 1 2 3",
     "y = ConvTranspose(x, w) {'strides': [4]}", "y f32[1,1,7] 1 2 3 0 inf inf inf"},
    {"nearest by a whole factor", SIX, "y = Resize(x) {'scales': [1, 2]}",
     "y f32[2,6] 1 1 2 2 3 3 4 4 5 5 6 6"},
    {"linear over a symbol", "x f32[n=2] 0 4", "y = Resize(x) {'scales': [2], 'mode': 'linear'}",
     "y f32[4] 0 1 3 4"},
    {"resize at opset 10", "x f32[2] 0 4",
     "{'opset': 10} y = Resize(x) {'scales': [2], 'mode': 'linear'}", "y f32[4] 0 2 4 4"},
};

static const model_case control[] = {
    {"a branch captures", "c bool[] 0; x f32[n=2] 1 2",
     "y = If(c) {'then_branch': {<: a = Neg(x) -> a>}, 'else_branch': {<: b = Mul(x, t) -> b>}};"
     "t = Add(x, x)",
     "y f32[2] 2 8"},
    {"a known branch may change the rank", "x f32[1] 3",
     "n = Size(x); c = Equal(n) {'B': 1};"
     "y = If(c) {'then_branch': {<: a = Squeeze(x) -> a>}, 'else_branch': {<: b = Neg(x) -> b>}}",
     "y f32[] 3"},
    {"a loop that stops itself", "x f32[] 1",
     "go = Less(x) {'B': 9};"
     "y = Loop(_, go, x) {'body': {<i, c, v: w = Add(v, v); d = Less(w) {'B': 9} -> d, w>}}",
     "y f32[] 16"},
    {"a loop with scan outputs", "x i64[n=3] 5 6 7",
     "n = Size(x); y, z = Loop(n, _, n) {'body': {<i, c, v: e = Gather(x, i); w = Add(v, e) -> c, "
     "w, v>}}",
     "y i64[] 21; z i64[3] 3 8 14"},
    {"a loop of no trips", "x i64[n=0]",
     "n = Size(x); y, z = Loop(n, _, n) {'body': {<i, c, v: w = Add(v, i) -> c, w, v>}}",
     "y i64[] 0; z i64[0]"},
    {"a branch in a loop sees a shape from outside", SIX,
     "s = Shape(x); y = Loop(_, _, x) {'M': 3, 'body': {<i, c, v: o = Equal(i) {'B': 1};"
     "w = If(o) {'then_branch': {<: a = Add(v, x) -> a>},"
     "'else_branch': {<: b = Reshape(v, s) -> b>}} -> c, w>}}",
     "y f32[2,3] 2 4 6 8 10 12"},
    {"scan outputs of a loop that may stop", "x f32[] 1",
     "go = Constant() {'value': {'dtype': 'bool', 'shape': [], 'values': [1]}};"
     "y = Loop(_, go) {'M': 3, 'body': {<i, c: d = Less(x) {'B': 9} -> d, i>}}",
     "y i64[3] 0 1 2"},
    {"scan outputs of a loop that does stop", "go bool[] 1",
     "y = Loop(_, go) {'M': 9, 'body': {<i, c: d = Less(i) {'B': 1} -> d, i>}}", "y i64[2] 0 1"},
    {"scan outputs of a loop that never starts", "go bool[] 0",
     "y = Loop(_, go) {'M': 1, 'body': {<i, c: d = Not(c) -> d, i>}}", "y i64[0]"},
    {"scan outputs of a size in the data", "x i64[2] 1 0",
     "y = Loop(_, _) {'M': 2, 'body': {<i, c: e = Mul(x, i); z = NonZero(e) -> c, z>}}",
     "!may change from trip to trip"},
    {"a scan backwards", SIX "; s f32[n=2] 0 0",
     "t, y = Scan(s, x) {'num_scan_inputs': 1, 'scan_input_axes': [1], 'scan_input_directions': "
     "[1],"
     "'scan_output_axes': [1], 'body': {<a, e: b = Add(a, e) -> b, b>}}",
     "y f32[2,3] 3 5 6 6 11 15"},
    {"an LSTM", CELL, "y = LSTM(x, w, r)", "y f32[2,1,1,1] 0.17427 0.5281"},
    {"an LSTM over nothing", "x f32[0,1,1]; w f32[1,4,1] 1 1 1 1", "y, h = LSTM(x, w, w)",
     "y f32[0,1,1,1]; h f32[1,1,1] 0"},
    {"a GRU over a symbol that is 0", "x f32[t=0,1,1]; w f32[1,3,1] 1 1 1", "y, h = GRU(x, w, w)",
     "y f32[0,1,1,1]; h f32[1,1,1] 0"},
    {"an LSTM past its length", CELL,
     "y, h = LSTM(x, w, r) {'sequence_lens': [1], 'direction': 'reverse'}",
     "y f32[2,1,1,1] 0.17427 0; h f32[1,1,1] 0.17427"},
    {"a query that sees no key", "q f32[1,1,2,1] 1 2; m bool[2,2] 0 0 0 1",
     "y = Attention(q, q, q, m)", "y f32[1,1,2,1] 0 2"},
    {"a function with an attribute", "x f32[1] -8",
     "{'functions': [{'name': 'F', 'attrs': {'k': 0.5}, <a: b = LeakyRelu(a) {'alpha': {'ref': "
     "'k'}} -> b>}]}"
     "y = F(x); z = F(y) {'k': 0.25}",
     "y f32[1] -4; z f32[1] -1"},
};

#define BOXES "x f32[1,1,h=2,w=3] 1 2 3 4 5 6; "

static const model_case searches[] = {
    {"top k breaks ties by place", "x f32[n=5] 1 nan 3 3 -inf", "y, i = TopK(x) {'K': [3]}",
     "y f32[3] nan 3 3; i i64[3] 1 2 3"},
    {"top k of too few", "x f32[2] 1 2", "y = TopK(x) {'k': 3}", "!3 elements cannot be chosen"},
    {"a mean of large integers", "x i64[2] -9e18 7; i i64[2] 0 0; u i64[2] -9e18 -9e18",
     "y = ScatterElements(x, i, u) {'reduction': 'mean'}", "y i64[2] -9e+18 7"},
    {"an integer mean rounds down", "x i8[1] -128; i i64[1] 0; u i8[1] -127",
     "y = ScatterElements(x, i, u) {'reduction': 'mean'}", "y i8[1] -128"},
    {"a scatter adds bools by or", "x bool[2] 1 0; i i64[3] 0 0 1; u bool[3] 1 0 0",
     "y = ScatterElements(x, i, u) {'reduction': 'add'}", "y bool[2] 1 0"},
    {"a mean of large doubles", "x f64[1] 1.5e308; i i64[1] 0",
     "y = ScatterElements(x, i, x) {'reduction': 'mean'}", "y f64[1] 1.5e+308"},
    {"determinants that need a swap, or are 0", "x f32[b=2,n=2,n=2] 0 2 3 1 0 1 0 5", "y = Det(x)",
     "y f32[2] -6 0"},
    {"bins of whole pixels", BOXES "r f32[k=2,5] 0 0 0 2 1 0 2 0 5 0",
     "y = MaxRoiPool(x, r) {'pooled_shape': [1, 2]}", "y f32[2,1,1,2] 5 6 3 0"},
    {"samples by the size of each box", BOXES "r f32[k=2,4] 0 0 3 2 1 1 1 1; i i64[k=2] 0 0",
     "y = RoiAlign(x, r, i)", "y f32[2,1,1,1] 3.5 0"},
    {"a small loss, spelt out", "x f32[2] 0 -20",
     "m = ReduceMax(x); d = Sub(x, m); e = Exp(d); s = ReduceSum(e); y = Log(s)",
     "y f32[1] 2.0612e-09"},
    {"a small sum of exponentials", "x f32[2] -30 -30; m f32[] 0",
     "d = Sub(x, m); e = Exp(d); s = ReduceSum(e); y = Log(s)", "y f32[1] -29.307"},
};

#define SLIDE "e = Add(i) {'B': 2}; y = Slice(x, i, e)"

static const model_case sequences[] = {
    {"a slice that slides with the trip", "x f32[n=4] 1 2 3 4; s f32[2] 0 0",
     "y = Loop(_, _, s) {'M': 3, 'body': {<t, c, v: i = Unsqueeze(t) {'axes': [0]};"
     "e = Add(i) {'B': 2}; p = Slice(x, i, e); w = Add(v, p) -> c, w>}}",
     "y f32[2] 6 9"},
    {"a slice that grows with the trip", "x f32[4] 1 2 3 4; s f32[] 0",
     "y = Loop(_, _, s) {'M': 3, 'body': {<t, c, v: i = Unsqueeze(t) {'axes': [0]};"
     "p = Slice(x, i) {'ends': [4]}; w = ReduceSum(p) {'keepdims': 0} -> c, w>}}",
     "!changes as a loop runs"},
    {"a slice from data", "x f32[4] 1 2 3 4; i i64[1] -3", SLIDE, "y f32[2] 2 3"},
    {"a slice from data past the end", "x f32[4] 1 2 3 4; i i64[1] 3", SLIDE, "!out of range"},
    {"a slice from data round the end", "x f32[4] 1 2 3 4; i i64[1] -1", SLIDE, "!out of range"},
    {"a scan of opset 8", "n i64[b=2] 1 2; s f32[b=2] 0 10; x f32[b=2,t=2] 1 2 3 4; k f32[] 2",
     "{'opset': 8} y, z = Scan(n, s, x) {'num_scan_inputs': 1, 'directions': [1],"
     "'body': {<a, e: f = Mul(e, k); b = Add(a, f) -> b, e>}}",
     "y f32[2] 2 24; z f32[2,2] 1 0 4 3"},
    {"a loop fills a sequence", "x f32[n=1] 3",
     "s = SequenceEmpty(); t = Loop(_, _, s) {'M': 3, 'body': {<i, c, v: f = Cast(i) {'to': 1};"
     "e = Mul(x, f); w = SequenceInsert(v, e) {'position': 0} -> c, w>}};"
     "y = ConcatFromSequence(t) {'axis': 0}",
     "y f32[3] 6 3 0"},
    {"an element chosen by data", "x f32[2,2] 1 2 3 4; i i64[] -1",
     "s = SplitToSequence(x) {'axis': 1, 'keepdims': 0};"
     "t = SequenceMap(s) {'body': {<a: b = Neg(a) -> b>}}; y = SequenceAt(t, i)",
     "y f32[2] -2 -4"},
    {"a sequence through a branch", "x f32[3] 1 2 3; c bool[] 0",
     "s = SplitToSequence(x); t = If(c) {'then_branch': {<: a = SequenceErase(s) -> a>},"
     "'else_branch': {<: b = SequenceErase(s) {'position': 0} -> b>}};"
     "y = ConcatFromSequence(t) {'axis': 0}",
     "y f32[2] 2 3"},
    {"an optional value that depends on a branch", "x f32[] 1; c bool[] 0",
     "t = If(c) {'then_branch': {<: a = Optional(x) -> a>},"
     "'else_branch': {<: b = Optional() -> b>}}; y = OptionalHasElement(t)",
     "!depends on the branch"},
    {"a sequence as a tensor", "x f32[] 1", "s = SequenceConstruct(x); y = Neg(s)",
     "!must be a tensor"},
    {"a sequence as an output", "x f32[] 1", "y = SequenceConstruct(x)", "!return its tensors"},
    {"an attribute that a function lacks", "x f32[] 1",
     "{'functions': [{'name': 'F', 'declares': ['idle'], <a: b = Neg(a) -> b>}]}"
     "z = F(x) {'idle': 1}; y = F(z) {'k': 1}",
     "!node 'y'|no attribute 'k'"},
};

static const model_case selection[] = {
    {"nan is not zero", "x f32[n=2,2] 0 nan -0 2", "y = NonZero(x)", "y i64[2,2] 0 1 1 1"},
    {"nothing but zeros", "x i8[3] 0 0 0", "y = NonZero(x)", "y i64[1,0]"},
    {"a scalar has no coordinates", "x f32[] 1", "y = NonZero(x)", "y i64[0,1]"},
    {"a constant's count is a number", "x f32[] 1",
     "k = Constant() {'value_ints': [0, 7, 7]}; z = NonZero(k); y = Squeeze(z)", "y i64[2] 1 2"},
    {"a short condition", SIX "; c bool[k=2] 0 1", "y = Compress(x, c) {'axis': 1}",
     "y f32[2,1] 2 5"},
    {"a count is a dimension", "x f32[4] 5 0 7 0",
     "c = Cast(x) {'to': 'bool'}; k = Compress(x, c); s = Shape(k); y = Expand(s, s)",
     "y i64[2] 2 2"},
    {"counts that must agree", "x i32[3] 1 1 2; z i32[3] 1 2 3",
     "a = Unique(x); b = Unique(z); y = Add(a, b)", "!node 'y'"},
    {"unique zeros and nans", "x f32[5] nan 0 -1 -0 nan", "y, i, j, n = Unique(x)",
     "y f32[3] -1 0 nan; i i64[3] 2 1 0; j i64[5] 2 1 0 1 2; n i64[3] 1 2 2"},
    {"unique of nothing", "x f32[n=0]", "y, i, j = Unique(x) {'sorted': 0}",
     "y f32[0]; i i64[0]; j i64[0]"},
    {"no boxes", "b f32[1,n=0,4]; s f32[1,2,n=0]",
     "y = NonMaxSuppression(b, s) {'max_output_boxes_per_class': 5}", "y i64[0,3]"},
    {"boxes of no area suppress nothing", "b f32[1,2,4] 1 1 1 1 1 1 1 1; s f32[1,1,2] 1 2",
     "y = NonMaxSuppression(b, s) {'max_output_boxes_per_class': 5}", "y i64[2,3] 0 0 1 0 0 0"},
};

#define RUN(cases) model_cases_run(#cases, COUNT_OF(cases), cases)

int main(void)
{
    return RUN(arithmetic) + RUN(shapes) + RUN(reductions) + RUN(windows) + RUN(control) +
           RUN(searches) + RUN(sequences) + RUN(selection);
}
