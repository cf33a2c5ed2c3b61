/* What exported models combine, and so what the passes look for; and state. */
#include "tests/differential/recipe_parts.h"

#define WEIGHT "<-0.3,0.3>"
#define ACTIVATE(x) "{Relu|Tanh|Sigmoid|Gelu|Identity|Identity}(" x ")"
/* Widens the last axis of x to K, so that the weights which follow are worth narrowing. */
#define DEEP                                                                                       \
    "x=f[*a,#D]; K={16|32|64|64|96|(17..80)}; N={32|48|64|(30..70)}; x=MatMul(x, =f[D,K]" WEIGHT   \
    "); "
#define FAKE_QUANTIZED "s==" SCALE "; z==p[]; x=DequantizeLinear(QuantizeLinear(x, s, z), s, z); "
#define REQUANTIZED                                                                                \
    "{|; s==f32[]<0.05,2.0>; z==p[]; DequantizeLinear(QuantizeLinear(y, s, z), s, z)}"

/* clang-format off */
const recipe idiom_recipes[] = {
    /* Sharing, joins and views. */
    {12, "", "x=n[*a]; {Add|Mul|Max|Sub}(x, like(x))"},
    {4, "", "x=t[*a,A,*b]; Concat({x, like(x)|like(x), like(x)|like(x), x, like(x)}) axis=" AXIS},
    {3, "", "x=n[*a,A,A]; {Add|Sub|MatMul}(x, Transpose(x) perm=[a:I,a+1,a])"},
    {3, "", "x=n[*a,A,*b]; {Add|Sub}(Slice(x, [1], [99999], [0+a]), Slice(x, [0], [-1], [0+a]))"},
    {2, "", "x=n[*a,A,*b]; Sub(x, Slice(x, [-1], [-99999], [0+a], [-1]))"},
    {4, "", "x=t[*a]; y=Reshape(Transpose(x) perm=[*order(a)], Shape(x)) allowzero=1; "
            "Transpose(y) perm=[*order(a)]"},
    {3, "", "x=t[*a,A,*b]; y=Concat(x, t[*a,B,*b]) axis=a; Slice(y, [{0|A|0..3}], [{A|-1|999}], [0+a])"},
    {2, "", "x=t[*a]; Pad(like(Pad(x, [2*a:0..1])), [2*a:0..1], +t[])"},
    {3, "", "x=r[*a]; Cast(Cast(Cast(x) to=:s) to=:n) to=:r"},
    {4, "", "x=n[*a]; {Add|Mul|Sub|Div|Max|Min}({1:x, |}n({0|1|-1|2}){1:|, x})"},
    {3, "", "x=n[*a]; Where({Less|Greater|Equal}(x, ~n[*a]), {x|Neg(x)|n(0)}, {x|like(x)|n(1)})"},
    {3, "", "x=n[*a,A,*b]; i=Range(0, A, 1); {Gather(x, Sub(Sub(A, 1), i)) axis=a|"
            "Mul(x, Unsqueeze(Cast(i) to=:n, [b:I+1]))|Gather(x, Div(i, 2)) axis=a}"},
    /* Reductions, and what follows them. */
    {6, "", "x=n[*a]; {Sub|Div|Mul|Equal}(x, {ReduceMax|ReduceSum|ReduceMean}(x, [*axes(a)]))"},
    {2, "", "x=f[*a]; *e=[*axes(a)]; d=Sub(x, ReduceMean(x, [*e])); "
            "Div(d, Sqrt(Add(ReduceMean({Mul(d, d)|Pow(d, f(2))}, [*e]), f(0.01))))"},
    {2, "", "x=f[*a]; *e=[*axes(a)]; d=Sub(x, ReduceMax(x, [*e])); s=ReduceSum(Exp(d), [*e]); "
            "{Div(Exp(d), s)|Sub(d, Log(s))}"},
    {2, "", "x=n[*a,A,*b]; GatherElements(x, {ArgMax|ArgMin}(like(x)) axis=a) axis=a"},
    {2, "", "x=n[*a,K]; ReduceSum(Mul(Unsqueeze(x, [-1]), n[K,N]), [-2]) keepdims=0"},
    {1, "", "x=n[A]; {ReduceSum|ReduceMax}(Mul(Unsqueeze(x, [1]), Tile(x, [1]))) keepdims=0"},
    /* Layers. */
    {4, "", "x=f[*a,#K]; h=" ACTIVATE("Add(MatMul(x, =f[K,#N]), =f[N])") "; Add(x, MatMul(h, =f[N,K]))"},
    {5, "", DEEP "y=" ACTIVATE("{MatMul(x, =f[K,N]" WEIGHT ")|MatMul(x, Transpose(=f[N,K]" WEIGHT "))}")},
    {1, "", "w==f[{64|(40..90)},{32|64|(33..70)}]" WEIGHT "; x=Gather(w, k[*a]<-40,39>); "
            "{|MatMul(Tanh(x), Transpose(w))}"},
    {3, "", "x=f[*a,S,D]; k=f[*a,T,D]; s=Mul(MatMul(x, Transpose(k) perm=[a:I,a+1,a]), f(0.3)); "
            "MatMul(Softmax({s|Add(s, ~f[S,T])|Where(~bool[S,T], s, f(-9999))}), f[*a,T,E])"},
    {4, "", "x=f[N,#C,H,W]; O={C|8|16|(1..24)}; y=Conv(x, =f[O,C,3,3]" WEIGHT "{|, =f[O]}){| pads=[4:1]}; "
            "y=" ACTIVATE("{y|BatchNormalization(y, =f[O], =f[O], =f[O], =f[O]<0.1,2.0>)}") "; "
            "{|MaxPool(y) kernel_shape=[2,2] strides=[2,2]|Conv(y, =f[C,O,3,3]" WEIGHT ") pads=[4:1]}"},
    {2, "", "x=f[N,#C,H,W]; E=2..24; y=Relu(Conv(x, =f[E,C,1,1])); "
            "y=Conv(y, =f[E,1,3,3]) group=E pads=[4:1] strides=[2:1..2]; Conv(Relu(y), =f[C,E,1,1])"},
    {1, "", "x=f[N,H,W,#C]; y=Conv(Transpose(x) perm=[0,3,1,2], +f[O,C,A,B]); Transpose(y) perm=[0,2,3,1]"},
    /* Quantize and dequantize. */
    {4, "", "x=f32[*a,#K]; " FAKE_QUANTIZED "y=MatMul(x, DequantizeLinear(=q[K,#N], =f32[{1:|N}]<0.01,0.1>"
            "{|, =q[{1:|N}]}))" REQUANTIZED},
    {3, "", "x=f32[N,#C,H,W]; R=2; G={1|1|C}; O=G*(1..9); " FAKE_QUANTIZED
            "y=Conv(x, DequantizeLinear(=q[O,C/G,A,B], =f32[{1:|O}]<0.01,0.1>{|, =q[{1:|O}]}) axis=0"
            "{|, =f32[O]}) group=G" STRIDES CONV_PADS REQUANTIZED},
    {1, "", "x=f32[*a,M,K]; " FAKE_QUANTIZED "y=MatMul(x, DequantizeLinear(q[*a,K,N], " IN_Q "))" REQUANTIZED},
    {2, "", DEEP "B={16|32|K}; G=(K+B-1)/B; MatMul(x, DequantizeLinear(=i8[K,N]<-8,{7|99}>, "
            "=f[G,N]<0.01,0.1>{|, =i8[G,N]<-2,2>}) axis=0 block_size=B)"},
    /* Extents that are found in the data. */
    {2, "", "x=n[*a]; i=Transpose(NonZero(Greater(x, n(0)))); y=GatherND(x, i); "
            "{any(y)|ScatterND(x, i, like(y))}"},
    {2, "", "x=t[A,*a]; any(Compress(x, !bool[A]) axis=0)"},
    /* Gradients for weights and for several variables. */
    {3, "", "x=Identity(f[*a,K]); w=Identity(+f[K,N]); "
            "u,v=Grad(ReduceSum(like(MatMul(x, w))) keepdims=0, x, w)"},
    {2, "", "x=Identity(f[N,#C,H,*s]); R=s+1; G=divisor(C); w=Identity(+f[G*O,C/G,R:1..3]); "
            "u,v=Grad(ReduceSum(Tanh(Conv(x, w) group=G" STRIDES DILATIONS CONV_PADS ")) keepdims=0, x, w)"},
    /* State: any update, a delay, a swap, a scatter in place, a cache and a sliding window. */
    {4, "", "x=n[#*a]; h=!n[*a]; keep(h, like({Add|Max|Sub}(h, x))); {|Sub(h, x)}"},
    {1, "", "x=t[#*a]; h=!t[*a]; g=!t[*a]; keep(h, {x|g}); keep(g, h); Identity(g)"},
    {1, "", "x=t[#*a,#A,#*b]; h=!t[*a,B,*b]; y=Concat(h, x) axis=a; "
            "keep(h, Slice(y, [-B], [99999], [0+a])); any(y)"},
    {2, "", "x=t[B,#*a]; A=2..9; h=!t[A,*a]; y=keep(h, ScatterND(h, i64[B,1]<0,A-1>, x){| reduction='add'}); "
            "{any(y)|any(h)|Identity(x)}"},
    {3, "", "x=t[#*a,S,#*b]; P=past(S); h=!t[*a,P,*b]; y=Concat(h, x) axis=a; "
            "keep(h, {y|y|Slice(y, [-9..-1], [99999], [0+a])}); any({y|y|h})"},
    {3, "", "x=f[#H,S,#D]; P=past(S); k=!f[H,P,D]; v=!f[H,P,D]; l=keep(k, Concat(k, MatMul(x, =f[D,D])) axis=1); "
            "m=keep(v, Concat(v, x) axis=1); MatMul(Softmax(MatMul(x, Transpose(l) perm=[0,2,1])), m)"},
    {0, NULL, NULL},
};
/* clang-format on */
