"""Builds what the workers need, and keeps it in the cache until its sources change."""

import hashlib
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .process import Word, run
from .store import Exported

REPOSITORY = Path(__file__).resolve().parents[2]
SOURCES = REPOSITORY / "bench/c"
PACKAGES = Path(sysconfig.get_path("platlib"))


def is_fresh(product: Path, sources: Sequence[Path]) -> bool:
    return product.exists() and all(s.stat().st_mtime < product.stat().st_mtime for s in sources)


def cc(program: Path, sources: Sequence[str], *flags: Word) -> Path:
    paths = [SOURCES / source for source in sources]
    run("cc", "-std=c11", "-O2", "-Wall", "-I", REPOSITORY, "-o", program, *paths, *flags)
    return program


def link(library: Path) -> list[Word]:
    return [library, f"-Wl,-rpath,{library.parent}"]


@dataclass(frozen=True)
class Toolchain:
    cache: Path
    ort: Path  # A conda environment with onnxruntime-cpp.
    build: Path  # Holds tgcc and libtgrt.a.
    flags: Sequence[str]  # For tgcc.

    @property
    def tgcc(self) -> Path:
        return self.build / "tgcc"

    def folder(self, *key: Word) -> Path:
        """A place in the cache for the products of one set of tools and flags."""
        folder = self.cache / "programs" / hashlib.sha256(repr(key).encode()).hexdigest()[:12]
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def program(self, sources: Sequence[str], *flags: Word) -> Path:
        program = self.folder(*sources, *flags) / Path(sources[0]).stem
        if is_fresh(program, list(SOURCES.iterdir())):
            return program
        return cc(program, sources, *flags)

    def limits(self) -> Path:
        return self.program(["limits.c"], "-march=native", "-ffp-contract=fast", "-fopenmp", "-lm")

    def measure(self) -> Path:
        return self.program(["measure.c"])

    def onnxruntime(self, library: Path) -> Path:
        headers = self.ort / "include/onnxruntime/core/session"
        return self.program(["onnxruntime.c", "harness.c"], "-isystem", headers, *link(library))

    def onnxruntime_conda(self) -> Path:
        return self.onnxruntime(self.ort / "lib/libonnxruntime.so")

    def onnxruntime_wheel(self) -> Path:
        """The wheel has the library, but no header, and no link by the name that loaders seek."""
        (library,) = PACKAGES.glob("onnxruntime/capi/libonnxruntime.so.*")
        alias = self.folder(library) / "libonnxruntime.so.1"
        if not alias.exists():
            alias.symlink_to(library)
        return self.onnxruntime(alias)

    def openvino(self) -> Path:
        (library,) = PACKAGES.glob("openvino/libs/libopenvino_c.so*")
        headers = PACKAGES / "openvino/include"
        return self.program(["openvino.c", "harness.c"], "-isystem", headers, *link(library))

    def driver(self) -> Path:
        """One relocatable object, so that each model costs only a link."""
        return self.program(["tgcc.c", "harness.c"], "-I", REPOSITORY / "include", "-r")

    def compiled(self, model: Exported, *own_flags: str) -> Path:
        """The model as users ship it: an object file linked into a C program."""
        flags = [*own_flags, *self.flags]
        program = self.folder(self.build, model.folder, *flags) / model.name
        runtime = self.build / "libtgrt.a"
        if is_fresh(program, [self.tgcc, runtime, model.onnx, *SOURCES.iterdir()]):
            return program
        with tempfile.TemporaryDirectory(prefix="tgbench") as scratch:
            product = Path(scratch, "model.o")
            run(self.tgcc, model.onnx, "-o", product, *flags)
            return cc(program, [], self.driver(), product, runtime, "-pthread")

    def shared(self, model: Exported) -> Path:
        """The same program over the model's shared library."""
        folder = self.folder(self.build, model.folder, model.name, *self.flags)
        program, library = folder / "program", folder / "model.so"
        if is_fresh(program, [self.tgcc, model.onnx, *SOURCES.iterdir()]):
            return program
        run(self.tgcc, model.onnx, "-o", library, *self.flags)
        return cc(program, [], self.driver(), *link(library))

    def in_process(self) -> Path:
        flags = "-I", REPOSITORY / "include", *link(self.build / "libtgcc.so")
        return self.program(["in_process.c", "harness.c"], *flags)


def ncnn_model(model: Exported) -> Path:
    """Converts the ONNX file with pnnx, and returns the path of the result less its suffixes."""
    if not is_fresh(model.file("ncnn.param"), [model.onnx]):
        # pnnx writes half a dozen other files beside its input.
        with tempfile.TemporaryDirectory(prefix="tgbench") as scratch:
            Path(scratch, "model.onnx").symlink_to(model.onnx)
            run(PACKAGES / "pnnx/pnnx", "model.onnx", "fp16=0", folder=Path(scratch))
            for suffix in ("ncnn.bin", "ncnn.param"):
                shutil.copyfile(Path(scratch, f"model.{suffix}"), model.file(suffix))
    return model.file("ncnn")


def python(module: str) -> list[Word]:
    """The command that runs a module of this package."""
    return [sys.executable, "-P", "-W", "ignore", "-m", f"{__package__}.{module}"]
