"""Harken's transcripts of a set, saved beside the others for inspection."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.common.speech import Clip, Samples
from benchmarks.common.transcripts import Transcript, TranscriptFile
from benchmarks.engines.adapters import HARKEN, Setup, load_engine


class HarkenRun:
    def __init__(self, setup: Setup, cache: Path, options: dict[str, Any]) -> None:
        self.engine = load_engine(setup)
        self.setup = setup
        self.cache = cache
        self.options = options

    def transcribe(
        self, set_name: str, clips: list[Clip], detect: bool = False
    ) -> list[Transcript]:
        """Transcribe every clip afresh, in its own language.

        With `detect`, a transcript's `language` is the one detected. Only where that is wrong is
        the clip run a second time, so that one error does not count in two scores.
        """
        label = f"{HARKEN}-{self.setup.precision}"
        file = TranscriptFile(self.cache, label, self.setup.model, set_name)
        file.clear()
        transcripts = []
        for clip in clips:
            samples = clip.samples()
            first = self._run(samples, None if detect else clip.language, clip.prompt)
            transcript = first
            if detect and first.language != clip.language:
                second = self._run(samples, clip.language, clip.prompt)
                transcript = replace(second, language=first.language)
            file.append(clip.name, transcript)
            transcripts.append(transcript)
        return transcripts

    def _run(self, samples: Samples, language: str | None, prompt: str | None) -> Transcript:
        options = {"initial_prompt": prompt, **self.options}
        return self.engine.transcribe(samples, language, **options)
