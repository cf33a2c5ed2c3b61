"""Reduced precision, narrow weights and integer products at the edges of their ranges."""

import platform
import re

import numpy as np
import pytest
from graphs import node, run_model, write_model
from safetensors.numpy import save_file

ROWS, DEPTH, COLUMNS = 24, 256, 192
REDUCED = ["--precision", "reduced"]
LOSSY = [REDUCED, ["--weights", "int8", *REDUCED], ["--weights", "int4"], ["--weights", "f16"]]
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 gains from pairs")


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def product(x, w, op="MatMul", dtype="f32", **attrs):
    save_file({"w": w}, "w.safetensors")
    nodes = [node("y", op, "x", "w", **attrs)]
    return write_model([("x", dtype, x.shape)], nodes, ["y"], weights="w.safetensors")


def errors_by_row(y, truth):
    return np.linalg.norm(y - truth, axis=-1) / np.linalg.norm(truth, axis=-1)


def weight_bytes(tgcc, model, *flags):
    return int(re.search(r"weights: (\d+) bytes", tgcc("inspect", model, *flags))[1])


@pytest.mark.parametrize(("kind", "bits"), [("f16", 16), ("bf16", 16), ("int8", 8), ("int4", 4.5)])
@pytest.mark.parametrize("precision", ["standard", "reduced"])
def test_weights_take_their_bits_and_two_scales_for_each_column(tgcc, kind, bits, precision):
    model = product(normal(ROWS, DEPTH), normal(DEPTH, COLUMNS))
    size = weight_bytes(tgcc, model, "--weights", kind, "--precision", precision)
    assert 0 <= size - DEPTH * COLUMNS * bits / 8 <= 8 * COLUMNS


@on_x86
@pytest.mark.parametrize(("depth", "columns", "narrowed"), [(256, 192, True), (64, 32, False)])
def test_only_large_products_are_reduced(tgcc, depth, columns, narrowed):
    model = product(normal(ROWS, depth), normal(depth, columns))
    assert ("mul_pairs" in tgcc("inspect", model, *REDUCED, "--after", "narrow")) == narrowed
    assert "mul_pairs" not in tgcc("inspect", model, "--after", "narrow")


def test_reduced_rows_and_columns_may_be_of_any_size(tgcc):
    x = normal(ROWS, DEPTH) * np.logspace(-30, 30, ROWS, dtype=np.float32)[:, None]
    x[:, 7] *= 30
    sizes = np.logspace(-4, 4, COLUMNS, dtype=np.float32)
    w = normal(DEPTH, COLUMNS, seed=1) * sizes
    y = run_model(tgcc, product(x, w), *REDUCED, x=x)["y"].astype(np.float64)
    assert errors_by_row(y / sizes, x.astype(np.float64) @ w / sizes).max() < 5e-4


@pytest.mark.parametrize("flags", LOSSY)
def test_the_largest_sums_do_not_overflow(tgcc, flags):
    """A row that is parallel to a column meets the bound on their product."""
    w = np.sign(normal(DEPTH, COLUMNS))
    w[1:, 1] = w[:, 2] = 0
    x = np.concatenate([w.T[: ROWS // 2], -w.T[: ROWS // 2]])
    y = run_model(tgcc, product(x, w), *flags, x=x)["y"]
    np.testing.assert_allclose(y, x @ w, rtol=4e-3, atol=1e-3)


@pytest.mark.parametrize("flags", LOSSY)
def test_nan_and_infinity_come_through_in_their_own_rows(tgcc, flags):
    x, w = normal(ROWS, DEPTH), np.sign(normal(DEPTH, COLUMNS, seed=1))
    x[3, 5], x[8, 0], x[9, DEPTH - 1] = np.nan, np.inf, -np.inf
    y = run_model(tgcc, product(x, w), *flags, x=x)["y"]
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(y, x @ w, atol=0.3)


def test_a_nan_under_a_window_spoils_only_that_window(tgcc):
    x, w = normal(1, 64, 15, 15), normal(256, 64, 3, 3, seed=1) / 24
    x[0, 9, 6, 7] = np.nan
    model = product(x, w, "Conv", strides=[2, 2])
    y = run_model(tgcc, model, *REDUCED, x=x)["y"]
    np.testing.assert_allclose(y, run_model(tgcc, model, x=x)["y"], atol=3e-3)
    assert np.isnan(y).sum() == 2 * 256


@pytest.mark.parametrize("flags", LOSSY)
@pytest.mark.parametrize("weight", [np.inf, np.nan])
def test_weights_that_are_not_finite_stay_so(tgcc, flags, weight):
    x, w = normal(ROWS, DEPTH), normal(DEPTH, COLUMNS, seed=1)
    w[4, 6] = weight
    y = run_model(tgcc, product(x, w), *flags, x=x)["y"]
    np.testing.assert_allclose(y, x @ w, atol=0.05)


def test_weights_beyond_f16_are_kept_whole(tgcc):
    x, w = normal(ROWS, DEPTH), normal(DEPTH, COLUMNS, seed=1) * 1e5
    y = run_model(tgcc, product(x, w), "--weights", "f16", x=x)["y"]
    assert errors_by_row(y, x @ w).max() < 1e-6


@pytest.mark.parametrize("x_type", [np.uint8, np.int8])
@pytest.mark.parametrize("w_type", [np.uint8, np.int8])
def test_products_of_extreme_bytes_do_not_saturate(tgcc, x_type, w_type):
    def extremes(dtype, *shape):
        return np.where(normal(*shape) > -1, np.iinfo(dtype).max, np.iinfo(dtype).min).astype(dtype)

    x, w = extremes(x_type, ROWS, DEPTH + 3), extremes(w_type, DEPTH + 3, COLUMNS)
    model = product(x, w, "MatMulInteger", "u8" if x_type == np.uint8 else "i8")
    y = run_model(tgcc, model, x=x)["y"]
    np.testing.assert_array_equal(y, x.astype(np.int32) @ w.astype(np.int32))


@pytest.mark.parametrize("kind", ["f16", "int8", "int4"])
def test_the_interpreter_narrows_weights_alike(tgcc, kind):
    x, w = normal(ROWS, DEPTH), normal(DEPTH, COLUMNS, seed=1)
    flags = [product(x, w), "--weights", kind, "--precision", "exact"]
    y = run_model(tgcc, *flags, x=x)["y"]
    np.testing.assert_array_equal(y, run_model(tgcc, *flags, "--reference", x=x)["y"])
    assert errors_by_row(y, x @ w).min() > 1e-5


@pytest.mark.parametrize("rows", [0, 1, 2, 9])
def test_a_batch_of_one_has_code_of_its_own(tgcc, rows):
    x, w = normal(rows, DEPTH), normal(DEPTH, COLUMNS, seed=1)
    save_file({"w": w}, "w.safetensors")
    nodes = [node("h", "MatMul", "x", "w"), node("y", "Relu", "h")]
    model = write_model([("x", "f32", ["batch", DEPTH])], nodes, ["y"], weights="w.safetensors")
    assert "where batch = 1" in tgcc("inspect", model)
    assert "where" not in tgcc("inspect", model, "--dim", "batch=2..64")
    np.testing.assert_allclose(run_model(tgcc, model, x=x)["y"], np.maximum(x @ w, 0), atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_table_is_narrowed_row_by_row(tgcc, dtype):
    table = (normal(COLUMNS, DEPTH) * np.logspace(-2, 2, COLUMNS)[:, None]).astype(dtype)
    ids = np.array([0, 191, -1, 17])
    save_file({"w": table}, "w.safetensors")
    nodes = [node("y", "Gather", "w", "ids")]
    model = write_model([("ids", "i64", [4])], nodes, ["y"], weights="w.safetensors")
    assert weight_bytes(tgcc, model, "--weights", "int4") == table.size + 4 * COLUMNS
    y = run_model(tgcc, model, "--weights", "int4", ids=ids)["y"]
    assert errors_by_row(y.astype(float), table[ids].astype(float)).max() < 0.01
