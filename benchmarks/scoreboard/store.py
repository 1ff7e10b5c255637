"""One model's results for each clip, kept between commands."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from benchmarks.common.speech import Clip
from benchmarks.common.transcripts import Transcript, TranscriptFile
from benchmarks.engines.adapters import FASTER_WHISPER, SAMPLE_RATE, WINDOW_SAMPLES
from benchmarks.scoreboard.runs import DETECTED, EXACT, GIVEN, STREAMS, Run


@dataclass(frozen=True)
class Result:
    transcript: Transcript
    seconds: float | None  # None if the transcript is that of another run
    build: str = ""


class Store:
    """`keys` has, for each side whose results can go stale, a name for all that they depend on."""

    def __init__(self, cache: Path, model: str, keys: Mapping[str, str], threads: int) -> None:
        self._folder = cache / "scoreboard"
        self._model = quote(model, safe="")  # it may be a path
        self._keys = keys
        self._threads = threads
        self._results: dict[tuple[Run, str], dict[str, Result]] = {}

    def get(self, run: Run, set_name: str, clip: Clip) -> Result | None:
        result = self._read(run, set_name).get(clip.name)
        if result is None and run.language == GIVEN:
            detected = self.get(replace(run, language=DETECTED), set_name, clip)
            if detected and _same_with_language(run.side, clip, detected.transcript):
                return replace(detected, seconds=None)
        return result

    def add(self, run: Run, set_name: str, clip: Clip, result: Result) -> None:
        self._read(run, set_name)[clip.name] = result
        self._file(run, set_name).append(
            clip.name, result.transcript, seconds=result.seconds, build=result.build
        )

    def clear(self, run: Run, set_name: str) -> None:
        self._file(run, set_name).clear()
        self._results.pop((run, set_name), None)

    def _read(self, run: Run, set_name: str) -> dict[str, Result]:
        if (run, set_name) not in self._results:
            self._results[run, set_name] = {
                name: Result(Transcript.from_json(record), record["seconds"], record["build"])
                for name, record in self._file(run, set_name).records().items()
            }
        return self._results[run, set_name]

    def _file(self, run: Run, set_name: str) -> TranscriptFile:
        side = f"{run.side}-{self._keys[run.side]}" if run.side in self._keys else run.side
        # A stream's text depends on how soon its passes end.
        mode = f"{STREAMS}-on-{self._threads}" if run.mode == STREAMS else run.mode
        return TranscriptFile(self._folder, side, self._model, f"{set_name}.{mode}.{run.language}")


def _same_with_language(side: str, clip: Clip, detected: Transcript) -> bool:
    """Whether giving the language would only repeat the work that made this transcript."""
    if detected.language != clip.language:
        return False
    if side == EXACT:
        # Harken cuts windows differently until the language is settled, and listens for the
        # language again in each window and each gap.
        languages = {segment.language for segment in detected.segments}
        one_window = clip.seconds * SAMPLE_RATE <= WINDOW_SAMPLES
        return one_window and languages == {clip.language} and not detected.dropped
    return side == FASTER_WHISPER
