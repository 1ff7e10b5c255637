"""The engines of one model's sides. Each is loaded only when a clip needs it."""

import argparse
import os
import subprocess
import sys
from contextlib import ExitStack
from typing import Any

from benchmarks.common.speech import Clip
from benchmarks.engines.adapters import FASTER_WHISPER, HARKEN, HARKEN_BASELINE, Setup
from benchmarks.engines.worker import Worker
from benchmarks.scoreboard.runs import BASELINE, DEFAULT, EXACT, GIVEN, STREAMS, Run
from benchmarks.scoreboard.store import Result

ENGINES = {
    DEFAULT: HARKEN,
    EXACT: HARKEN,
    BASELINE: HARKEN_BASELINE,
    FASTER_WHISPER: FASTER_WHISPER,
}
NO_SHORTCUTS = {"silence_cache": False, "drafter": None}


class Engines(ExitStack):
    def __init__(self, args: argparse.Namespace, model: str) -> None:
        super().__init__()
        self._args = args
        self._model = model
        self._workers: dict[str, Worker] = {}
        self._builds: dict[str, str] = {}

    def build(self, side: str) -> str:
        """The fingerprint of the Harken that runs this side."""
        engine = ENGINES[side]
        if engine not in self._builds:
            self._builds[engine] = self._fingerprint(engine)
        return self._builds[engine]

    def transcribe(self, run: Run, clip: Clip) -> Result:
        options: dict[str, Any] = {"initial_prompt": clip.prompt} if clip.prompt else {}
        options |= {DEFAULT: dict(self._args.options), EXACT: NO_SHORTCUTS}.get(run.side, {})
        if run.mode == STREAMS:
            options["as_stream"] = True
        language = clip.language if run.language == GIVEN else None
        worker = self._worker(ENGINES[run.side])
        transcript, seconds = worker.transcribe(clip.samples(), language, **options)
        return Result(transcript, seconds, self.build(run.side))

    def _worker(self, engine: str) -> Worker:
        if engine not in self._workers:
            args = self._args
            python = args.baseline_python if engine == HARKEN_BASELINE else args.peer_python
            self._workers[engine] = self.enter_context(Worker(self._setup(engine), python))
            loaded = self._fingerprint(engine)
            if self._builds.setdefault(engine, loaded) != loaded:
                raise SystemExit(f"{engine} was changed during the run: start it again")
        return self._workers[engine]

    def _setup(self, engine: str) -> Setup:
        return Setup(engine, self._model, self._args.threads, peer_models=self._args.peer_models)

    def _fingerprint(self, engine: str) -> str:
        if engine == FASTER_WHISPER:
            return ""
        python, environment = [sys.executable], dict(os.environ)
        if engine == HARKEN_BASELINE:  # as its worker is run
            python = [self._args.baseline_python, "-E"]
            environment["HARKEN_CACHE"] = self._setup(engine).converted_folder(engine)
        command = [*python, "-m", "benchmarks.scoreboard.fingerprint", self._model]
        done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
        if done.returncode:
            raise SystemExit(f"{engine} could not find or compile {self._model}")
        return done.stdout.split()[-1]
