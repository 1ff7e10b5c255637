"""Uploads with several audio tracks."""

import json

import numpy as np
import pytest

from harken.cli import main
from helpers import RATE, Sound, clip, hiss, mux, normalise, text_of, word_error
from service import RECORDINGS, TRANSCRIPTIONS, refusal


@pytest.fixture(scope="module")
def dubbed():
    return mux([Sound(clip("thanks")), Sound(clip("a"), disposition="default")])


def test_a_request_names_a_track(server, dubbed):
    reply = server.post(TRANSCRIPTIONS, dubbed, track="0").json()
    assert normalise(reply["text"]) == "thank you" and "warnings" not in reply
    assert "left out track 0" in server.post(TRANSCRIPTIONS, dubbed).json()["warnings"][0]


@pytest.mark.parametrize("route", [TRANSCRIPTIONS, RECORDINGS])
def test_a_wrong_track_is_refused_at_once(server, dubbed, route):
    assert refusal(server.post(route, dubbed, track="2")) == (400, "invalid_audio")
    assert refusal(server.post(route, dubbed, track="-1")) == (400, "invalid_value")


def test_a_job_is_submitted_with_a_track(server, dubbed, tmp_path, capfd):
    (path := tmp_path / "dubbed.mka").write_bytes(dubbed)
    assert main(["jobs", "submit", str(path), "--track=0", "--server", server.url, "--json"]) == 0
    id = json.loads(capfd.readouterr().out)["id"]
    assert server.wait(id)["warnings"] == []
    assert normalise(server.export(id, "txt").text) == "thank you"
    tracks = server.http.get(f"{RECORDINGS}/{id}/tracks").json()["data"]
    assert [(track["number"], track["is_read"]) for track in tracks] == [(0, True), (1, False)]


@pytest.mark.parametrize(
    ("fields", "warnings"),
    [({"language": "en"}, 1), ({"track": "1"}, 0)],
    ids=["language", "track"],
)
def test_the_parts_and_the_voices_of_a_long_job_come_from_one_track(server, fields, warnings):
    audio = hiss(362, 1e-4)
    for name, start in (("a", 10), ("b", 350)):
        audio[start * RATE :][: len(clip(name))] += clip(name)
    main_track = Sound(np.zeros(RATE), language="ger", disposition="default")
    data = mux([main_track, Sound(audio, language="eng")])
    job = server.wait(server.submit(data, speakers=True, **fields))
    assert (list(job["speakers"]), job["language"]) == (["SPEAKER_00", "SPEAKER_01"], "en")
    assert ["left out track 0 (ger)" in warning for warning in job["warnings"]] == [True] * warnings
    text = server.export(job["id"]).json()["text"]
    assert word_error(f"{text_of('a')} {text_of('b')}", text) < 0.1
