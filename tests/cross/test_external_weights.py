"""--external-weights on this machine."""

import os
from pathlib import Path

import networks
import numpy as np
import pytest
from machines import HERE, INCLUDES, ROOT, TGCC, attempt, run


def link(model):
    run("cc", "-O2", *INCLUDES, HERE / "weighted.c", model, *(ROOT / "runtime").glob("*.c"),
        "-pthread", "-o", "program")  # fmt: skip


def outputs(weights):
    return np.array(run("./program", weights).split(), np.float32)


def test_only_the_right_file_is_taken():
    m = networks.perceptron(1, 24, 40)
    run(TGCC, m.save("net"), "-o", "net.o", "--external-weights")
    link("net.o")
    wanted = m.weights["w0"].sum(axis=0) + m.weights["w1"]
    np.testing.assert_allclose(outputs("net.weights"), wanted, atol=1e-5)

    good = Path("net.weights").read_bytes()
    assert good[64:128] not in Path("net.o").read_bytes()
    m.weights["w1"][7] += 1
    run(TGCC, m.save("other"), "-o", "other.o", "--external-weights")
    damaged = bytearray(good)
    damaged[-100] ^= 0x80
    messages = set()
    for contents in [Path("other.weights").read_bytes(), damaged, good[:-64], b"x" * len(good)]:
        Path("bad.weights").write_bytes(contents)
        done = attempt("./program", "bad.weights")
        assert done.returncode == 1
        messages.add(done.stdout)
    assert len(messages) == 4


def test_the_flag_changes_no_result_in_this_process():
    path = networks.perceptron(1, 24, 40).save("net")
    np.save("x.npy", np.ones((1, 24), np.float32))
    for name, flags in [("in", []), ("out", ["--external-weights"])]:
        run(TGCC, "run", path, "--input", "x=x.npy", "-o", f"{name}.npy", *flags)
    assert np.array_equal(np.load("in.npy"), np.load("out.npy"))
    assert not list(Path().glob("*.weights"))


def test_a_failure_leaves_no_weights_behind():
    os.mkdir("net.h")
    done = attempt(
        TGCC, networks.perceptron(1, 2, 2).save("net"), "-o", "net.o", "--external-weights"
    )
    assert done.returncode == 1
    assert sorted(os.listdir()) == ["net.h", "net.json", "net.safetensors"]


@pytest.mark.slow
def test_three_gib_of_weights(request):
    """Twelve layers side by side, each of which is one block of numbers times a power of two."""
    request.addfinalizer(lambda: [path.unlink() for path in Path().glob("net.*")])
    layers, width, rows = 12, 8192, 64
    block = np.random.default_rng(0).integers(-4, 5, (rows, width)).astype(np.float32)
    m = networks.Model(1, width)
    m("Concat", *(m("MatMul", "x", f"w{i}") for i in range(layers)), axis=1)
    m.weight(1)
    path = m.save("net")
    chunks = ((block * 2**i).tobytes() for i in range(layers) for _ in range(width // rows))
    shapes = {f"w{i}": [width, width] for i in range(layers)}
    networks.write_weights("net.safetensors", shapes, chunks)

    done = attempt(TGCC, path, "-o", "net.o")
    assert done.returncode == 1 and "--external-weights" in done.stderr
    run(TGCC, path, "-o", "net.o", "--external-weights")
    assert Path("net.weights").stat().st_size >= 3 << 30
    link("net.o")
    sums = block.sum(axis=0) * (width // rows)
    wanted = np.concatenate([sums * 2**i for i in range(layers)])
    np.testing.assert_array_equal(outputs("net.weights"), wanted)
