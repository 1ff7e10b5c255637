"""One run's part of the report of `harken profile`."""

from dataclasses import asdict
from statistics import fmean
from typing import Any

from harken import _core
from harken.cli.profile.measurement import Run
from harken.profiling.conclusion import Machine, conclude
from harken.profiling.latency import CAUSES
from harken.profiling.profile import summarise

# In the order that audio passes through them.
_STAGES = (
    "voice_activity mel encoder cross_keys language prefill draft verify step align speakers "
    "waiting paused update"
)


def figures_of(run: Run) -> dict[str, Any]:
    profile, counters, stages = run.profile, run.profile.counters, run.profile.stages
    frames = sum(counters.get(f"{kind}_frames", 0) for kind in ("encoded", "reused", "silence"))

    def share(counter: str, whole: int) -> float | None:
        return counters.get(counter, 0) / whole if whole else None

    figures = {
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
        "stages": {name: asdict(stages[name]) for name in sorted(stages, key=stage_rank)},
        "latency": _latency(run),
        "counters": counters,
        "text": run.text,
        "warnings": run.warnings,
        "words": None if run.words is None else [asdict(word) for word in run.words],
    }
    figures |= {key: value for key, value in run.report.items() if key != "words"}
    if run.words and run.words[0].latency_causes:
        figures["latency_causes"] = {
            cause: fmean(word.latency_causes[cause] for word in run.words) for cause in CAUSES
        }
    machine = Machine(run.configuration.model["threads"], _core.usable_cores(), _core.cpu_quota())
    return figures | {
        "machine": asdict(machine),
        "conclusion": [asdict(finding) for finding in conclude(figures, machine)],
    }


def _latency(run: Run) -> dict[str, Any] | None:
    if not run.words:
        return None
    latency = {}
    for kind in ("shown", "confirmed"):
        timing = asdict(summarise([getattr(word, kind) for word in run.words]))
        latency[kind] = timing | {"mean": timing.pop("total") / timing["count"]}
    return latency


def stage_rank(stage: str) -> tuple[bool, int]:
    own = stage.removeprefix("hypothesis_")
    return own != stage, [*_STAGES.split(), own].index(own)
