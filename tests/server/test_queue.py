"""Jobs and the library's routes, on SQLite."""

import json
import shutil

import numpy as np
import pytest

from harken import Transcript, writers
from harken.cli import main
from helpers import (
    RATE,
    check_result,
    clip,
    clip_path,
    encode,
    hiss,
    load_samples,
    recorded,
    text_of,
    word_error,
    words_of,
)
from service import RECORDINGS, TRANSCRIPTIONS, refusal, until


def test_jobs_give_what_the_python_api_does_in_every_format(server, tiny):
    names = ["a", "b", "numbers", "word"]
    ids = [server.submit(clip_path(name), f"{name}.flac") for name in names]
    for name, id in zip(names, ids, strict=True):
        assert server.wait(id)["progress"] == 1
        expected = tiny.transcribe(clip_path(name), word_timestamps=True)
        for format in set(writers.FORMATS) - {"docx"}:
            text = writers.render(expected, format, name=name)
            assert server.export(id, format).text == text


def test_a_long_recording_is_cut_at_a_pause_and_joined_on_its_own_clock(server, tiny):
    # Speech runs across both ends of the stretch in which the cut is sought.
    audio, starts = hiss(400, 1e-4), {"a": 267, "b": 327, "thanks": 396}
    for name, start in starts.items():
        audio[start * RATE :][: len(clip(name))] += clip(name)
    id = server.submit(encode(audio))
    assert server.wait(id)["duration"] == pytest.approx(400)
    result = check_result(Transcript.from_json(server.export(id).text))
    whole = tiny.transcribe(audio, word_timestamps=True)
    assert word_error(whole.text, result.text) == 0
    times = [[word.end for word in words_of(each)] for each in (result, whole)]
    np.testing.assert_allclose(*times, atol=0.3)
    assert [segment.id for segment in result.segments] == list(range(len(result.segments)))


def test_a_running_job_holds_nobody_up_and_can_be_cancelled_and_deleted(server, ten_minutes):
    def cpu_seconds():
        return server.metric("process_cpu_seconds_total")

    began, id = cpu_seconds(), server.submit(ten_minutes)
    until(lambda: server.job(id)["progress"] > 0.1, "progress")
    a_tenth = cpu_seconds() - began
    reply = server.post(TRANSCRIPTIONS, clip_path("a")).json()
    assert word_error(text_of("a"), reply["text"]) < 0.1
    assert server.act(id, "cancel").json()["status"] == "cancelled"
    began = cpu_seconds()
    running = "SELECT 1 FROM workflow_status WHERE status = 'PENDING'"
    until(lambda: not server.sql(running), "the work to end")
    assert cpu_seconds() - began <= a_tenth
    assert refusal(server.act(id, "cancel")) == (409, "wrong_status")
    assert refusal(server.http.get(f"{RECORDINGS}/{id}/transcript")) == (409, "not_done")
    assert server.http.delete(f"{RECORDINGS}/{id}").status_code == 204
    assert refusal(server.act(id, "retry")) == (404, "not_found")
    assert not list(server.data.glob(f"*/{id}"))


def test_speakers_can_be_renamed(server, conversation):
    id = server.submit(conversation, speakers=True)
    assert list(server.wait(id)["speakers"]) == ["SPEAKER_00", "SPEAKER_01"]

    def rename(**speakers):
        return server.http.patch(f"{RECORDINGS}/{id}", json={"speakers": speakers})

    rename(SPEAKER_01=" <Хозяин> ").raise_for_status()
    assert "\n[<Хозяин>]: Please" in server.export(id, "txt").text
    assert "<v &lt;Хозяин&gt;>" in server.export(id, "vtt").text
    assert {t["speaker"] for t in server.export(id).json()["turns"]} == {"SPEAKER_00", "<Хозяин>"}
    for wrong in ({"SPEAKER_07": "x"}, {"SPEAKER_00": " "}, {"SPEAKER_00": "a\nb"}):
        assert refusal(rename(**wrong)) == (400, "invalid_value")


def test_a_voice_keeps_its_name_across_the_parts_of_a_long_recording(server):
    audio = hiss(400, 1e-4)
    for name, start in (("a", 10), ("b", 30), ("b", 340), ("a", 360)):
        audio[start * RATE :][: len(clip(name))] += clip(name)
    id = server.submit(encode(audio), speakers=True)
    assert list(server.wait(id)["speakers"]) == ["SPEAKER_00", "SPEAKER_01"]
    result = check_result(Transcript.from_json(server.export(id).text))
    assert word_error(" ".join(map(text_of, "abba")), result.text) < 0.1
    for word in words_of(result):
        assert word.speaker == ("SPEAKER_01" if 25 < word.start < 355 else "SPEAKER_00")


def test_a_long_job_gives_the_language_and_text_of_transcribing(server, tiny, speech):
    audio = hiss(700, 1e-4)
    # By itself, the last part's one word would be taken for English.
    german = [load_samples(row["path"]) for row in recorded(speech, "train", "de")[:7]]
    for said, start in (*zip(german, range(10, 500, 70), strict=True), (clip("word"), 690)):
        audio[start * RATE :][: len(said)] += said
    id = server.submit(upload := encode(audio, "flac", "flac"))
    server.wait(id)
    result, expected = Transcript.from_json(server.export(id).text), tiny.transcribe(upload)
    assert {result.language, *(s.language for s in result.segments)} == {"de"}
    assert word_error(expected.text, result.text) < 0.1
    assert result.language_probability == pytest.approx(expected.language_probability, abs=0.1)
    assert {path.parent.name for path in server.data.glob("*/*")} <= {"audio", "playback"}


def test_a_long_job_keeps_its_channels_apart(server):
    audio = np.zeros((6, 400 * RATE), np.float32)
    for channel, name, start in ((0, "a", 10), (2, "b", 12), (2, "b", 360), (1, "a", 370)):
        audio[channel, start * RATE :][: len(clip(name))] += clip(name)
    id = server.submit(encode(audio), speakers="channels")
    server.wait(id)
    result = Transcript.from_json(server.export(id).text)
    speakers = sorted({segment.speaker for segment in result.segments})
    for speaker, names in zip(speakers, ("a", "a", "bb"), strict=True):
        said = "".join(segment.text for segment in result.segments if segment.speaker == speaker)
        assert word_error(" ".join(map(text_of, names)), said) < 0.1
    assert max(turn.start for turn in result.turns) == pytest.approx(370, abs=1)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--speakers", {"speakers": True}),  # just before the input
        ("--speakers 1", {"speakers": 1}),
        ("--language none --languages de,fr", {"languages": ["de", "fr"]}),
        (
            "--hotwords Kinder,RIVER --beam-size 2",
            {"hotwords": ["Kinder", "RIVER"], "beam_size": 2},
        ),
        ("--no-vad-filter --max-new-tokens 9", {"vad_filter": False, "max_new_tokens": 9}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_commands_flags_reach_the_job(
    server, tiny, conversation, tmp_path, capfd, flags, options
):
    (file := tmp_path / "talk.wav").write_bytes(conversation)
    assert (
        main(["jobs", "submit", "--server", server.url, "--json", *flags.split(), str(file)]) == 0
    )
    id = json.loads(capfd.readouterr().out)["id"]
    server.wait(id)
    expected = tiny.transcribe(file, word_timestamps=True, **options)
    assert server.export(id).text == writers.render(expected, "json")


@pytest.mark.parametrize(("sent", "stored"), [("0", [0]), ("0,", [0]), ("0,0.5", [0, 0.5])])
def test_a_jobs_temperatures_are_the_ones_sent(server, sent, stored):
    id = server.submit(clip_path("word"), temperature=sent)
    server.wait(id)
    ((options,),) = server.sql("SELECT options FROM recordings WHERE id = ?", id)
    assert json.loads(options)["temperature"] == stored


def test_search_finds_the_moment_until_the_recording_is_deleted(server):
    id = server.submit(clip_path("long"), "house.opus")
    server.wait(id)
    (hit,) = (hit for hit in server.search("Apple GARDEN") if hit["recording"] == id)
    (segment,) = (s for s in server.export(id).json()["segments"] if "apple" in s["text"])
    assert (hit["name"], hit["start"]) == ("house.opus", segment["start"])
    server.http.delete(f"{RECORDINGS}/{id}").raise_for_status()
    assert id not in [hit["recording"] for hit in server.search("apple")]


def test_audio_is_served_in_ranges(server):
    content = clip_path("word").read_bytes()
    path = f"{RECORDINGS}/{server.submit(content)}/audio"
    assert server.http.get(path).content == content
    for wanted, part in (("10-19", content[10:20]), ("100-", content[100:]), ("-7", content[-7:])):
        response = server.http.get(path, headers={"Range": f"bytes={wanted}"})
        assert (response.status_code, response.content) == (206, part)
    assert server.http.get(path, headers={"Range": f"bytes={len(content)}-"}).status_code == 416


def test_a_job_that_cannot_work_is_refused_at_once(server):
    before = sum(server.counts().values())
    assert refusal(server.post(RECORDINGS, b"not audio")) == (400, "invalid_audio")
    assert refusal(server.post(RECORDINGS, clip_path("a"), language="klingon"))[0] == 400
    assert refusal(server.post(RECORDINGS, clip_path("a"), model="base"))[0] == 404
    for wrong in ({"beam_size": "many"}, {"beam_size": 0}, {"speakers": "5-2"}):
        assert refusal(server.post(RECORDINGS, clip_path("a"), **wrong))[0] == 400
    assert sum(server.counts().values()) == before


def test_the_command_line(server, tmp_path, capfd, ten_minutes):
    def jobs(*arguments, status=0):
        assert main(["jobs", *map(str, arguments), "--server", server.url, "--json"]) == status
        out, err = capfd.readouterr()
        return [json.loads(line) for line in out.splitlines()], err

    shutil.copy(clip_path("thanks"), tmp_path / "merci é.flac")
    (tmp_path / "broken.mp3").write_text("not audio")
    (job,), err = jobs("submit", tmp_path, "-l", "en", status=1)
    assert job["name"] == "merci é.flac" and "broken.mp3" in err
    server.wait(job["id"])
    (again,), _ = jobs("submit", tmp_path / "merci é.flac", "-l", "en")
    assert (again["id"], again["status"]) == (job["id"], "done")
    assert jobs("list")[0][0] == again

    long = server.submit(ten_minutes)
    assert jobs("cancel", long)[0][0]["status"] == "cancelled"
    (retried,), err = jobs("retry", job["id"], long, status=1)
    assert retried["id"] == long and "done cannot be retried" in err
    until(lambda: jobs("list")[0][0]["status"] == "running", "the job to run again")
    jobs("cancel", long)


def test_a_field_that_jobs_lack_is_named(server):
    for field, hint in (
        ("langauge", "mean language"),
        ("hotword", "mean hotwords"),
        ("drafter", "no field"),
        ("prompt", "mean initial_prompt"),
        ("keywords[]", "mean hotwords"),
    ):
        reply = server.post(RECORDINGS, clip_path("word"), **{field: "de"})
        error = reply.json()["error"]
        assert (reply.status_code, error["param"]) == (400, field.removesuffix("[]"))
        assert hint in error["message"]


def test_openais_routes_refuse_only_a_misspelt_field(server):
    def send(**fields):
        return server.post(TRANSCRIPTIONS, clip_path("word"), **fields)

    assert "did you mean language" in send(langauge="de").text
    assert send(vad_filter="true", **{"chunking_strategy[type]": "server_vad"}).is_success


def test_one_speaker_is_one(server, conversation):
    job = server.wait(server.submit(conversation, speakers="1"))
    assert list(job["speakers"]) == ["SPEAKER_00"]


def test_the_hotwords_that_the_manual_allows_are_accepted(server):
    terms = [f"Анна Каренина-Вронская {number}" for number in range(10_000)]
    id = server.submit(clip_path("word"), hotwords=",".join(terms))
    again = server.http.post(f"{RECORDINGS}/{id}/again", data={"hotwords": ",".join(terms)})
    server.wait(again.raise_for_status().json()["id"])
    server.post(TRANSCRIPTIONS, clip_path("word"), **{"keywords[]": terms}).raise_for_status()
    assert "10000" in server.post(RECORDINGS, clip_path("word"), hotwords=[*terms, "one more"]).text
