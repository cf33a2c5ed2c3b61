"""Derivatives through linear algebra, complex functions and transforms, in both modes and at second
order. They are held to central differences of NumPy's values, and to PyTorch where it is installed.
"""

import numpy as np
import pytest
from graphs import node, run_model, write_model

STEP = 1e-4


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def hermitian(xp, a):
    return xp.tril(a, -1) + adjoint(xp.tril(a, -1)) + xp.tril(xp.triu(a.real))


# Nodes from a and b to y, and the same in NumPy or PyTorch.
CASES = {
    "Solve": ([node("y", "Solve", "a", "b")], lambda xp, a, b: xp.linalg.solve(a, b)),
    "Inverse": ([node("y", "Inverse", "a")], lambda xp, a, b: xp.linalg.inv(a)),
    "Det": ([node("y", "Det", "a")], lambda xp, a, b: xp.linalg.det(a)),
    "Cholesky": (
        [node("y", "Cholesky", "a")],
        lambda xp, a, b: xp.linalg.cholesky(hermitian(xp, a)),
    ),
    "TriangularSolve": (
        [node("y", "TriangularSolve", "a", "b", upper=1, transA=1)],
        lambda xp, a, b: xp.linalg.solve(adjoint(xp.triu(a)), b),
    ),
    "MatMul": ([node("y", "MatMul", "a", "b")], lambda xp, a, b: a @ b),
    "FFT": ([node("y", "FFT", "b", n=6)], lambda xp, a, b: xp.fft.fft(b, 6)),
    "RFFT": (
        [node("r", "Real", "a"), node("y", "RFFT", "r", n=8)],
        lambda xp, a, b: xp.fft.rfft(a.real, 8),
    ),
    "IRFFT": ([node("y", "IRFFT", "a")], lambda xp, a, b: xp.fft.irfft(a)),
    "functions": (
        [node("l", "Log", "b"), node("s", "Sqrt", "b"), node("e", "Exp", "b")]
        + [node("q", "Div", "e", "s"), node("t", "Angle", "b"), node("y", "Sum", "l", "q", "t")],
        lambda xp, a, b: xp.log(b) + xp.exp(b) / xp.sqrt(b) + xp.angle(b),
    ),
}
MATRICES = ["Solve", "Inverse", "Det", "Cholesky", "TriangularSolve"]
TRIALS = [(name, "c128", 3) for name in CASES] + [(name, "f64", "n") for name in MATRICES]


def random(rng, dtype, *shape):
    real, imag = rng.standard_normal((2, *shape))
    return real + 1j * imag if dtype == "c128" else real


def loss(xp, name, a, b):
    """The sum of |y + 1|^2"""
    return (xp.abs(CASES[name][1](xp, a, b) + 1) ** 2).sum()


def differentiate(tgcc, name, dtype, size):
    """The inputs, with directions va and vb, and the derivatives of the loss there."""
    rng, n = np.random.default_rng(0), 3 if size == 3 else 35
    shapes = {"a": [n, n], "b": [2, n, 2], "va": [n, n], "vb": [2, n, 2]}
    x = {key: random(rng, dtype, *shape) for key, shape in shapes.items()}
    x["a"] = x["a"] / (2 * n) + np.eye(n)
    if name in ("Solve", "Inverse", "Det"):
        x["a"] = np.roll(x["a"], 1, axis=0)
    nodes = [
        *CASES[name][0],
        node("shifted", "Add", "y", B=1),
        node("size", "Abs", "shifted"),
        node("loss", "ReduceSumSquare", "size", keepdims=0),
        node("ga gb", "Grad", "loss", "a", "b"),
        node("slope", "Jvp", "loss", "a", "va", "b", "vb"),
        node("ha hb", "Hvp", "loss", "a", "va", "b", "vb"),
        node("ka kb", "Grad", "slope", "a", "b"),
    ]
    ports = [(key, dtype, [size if d == n else d for d in shape]) for key, shape in shapes.items()]
    model = write_model(ports, nodes, ["ga", "gb", "slope", "ha", "hb", "ka", "kb"])
    return x, run_model(tgcc, model, *([] if size == 3 else ["--reference"]), **x)


@pytest.mark.parametrize(("name", "dtype", "size"), TRIALS)
def test_against_differences(tgcc, name, dtype, size):
    x, found = differentiate(tgcc, name, dtype, size)
    low, middle, high = (
        loss(np, name, x["a"] + t * x["va"], x["b"] + t * x["vb"]) for t in (-STEP, 0, STEP)
    )

    def along(kind):
        return sum(np.vdot(found[kind + key], x["v" + key]).real for key in "ab")

    assert found["slope"] == pytest.approx((high - low) / (2 * STEP), rel=1e-4)
    assert along("g") == pytest.approx(found["slope"], rel=1e-10)
    assert along("h") == pytest.approx((high - 2 * middle + low) / STEP**2, rel=1e-4)
    for key in "ab":
        np.testing.assert_allclose(found["k" + key], found["h" + key], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", CASES)
def test_against_pytorch(tgcc, name):
    torch = pytest.importorskip("torch")
    x, found = differentiate(tgcc, name, "c128", 3)
    leaves = [torch.tensor(x[key], requires_grad=True) for key in "ab"]
    gradients = torch.autograd.grad(loss(torch, name, *leaves), leaves, materialize_grads=True)
    for key, expected in zip("ab", gradients, strict=True):
        np.testing.assert_allclose(found["g" + key], expected.numpy(), rtol=1e-10, atol=1e-10)


def test_the_gradient_of_a_squared_modulus_is_twice_the_number(tgcc):
    z = np.array([0, 1j, -2, 3 - 4j, 1e-20 + 1e-25j, 3e18j], np.complex64)
    nodes = [node("size", "Abs", "z"), node("loss", "ReduceSumSquare", "size")]
    model = write_model([("z", "c64", ["n"])], nodes, ["loss"])
    found = run_model(tgcc, model, "--grad=loss", "--wrt=z", z=z)
    np.testing.assert_allclose(found["grad_z"], 2 * z, rtol=1e-6)


def test_solutions_inside_a_loop(tgcc):
    rng = np.random.default_rng(0)
    a, b = np.eye(13)[::-1] + random(rng, "f64", 13, 13) / 20, random(rng, "f64", 13)
    step = {"inputs": ["i", "go", "v"], "nodes": [node("w", "Solve", "a", "v")]}
    nodes = [
        node("y", "Loop", "", "", "b", M=2, body=step | {"outputs": ["go", "w"]}),
        node("g", "Grad", "y", "a"),
    ]
    model = write_model([("a", "f64", [13, 13]), ("b", "f64", [13])], nodes, ["g"])
    inverse = np.linalg.inv(a)
    x, u = inverse @ b, inverse.sum(0)
    expected = -np.outer(u, inverse @ x) - np.outer(u @ inverse, x)
    np.testing.assert_allclose(run_model(tgcc, model, a=a, b=b)["g"], expected, atol=1e-12)
