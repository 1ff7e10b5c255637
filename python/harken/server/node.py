"""The process behind `harken serve` and `harken worker`: models, a library and a DBOS executor."""

import logging
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NoReturn

from dbos import DBOS, DBOSPortableJSONSerializer
from filelock import FileLock, Timeout

from harken.errors import HarkenError
from harken.server.library.database import OUTAGES, connect, is_full, with_retries
from harken.server.library.recordings import Recordings
from harken.server.library.reserve import Reserve
from harken.server.library.storage import Storage
from harken.server.models import Models
from harken.server.queue import jobs
from harken.server.queue.heartbeat import Heartbeat
from harken.server.queue.worker import Worker

# Spare short jobs keep the engine busy between polls, and a second long job keeps it busy between
# the first one's parts.
_SHORT_AT_ONCE, _LONG_AT_ONCE = 24, 2
_PLAYBACKS_AT_ONCE = 3
_POLL_INTERVAL = 0.5  # seconds
_MAX_CRASHES = 20
# Seconds. The core calls Python for each second of audio, and idles while it waits for the GIL.
_GIL_INTERVAL = 0.0005

_log = logging.getLogger(__name__)


class Node:
    def __init__(self, data_dir: Path, database: str | None, storage: str | None) -> None:
        logging.basicConfig(format="harken: %(message)s")
        data_dir = data_dir.expanduser().resolve()
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Uploads spool here, since the system's folder is often held in memory.
        tempfile.tempdir = str(data_dir)
        self._executor = f"{socket.gethostname()}-{os.urandom(6).hex()}"
        if database is None:
            # With SQLite this is the only process. A fixed name makes DBOS resume its work at
            # launch.
            self._executor = "local"
            self._lock = FileLock(data_dir / "library.lock")
            try:
                self._lock.acquire(blocking=False)
            except Timeout:
                raise HarkenError(f"another server is using {data_dir}") from None
        files = Storage(storage or str(data_dir))
        if database is None:
            files.remove_partial_files(age=0)
        files.remove("parts")  # the scratch audio of release 0.1.0
        reserve = Reserve(data_dir)
        with reserve.released():  # opening and migrating need room too
            engine = connect(database or data_dir / "library.sqlite")
        self.recordings = Recordings(engine, files, reserve)
        self.jobs = jobs.Jobs(self.recordings)

    def run(self, models: Models, main: Callable[[], object], *, works: bool) -> NoReturn:
        """Run `main` until Ctrl-C or SIGTERM, then end the process.

        There is no graceful shutdown: jobs under way are left, to be resumed as after a crash.
        """
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        sys.setswitchinterval(_GIL_INTERVAL)
        heartbeat = Heartbeat(self.jobs, self._executor)
        status = 1
        try:
            with suppress(KeyboardInterrupt):
                self._start_work(models, heartbeat, works)
                main()
            status = 0
        except Exception:
            _log.exception("stopped by an error")
        finally:
            heartbeat.stop()
            sys.stderr.flush()
            os._exit(status)  # Python would wait for DBOS's threads

    def _start_work(self, models: Models, heartbeat: Heartbeat, works: bool) -> None:
        """On a full disk, that waits in the background, so that recordings can be deleted."""
        worker = Worker(self.jobs, models)
        _register(jobs.SPLIT, partial(worker.attempt, worker.split))
        _register(jobs.TRANSCRIBE, partial(worker.attempt, worker.transcribe))
        _register(jobs.LABEL, partial(worker.attempt, worker.label))
        _register(jobs.PLAYBACK, worker.prepare_playback)

        def start() -> None:
            heartbeat.beat()  # before DBOS takes any work under this name
            try:
                self._launch(models, works)
            except OUTAGES:
                DBOS.destroy()
                raise
            heartbeat.start()

        try:
            start()
        except OUTAGES as error:
            if not is_full(error):
                raise
            _log.warning("the disk is full; jobs wait until there is room")
            threading.Thread(target=with_retries, args=[start], name="launch", daemon=True).start()

    def _launch(self, models: Models, works: bool) -> None:
        DBOS(
            config={
                "name": jobs.APPLICATION,
                "application_version": jobs.WORKFLOW_VERSION,
                "executor_id": self._executor,
                "system_database_url": str(self.recordings.engine.url),
                "system_database_engine": self.recordings.engine,
                "serializer": DBOSPortableJSONSerializer(),  # pickle could execute stored data
                "use_listen_notify": False,
                "log_level": "WARNING",
            }
        )
        queues = {
            jobs.queue_name(model, is_short): _SHORT_AT_ONCE if is_short else _LONG_AT_ONCE
            for model in models.loaded
            for is_short in (True, False)
        }
        # Someone may be waiting to listen, so every process prepares playback.
        DBOS.listen_queues([jobs.PLAYBACK, *(queues if works else ())])
        queues[jobs.PLAYBACK] = _PLAYBACKS_AT_ONCE
        DBOS.launch()
        for name, count in queues.items():
            DBOS.register_queue(name, worker_concurrency=count, polling_interval_sec=_POLL_INTERVAL)


def _register(name: str, work: Callable[..., None]) -> None:
    # The retries span a minute, to outlast a restart of the storage.
    @DBOS.step(name=f"{name}-step", retries_allowed=True, max_attempts=7)
    def step(*arguments: object) -> None:
        work(*arguments)

    @DBOS.workflow(name=name, max_recovery_attempts=_MAX_CRASHES)
    def workflow(*arguments: object) -> None:
        step(*arguments)
