"""The command line of bench/run."""

import argparse
import fnmatch
import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from .engines import ENGINES
from .operator_cases import CASES
from .process import cores
from .sections import SECTIONS


def absolute(text: str) -> Path:
    return Path(text).resolve()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def matching_cases(pattern: str) -> list[str]:
    if not (names := fnmatch.filter(CASES, pattern)):
        raise argparse.ArgumentTypeError(f"{pattern} matches none of {', '.join(CASES)}")
    return names


def parse() -> argparse.Namespace:
    cache = absolute(os.environ["TGCC_BENCH_CACHE"])
    parser = argparse.ArgumentParser("bench/run", description="Measures tgcc against its peers.")
    parser.set_defaults(cache=cache, ort=absolute(os.environ["TGCC_BENCH_ORT"]))
    add = parser.add_argument

    def add_subset(short: str, long: str, names: Iterable[str]) -> None:
        every = list(names)
        text = f"any of {', '.join(every)} (default: all)"
        add(short, long, nargs="+", choices=every, default=every, metavar="NAME", help=text)

    add_subset("-w", "--workloads", {w: None for s in SECTIONS.values() for w in s.workloads})
    add_subset("-e", "--engines", ENGINES)
    add_subset("-s", "--sections", SECTIONS)
    text = "operator cases, as in Conv_3x3 or 'Reduce*' (default: all)"
    add("-c", "--cases", nargs="+", type=matching_cases, default=[CASES], metavar="GLOB", help=text)
    add("-t", "--threads", nargs="+", type=positive, default=[1, 2], help="(default: 1 2)")
    add("--rounds", type=positive, default=5, help="turns for each engine (default: 5)")
    add("--turn", type=positive, default=80, metavar="MS", help="a turn's length (default: 80)")
    add("--flags", type=shlex.split, default=[], help="for tgcc, as in --flags='--cpu native'")
    add("--build", type=absolute, help="a folder with tgcc and libtgrt.a (default: build them)")
    add("--models", type=absolute, default=cache / "models", help="the exported models' folder")
    add("-o", "--output", type=absolute, default=cache / "results", help="the results' folder")
    add("--redraw", action="store_true", help="measure nothing, and use the saved results.json")

    options = parser.parse_args()
    options.cases = [name for name in CASES if any(name in names for names in options.cases)]
    needed = max(*options.threads, *(SECTIONS[name].cores for name in options.sections))
    if needed > len(cores()) and not options.redraw:
        parser.error(f"{needed} threads need {needed} cores: choose other --threads or --sections")
    if options.redraw and not (options.output / "results.json").exists():
        parser.error(f"{options.output} has no results.json to redraw: name another --output")
    for product in ("tgcc", "libtgrt.a"):
        if options.build and not (options.build / product).exists():
            parser.error(f"{options.build} has no {product}: build it, or leave out --build")
    return options
