"""The causes that the profiler names, on the spans that record_profiles.py recorded."""

import gzip
import json
import random
from dataclasses import asdict
from pathlib import Path

import pytest

from harken import _core
from harken.profiling import Profile
from harken.profiling.conclusion import Machine, conclude

TWO_CORES = Machine(threads=2, cores=2, cpu_quota=None)


def figures_of(recorded):
    profile = Profile()
    profile.fill(_core.Profile(json.dumps(recorded)))
    stages = {name: asdict(timing) for name, timing in profile.stages.items()}
    return profile.report | {"stages": stages, "counters": profile.counters}


def stored(name):
    content = Path(__file__).with_name("profiles").joinpath(f"{name}.json.gz").read_bytes()
    return figures_of(json.loads(gzip.decompress(content)))


def span(name, start, duration, cpu=None):
    cpu = duration if cpu is None else cpu
    return {
        "name": name,
        "start": start,
        "duration": duration,
        "thread": 0,
        "cpu": cpu,
        "call": "stream 1",
    }


def of_spans(spans, passes=(), **counters):
    return figures_of(
        {"spans": spans, "passes": passes, "counters": counters, "cpu_wait": 0, "threads": 2}
    )


def update(start, duration, heard, *ends):
    words = [{"text": " word", "end": end} for end in ends]
    return {
        "span": span("", start, duration),
        "cpu_wait": 0,
        "fed": heard,
        "heard": heard,
        "confirmed": words,
    }


@pytest.mark.parametrize(
    "cause", ["busy_neighbour", "computing", "update_interval", "other_calls", "rule"]
)
def test_a_planted_cause_is_named_first(cause):
    assert conclude(stored(cause), TWO_CORES)[0].cause == cause


@pytest.mark.parametrize(
    ("machine", "cause", "advice"),
    [
        (Machine(8, 64, 2.5), "throttled", "--threads 2"),
        (Machine(4, 2, None), "too_few_cores", "--threads 2"),
    ],
)
def test_the_machines_limits_explain_a_wait_for_a_cpu(machine, cause, advice):
    finding = conclude(stored("busy_neighbour"), machine)[0]
    assert finding.cause == cause and advice in finding.text


@pytest.mark.parametrize(
    ("cause", "stages", "counters"),
    [
        ("computing", {"encoder": 1, "language": 0.01}, {"windows": 20, "retries": 1}),
        ("language_detection", {"encoder": 1, "language": 0.5}, {}),
        ("second_model", {"encoder": 1, "turbo_encoder": 3}, {}),
        ("retries", {"encoder": 1, "step": 3}, {"windows": 2, "retries": 4}),
        ("drafter", {"step": 0.1, "draft": 0.5, "verify": 0.4}, {"accepted_tokens": 1}),
        ("computing", {"step": 0.1, "draft": 0.5, "verify": 0.4}, {"accepted_tokens": 20}),
    ],
)
def test_needless_work_on_a_file_is_named(cause, stages, counters):
    spans = [span(name, 10 * i, seconds) for i, (name, seconds) in enumerate(stages.items())]
    assert conclude(of_spans(spans, **counters), TWO_CORES)[0].cause == cause


def test_a_delay_is_split_as_worked_out_by_hand():
    passes = [update(0, 0.2, 1), update(1, 0.2, 2), update(2, 0.2, 3), update(3, 0.5, 4, 1.1)]
    spans = [span("encoder", start, 0.2) for start in range(3)]
    spans += [span("encoder", 3, 0.5, cpu=0.1), span("waiting", 3.1, 0.3, cpu=0)]
    (word,) = of_spans(spans, passes)["words"]
    assert word["confirmed"] == pytest.approx(3.4)
    parts = {"next_pass": 1.6, "other_calls": 0.3, "cpu_wait": 0.1, "computing": 0.4, "rule": 1}
    assert word["latency_causes"] == pytest.approx(parts)


def test_the_parts_of_any_delay_add_up_and_none_is_negative():
    chance, spans, passes, heard = random.Random(36), [], [], 0
    for start in range(0, 600, 3):
        heard, duration = heard + chance.uniform(0, 1), chance.uniform(0, 2)
        passes.append(update(start, duration, heard, chance.uniform(max(heard - 5, 0), heard)))
        spans.append(span("encoder", start, duration / 2, chance.uniform(0, duration / 2)))
    words = of_spans(spans, passes)["words"]
    assert len(words) == 200
    for word in words:
        assert sum(word["latency_causes"].values()) == pytest.approx(word["confirmed"])
        assert min(word["latency_causes"].values()) >= 0
