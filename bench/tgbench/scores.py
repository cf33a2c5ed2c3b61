"""What a latency row amounts to: its speed-up, its target and its share of the machine's limit."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from .results import LatencyRow, Race
from .workloads import NCNN_TARGET, NETWORKS, SMALL, WORKLOADS

GROUPS = {"Formulas and small models": SMALL, "Networks": NETWORKS, "All": SMALL + NETWORKS}


@dataclass(frozen=True)
class Score:
    peer: str  # The fastest.
    speedup: float
    target: float

    @property
    def met(self) -> bool:
        return self.speedup >= self.target


def fastest_peer(race: Race) -> tuple[str, float] | None:
    """Its name and its time over tgcc's, if both were timed."""
    peers = dict(race["seconds"])
    own = peers.pop("tgcc", None)
    if own is None or not peers:
        return None
    name = min(peers, key=peers.__getitem__)
    return name, peers[name] / own


def score(row: LatencyRow) -> Score | None:
    if not (fastest := fastest_peer(row["race"])):
        return None
    target, seconds = WORKLOADS[row["workload"]].target, row["race"]["seconds"]
    if fastest[0] == "ncnn":
        # The workload's own target still holds against the others.
        others = (time for name, time in seconds.items() if name not in ("tgcc", "ncnn"))
        target = max([NCNN_TARGET, *(target * seconds["ncnn"] / other for other in others)])
    return Score(*fastest, target)


def limit(row: LatencyRow) -> tuple[float, str]:
    """The least seconds that the direct algorithm could take, and what decides it."""
    return max(
        (row["flops"] / row["limits"]["flops_per_second"], "FMA"),
        (row["traffic"] / row["limits"]["bytes_per_second"], "bandwidth"),
    )


@dataclass(frozen=True)
class Mean:
    group: str
    scored: int
    size: int
    speedup: float
    target: float


def means(rows: Sequence[LatencyRow]) -> list[Mean]:
    """Geometric means for each group that has a score."""
    scores = {row["workload"]: found for row in rows if (found := score(row))}
    result = []
    for group, workloads in GROUPS.items():
        if members := [scores[w.name] for w in workloads if w.name in scores]:
            speedup = statistics.geometric_mean(member.speedup for member in members)
            target = statistics.geometric_mean(member.target for member in members)
            result.append(Mean(group, len(members), len(workloads), speedup, target))
    return result


def by_threads(rows: Sequence[LatencyRow]) -> dict[str, list[LatencyRow]]:
    """The rows under "1 thread", "2 threads" and so on."""
    groups: dict[str, list[LatencyRow]] = {}
    for row in rows:
        heading = "1 thread" if row["threads"] == 1 else f"{row['threads']} threads"
        groups.setdefault(heading, []).append(row)
    return groups
