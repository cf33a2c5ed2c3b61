"""The machines that the tests run code on: how to compile for each, link, and start a program."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TGCC = Path(os.environ.get("TGCC", ROOT / "build" / "tgcc")).resolve()
INCLUDES = ["-I", ROOT / "include", "-I", ROOT / "runtime", "-I", "."]
SECONDS = 300


def attempt(*command, **options):
    command = [str(word) for word in command]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=SECONDS, check=False, **options
    )


def run(*command, **options):
    """Gives what it prints. Even a warning is a failure."""
    done = attempt(*command, **options)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout


def llvm(tool):
    names = [f"{tool}-{version}" for version in (19, 22, 21, 20, 18)]
    return next(filter(shutil.which, names), tool)


@dataclass(frozen=True)
class Machine:
    target: str  # the triple, and perhaps --cpu and --features
    compiler: str
    emulator: str

    @property
    def flags(self):
        pairs = zip(["--target", "--cpu", "--features"], self.target.split(), strict=False)
        return [word for pair in pairs for word in pair]

    @property
    def is_firmware(self):
        return self.compiler.startswith("arm-none-eabi")

    def link(self, runtimes, *arguments):
        """With the runtime, of which firmware takes only the two files that stand alone."""
        compiler = [*self.compiler.split(), "-std=c11", "-O2", *INCLUDES]
        if self.compiler not in runtimes.objects:
            place = runtimes.new_folder()
            patterns = ["cpu.c", "status.c"] if self.is_firmware else ["*.c"]
            sources = [path for each in patterns for path in (ROOT / "runtime").glob(each)]
            run(*compiler, "-c", *sources, cwd=place)
            runtimes.objects[self.compiler] = sorted(place.glob("*.o"))
        more = ["-static"] if "mingw" in self.compiler else ["-static", "-pthread"]
        if self.is_firmware:
            more = ["-DFIRMWARE", "--specs=rdimon.specs", "-z", "noexecstack"]
        if "qemu-system" in self.emulator:
            more += [HERE / "startup.c", "-Wl,--section-start=.vectors=0"]
        run(*compiler, *arguments, *runtimes.objects[self.compiler], *more, "-o", "program.exe")

    def start(self):
        return attempt(*self.emulator.split(), "./program.exe", stdin=subprocess.DEVNULL)


def x86(cpu, model):
    return Machine(f"x86_64-linux-gnu {cpu}", "x86_64-linux-gnu-gcc", f"qemu-x86_64 -cpu {model}")


def aarch64(cpu, model):
    return Machine(
        f"aarch64-linux-gnu {cpu}", "aarch64-linux-gnu-gcc", f"qemu-aarch64 -cpu {model}"
    )


def armv7(cpu, model):
    compiler = "arm-linux-gnueabihf-gcc"
    return Machine(f"armv7-linux-gnueabihf {cpu}", compiler, f"qemu-arm -cpu {model}")


def bare(target, flags, emulator):
    return Machine(target, f"arm-none-eabi-gcc {flags}", emulator)


def board(name):
    options = "-display none -serial none -monitor none -nic none -semihosting"
    return f"qemu-system-arm -M {name} {options} -kernel"


HARD = "-mfloat-abi=hard"

# Each emulated CPU lacks what its code must not use. Debian's C library needs ARMv7, so the code
# for ARMv6 is linked as firmware is.
MACHINES = {
    "x86-64-v1": x86("x86-64-v1", "core2duo,-ssse3,-pni,check=off"),
    "x86-64-v2": x86("x86-64-v2", "Nehalem"),
    "x86-64-v3": x86("x86-64-v3", "max"),
    "cortex-a53": aarch64("", "cortex-a53"),
    "neoverse-n1": aarch64("neoverse-n1", "neoverse-n1"),
    "cortex-a7": armv7("cortex-a7", "cortex-a7"),
    "cortex-a8": armv7("cortex-a8", "cortex-a8"),
    "armv7-a": armv7("armv7-a", "cortex-a15,neon=off"),
    "armv6": bare(
        "arm-linux-gnueabihf armv6", f"-mcpu=arm1176jzf-s {HARD}", "qemu-arm -cpu arm1176"
    ),
    "cortex-m0": bare("thumbv6m-none-eabi", "-mcpu=cortex-m0", board("mps2-an385")),
    "cortex-m4-soft": bare("thumbv7em-none-eabi", "-mcpu=cortex-m4", board("mps2-an386")),
    "cortex-m4": bare("thumbv7em-none-eabihf", f"-mcpu=cortex-m4 {HARD}", board("mps2-an386")),
    "cortex-m7": bare(
        "thumbv7em-none-eabihf cortex-m7 +fp64", f"-mcpu=cortex-m7 {HARD}", board("mps2-an500")
    ),
}

WINE = Machine("x86_64-w64-mingw32", "x86_64-w64-mingw32-gcc", "wine")


def link_replay(machine, runtimes, count, exact):
    """replay.c with m0.o, m1.o and so on."""
    names = [f"m{i}" for i in range(count)]
    lines = [f"extern const tg_model_info {name}_info;" for name in names]
    lines += [f"tg_status {n}_init_for(void *, size_t, tg_context **, uint64_t);" for n in names]
    rows = ", ".join(f"{{&{name}_info, {name}_init_for}}" for name in names)
    Path("models.h").write_text("\n".join([*lines, f"static const model models[] = {{{rows}}};\n"]))
    objects = [f"{name}.o" for name in names]
    machine.link(runtimes, f"-DEXACT={int(exact)}", HERE / "replay.c", *objects)


def replay(machine, runtimes, count, exact):
    link_replay(machine, runtimes, count, exact)
    done = machine.start()
    assert done.returncode == 0, done.stdout + done.stderr
