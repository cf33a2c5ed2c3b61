"""The `language` section's part of the page."""

from collections.abc import Iterator, Sequence

from .decoder import GENERATED_TOKENS, PROMPT_TOKENS
from .language import GREEDY, NATIVE, OWN, PEERS, WIDTHS
from .markdown import ABSENT, table, times, verdict
from .results import LanguageRow, Results

PROMPT_TARGET, GENERATION_TARGET = 1.5, 1.2  # Speed-ups.
BANDWIDTH_TARGET = 0.9  # Generation may meet this instead.
PERPLEXITY_TARGET = 0.02  # The most that it may exceed llama.cpp's by.


def speedups(seconds: dict[str, float], entrant: str) -> list[float]:
    return [seconds[peer] / seconds[entrant] for peer in PEERS]


def speed_cells(row: LanguageRow, entrant: str) -> Iterator[str]:
    prompt, generation = row["prompt_seconds"], row["race"]["seconds"]
    yield from (WIDTHS[row["workload"]][0], entrant)
    if entrant not in generation:
        yield "failed"
        return
    share = row["shares"][entrant]
    yield from (f"{1 / prompt[entrant]:.0f}", f"{1 / generation[entrant]:.1f}", f"{share:.0%}")
    if entrant in OWN and all(peer in generation for peer in PEERS):
        gains = speedups(prompt, entrant)
        yield ", ".join(map(times, gains))
        yield ", ".join(verdict(gain >= PROMPT_TARGET) for gain in gains)
        gains = speedups(generation, entrant)
        yield ", ".join(map(times, gains))
        yield ", ".join(verdict(g >= GENERATION_TARGET or share >= BANDWIDTH_TARGET) for g in gains)


def perplexity_cells(row: LanguageRow, entrant: str) -> Iterator[str]:
    own, theirs = map(row["perplexities"].get, (entrant, NATIVE))
    yield from (WIDTHS[row["workload"]][0], entrant)
    yield from (f"{figure:.3f}" if figure else ABSENT for figure in (own, theirs))
    if own and theirs:
        yield from (f"{own / theirs - 1:+.1%}", verdict(own / theirs - 1 <= PERPLEXITY_TARGET))


def races(rows: Sequence[LanguageRow]) -> Iterator[str]:
    yield (
        f"Tokens per second, for a prompt of {PROMPT_TOKENS} and for generating {GENERATED_TOKENS}."
        " Each pair is against conda-forge's llama.cpp, and then the native one."
    )
    header = ["Weights", "Engine", "Prompt", "Generation", "Of bandwidth"]
    header += ["Prompt speed-up", "Met", "Generation speed-up", "Met"]
    for threads in sorted({row["threads"] for row in rows}):
        chosen = [row for row in rows if row["threads"] == threads]
        yield f"### On {threads} thread{'s' * (threads > 1)}"
        yield table(header, (list(speed_cells(r, name)) for r in chosen for name in (*OWN, *PEERS)))
    widths = {row["workload"]: row for row in rows}.values()
    yield "### Perplexity"
    yield table(
        ["Weights", "Engine", "Perplexity", "llama.cpp's", "Difference", "Met"],
        (list(perplexity_cells(row, name)) for row in widths for name in OWN),
    )


def report(rows: Sequence[LanguageRow], _results: Results) -> Iterator[str]:
    yield "## SmolLM2-135M-Instruct"
    for row in rows:
        if row["workload"] == GREEDY:
            same = verdict(not row["race"]["failures"])
            yield f"In f32, Transformers' greedy tokens on every prompt: {same}."
    if raced := [row for row in rows if row["workload"] in WIDTHS]:
        yield from races(raced)
