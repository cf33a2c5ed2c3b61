"""The measurements of a run, as saved in results.json. Verdicts are derived from them later."""

from typing import Any, TypedDict, cast, final


class Race(TypedDict):
    """Each is keyed by entrant."""

    seconds: dict[str, float]  # The median for one call.
    errors: dict[str, float]  # The largest relative error of any output.
    failures: dict[str, str]


class Limits(TypedDict):
    flops_per_second: float
    bytes_per_second: float


class Cost(TypedDict):
    seconds: float
    peak_bytes: int


class Row(TypedDict):
    workload: str
    threads: int
    race: Race


class LatencyRow(Row):
    flops: int
    traffic: int
    limits: Limits  # With the bandwidth for a buffer of `traffic` bytes, which may fit a cache.


class Quality(TypedDict):
    """Of embeddings or class scores on real inputs, against those in f32."""

    distance: float  # The norm of all differences, over that of all the f32 values.
    cosine: float  # The least of any input.
    same_top: int  # The inputs whose largest value kept its place.


class LossyRow(Row):
    quality: dict[str, Quality]  # By entrant.


class LanguageRow(Row):
    """The race's seconds are for a generated token. The rest are keyed by entrant too."""

    prompt_seconds: dict[str, float]  # For a token of the prompt.
    shares: dict[str, float]  # Generation's, of the memory bandwidth.
    perplexities: dict[str, float]


@final
class CostRow(TypedDict):
    workload: str
    costs: dict[str, Cost]
    failures: dict[str, str]


@final
class WorkspaceRow(TypedDict):
    workload: str
    sizes: dict[str, int]  # The bytes of "workspace", "live" and "scratch", unless tgcc failed.
    failures: dict[str, str]


AnyRow = Row | CostRow | WorkspaceRow


class Results(TypedDict):
    """The rows of each section that ran lie beside these, under its name."""

    cpu: str
    command: str
    foreign_load: float  # The cores that other programs kept busy, on average.
    engines: dict[str, str]  # Titles, with versions.
    limits: dict[str, Limits]  # By thread count, with the bandwidth of main memory.


def rows_of(results: Results, section: str) -> list[Any]:
    return cast("dict[str, list[Any]]", results).get(section, [])


def failures_of(row: AnyRow) -> dict[str, str]:
    return row["race"]["failures"] if "race" in row else row["failures"]
