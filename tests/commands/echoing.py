"""Runs commands in this process, with a stand-in for the model."""

from pathlib import Path
from types import SimpleNamespace

import pytest

import harken
from harken.cli import main
from harken.results import Segment, Transcript


@pytest.fixture
def run(capsys):
    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


class Echo:
    """Stands in for a model. A recording's transcript is its bytes, so outputs can be traced."""

    def __init__(self):
        self.loads, self.read, self.options, self.extras = [], [], None, {}

    def load(self, model, **settings):
        self.loads.append((model, settings))
        return self

    def transcribe_many(self, audios, *, track, progress, **options):
        self.options = options
        for audio in audios:
            text = audio.read_text(encoding="utf-8")
            self.read.append(text)
            segment = Segment(0, 0, 0.0, 1.0, text, (), 0.0, 0.0, 1.0, 0.0, "en")
            yield Transcript(text, "en", 1.0, (segment,), **self.extras)


@pytest.fixture
def echo(monkeypatch):
    model = Echo()
    monkeypatch.setattr(harken, "load", model.load)
    return model


def create(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name, encoding="utf-8")


def outputs(folder="out"):
    return {
        str(path.relative_to(folder)): path.read_text(encoding="utf-8").strip()
        for path in Path(folder).rglob("*")
        if path.is_file() and ".harken" not in path.parts
    }
