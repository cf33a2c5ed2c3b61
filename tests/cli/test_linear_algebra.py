"""Cholesky, TriangularSolve, Solve, Inverse and Det against LAPACK, through NumPy."""

import numpy as np
import pytest
from graphs import node, run_model, write_model

DTYPES = {"f32": np.float32, "f64": np.float64, "c64": np.complex64, "c128": np.complex128}


def random(rng, dtype, shape):
    x = rng.standard_normal(shape)
    return (x + 1j * rng.standard_normal(shape) if dtype[0] == "c" else x).astype(DTYPES[dtype])


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def assert_close(found, expected, dtype):
    assert (found.dtype, found.shape) == (DTYPES[dtype], expected.shape)
    bound = 200 * np.finfo(found.dtype).eps * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(found, expected, rtol=0, atol=bound)


# The dtype, then A's and B's shapes as declared, and the values of their symbols.
SYSTEMS = {
    "one": ("f32", [1, 1], [1], {}),
    "small": ("f32", [6, 6], [6, 12], {}),
    "batch": ("f64", ["b", 3, 3], ["b", 3, 2], {"b": 19}),
    "broadcast": ("f32", [2, 1, 17, 17], [3, 17, 2], {}),
    "panels": ("f64", [2, 101, 101], [101], {}),
    "symbolic": ("f64", ["n", "n"], ["n", "m"], {"n": 67, "m": 3}),
    "empty": ("f32", [0, 0], [0, 2], {}),
    "complex": ("c64", [2, 4, 4], [4, 3], {}),
    "complex panels": ("c128", [50, 50], [50, 2], {}),
}


@pytest.mark.parametrize("case", SYSTEMS)
def test_against_lapack(tgcc, case):
    dtype, a_shape, b_shape, sizes = SYSTEMS[case]
    rng = np.random.default_rng(1)
    noise, b = (random(rng, dtype, [sizes.get(d, d) for d in s]) for s in (a_shape, b_shape))
    n = noise.shape[-1]
    # Well conditioned, but with no usable pivot where it lies.
    dominant = noise / DTYPES[dtype](max(n, 3) * 2) + np.eye(n, dtype=noise.dtype)
    a = (dominant * (1 - np.eye(n, k=1, dtype=noise.dtype)))[..., rng.permutation(n), :]
    s = dominant @ adjoint(dominant)
    junk = np.triu(np.full((n, n), np.nan, noise.dtype), 1)
    model = write_model(
        [("a", dtype, a_shape), ("s", dtype, a_shape), ("b", dtype, b_shape)],
        [
            node("x", "Solve", "a", "b"),
            node("inverse", "Inverse", "a"),
            node("det", "Det", "a"),
            node("l", "Cholesky", "s"),
            node("y", "TriangularSolve", "s", "b", transA=1),
        ],
        ["x", "inverse", "det", "l", "y"],
    )
    found = run_model(tgcc, model, a=a, s=s + junk, b=b)
    assert_close(found["x"], np.linalg.solve(a, b), dtype)
    assert_close(found["inverse"], np.linalg.inv(a), dtype)
    assert_close(found["det"], np.linalg.det(a), dtype)
    assert_close(found["l"], np.linalg.cholesky(s), dtype)
    assert_close(found["y"], np.linalg.solve(adjoint(np.tril(s)), b), dtype)


@pytest.mark.parametrize("n", [0, 1, 5])
def test_a_symbolic_size_may_be_small(tgcc, n):
    a = np.eye(n)[::-1] + np.arange(n * n).reshape(n, n) / 99
    model = write_model([("a", "f64", ["n", "n"])], [node("y", "Inverse", "a")], ["y"])
    assert_close(run_model(tgcc, model, "--reference", a=a)["y"], np.linalg.inv(a), "f64")


@pytest.mark.parametrize("n", [4, 70])
def test_bad_matrices_give_no_plausible_answer(tgcc, n):
    singular, indefinite, infinite = np.eye(n), np.eye(n), np.eye(n)
    singular[1, 1], indefinite[1, 1], infinite[0] = 0, -1, np.inf
    model = write_model(
        [("a", "f64", [3, n, n])],
        [node("inverse", "Inverse", "a"), node("det", "Det", "a"), node("l", "Cholesky", "a")],
        ["inverse", "det", "l"],
    )
    found = run_model(tgcc, model, a=np.stack([singular, indefinite, infinite]))
    np.testing.assert_array_equal(found["det"], [0, -1, np.nan])
    assert not np.isfinite(found["inverse"][0]).all(axis=0).any()
    np.testing.assert_array_equal(found["inverse"][1], indefinite)
    expected = np.tril(np.full((n, n), np.nan))
    expected[:, 0] = np.eye(n)[0]
    np.testing.assert_array_equal(found["l"][:2], [expected, expected])
