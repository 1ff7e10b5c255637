"""A job's changes of state. Each is one transaction with the workflows that it enqueues.

DBOS runs a workflow at least once. A worker's write counts only while its attempt is the
recording's current one, and only the first time, so each job has exactly one result.
"""

import json
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http import HTTPStatus
from typing import IO, Any

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from dbos import error as dbos_errors
from prometheus_client import Histogram

from harken import Transcript, _core, writers
from harken.media import TrackChoice
from harken.results import all_warnings
from harken.server.library import indexing, playbacks
from harken.server.library.database import OUTAGES, execute, read, write
from harken.server.library.recordings import ACTIVE, Recordings
from harken.server.library.storage import audio_key
from harken.server.limits import Limits, Refusal
from harken.server.queue.splitting import LONGEST_PART

APPLICATION = "harken"
# DBOS runs only workflows of its own version, which by default changes with their source code.
WORKFLOW_VERSION = "1"
SPLIT, TRANSCRIBE, LABEL, PLAYBACK = "split", "transcribe", "label", "playback"
LONGEST_SHORT = 120.0  # seconds; up to here a recording cannot fill a batch by itself
_BATCH = 8
_CURRENT = f"id = :id AND attempt = :attempt AND {ACTIVE}"
_QUEUE_WAIT = Histogram(
    "harken_queue_wait_seconds",
    "From a job's upload or retry until a worker of this process began it",
    buckets=(0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, 3600),
)


def queue_name(model: str, is_short: bool) -> str:
    return f"{'short' if is_short else 'long'}:{model}"


@dataclass(frozen=True)
class Job:
    """One attempt at a recording."""

    id: str
    attempt: int
    file_name: str
    duration: float | None
    model: str
    options: dict[str, Any] = field(hash=False)
    language: str | None = None  # of a job in several parts, once it has been detected

    @property
    def is_short(self) -> bool:
        return self.duration is not None and self.duration <= LONGEST_SHORT

    @property
    def queue(self) -> str:
        return queue_name(self.model, self.is_short)

    @property
    def track(self) -> TrackChoice:
        return TrackChoice(self.options.get("track"), self.options.get("language"))

    @property
    def finds_voices(self) -> bool:
        return self.options.get("speakers") not in (None, False, "channels")

    @property
    def key(self) -> dict[str, Any]:
        return {"id": self.id, "attempt": self.attempt}


class Jobs:
    def __init__(self, recordings: Recordings) -> None:
        self.recordings = recordings
        self._engine = recordings.engine
        self._client = DBOSClient(
            system_database_engine=self._engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
        )

    # What users do

    def check_room(self, limits: Limits) -> None:
        with self._engine.connect() as connection:
            _check_length(connection, limits.queue, joining=1)

    def submit(self, job: Job, name: str, audio: IO[bytes], size: int, limits: Limits) -> None:
        """Store the audio and queue its job, unless that id is there already."""
        storage = self.recordings.storage
        storage.put(audio_key(job.id), audio)
        length = 0
        try:
            with self._engine.begin() as connection:
                if _insert(connection, job, name, size):
                    indexing.index_names(connection, job.id)
                    length = _check_length(connection, limits.queue)
                    self._start(connection, job, limits.duration)
        except Exception:
            # If the database cannot confirm that the commit failed, the audio has to stay.
            with suppress(*OUTAGES):
                if not self.recordings.find(job.id):
                    storage.remove(audio_key(job.id))
            raise
        if length <= _BATCH:  # a longer queue can wait for the next poll, which takes many at once
            _wake(job.queue)

    def cancel(self, id: str) -> None:
        update = f"UPDATE recordings SET status = 'cancelled' WHERE id = :id AND {ACTIVE}"
        if not write(self._engine, update, id=id):
            raise self._wrong_status(id, "cancelled")

    def retry(self, id: str, limits: Limits) -> None:
        """Queue a failed or cancelled job again. Its finished parts are kept."""
        update = """UPDATE recordings SET status = 'queued', attempt = abs(attempt) + 1,
            error = NULL WHERE id = :id AND status IN ('failed', 'cancelled') RETURNING *"""
        with self._engine.begin() as connection:
            if row := execute(connection, update, id=id).first():
                _check_length(connection, limits.queue)
                self._start(connection, _job(row), limits.duration)
                return
        raise self._wrong_status(id, "retried")

    def prepare_playback(self, id: str) -> None:
        """Unless that is done or under way."""
        with self._engine.begin() as connection:
            self._start_playback(connection, id)
        _wake(PLAYBACK)

    # What workers do

    def begin(self, id: str, attempt: int) -> Job | None:
        """The job, now running; or None if this attempt is over."""
        queued = f"SELECT 1 FROM recordings WHERE {_CURRENT} AND status = 'queued'"
        waiting = read(self._engine, queued, id=id, attempt=attempt)
        with self._engine.begin() as connection:
            row = _hold(connection, id, attempt)
        if waiting and DBOS.workflow_id:  # which was enqueued with this attempt
            enqueued = self._client.retrieve_workflow(DBOS.workflow_id).get_status().created_at
            _QUEUE_WAIT.observe(max(time.time() - (enqueued or 0) / 1000, 0))
        return _job(row) if row else None

    def has_unfinished(self, model: str) -> bool:
        select = "SELECT 1 FROM recordings WHERE model = :model AND status <> 'done' LIMIT 1"
        return bool(read(self._engine, select, model=model))

    def is_wanted(self, job: Job) -> bool:
        """False once the job is known to be cancelled or deleted."""
        try:
            return bool(read(self._engine, f"SELECT 1 FROM recordings WHERE {_CURRENT}", **job.key))
        except OUTAGES:
            return True

    def parts(self, job: Job) -> list[sa.Row[Any]]:
        with self._engine.connect() as connection:
            return _parts(connection, job)

    def divide(
        self, job: Job, starts: Sequence[float], warnings: Sequence[str], max_duration: float
    ) -> None:
        """`job` has the duration and the language that were found."""
        update = """UPDATE recordings SET duration = :duration, language = :language,
            warnings = :warnings WHERE id = :id"""
        found = {"duration": job.duration, "language": job.language}
        with self._engine.begin() as connection:
            if not _hold(connection, **job.key):
                return
            if not _parts(connection, job):
                execute(connection, update, id=job.id, warnings=json.dumps(warnings), **found)
                _add_parts(connection, job, starts)
            self._start(connection, job, max_duration)
        _wake(job.queue)

    def note_progress(self, job: Job, number: int, seconds: float) -> None:
        update = """UPDATE parts SET seconds_done = :seconds - start
            WHERE recording = :id AND number = :number AND document IS NULL"""
        with suppress(*OUTAGES):
            write(self._engine, update, id=job.id, number=number, seconds=seconds)

    def finish_part(self, job: Job, number: int, result: Transcript, max_duration: float) -> None:
        """Store a part's transcript. After the last, finish the job or queue its speaker labels."""
        update = """UPDATE parts SET document = :document, seconds_done = :seconds - start
            WHERE recording = :id AND number = :number AND document IS NULL"""
        document = writers.render(result, "json")
        with self._engine.begin() as connection:
            if not _hold(connection, **job.key):
                return
            if len(_parts(connection, job)) == 1:
                self._complete(connection, job, result, document)
                return
            values = {"number": number, "document": document, "seconds": result.duration}
            is_new = execute(connection, update, id=job.id, **values).rowcount
            if not is_new or not all(part.is_done for part in _parts(connection, job)):
                return
            if job.finds_voices:
                self._start(connection, job, max_duration)
            else:
                whole = _join_parts(connection, job)
                self._complete(connection, job, whole, writers.render(whole, "json"))

    def joined(self, job: Job) -> Transcript | None:
        """The transcripts of all parts as one; or None if this attempt is over."""
        with self._engine.begin() as connection:
            return _join_parts(connection, job) if _hold(connection, **job.key) else None

    def finish(self, job: Job, result: Transcript) -> None:
        document = writers.render(result, "json")
        with self._engine.begin() as connection:
            if _hold(connection, **job.key):
                self._complete(connection, job, result, document)

    def fail(self, id: str, attempt: int, reason: str, is_final: bool = False) -> None:
        """A final failure, which another attempt would repeat, negates the attempt's number."""
        update = f"""UPDATE recordings SET status = 'failed', error = :reason, attempt = :marked
            WHERE {_CURRENT}"""
        marked = -attempt if is_final else attempt
        write(self._engine, update, id=id, attempt=attempt, reason=reason, marked=marked)

    def _start(self, connection: sa.Connection, job: Job, max_duration: float) -> None:
        """Enqueue what is left to do."""
        done = [part.is_done for part in _parts(connection, job)]
        if not done:
            if job.duration is None or job.duration > LONGEST_PART:
                self._enqueue(connection, job, SPLIT, max_duration)
                return
            _add_parts(connection, job, [0.0])
            done = [False]
        if all(done):
            self._enqueue(connection, job, LABEL, max_duration)
        for number, is_done in enumerate(done):
            if not is_done:
                self._enqueue(connection, job, TRANSCRIBE, max_duration, number)

    def _enqueue(self, connection: sa.Connection, job: Job, workflow: str, *more: float) -> None:
        options = _workflow(workflow, job.queue)
        self._client.enqueue_in_transaction(connection, options, job.id, job.attempt, *more)

    def _start_playback(self, connection: sa.Connection, id: str) -> None:
        if playbacks.claim(connection, id):
            self._client.enqueue_in_transaction(connection, _workflow(PLAYBACK, PLAYBACK), id)

    def _complete(
        self, connection: sa.Connection, job: Job, result: Transcript, document: str
    ) -> None:
        execute(connection, "DELETE FROM parts WHERE recording = :id", id=job.id)
        execute(connection, "INSERT INTO transcripts VALUES (:id, :text)", id=job.id, text=document)
        execute(
            connection,
            """UPDATE recordings SET status = 'done', duration = :duration, language = :language,
                warnings = :warnings, speakers = :speakers WHERE id = :id""",
            id=job.id,
            duration=result.duration,
            language=result.language,
            warnings=json.dumps(all_warnings(result)),
            speakers=json.dumps({s.speaker: s.speaker for s in result.segments if s.speaker}),
        )
        indexing.index(connection, job.id, [(s.start, s.text.strip()) for s in result.segments])
        indexing.index_names(connection, job.id)
        if not job.is_short:  # a short one is prepared in a moment, when it is first opened
            self._start_playback(connection, job.id)

    def _wrong_status(self, id: str, action: str) -> Refusal:
        message = f"a job that is {self.recordings.get(id)['status']} cannot be {action}"
        return Refusal(HTTPStatus.CONFLICT, "wrong_status", message)


def _workflow(name: str, queue: str) -> EnqueueOptions:
    return {"workflow_name": name, "queue_name": queue, "app_version": WORKFLOW_VERSION}


def _job(row: sa.Row[Any]) -> Job:
    options = json.loads(row.options)
    return Job(row.id, row.attempt, row.file_name, row.duration, row.model, options, row.language)


def _wake(queue: str) -> None:
    with suppress(dbos_errors.DBOSException):  # raised if this process runs no worker
        DBOS.wake_queue(queue)


def _insert(connection: sa.Connection, job: Job, name: str, size: int) -> bool:
    statement = """INSERT INTO recordings (id, name, file_name, created, bytes, duration, model,
            options, status, attempt, warnings, speakers)
        VALUES (:id, :name, :file_name, :created, :size, :duration, :model,
            :options, 'queued', :attempt, '[]', '{}') ON CONFLICT DO NOTHING RETURNING id"""
    values = vars(job) | {"options": json.dumps(job.options), "created": time.time()}
    return execute(connection, statement, name=name, size=size, **values).first() is not None


def _check_length(connection: sa.Connection, limit: int, joining: int = 0) -> int:
    length = execute(connection, f"SELECT count(*) FROM recordings WHERE {ACTIVE}").scalar_one()
    if length + joining > limit:
        message = f"the queue is at its limit of {limit} jobs; try again when some are done"
        raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, "queue_full", message)
    return int(length)


def _hold(connection: sa.Connection, id: str, attempt: int) -> sa.Row[Any] | None:
    """Lock the recording until the transaction ends, if this attempt is its current one."""
    update = f"UPDATE recordings SET status = 'running' WHERE {_CURRENT} RETURNING *"
    return execute(connection, update, id=id, attempt=attempt).first()


def _add_parts(connection: sa.Connection, job: Job, starts: Iterable[float]) -> None:
    insert = "INSERT INTO parts VALUES (:id, :number, :start, 0, NULL)"
    for number, start in enumerate(starts):
        execute(connection, insert, id=job.id, number=number, start=start)


def _parts(connection: sa.Connection, job: Job) -> list[sa.Row[Any]]:
    select = """SELECT start, document IS NOT NULL AS is_done FROM parts
        WHERE recording = :id ORDER BY number"""
    return list(execute(connection, select, id=job.id))


def _join_parts(connection: sa.Connection, job: Job) -> Transcript:
    select = "SELECT warnings FROM recordings WHERE id = :id"
    warnings = json.loads(execute(connection, select, id=job.id).scalar_one())
    select = "SELECT document FROM parts WHERE recording = :id ORDER BY number"
    documents = execute(connection, select, id=job.id).scalars()
    whole = _core.join(list(map(Transcript.from_json, documents)))
    return replace(whole, warnings=tuple(dict.fromkeys([*warnings, *whole.warnings])))
