"""The sections of the benchmark, in the order in which they run and are shown."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import (
    algebra,
    costs,
    duels,
    gradients,
    growth,
    interfaces,
    language,
    language_report,
    latency,
    narrow,
    narrow_report,
    survey,
)
from .bench import Bench
from .gradient_workloads import IMPORTED, RACED
from .narrow_workloads import QUANTIZED, TRAINED
from .results import AnyRow, Results
from .survey_workloads import FRESH, SURVEY
from .workloads import COMPILE_TARGETS, MINILM_LENGTHS, STARTUP, WORKLOADS, ZOO


@dataclass(frozen=True)
class Section:
    measure: Callable[[Bench], Iterator[AnyRow]]  # Yields each row as it gets it.
    report: Callable[[Sequence[Any], Results], Iterator[str]]  # Makes blocks of Markdown of those.
    workloads: Iterable[str] = ()  # Those that --workloads chooses among.
    needs_tgcc: bool = True
    cores: int = 1  # Whatever --threads says.
    peers_may_fail: bool = False


SECTIONS = {
    "latency": Section(latency.measure, latency.report, WORKLOADS, needs_tgcc=False),
    "symbolic": Section(latency.measure_symbolic, latency.report_symbolic, MINILM_LENGTHS),
    "interfaces": Section(
        interfaces.measure, interfaces.report, [*interfaces.STEPS, *interfaces.NETWORKS]
    ),
    "scaling": Section(latency.measure_scaling, latency.report_scaling, WORKLOADS, cores=2),
    "compile": Section(costs.measure_compile, costs.report_compile, COMPILE_TARGETS),
    "growth": Section(growth.measure, growth.report),
    "startup": Section(costs.measure_startup, costs.report_startup, STARTUP, needs_tgcc=False),
    "workspace": Section(costs.measure_workspace, costs.report_workspace, WORKLOADS),
    "zoo": Section(duels.measure_zoo, duels.report_zoo, ZOO),
    "survey": Section(partial(survey.measure, SURVEY), survey.report, SURVEY, needs_tgcc=False),
    "fresh": Section(partial(survey.measure, FRESH), survey.report_fresh, FRESH, needs_tgcc=False),
    "algebra": Section(algebra.measure, algebra.report),
    # ONNX Runtime lacks the newest operators.
    "operators": Section(duels.measure_operators, duels.report_operators, peers_may_fail=True),
    "reduced": Section(narrow.measure_reduced, narrow_report.reduced, TRAINED),
    "quantized": Section(
        narrow.measure_quantized, narrow_report.quantized, QUANTIZED, needs_tgcc=False
    ),
    "gradients": Section(gradients.measure, gradients.report, [*IMPORTED, *RACED]),
    "language": Section(language.measure, language_report.report, language.LANGUAGE),
}
