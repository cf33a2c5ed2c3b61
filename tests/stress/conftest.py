"""A folder for each test, and the runtime, built from its sources."""

import pytest
from rig import CC, RUNTIME, run


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def runtime(tmp_path_factory):
    place = tmp_path_factory.mktemp("runtime")
    run(*CC, "-O2", "-c", *RUNTIME, cwd=place)
    return [*place.glob("*.o"), "-pthread"]
