"""Detects dead processes, which DBOS leaves to the application, and clears up ended work."""

import logging
import threading
import time
from contextlib import suppress

from dbos import DBOS

from harken.server.library.database import OUTAGES, read, write
from harken.server.library.playbacks import Playbacks
from harken.server.queue.jobs import PLAYBACK, Jobs

_INTERVAL = 2.0  # seconds
_DEAD_AFTER = 15.0
# A file that another process is writing changes far more often than this.
_SWEEP_INTERVAL = 60.0
_ENDED = ["SUCCESS", "ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]

_log = logging.getLogger(__name__)


class Heartbeat:
    """Each process increments a counter in the database, and times the others' on its own clock.

    Clocks need not agree, and a process that is wrongly taken for dead only does work twice.
    """

    def __init__(self, jobs: Jobs, executor: str) -> None:
        self._jobs = jobs
        self._engine = jobs.recordings.engine
        self._executor = executor
        self._since: dict[tuple[str, int], float] = {}  # when each count was first seen
        self._stopped = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="heartbeat", daemon=True).start()

    def stop(self) -> None:
        """Let the others take over at once."""
        self._stopped.set()
        with suppress(*OUTAGES):
            self._forget(self._executor)

    def _run(self) -> None:
        sweep_due = 0.0
        while not self._stopped.wait(_INTERVAL):
            try:
                self.beat()
                self._take_over()
                self._clear_ended()
                if time.monotonic() >= sweep_due:
                    sweep_due = time.monotonic() + _SWEEP_INTERVAL
                    self._jobs.recordings.storage.remove_partial_files(_SWEEP_INTERVAL)
            except Exception as error:
                self._since.clear()  # the others could not write their beats either
                _log.warning("missed a heartbeat: %s", getattr(error, "orig", error))

    def beat(self) -> None:
        upsert = """INSERT INTO workers VALUES (:id, 0)
            ON CONFLICT (id) DO UPDATE SET beats = workers.beats + 1"""
        write(self._engine, upsert, id=self._executor)

    def _forget(self, executor: str) -> None:
        write(self._engine, "DELETE FROM workers WHERE id = :id", id=executor)

    def _take_over(self) -> None:
        # List workflows before workers, or a process that has just started would seem to be dead.
        pending = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        counts = [(row.id, row.beats) for row in read(self._engine, "SELECT * FROM workers")]
        now = time.monotonic()
        self._since = {count: self._since.get(count, now) for count in counts}
        alive = set()
        for (executor, _), since in self._since.items():
            if now - since < _DEAD_AFTER:
                alive.add(executor)
            else:
                self._forget(executor)
        if dead := {w.executor_id for w in pending if w.executor_id} - alive:
            recovered = DBOS.recover_workflows(sorted(dead))
            _log.warning("took back %d tasks from %s", len(recovered), ", ".join(dead))

    def _clear_ended(self) -> None:
        ended = DBOS.list_workflows(status=_ENDED, limit=500, load_output=False)
        for workflow in ended:
            if workflow.status == "SUCCESS" or not workflow.input:
                continue
            id, *rest = workflow.input["args"]
            reason = "it kept failing, or crashing workers; see their logs"
            if workflow.name == PLAYBACK:
                Playbacks(self._jobs.recordings).fail(id, reason)
            else:
                self._jobs.fail(id, rest[0], reason)
        if ended:
            DBOS.delete_workflows([workflow.workflow_id for workflow in ended])
