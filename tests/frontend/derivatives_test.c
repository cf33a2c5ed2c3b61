/* The derivative operators: which value they refer to, what they give at ties and kinks (PyTorch's
 * answers), and what they refuse. */
#include "tests/frontend/model_case.h"

#define KINK "x f32[3] -1 0 2"
#define OF(node) "t = " node "; y = Grad(t, x)"
#define TWICE(node) "t = " node "; g = Grad(t, x); y = Grad(g, x)"
#define TWOS                                                                                       \
    "{'constants': [{'name': 'a', 'dtype': 'f32', 'shape': [], 'values': [2]},"                    \
    "{'name': 'b', 'dtype': 'f32', 'shape': [], 'values': [2]},"                                   \
    "{'name': 'one', 'dtype': 'f32', 'shape': [], 'values': [1]}]}"
#define POWER_LOOP "{'body': {<i, go, p: q = Mul(p, x) -> go, q>}}"

static const model_case variables[] = {
    {"equal weights stay apart", "x f32[] 3",
     TWOS "s = Mul(a, x); t = Add(s, b); y, z = Grad(t, a, b)", "y f32[] 3; z f32[] 1"},
    {"a weight of 1 is not folded away", "x f32[] 3", TWOS "t = Mul(one, x); y = Grad(t, one)",
     "y f32[] 3"},
    {"weights alone", "", TWOS "t = Pow(a, b); y, z = Grad(t, a, b)", "y f32[] 4; z f32[] 2.7726"},
    {"equal results stay apart", "x f32[] 0",
     "a = Exp(x); b = Exp(x); s = Add(a, a); t = Sub(s, b); y, z, w = Grad(t, a, b, x)",
     "y f32[] 2; z f32[] -1; w f32[] 1"},
    {"an identity is a value of its own", "x f32[] 3",
     "a = Identity(x); t = Mul(a, x); y, z = Grad(t, a, x)", "y f32[] 3; z f32[] 6"},
    {"a view is too", "x f32[2] 1 2",
     "a = Reshape(x) {'shape': [2, 1]}; b = Reshape(a) {'shape': [2]}; t = Mul(b, x);"
     "y = Grad(t, a)",
     "y f32[2,1] 1 2"},
    {"a weight inside a loop", "x f32[] 1",
     TWOS "t = Loop(_, _, x) {'M': 3, 'body': {<i, go, p: q = Mul(p, a) -> go, q>}};"
          "y = Grad(t, a)",
     "y f32[] 12"},
    {"no dependence gives zeros", "x f32[n=2] 1 2; u f64[] 1", "y = Grad(u, x)", "y f32[2] 0 0"},
    {"of itself, and twice over", "x f32[] 5", "y, z = Grad(x, x, x)", "y f32[] 1; z f32[] 1"},
    {"a stopped gradient", "x f32[] 3", "s = StopGradient(x);" OF("Mul(s, x)"), "y f32[] 3"},
    {"nested derivatives are not confused", "x f32[] 1; u f32[] 1",
     "s = Add(x, u); g = Grad(s, u);" OF("Mul(x, g)"), "y f32[] 1"},
    {"inside a body", "x f32[] 3",
     "y = Loop(_, _, x) {'M': 2, 'body': {<i, go, p: s = Mul(p, p); q = Grad(s, p) -> go, q>}}",
     "y f32[] 12"},
    {"halves", "x f16[] 3", OF("Mul(x, x)"), "y f16[] 6"},
    {"a complex variable", "a f32[] 3; b f32[] -4",
     "x = Complex(a, b); m = Abs(x); t = Mul(m, m); g = Grad(t, x); y = Real(g); z = Imag(g)",
     "y f32[] 6; z f32[] -8"},
};

static const model_case forms[] = {
    {"jvp", "x f32[2] 1 2; v f32[2] 1 10", "t = Mul(x, x); y = Jvp(t, x, v)", "y f32[2] 2 40"},
    {"vjp", "x f32[] 2; w f32[2] 1 10", "t = Mul(x, w); y = Vjp(t, w, x)", "y f32[] 101"},
    {"hvp", "x f32[2] 1 2; v f32[2] 1 10", "t = ReduceProd(x); y = Hvp(t, x, v)", "y f32[2] 10 1"},
    {"a tall jacobian", "x f32[2] 1 2; a f32[n=3,2] 1 2 3 4 5 6",
     "t = MatMul(a, x); y = Jacobian(t, x)", "y f32[3,2] 1 2 3 4 5 6"},
    {"a wide jacobian", "x f32[3] 1 2 3; a f32[2,3] 1 2 3 4 5 6",
     "t = MatMul(a, x); y = Jacobian(t, x)", "y f32[2,3] 1 2 3 4 5 6"},
    {"a hessian, and its gradient", "x f32[n=3] 2 0 5",
     "t = ReduceProd(x) {'keepdims': 0}; g = Jacobian(t, x); y = Jacobian(g, x); z = Grad(y, x)",
     "y f32[3,3] 0 5 0 5 0 2 0 2 0; z f32[3] 2 2 2"},
    {"a loop, three times over", "x f32[] 2",
     "t = Loop(_, _, x) {'M': 3, 'body': {<i, go, p: q = Mul(p, x) -> go, q>}};"
     "y = Grad(t, x); z = Grad(y, x); w = Grad(z, x)",
     "y f32[] 32; z f32[] 48; w f32[] 48"},
    {"a loop that ends early", "x f32[] 2; c bool[] 1",
     OF("Loop(_, c, x) {'M': 9, 'body': {<i, go, p: q = Mul(p, x); on = Less(q) {'B': 7} -> on, "
        "q>}}"),
     "y f32[] 12"},
    {"a loop that never starts", "x f32[] 2; c bool[] 0",
     OF("Loop(_, c, x) {'M': 9, 'body': {<i, go, p: q = Mul(p, x) -> go, q>}}"), "y f32[] 1"},
    {"jvp needs no trip count", "x f32[] 2; m i64[] 2",
     "t = Loop(m, _, x) " POWER_LOOP "; y = Jvp(t, x, x)", "y f32[] 24"},
};

static const model_case kinks[] = {
    {"relu", KINK, OF("Relu(x)"), "y f32[3] 0 0 1"},
    {"leaky relu", KINK, OF("LeakyRelu(x) {'alpha': 0.5}"), "y f32[3] 0.5 0.5 1"},
    {"elu", "x f32[2] 0 1000", OF("Elu(x) {'alpha': 2}"), "y f32[2] 2 1"},
    {"abs", KINK, OF("Abs(x)"), "y f32[3] -1 0 1"},
    {"sign", KINK, OF("Sign(x)"), "y f32[3] 0 0 0"},
    {"max", KINK "; z f32[] 0", OF("Max(x, z)"), "y f32[3] 0 0.5 1"},
    {"clip", "x f32[4] -1 0 6 7", OF("Clip(x) {'min': 0, 'max': 6}"), "y f32[4] 0 1 1 0"},
    {"hard swish", "x f32[3] -3 0 3", OF("HardSwish(x)"), "y f32[3] 0 0.5 1"},
    {"mod", "x f32[2] 4 -3", OF("Mod(x) {'B': 2}"), "y f32[2] 1 1"},
    {"sinh", "x f32[] 0", OF("Sinh(x)"), "y f32[] 1"},
    {"asinh", "x f32[] 0", OF("Asinh(x)"), "y f32[] 1"},
    {"acos", "x f32[2] -1 1", OF("Acos(x)"), "y f32[2] -inf -inf"},
    {"cosh", "x f32[] 0", TWICE("Cosh(x)"), "y f32[] 1"},
    {"softplus", "x f32[2] 0 200", TWICE("Softplus(x)"), "y f32[2] 0.25 0"},
    {"a power of 0", "x f32[] 0", OF("Pow(x) {'Y': 1.5}"), "y f32[] 0"},
    {"pow at 0", "x f32[2] 0 0; e f32[2] 0 2", "t = Pow(x, e); y, z = Grad(t, x, e)",
     "y f32[2] 0 0; z f32[2] 0 0"},
    {"the norm of zeros", "x f32[2] 0 0", OF("ReduceL2(x)"), "y f32[2] 0 0"},
    {"tied maxima share", "x f32[3] 2 1 2", OF("ReduceMax(x)"), "y f32[3] 0.5 0 0.5"},
    {"in a pool the first takes all", "x f32[1,1,2,2] 0 2 2 2",
     OF("MaxPool(x) {'kernel_shape': [2, 2]}"), "y f32[1,1,2,2] 0 1 0 0"},
    {"in a global pool too", "x f32[1,1,2,2] 0 2 2 2", OF("GlobalMaxPool(x)"),
     "y f32[1,1,2,2] 0 1 0 0"},
    {"a product with a zero", "x f32[3] 2 0 3", OF("CumProd(x) {'axis': 0}"), "y f32[3] 1 8 0"},
    {"an untaken side", "x f32[2] -1 4",
     "c = Greater(x) {'B': 0}; r = Sqrt(x);" OF("Where(c, r, x)"), "y f32[2] 1 0.25"},
    {"an untaken branch", "x f32[] -1; c bool[] 0",
     OF("If(c) {'then_branch': {<: r = Sqrt(x) -> r>}, 'else_branch': {<: r = Neg(x) -> r>}}"),
     "y f32[] -1"},
    {"a masked score", "x f32[2] 1 -inf", "p = Softmax(x);" OF("Mul(p, p)"), "y f32[2] 0 0"},
    {"a row that sees nothing", "x f32[1,1,2,1] 1 2; m bool[2,2] 1 0 0 0",
     OF("Attention(x, x, x, m)"), "y f32[1,1,2,1] 1 0"},
};

static const model_case refusals[] = {
    {"integers", "x i64[] 1; u f32[] 1", "y = Grad(u, x)", "!node 'y'|'x' is i64|only floats"},
    {"too few results", "x f32[] 1", "y = Grad(x, x, x)", "!1 results, but 2 variables"},
    {"no tangent", "x f32[] 1", "y = Jvp(x, x)", "!followed by its tangent"},
    {"a tangent of another dtype", "x f32[] 1; v f64[] 1", "y = Jvp(x, x, v)", "!is f64|Cast"},
    {"a variable from outside", "x f32[] 1",
     "y = Loop(_, _, x) {'M': 2, 'body': {<i, go, p: q = Grad(p, x) -> go, q>}}",
     "!node 'q'|outside this body"},
    {"an unbounded loop", "x f32[] 2; m i64[] 2", OF("Loop(m, _, x) " POWER_LOOP),
     "!node 't' (Loop)|no known bound"},
    {"bits read as another float", "x f16[] 2", OF("BitCast(x) {'to': 'bf16'}"),
     "!node 't' (BitCast)|no derivative"},
};

int main(void)
{
    return model_cases_run("variables", COUNT_OF(variables), variables) +
           model_cases_run("forms", COUNT_OF(forms), forms) +
           model_cases_run("kinks", COUNT_OF(kinks), kinks) +
           model_cases_run("refusals", COUNT_OF(refusals), refusals);
}
