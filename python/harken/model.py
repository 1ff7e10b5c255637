"""A loaded model, and the calls that transcribe with it."""

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from threading import Event
from typing import TYPE_CHECKING, Any, Never, Self, TypeAlias, Unpack

from harken import _core
from harken._core import Use
from harken.errors import Cancelled, HarkenError, OptionError
from harken.live import Stream
from harken.loading.cache import at_revision, is_auto
from harken.loading.devices import bundle_for, find_device
from harken.loading.resolving import resolve_options
from harken.media import AudioInput, AudioReader, Track, TrackChoice
from harken.native import runtime
from harken.native.reading import Events, Inputs, reading
from harken.native.shutdown import Watch
from harken.options.keywords import AlignOptions, FileOptions, StreamOptions
from harken.options.other_names import hint_for_loading
from harken.results import DetectedLanguage, ModelInfo, Segment, Transcript, all_warnings
from harken.voice import Voice

if TYPE_CHECKING:
    from harken.profiling import Profile
    from harken.readers.scripts import Script

Progress: TypeAlias = Callable[[float], object]


def load(
    model: str | os.PathLike[str] = "auto",
    *,
    precision: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    revision: str | None = None,
    **unknown: Never,
) -> "Model":
    """Load "auto", a size name, hub id, checkpoint folder or bundle, compiling it on first use.

    `precision` is "int8" (the default), "fp16" or "fp32"; a bundle has its own. `threads` is shared
    by all calls on the model. docs/devices.md lists the devices; "auto" is the CPU. `revision` is a
    hub model's branch, tag or commit.
    """
    for name in unknown:
        raise TypeError(f"load has no argument called {name}{hint_for_loading(name)}")
    model = at_revision(model, revision)
    threads = runtime.thread_count(threads)
    found = find_device(device)
    if is_auto(model):
        return Model(runtime.open_auto(precision, threads, found))
    return Model(runtime.open_bundle(bundle_for(found, model, precision), threads, found))


class Model:
    """Made by `harken.load`. Threads may share it.

    Each call takes the options of docs/options.md as keywords. `progress` is called with the
    seconds of audio finished so far, and setting `cancel` makes the call raise `Cancelled`. `track`
    is one of a file's audio tracks, counted from 0, or "all".
    """

    def __init__(self, core: _core.Model) -> None:
        self._core: _core.Model | None = core
        self.info: ModelInfo = core.info()

    @property
    def core(self) -> _core.Model:
        """For the rest of this package. It is no part of the public interface."""
        core = self._core
        if core is None:
            raise Cancelled("the model was closed")
        return core

    def check_options(self, *, stream: bool = False, **options: Any) -> list[str]:
        """Raise what a file, or a stream, with these options would. Return their warnings."""
        use = Use.STREAMS if stream else Use.FILES
        return _core.check_options(self.core, resolve_options(self.core, options, use))

    def transcribe(
        self,
        audio: AudioInput,
        *,
        sample_rate: int | None = None,
        track: Track = None,
        progress: Progress | None = None,
        cancel: Event | None = None,
        **options: Unpack[FileOptions],
    ) -> Transcript:
        """Transcribe a path, a binary file, encoded bytes or an array of samples."""
        (result,) = _transcripts(
            self._start([audio], sample_rate, track, progress, cancel, options)
        )
        if isinstance(result, HarkenError):
            raise result
        return result

    def iter_segments(
        self,
        audio: AudioInput,
        *,
        sample_rate: int | None = None,
        track: Track = None,
        progress: Progress | None = None,
        cancel: Event | None = None,
        **options: Unpack[FileOptions],
    ) -> Iterator[Segment]:
        """Yield segments in order. Work happens only while one is awaited, so stopping cancels it.

        What `transcribe` reports in `warnings` and `dropped` goes to Python's warnings at the end.
        """
        events = self._start(
            [audio], sample_rate, track, progress, cancel, options, early_text=True
        )
        return _segments(_results(events))

    def iter_results(
        self,
        audio: AudioInput,
        *,
        sample_rate: int | None = None,
        track: Track = None,
        progress: Progress | None = None,
        cancel: Event | None = None,
        **options: Unpack[FileOptions],
    ) -> Generator[Segment | Transcript]:
        """As `iter_segments`, and then a transcript that has all but the text and segments."""
        return _results(
            self._start([audio], sample_rate, track, progress, cancel, options, early_text=True)
        )

    def transcribe_many(
        self,
        audios: Iterable[AudioInput],
        *,
        sample_rate: int | None = None,
        track: Track = None,
        progress: Progress | None = None,
        cancel: Event | None = None,
        **options: Unpack[FileOptions],
    ) -> Iterator[Transcript | HarkenError]:
        """Yield each input's transcript, or its error, in order. The inputs share one batch."""
        if isinstance(audios, str | bytes | os.PathLike):
            raise OptionError("transcribe_many takes a list of inputs; use transcribe for one")
        return _transcripts(self._start(audios, sample_rate, track, progress, cancel, options))

    def detect_language(
        self,
        audio: AudioInput,
        *,
        languages: Sequence[str] | None = None,
        start: float | None = None,
        end: float | None = None,
        sample_rate: int | None = None,
        track: Track = None,
        cancel: Event | None = None,
    ) -> DetectedLanguage:
        """Find the language that is spoken, reading only as far as it takes to be sure."""
        keywords = {"languages": languages, "start": start, "end": end, "drafter": None}
        core = self.core
        options = resolve_options(core, keywords)
        with reading(AudioReader(audio, sample_rate, TrackChoice(track, None))) as reader:
            shares = _core.detect_language(core, options, reader, Watch(cancel))
        language, probability = shares[0] if shares else (None, 0.0)
        return DetectedLanguage(language, probability, dict(shares))

    def label_speakers(
        self,
        audio: AudioInput,
        transcript: Transcript,
        *,
        speakers: bool | int | tuple[int, int] = True,
        known_speakers: Mapping[str, AudioInput | Voice] | None = None,
        speaker_model: str | os.PathLike[str] | None = None,
        segmentation_model: str | os.PathLike[str] | None = None,
        vad_threshold: float | None = None,
        sample_rate: int | None = None,
        track: Track = None,
        cancel: Event | None = None,
    ) -> Transcript:
        """Add speakers to this model's transcript of the audio, which must have word times.

        Without `track`, one in the transcript's language is preferred.
        """
        keywords = {
            "speakers": speakers,
            "known_speakers": known_speakers,
            "speaker_model": speaker_model,
            "segmentation_model": segmentation_model,
            "drafter": None,
        } | ({} if vad_threshold is None else {"vad_threshold": vad_threshold})
        core = self.core
        options = resolve_options(core, keywords)
        choice = TrackChoice(track, transcript.language)
        with reading(AudioReader(audio, sample_rate, choice)) as reader:
            segments, turns, notes = _core.label_speakers(
                core, options, reader, transcript.segments, Watch(cancel)
            )
        news = (
            warning for warning in (*reader.warnings, *notes) if warning not in transcript.warnings
        )
        return replace(
            transcript, segments=segments, turns=turns, warnings=(*transcript.warnings, *news)
        )

    def measure_voice(
        self,
        audio: AudioInput,
        *,
        one_speaker: bool = False,
        speaker_model: str | os.PathLike[str] | None = None,
        sample_rate: int | None = None,
        track: Track = None,
        cancel: Event | None = None,
    ) -> Voice:
        """Measure a few seconds of one person, for `known_speakers`.

        `one_speaker` accepts a sample that seems to hold several voices.
        """
        core = self.core
        keywords = {"speakers": 1 if one_speaker else True, "speaker_model": speaker_model}
        options = resolve_options(core, keywords)
        with reading(AudioReader(audio, sample_rate, TrackChoice(track, None))) as reader:
            return Voice.from_json(_core.measure_voice(core, options, reader, Watch(cancel)))

    def speaker_model_name(self) -> str:
        """The `speaker_model` that a `Voice` needs to serve this model. It may download that."""
        core = self.core
        return _core.speaker_model_name(core, resolve_options(core, {"speakers": True}))

    def align(
        self,
        audio: AudioInput,
        text: "str | os.PathLike[str] | Script",
        *,
        sample_rate: int | None = None,
        track: Track = None,
        progress: Progress | None = None,
        cancel: Event | None = None,
        **options: Unpack[AlignOptions],
    ) -> Transcript:
        """Time every word of a known text, or correct the times of subtitles.

        A string is the text itself, and a `Path` is a file. docs/alignment.md explains the result.
        """
        from harken.readers.scripts import Script, read_script

        script, core = text if isinstance(text, Script) else read_script(text), self.core
        given = resolve_options(core, options, Use.ALIGNING)
        choice, spoken = TrackChoice(track, options.get("language")), script.spoken_text
        with reading(AudioReader(audio, sample_rate, choice)) as reader:
            result = _core.align(
                core, given, reader, spoken, bool(script.format), progress, Watch(cancel)
            )
        return script.restore(replace(result, warnings=(*reader.warnings, *result.warnings)))

    def stream(
        self,
        *,
        sample_rate: int = 16000,
        channels: int = 1,
        **options: Unpack[StreamOptions],
    ) -> Stream:
        """Start a live transcription. docs/live.md explains it."""
        core = self.core
        return Stream(core, resolve_options(core, options, Use.STREAMS), sample_rate, channels)

    def profile(self, *, operators: bool = False) -> AbstractContextManager["Profile"]:
        """Time the stages of all calls on the model, for the length of a `with` block.

        `operators` adds ONNX Runtime's time for each operator, which slows the model.
        """
        from harken.profiling import record

        return record(self.core, operators)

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
        track: Track,
        progress: Progress | None,
        cancel: Event | None,
        options: FileOptions,
        *,
        early_text: bool = False,
    ) -> Events:
        """`early_text` decodes a recording's first window ahead of its batch."""
        core = self.core
        given = resolve_options(core, options)
        inputs = Inputs(audios, sample_rate, TrackChoice(track, options.get("language")))
        return inputs.events(
            _core.Pipeline(core, given, inputs.open_next, progress, Watch(cancel), early_text)
        )


def _transcripts(events: Events) -> Iterator[Transcript | HarkenError]:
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


def _results(events: Events) -> Generator[Segment | Transcript]:
    with closing(events):
        for _, content in events:
            if isinstance(content, HarkenError):
                raise content
            yield content


def _segments(results: Generator[Segment | Transcript]) -> Iterator[Segment]:
    with closing(results):
        for content in results:
            if isinstance(content, Segment):
                yield content
                continue
            for message in all_warnings(content):
                warnings.warn(message, stacklevel=2)
