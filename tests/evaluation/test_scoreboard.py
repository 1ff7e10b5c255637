"""The scoreboard's order of clips, its cache and its verdicts, on scripted transcripts."""

import math
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from harken.evaluate.scoring import word_errors

sys.path.append(str(Path(__file__).parents[2]))  # the benchmarks are not installed

from benchmarks.common.speech import Clip
from benchmarks.common.transcripts import Segment, Transcript
from benchmarks.engines.adapters import FASTER_WHISPER
from benchmarks.scoreboard.board import Board
from benchmarks.scoreboard.differences import Difference, difference, passages, units
from benchmarks.scoreboard.runs import (
    BASELINE,
    DEFAULT,
    DETECTED,
    EXACT,
    FILES,
    GIVEN,
    LANGUAGE_SETTINGS,
    MODES,
    STREAMS,
    Run,
    runs_of,
)
from benchmarks.scoreboard.schedule import fill, plan
from benchmarks.scoreboard.sets import fair_order
from benchmarks.scoreboard.store import Result, Store
from benchmarks.scoreboard.timing import Timing, time_in_turns
from benchmarks.scoreboard.verdicts import accuracy_verdicts, speed_verdicts

TEXT = "der Hund schläft im Garten"


def clips_in(language, count, seconds=4.0):
    return [Clip(f"{language}-{n}", None, seconds, language, TEXT) for n in range(count)]


def heard(text=TEXT, language="de"):
    return Transcript(text, language, [Segment(0.0, 1.0, [], language)])


def open_store(folder, build="one", threads=2):
    return Store(folder, "turbo", {DEFAULT: build}, threads)


class Recorder:
    def __init__(self):
        self.calls = []

    def __call__(self, run, clip):
        self.calls.append((run, clip))
        return Result(heard(), 8.0 if run.side == EXACT else 2.0)


def test_any_prefix_has_the_languages_in_equal_shares():
    clips = [*clips_in("de", 6), *clips_in("ko", 6), *clips_in("pl", 6)]
    ordered = fair_order(clips)
    assert set(ordered) == set(clips)
    for count in range(3, len(clips)):
        shares = Counter(clip.language for clip in ordered[:count]).values()
        assert len(shares) == 3 and max(shares) - min(shares) <= 1


def test_the_order_is_a_fixed_shuffle():
    clips = clips_in("de", 20)
    assert fair_order(clips) == fair_order(clips[::-1]) != clips


def test_sets_advance_by_like_amounts_of_work():
    sets = {"long": clips_in("en", 2, seconds=90), "short": clips_in("de", 7)}
    tasks = plan(sets, [Run(DEFAULT, FILES, GIVEN)])
    assert "".join(task.set_name[0] for task in tasks) == "sslssslss"


def test_only_a_share_of_a_set_is_streamed():
    clips = clips_in("de", 6)
    tasks = plan({"world": clips}, runs_of([DEFAULT], MODES, [GIVEN]), stream_share=1 / 3)
    assert [task.clip for task in tasks if task.run.mode == STREAMS] == clips[:2]
    assert [task.clip for task in tasks if task.run.mode == FILES] == clips


def test_a_stopped_run_resumes(tmp_path):
    tasks = plan({"second/short": clips_in("de", 5)}, [Run(DEFAULT, FILES, GIVEN)])
    engine = Recorder()
    fill(open_store(tmp_path), tasks[:2], engine, math.inf)
    assert fill(open_store(tmp_path), tasks, engine, deadline=0) == 3
    assert len(engine.calls) == 2
    assert fill(open_store(tmp_path), tasks, engine, math.inf) == 0
    assert [clip for _, clip in engine.calls] == [task.clip for task in tasks]


def test_a_result_is_read_back_whole(tmp_path):
    (clip,), run = clips_in("de", 1), Run(EXACT, FILES, DETECTED)
    result = Result(replace(heard(), dropped=[(1.0, 2.0)]), 1.5, "one")
    open_store(tmp_path).add(run, "world", clip, result)
    assert open_store(tmp_path).get(run, "world", clip) == result


@pytest.mark.parametrize(
    ("change", "again"),
    [
        ({}, set()),
        ({"build": "two"}, {(DEFAULT, FILES), (DEFAULT, STREAMS)}),
        ({"threads": 1}, {(DEFAULT, STREAMS)}),
    ],
)
def test_only_what_a_change_affects_runs_again(tmp_path, change, again):
    runs = runs_of([DEFAULT, EXACT, FASTER_WHISPER], MODES, LANGUAGE_SETTINGS)
    tasks, engine = plan({"world": clips_in("de", 1)}, runs), Recorder()
    fill(open_store(tmp_path), tasks, Recorder(), math.inf)
    fill(open_store(tmp_path, **change), tasks, engine, math.inf)
    assert {(run.side, run.mode) for run, _ in engine.calls} == again


@pytest.mark.parametrize(
    ("side", "seconds", "transcript", "serves"),
    [
        (EXACT, 4, heard(), True),
        (EXACT, 4, heard(language="nl"), False),
        (EXACT, 31, heard(), False),
        (EXACT, 4, replace(heard(), segments=heard(language="nl").segments), False),
        (EXACT, 4, replace(heard(), dropped=[(1.0, 2.0)]), False),
        (FASTER_WHISPER, 31, heard(), True),
        (FASTER_WHISPER, 4, heard(language="nl"), False),
        (DEFAULT, 4, heard(), False),
        (BASELINE, 4, heard(), False),
    ],
)
def test_a_detected_run_serves_as_the_given_one_only_if_they_are_the_same(
    tmp_path, side, seconds, transcript, serves
):
    (clip,), store = clips_in("de", 1, seconds), open_store(tmp_path)
    store.add(Run(side, FILES, DETECTED), "world", clip, Result(transcript, 1.0))
    given = store.get(Run(side, FILES, GIVEN), "world", clip)
    assert given == (Result(transcript, None) if serves else None)


def test_a_stream_is_compared_with_a_slow_sides_file_on_the_clips_that_both_have(tmp_path):
    clips, store = clips_in("de", 8), open_store(tmp_path)
    stream, exact = Run(DEFAULT, STREAMS, GIVEN), Run(EXACT, FILES, GIVEN)
    for index, clip in enumerate(clips):
        store.add(stream, "world", clip, Result(heard(f"{TEXT} ja" if index < 6 else ""), 1.0))
    for clip in clips[:6]:
        store.add(exact, "world", clip, Result(heard(), 1.0))
    (comparison,) = Board(store, {"world": clips}, [stream, exact]).comparisons
    assert comparison.difference == Difference(6, 0.2, 0.0, pytest.approx([0.2, 0.2]))


def test_one_long_recording_has_an_interval():
    said = [f"wort{number}" for number in range(500)]
    clip = Clip("long", None, 200, "de", " ".join(said))
    faulty = " ".join(["also", *(word for n, word in enumerate(said) if n % 25), "ende"])
    errors, lengths = zip(*passages("long", clip, faulty), strict=True)
    assert sum(errors) == word_errors(clip.text, faulty, "de").total
    assert lengths == (50,) * 10
    assert difference("long", {clip: heard(faulty)}, {clip: heard(clip.text)}).interval[0] > 0


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("D O W L I N G", "D-O-W-L-I-N-G."),
        ("M O R E W O O D", "Morewood"),
        ("P T Q D Q ONE", "PTQDQ1"),
        ("Z EIGHT OH TWO", "Z802"),
        ("APRIL THIRTIETH NINETEEN SIXTY NINE", "April 30th, 1969"),
    ],
)
def test_spelling_is_scored_however_it_is_grouped(said, written):
    assert units("spelling", said, "en") == units("spelling", written, "en")
    assert units("spelling", said, "en") != units("spelling", f"{written} x", "en")


@pytest.mark.parametrize(
    ("model", "set_name", "mode", "side", "excess", "interval", "met"),
    [
        ("base", "world", FILES, EXACT, 0.05, [0.0, 0.1], [True]),
        ("base", "world", FILES, FASTER_WHISPER, 0.01, [0.001, 0.02], [False]),
        ("base", "world", FILES, FASTER_WHISPER, -0.05, [-0.1, -0.01], [True]),
        ("base", "world", FILES, EXACT, 0.5, None, []),
        ("turbo", "world", FILES, BASELINE, 0.5, [0.4, 0.6], []),
        ("turbo", "talks", FILES, EXACT, 0.015, [-0.01, 0.05], [True, True]),
        ("turbo", "talks", FILES, EXACT, 0.02, [-0.01, 0.05], [True, False]),
        ("turbo", "talks", STREAMS, EXACT, 0.02, [-0.01, 0.05], [True, True]),
        ("turbo", "world", STREAMS, EXACT, 0.03, [-0.01, 0.05], [True, False]),
        ("turbo", "short", FILES, EXACT, 0.03, [-0.01, 0.05], [True]),
    ],
)
def test_limits_of_accuracy(model, set_name, mode, side, excess, interval, met):
    paired = Difference(20, 0.1 + excess, 0.1, interval)
    assert [each.met for each in accuracy_verdicts(model, set_name, mode, side, paired)] == met


@pytest.mark.parametrize(
    ("detected", "exact", "met"),
    [(2.5, 7.0, [True, True]), (2.6, 7.0, [True, False]), (2.0, 6.9, [False, True])],
)
def test_limits_of_speed(detected, exact, met):
    assert [each.met for each in speed_verdicts(Timing(4, 2.0, detected, exact))] == met


def test_timed_runs_take_turns_after_a_warm_up():
    clips, engine = clips_in("de", 2), Recorder()
    assert time_in_turns(clips, engine, math.inf) == Timing(2, 2.0, 2.0, 8.0)
    assert [clip for _, clip in engine.calls] == [clips[0]] * 4 + [clips[1]] * 3
    assert time_in_turns(clips, engine, deadline=0) is None
