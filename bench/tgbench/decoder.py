"""Calls the decoder of examples/llm, compiled to a shared library.

A call takes milliseconds, so Python's share of it is nothing."""

import ctypes
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .process import EngineError, confined, run

MAX_SEQ, CONTEXT = 256, 2048  # The example's own bounds.
PROMPT_TOKENS, GENERATED_TOKENS = 128, 32
WINDOW = 2 * MAX_SEQ  # In tokens; also llama-perplexity's default.


class Speed(NamedTuple):
    """In tokens per second."""

    prompt: float
    generation: float


class Dims(ctypes.Structure):
    _fields_ = (("seq", ctypes.c_int64), ("past", ctypes.c_int64))


class Decoder:
    def __init__(self, library: Path, vocabulary: int, threads: int) -> None:
        self.library = ctypes.CDLL(str(library))
        self.library.tg_status_message.restype = ctypes.c_char_p
        self.logits = np.empty((MAX_SEQ, vocabulary), np.float32)
        self.threads = threads
        self.context = ctypes.c_void_p()
        with confined(threads):
            self.call(
                "tg_context_create", self.library.llm_info, threads, ctypes.byref(self.context)
            )

    def close(self) -> None:
        self.library.tg_context_destroy(self.context)
        ctypes.CDLL(None).dlclose(ctypes.c_void_p(self.library._handle))

    def call(self, function: str, *arguments: object) -> None:
        if status := self.library[function](*arguments):
            raise EngineError(f"{function}: {self.library.tg_status_message(status).decode()}")

    def reset(self) -> None:
        self.call("tg_state_truncate", self.context, 0, ctypes.c_int64(0))

    def feed(self, tokens: Sequence[int]) -> NDArray[Any]:
        """Returns the buffer of logits, of which the last-token form writes only the first row."""
        dims, ids = Dims(seq=len(tokens)), np.array(tokens, np.int32)
        self.call("llm_run", self.context, ctypes.byref(dims), ids.ctypes, self.logits.ctypes)
        return self.logits

    def rate(self, calls: Sequence[Sequence[int]]) -> float:
        """As llama-bench does it: from an empty cache, after a first call to warm up."""
        self.reset()
        self.feed(calls[0])
        self.reset()
        start = time.perf_counter()
        for tokens in calls:
            self.feed(tokens)
        return sum(map(len, calls)) / (time.perf_counter() - start)

    def speed(self) -> Speed:
        tokens = (
            np.random.default_rng(0).integers(self.logits.shape[1], size=PROMPT_TOKENS).tolist()
        )
        with confined(self.threads):
            return Speed(self.rate([tokens]), self.rate([[t] for t in tokens[:GENERATED_TOKENS]]))

    def perplexity(self, tokens: Sequence[int]) -> float:
        """Of the all-logits form. As llama-perplexity does, it scores each window's second half."""
        losses = []
        for start in range(0, len(tokens) - WINDOW + 1, WINDOW):
            middle, end = start + WINDOW // 2, start + WINDOW
            self.reset()
            self.feed(tokens[start:middle])
            wanted = tokens[middle + 1 : end]
            logits = self.feed(tokens[middle:end])[: len(wanted)]
            logits -= logits.max(axis=1, keepdims=True)
            losses.append(np.log(np.exp(logits).sum(axis=1)) - logits[range(len(wanted)), wanted])
        return float(np.exp(np.mean(losses, dtype=np.float64)))


def compile_library(tgcc: Path, graph: Path, library: Path, flags: Sequence[str]) -> None:
    bounds = "--dim", f"seq=1..{MAX_SEQ}", "--dim", f"past=0..{CONTEXT}"
    run(tgcc, graph, "-o", library, "--name", "llm", "--cpu", "native", *bounds, *flags)
