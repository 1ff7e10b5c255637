"""Today's server, on the library that a released one left behind."""

import json
import os
import shutil
import zipfile
from contextlib import contextmanager

import pytest

from compatibility.samples import cut_to
from helpers import STORED, clip_path, text_of, word_error
from server.service import RECORDINGS, Server

with zipfile.ZipFile(STORED / "library-1.zip") as archive:
    RELEASED = json.loads(archive.read("replies.json"))
IDS = {name: recording["id"] for name, recording in RELEASED["recordings"].items()}


@contextmanager
def serving(version, folder, key=None):
    shutil.unpack_archive(STORED / f"library-{version}.zip", folder)
    with pytest.MonkeyPatch.context() as patch:  # so that it reaches only what the tests start
        for name in ("HARKEN_API_KEY", "HARKEN_DATABASE", "HARKEN_SERVER"):
            patch.delenv(name, raising=False)
        patch.setenv("no_proxy", f"127.0.0.1,{os.environ.get('no_proxy', '')}")
        running = Server(folder, key=key)
    try:
        yield running.ready()
    finally:
        running.kill()
    assert "Traceback" not in running.log.read_text()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(1, tmp_path_factory.mktemp("library"), key="compatibility") as running:
        yield running


def test_a_finished_recording_is_whole(server):
    released = RELEASED["recordings"]["done é.ogg"]
    id = released["id"]
    assert cut_to(server.job(id), released) == released
    with zipfile.ZipFile(STORED / "library-1.zip") as archive:
        audio = archive.read(f"data/audio/{id}")
    assert server.http.get(f"{RECORDINGS}/{id}/audio").content == audio
    for format, text in RELEASED["exports"].items():
        if format == "json":
            assert cut_to(server.export(id).json(), json.loads(text)) == json.loads(text)
        else:
            assert server.export(id, format).text == text
    assert server.export(id, "txt").text.startswith("[Narrator]: The children")
    hits = RELEASED["search"]["river"]
    assert cut_to([hit for hit in server.search("river") if hit["recording"] == id], hits) == hits
    # That release missed this phrase, which crosses two segments.
    assert [hit["recording"] for hit in server.search("IMPORTANT proj")] == [id]


def test_a_finished_recording_can_be_played_and_found_by_its_speaker(server):
    id = IDS["done é.ogg"]
    assert server.playback(id)["media_type"] == "audio/mp4"
    found = server.http.get("/library/search", params={"q": "narrator"}).json()["recordings"]
    assert [recording["id"] for recording in found] == [id]


@pytest.mark.parametrize(
    ("name", "status", "clips"),
    [("queued.flac", "queued", ["thanks"]), ("half done.flac", "running", ["word", "thanks"])],
)
def test_an_unfinished_job_is_finished(server, name, status, clips):
    assert RELEASED["recordings"][name]["status"] == status
    job = server.wait(IDS[name])
    text = server.export(IDS[name]).json()["text"]
    assert word_error(" ".join(map(text_of, clips)), text) == 0
    assert bool(job["speakers"]) == (name == "queued.flac")  # as each was submitted
    assert IDS[name] in [hit["recording"] for hit in server.search("thank")]


def test_a_cancelled_job_can_be_retried(server):
    id = IDS["cancelled.flac"]
    assert server.job(id)["status"] == "cancelled"
    server.act(id, "retry").raise_for_status()
    server.wait(id)
    assert word_error(text_of("word"), server.export(id, "txt").text) == 0


@pytest.mark.parametrize("version", [2, 3])
def test_corrections_playback_and_voices_are_kept(tmp_path, version):
    with serving(version, tmp_path) as server:
        released = json.loads((tmp_path / "replies.json").read_bytes())
        id = released["recordings"]["done é.ogg"]["id"]
        text = server.export(id, "txt").text
        assert text == released["exports"]["txt"] and "[Jo]: Please bring yours." in text
        copy = server.http.get(f"{RECORDINGS}/{id}/playback").content
        assert copy == (server.data / "playback" / id).read_bytes()
        job = server.wait(server.submit(clip_path("a"), speakers=True))
        assert list(job["speakers"]) == ["Narrator"]
        for recording in released["recordings"].values():
            status = "cancelled" if recording["status"] == "cancelled" else "done"
            server.wait(recording["id"], status)
