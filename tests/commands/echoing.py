"""A stand-in for the model, and the files that a command reads and writes."""

import resource
from contextlib import contextmanager
from pathlib import Path

from harken.results import Segment, Transcript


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


def create(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name, encoding="utf-8")


@contextmanager
def disk_full_at(size):
    """Files can be made, but not filled beyond `size` bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def outputs(folder="out"):
    return {
        str(path.relative_to(folder)): path.read_text(encoding="utf-8").strip()
        for path in Path(folder).rglob("*")
        if path.is_file() and ".harken" not in path.parts
    }
