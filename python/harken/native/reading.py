"""Feeds recordings to the core's pipeline, and completes the results that come back."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TypeAlias

from harken import _core
from harken.errors import AudioError, HarkenError
from harken.media import AudioInput, AudioReader, TrackChoice
from harken.native.shutdown import inside_core
from harken.results import Segment, Transcript

Events: TypeAlias = Generator[tuple[int, Segment | Transcript | HarkenError], None, None]


class Inputs:
    """Opens inputs as the core asks for them, and closes each when its result has come."""

    def __init__(
        self, audios: Iterable[AudioInput], sample_rate: int | None, choice: TrackChoice
    ) -> None:
        self._waiting = enumerate(audios)
        self._sample_rate = sample_rate
        self._choice = choice
        self._open: dict[int, AudioReader] = {}

    def open_next(self) -> AudioReader | None:
        for index, audio in self._waiting:
            self._open[index] = (
                audio
                if isinstance(audio, AudioReader)
                else AudioReader(audio, self._sample_rate, self._choice)
            )
            return self._open[index]
        return None

    def events(self, pipeline: _core.Pipeline) -> Events:
        try:
            while True:
                with inside_core():
                    event = pipeline.next()
                if event is None:
                    return
                index, content = event
                if not isinstance(content, Segment):
                    content = self._finish(self._open.pop(index), content)
                yield index, content
        finally:
            del pipeline  # a traceback would otherwise keep it alive
            for unfinished in self._open.values():
                unfinished.close()

    @staticmethod
    def _finish(done: AudioReader, result: Transcript | HarkenError) -> Transcript | HarkenError:
        done.close()
        if isinstance(result, Transcript):
            return replace(result, warnings=(*done.warnings, *result.warnings))
        return audio_error(done, result)


@contextmanager
def reading(reader: AudioReader) -> Iterator[AudioReader]:
    """For a call into the core that reads one recording."""
    with closing(reader), inside_core():
        try:
            yield reader
        except AudioError as error:
            raise audio_error(reader, error) from None


def audio_error(reader: AudioReader, from_core: HarkenError) -> HarkenError:
    """The reader's own error if it has one, since the core passes on only a generic message."""
    return reader.error or AudioError(f"{reader.name}: {from_core}")
