"""What can be told of an object without running it, for every target."""

import re
from pathlib import Path

import networks
import pytest
from machines import MACHINES, TGCC, attempt, llvm, run

LISTING = run(TGCC, "targets")
TRIPLES = re.findall(
    r"^  ((?:x86_64|aarch64|armv\d|thumb\S*?)-[a-z]{4}\S*) ", LISTING, re.MULTILINE
)

# The mem* functions, and what a C compiler's own library has: ARM's arithmetic, with GCC's names
# for it too, and the probe and marker that Windows wants.
BUILTINS = re.compile(
    r"_*(mem(cpy|move|set)|bzero|aeabi_\w+|u?(div|mod)[sd]i3|clzsi2|chkstk(_ms)?|fltused)"
)


def symbols(path, which):
    return set(run(llvm("llvm-nm"), "--extern-only", "--just-symbol-name", which, path).split())


def test_the_list_is_whole():
    assert len(TRIPLES) == len(set(TRIPLES)) >= 30


@pytest.mark.parametrize("triple", TRIPLES)
def test_no_object_needs_libm(triple):
    """The least CPU lacks the most, and exact precision asks the most of it."""
    model, outputs = networks.library_bait()
    least = re.search(rf"  {re.escape(triple)} .*[ ,](\S+)", LISTING)[1]
    least = least.replace("x86-64-v2", "x86-64-v1")
    flags = ["--target", triple, "--cpu", least, "--precision", "exact", "--dim", "n=1"]
    run(TGCC, model.save("net", outputs), "-o", "net.o", *flags)
    assert [x for x in symbols("net.o", "--undefined-only") if not BUILTINS.fullmatch(x)] == []
    defined = {x.lstrip("_") for x in symbols("net.o", "--defined-only")}
    defined = {x for x in defined if "@" not in x}  # MSVC shares constants under such names
    assert defined == {"net_run", "net_init", "net_init_for", "net_info"}


def test_llvm_knows_every_named_cpu():
    """It would warn of one that it does not."""
    path = networks.perceptron(1, 2, 2).save("net")
    for section in LISTING.split("  --target")[1:4]:
        triple = [x for x in TRIPLES if x in section and "armv7" not in x][0]
        for names in re.findall(r"^ {6}(\S.*)", section, re.MULTILINE):
            for name in names.split(", "):
                run(TGCC, path, "-o", "net.o", "--target", triple, "--cpu", name)


@pytest.mark.parametrize(
    ("target", "present", "absent"),
    [
        ("arm-linux-gnueabihf armv6", "vmul.f32", "aeabi_f|movw|vfma|dmb"),
        ("armv7-linux-gnueabihf", r"vfma.f32\t[qd]", "aeabi_f"),
        (
            "armv7-linux-gnueabihf cortex-a7 -neon",
            "vfma.f32\ts",
            r"aeabi_f|\bq\d|\bd(1[6-9]|[23]\d)",
        ),
        ("thumbv7em-none-eabihf", "vfma.f32", r"aeabi_fadd|\.f64"),
        ("thumbv7em-none-eabihf cortex-m7", "vfma.f32", r"aeabi_fadd|\.f64"),
        ("thumbv7em-none-eabihf cortex-m7 +fp64", "vfma.f64", "aeabi_[fd]add"),
        ("thumbv8m.main-none-eabihf", "vfma.f32", r"aeabi_fadd|\.f64"),
        ("thumbv7em-none-eabi cortex-m4 +fp32", "vfma.f32", "aeabi_fadd"),
        ("thumbv7em-none-eabi cortex-m7", "aeabi_fadd", r"\tv"),
        ("thumbv6m-none-eabi", "aeabi_fadd", r"\tv|\.w\t|ldrex|atomic|sync_"),
    ],
)
def test_floats_use_just_the_fpu_that_was_chosen(target, present, absent):
    m = networks.perceptron(4, 32, 32)
    wide = m("Cast", m.nodes[-1]["name"], to=11)
    m("MatMul", wide, m("Transpose", wide))
    pairs = zip(["--target", "--cpu", "--features"], target.split(), strict=False)
    run(TGCC, m.save("net"), "-o", "net.s", *(word for pair in pairs for word in pair))
    code = "\n".join(re.findall(r"^\t[a-z].*", Path("net.s").read_text(), re.MULTILINE))
    assert re.search(present, code) and not re.search(absent, code)


def mach_o(arch):
    version = ["-platform_version", "macos", "11.0", "11.0"]
    return [llvm("ld64.lld"), "-arch", arch, *version, "-dylib", "-undefined", "dynamic_lookup"]


@pytest.mark.parametrize(
    ("triple", "linker"),
    [
        ("arm64-apple-macos", mach_o("arm64")),
        ("x86_64-apple-darwin", mach_o("x86_64")),
        ("x86_64-pc-windows-msvc", None),
        ("aarch64-pc-windows-msvc", None),
        ("aarch64-linux-android21", [llvm("ld.lld"), "-shared"]),
        ("x86_64-linux-android21", [llvm("ld.lld"), "-shared"]),
        ("armv7a-linux-androideabi21", [llvm("ld.lld"), "-shared"]),
    ],
)
def test_lld_links_the_code_and_its_weights(triple, linker):
    path = networks.perceptron(4, 40, 72, 8).save("net")
    run(TGCC, path, "-o", "side.o", "--target", triple, "--external-weights")
    run(TGCC, path, "-o", "net.o", "--target", triple)
    if linker:
        run(*linker, "net.o", "-o", "net.lib")
    else:
        stubs = [f"/alternatename:{name}=net_run" for name in symbols("net.o", "--undefined-only")]
        options = ["/dll", "/noentry", "/export:net_run", "/out:net.lib", "/implib:import.lib"]
        run(llvm("lld-link"), "net.o", *options, *stubs)
    assert Path("net.lib").read_bytes().find(Path("side.weights").read_bytes()[64:]) % 64 == 0


@pytest.mark.parametrize("name", MACHINES)
def test_a_perceptron_takes_under_8_kib_of_code(name):
    m = networks.Model(1, 48)
    m.linear(m("Tanh", m.linear(m("Tanh", m.linear("x", 48, 128)), 128, 128)), 128, 12)
    run(TGCC, m.save("net"), "-o", "net.o", *MACHINES[name].flags)
    size = re.search(r"\.text +(\d+)", run(llvm("llvm-size"), "-A", "net.o"))[1]
    print(f"\n{name}: {size} bytes")
    assert int(size) < 8 * 1024


def test_32_bits_refuse_what_they_cannot_address():
    m = networks.Model(1 << 29)
    m("Neg", "x")
    done = attempt(TGCC, m.save("net"), "-o", "net.o", "--target", "armv7-linux-gnueabihf")
    assert done.returncode == 1 and "'x' would take 2048 MiB" in done.stderr
