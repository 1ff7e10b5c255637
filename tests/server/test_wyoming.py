"""`harken serve --wyoming`, through the `wyoming` package's own reader, writer and client."""

import asyncio
import io
import json
import re
import socket
import struct
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from helpers import (
    RATE,
    clip,
    clip_path,
    load_samples,
    longest_in,
    normalise,
    silence,
    text_of,
    word_error,
)
from service import PATIENCE, Server, until

pytest.importorskip("wyoming")
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.event import Event, read_event, write_event
from wyoming.info import Describe, Info
from wyoming.ping import Ping, Pong

from harken.server.models import Models
from harken.server.wyoming.events import Format, Request
from harken.server.wyoming.service import Service

LONGEST = 100  # seconds of audio


def address_of(server):
    host, port = re.search(r"tcp://(\S+):(\d+)", server.log.read_text()).groups()
    return host, int(port)


def pcm(samples, width=2):
    whole = (np.clip(samples, -1, 0.999).astype(float) * 2**31).astype("<i4")
    top = whole.reshape(-1, 1).view(np.uint8)[:, 4 - width :]
    return (top ^ 128 if width == 1 else top).tobytes()


class Client:
    def __init__(self, server):
        self.socket = socket.create_connection(address_of(server), PATIENCE)
        self._file = self.socket.makefile("rwb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._file.close()
        self.socket.close()

    def send(self, *events):
        for event in events:
            write_event(event if isinstance(event, Event) else event.event(), self._file)

    def receive(self):
        return read_event(self._file)

    def speak(self, audio, rate=RATE, width=2, channels=1, size=2047):
        """The default size splits samples between chunks."""
        for start in range(0, len(audio), size):
            self.send(AudioChunk(rate, width, channels, audio[start : start + size]))

    def answer(self):
        self.send(AudioStop())
        event = self.receive()
        assert Transcript.is_type(event.type), event
        return Transcript.from_event(event)

    def ask(self, samples, **request):
        self.send(Event("transcribe", request))
        self.speak(pcm(samples))
        return self.answer()

    def refusal(self):
        """The error's code and text. The connection must end, or Home Assistant would wait."""
        event = self.receive()
        assert event.type == "error"
        assert self.receive() is None
        return event.data["code"], event.data["text"]


def wait_for_streams(server, count):
    until(lambda: server.metric("harken_active", kind="live streams") == count, f"{count} streams")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    (names := folder / "names.txt").write_text("city costs\n\nKüche\n", encoding="utf-8")
    flags = ["--wyoming-hotwords", "porch light,Summer", "--wyoming-hotwords-file", names]
    flags += ["--wyoming", 0, "--max-streams", 2, "--max-duration", LONGEST]
    with Server(folder, *flags) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


def test_the_packages_client_is_told_the_models_and_gets_its_text(home):
    async def talk():
        async with AsyncTcpClient(*address_of(home)) as client:
            await client.write_event(Describe().event())
            info = Info.from_event(await client.read_event())
            await client.write_event(Transcribe(language="en").event())
            await client.write_event(AudioStart(RATE, 2, 1).event())
            await client.write_event(AudioChunk(RATE, 2, 1, pcm(clip("thanks"))).event())
            await client.write_event(AudioStop().event())
            return info, Transcript.from_event(await client.read_event())

    info, transcript = asyncio.run(talk())
    ((model,),) = (program.models for program in info.asr)
    assert info.asr[0].installed and model.installed and model.name == "tiny"
    assert {"en", "de", "ja", "zh", "zh-CN", "zh-TW", "zh-HK"} < set(model.languages)
    assert (transcript.text, transcript.language) == (text_of("thanks"), "en")


@pytest.mark.parametrize(
    ("rate", "width", "channels"), [(8000, 2, 1), (22050, 1, 1), (44100, 3, 2), (48000, 4, 6)]
)
def test_any_format(home, rate, width, channels):
    samples = load_samples(clip_path("numbers"), rate)
    frames = np.zeros((len(samples), channels))
    frames[:, -1] = samples
    with Client(home) as client:
        client.speak(pcm(frames, width), rate, width, channels, size=20011)
        assert "ticket to the city" in normalise(client.answer().text)


def test_a_connection_takes_one_command_after_another(home):
    with Client(home) as client:
        assert client.ask(clip("thanks"), name="tiny", language="de-AT").language == "de"
        client.speak(pcm(clip("numbers")))
        assert client.answer().language == "en"
        client.speak(pcm(clip("numbers")))
        client.send(AudioStart(RATE, 2, 1), Event("from-a-later-version"), Ping("there?"))
        assert Pong.from_event(client.receive()).text == "there?"
        assert client.answer().text == ""
        assert client.ask(silence(1)).text == ""


def test_a_chinese_region_chooses_the_script(home, speech):
    samples = longest_in(speech, "zh")[: 5 * RATE]
    with Client(home) as client:
        simple, *traditional = (
            client.ask(samples, language=locale).text for locale in ("zh-CN", "zh-TW", "zh-HK")
        )
    assert simple.encode("gb2312") and simple not in traditional


def test_hotwords_come_from_the_flags_and_from_the_client(home):
    with Client(home) as client:
        assert "before Summer" in client.ask(clip("b"), language="en").text
        for field in ("transcript_names", "transcript_terms"):
            assert "CityCraft" in client.ask(clip("numbers"), **{field: ["CityCraft"]}).text
        assert "city cost" in normalise(client.ask(clip("numbers")).text)


def test_audio_that_comes_faster_than_it_is_spoken_is_all_transcribed(home):
    samples = np.concatenate([clip("numbers"), silence(85), clip("thanks")])
    with Client(home) as client:
        client.speak(pcm(samples), size=4 << 20)
        assert re.search("ticket to the city.*thank you$", normalise(client.answer().text))


def line(**header):
    return json.dumps(header).encode() + b"\n"


def chunk(size=2, **changes):
    data = {"rate": RATE, "width": 2, "channels": 1} | changes
    return line(type="audio-chunk", data=data, payload_length=size) + bytes(size)


NONSENSE = [
    (b"POST / HTTP/1.1\r\n\r\n", "invalid_event"),
    (b"\xff\xfe\x00\n", "invalid_event"),
    (b"[1]\n", "invalid_event"),
    (b"[" * 50_000 + b"\n", "invalid_event"),
    (line(), "invalid_event"),
    (line(type=3), "invalid_event"),
    (line(type="ping", data=[]), "invalid_event"),
    (line(type="ping", payload_length=1.5), "invalid_event"),
    (line(type="ping", data_length=2) + b"{{", "invalid_event"),
    (b"x" * 100_000, "too_large"),
    (line(type="ping", data_length=10**9), "too_large"),
    (line(type="audio-chunk", payload_length=(4 << 20) + 1), "too_large"),
    (line(type="audio-chunk"), "invalid_value"),
    (chunk(rate=0), "invalid_value"),
    (chunk(width=5), "invalid_value"),
    (chunk(channels=10**6), "invalid_value"),
    (chunk() + chunk(rate=8000), "invalid_value"),
    (line(type="transcribe", data={"language": 7}), "invalid_value"),
    (line(type="transcribe", data={"language": "Klingon"}) + chunk(), "invalid_value"),
    (line(type="transcribe", data={"transcript_names": ["\ud800"]}) + chunk(), "invalid_value"),
    (line(type="transcribe", data={"name": "../base"}) + chunk(), "model_not_found"),
    (chunk(8000 * LONGEST + 1, rate=8000, width=1), "audio_too_long"),
    (line(type="ping", data={"text": "\ud800"}), "invalid_value"),
]


def test_clients_that_send_nonsense_or_hang_up_harm_no_other(home):
    audio = pcm(clip("numbers"))
    with Client(home) as good:
        good.speak(audio[:40000])
        for sent, code in NONSENSE:
            with Client(home) as bad:
                bad.socket.sendall(sent)
                assert bad.refusal()[0] == code, sent[:80]
        for last, resets in (
            (b"", False),
            (chunk(100)[:-50], True),
            (line(type="audio-stop"), True),
        ):
            with Client(home) as gone:
                gone.speak(audio)
                wait_for_streams(home, 2)
                gone.socket.sendall(last)
                linger = struct.pack("ii", resets, 0)
                gone.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
            wait_for_streams(home, 1)
        good.speak(audio[40000:])
        assert "ticket to the city" in normalise(good.answer().text)
    wait_for_streams(home, 0)


def test_commands_and_realtime_sessions_share_the_limit_on_streams(home):
    url = f"ws://127.0.0.1:{home.port}/v1/realtime"
    with connect(url), Client(home) as first, Client(home) as second:
        first.speak(pcm(clip("thanks")))
        wait_for_streams(home, 2)
        with pytest.raises(InvalidStatus, match="429"):
            connect(url).close()
        second.send(Describe())
        assert Info.is_type(second.receive().type)
        second.speak(pcm(clip("thanks")))
        assert second.refusal()[0] == "server_busy"
        assert word_error(text_of("thanks"), first.answer().text) == 0
    wait_for_streams(home, 0)


def test_connections_are_limited(home):
    with ExitStack() as stack:
        for _ in range(200):
            client = stack.enter_context(Client(home))
            client.send(Ping())
            if (event := client.receive()).type == "error":
                break
    assert event.data["code"] == "server_busy"

    def is_answered():
        with Client(home) as client:
            client.send(Ping())
            return Pong.is_type(client.receive().type)

    until(is_answered, "the connections to end")


def test_stalled_clients_are_dropped_and_the_server_stops_cleanly(start):
    server = start("serve", "--wyoming", 0, "--idle-timeout", 1, "--host", "localhost")
    assert address_of(server)[0] == "127.0.0.1"
    with Client(server) as mute, Client(server) as halfway, Client(server) as chatty:
        halfway.socket.sendall(chunk() + chunk(100)[:-50])
        chatty.speak(pcm(silence(0.1)))

        def ping_is_refused():
            chatty.send(Ping())
            return chatty.receive().data.get("code") == "session_expired"

        until(ping_is_refused, "a stream with no audio to end", patience=20)
        assert mute.refusal()[0] == halfway.refusal()[0] == "session_expired"
    wait_for_streams(server, 0)
    with Client(server) as speaking:
        speaking.speak(pcm(clip("a")))
        speaking.send(Ping())
        speaking.receive()
        server.stop()
    assert "Traceback" not in server.log.read_text()


def test_the_language_chooses_among_the_models():
    opened = []

    def model(name, *languages):
        def stream(**_):
            opened.append(name)
            return io.BytesIO()

        info = SimpleNamespace(languages=languages)
        return SimpleNamespace(info=info, stream=stream, check_options=lambda **_: [])

    models = Models([])
    models.loaded = {"english": model("english", "en"), "many": model("many", "de", "en")}
    service, format = Service(models, ()), Format(rate=RATE, width=2, channels=1)
    assert [model.languages for model in service.info.asr[0].models] == [["en"], ["de", "en"]]
    for request, expected in (
        (Request(), "english"),
        (Request(language="en"), "english"),
        (Request(language="de-CH"), "many"),
        (Request(language="en", name="many"), "many"),
    ):
        service.open_stream(request, format)
        assert opened[-1] == expected


def failure(tmp_path, *flags, prelude="pass"):
    """The message of a server that must stop before it looks for its model, which is missing."""
    program = f"import sys; {prelude}; from harken.cli import main; sys.exit(main())"
    flags = ("--port=0", f"--data-dir={tmp_path}", f"--model={tmp_path / 'missing'}", *flags)
    command = [sys.executable, "-c", program, "serve", *flags]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode != 0 and "Traceback" not in result.stderr
    return result.stderr


def test_only_its_own_flag_moves_it_and_a_taken_port_is_an_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        said = failure(tmp_path, f"--wyoming={port}", "--host=localhost")
        assert f"cannot listen on 127.0.0.1, port {port}" in said
        said = failure(tmp_path, f"--wyoming={port}", "--wyoming-host=localhost")
        assert f"cannot listen on localhost, port {port}" in said


def test_a_missing_extra_or_port_is_an_error(tmp_path):
    hidden = "sys.modules['wyoming'] = None"
    assert "harken[wyoming]" in failure(tmp_path, "--wyoming=0", prelude=hidden)
    assert "needs --wyoming PORT" in failure(tmp_path, "--wyoming-hotwords=porch light")
