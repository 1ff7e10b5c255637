"""Runs commands in this process, each test in an empty folder."""

from types import SimpleNamespace

import pytest

import harken
from echoing import Echo
from harken.cli import main


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(*arguments):
        capsys.readouterr()  # what the test's set-up printed
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def echo(monkeypatch):
    model = Echo()
    monkeypatch.setattr(harken, "load", model.load)
    return model


@pytest.fixture
def run_on_tiny(run, tiny, monkeypatch):
    monkeypatch.setattr(harken, "load", lambda *_, **__: tiny)
    return run


@pytest.fixture(scope="module")
def model():
    with harken.load("tiny", threads=1) as model:
        yield model
