"""Gathers one model's results, and pairs the default's with those of each other side."""

from collections.abc import Mapping
from dataclasses import dataclass

from benchmarks.common.speech import Clip
from benchmarks.common.transcripts import Transcript
from benchmarks.scoreboard.differences import Difference, difference
from benchmarks.scoreboard.runs import DEFAULT, SIDES, Run
from benchmarks.scoreboard.store import Result, Store


@dataclass(frozen=True)
class Comparison:
    set_name: str
    run: Run  # the default's
    side: str
    difference: Difference

    @property
    def title(self) -> str:
        return f"{self.set_name}, {self.run.mode}, language {self.run.language}"


class Board:
    def __init__(self, store: Store, sets: Mapping[str, list[Clip]], runs: list[Run]) -> None:
        self.results: dict[tuple[str, Run], dict[Clip, Result]] = {}
        for set_name, clips in sets.items():
            for run in runs:
                found = {clip: each for clip in clips if (each := store.get(run, set_name, clip))}
                if found:
                    self.results[set_name, run] = found
        self.set_names = list(dict.fromkeys(set_name for set_name, _ in self.results))
        self.runs = [run for run in runs if any(run == other for _, other in self.results)]
        self.comparisons = [
            Comparison(set_name, run, side, paired)
            for set_name, run in self.results
            for side in SIDES
            if run.side == DEFAULT != side and (paired := self._difference(set_name, run, side))
        ]

    def transcripts(self, set_name: str, run: Run) -> dict[Clip, Transcript]:
        results = self.results.get((set_name, run), {})
        return {clip: result.transcript for clip, result in results.items()}

    def _difference(self, set_name: str, run: Run, side: str) -> Difference | None:
        ours, theirs = (self.transcripts(set_name, each) for each in (run, run.counterpart(side)))
        return difference(set_name, ours, theirs)
