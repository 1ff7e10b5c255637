"""Measures one configuration for `harken profile`."""

import math
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

import harken
from harken.cli.common.console import progress_bar
from harken.errors import AudioError
from harken.media import AudioReader, Track, TrackChoice, duration_of
from harken.profiling import Profile
from harken.profiling.latency import Sightings, WordLatency, with_causes
from harken.profiling.replay import replay
from harken.results import DroppedRange, all_warnings

_WARM_UP_SECONDS, _WINDOW_SECONDS = 5, 30


@dataclass(frozen=True)
class Configuration:
    label: str
    file: Path
    track: Track
    model: dict[str, Any]  # the arguments of `harken.load`
    options: dict[str, Any]
    stream: bool
    stream_options: dict[str, Any]
    trace: Path | None
    operators: bool | None  # None for those of a trace only
    beside: Path | None

    @property
    def start(self) -> float:
        return float(self.options.get("start", 0))

    @property
    def end(self) -> float:
        return float(self.options.get("end", math.inf))

    @property
    def real_time(self) -> bool:
        return bool(self.beside or self.stream_options.get("hypothesis_model"))

    def open_audio(self) -> AudioReader:
        return AudioReader(self.file, choice=TrackChoice(self.track, self.options.get("language")))


@dataclass
class Run:
    configuration: Configuration
    profile: Profile
    text: str = ""
    audio_seconds: float = 0.0
    warnings: list[str] = field(default_factory=list)
    # Only a stream has these.
    words: list[WordLatency] | None = None
    max_lag: float | None = None
    # The profile's report, with the operators of a run of their own.
    report: dict[str, Any] = field(default_factory=dict)


def measure(configuration: Configuration) -> Run:
    """Warm up, make the measured run, and write its trace if one is asked for."""
    job = (
        _Replay(configuration).run if configuration.stream else partial(_transcribe, configuration)
    )
    with harken.load(**configuration.model) as model:
        _warm_up(model, configuration)
        # Timing each operator slows the model, so that is a run of its own.
        has_operators = configuration.operators or (
            configuration.trace and configuration.operators is None
        )
        with _load_beside(model, configuration):
            run = job(model, operators=False)
            traced = job(model, operators=True) if has_operators else run
        run.report = run.profile.report
    if configuration.operators:
        run.report["operators"] = traced.profile.report["operators"]
    if configuration.trace:
        traced.profile.write_trace(configuration.trace)
    if traced is not run and (lost := traced.profile.counters.get("dropped_spans")):
        run.warnings.append(f"{lost} operators were not recorded; shorten the run with --end")
    if lost := run.profile.counters.get("dropped_spans"):
        run.warnings.append(f"the stages' figures lack {lost} spans; shorten the run with --end")
    return run


@contextmanager
def _load_beside(model: harken.Model, configuration: Configuration) -> Iterator[None]:
    """Transcribes that file again and again, on the same model."""
    done = Event()

    def work(file: Path) -> None:
        with suppress(harken.Cancelled):
            while not done.is_set():
                model.transcribe(file, cancel=done)

    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work, configuration.beside) if configuration.beside else None
        try:
            yield
        finally:
            done.set()
    if working:
        working.result()


@contextmanager
def _profiling(
    model: harken.Model, configuration: Configuration, operators: bool
) -> Iterator[Profile]:
    with model.profile(operators=operators) as profile:
        if operators:  # they are timed in sessions of their own, whose memory is still untouched
            _warm_up(model, configuration, _WINDOW_SECONDS)
            model.core.restart_profile()
        yield profile


def _warm_up(
    model: harken.Model, configuration: Configuration, seconds: float = _WARM_UP_SECONDS
) -> None:
    """Touch the weights and grow the buffers, even if the recording opens with silence."""
    options: dict[str, Any] = configuration.options | {
        "end": min(configuration.start + seconds, configuration.end),
        "vad_filter": False,
        "temperature": 0,
    }
    if configuration.stream:
        options["word_timestamps"] = True
    model.transcribe(configuration.file, track=configuration.track, **options)


def _transcribe(configuration: Configuration, model: harken.Model, operators: bool) -> Run:
    def length() -> float:
        return min(duration_of(configuration.file) or 0.0, configuration.end)

    with progress_bar(length) as progress, _profiling(model, configuration, operators) as profile:
        result = model.transcribe(
            configuration.file,
            track=configuration.track,
            progress=progress,
            **configuration.options,
        )
    if result.duration <= configuration.start:
        raise _no_audio(configuration)
    seconds = result.duration - configuration.start
    return Run(configuration, profile, result.text, seconds, all_warnings(result))


class _Replay:
    def __init__(self, configuration: Configuration) -> None:
        self._configuration = configuration
        with closing(configuration.open_audio()) as reader:
            self._samples, self._rate = _read_range(reader, configuration)
        self._warnings = reader.warnings

    def run(self, model: harken.Model, operators: bool) -> Run:
        configuration, seconds = self._configuration, len(self._samples) / self._rate
        options = {k: v for k, v in configuration.options.items() if k not in ("start", "end")}
        sightings, texts, warnings, max_lag = Sightings(), [], list(self._warnings), 0.0
        with (
            model.stream(
                sample_rate=self._rate,
                channels=self._samples.shape[1],
                **configuration.stream_options,
                **options,
            ) as stream,
            progress_bar(lambda: seconds) as progress,
            _profiling(model, configuration, operators) as profile,
        ):
            for timed in replay(
                stream, self._samples, self._rate, real_time=configuration.real_time
            ):
                sightings.add(timed)
                texts.append(timed.update.confirmed)
                warnings += (_loss(lost, configuration.start) for lost in timed.update.dropped)
                # Add the pass's own time: in a replay no audio arrives during a pass, as it would
                # live.
                max_lag = max(max_lag, timed.update.lag + timed.seconds)
                if progress:
                    progress(timed.shown)
        if profile.peak_memory:  # a live stream would not hold the whole recording
            profile.peak_memory -= self._samples.nbytes
        words = sightings.latencies(configuration.start)
        if not operators and not profile.counters.get("dropped_spans"):
            words = with_causes(words, profile.report["words"])
        return Run(configuration, profile, "".join(texts), seconds, warnings, words, max_lag)


def _read_range(
    reader: AudioReader, configuration: Configuration
) -> tuple[NDArray[np.float32], int]:
    """The range's (frames, channels), spooled to a file: joining blocks would double the memory."""
    rate = channels = position = 0
    with tempfile.TemporaryFile() as spool:
        for block, block_rate in iter(reader.read, None):
            if rate and (rate, channels) != (block_rate, len(block)):
                raise AudioError(
                    f"{reader.name}: its sample rate or channels change at "
                    f"{position / rate:.2f} s, which a stream's cannot"
                )
            rate, channels = block_rate, len(block)
            edges = np.array([configuration.start, configuration.end]) * rate - position
            first, last = edges.clip(0, block.shape[1]).round().astype(int)
            spool.write(block[:, first:last].T.tobytes())
            position += block.shape[1]
            if position >= configuration.end * rate:
                break
        if not spool.tell():
            raise _no_audio(configuration)
        spool.seek(0)
        return np.fromfile(spool, np.float32).reshape(-1, channels), rate


def _no_audio(configuration: Configuration) -> AudioError:
    return AudioError(f"{configuration.file}: there is no audio after {configuration.start:g} s")


def _loss(dropped: DroppedRange, offset: float) -> str:
    return str(replace(dropped, start=offset + dropped.start, end=offset + dropped.end))
