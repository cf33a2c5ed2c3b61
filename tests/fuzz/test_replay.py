"""Keeps the fuzz targets and their seeds working. scripts/fuzz does the fuzzing."""

import importlib.util
import os
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("TGCC", HERE.parents[1] / "build" / "tgcc")).resolve().parent
spec = importlib.util.spec_from_file_location("seeds", HERE / "seeds.py")
seeds = importlib.util.module_from_spec(spec)
spec.loader.exec_module(seeds)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    seeds.write_seeds(folder, seeds.repository())
    return folder


@pytest.mark.parametrize("target", seeds.SOURCES)
def test_the_seeds_pass(corpus, target):
    files = sorted((corpus / target).iterdir())
    assert files and seeds.dictionary(target)
    subprocess.run([BUILD / "tests" / f"fuzz_{target}", *files], check=True)
