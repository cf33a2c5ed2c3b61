"""Each way to call a model, and each variant of one, against its linked f32 object."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from .bench import Bench
from .interface_models import Step, hollow
from .markdown import ABSENT, duration, table, time_cell, times, verdict
from .process import EngineError, Word, confined, run
from .race import race
from .results import Race, Results, Row
from .store import Exported
from .toolchain import Toolchain
from .worker import Job
from .workloads import WORKLOADS

# Each has its title, whether it is dense, and its batch.
STEPS = {
    "layer1": ("Recurrent layer, 1 row", True, 1),
    "layer1024": ("Recurrent layer, 1,024 rows", True, 1024),
    "filter1": ("Filter, 1 row", False, 1),
    "filter16384": ("Filter, 16,384 rows", False, 16384),
}
NETWORKS = ("mobilenetv2", "minilm128")
EXACT_TARGET = 0.8  # The least share of standard precision's speed that those keep.
DTYPES = {"f64": "float64", "i32": "int32", "i8": "int8"}
WAYS = (".so", "JIT", "tg_function")
VARIANTS = ("symbolic", "state", *DTYPES, "exact")
TURN = 0.25  # Of the usual turn, since there are ten entrants.
COMMAND_ROUNDS = 3

Entrants = dict[str, Callable[[], Job]]


def linked(tools: Toolchain, model: Exported, *flags: str, dims: str = "") -> Job:
    return Job([tools.compiled(model, *flags), dims], 1, model)


def of_any_model(tools: Toolchain, model: Exported) -> Entrants:
    return {
        "linked": partial(linked, tools, model),
        ".so": lambda: Job([tools.shared(model), ""], 1, model),
        "JIT": lambda: Job([tools.in_process(), f"jit:{model.onnx}"], 1, model),
        "tg_function": lambda: Job([tools.in_process(), f"function:{model.onnx}"], 1, model),
        "exact": partial(linked, tools, model, "--precision", "exact"),
    }


def of_a_step(tools: Toolchain, step: Step) -> Entrants:
    entrants: Entrants = {
        "symbolic": partial(linked, tools, step.variant(symbolic=True), dims=f"batch={step.batch}"),
        "state": partial(linked, tools, step, "--state", "h_next=h"),
    }
    for name, dtype in DTYPES.items():
        if step.dense or dtype != "int8":
            entrants[name] = partial(linked, tools, step.variant(dtype))
    return entrants


def time_command(tools: Toolchain, model: Exported, empty: Exported) -> dict[str, float]:
    """What `run` spends on tensors is what it takes, beyond compiling, where there is no work."""

    def least(output: str, *words: Word) -> float:
        seconds = []
        for _ in range(COMMAND_ROUNDS):
            with tempfile.TemporaryDirectory(prefix="tgbench") as scratch, confined(1):
                said = run(tools.measure(), tools.tgcc, *words, "-o", Path(scratch, output))
            seconds.append(float(said.split()[-2]))
        return min(seconds)

    whole, idle = (
        least("out.safetensors", "run", path, "--inputs", model.inputs_file)
        for path in (model.onnx, empty.onnx)
    )
    return {"run": whole, "tensors": max(0, idle - least("m.o", empty.onnx, "--cpu", "native"))}


def measure(bench: Bench) -> Iterator[Row]:
    tools, folder = bench.tools, bench.models / "interfaces"
    schedule = replace(bench.schedule, turn_seconds=bench.schedule.turn_seconds * TURN)
    steps = [
        Step(folder, name, dense, batch).export()
        for name, (_, dense, batch) in STEPS.items()
        if name in bench.workloads
    ]
    for model in (*steps, *bench.chosen(NETWORKS)):
        entrants = of_any_model(tools, model)
        if isinstance(model, Step):
            entrants |= of_a_step(tools, model)
        found = race(entrants, schedule)
        try:
            empty = hollow(model, Exported(folder, f"{model.name}_hollow"))
            found["seconds"] |= time_command(tools, model, empty)
        except EngineError as error:
            found["failures"]["run"] = str(error)
        yield Row(workload=model.name, threads=1, race=found)


def ratios(found: Race, names: Sequence[str]) -> Iterator[str]:
    seconds = found["seconds"]
    for name in names:
        timed = name in seconds and "linked" in seconds
        yield times(seconds[name] / seconds["linked"]) if timed else time_cell(found, name)


def exact_verdict(row: Row) -> str:
    seconds = row["race"]["seconds"]
    if row["workload"] not in NETWORKS or not {"linked", "exact"} <= seconds.keys():
        return ABSENT
    return verdict(seconds["linked"] / seconds["exact"] >= EXACT_TARGET)


def report(rows: Sequence[Row], _results: Results) -> Iterator[str]:
    ways, variants = [], []
    for row in rows:
        name, found = row["workload"], row["race"]
        title = STEPS[name][0] if name in STEPS else WORKLOADS[name].title
        command = time_cell(found, "run"), duration(found["seconds"].get("tensors"))
        ways.append([title, time_cell(found, "linked"), *ratios(found, WAYS), *command])
        variants.append([title, *ratios(found, VARIANTS), exact_verdict(row)])
    yield "## Interfaces on 1 thread"
    yield "A ratio is a time over that of the linked f32 object. `tgcc run` includes compiling."
    yield table(["Workload", "Linked", *WAYS, "`tgcc run`", "Of which tensors"], ways)
    yield table(["Workload", *VARIANTS, f"At most {times(1 / EXACT_TARGET)}"], variants)
