"""The figures of `harken profile`, as JSON and as tables."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from difflib import SequenceMatcher
from typing import Any

from harken.cli.profile.measurement import Run
from harken.profiling.profile import summarise

# In the order that audio passes through them.
_STAGES = (
    "voice_activity mel encoder cross_keys language prefill draft verify step align speakers update"
)
_PERCENTILES = ("p50", "p95", "p99")
_FIGURES = (
    ("audio_seconds", "audio", "{:.1f} s".format),
    ("wall_seconds", "wall time", "{:.2f} s".format),
    ("cpu_seconds_per_audio_second", "CPU per second of audio", "{:.3f} s".format),
    ("peak_memory", "peak memory", lambda size: f"{size / 1e6:.0f} MB"),
    ("tokens_per_step", "tokens a step", "{:.2f}".format),
    ("draft_acceptance", "drafted tokens accepted", "{:.0%}".format),
    ("cache_reuse", "cache reuse", "{:.0%}".format),
    ("silence_reuse", "  padding left out", "{:.0%}".format),
    ("stream_reuse", "  from earlier passes", "{:.0%}".format),
    ("max_lag", "greatest lag", "{:.2f} s".format),
)
_NOTHING = "-"


def as_json(runs: Sequence[Run]) -> dict[str, Any]:
    document = {"file": str(runs[0].configuration.file), "runs": [_figures(run) for run in runs]}
    if len(runs) == 1:
        return document
    first, second = (run.text.split() for run in runs)
    edits = SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    differing = sum(max(i2 - i1, j2 - j1) for tag, i1, i2, j1, j2 in edits if tag != "equal")
    return {**document, "same_text": first == second, "differing_words": differing}


def as_text(document: dict[str, Any]) -> str:
    runs = document["runs"]
    names = ["A", "B"] if len(runs) > 1 else []
    blocks = [
        [document["file"], *(run["label"] for run in runs)],
        _timings("stage (ms)", [run["stages"] for run in runs], names, "total", 1000),
        _timings("word latency (s)", [run["latency"] or {} for run in runs], names, "mean", 1),
        _aligned([*([["", *names]] if names else []), *_figure_rows(runs)]),
    ]
    if names:
        count, total = document["differing_words"], max(len(r["text"].split()) for r in runs)
        differ = f"The texts differ in {count} of {total} words."
        blocks.append(["The texts agree." if document["same_text"] else differ])
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _figures(run: Run) -> dict[str, Any]:
    profile, counters, stages = run.profile, run.profile.counters, run.profile.stages
    frames = sum(counters.get(f"{kind}_frames", 0) for kind in ("encoded", "reused", "silence"))

    def share(counter: str, whole: int) -> float | None:
        return counters.get(counter, 0) / whole if whole else None

    return {
        "label": run.configuration.label,
        "audio_seconds": run.audio_seconds,
        "wall_seconds": profile.wall_seconds,
        "cpu_seconds": profile.cpu_seconds,
        "cpu_seconds_per_audio_second": profile.cpu_seconds / run.audio_seconds,
        "peak_memory": profile.peak_memory,
        "tokens_per_step": profile.tokens_per_step,
        "draft_acceptance": share("accepted_tokens", counters.get("drafted_tokens", 0)),
        "cache_reuse": profile.cache_reuse,
        "silence_reuse": share("silence_frames", frames),
        "stream_reuse": share("reused_frames", frames) if run.configuration.stream else None,
        "max_lag": run.max_lag,
        "stages": {name: asdict(stages[name]) for name in sorted(stages, key=_rank)},
        "latency": _latency(run),
        "counters": counters,
        "text": run.text,
        "warnings": run.warnings,
        "words": None if run.words is None else [asdict(word) for word in run.words],
    }


def _latency(run: Run) -> dict[str, Any] | None:
    if not run.words:
        return None
    latency = {}
    for kind in ("shown", "confirmed"):
        timing = asdict(summarise([getattr(word, kind) for word in run.words]))
        latency[kind] = timing | {"mean": timing.pop("total") / timing["count"]}
    return latency


def _rank(stage: str) -> tuple[bool, int]:
    own = stage.removeprefix("hypothesis_")
    return own != stage, [*_STAGES.split(), own].index(own)


def _timings(
    title: str, groups: list[dict[str, Any]], names: list[str], summary: str, scale: int
) -> list[str]:
    """A row for each timing, and a group of columns for each run."""
    columns = ("count", summary, *_PERCENTILES)

    def cells(timing: dict[str, Any] | None) -> list[str]:
        if timing is None:
            return [_NOTHING] * len(columns)
        return [str(timing["count"]), *(f"{timing[key] * scale:.2f}" for key in columns[1:])]

    rows = [
        [name, *(cell for group in groups for cell in cells(group.get(name)))]
        for name in sorted(dict.fromkeys(name for group in groups for name in group), key=_rank)
    ]
    heads = [head for name in names for head in (f"  {name}: count", *columns[1:])] or columns
    return _aligned([[title, *heads], *rows]) if rows else []


def _figure_rows(runs: list[dict[str, Any]]) -> Iterator[list[str]]:
    for key, title, show in _FIGURES:
        if any(run[key] is not None for run in runs):
            yield [title, *(_NOTHING if run[key] is None else show(run[key]) for run in runs)]


def _aligned(rows: list[list[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows]
