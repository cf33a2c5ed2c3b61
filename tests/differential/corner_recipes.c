/* Sizes and values that only a few lines of the passes are for; scripts/test-coverage finds those.
 */
#include "tests/differential/recipe_parts.h"

/* Weights, of which one column may be all zeros, very large or small, or not finite. */
#define ODD(first, rest)                                                                           \
    "Concat(Mul(=f32[1," rest "]<-0.3,0.3>, {f32(1)|f32(1)|f32(0)|f32(1.0e6)|f32(1.0e30)|"         \
    "f32(1.0e-30)|Div(f32(1), f32(0))}), =f32[" first "-1," rest "]<-0.3,0.3>) axis=0"
#define STORED(x) "{" x "|" x "|Cast(Cast(" x ") to=:{f16|bf16}) to=:f32}"
#define CODED(span)                                                                                \
    "MatMul(x, DequantizeLinear(=i8[K,N]<L,L+" span ">, =f32[K/B,N]<0.01,0.1>"                     \
    "{|, =i8[K/B,N]<L+7,L+8>}) axis=0 block_size=B)"
#define BYTES(x) "DequantizeLinear(QuantizeLinear(" x ", f32(0.02), p(3)), f32(0.02), p(3))"

/* clang-format off */
const recipe corner_recipes[] = {
    /* Narrow weights and reduced precision. */
    {4, "", "K={32|64|96|(16..99)}; N=33..80; w=" STORED(ODD("N", "K")) "; x=!f32[{M|32|48},K]; "
            "{MatMul(x, Transpose(w))|MatMul(w, Transpose(x))}"},
    {3, "", "C={64|96}; O={48|64}; A={1|1|3}; x=!f32[1,C,{H|6|9},{7|9}]; "
            "Conv(x, " ODD("O", "C,A,A") "){| strides=[1,2]}{| pads=[4:A/2]}"},
    {2, "", "K={32|48|(16..70)}; N=130; w=" STORED(ODD("N", "K")) "; x=Gather(w, !k[*a]<-N,N-1>); "
            "{|MatMul(x, Transpose(w))}"},
    /* Codes at the edge of 4 bits, with and without zero points. */
    {6, "", "K=16*(2..6); N=40..70; B={8|16|K}; L=-20..0; x=!f32[M,K]; " CODED("15") "; " CODED("16")},
    /* Integer products whose operands are not quite as a quantizer leaves them. */
    {2, "", "x=DequantizeLinear(!p[N,#C,H,W], =f32[C]<0.01,0.1>, =p[C]); "
            "Conv(x, DequantizeLinear(=q[O,C,3,3], f32(0.01))) pads=[4:1]"},
    {2, "", "x={Add|Sub}(Cast(!p[M,K]) to=:i32, {~i32[M,K]<-9,9>|Cast(+q[]) to=:i32|i32({300|40000})}); "
            "MatMul({x|Pad(x, [1,0,1,0])}, Cast({=|+}{q|i16|u16}[K,N]) to=:i32)"},
    {3, "", "G=2..3; C=4*(1..3); ConvInteger(!p[N,G*C,H,W], =q[G*O,C,A,B], +p[], +q[]) group=G pads=[4:1]"},
    {1, "", "x=" BYTES("!f32[*a,K]") "; MatMul({Transpose(Transpose(x))|Slice(x, [0], [999], [0], [2])}, "
            BYTES("!f32[K,N]") ")"},
    /* A few long sums, rows that crowd a cache, and as many axes as there can be. */
    {2, "", "x=!n[{1:66000|2,16*2100|3,22001|1,4100,16|1025,2,64}]; "
            "{ReduceSum|ReduceMax}(x{1:|, [1]||, [1,2]|, [0,2]})"},
    {2, "", "x=Tanh(!f32[5..9,{1|1|N},1024]); y=Concat(x, Neg(x)) axis=0; "
            "{Softmax(y) axis=0|CumSum(y, 0)|Sub(y, ReduceMax(y, [0]))}"},
    {1, "", "x=Reshape(!n[768], [2,1,2,2,1,2,2,2,1,2,2,3]); Flatten({ReduceSum|ReduceMin}(x, [0..11]))"},
    /* Zeros of either sign, in sums and ties. */
    {6, "", "x=!f[A,B]; z=Mul(Abs(x), f(-0.0)); ReduceSum(z, [0]); ReduceSum(z, [1]); CumSum(z, 1); "
            "y=Mul(x, f(0)); Concat(Max(f(0), y), Max(y, f(0)), Min(f(-0.0), y), Min(y, z)) axis=0; "
            "{ReduceMax|ReduceMin}(y, [0..1])"},
    /* Windows after windows, in pipelines with halos. */
    {4, "", "C=8*(1..4); x=Relu(Conv(!f32[1,3,{H|24|33},{17|24}], =f32[C,3,1,1])); "
            "y=Conv(x, =f32[C,1,3,3]) group=C pads=[4:0..1] strides=[2:1..2]; "
            "y={Tanh(y)|Pad(y, [0,0,2,0,0,0,1,0])}; "
            "{MaxPool|AveragePool}(y) kernel_shape=[3,3] pads=[4:1] strides=[2:1..2]"},
    {1, "", "x=!f32[1,#C,{20|40},{33|64}]; Conv(Conv(x, =f32[O,C,3,3]) pads=[4:1], =f32[1,O,3,3])"},
    /* A layer for a batch of one. */
    {4, "", "x=!f32[B,{32|48}]; K=64; y=Tanh(MatMul(Slice(Tile(x, [1,2]), [0], [K], [1]), =f32[K,32]<-0.3,0.3>)); "
            "{|Add(y, ReduceSum(y, [0]))|ReduceSum(y, [0])|TopK(y, [1..5])}"},
    /* Calls on what lies in other arrays. */
    {3, "", "x=Transpose(!f32[A,B]); y,z=Custom({Neg(x)|x}, Abs(x)) function='shuffle' "
            "signature='read f32[m, n], update f32[m, n], write f32[n, m]'; Concat(y, Transpose(z), x) axis=0..1"},
    {1, "", "h=!f32[#A,#B]; keep(h, Custom(h) function='running_sum' signature='update f32[m, n]'); "
            "Neg(!f32[A])"},
    {9, "", "v=MatMul(!f32[B,32], =f32[32,32]); x=Flatten(Tile(Unsqueeze(v, [0]), [5,1,32])); "
            "y=Custom(x) function='running_sum' signature='update f32[m, n]'; "
            "If(!bool[]) then_branch=<: -> Neg(y)> else_branch=<: -> Abs(y)>"},
    /* Buffers that must outlive a trip of a loop, in either branch. */
    {3, "", "x=!f32[A,B]; s=Softmax(x); t=CumSum(x, 0); Loop(2..4, _, x) body=<i=!i64[], c=!bool[], v=x: "
            "n=If({Less(i, 0..2)|Greater(i, 0..2)}) then_branch=<: -> Add(v, s)> else_branch=<: -> Add(v, t)> "
            "-> Identity(c), Softmax(CumSum(Mul(n, Softmax(n) axis=0), 1))>"},
    {0, NULL, NULL},
};
/* clang-format on */
