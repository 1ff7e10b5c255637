"""The server among what it is deployed with: a connection pool, S3, and a proxy with TLS."""

import base64
import json
import socket
import time
from contextlib import ExitStack

import httpx2
import numpy as np
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect as open_socket

from harken.server.library.database import connect, read
from harken.server.queue.jobs import TRANSCRIBE
from helpers import RATE, clip, clip_path, encode, load_samples, normalise, text_of, word_error
from real_parts import nginx, pgbouncer
from service import PATIENCE, RECORDINGS, Process, Server, refusal, until
from test_realtime import pcm

pytestmark = pytest.mark.slow

KEY = "a-key-for-the-test"


def use_the_library(server):
    """A job, a search, a correction, playback and a remembered voice. It leaves nothing behind."""
    upload = encode(np.concatenate([clip("a"), clip("b")]), "mp3", "libmp3lame")
    id = server.submit(upload, "talk.mp3", language="en", speakers=True)
    recording = f"{RECORDINGS}/{id}"
    server.wait(id)
    assert word_error(f"{text_of('a')} {text_of('b')}", server.export(id).json()["text"]) < 0.15
    word = max(normalise(text_of("a")).split()[:5], key=len)
    assert {hit["recording"] for hit in server.search(word)} == {id}
    assert server.http.get(f"{recording}/audio").content == upload

    assert server.playback(id)["status"] == "ready"
    whole = server.http.get(f"{recording}/playback").raise_for_status().content
    assert whole != upload  # MP3 is played from a copy
    piece = server.http.get(f"{recording}/playback", headers={"Range": "bytes=-1000"})
    assert (piece.status_code, piece.content) == (206, whole[-1000:])

    first = server.http.get(f"{recording}/passages").json()["passages"]["0"][0]
    edited = {"text": f"{first['text']} Zebra.", "speaker": first["speaker"]}
    edits = {"revision": 0, "passages": {"0": [edited]}}
    server.http.patch(f"{recording}/passages", json=edits).raise_for_status()
    assert [hit["recording"] for hit in server.search("zebra")] == [id]
    edited["text"] = "Another."
    stale = server.http.patch(f"{recording}/passages", json=edits)
    assert refusal(stale) == (409, "edit_conflict")

    server.http.patch(recording, json={"speakers": {first["speaker"]: "Ada"}}).raise_for_status()
    voice = {"recording": id, "speaker": first["speaker"]}
    server.http.post("/library/voices", json=voice).raise_for_status()
    later = server.submit(clip_path("a"), language="en", speakers=True)
    assert list(server.wait(later)["speakers"].values()) == ["Ada"]

    for each in (id, later):
        server.http.delete(f"{RECORDINGS}/{each}").raise_for_status()
    assert server.search(word) == []


def test_the_library_behind_pgbouncer(database_url, tmp_path):
    with pgbouncer(database_url) as pooled, ExitStack() as running:
        shared = ("--database", pooled, "--storage", tmp_path / "shared")
        # All at once, so that each finds the database empty.
        processes = [Server(tmp_path / "server", "--no-worker", *shared)]
        processes += [Process(tmp_path / name, "worker", *shared) for name in ("first", "second")]
        for process in processes:
            running.callback(process.kill)
        for process in processes:
            process.ready()
        use_the_library(processes[0])
        # A lock that stayed with a session would hold up the next upgrade.
        engine = connect(pooled)
        held = """SELECT pid, objid FROM pg_locks JOIN pg_stat_activity USING (pid)
            WHERE locktype = 'advisory' AND state = 'idle' AND datname = current_database()"""
        until(lambda: not read(engine, held), "the sessions to hold no locks", 5)
        engine.dispose()
        for process in processes:
            assert process.log.read_text().count("\n") == 1, process.log.read_text()


def test_a_urls_own_options_reach_postgresql(database_url):
    engine = connect(f"{database_url}?options=-c%20statement_timeout%3D7s")
    assert read(engine, "SHOW statement_timeout") == [("7s",)]
    assert read(engine, "SHOW idle_in_transaction_session_timeout") == [("1min",)]
    engine.dispose()


def test_the_library_in_s3(start, database_url, bucket):
    shared = ("--database", database_url, "--storage", "s3://library/harken")
    server = start("serve", "--no-worker", *shared)
    workers = [start("worker", *shared) for _ in range(2)]
    use_the_library(server)
    assert bucket.find("library") == []

    # Three parts. In stereo at 32 kHz it is 92 MB, which S3 also takes in parts.
    samples = np.zeros(720 * 2 * RATE, np.float32)
    speech = load_samples(clip_path("long"), 2 * RATE)
    for second in (10, 340, 620):
        samples[second * 2 * RATE :][: len(speech)] = speech
    audio = encode(np.stack([samples, samples]), rate=2 * RATE)
    id = server.submit(audio, language="en")
    engine = connect(database_url)
    busy = """SELECT DISTINCT executor_id FROM dbos.workflow_status
        WHERE status = 'PENDING' AND name = :name"""
    until(lambda: len(read(engine, busy, name=TRANSCRIBE)) == 2, "both workers to hold a part", 60)
    engine.dispose()
    server.wait(id)
    assert normalise(server.export(id, "txt").text).count("apple trees") == 3

    for first, last in ((5, 99), (len(audio) // 2, len(audio) * 2 // 3), (len(audio) - 9, 10**9)):
        wanted = {"Range": f"bytes={first}-{last}"}
        piece = server.http.get(f"{RECORDINGS}/{id}/audio", headers=wanted)
        assert piece.status_code == 206 and piece.content == audio[first : last + 1]
    server.http.delete(f"{RECORDINGS}/{id}").raise_for_status()
    assert bucket.find("library") == []
    assert not bucket.list_multipart_uploads("library")
    for process in (server, *workers):
        assert "Traceback" not in process.log.read_text()


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    """nginx's port and a TLS context for it, before a server that has a key."""
    with (
        Server(tmp_path_factory.mktemp("server"), "--max-upload", "20", key=KEY) as server,
        nginx(tmp_path_factory.mktemp("nginx"), server.port) as reached,
    ):
        yield reached


@pytest.fixture
def browser(proxy):
    """A client that has signed in, and then has only the cookie and its page's origin."""
    port, trust = proxy
    url = f"https://127.0.0.1:{port}"
    with httpx2.Client(
        base_url=url, headers={"Origin": url}, verify=trust, timeout=PATIENCE
    ) as http:
        assert refusal(http.get(RECORDINGS)) == (401, "invalid_api_key")
        http.post("/library/session", headers={"Authorization": f"Bearer {KEY}"}).raise_for_status()
        yield http


def test_signing_in_and_uploading_behind_nginx(browser):
    (cookie,) = browser.cookies.jar
    assert cookie.secure
    foreign = browser.get(RECORDINGS, headers={"Origin": "https://127.0.0.1"})
    assert refusal(foreign) == (403, "wrong_origin")

    audio = encode(np.concatenate([clip("a"), np.zeros(60 * RATE)]))
    assert len(audio) > 1 << 20  # nginx's own limit
    job = browser.post(RECORDINGS, files={"file": ("a.wav", audio)}).raise_for_status().json()
    recording = f"{RECORDINGS}/{job['id']}"
    until(lambda: browser.get(recording).json()["status"] == "done", "the job")
    assert word_error(text_of("a"), browser.get(f"{recording}/transcript").json()["text"]) == 0
    assert (
        browser.get(f"{recording}/audio", headers={"Range": "bytes=5-99"}).content == audio[5:100]
    )


def test_too_large_an_upload_is_refused_before_it_is_sent_to_nginx(proxy):
    port, trust = proxy
    with (
        socket.create_connection(("127.0.0.1", port), timeout=10) as plain,
        trust.wrap_socket(plain, server_hostname="127.0.0.1") as client,
    ):
        headers = (
            f"Host: 127.0.0.1:{port}\r\nAuthorization: Bearer {KEY}\r\nContent-Length: {10**8}"
        )
        client.sendall(f"POST {RECORDINGS} HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        reply = client.recv(4096)
    assert reply.startswith(b"HTTP/1.1 413") and b"application/json" in reply


def test_events_pass_nginx_as_they_come(browser):
    # Little text, far apart, which a buffer would hold until the end.
    audio = np.concatenate([clip("a"), *[np.zeros(31 * RATE), clip("a")] * 8])
    form = {"data": {"stream": "true", "language": "en"}, "files": {"file": encode(audio)}}
    with browser.stream("POST", "/v1/audio/transcriptions", **form) as response:
        times = [time.monotonic() for line in response.iter_lines() if "text.delta" in line]
    assert times[-1] - times[0] > 0.1


def test_the_realtime_socket_behind_nginx(browser, proxy):
    port, trust = proxy
    url, (cookie,) = f"wss://127.0.0.1:{port}/v1/realtime", browser.cookies.jar
    as_the_page = {"ssl": trust, "origin": browser.headers["Origin"], "proxy": None}
    with pytest.raises(InvalidStatus, match="401"):
        open_socket(url, **as_the_page)
    signed_in = {"Cookie": f"{cookie.name}={cookie.value}"}
    with open_socket(url, additional_headers=signed_in, **as_the_page) as live:
        audio = base64.b64encode(pcm("a") + bytes(96000)).decode()
        live.send(json.dumps({"type": "input_audio_buffer.append", "audio": audio}))
        while "transcript" not in (event := json.loads(live.recv(PATIENCE))):
            assert event["type"] != "error", event
    assert word_error(text_of("a"), event["transcript"]) <= 0.15
