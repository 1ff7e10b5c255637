"""The profiler: from Python, and as `harken profile`."""

import json
import os
import pickle
from collections import defaultdict
from dataclasses import asdict, replace
from functools import partial
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import harken
from echoing import create
from harken import _core
from harken.cli.profile.process import in_own_process
from harken.profiling import Profile
from harken.profiling.latency import Sightings, WordLatency
from harken.profiling.replay import TimedUpdate
from harken.profiling.timeline import timeline
from harken.results import Update, Word
from helpers import RATE, clip, clip_path, encode, silence, text_of, word_error

A = clip_path("a")
FLAGS = ["--model", "tiny", "--threads", "1", "--language", "en"]
PLAIN = {"language": "en", "drafter": None, "temperature": 0}
NOTHING = {"spans": [], "passes": [], "counters": {}, "cpu_wait": 0, "threads": 1}
HOSTILE = "</title></svg><script>alert(1)</script><img src=x>&amp;\"'<!--"


@pytest.fixture(scope="module")
def plain(model):
    with model.profile() as profile:
        result = model.transcribe(A, **PLAIN)
    return profile, result


@pytest.fixture
def report(run):
    def report(*arguments):
        done = run("profile", *FLAGS, *arguments)
        assert done.status == 0, done
        return done.out

    return report


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), defaultdict(list), defaultdict(list)
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        for name, value in attributes:
            self.attributes[name].append(value)

    def handle_data(self, data):
        self.texts[self.lasttag].append(data)


def slices(path):
    return [e for e in json.loads(Path(path).read_text())["traceEvents"] if e["ph"] == "X"]


# From Python


def test_counters_match_the_transcript(plain):
    profile, result = plain
    tokens = sum(len(segment.tokens) for segment in result.segments) + 1  # and the end of text
    assert profile.counters["tokens"] == profile.counters["steps"] == tokens
    assert profile.tokens_per_step == 1
    counts = {name: timing.count for name, timing in profile.stages.items()}
    assert counts.pop("voice_activity") > 0
    assert counts.pop("align") == 1
    assert counts == {"mel": 1, "encoder": 1, "cross_keys": 1, "prefill": 1, "step": tokens - 1}
    encoded = profile.counters["encoded_frames"]
    assert 50 * result.segments[-1].end - 50 < encoded < 750
    assert profile.cache_reuse == pytest.approx(1 - encoded / 1500)


def test_percentiles_are_numpys(plain):
    profile, _ = plain
    steps = [span.duration for span in profile.spans if span.name == "step"]
    timing = profile.stages["step"]
    assert timing.total == pytest.approx(sum(steps))
    assert [timing.p50, timing.p95, timing.p99] == pytest.approx(
        np.quantile(steps, [0.5, 0.95, 0.99])
    )
    assert 0 < sum(stage.total for stage in profile.stages.values()) <= profile.wall_seconds


def test_a_right_draft_gives_more_tokens_a_step(model, plain):
    with model.profile() as profile:
        model.transcribe(A, language="en", temperature=0, draft_text=plain[1].text)
    counters = profile.counters
    assert counters["tokens"] == plain[0].counters["tokens"]
    assert 0 < counters["accepted_tokens"] <= counters["drafted_tokens"]
    assert profile.tokens_per_step > 1
    assert "verify" in profile.stages


def test_nothing_is_recorded_outside_the_block(model):
    model.transcribe(clip("word"), **PLAIN)
    with model.profile() as profile:
        pass
    assert (profile.spans, profile.counters, profile.stages) == ((), {}, {})
    assert profile.tokens_per_step is profile.cache_reuse is None


def test_a_second_profile_is_refused_and_an_exception_still_fills_the_first(model):
    with pytest.raises(harken.OptionError, match="already"), model.profile() as profile:
        model.transcribe(clip("word"), **PLAIN)
        with model.profile():
            pass
    assert profile.stages["encoder"].count == 1


def test_operators_lie_within_their_stages(model, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with model.profile(operators=True) as profile:
        model.transcribe(clip("word"), **PLAIN)
    assert not os.listdir()
    operators = [span for span in profile.spans if span.node]
    assert not {span.name for span in operators} & set(profile.stages)

    def stage_at(time):
        (stage,) = (s for s in profile.spans if not s.node and 0 <= time - s.start < s.duration)
        return stage.name

    # This one switches the stage as it ends, so its end is too near the edge to judge.
    (last,) = (span for span in operators if span.name == "EncoderOutput")
    assert stage_at(last.start) == "encoder"
    places = {(stage_at(s.start), stage_at(s.start + s.duration)) for s in operators if s != last}
    stages = "voice_activity", "encoder", "cross_keys", "prefill", "step"
    assert places == {(name, name) for name in stages}

    profile.write_trace("trace.json")
    events = slices("trace.json")
    assert len(events) == len(profile.spans)
    assert {e["args"]["node"] for e in events if e["cat"] == "operator"} == {
        s.node for s in operators
    }
    ends = defaultdict(int)
    for event in events:  # without a stream, no span encloses another of its track
        assert event["ts"] >= ends[event["tid"]]
        ends[event["tid"]] = event["ts"] + event["dur"]


def recorded(*spans):
    fields = "name", "start", "duration"
    rows = [dict(zip(fields, span, strict=True), thread=0, cpu=0, call="") for span in spans]
    profile = Profile()
    profile.fill(_core.Profile(json.dumps(NOTHING | {"spans": rows})))
    return profile


def test_a_trace_is_in_microseconds_with_the_outer_span_first():
    recorded(("mel", 1.5, 0.001), ("update", 1.5, 0.25)).write_trace("trace.json")
    found = [(event["name"], event["ts"], event["dur"]) for event in slices("trace.json")]
    assert found == [("update", 1_500_000, 250_000), ("mel", 1_500_000, 1000)]


def test_a_failed_trace_leaves_the_old_file():
    Path("trace.json").write_text("old")
    with pytest.raises(AttributeError):
        Profile(spans=(None,)).write_trace("trace.json")
    assert os.listdir() == ["trace.json"]
    assert Path("trace.json").read_text() == "old"


def test_a_copy_with_some_of_the_spans_writes_those(plain):
    some = replace(pickle.loads(pickle.dumps(plain[0])), spans=plain[0].spans[:3])
    some.write_trace("trace.json")
    assert [e["name"] for e in slices("trace.json")] == [span.name for span in some.spans]
    assert asdict(plain[0])["counters"] == plain[0].counters


def test_a_file_beside_the_stream_is_in_its_trace(report):
    report(A, "--end", "1", "--stream", "--beside", A, "--trace", "t.json", "--no-operators")
    assert {e["args"]["call"].split()[0] for e in slices("t.json")} == {"call", "stream"}


def test_a_span_has_its_cpu_time_and_call_and_still_unpacks_into_five(plain):
    name, _, duration, _, node = span = next(s for s in plain[0].spans if s.name == "encoder")
    assert (name, node) == ("encoder", "") and 0 < span.cpu <= duration + 1e-4
    assert {span.call for span in plain[0].spans} == {span.call} and span.call.startswith("call ")


def test_the_operators_of_every_graph_have_their_work_counted(model):
    with model.profile(operators=True) as profile:
        model.transcribe(clip("a"), speakers=True, **PLAIN)
    table = profile.report["operators"]
    kinds = {row["kind"]: row for row in table["by_kind"]}
    layers = {row["layer"]: row for row in table["by_layer"]}
    rows, width = profile.counters["encoded_frames"], 384
    products = 2 * rows * 12 * width**2  # of one layer
    assert kinds["encoder Dense"]["operations"] == 4 * products + 4 * 2 * rows * 2 * width**2
    assert products + 4 * rows**2 * width <= layers["encoder.layers.2"]["operations"] < 2 * products
    assert f"{rows}x{width}x{4 * width}" in kinds["encoder Dense"]["shapes"]
    for kind in ("segmentation LSTM", "embedding DenseBlock", "embedding QLinearConv"):
        assert kinds[kind]["operations"] > 1e9 and kinds[kind]["limited_by"] == "arithmetic"
    dense = kinds["encoder Dense"]
    assert dense["share_of_limit"] == pytest.approx(
        dense["operations_per_second"] / table["peaks"]["int8_operations"], rel=0.2
    )
    for rows in (table["by_kind"], table["by_layer"]):
        assert sum(row["count"] for row in rows) == sum(bool(s.node) for s in profile.spans)


# Word latency


def test_a_word_counts_as_shown_when_it_first_reads_as_confirmed():
    said = [Word(text, i, i + 1, 1) for i, text in enumerate([" We", " see", " the", " sea."])]
    sightings = Sightings()
    for shown, confirmed, hypothesis in [
        (1.25, [], "we sea"),  # "sea" is not spoken yet, so this does not show it
        (2.5, said[:1], "seem"),
        (3.25, [], "uh see, the"),
        (4.5, said[1:2], "a"),
        (5.0, said[2:], ""),
    ]:
        guesses = tuple(Word(f" {text}", 0, 0, 1) for text in hypothesis.split())
        update = Update("", hypothesis, tuple(confirmed), guesses, (), False, "en", shown, 0, ())
        sightings.add(TimedUpdate(update, shown, 0))
    assert sightings.latencies(offset=10) == [
        WordLatency(" We", 10, 11, shown=0.25, confirmed=1.5),
        WordLatency(" see", 11, 12, shown=1.25, confirmed=2.5),
        WordLatency(" the", 12, 13, shown=0.25, confirmed=2.0),
        WordLatency(" sea.", 13, 14, shown=1.0, confirmed=1.0),
    ]


def test_the_timeline_keeps_hostile_text_as_text():
    def page(text):
        words = [WordLatency(text, 1, 2, 0.5, 1)]
        return Page("".join(timeline(text, 0, 5, {text: words, "other": words})))

    hostile, harmless = page(HOSTILE), page("word")
    assert hostile.tags == harmless.tags
    assert hostile.attributes == harmless.attributes
    assert all(HOSTILE in hostile.texts[tag] for tag in ("text", "h2", "h3"))


def test_the_timeline_of_an_hour_is_small_and_links_only_to_itself():
    words = [WordLatency(f" w{i}", i * 0.36, i * 0.36 + 0.3, 0.4, 1.1) for i in range(10_000)]
    html = "".join(timeline("hour.wav", 0, 3600, {"tiny": words}))
    page = Page(html)
    assert len(html) < 5e6
    assert {word.word.strip() for word in words} <= set(page.texts["text"])
    assert set(page.attributes["href"]) == {"#", *(f"#{id}" for id in page.attributes["id"])}
    assert "src" not in page.attributes
    assert "url(" not in html


# The command


def test_a_file_is_reported_from_a_run_without_operators(report, plain):
    ballast = np.ones(10**9, np.uint8)  # this process's memory must not count
    out = report(A, "--drafter", "none", "--format", "json", "--trace", "trace.json")
    (figures,) = json.loads(out)["runs"]
    assert figures["text"] == plain[1].text
    assert figures["counters"] == plain[0].counters  # without warm-up and trace
    assert set(figures["stages"]) == set(plain[0].stages)
    assert figures["audio_seconds"] == pytest.approx(len(clip("a")) / RATE)
    assert figures["cpu_seconds_per_audio_second"] == pytest.approx(
        figures["cpu_seconds"] / figures["audio_seconds"]
    )
    assert 30e6 < figures["peak_memory"] < ballast.nbytes
    assert {event["cat"] for event in slices("trace.json")} == {"stage", "operator"}


def test_a_stream_is_reported_on_the_recordings_clock(report):
    samples = np.concatenate([clip("b")[: 2 * RATE], clip("a")])
    Path("<b>.wav").write_bytes(encode([samples, samples]))
    flags = "--stream --update-interval 1 --start 2 -f json --timeline t.html"
    out = report("<b>.wav", *flags.split(), "--trace", "t.json", "--no-operators")
    (figures,) = json.loads(out)["runs"]
    words, seconds = figures["words"], len(clip("a")) / RATE
    assert word_error(text_of("a"), figures["text"]) < 0.2
    assert "".join(word["word"] for word in words) == figures["text"]
    assert figures["audio_seconds"] == pytest.approx(seconds)
    assert 2 <= words[0]["start"] < seconds < words[-1]["end"] <= 2 + seconds
    assert 1 <= figures["stages"]["update"]["count"] <= seconds + 2
    assert all(word["shown"] <= word["confirmed"] for word in words)
    for kind, latency in figures["latency"].items():
        assert latency["mean"] == pytest.approx(np.mean([word[kind] for word in words]))
    assert len(slices("t.json")) == sum(stage["count"] for stage in figures["stages"].values())
    for word in words:
        assert sum(word["latency_causes"].values()) == pytest.approx(word["confirmed"])
    assert sum(figures["latency_causes"].values()) == pytest.approx(latency["mean"])
    assert sum(figures["latency_by_stage"].values()) == pytest.approx(
        figures["latency_causes"]["computing"]
    )
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    assert "".join(e["name"] for e in events if e.get("cat") == "confirmed") == figures["text"]
    assert sum(e.get("cat") == "shown" for e in events) >= len(words)
    (stream,) = {event["args"]["call"] for event in slices("t.json")}
    assert {e["name"] for e in events if e["ph"] == "C"} == {
        "batch size",
        "memory (MB)",
        f"backlog (s) of {stream}",
    }
    page = Page(Path("t.html").read_text(encoding="utf-8"))
    assert {"next_pass", "computing"} <= set(page.attributes["class"])
    assert {word["word"].strip() for word in words} <= set(page.texts["text"])
    assert "b" not in page.tags


def test_versus_overrides_some_flags_and_keeps_the_rest(report):
    out = report(A, "--drafter", "none", "--versus=--end 2", "--repeats", "2")
    rows = {line.split("  ")[0]: line.split() for line in out.splitlines()}
    assert "B: tiny, file, threads=1, language=en, end=2.0, drafter=None" in rows
    assert rows["audio"][1:] == [f"{len(clip('a')) / RATE:.1f}", "s", "2.0", "s"]
    assert int(rows["step"][1]) > int(rows["step"][6])
    assert "The texts differ in" in out
    assert rows["B / A"][3:] == ["median", "least", "most", "pairs"]


def test_a_saved_report_is_compared_with_a_new_run(report):
    Path("old.json").write_text(report(A, "-f", "json", "--repeats", "2"))
    document = json.loads(report(A, "-f", "json", "--baseline", "old.json", "--repeats", "1"))
    (old, new), ratio = document["runs"], document["ratios"]["wall_seconds"]
    ratios = sorted(new["wall_seconds"] / each["wall_seconds"] for each in old["repeats"])
    assert [ratio["least"], ratio["most"]] == ratios and ratio["count"] == 2
    assert document["same_text"] and old["label"].endswith("(from old.json)")


def test_a_warning_and_the_operators_are_shown(run):
    done = run("profile", A, *FLAGS, "--hotwords", "x" * 200, "--operators")
    assert done.status == 0 and "a hotword exceeds" in done.err
    assert all(
        text in done.out for text in ("peaks", "encoder.layers.3", "decoder Dense", "--model")
    )


def test_listen_writes_a_trace(run):
    assert run("listen", clip_path("thanks"), *FLAGS, "--trace", "t.json").status == 0
    assert {"update", "encoder"} <= {event["name"] for event in slices("t.json")}


def test_silence_has_no_words_and_agrees_with_itself(report):
    Path("quiet.wav").write_bytes(encode(silence(2)))
    out = report("quiet.wav", "--versus=--stream", "--repeats", "1", "--timeline", "t.html")
    assert "The texts agree." in out
    assert "tokens a step" not in out
    assert "No words" in Path("t.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["missing.wav"], 1, "missing.wav: No such file"),
        (["."], 1, "not a regular file"),
        (["notes.txt"], 1, "not an audio or video file"),
        ([A, "--timeline", "t.html"], 2, "--timeline needs --stream"),
        ([A, "--update-interval", "1"], 2, "--update-interval needs --stream"),
        ([A, "--no-operators"], 2, "--no-operators needs --trace"),
        ([A, "--baseline", "notes.txt"], 2, "notes.txt is no report"),
        ([A, "--stream", "--beside", "notes.txt"], 1, "not an audio or video file"),
        ([A, "--versus=--format json"], 2, "--versus: unrecognized arguments"),
        ([A, "--versus=--model 'tiny"], 2, "--versus: no closing quotation"),
        ([A, "--versus=--beam-size 0"], 2, "beam_size"),
        ([A, "--trace", "nowhere/t.json"], 2, "its folder is missing"),
        ([A, "--trace", "."], 2, "not a regular file"),
        (["notes.txt", "--trace", "./notes.txt"], 2, "it is an input"),
        ([A, "--trace", "t.json", "--versus=--trace t.json"], 2, "another output"),
        ([A, "--stream", "--start", "100", "--trace", "t.json"], 1, "no audio after 100 s"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(run, arguments, status, message):
    Path("notes.txt").write_text("not audio")
    done = run("profile", *FLAGS, *arguments)
    assert (done.status, done.out) == (status, "") and message in done.err
    assert os.listdir() == ["notes.txt"]


def test_a_measuring_process_that_dies_is_an_error():
    with pytest.raises(harken.HarkenError, match="status 3"):
        in_own_process(partial(os._exit, 3))


def test_a_report_goes_beside_a_file_that_is_kept(run):
    Path("clips.tsv").write_text(f"path\ttext\n{clip_path('thanks')}\tthank you\n")
    create("scores.json", "trace.json")
    assert run("evaluate", "clips.tsv", "-m", "tiny", "--json", "scores.json").status == 0
    assert run("profile", clip_path("thanks"), "-m", "tiny", "--trace", "trace.json").status == 0
    for name in ("scores", "trace"):
        assert Path(f"{name}.json").read_text() == f"{name}.json"
        assert json.loads(Path(f"{name}-2.json").read_bytes())
