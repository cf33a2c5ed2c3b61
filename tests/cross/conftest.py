"""A folder for each test, and a runtime for each C compiler."""

from types import SimpleNamespace

import pytest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def runtimes(tmp_path_factory):
    return SimpleNamespace(objects={}, new_folder=lambda: tmp_path_factory.mktemp("runtime"))
