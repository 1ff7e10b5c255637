"""What DBOS's workflows do: splitting, transcribing a part, finding speakers, and playback."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import lru_cache, partial
from typing import IO, Any

from harken import AudioError, Cancelled, HarkenError, OptionError, Voice
from harken.media import AudioReader
from harken.media.reader import seeks_exactly
from harken.server.library.database import is_full, with_retries
from harken.server.library.playbacks import Playbacks
from harken.server.library.storage import audio_key, named_view
from harken.server.library.voices import Voices
from harken.server.limits import Refusal, check_duration
from harken.server.models import Models
from harken.server.queue.jobs import Job, Jobs
from harken.server.queue.splitting import find_starts

_REPORT_INTERVAL = 1.0  # seconds
# Short jobs in a model's engine at once, and the windows that each holds encoded.
_SHORT_JOBS, _SHORT_WINDOWS = 8, 2
# Jobs that ask for beams or samples run one at a time, with this many sequences in a batch.
_WIDE_SEQUENCES = 40


@contextmanager
def _reporting_failure(fail: Callable[[str, bool], None]) -> Iterator[None]:
    """DBOS retries on other errors. `fail` is told whether the file or the options are at fault."""
    try:
        yield
    except (HarkenError, Refusal) as error:
        reason = error.detail if isinstance(error, Refusal) else str(error)
        is_final = isinstance(error, AudioError | OptionError)
        with_retries(fail, reason, is_final and not isinstance(error.__cause__, OSError))
    except OSError as error:
        if not is_full(error):
            raise
        with_retries(fail, "the server's disk is full", False)


class Worker:
    def __init__(self, jobs: Jobs, models: Models) -> None:
        self._jobs = jobs
        self._storage = jobs.recordings.storage
        self._models = models
        self._voices = Voices(jobs.recordings.engine)
        self._playbacks = Playbacks(jobs.recordings)
        self._short_slots = {name: threading.Semaphore(_SHORT_JOBS) for name in models.loaded}
        self._wide_slot = threading.Lock()
        self._seeks_exactly = lru_cache(self._check_seeking)

    def prepare_playback(self, id: str) -> None:
        with _reporting_failure(lambda reason, _: self._playbacks.fail(id, reason)):
            self._playbacks.prepare(id)

    def attempt(self, work: Callable[..., None], id: str, attempt: int, *more: float) -> None:
        """Run `split`, `transcribe` or `label` on a job, unless this attempt at it is over."""
        if job := with_retries(self._jobs.begin, id, attempt):
            with _reporting_failure(partial(self._jobs.fail, id, attempt)), suppress(Cancelled):
                work(job, *more)

    def split(self, job: Job, max_duration: float) -> None:
        def check(seconds: float) -> None:
            check_duration(seconds, max_duration)
            if not self._jobs.is_wanted(job):
                raise Cancelled

        model, options, language = self._models[job.model], job.options, None
        with self._open(job) as audio, self._unwanted(job) as cancel:
            with closing(AudioReader(audio, choice=job.track)) as reader:
                starts, duration = find_starts(reader, model, check)
            job = replace(job, duration=duration)
            # Parts would not agree on a channel's name.
            names_channels = options.get("speakers") == "channels" and with_retries(
                self._voices.described
            )
            if len(starts) > 1 and (names_channels or not self._seeks_exactly(job, starts[-1])):
                starts = [0.0]
            is_detected = not (options.get("language") or options.get("multilingual"))
            if len(starts) > 1 and is_detected and model.info.detects_language:
                audio.seek(0)
                language = model.detect_language(
                    audio, languages=options.get("languages"), track=job.track.track, cancel=cancel
                ).language
        found = replace(job, language=language)
        with_retries(self._jobs.divide, found, starts, reader.warnings, max_duration)

    def transcribe(self, job: Job, max_duration: float, number: int) -> None:
        parts = with_retries(self._jobs.parts, job)
        if not parts or parts[number].is_done:
            return
        # A file can hold more than it declares, so reading stops just past the limit.
        start, end = [*(part.start for part in parts), max_duration + 1][number : number + 2]
        options: dict[str, Any] = job.options | {"word_timestamps": True}
        options |= {"start": start, "end": end, "main_language": job.language}
        if job.finds_voices and len(parts) > 1:  # they are labelled afterwards, all together
            options["speakers"] = False
        slot = self._admit(job, options)
        progress = None if job.is_short else self._reporter(job, number)
        with self._open(job) if len(parts) == 1 else self._open_part(job) as audio, slot:
            if not self._jobs.is_wanted(job):
                raise Cancelled
            if options.get("speakers") and len(parts) == 1:
                options["known_speakers"] = self._known_voices(job)
            may_seek = number > 0 and self._seeks_exactly(job, parts[-1].start)
            reader: Any = AudioReader(audio, choice=job.track, may_seek=may_seek)
            result = self._models[job.model].transcribe(reader, progress=progress, **options)
        check_duration(result.duration, max_duration)
        with_retries(self._jobs.finish_part, job, number, result, max_duration)

    def _known_voices(self, job: Job) -> dict[str, Voice]:
        return with_retries(self._voices.known, self._models[job.model])

    def _check_seeking(self, job: Job, last_start: float) -> bool:
        with self._open_part(job) as audio:
            return seeks_exactly(audio, job.track, int(last_start), job.duration or 0)

    def _admit(self, job: Job, options: dict[str, Any]) -> AbstractContextManager[object]:
        """Sets the batch size, and gives the slot to hold, which bound the memory of all jobs."""
        if options.keys() & {"beam_size", "best_of", "temperature"}:
            width = max(options.get("beam_size", 1), options.get("best_of", 5))
            options["batch_size"] = min(max(_WIDE_SEQUENCES // width, 1), 8)
            return self._wide_slot
        if job.is_short:
            options["batch_size"] = _SHORT_WINDOWS
            return self._short_slots[job.model]
        return nullcontext()

    def label(self, job: Job, max_duration: float) -> None:
        if whole := with_retries(self._jobs.joined, job):
            # The parts' track was chosen by the language asked for, not by the one detected.
            asked = replace(whole, language=job.options.get("language"))
            with self._open(job) as audio, self._unwanted(job) as cancel:
                labelled = self._models[job.model].label_speakers(
                    audio,
                    asked,
                    speakers=job.options["speakers"],
                    known_speakers=self._known_voices(job),
                    vad_threshold=job.options.get("vad_threshold"),
                    track=job.options.get("track"),
                    cancel=cancel,
                )
            with_retries(self._jobs.finish, job, replace(labelled, language=whole.language))

    @contextmanager
    def _unwanted(self, job: Job) -> Iterator[threading.Event]:
        """An event that is set once the job is cancelled or deleted."""
        event = threading.Event()

        def watch() -> None:
            while not event.wait(_REPORT_INTERVAL) and self._jobs.is_wanted(job):
                pass
            event.set()

        threading.Thread(target=watch, name="watcher", daemon=True).start()
        try:
            yield event
        finally:
            event.set()

    def _open(self, job: Job) -> AbstractContextManager[IO[bytes]]:
        return self._storage.fetch(audio_key(job.id), job.file_name)

    @contextmanager
    def _open_part(self, job: Job) -> Iterator[IO[bytes]]:
        """Unlike `_open`, it makes no local copy of a file in remote storage."""
        try:
            with self._storage.open(audio_key(job.id)) as file:
                yield named_view(file, job.file_name)
        except AudioError as error:  # splitting has read it all, so a retry may well succeed
            raise OSError(str(error)) from error

    def _reporter(self, job: Job, number: int) -> Callable[[float], None]:
        """A progress callback, which also ends the call once the job is cancelled."""
        due = 0.0

        def report(seconds: float) -> None:
            nonlocal due
            if time.monotonic() < due:
                return
            if not self._jobs.is_wanted(job):
                raise Cancelled
            self._jobs.note_progress(job, number, seconds)
            due = time.monotonic() + _REPORT_INTERVAL

        return report
