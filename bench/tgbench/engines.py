"""The engines: which workloads each runs, and the command that starts its worker."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version

from .process import Word
from .store import Exported
from .toolchain import Toolchain, ncnn_model, python
from .workloads import Kind


@dataclass(frozen=True)
class Engine:
    title: Callable[[Toolchain], str]
    command: Callable[[Toolchain, Exported], list[Word]]
    kinds: tuple[Kind, ...] = tuple(Kind)


def conda_version(tools: Toolchain) -> str:
    (record,) = tools.ort.glob("conda-meta/onnxruntime-cpp-*.json")
    return record.name.split("-")[2]


ENGINES = {
    "tgcc": Engine(
        lambda tools: " ".join(["tgcc", *tools.flags]),
        lambda tools, model: [tools.compiled(model), ""],
    ),
    "ort": Engine(
        lambda _: f"ONNX Runtime {version('onnxruntime')}",
        lambda tools, model: [tools.onnxruntime_wheel(), model.onnx],
    ),
    "ort-conda": Engine(
        lambda tools: f"ONNX Runtime {conda_version(tools)} (conda)",
        lambda tools, model: [tools.onnxruntime_conda(), model.onnx],
    ),
    "openvino": Engine(
        lambda _: f"OpenVINO {version('openvino')}",
        lambda tools, model: [tools.openvino(), model.onnx],
    ),
    "ncnn": Engine(
        lambda _: f"ncnn {version('ncnn')}",
        lambda _, model: [*python("peer_ncnn"), ncnn_model(model)],
        (Kind.CONVOLUTIONAL,),
    ),
    "xla": Engine(
        lambda _: f"XLA (JAX {version('jax')})",
        lambda _, model: [*python("peer_xla"), model.name],
        (Kind.FORMULA,),
    ),
}
ONNX_RUNTIMES = ("ort", "ort-conda")
