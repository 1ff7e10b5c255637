"""A loaded model, and the calls that transcribe with it."""

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from threading import Event
from typing import Any, Self, TypeAlias

from harken import _core, hub, runtime
from harken.cache import find_bundle
from harken.errors import AudioError, Cancelled, HarkenError, OptionError
from harken.media import AudioInput, AudioReader, Block, name_of
from harken.options import Options
from harken.results import Segment, Transcript
from harken.shutdown import Watch, inside_core

Progress: TypeAlias = Callable[[float], object]
_Events: TypeAlias = Generator[tuple[int, Segment | Transcript | HarkenError], None, None]


def load(
    model: str | os.PathLike[str] = "small",
    *,
    precision: str | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> "Model":
    """Load a size name, hub id, checkpoint folder or bundle, compiling it on first use.

    `precision` is "int8" (the default), "fp16" or "fp32"; a bundle has its own. `threads` is shared
    by all calls on the model.
    """
    if device not in ("auto", "cpu"):
        raise OptionError(f'device must be "auto" or "cpu", not {device!r}')
    threads = runtime.thread_count(threads)
    return Model(runtime.open_bundle(find_bundle(model, precision), threads))


class Model:
    """Made by `harken.load`. Threads may share it.

    Each call takes the options of docs/python.md as keywords. `progress` is called with the seconds
    of audio finished so far, and setting `cancel` makes the call raise `Cancelled`.
    """

    def __init__(self, core: _core.Model) -> None:
        self._core: _core.Model | None = core

    def transcribe(
        self,
        audio: AudioInput,
        *,
        sample_rate: int | None = None,
        progress: Progress | None = None,
        cancel: Event | None = None,
        **options: Any,
    ) -> Transcript:
        """Transcribe a path, a binary file, encoded bytes or an array of samples."""
        (result,) = _transcripts(self._start([audio], sample_rate, progress, cancel, options))
        if isinstance(result, HarkenError):
            raise result
        return result

    def iter_segments(
        self,
        audio: AudioInput,
        *,
        sample_rate: int | None = None,
        progress: Progress | None = None,
        cancel: Event | None = None,
        **options: Any,
    ) -> Iterator[Segment]:
        """Yield segments in order. Work happens only while one is awaited, so leaving cancels.

        What `transcribe` reports in `warnings` and `dropped` goes to Python's warnings at the end.
        """
        return _segments(self._start([audio], sample_rate, progress, cancel, options))

    def transcribe_many(
        self,
        audios: Iterable[AudioInput],
        *,
        sample_rate: int | None = None,
        progress: Progress | None = None,
        cancel: Event | None = None,
        **options: Any,
    ) -> Iterator[Transcript | HarkenError]:
        """Yield each input's transcript, or its error, in order. The inputs share one batch."""
        if isinstance(audios, str | bytes | os.PathLike):
            raise OptionError("transcribe_many takes a list of inputs; use transcribe for one")
        return _transcripts(self._start(audios, sample_rate, progress, cancel, options))

    def close(self) -> None:
        """Cancel the calls under way, and free the model once they have returned."""
        core, self._core = self._core, None
        if core is not None:
            core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _start(
        self,
        audios: Iterable[AudioInput],
        sample_rate: int | None,
        progress: Progress | None,
        cancel: Event | None,
        keywords: dict[str, Any],
    ) -> _Events:
        options = Options.from_keywords(keywords)
        if options.speaker_model:
            options = replace(options, speaker_model=hub.speaker_model_file(options.speaker_model))
        core = self._core
        if core is None:
            raise Cancelled("the model was closed")
        inputs = _Inputs(audios, sample_rate)
        return inputs.events(
            _core.Pipeline(core, options.to_json(), inputs.open_next, progress, Watch(cancel))
        )


class _Input:
    """A reader that keeps its error, which the core can only pass on as text."""

    def __init__(self, audio: AudioInput, sample_rate: int | None) -> None:
        self.reader = AudioReader(audio, sample_rate)
        self.name = name_of(audio)
        self.error: AudioError | None = None

    def read(self) -> Block | None:
        try:
            return self.reader.read()
        except AudioError as error:
            self.error = error
            raise


class _Inputs:
    """Opens inputs as the core asks for them, and closes each when its result has come."""

    def __init__(self, audios: Iterable[AudioInput], sample_rate: int | None) -> None:
        self._waiting = enumerate(audios)
        self._sample_rate = sample_rate
        self._open: dict[int, _Input] = {}

    def open_next(self) -> _Input | None:
        for index, audio in self._waiting:
            self._open[index] = _Input(audio, self._sample_rate)
            return self._open[index]
        return None

    def events(self, pipeline: _core.Pipeline) -> _Events:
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
            del pipeline  # a traceback would otherwise keep its memory
            for unfinished in self._open.values():
                unfinished.reader.close()

    @staticmethod
    def _finish(done: _Input, result: Transcript | HarkenError) -> Transcript | HarkenError:
        done.reader.close()
        if isinstance(result, Transcript):
            return replace(result, warnings=(*done.reader.warnings, *result.warnings))
        return done.error or AudioError(f"{done.name}: {result}")


def _transcripts(events: _Events) -> Iterator[Transcript | HarkenError]:
    segments: dict[int, list[Segment]] = {}
    finished: dict[int, Transcript | HarkenError] = {}
    due = 0
    with closing(events):
        for index, content in events:
            if isinstance(content, Segment):
                segments.setdefault(index, []).append(content)
                continue
            own = tuple(segments.pop(index, ()))
            if isinstance(content, Transcript):
                content = replace(content, text="".join(s.text for s in own), segments=own)
            finished[index] = content
            while due in finished:
                yield finished.pop(due)
                due += 1


def _segments(events: _Events) -> Iterator[Segment]:
    with closing(events):
        for _, content in events:
            if isinstance(content, HarkenError):
                raise content
            if isinstance(content, Segment):
                yield content
                continue
            lost = (f"dropped {d.start:.1f} to {d.end:.1f} s: {d.reason}" for d in content.dropped)
            for message in (*content.warnings, *lost):
                warnings.warn(message, stacklevel=2)
