"""The `language` section: examples/llm against Transformers' tokens and llama.cpp's speed."""

import json
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .bench import Bench
from .decoder import WINDOW, Decoder, Speed, compile_library
from .llama_cpp import LlamaCpp
from .process import EngineError, cores, failure, run
from .results import LanguageRow, Race
from .toolchain import REPOSITORY, python

GREEDY = "smollm2_f32"
# For each workload, tgcc's --weights and llama.cpp's type.
WIDTHS = {
    "smollm2_f16": ("f16", "F16"),
    "smollm2_bf16": ("bf16", "BF16"),
    "smollm2_int8": ("int8", "Q8_0"),
    "smollm2_int4": ("int4", "Q4_0"),
}
LANGUAGE = GREEDY, *WIDTHS
OWN = {"tgcc": (), "tgcc, reduced": ("--precision", "reduced")}
PEERS = CONDA, NATIVE = "llama.cpp, conda-forge", "llama.cpp, native"
WINDOWS = 8  # Of text to score: enough to tell perplexities that are 1% apart.


def blank_row(workload: str, threads: int) -> LanguageRow:
    race = Race(seconds={}, errors={}, failures={})
    return LanguageRow(
        workload=workload, threads=threads, race=race, prompt_seconds={}, shares={}, perplexities={}
    )


@contextmanager
def noting(failures: dict[str, str], entrant: str) -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        failures[entrant] = str(error)


@dataclass(frozen=True)
class Language:
    bench: Bench
    model: Path  # The folder that language_export wrote.
    scratch: Path

    def make(self, product: str, *variables: str) -> Path:
        places = f"TGCC_BUILD={self.bench.tools.build}", f"OUT={self.scratch}"
        run("make", "-C", REPOSITORY / "examples/llm", *places, *variables, self.scratch / product)
        return self.scratch / product

    def check_greedy(self) -> LanguageRow:
        """Its error is the share of the prompts whose tokens differ."""
        row = blank_row(GREEDY, len(cores()))
        prompts, answers = zip(*json.loads((self.model / "greedy.json").read_text()), strict=True)
        lines = "".join(" ".join(map(str, prompt)) + "\n" for prompt in prompts)
        with noting(row["race"]["failures"], "tgcc"):
            program = self.make("generate", f"MODEL={self.model / 'checkpoint'}")
            command = program, "0", str(len(answers[0])), ""
            done = subprocess.run(command, input=lines, capture_output=True, text=True, check=False)
            if done.returncode != 0:
                raise failure(program, done.returncode, done.stderr)
            given = [list(map(int, text.split())) for text in done.stdout.split("limit")[:-1]]
            wrong = sum(ours != theirs for ours, theirs in zip(given, answers, strict=True))
            row["race"]["errors"]["tgcc"] = wrong / len(prompts)
            if wrong:
                raise EngineError(f"wrong answer: {wrong} prompts get other tokens")
        return row

    def library(self, weights: str, entrant: str, *form: str) -> Path:
        """By way of a saved graph, so that any of tgcc's flags apply."""
        graph = self.scratch / f"graph{''.join(form)}.json"
        if not graph.exists():
            run(self.make("compile"), self.model / "checkpoint", graph, *form)
        library = graph.with_name(f"{graph.stem} {entrant}.so")
        flags = "--weights", weights, *OWN[entrant], *self.bench.tools.flags
        compile_library(self.bench.tools.tgcc, graph, library, flags)
        return library

    def open(self, library: Path, threads: int) -> closing[Decoder]:
        config = json.loads((self.model / "checkpoint/config.json").read_text())
        return closing(Decoder(library, config["vocab_size"], threads))

    def time(self, row: LanguageRow, entrants: dict[str, Callable[[], Speed]]) -> None:
        failures = row["race"]["failures"]
        trials: dict[str, list[Speed]] = {name: [] for name in entrants}
        for _ in range(self.bench.schedule.rounds):
            for name in [name for name in entrants if name not in failures]:
                with noting(failures, name):
                    trials[name].append(entrants[name]())
        for name in [name for name in entrants if name not in failures]:
            prompt, generation = map(statistics.median, zip(*trials[name], strict=True))
            row["prompt_seconds"][name], row["race"]["seconds"][name] = 1 / prompt, 1 / generation

    def race(self, workload: str) -> Iterator[LanguageRow]:
        weights, kind = WIDTHS[workload]
        cache, text = self.bench.tools.cache, self.model / "text.txt"
        peers = {name: LlamaCpp.install(cache, native=name == NATIVE) for name in PEERS}
        gguf = peers[CONDA].quantized(self.model / "f32.gguf", kind)
        tokens = peers[CONDA].tokens(gguf, text)[: WINDOWS * WINDOW]

        failures: dict[str, str] = {}
        perplexities, libraries = {}, {}
        with noting(failures, NATIVE):
            perplexities[NATIVE] = peers[NATIVE].perplexity(gguf, text, WINDOWS)
        for name in OWN:
            with noting(failures, name):
                with self.open(self.library(weights, name, "--all-logits"), len(cores())) as scorer:
                    perplexities[name] = scorer.perplexity(tokens)
                libraries[name] = self.library(weights, name)

        for threads in self.bench.threads:
            row = blank_row(workload, threads)
            row["race"]["failures"] |= failures
            row["perplexities"] = perplexities
            with ExitStack() as opened:
                entrants: dict[str, Callable[[], Speed]] = {
                    name: opened.enter_context(self.open(library, threads)).speed
                    for name, library in libraries.items()
                }
                entrants |= {name: partial(peers[name].speed, gguf, threads) for name in PEERS}
                self.time(row, entrants)
            bandwidth = self.bench.limits(threads, gguf.stat().st_size)["bytes_per_second"]
            for name, seconds in row["race"]["seconds"].items():
                # tgcc's file may hold the tied embeddings twice, and a token reads them once.
                size = min(file.stat().st_size for file in (gguf, libraries.get(name, gguf)))
                row["shares"][name] = size / bandwidth / seconds
            yield row


def measure(bench: Bench) -> Iterator[LanguageRow]:
    chosen = [name for name in LANGUAGE if name in bench.workloads]
    model = bench.models / "smollm2"
    if chosen and not (model / "greedy.json").exists():
        model.mkdir(parents=True, exist_ok=True)
        subprocess.run([*python("language_export"), model], check=True)
    for workload in chosen:
        with tempfile.TemporaryDirectory(prefix="tgbench") as scratch:
            language = Language(bench, model, Path(scratch))
            yield from [language.check_greedy()] if workload == GREEDY else language.race(workload)
