"""The ways in which a clip is transcribed, and which of them are compared."""

from dataclasses import dataclass

from benchmarks.engines.adapters import FASTER_WHISPER

DEFAULT, EXACT, BASELINE = "default", "exact", "baseline"
SLOW_SIDES = (EXACT, FASTER_WHISPER)
SIDES = (DEFAULT, *SLOW_SIDES, BASELINE)

FILES, STREAMS = "files", "streams"
MODES = (FILES, STREAMS)

# A run with no options comes first, since a slow side's may then serve for both.
DETECTED, GIVEN = "detected", "given"
LANGUAGE_SETTINGS = (DETECTED, GIVEN)


@dataclass(frozen=True)
class Run:
    side: str
    mode: str
    language: str

    def counterpart(self, side: str) -> "Run":
        """The run of another side that this one is compared with. Slow sides only take files."""
        return Run(side, FILES if side in SLOW_SIDES else self.mode, self.language)


def runs_of(sides: list[str], modes: list[str], language_settings: list[str]) -> list[Run]:
    runs = (
        Run(DEFAULT, mode, language).counterpart(side)
        for side in SIDES
        for mode in MODES
        for language in LANGUAGE_SETTINGS
        if side in sides and mode in modes and language in language_settings
    )
    return list(dict.fromkeys(runs))
