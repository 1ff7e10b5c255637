"""Keys, other sites, limits and awkward uploads."""

import http.client
import json
import select
import socket
import sys
import time
from urllib.parse import unquote

import httpx2
import numpy as np
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from harken import HarkenError
from harken.cli import main
from harken.server.app import bind
from helpers import clip, clip_path, encode, silence
from service import RECORDINGS, TRANSCRIPTIONS, Server, refusal, until

KEY = "a-test-key"
UPLOADS = pytest.mark.parametrize("route", [TRANSCRIPTIONS, RECORDINGS])


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = ("--max-upload=1", "--max-duration=60", "--max-queue=1", "--max-streams=1")
    with Server(tmp_path_factory.mktemp("strict"), *limits, "--max-requests=1", key=KEY) as running:
        yield running


def open_socket(server, **options):
    return connect(f"ws://127.0.0.1:{server.port}/v1/realtime", **options)


def socket_status(server, **options):
    with pytest.raises(InvalidStatus) as caught, open_socket(server, **options):
        pass
    return caught.value.response.status_code


def test_another_address_needs_a_key(capfd, monkeypatch):
    monkeypatch.setenv("HARKEN_API_KEY", "")
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it would listen"))
    assert main(["serve", "--host", "0.0.0.0"]) == 2
    assert "needs an API key" in capfd.readouterr().err


@pytest.mark.parametrize("command", [["serve"], ["worker"], ["jobs", "list"]])
def test_a_missing_extra_names_the_remedy(command, capfd, monkeypatch):
    monkeypatch.setitem(sys.modules, "dbos", None)
    assert main(command) == 1
    assert "pip install 'harken[server]'" in capfd.readouterr().err


def test_a_taken_port_or_data_folder_is_named(server, start):
    with pytest.raises(HarkenError, match=f"cannot listen on 127.0.0.1, port {server.port}"):
        bind("127.0.0.1", server.port, None)
    with pytest.raises(AssertionError, match="another server is using"):
        start("serve", folder=server.data.parent)


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
def test_all_data_needs_the_key(strict, headers):
    with httpx2.Client(base_url=strict.url, headers=headers) as stranger:
        for path in ("/v1/models", "/metrics", "/trace", RECORDINGS, f"{RECORDINGS}/00/audio"):
            assert refusal(stranger.get(path)) == (401, "invalid_api_key")
        for path in (TRANSCRIPTIONS, RECORDINGS, "/library/session"):
            assert refusal(stranger.post(path)) == (401, "invalid_api_key")
        assert stranger.get("/health").is_success
    assert socket_status(strict, additional_headers=headers) == 401


def test_signing_out_ends_that_session_for_good(start):
    server = start("serve", key=KEY)

    def sign_in():
        reply = httpx2.post(f"{server.url}/library/session", headers=server.http.headers)
        return {"Cookie": reply.headers["set-cookie"].partition(";")[0]}

    def status(cookie):
        return httpx2.get(f"{server.url}{RECORDINGS}", headers=cookie).status_code

    ended, other = sign_in(), sign_in()
    assert "set-cookie" not in httpx2.post(f"{server.url}/library/session", headers=ended).headers
    httpx2.delete(f"{server.url}/library/session", headers=ended).raise_for_status()
    assert (status(ended), status(other)) == (401, 200)
    server.restart()
    assert (status(ended), status(other)) == (401, 200)


def test_another_sites_page_is_refused(server):
    for origin in ("http://example.test", "http://127.0.0.1:1", "null"):
        response = server.post(RECORDINGS, clip_path("word"), headers={"Origin": origin})
        assert refusal(response) == (403, "wrong_origin")
        assert socket_status(server, origin=origin) == 403
    embedded = server.http.get(RECORDINGS, headers={"Sec-Fetch-Site": "cross-site"})
    assert refusal(embedded) == (403, "wrong_origin")
    rebound = server.http.get(RECORDINGS, headers={"Host": f"example.test:{server.port}"})
    assert refusal(rebound) == (403, "wrong_host")
    assert "frame-ancestors 'none'" in server.http.get("/").headers["content-security-policy"]


@UPLOADS
def test_a_playlist_reads_nothing_else(server, tmp_path, route):
    other = tmp_path / "other.mp3"
    other.write_bytes(encode(clip("a"), "mp3", "mp3"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        for target in (other, f"http://127.0.0.1:{listener.getsockname()[1]}/other.mp3"):
            hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{target}\n#EXT-X-ENDLIST\n"
            concat = f"ffconcat version 1.0\nfile '{target}'\n"
            for name, text in (("list.m3u8", hls), ("list.ffconcat", concat)):
                assert refusal(server.post(route, text.encode(), name)) == (400, "invalid_audio")
        assert not select.select([listener], [], [], 0)[0]


def test_a_files_name_stays_text(server):
    name = "../../<b>音声'; --.html"
    id = server.submit(clip_path("word"), name)
    assert server.wait(id)["name"] == name
    assert (server.data / "audio" / id).is_file()
    header = server.export(id, "srt").headers["content-disposition"]
    assert unquote(header.partition("''")[2]) == name.replace(".html", ".srt")
    assert not set("<>/") & set(header)
    assert "html" not in server.http.get(f"{RECORDINGS}/{id}/audio").headers["content-type"]


@UPLOADS
def test_size_is_limited_before_and_while_it_arrives(strict, route):
    connection = http.client.HTTPConnection("127.0.0.1", strict.port)
    headers = {"Authorization": f"Bearer {KEY}", "Content-Length": str(10**10)}
    connection.request("POST", route, headers=headers)
    assert connection.getresponse().status == 413
    connection.close()
    form = httpx2.Request("POST", strict.url, files={"file": encode(silence(50))})
    headers = {"Content-Type": form.headers["content-type"]}
    unmeasured = strict.http.post(route, content=iter([form.read()]), headers=headers)
    assert refusal(unmeasured) == (413, "too_large")


def test_duration_is_limited_whatever_the_file_declares(strict):
    declared = encode(silence(70), "flac", "flac")
    # The low bytes of STREAMINFO's count of samples: none, or one second's.
    for count in (0, 16000):
        flac = declared[:22] + count.to_bytes(4, "big") + declared[26:]
        assert refusal(strict.post(TRANSCRIPTIONS, flac)) == (400, "audio_too_long")
        job = strict.wait(strict.submit(flac), "failed")
        assert "limit of 60 s" in job["error"]
        assert job["is_worth_retrying"]  # once the limit has been raised
    for route in (TRANSCRIPTIONS, RECORDINGS):
        assert refusal(strict.post(route, declared)) == (400, "audio_too_long")


def test_the_queue_the_requests_and_the_streams_are_limited(strict):
    speech = encode(clip("long")[: 59 * 16000], "mp3", "mp3")
    id = strict.submit(speech)
    assert refusal(strict.post(RECORDINGS, clip_path("word"))) == (429, "queue_full")
    strict.wait(id)

    connection = strict.begin_request(speech, stream="true")
    until(lambda: strict.metric("harken_active", kind="short requests"), "the first request")
    assert refusal(strict.post(TRANSCRIPTIONS, clip_path("word"))) == (429, "server_busy")
    connection.close()

    keyed = {"additional_headers": {"Authorization": f"Bearer {KEY}"}}
    with open_socket(strict, **keyed):
        assert socket_status(strict, **keyed) == 429


def test_a_request_is_short_only_if_it_proves_to_be(server):
    declared = encode(np.resize(clip("long"), 300 * 16000) / 100, "flac", "flac")
    for count in (0, 16000):
        flac = declared[:22] + count.to_bytes(4, "big") + declared[26:]
        connection = server.begin_request(flac)
        until(lambda: server.metric("harken_active", kind="long requests"), "a long request", 30)
        assert not server.metric("harken_active", kind="short requests")
        connection.close()
        until(lambda: not server.metric("harken_active", kind="long requests"), "it to stop")


def test_a_browsers_socket_sends_the_key_as_a_subprotocol(strict):
    until(lambda: not strict.metric("harken_active", kind="live streams"), "a free slot")
    assert socket_status(strict, subprotocols=["realtime", "openai-insecure-api-key.wrong"]) == 401
    with open_socket(strict, subprotocols=["realtime", f"openai-insecure-api-key.{KEY}"]) as opened:
        assert opened.subprotocol == "realtime"


def test_clients_that_send_nothing_are_timed_out(start):
    server = start("serve", "--idle-timeout=1", "--max-streams=1")
    head = f"POST {TRANSCRIPTIONS} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
    body = "Content-Length: 999\r\nContent-Type: multipart/form-data; boundary=x\r\n\r\n--x\r\n"
    stalled = {
        sent: socket.create_connection(("127.0.0.1", server.port), 60)
        for sent in ("", head, head + body)
    }
    for sent, connection in stalled.items():
        connection.sendall(sent.encode())
    with open_socket(server) as idle:
        *_, last = map(json.loads, idle)
    assert last["error"]["code"] == "session_expired"
    replies = [connection.makefile("rb").read()[9:12] for connection in stalled.values()]
    assert replies == [b"", b"", b"408"]

    until(lambda: not server.metric("harken_active", kind="live streams"), "a free slot")
    with open_socket(server) as busy:
        for _ in range(12):
            busy.send(json.dumps({"type": "input_audio_buffer.append", "audio": "AAAA" * 800}))
            time.sleep(0.2)
        busy.send(json.dumps({"type": "input_audio_buffer.clear"}))
        assert [json.loads(busy.recv())["type"] for _ in range(2)][
            1
        ] == "input_audio_buffer.cleared"
