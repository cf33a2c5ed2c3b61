"""Compiled code on emulated machines, against the interpreter on this one."""

import os
from pathlib import Path

import networks
import numpy as np
import pytest
from machines import HERE, MACHINES, TGCC, WINE, Machine, link_replay, replay, run, x86

RANDOM_CASES = TGCC.parent / "tests" / "random_cases"
COMMONEST = ["cortex-a53", "cortex-a7", "cortex-m4"]
EVERY = [*MACHINES, pytest.param("wine", marks=pytest.mark.slow)]


def machine_named(name):
    return WINE if name == "wine" else MACHINES[name]


@pytest.mark.parametrize("precision", ["standard", "exact"])
@pytest.mark.parametrize("name", EVERY)
def test_random_graphs(runtimes, monkeypatch, name, precision):
    """Each machine gets seeds of its own. Firmware has no room for the random networks."""
    machine = machine_named(name)
    place = [*MACHINES, "wine"].index(name)
    monkeypatch.setenv("TGCC_SEED", os.environ.get("TGCC_SEED", str(1000 * place)))
    graphs = int(os.environ.get("TGCC_SEEDS", 32 if name in COMMONEST else 10))
    count = 0 if machine.is_firmware else graphs // 16
    job = [graphs, count, precision, *machine.target.split()]
    run(RANDOM_CASES, "write", *job)
    replay(machine, runtimes, graphs + count, precision == "exact")
    run(RANDOM_CASES, "check", *job)


def prepare(machine, cases, *flags, engine=("--reference",)):
    """Compiles (model, outputs, input) cases and writes their calls. Gives the interpreter's
    outputs, in the order of the results."""
    expected, calls = [], b""
    for number, (model, outputs, x) in enumerate(cases):
        path = model.save(f"m{number}", outputs)
        run(TGCC, path, "-o", f"m{number}.o", *machine.flags, *flags)
        np.save("x.npy", x)
        run(TGCC, "run", path, *engine, "--input", "x=x.npy", "-o", f"y{number}/", *flags)
        results = [
            np.load(f"y{number}/{name}.npy") for name in outputs or [model.nodes[-1]["name"]]
        ]
        dims = [n for n, size in zip(x.shape, model.input["shape"], strict=True) if n != size]
        words = [number, *dims, *(tensor.nbytes for tensor in [x, *results])]
        calls += np.array(words, np.int64).tobytes() + x.tobytes()
        expected += results
    Path("calls").write_bytes(calls)
    return expected


def read_results(expected):
    with open("results", "rb") as file:
        return [np.fromfile(file, y.dtype, y.size).reshape(y.shape) for y in expected]


def with_input(model):
    return model, None, model.random.standard_normal(model.input["shape"]).astype(np.float32)


def two_networks(machine):
    """Large enough to be shared among threads, where there are any."""
    side, length, width = (8, 5, 16) if machine.is_firmware else (32, 33, 96)
    return [*map(with_input, [networks.convolutional(side), networks.transformer(length, width)])]


def bits(y):
    return np.where(np.isnan(y), np.nan, y).astype(y.dtype).view(f"u{y.itemsize}")


@pytest.mark.parametrize("name", EVERY)
def test_exact_precision_gives_the_interpreters_bits(runtimes, name):
    machine = machine_named(name)
    odd = [0.0, -0.0, 1e-45, -3e-39, 1e-20, 0.5, 2.5, -1.5, 65520, 3e38, np.inf, -np.inf, np.nan]
    x = np.concatenate([odd, np.random.default_rng(0).standard_normal(52) * 9]).astype(np.float32)
    cases = [*two_networks(machine), (*networks.library_bait(), x.reshape(5, -1).T.copy())]
    expected = prepare(machine, cases, "--precision", "exact")
    replay(machine, runtimes, len(cases), exact=True)
    for actual, wanted in zip(read_results(expected), expected, strict=True):
        np.testing.assert_array_equal(bits(actual), bits(wanted))


def expect_right_results(expected):
    for actual, wanted in zip(read_results(expected), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-5 * np.abs(wanted).max())


@pytest.mark.parametrize("name", [*COMMONEST, "armv6", EVERY[-1]])
def test_networks(runtimes, name):
    machine = machine_named(name)
    expected = prepare(machine, two_networks(machine))
    replay(machine, runtimes, 2, exact=False)
    expect_right_results(expected)


@pytest.mark.parametrize("name", [*COMMONEST, "neoverse-n1", "x86-64-v1", "cortex-m0"])
def test_integer_products(runtimes, name):
    model, outputs = networks.integer_products()
    expected = prepare(MACHINES[name], [(model, outputs, with_input(model)[2])])
    replay(MACHINES[name], runtimes, 1, exact=False)
    np.testing.assert_array_equal(read_results(expected), expected)


@pytest.mark.parametrize("flags", ["--weights f16", "--weights int8", "--weights int4"])
@pytest.mark.parametrize("name", [*COMMONEST, "neoverse-n1"])
def test_narrow_weights(runtimes, name, flags):
    """Against this machine's code, which has narrowed them alike."""
    cases = [with_input(networks.perceptron(rows, 256, 96)) for rows in (1, 7)]
    expected = prepare(MACHINES[name], cases, *flags.split(), engine=[])
    replay(MACHINES[name], runtimes, len(cases), exact=False)
    expect_right_results(expected)


@pytest.mark.parametrize("name", [*COMMONEST, "neoverse-n1"])
def test_reduced_precision(runtimes, name):
    """Each CPU narrows in its own way, but to about the error of bf16."""
    model, _, x = with_input(networks.perceptron(64, 256, 128))
    prepare(MACHINES[name], [(model, None, x)], "--precision", "reduced")
    replay(MACHINES[name], runtimes, 1, exact=False)
    wanted = x @ model.weights["w0"] + model.weights["w1"]
    np.testing.assert_allclose(read_results([wanted])[0], wanted, atol=2**-7 * np.abs(wanted).max())


@pytest.mark.parametrize("name", COMMONEST)
def test_a_custom_operator_gets_its_tensors_and_shapes(runtimes, name):
    machine, m = MACHINES[name], networks.Model("n", 3)
    m("Custom", "x", function="last_column", signature="read f32[n, m], write f32[n]")
    run(TGCC, m.save("net"), "-o", "column.o", *machine.flags)
    machine.link(runtimes, HERE / "custom.c", "column.o")
    done = machine.start()
    assert done.returncode == 0, done.stdout + done.stderr


def retarget(name, target):
    return Machine(target, MACHINES[name].compiler, MACHINES[name].emulator)


@pytest.mark.parametrize(
    ("machine", "runs"),
    [
        (x86("", "Nehalem"), True),
        (x86("", "max"), True),
        (x86("x86-64-v3", "Nehalem"), False),
        (x86("x86-64-v3", "max,-xsave"), False),
        (x86("x86-64-v4", "max"), False),
        (retarget("x86-64-v1", "x86_64-linux-gnu"), False),
        (retarget("cortex-a53", "aarch64-linux-gnu cortex-a76,cortex-a53"), True),
        (retarget("cortex-a53", "aarch64-linux-gnu cortex-a76"), False),
        (retarget("cortex-a7", "arm-linux-gnueabihf"), True),
        (retarget("cortex-a8", "armv7-linux-gnueabihf"), True),
        (retarget("armv7-a", "armv7-linux-gnueabihf"), True),
        (retarget("armv6", "arm-linux-gnueabihf"), True),
        (retarget("cortex-a8", "armv7-linux-gnueabihf cortex-a7"), False),
        (retarget("armv7-a", "armv7-linux-gnueabihf cortex-a8"), False),
    ],
    ids=lambda x: f"{x.target} on {x.emulator.split()[-1]}" if isinstance(x, Machine) else None,
)
def test_a_cpu_runs_what_it_can_and_refuses_the_rest(runtimes, machine, runs):
    expected = prepare(machine, [with_input(networks.perceptron(7, 24, 40, 9))])
    link_replay(machine, runtimes, 1, exact=False)
    done = machine.start()
    if runs:
        assert done.returncode == 0, done.stdout + done.stderr
        expect_right_results(expected)
    else:
        assert done.returncode == 1 and "this CPU lacks instructions" in done.stdout


@pytest.mark.parametrize("name", ["cortex-a53", "cortex-a7", "armv6"])
def test_assembly_assembles(runtimes, name):
    machine = retarget(name, MACHINES[name].target.split()[0])
    expected = prepare(machine, [with_input(networks.perceptron(7, 24, 40, 9))])
    run(TGCC, "m0.json", "-o", "m0.s", *machine.flags)
    run(*machine.compiler.split(), "-c", "m0.s")
    replay(machine, runtimes, 1, exact=False)
    expect_right_results(expected)


@pytest.mark.parametrize("name", ["cortex-a53", "cortex-a7", EVERY[-1]])
def test_the_interface_at_each_width_of_pointer(runtimes, name):
    machine, models = machine_named(name), HERE.parent / "link" / "models"
    run(TGCC, models / "stream.json", "-o", "stream.o", "--dim", "past=0..3", *machine.flags)
    run(TGCC, models / "affine.json", "-o", "affine.o", "--external-weights", *machine.flags)
    for program, model in [
        (HERE / "interface.c", "affine.o"),
        (models.parent / "stream.c", "stream.o"),
    ]:
        machine.link(runtimes, program, model)
        done = machine.start()
        assert done.returncode == 0, done.stdout + done.stderr
