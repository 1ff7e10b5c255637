"""An engine in a process of its own, so that its libraries, threads and memory are its own."""

import os
import pickle
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.common.transcripts import Transcript
from benchmarks.engines.adapters import HARKEN, Setup, load_engine


class Worker:
    """Loads the engine on creation, and ends it on leaving the `with` block."""

    def __init__(self, setup: Setup, peer_python: Path | None = None) -> None:
        self.engine = setup.engine
        self.peak_megabytes = 0.0
        python = sys.executable if setup.engine == HARKEN else peer_python
        isolated = [] if setup.engine == HARKEN else ["-E"]  # ignore this Python's PYTHONPATH
        self.process = subprocess.Popen(
            [str(python), *isolated, "-m", "benchmarks.engines.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._ask(setup)

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def transcribe(
        self, audio: Any, language: str | None, **options: Any
    ) -> tuple[Transcript, float]:
        """The transcript of samples or of a path, and the seconds that the engine took."""
        # Plain bytes, since the two environments may differ in their NumPy.
        payload = audio if isinstance(audio, Path) else audio.tobytes()
        transcript, seconds, self.peak_megabytes = self._ask((payload, language, options))
        return transcript, seconds

    def _ask(self, request: object) -> Any:
        assert self.process.stdin and self.process.stdout
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (BrokenPipeError, EOFError):
            raise SystemExit(f"{self.engine} stopped with status {self.process.wait()}") from None


def compile_harken(model: str, threads: int) -> None:
    """Have the bundle made now, so that compiling it counts in no later peak of memory."""
    with Worker(Setup(HARKEN, model, threads)):
        pass


def serve() -> None:
    # Answer requests. What a library prints goes to standard error, apart from the replies.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def reply(value: object) -> None:
        pickle.dump(value, replies)
        replies.flush()

    with closing(load_engine(pickle.load(sys.stdin.buffer))) as engine:
        reply("loaded")
        while request := next_request():
            audio, language, options = request
            if isinstance(audio, bytes):
                audio = np.frombuffer(audio, np.float32)
            began = time.perf_counter()
            transcript = engine.transcribe(audio, language, **options)
            reply((transcript, time.perf_counter() - began, engine.peak_megabytes()))


def next_request() -> Any:
    with suppress(EOFError):
        return pickle.load(sys.stdin.buffer)
    return None


if __name__ == "__main__":
    serve()
