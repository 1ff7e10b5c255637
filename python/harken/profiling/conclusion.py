"""Names the largest causes of a run's time or delay, and the settings that would change them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

_NOTABLE_SHARE = 0.1  # of the time in passes
# A stream's own shortest interval is 0.2 s, and a word waits for one and a half of them.
_USUAL_WAIT = 0.4
# Some computing is always needed, and contention also slows it, so other causes lead sooner.
_WEIGHT_OF_COMPUTING = 0.25
_MOST_FINDINGS = 3


@dataclass(frozen=True)
class Machine:
    threads: int
    cores: int
    cpu_quota: float | None  # in cores


@dataclass(frozen=True)
class Finding:
    cause: str
    seconds: float  # of the run, or for a stream, of a word's mean delay
    text: str


def conclude(figures: Mapping[str, Any], machine: Machine) -> list[Finding]:
    """The one most worth changing is first.

    `figures` has a profile's report, its `stages` and its `counters`.
    """
    causes = figures["latency_causes"] or figures["time_causes"]
    stages = figures["latency_by_stage"] or figures["time_by_stage"]
    busy = causes["computing"] + causes["cpu_wait"] + causes["other_calls"]
    if not busy:
        return []
    extras = [f for f in _extra_work(figures, stages) if f.seconds > _NOTABLE_SHARE * busy]
    waits = [f for f in _waits(causes, machine) if f.seconds > _NOTABLE_SHARE * busy]
    own = causes["computing"] - sum(finding.seconds for finding in extras)
    findings = [*waits, *extras, _computing(max(own, 0), stages, machine, figures)]
    if causes.get("next_pass", 0) > max(_USUAL_WAIT, busy):
        text = "Words wait for the next pass. Lower --update-interval, or leave it out."
        findings.append(Finding("update_interval", causes["next_pass"], text))
    findings.sort(
        key=lambda f: -f.seconds * (_WEIGHT_OF_COMPUTING if f.cause == "computing" else 1)
    )
    # Its wait is the price of text that is never taken back, so it leads only if all else is small.
    if causes.get("rule"):
        text = "Words wait until later audio bears them out. Show the hypothesis meanwhile."
        is_all = not waits and not extras and causes["rule"] > findings[0].seconds
        findings.insert(0 if is_all else len(findings), Finding("rule", causes["rule"], text))
    return findings[:_MOST_FINDINGS]


def _waits(causes: Mapping[str, float], machine: Machine) -> Iterator[Finding]:
    text = (
        "Other calls on the model take its turns and CPUs. Run them later, or on another machine."
    )
    yield Finding("other_calls", causes["other_calls"], text)
    threads, quota = machine.threads, machine.cpu_quota
    if quota is not None and quota < min(threads, machine.cores):
        cause, text = "throttled", f"The container is throttled to {quota:g} CPUs. Raise its limit"
        text += f", or give --threads {max(int(quota), 1)}." if threads > 1 else "."
    elif threads > machine.cores:
        cause = "too_few_cores"
        text = f"There are more threads than cores. Give --threads {machine.cores}."
    else:
        cause = "busy_neighbour"
        text = "Other work takes this process's CPUs. Stop it, or give Harken cores of its own."
    yield Finding(cause, causes["cpu_wait"], text)


def _extra_work(figures: Mapping[str, Any], stages: Mapping[str, float]) -> Iterator[Finding]:
    def share_of(seconds: float) -> float:
        """From the whole run's scale to that of `stages`."""
        return seconds * sum(stages.values()) / sum(figures["time_by_stage"].values())

    counters, timings = figures["counters"], figures["stages"]
    second = sum(seconds for name, seconds in stages.items() if name.startswith("turbo_"))
    text = "auto's second model, turbo, is at work. --model parakeet never waits for it, but "
    yield Finding("second_model", second, text + "knows fewer languages.")
    text = "The language is being detected. Give --language."
    yield Finding("language_detection", stages.get("language", 0), text)

    retries, windows = counters.get("retries", 0), counters.get("windows", 0)
    if retries and figures["latency_causes"] is None:
        text = (
            f"{retries} retries for {windows} windows repeat the work. A larger model, the right "
        )
        text += "--language or cleaner audio needs fewer, and --temperature 0 skips some."
        decoding = sum(stages.get(name, 0) for name in ("prefill", "draft", "verify", "step"))
        yield Finding("retries", decoding * retries / (retries + windows), text)

    if "draft" in timings and "verify" in timings:
        step = timings.get("step", timings["verify"])["p50"]
        cost = (
            timings["draft"]["total"]
            + timings["verify"]["total"]
            - timings["verify"]["count"] * step
        )
        accepted = counters.get("accepted_tokens", 0)
        text = f"Only {accepted} of {counters.get('drafted_tokens', 0)} drafted tokens are "
        text += "accepted, so the drafter does not pay. Give --drafter none."
        yield Finding("drafter", share_of(cost - accepted * step), text)


def _computing(
    seconds: float, stages: Mapping[str, float], machine: Machine, figures: Mapping[str, Any]
) -> Finding:
    stage = max(stages, key=lambda name: stages[name]).replace("paused", "the hypothesis model")
    allowed = int(min(machine.cores, machine.cpu_quota or machine.cores))
    remedy = f"--threads {allowed}" if machine.threads < allowed else "more cores"
    if figures["latency_causes"] and "hypothesis_encoder" not in figures["stages"]:
        remedy += ", a --hypothesis-model"
    text = f"The model computes, most of all in {stage}. Use {remedy} or a smaller --model."
    return Finding("computing", seconds, text)
