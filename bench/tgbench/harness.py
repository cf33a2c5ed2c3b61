"""The worker's side of worker.py's protocol, for peers whose wheels have no C interface."""

import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .store import Tensors

WORDS_PER_TENSOR = 5

# Takes the source, the thread count and the inputs. Returns a call that gives the outputs in order.
Opener = Callable[[str, int, Tensors], Callable[[], Sequence[Any]]]


def serve(open_engine: Opener) -> None:
    source, threads, *words = sys.argv[1:]
    inputs, output_files = {}, []
    for first in range(0, len(words), WORDS_PER_TENSOR):
        role, name, dtype, shape, file = words[first : first + WORDS_PER_TENSOR]
        if role == "in":
            inputs[name] = np.fromfile(file, dtype).reshape([int(n) for n in shape.split(",")])
        else:
            output_files.append(file)
    call = open_engine(source, int(threads), inputs)
    call()
    print("ready", flush=True)

    for request in sys.stdin:
        samples, calls = map(int, request.split())
        seconds = []
        for _ in range(samples):
            start = time.perf_counter()
            for _ in range(calls):
                call()
            seconds.append((time.perf_counter() - start) / calls)
        for output, file in zip(call(), output_files, strict=True):
            np.array(output).tofile(file)
        print(*seconds, flush=True)
