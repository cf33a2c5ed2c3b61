"""A folder for each test, and a runtime for each C compiler."""

import os
from types import SimpleNamespace

import pytest
from machines import ROOT


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WINEPREFIX", os.environ.get("WINEPREFIX", str(ROOT / ".cache" / "wine")))


@pytest.fixture(scope="session")
def runtimes(tmp_path_factory):
    return SimpleNamespace(objects={}, new_folder=lambda: tmp_path_factory.mktemp("runtime"))
