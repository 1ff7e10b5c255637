"""Repeated runs, and the comparison of two configurations or of a run with a saved report."""

import json
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from statistics import median
from typing import Any, TypeAlias

from harken.cli.profile.figures import figures_of
from harken.cli.profile.measurement import Run
from harken.cli.profile.tables import as_text
from harken.errors import OptionError
from harken.text_files import read_text

Figures: TypeAlias = dict[str, Any]

_MOST_BYTES = 256 << 20
_LEAST_RUNS = 5  # chance alone puts five pairs on one side once in 16 times
# Those that an earlier release did not save.
_NEWER_FIGURES: Figures = dict.fromkeys(
    ("latency_causes", "latency_by_stage", "operators", "machine")
) | {"conclusion": []}


def median_run(runs: Sequence[Run]) -> Run:
    return sorted(runs, key=lambda run: run.profile.wall_seconds)[(len(runs) - 1) // 2]


def typical(runs: Sequence[Run]) -> Figures:
    """The median run's figures, with the main ones of them all."""
    figures, median = [figures_of(run) for run in runs], median_run(runs)
    return next(own for own, run in zip(figures, runs, strict=True) if run is median) | {
        "repeats": [_compared(own) for own in figures],
        "operators": runs[0].report["operators"],
    }


def compare(first: Figures, second: Figures, *, took_turns: bool) -> Figures:
    """Runs that took turns are compared in pairs, which met the same load. Others all with all."""
    repeats = first["repeats"], second["repeats"]
    pairs = (
        list(zip(*repeats, strict=True))
        if took_turns
        else [(a, b) for a in repeats[0] for b in repeats[1]]
    )
    ratios = {}
    for key in repeats[0][0]:
        if found := [b[key] / a[key] for a, b in pairs if min(a.get(key, 0), b.get(key, 0)) > 0]:
            spread = {"least": min(found), "most": max(found), "count": len(found)}
            is_clear = min(map(len, repeats)) >= _LEAST_RUNS and not min(found) <= 1 <= max(found)
            ratios[key] = {"median": median(found), "is_established": is_clear} | spread
    words = first["text"].split(), second["text"].split()
    edits = [
        e for e in SequenceMatcher(None, *words, autojunk=False).get_opcodes() if e[0] != "equal"
    ]
    return {
        "same_text": not edits,
        "differing_words": sum(max(i2 - i1, j2 - j1) for _, i1, i2, j1, j2 in edits),
        "differences": [
            {"a": " ".join(words[0][i1:i2]), "b": " ".join(words[1][j1:j2])}
            for _, i1, i2, j1, j2 in edits
        ],
        "ratios": ratios,
    }


def read_baseline(path: Path) -> Figures:
    """The first run of a report that `--format json` printed."""
    try:
        saved = _NEWER_FIGURES | json.loads(read_text(path, _MOST_BYTES))["runs"][0]
        saved.setdefault("repeats", [_compared(saved)])
        saved["label"] = f"A: {saved['label'].removeprefix('A: ')} (from {path})"
        # Better now than after the measuring.
        as_text({"file": "", "runs": [saved, saved]} | compare(saved, saved, took_turns=False))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise OptionError(f"{path} is no report of `harken profile --format json`") from error
    return dict(saved)


def _compared(run: Figures) -> dict[str, float]:
    delays = {kind: timing["mean"] for kind, timing in (run["latency"] or {}).items()}
    return {key: run[key] for key in ("wall_seconds", "cpu_seconds")} | delays
