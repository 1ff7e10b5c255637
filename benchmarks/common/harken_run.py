"""Harken's transcripts of a set, saved beside the others for inspection."""

from pathlib import Path
from typing import Any

from benchmarks.common.speech import Clip
from benchmarks.common.transcripts import Transcript, TranscriptFile
from benchmarks.engines.adapters import HARKEN, Setup, load_engine


class HarkenRun:
    def __init__(self, setup: Setup, cache: Path, options: dict[str, Any]) -> None:
        self.engine = load_engine(setup)
        self.setup = setup
        self.cache = cache
        self.options = options

    def transcribe(self, set_name: str, clips: list[Clip]) -> list[Transcript]:
        """Transcribe every clip afresh, in its own language if it has one."""
        label = f"{HARKEN}-{self.setup.precision}"
        file = TranscriptFile(self.cache, label, self.setup.model, set_name)
        file.clear()
        transcripts = []
        for clip in clips:
            options = {"initial_prompt": clip.prompt, **self.options}
            language = clip.language or None
            transcripts.append(self.engine.transcribe(clip.samples(), language, **options))
            file.append(clip.name, transcripts[-1])
        return transcripts
