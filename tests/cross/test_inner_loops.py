"""The inner loops of products and convolutions, on CPUs as llvm-mca simulates them. With -s, this
prints the figures."""

import re
from pathlib import Path

import networks
import pytest
from machines import TGCC, llvm, run

# Its triple, and the vector FMAs that it can start in a cycle.
CPUS = {
    "cortex-a72": ("aarch64-linux-gnu", 1),
    "neoverse-n1": ("aarch64-linux-gnu", 2),
    "skylake-avx512": ("x86_64-linux-gnu", 2),
}
TURNS = 200


def product(rows, terms, columns):
    m = networks.Model(rows, terms)
    m.linear("x", terms, columns)
    return m


def convolution(side, inputs, outputs, size, stride):
    """Between two others, so that it has the layout that it would have in a network."""
    m = networks.Model(1, 4, side, side)
    x = m("Relu", m.conv(m("Relu", m.conv("x", 4, inputs, 1)), inputs, outputs, size, stride))
    m("GlobalAveragePool", x)
    return m


MODELS = {
    "matmul 384x512x768": lambda: product(384, 512, 768),
    "conv 1x1": lambda: convolution(28, 256, 128, 1, 1),
    "conv 3x3": lambda: convolution(28, 128, 128, 3, 1),
    "conv 3x3, stride 2": lambda: convolution(56, 64, 128, 3, 2),
}


def inner_loops(assembly):
    """The blocks that jump back to their own start."""
    for label, block in re.findall(r"^(\.LBB\w+):.*\n((?:(?!\.LBB).*\n)*)", assembly, re.MULTILINE):
        lines = [line for line in block.splitlines() if re.match(r"\t[a-z]", line)]
        ends = [i for i, line in enumerate(lines) if line.endswith(label)]
        if ends:
            yield [f"{label}:", *lines[: ends[0] + 1]]


def count_fmas(loop):
    return sum(bool(re.match(r"\t(fmla\tv|vfmadd\d+ps)", line)) for line in loop)


def spills(loop):
    """An inner loop of sums has no reason to store a vector, or to touch the stack."""
    stack = r"\[sp\b|\(%rsp"
    return [line for line in loop if re.search(rf"{stack}|^\tst[rp]\tq|%zmm\d+, [^%]*\(", line)]


def is_whole_tile(loop):
    """Winograd's transforms also add and subtract, and the edges of a product have few sums."""
    others = any(re.match(r"\t(fadd|fsub|vaddps|vsubps)", line) for line in loop)
    return count_fmas(loop) >= 16 and not others


def simulate(cpu, loop):
    triple, per_cycle = CPUS[cpu]
    options = [f"-mtriple={triple}", f"-mcpu={cpu}", f"-iterations={TURNS}"]
    report = run(llvm("llvm-mca"), *options, input="\n".join(loop))
    cycles = int(re.search(r"Total Cycles: +(\d+)", report)[1]) / TURNS
    return count_fmas(loop) / per_cycle / cycles


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("cpu", CPUS)
def test_inner_loops_keep_the_fma_units_busy(cpu, model):
    path, flags = MODELS[model]().save("net"), ["--target", CPUS[cpu][0], "--cpu", cpu]
    run(TGCC, path, "-o", "net.s", "--external-weights", *flags)
    loops = [loop for loop in inner_loops(Path("net.s").read_text()) if is_whole_tile(loop)]
    share, worst = min((simulate(cpu, loop), loop) for loop in loops)
    print(f"\n{cpu}, {model}: the worst of {len(loops)} loops runs at {share:.0%} of peak")
    assert not [line for loop in loops for line in spills(loop)]
    assert share >= 0.85, "\n".join(worst)
