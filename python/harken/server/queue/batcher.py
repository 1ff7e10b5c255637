"""Lets short jobs, each in its own thread, share one batch as `harken transcribe`'s files do."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import IO, Any

from harken import Cancelled, Model, Transcript


@dataclass
class _Task:
    audio: IO[bytes]
    options: dict[str, Any]
    is_wanted: Callable[[], bool]
    result: Future[Transcript] = field(default_factory=Future)


class Batcher:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._waiting: deque[_Task] = deque()
        self._arrived = threading.Condition()
        threading.Thread(target=self._run, name="batcher", daemon=True).start()

    def transcribe(
        self, audio: IO[bytes], options: dict[str, Any], is_wanted: Callable[[], bool]
    ) -> Transcript:
        """Raises `Cancelled` if the audio is no longer wanted when its turn comes."""
        task = _Task(audio, options, is_wanted)
        with self._arrived:
            self._waiting.append(task)
            self._arrived.notify()
        return task.result.result()

    def _run(self) -> None:
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._waiting)
            self._run_batch(self._waiting[0].options)

    def _run_batch(self, options: dict[str, Any]) -> None:
        """Take tasks for as long as the next one has these options."""
        started = deque([self._waiting.popleft()])

        def inputs() -> Iterator[IO[bytes]]:
            while True:
                if started[-1].is_wanted():
                    yield started[-1].audio
                else:
                    started.pop().result.set_exception(Cancelled())
                if not self._waiting or self._waiting[0].options != options:
                    return
                started.append(self._waiting.popleft())

        try:
            for result in self._model.transcribe_many(inputs(), **options):
                if isinstance(result, Transcript):
                    started.popleft().result.set_result(result)
                else:
                    started.popleft().result.set_exception(result)
        except Exception as error:
            for task in started:
                task.result.set_exception(error)
