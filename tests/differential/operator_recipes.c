/* At least one recipe for each operator, in the order of docs/operators.md. */
#include "tests/differential/recipe_parts.h"

#define MS "com.microsoft::"
#define ML "ai.onnx.ml::"
#define EITHER_WAY(dtype) "x=" dtype "[*a]; y=~" dtype "[*a]; $({x, y|x, y|y, x})"
#define POOLED "x=f[N,C,H,*s]; R=s+1; *k=[R:1..3]; "
#define POOL " kernel_shape=[*k]" STRIDES FLAG(ceil_mode) "{| pads=[2*R:0..k(I%R)-1]| " AUTO_PAD "}"
#define CONVOLVED(dtype)                                                                           \
    "x=" dtype "[N,#C,H,*s]; R=s+1; G={1|1|divisor(C)|C}; O=G*{1|2|(1..9)}; *k=[R:1..{1|3|3|4}]; "
#define CONV " group=G" STRIDES DILATIONS CONV_PADS
#define RECURRENT(gates, more)                                                                     \
    "{1:D=1|D=1|D=2}; H=1..9; x=f[{2:S,N|S,N|N,S},#K]; " gates "x, +f[D,G*H,K], +f[D,G*H,H], "     \
    "{_|+f[D,2*G*H]}, {_|i32[N]<1,S>}, {_|+f[{2:D,N|D,N|N,D},H]}" more ") hidden_size=H"           \
    "{1:| direction='reverse'| direction='bidirectional'}{2:|| layout=1}" REAL(clip)
#define ACTIVATION "{'Tanh'|'Relu'|'Sigmoid'|'Softsign'|'Softplus'}"
#define RESIZE_MODE                                                                                \
    "{| mode='linear'| mode='linear'| mode='cubic'" MAYBE(cubic_coeff_a, "-0.5")                   \
        FLAG(exclude_outside) "| nearest_mode={'floor'|'ceil'|'round_prefer_ceil'}}"
#define COORDINATES                                                                                \
    MAYBE(coordinate_transformation_mode,                                                          \
          "{'pytorch_half_pixel'|'align_corners'|'asymmetric'|'half_pixel_symmetric'}")
#define RESIZE_SCALE "{0.5|2.0|3.0|1.5|0.75|1.0|0.3..2.7}"
#define INDEX(bound) "<{0|-" bound "}," bound "-1>"
#define COMBINE "{| reduction='add'| reduction={'mul'|'max'|'min'}}"
#define DOMINANT "x=z[*a,N,N]; m=Add(x, Mul(Cast(EyeLike(+f32[N,N])) to=:z, z({9|-9}))); "
#define SEQUENCE "x=t[*a,#A,*b]; _s=SequenceConstruct(x, t[*a,A,*b]{|, t[*a,A,*b]}); "
#define JOINED "ConcatFromSequence(_t) axis=" AXIS FLAG(new_axis)
#define VARIABLE "x=Identity({f|f|f|z}[*a]); "
#define BLOCKS(format, elements, bytes)                                                            \
    "DequantizePacked(u8[N*" #bytes "]<0,{60|255}>, [N," #elements "]) format='gguf:" #format "'"

/* clang-format off */
const recipe operator_recipes[] = {
    {1, "Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Expm1 Floor IsNaN Log1p Round Sin Sinh "
        "Tan HardSwish Mish Sigmoid Softplus Softsign Tanh", "$(f[*a])"},
    {2, "Exp Log Reciprocal Sqrt", "$(z[*a])"},
    {3, "Abs Neg", "$(m[*a])"},
    {2, "Sign Relu", "$(n[*a])"},
    {6, "Add Sub Mul Div", EITHER_WAY("m")},
    {2, "Equal", EITHER_WAY("t")},
    {2, "Greater GreaterOrEqual Less LessOrEqual Max Min", EITHER_WAY("n")},
    {1, "And Or Xor", EITHER_WAY("bool")},
    {1, "BitwiseAnd BitwiseOr BitwiseXor", EITHER_WAY("i")},
    {2, "Mod", "$({1:i|n}[*a], ~{1:i|n}[*a]){1:| fmod=1}"},
    {2, "BitShift", "$(i[*a], ~i[*a]{|<0,9>}) direction={'LEFT'|'RIGHT'}"},
    {1, "BitwiseNot", "$(i[*a])"},
    {1, "Not", "$(bool[*a])"},
    {1, "BitCast", "$({1:f32|i64|f16|u8|u32|f64}[*a]) to=:{1:i32|f64|i16|i8|f32|u64}"},
    {6, "Cast", "$(r[*a]) to=:{s|s|t}"},
    {1, "CastLike", "$(r[*a], +t[])"},
    {3, "Clip", "$(n[*a], {_|+n[]}{|, +n[]})"},
    {1, "IsInf", "$(f[*a])" FLAG(detect_negative) FLAG(detect_positive)},
    {1, "Max Min Sum Mean", "$(f[*a]{|, ~f[*a]}{|, ~f[*a]})"},
    {4, "Pow", "$(n[*a], {~n[*a]|~i[*a]<0,5>|~f[*a]|n({2|3|-1|0|1|-2|4|5})|f({0.5|-0.5|1.5})})"},
    {5, "Where", "x=t[*a]; $(~bool[*a], {x, ~t[*a]|~t[*a], x})"},

    {1, "Celu Elu LeakyRelu Swish ThresholdedRelu", "$(f[*a])" REAL(alpha)},
    {1, "Dropout", "y,m=$(f[*a]{|, f32(0.5)})"},
    {1, "GeGLU", "$(f[*a], f[*a])" MAYBE(approximate, "'tanh'")},
    {2, "Gelu", "$(f[*a])" MAYBE(approximate, "'tanh'")},
    {1, "HardSigmoid", "$(f[*a])" REAL(alpha) REAL(beta)},
    {1, "PRelu", "$(n[*a], ~n[*a])"},
    {1, "Selu", "$(f[*a])" REAL(alpha) REAL(gamma)},
    {1, "Shrink", "$(n[*a])" REAL(bias) REAL(lambd)},
    {1, "SwiGLU", "$(f[*a], f[*a])" REAL(alpha)},

    {1, "BlackmanWindow HammingWindow HannWindow",
     "x=f32[*a,A]; Mul(x, $(A)" FLAG(periodic) ")"},
    {1, "Constant", "$() {value=@t[#*a]|value_float=0.3|value_floats=[A:-1.0..1.0]|value_int=7|"
                    "value_ints=[A:-9..9]}"},
    {1, "ConstantOfShape", "$(Shape(t[*a]))" MAYBE(value, "@r[1]")},
    {2, "DepthToSpace", "x=t[N,#C,H,W]; B=1..3; $({x|Tile(x, [1,B*B,1,1])}) blocksize=B"
                        MAYBE(mode, "'CRD'")},
    {2, "SpaceToDepth", "x=t[N,C,H,W]; B=1..3; $({x|Tile(x, [1,1,B,B])}) blocksize=B"},
    {3, "Expand", "x=t[*a,*b]; {$(Unsqueeze(x, [0+a]), [*a,A,b:1])|$(x, [A,*a,*b])|"
                  "$(~t[*a,*b], Shape(x))}"},
    {1, "EyeLike", "$(r[A,B])" MAYBE(k, "-3..3") MAYBE(dtype, ":s")},
    {2, "Flatten", "$(t[*a]) axis=-a..a"},
    {1, "Identity Size StopGradient", "$(t[*a])"},
    {2, "Range", "x=t[A,*a]; {$(k(-3..3), k(A), k(1..3))|$(k(A), k(-3..3), k(-3..-1))|"
                 "$(w(-2.0..0.0), w(0.0..3.0), w(0.1..1.0))}"},
    {8, "Reshape", "x=t[*a,*b]; {$(x, [a:0,-1])|$(x, [-1,*b]) allowzero=1|$(x, [*b,*a]) allowzero=1|"
                   "P=product(b); D=divisor(P); $(x, [*a,D,P/D]) allowzero=1|"
                   "P=product(a); D=divisor(P); $(x, [{D,-1|-1,D}])}"},
    {1, "Shape", "$(t[*a])" MAYBE(start, "-5..5") MAYBE(end, "-5..5")},
    {2, "Squeeze", "{$(t[*a,1,*b], [" AXIS "])|$(t[#*a])}"},
    {3, "Tile", "$(t[*a], [a:{1..2|0..3}])"},
    {8, "Transpose", "$(t[*a]){| perm=[*order(a)]| perm=[*order(a)]}"},
    {2, "Unsqueeze", "$(t[*a], {[-a-1..a]|[0,-1]|[a+1,0]})"},

    {2, "CenterCropPad", "x=t[*a]; {$(x, [a:1..9])|*e=[*axes(a)]; $(x, [e:1..9]) axes=[*e]}"},
    {8, "Concat", "x=t[*a,A,*b]; $({|t[*a,B,*b], }x{|, x|, t[*a,C,*b]|, t[*a,C,*b], t[*a,D,*b]}) "
                  "axis=" AXIS},
    {7, "Pad", "x=t[*a]; *e=[*axes(a)]; $(x, [2*{1:a|e}:{0..2|0..1|-1..3|0..7}], {_|+t[]}{1:|, k([*e])})"
               "{|| mode='reflect'| mode='edge'| mode='wrap'}"},
    {5, "Slice", "x=t[*a]; *e=[*axes(a)]; $(x, k([e:-8..8]), k([e:{-9..9|99|-99}]), k([*e])"
                 "{|, k([e:{1..3|-3..-1}])})"},
    {5, "Slice", "x=t[*a,A,*b]; $(x, {[0..2], [{99|-1|A}], [" AXIS "], [1..3]|"
                 "[-1], [-9223372036854775807], [" AXIS "], [-3..-1]})"},
    {1, "Slice", "x=t[*a,A,*b]; W=1..A; s=!i64[1]<0,A-W>; $(x, s, Add(s, [W]), [" AXIS "])"},
    {4, "Split", "x=t[*a,A,*b]; {y,z=$(x) num_outputs=2|y,z,v=$(x) num_outputs=3|"
                 "B=0..A; y,z=$(x, [B,A-B])} axis=" AXIS},

    {6, "Gather", "$(t[*a,A,*b], {k[*c]" INDEX("A") "|-A..A-1}) axis=" AXIS},
    {3, "GatherElements", "$(t[*a,A,*b], k[*a,B,*b]" INDEX("A") ") axis=" AXIS},
    {1, "GatherElements", "$(t[A,#B], k[C,1..B]" INDEX("A") ")"},
    {3, "GatherND", "{$(t[*a,A,*b], i64[*a,*c,1]" INDEX("A") ") batch_dims=a|"
                    "x=t[A,B,*b]; $(x, Concat(i64[*c,1]" INDEX("A") ", i64[*c,1]" INDEX("B") ") axis=-1)}"},
    {2, "OneHot", "D=1..9; $(k[*a]{|<-D-1,D>}, {k|f32}(D), +t[2])" MAYBE(axis, "-a-1..a")},
    {1, "ReverseSequence", "$(t[{1:S,N|N,S},*a], i64[N]<0,S>){1:| batch_axis=0 time_axis=1}"},
    {1, "Scatter", "$(t[*a,A,*b], k[*a,B,*b]" INDEX("A") ", t[*a,B,*b]) axis=" AXIS},
    {4, "ScatterElements", "$(t[*a,A,*b], k[*a,B,*b]" INDEX("A") ", t[*a,B,*b]) axis=" AXIS COMBINE},
    {4, "ScatterND", "{$(t[A,*b], i64[*c,1]" INDEX("A") ", t[*c,*b])|x=t[A,B,*b]; "
                     "$(x, Concat(i64[*c,1]" INDEX("A") ", i64[*c,1]" INDEX("B") ") axis=-1, t[*c,*b])}"
                     COMBINE},
    {2, "TensorScatter", "x=t[N,*a,A,*b]; S=1..A; $(x, t[N,*a,S,*b]{|, i64[N]<0,{1:A-S|2*A}>}) "
                         "axis={1+a|-1-b}{1:| mode='circular'}"},
    {2, "Trilu", "$(t[*a,A,B]{|, i64[]<-4,4>|, +i64[]})" FLAG(upper)},

    {3, "ArgMax ArgMin", "$(n[*a,A,*b]) axis=" AXIS FLAG(keepdims) FLAG(select_last_index)},
    {3, "CumProd CumSum", "$(m[*a,A,*b], k(" AXIS "))" FLAG(exclusive) FLAG(reverse)},
    {1, "LogCumSumExp", "$(f[*a,A,*b]) axis=" AXIS},
    {2, "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceProd ReduceSumSquare",
     "$(n[*a]{|, [*axes(a)]|, [*axes(a)]})" FLAG(keepdims) FLAG(noop_with_empty_axes)},
    {5, "ReduceMax ReduceMin ReduceMean ReduceSum",
     "$(t[*a]{|, [*axes(a)]|, [*axes(a)]})" FLAG(keepdims) FLAG(noop_with_empty_axes)},
    {4, "TopK", "y,z=$(n[*a,A,*b], [{0..A|1..A|A}]) axis=" AXIS FLAG(largest)},

    {3, "BatchNormalization", "x=f[N,C,*a]; {1:y|y|y,m,v}=$(x, +f[C], +f[C], +f[C], f[C]<0.1,2.0>)"
                              "{1:|| training_mode=1" MAYBE(momentum, "0.7") "}" MAYBE(epsilon, "0.01")},
    {2, "GroupNormalization", "x=f[N,#C,*a]; $(x, +f[C], +f[C]) num_groups=divisor(C)" REAL(epsilon)},
    {3, "Hardmax LogSoftmax Softmax", "$(f[*a,A,*b]) axis=" AXIS},
    {2, "InstanceNormalization", "$(f[N,C,H,*a], +f[C], +f[C])" REAL(epsilon)},
    {1, "LRN", "$(f[N,C,H,W]) size=1..5" REAL(alpha) REAL(beta) REAL(bias)},
    {4, "LayerNormalization", "{y|y,m,v}=$(f[*a,A,*b], {+|+|~}f[A,*b]{|, +f[A,*b]}) axis=" AXIS
                              REAL(epsilon)},
    {1, "LpNormalization", "$(f[*a,A,*b]) axis=" AXIS " p=1..2"},
    {1, "MeanVarianceNormalization", "{$(f[N,C,H,W])|$(f[*a]) axes=[*axes(a)]}"},
    {2, "RMSNormalization", "$(f[*a,A,*b], +f[A,*b]) axis=" AXIS REAL(epsilon)},

    {5, "Einsum", "$({1:m[A,B], m[B,C]|m[*a,A,B], m[*a,C,B]|m[*a,A,A]|m[A,B,C]|m[A], m[B]|"
                  "m[A,B], m[B,C], m[C,D]|m[A,B,C], m[C,B,D]|m[A,B], m[A,B]|m[B,A]|m[A,B,C], m[A,1,C]}) "
                  "equation={1:'ij,jk'|'...ij,...kj->...ki'|'...ii->...i'|'ijk->ki'|'i,j->ji'|"
                  "'ab,bc,cd->da'|'abc,cbd->dba'|'ij,ij->'|'ba'|'abc,abc->ab'}"},
    {5, "Gemm", "$(m[{1:M,K|K,M}], m[{2:K,N|N,K}]{|, ~m[M,N]}){1:| transA=1}{2:| transB=1}"
                MAYBE(alpha, "{2.0|0.5|0.0|1.0}") MAYBE(beta, "{2.0|0.5|0.0|1.0}")},
    {1, "GroupedMatMul", "$(f[M,K], +f[G,{1:K,N|N,K}], i64[M,E]<0,G-1>{|, +f[G,N]}){1:| transB=1}"},
    {10, "MatMul", "{$(m[*a,M,K], m[{|*a,|a:1,}K,N])|$(m[*a,K], m[K])|$(m[K], m[*a,K,N])|"
                   "x=m[*a,K,N]; $(m[M,K], x)}"},

    {1, "Cholesky", "x=w[*a,N,K]; $(Add(Einsum(x, x) equation='...ik,...jk->...ij', "
                    "EyeLike(+w[N,N])))" FLAG(upper)},
    {1, "Det Inverse", "{$(z[*a,N,N])|" DOMINANT "$(m)}"},
    {1, "Solve", DOMINANT "$({m|x}, z[{N|*a,N,K|N,K}])"},
    {1, "TriangularSolve", DOMINANT "$(m, z[{N|*a,N,K}])" FLAG(upper) FLAG(transA) FLAG(unit_diagonal)},

    {1, "Angle Conj Imag Real", "$(c[*a])"},
    {2, "Complex", "$(w[*a], ~w[*a])"},

    {4, "AveragePool", POOLED "$(x)" POOL DILATIONS FLAG(count_include_pad)},
    {1, "CausalConvWithState", "x=f[N,#C,L]; K=1..4; y,z=$(x, +f[C,1,K], {_|+f[C]}{|, +f[N,C,K-1]})"
                               MAYBE(activation, "'silu'")},
    {2, "Col2Im", "R=1..3; *k=[R:1..3]; *s=[R:1..3]; *d=[R:1..2]; *o=[R:1..3]; *p=[2*R:0..1]; "
                  "$(n[N,C*product(k),product(o)], [R:(o(I)-1)*s(I)+(k(I)-1)*d(I)+1-p(I)-p(I+R)+"
                  "(0..s(I)-1)], [*k]) strides=[*s] dilations=[*d] pads=[*p]"},
    {10, "Conv", CONVOLVED("f") "$(x, {=|+}f[O,C/G,*k]{|, +f[O]})" CONV},
    {5, "ConvTranspose", CONVOLVED("f") "*t=[R:1..3]; *h=[H,*s]; $(x, +f[C,O/G,*k]{|, +f[O]}) group=G strides=[*t]"
                         DILATIONS "{" CONV_PADS MAYBE(output_padding, "[R:0..t(I)-1]") "|"
                         " output_shape=[R:t(I)*(h(I)-1)+k(I)-(0..2)]}"},
    {1, "DeformConv", "x=f[N,#C,#H,#W]; G=divisor(C); F=divisor(C); A=1..2; B=1..3; O=G*(1..3); "
                      "$(x, +f[O,C/G,A,B], +f[N,2*F*A*B,H+3-A,W+3-B], {_|+f[O]}"
                      "{|, +f[N,F*A*B,H+3-A,W+3-B]}) group=G offset_group=F pads=[4:1]"},
    {2, "GlobalAveragePool GlobalMaxPool", "$(f[N,C,H,*s])"},
    {1, "GlobalLpPool", "$(f[N,C,H,*s])" MAYBE(p, "1..3")},
    {2, "LpPool", POOLED "$(x)" POOL DILATIONS MAYBE(p, "1..3")},
    {5, "MaxPool", "x={f|f|q}[N,C,H,*s]; R=s+1; *k=[R:1..3]; {y|y,i}=$(x)" POOL DILATIONS
                   FLAG(storage_order)},
    {1, "MaxUnpool", POOLED "y,i=MaxPool(x) kernel_shape=[*k] strides=[*k]; "
                     "$(y, i, Shape(x)) kernel_shape=[*k] strides=[*k]"},

    {1, "AffineGrid", "{$(f[N,2,3], [N,C,H,W])|$(f[N,3,4], [N,C,D,H,W])}" FLAG(align_corners)},
    {4, "GridSample", "$(f[N,C,{1:H,W|H,W|H|D,H,W}], +f[N,{1:A,B,2|A,B,2|A,1|A,B,E,3}])"
                      FLAG(align_corners) MAYBE(mode, "{'nearest'|'cubic'}")
                      "{| padding_mode='border'| padding_mode='reflection'}"},
    {1, "MaxRoiPool", "x=f[N,C,H,W]; $(x, Concat(f[K,1]<0,N-1>, f[K,2]<-1.0,4.0>, f[K,2]<2.0,9.0>) "
                      "axis=1) pooled_shape=[2:1..3]" REAL(spatial_scale)},
    {8, "Resize", "x={f|f|f|q}[N,C,H,W]; {$(x, _, f32([1,1," RESIZE_SCALE "," RESIZE_SCALE "]))|"
                  "$(x, _, _, [N,C,1..12,1..12])|$(x, _, _, [2:1..12]) axes={[2,3]|[3,2]|[-2,-1]}"
                  MAYBE(keep_aspect_ratio_policy, "{'not_larger'|'not_smaller'}") "}"
                  RESIZE_MODE COORDINATES "{|| antialias=1}"},
    {1, "Resize", "$(f[N,C,H,W], f32([2:-0.3..0.4,2:0.6..1.3]), _, [2:1..9]) axes=[2,3]" RESIZE_MODE
                  " coordinate_transformation_mode='tf_crop_and_resize'" REAL(extrapolation_value)},
    {2, "RoiAlign", "x=f[N,C,H,W]; $(x, Concat(f[K,2]<-2.0,4.0>, f[K,2]<2.0,9.0>) axis=1, "
                    "i64[K]<0,N-1>) output_height=1..3 output_width=1..3" MAYBE(sampling_ratio, "1..3")
                    MAYBE(mode, "'max'") REAL(spatial_scale)
                    MAYBE(coordinate_transformation_mode, "'output_half_pixel'")},
    {1, "Upsample", "$(f[N,C,H,W], f32([1,1,{2.0|1.5},{3.0|1.0}]))" MAYBE(mode, "'linear'")},

    {7, "Attention", "q=f[N,#H,S,#D]; G=divisor(H); {1:|P=0..5; }k=f[N,G,T,D]; v=f[N,G,T,E]; "
                     "{1:y{|,_,_,s}|y,l,m{|,s}}=$(q, k, v, {_|_|+{f|bool}[{|N,1,|N,H,}S,{1:T|T+P}]}"
                     "{1:|, f[N,G,P,D], f[N,G,P,E]})" FLAG(is_causal) REAL(scale) REAL(softcap)
                     MAYBE(qk_matmul_output_mode, "0..3")},
    {2, "Attention", "q=f[N,S,#W]; H=divisor(W); G=divisor(H); $(q, f[N,T,G*W/H], f[N,T,G*E]"
                     "{|, _, _, _, i64[N]<1,T>}) q_num_heads=H kv_num_heads=G" FLAG(is_causal)
                     MAYBE(left_window_size, "0..3") "{|| right_window_size=0..2}"},
    {1, "LinearAttention", "q=f[N,S,#W]; H=divisor(W); G=divisor(H); D=W/H; y,s=$(q, f[N,S,G*D]<-0.5,0.5>, "
                           "f[N,S,G*E], {_|+f[N,G,D,E]}, {1:_|f[N,S,{G|G*D}]<-1.0,0.0>}, "
                           "{2:_|f[N,S,G]<0.0,1.0>}) q_num_heads=H kv_num_heads=G "
                           "update_rule={1:{2:'linear'|'delta'}|{2:'gated'|'gated_delta'}}"},
    {3, "RotaryEmbedding", "x=f[N,{1:H,S,#D|S,#W}]; {1:|H=divisor(W); D=W/H; }K=1..D/2; "
                           "$(x, {+f[N,S,K], +f[N,S,K]|+f[P,K], +f[P,K], i64[N,S]<0,P-1>}) "
                           "rotary_embedding_dim=2*K{1:| num_heads=H}" FLAG(interleaved)},
    {1, "ai.onnx.preview::FlexAttention", "$(f[N,H,S,#D], f[N,H,T,D], f[N,H,T,E])" REAL(scale)
                                          "{| score_mod=<s=+f[N,H,S,T]: -> Tanh(s)>}"},

    {2, "GRU", RECURRENT("G=3; {y|y,h|y,h}=$(", "") FLAG(linear_before_reset)},
    {2, "LSTM", RECURRENT("G=4; {y|y,h,c}=$(", ", {_|+f[{2:D,N|D,N|N,D},H]}{|, +f[D,3*H]}")
                "{||| input_forget=1}"},
    {2, "RNN", RECURRENT("G=1; y,h=$(", "")
               "{| activations=[" ACTIVATION "{1:||," ACTIVATION "}]}"},

    {6, "If", "x=t[*a]; y=$({!bool[]|!bool[]|+bool[]|Greater(Size(x), 0..9)}) "
              "then_branch=<: -> like(x)> else_branch=<: -> {like(x)|Identity(x)|Identity(t[*a])}>"},
    {7, "Loop", "x=t[*a]; y{1:|,z}=$({1:{i64[]<0,3>|0..3}|0..3}, {_|+bool[]|bool(1)}, x) "
                "body=<i=!i64[], c=!bool[], v=x: n=like(v) -> {Identity(c)|Less(i, 0..2)}, n{1:|, any(n)}>"},
    {3, "Loop", "x=n[*a]; y,z=$(i64[]<0,4>, _, x, n[*a]) body=<i=!i64[], c=!bool[], u=x, v=x: -> "
                "Identity(c), {Identity(v)|Add(v, Cast(i) to=:n)}, {Identity(u)|like(Sub(u, v))}>"},
    {2, "Loop", "x=t[A,*a]; y,z=$(A, _, t[*a]) body=<i=!i64[], c=!bool[], v=+t[*a]: -> "
                "Identity(c), like(Gather(x, i)), Identity(v)>"},
    {4, "Scan", "x=n[*a,A,*b]; y,z=$(n[*a,*b], x) num_scan_inputs=1 scan_input_axes=[" AXIS "]"
                MAYBE(scan_input_directions, "[1]") MAYBE(scan_output_directions, "[1]")
                MAYBE(scan_output_axes, "[-1]")
                " body=<v=+n[*a,*b], e=+n[*a,*b]: n={Add(v, e)|like(Max(v, e))} -> n, any(n)>"},

    {1, "SequenceAt", SEQUENCE "$(_s, {k[]<-2,1>|k(0..1)})"},
    {1, "SequenceErase", SEQUENCE "_t=$(_s{|, -2..1}); " JOINED},
    {1, "SequenceInsert", SEQUENCE "_e=SequenceEmpty() dtype=:t; _t=$({_s|_e}, x{|, 0|, -1}); " JOINED},
    {1, "SequenceLength", SEQUENCE "$(_s)"},
    {1, "SequenceMap", SEQUENCE "_t=$(_s) body=<v=x: -> like(v)>; " JOINED},
    {1, "SplitToSequence", "x=t[*a,#A,*b]; B=0..A; _t=$(x{|, 1..3|, [B,A-B]}) axis=" AXIS FLAG(keepdims)
                           "; {SequenceAt(_t, -1..0)|ConcatFromSequence(_t) axis=0}"},
    {1, "OptionalGetElement OptionalHasElement", "_o=Optional(t[*a]); $(_o)"},

    {3, "ConvInteger", CONVOLVED("p") "$(x, {=|+}q[O,C/G,*k], {_|+p[]}{|, +q[{|O}]})" CONV},
    {3, "DequantizeLinear", "x={q|q|i32|i16|u16}[*a,A,*b]; B=1..4; "
                            "$(x, f[{1:|A|*a,(A+B-1)/B,*b}]<0.01,0.1>{|, +q[{1:|A|*a,(A+B-1)/B,*b}]}) "
                            "axis=" AXIS "{1:|| block_size=B}"},
    {2, "DynamicQuantizeLinear", "y,s,z=$(f32[*a])"},
    {3, "MatMulInteger", "$(p[*a,M,K], {=|+}q[{|*a,}K,N], {_|+p[]}{|, +q[{|N}]})"},
    {3, "QLinearConv", CONVOLVED("p") "$(x, " IN_P ", =q[O,C/G,*k], =f32[{1:|O}]<0.01,0.1>, "
                       "=q[{1:|O}], " OUT_P "{|, =i32[O]<-999,999>})" CONV},
    {3, "QLinearMatMul", "$(p[*a,M,K], " IN_P ", {=|+}q[K,N], " IN_Q ", " OUT_P ")"},
    {3, "QuantizeLinear", "x=f[*a,A,*b]; B=1..4; $(x, f[{1:|A|*a,(A+B-1)/B,*b}]<0.005,0.1>"
                          "{|, +{q|q|i16|u16}[{1:|A|*a,(A+B-1)/B,*b}]}) axis=" AXIS "{1:|| block_size=B}"},

    {1, MS "DequantizeLinear", "$(p[*a], " IN_P ")"},
    {1, MS "QuantizeLinear", "$(f32[*a], " IN_P ")"},
    {1, MS "DynamicQuantizeLSTM", "H=1..6; y,h,c=$(f32[S,N,#K], =q[1,K,4*H], =q[1,H,4*H], _, _, _, _, _, "
                                  "=f32[1]<0.001,0.01>, =q[1], =f32[1]<0.001,0.01>, =q[1]) hidden_size=H"},
    {1, MS "DynamicQuantizeMatMul", "$(f32[*a,M,#K], =q[K,#N], =f32[{1:|N}]<0.01,0.1>, {_|=q[{1:|N}]}"
                                    "{|, =f32[N]})"},
    {1, MS "GatherBlockQuantized", "B=16; $(=u8[#A,B*K/2], k[*a]<0,A-1>, =f32[A,K]<0.01,0.1>"
                                   "{|, =u8[A,(K+1)/2]}) block_size=B"},
    {1, MS "MatMulIntegerToFloat", "$(p[*a,M,#K], =q[K,#N], +" SCALE ", =f32[{1:|N}]<0.01,0.1>, {_|+p[]}, "
                                   "{_|=q[{1:|N}]}{|, =f32[N]})"},
    {3, MS "MatMulNBits", "x=f[*a,M,#K]; B={16|32|64}; T={2|4|4|8}; G=(K+B-1)/B; $(x, =u8[#N,G,B*T/8], "
                          "=f[N,G]<0.01,0.1>, {_|=u8[N,(G*T+7)/8]|=f[N,G]<0.0,8.0>}, _{|, =f[N]}) "
                          "K=K N=N bits=T block_size=B"},
    {1, MS "QGemm", "$(p[{1:M,K|K,M}], " IN_P ", =q[{2:K,#N|#N,K}], " IN_Q ", {_|=i32[N]<-999,999>}"
                    "{|, " OUT_P "}){1:| transA=1}{2:| transB=1}" REAL(alpha)},
    {1, MS "QLinearAdd " MS "QLinearMul", "$(p[*a], " IN_P ", ~p[*a], " IN_P ", " OUT_P ")"},
    {1, MS "QLinearAveragePool", "x=p[N,C,H,W]; R=2; *k=[R:1..3]; $(x, " IN_P ", " IN_P ")" POOL
                                 FLAG(count_include_pad) FLAG(channels_last)},
    {1, MS "QLinearConcat", "x=p[*a,A,*b]; $(" IN_P ", x, " IN_P ", p[*a,B,*b], " IN_P ") axis=" AXIS},
    {1, MS "QLinearGlobalAveragePool", "$(p[N,C,H,W], " IN_P ", " IN_P ")" FLAG(channels_last)},
    {1, MS "QLinearLeakyRelu", "$(p[*a], " IN_P ", " IN_P ")" REAL(alpha)},
    {1, MS "QLinearSigmoid", "$(p[*a], " IN_P ", " IN_P ")"},
    {1, MS "QLinearSoftmax", "$(p[*a,A,*b], " IN_P ", f32(0.00390625), =p[]) axis=" AXIS " opset={11|13}"},
    {1, MS "QLinearWhere", "x=p[*a]; $(~bool[*a], x, " IN_P ", ~p[*a], " IN_P ", " IN_P ")"},

    {2, "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss",
     "$(f[N,C,*a], k[N,*a]<{1:0|-1|0},C-1>{|, f[C]<0.1,2.0>}){1:| ignore_index=-1| ignore_index=0}"
     "{| reduction='none'| reduction='sum'}"},

    {14, "Grad", VARIABLE "$(ReduceSum(Cast(Real(any(x))) to=:w) keepdims=0, x)"},
    {6, "Vjp", VARIABLE "y=like(x); $(y, CastLike(+f32[*a], y), x)"},
    {6, "Jvp", VARIABLE "$(any(x), x, CastLike(+f32[*a], x))"},
    {3, "Hvp", VARIABLE "$(ReduceSum(Real(like(x))) keepdims=0, x, CastLike(+f32[*a], x))"},
    {2, "Jacobian", "x=Identity(f[*a]); $(any(x), x)"},

    {3, "Compress", "x=t[*a,A,*b]; {$(x, bool[{A|0..A}]) axis=" AXIS "|$(x, bool[0..A*product(a)])}"},
    {2, "NonMaxSuppression", "$(+f32[N,B,4], f32[N,C,B], {[1..9]|i64[1]<0,9>}, f32([0.0..1.0])"
                             "{|, f32([-1.0..1.0])})" FLAG(center_point_box)},
    {3, "NonZero", "$(r[A,*a])"},
    {3, "Unique", "{y|y,i,v,c}=$(n[*a,A,*b])" MAYBE(axis, AXIS) FLAG(sorted)},

    {2, "DFT", "$(+w[N,#L,{|M,}{1|2}], {_|1..20}, {1|-2})" FLAG(inverse) FLAG(onesided)},
    {1, "FFT IFFT IRFFT RFFT", "$(z[*a,#A,*b]{|, {1..20|131}}) axis=" AXIS
                               MAYBE(norm, "{'ortho'|'forward'}")},
    {1, "MelWeightMatrix", "$(1..8, 8..40, 8000, f32(0.0..300.0), f32(2000.0..4000.0))"},
    {1, "STFT", "x=Unsqueeze(w[N,L], [2]); W=1..L; $(x, 1..4, {+w[W]|_, W})" FLAG(onesided)},

    {2, "DequantizePacked", "{" BLOCKS(q4_0, 32, 18) "|" BLOCKS(q4_1, 32, 20) "|" BLOCKS(q5_0, 32, 22)
        "|" BLOCKS(q5_1, 32, 24) "|" BLOCKS(q8_0, 32, 34) "|" BLOCKS(q8_1, 32, 36) "|"
        BLOCKS(mxfp4, 32, 17) "|" BLOCKS(iq4_nl, 32, 18) "|" BLOCKS(q2_k, 256, 84) "|"
        BLOCKS(q3_k, 256, 110) "|" BLOCKS(q4_k, 256, 144) "|" BLOCKS(q5_k, 256, 176) "|"
        BLOCKS(q6_k, 256, 210) "|" BLOCKS(q8_k, 256, 292) "|" BLOCKS(iq4_xs, 256, 136) "}"},
    {1, "Pack", "B=1..8; y=$(u8[*a,A,*b]<0,1>) axis=" AXIS " {1:bits=B|radix=B+1 group_size=G}; "
                "{|Unpack(y, A) axis=a {1:bits=B|radix=B+1 group_size=G}}"},

    {1, ML "ArrayFeatureExtractor", "$(n[*a,A], i64[B]<0,A-1>)"},
    {1, ML "Binarizer", "$(w[*a])" REAL(threshold)},
    {1, ML "LinearClassifier", "x=f32[N,#K]; C=2..4; y,z=$(x) coefficients=[C*K:-1.0..1.0] "
                               "intercepts=[C:-1.0..1.0] classlabels_ints=[C:3*I]"
                               MAYBE(post_transform, "{'LOGISTIC'|'SOFTMAX'}")},
    {1, ML "LinearRegressor", "x=f32[N,#K]; $(x) coefficients=[C*K:-1.0..1.0] "
                              "intercepts=[C:-1.0..1.0] targets=C"},
    {1, ML "Normalizer", "$(w[N,K]) norm={'MAX'|'L1'|'L2'}"},
    {1, ML "Scaler", "x=w[N,#K]; L={1|K}; $(x) offset=[L:-1.0..1.0] scale=[L:-1.0..1.0]"},

    {2, "Cached", "x=n[#*a]; Add(x, $(like(x)))"},
    {3, "Custom", "$(f32[A,B]) function='running_sum' signature='update f32[m, n]'"},
    {0, NULL, NULL},
};
/* clang-format on */
