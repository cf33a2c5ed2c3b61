"""Installs the build that TGCC lies in, and uses it as an application outside the checkout does."""

import json
import os
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TGCC = Path(os.environ.get("TGCC", ROOT / "build" / "tgcc")).resolve()
SAMPLES = ROOT / "examples" / "digits" / "samples.txt"
LABELS = [line[0] for line in SAMPLES.read_text().splitlines()]
WIDTH = 64

# The system, its compiler and the emulator.
TOOLCHAINS = {
    "aarch64": ("Linux", "aarch64-linux-gnu-gcc", "qemu-aarch64"),
    "armhf": ("Linux", "arm-linux-gnueabihf-gcc", "qemu-arm"),
    "windows": ("Windows", "x86_64-w64-mingw32-gcc", "wine"),
}


def run(*command, succeeds=True):
    """Gives stdout and stderr together."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, text=True, check=False, timeout=900, **streams)
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


def configure(source, *options, generator="Ninja", succeeds=True):
    return run("cmake", "-S", source, "-B", "build", "-G", generator, *options, succeeds=succeeds)


def build():
    return run("cmake", "--build", "build", "--parallel", str(os.cpu_count()))


def write_weights(app, value):
    data = struct.pack("<f", value) * WIDTH**2
    tensor = {"dtype": "F32", "shape": [WIDTH, WIDTH], "data_offsets": [0, len(data)]}
    header = json.dumps({"w": tensor}).encode()
    (app / "my weights.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + data)


def write_bias(app, value):
    (app / "b value.json").write_text(json.dumps({"b": {"shape": [], "values": [value]}}))


def expect(value, *emulator):
    (program,) = [path for path in Path("build").glob("app*") if path.suffix in ("", ".exe")]
    assert run(*emulator, program).splitlines()[-1] == f"{value} {value}"


def toolchain_file(name):
    system, compiler, _ = TOOLCHAINS[name]
    path = Path("toolchain.cmake").resolve()
    path.write_text(f"""set(CMAKE_SYSTEM_NAME {system})
        set(CMAKE_C_COMPILER {compiler})
        set(CMAKE_EXE_LINKER_FLAGS_INIT -static)""")
    return f"--toolchain={path}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WINEPREFIX", os.environ.get("WINEPREFIX", str(ROOT / ".cache" / "wine")))


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    place = tmp_path_factory.mktemp("installation")
    run("cmake", "--install", TGCC.parent, "--prefix", place / "first")
    return (place / "first").rename(place / "moved")


@pytest.fixture
def prefix(installation, monkeypatch):
    monkeypatch.setenv("CMAKE_PREFIX_PATH", str(installation))
    monkeypatch.setenv("PATH", str(installation / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("PKG_CONFIG_PATH", str(next(installation.rglob("pkgconfig"))))
    return installation


@pytest.fixture
def examples(prefix):
    return prefix / "share" / "doc" / "tgcc" / "examples"


@pytest.fixture
def app(tmp_path):
    place = shutil.copytree(HERE / "app", tmp_path / "my app")
    write_weights(place, 1)
    write_bias(place, 1)
    return place


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The option that names a git repository of the checkout as it is now."""
    place = tmp_path_factory.mktemp("repository")
    run("git", "init", "--quiet", "--bare", "--initial-branch=main", place)
    git = ["git", f"--git-dir={place}", f"--work-tree={ROOT}", "-C", ROOT]
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=tgcc", "-c", "user.email=tgcc@localhost", "commit", "-qm", "Copy")
    return f"-DTGCC_URL={place.as_uri()}"


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_model_is_compiled_again_when_what_it_reads_changes(prefix, app, generator):
    def change_the_model():
        (app / "model.json").write_text((app / "model.json").read_text().replace("Add", "Sub"))

    configure(app, generator=generator)
    for change, compilations, value in [
        (lambda: None, 2, WIDTH + 1),
        (lambda: None, 0, WIDTH + 1),
        (lambda: write_weights(app, 2), 2, 2 * WIDTH + 1),
        (lambda: write_bias(app, 5), 2, 2 * WIDTH + 5),
        (change_the_model, 2, 2 * WIDTH - 5),
        ((prefix / "bin" / "tgcc").touch, 2, 2 * WIDTH - 5),
    ]:
        change()
        assert build().count("Compiling the model") == compilations
        expect(value)


@pytest.mark.parametrize(
    "name", ["aarch64", "armhf", pytest.param("windows", marks=pytest.mark.slow)]
)
def test_a_model_follows_the_toolchain_file(prefix, app, name):
    configure(app, toolchain_file(name))
    build()
    expect(WIDTH + 1, TOOLCHAINS[name][-1])


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("-mcpu=cortex-m0plus", "thumbv6m-none-eabi --cpu cortex-m0plus"),
        ("-mcpu=cortex-m4", "thumbv7em-none-eabi --cpu cortex-m4"),
        (
            "-mcpu=cortex-m7 -mfloat-abi=hard -mfpu=fpv5-d16",
            "thumbv7em-none-eabihf --cpu cortex-m7 --features +fp64",
        ),
        (
            "-mcpu=cortex-m33 -mfloat-abi=softfp -mfpu=fpv5-sp-d16",
            "thumbv8m.main-none-eabi --cpu cortex-m33 --features +fp32",
        ),
    ],
)
def test_a_cortex_m_is_read_from_the_c_flags(examples, flags, options):
    source = examples / "cortex_m"
    configure(source, f"--toolchain={source}/cortex-m4.cmake", f"-DCMAKE_C_FLAGS={flags}")
    commands = run("ninja", "-C", "build", "-t", "commands")
    assert re.search(f"--target {re.escape(options)}( &&|$)", commands, re.MULTILINE)
    run("ninja", "-C", "build", "firmware.models/digits.o")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("tgcc_add_model(nothing model.json)", "There is no target nothing"),
        ("add_library(o OBJECT main.c)\ntgcc_add_model(o model.json)", "a STATIC library"),
        ("tgcc_add_model(app model.json --name external)", "already has a model named external"),
    ],
)
def test_mistakes_are_named(prefix, app, lines, message):
    with (app / "CMakeLists.txt").open("a") as file:
        file.write(lines)
    assert message in configure(app, succeeds=False)


def test_pkg_config(prefix, examples):
    def flags(package):
        return run("pkg-config", "--cflags", "--libs", package).split()

    run("tgcc", examples / "digits" / "digits.json", "-o", "digits.o")
    run("cc", "-I.", examples / "digits" / "main.c", "digits.o", *flags("tgrt"), "-o", "digits")
    assert f"{len(LABELS)} of {len(LABELS)} right" in run("./digits", SAMPLES)

    Path("load.c").write_text("""#include <tgcc/compile.h>
        int main(int n, char **a) { tg_model *m; return tg_model_load(a[n - 1], &m, 0); }""")
    libraries = run("pkg-config", "--variable=libdir", "tgcc").strip()
    run("cc", "load.c", *flags("tgcc"), f"-Wl,-rpath,{libraries}", "-o", "load")
    run("./load", examples / "digits" / "digits.json")
    assert re.search(r"\[libtgcc\.so\.\d", run("readelf", "--dynamic", "load"))


def test_a_cplusplus_project_can_link_the_compiler(prefix):
    Path("main.cpp").write_text("""#include <tgcc/compile.h>
        int main() { tg_model *m; return tg_model_load("no.json", &m, nullptr) == TG_OK; }""")
    Path("CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.21)
        project(load CXX)
        find_package(tgcc REQUIRED)
        find_package(tgcc REQUIRED)
        add_executable(load main.cpp)
        target_link_libraries(load PRIVATE tgcc::compiler)""")
    configure(".")
    build()
    run("build/load")


def test_the_manual_holds_every_word_of_the_help(prefix):
    page = prefix / "share" / "man" / "man1" / "tgcc.1"
    assert run("groff", "-man", "-ww", "-z", page) == ""
    manual = run("groff", "-man", "-Tascii", "-P-cbou", "-rLL=500n", page)
    words = iter(manual.lower().replace(":", "").split())
    assert all(word in words for word in run("tgcc", "--help").lower().replace(":", "").split())
    assert not re.search("^ ", page.read_text(), re.MULTILINE), "a row that was not understood"


def test_the_cplusplus_example(examples):
    configure(examples / "cpp", "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror")
    build()
    assert run("build/classify", SAMPLES).split() == LABELS


def test_the_cortex_m_example(examples):
    configure(examples / "cortex_m", "--toolchain=cortex-m4.cmake")
    build()
    assert not re.search("alloc|sbrk|tg_context", run("arm-none-eabi-nm", "build/firmware"))
    qemu = ["qemu-system-arm", "-M", "mps2-an386", "-nographic", "-semihosting"]
    assert run("timeout", "30", *qemu, "-kernel", "build/firmware").split() == LABELS[:4]


def test_the_python_example(examples):
    run("tgcc", examples / "digits" / "digits.json", "-o", "digits.so")
    script = examples / "python" / "classify.py"
    assert run(sys.executable, script, "digits.so", SAMPLES).split() == LABELS


@pytest.mark.parametrize("how", ["lent", pytest.param("built", marks=pytest.mark.slow)])
def test_fetch_content(repository, app, how):
    configure(app, repository, *([f"-DTGCC_EXECUTABLE={TGCC}"] if how == "lent" else []))
    build()
    expect(WIDTH + 1)


@pytest.mark.slow
def test_fetch_content_builds_tgcc_for_the_host(repository, app):
    configure(app, repository, toolchain_file("aarch64"))
    build()
    expect(WIDTH + 1, "qemu-aarch64")


def test_fetch_content_leaves_the_parent_as_it_was(repository, app):
    configure(app, repository)
    cache = Path("build", "CMakeCache.txt").read_text()
    assert "CMAKE_BUILD_TYPE:STRING=\n" in cache
    assert not re.search("BUILD_TESTING|CPACK_(BINARY|SOURCE)|cmocka", cache)
    commands = run("ninja", "-C", "build", "-t", "commands", "app").splitlines()
    (main,) = [command for command in commands if "app.dir/main.c.o -c" in command]
    assert not re.search(r" -(W|O|f|std|D_|DN|DT)", main)
    run("cmake", "--install", "build", "--prefix", "installed")
    assert not Path("installed").exists()


@pytest.mark.slow
def test_the_debian_package(app):
    if shutil.which("tgcc"):
        pytest.fail("this test installs and removes tgcc; remove the one that is installed first")
    run("cpack", "--config", TGCC.parent / "CPackConfig.cmake", "-B", ".")
    (package,) = Path.cwd().glob("tgcc_*.deb")
    needs = run("dpkg-deb", "--field", package, "Depends")
    assert all(name in needs for name in ("libc6", "libllvm", "libcjson", "libprotobuf-c"))
    assert "-dev" not in needs

    dpkg = ["dpkg"] if os.geteuid() == 0 else ["sudo", "dpkg"]
    try:
        run(*dpkg, "--install", package)
        for options, emulator in [([], []), ([toolchain_file("armhf")], ["qemu-arm"])]:
            shutil.rmtree("build", ignore_errors=True)
            configure(app, *options)
            build()
            expect(WIDTH + 1, *emulator)
        assert "-ltgrt" in run("pkg-config", "--libs", "tgrt")
    finally:
        run(*dpkg, "--purge", "tgcc")
