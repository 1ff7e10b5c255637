"""Warnings in words for people. Each comes from its real source, whose wording may change."""

from harken import DroppedRange
from harken.media import AudioReader
from harken.media.report import Report
from harken.server.library.notes import gaps_of, notes_of
from helpers import Sound, clip, mux


def test_a_dropped_range_is_a_gap_and_no_note():
    dropped = [DroppedRange(1.004, 2.5, "a loop", option="logprob_threshold")]
    warnings = list(map(str, [*dropped, DroppedRange(3, 4, "noise", channel=0)]))
    assert gaps_of(warnings) == [
        {"start": 1, "end": 2.5, "channel": None},
        {"start": 3, "end": 4, "channel": 0},
    ]
    assert notes_of(warnings) == []


def test_damage_has_its_moment_and_is_listed_once():
    report = Report([])
    report.gap(61.5, 3700)
    report.skipped(7.25)
    report.skipped(7.5)
    first, second = notes_of(report.warnings)
    assert first["text"].startswith("Audio from 1:01 to 1:01:40 is") and first["time"] == 61.5
    assert " at 0:07 " in second["text"]


def test_tracks_that_were_left_out_name_no_option():
    reader = AudioReader(mux([Sound(clip("word")), Sound(clip("word"), disposition="default")]))
    reader.read()
    reader.close()
    text = "Read only audio track 1, and left out track 0."
    assert notes_of(reader.warnings) == [{"text": text, "time": None}]


def test_the_cores_warnings_have_their_moment(tiny):
    result = tiny.transcribe(clip("a"), language="en", max_new_tokens=4)
    notes = notes_of(result.warnings)
    assert any(n["time"] == 0 and " between 0:00 and 0:0" in n["text"] for n in notes), notes
