"""The Realtime socket's events, from a session in each dialect."""

import base64
import json

import numpy as np
from websockets.sync.client import connect

from compatibility.facts import json_fields
from helpers import clip, silence
from server.service import PATIENCE

_VOCABULARY = {
    "model": "tiny",
    "language": "en",
    "prompt": "Hello.",
    "keywords": ["Harken"],
}
_TURNS = {"type": "semantic_vad", "silence_duration_ms": 500}
_BETA_FORMATS = ("g711_ulaw", "g711_alaw")
_COMPLETED = "conversation.item.input_audio_transcription.completed"


def describe(server):
    def current(format="audio/pcm", transcription=_VOCABULARY, turns=_TURNS):
        format = {"type": format, "rate": 24000}
        settings = {"format": format, "transcription": transcription, "turn_detection": turns}
        return {"type": "transcription", "audio": {"input": settings}}

    def beta(format="pcm16", transcription=_VOCABULARY, turns=_TURNS):
        return {
            "input_audio_format": format,
            "input_audio_transcription": transcription,
            "turn_detection": turns,
        }

    for dialect, headers, kind, settings, formats in (
        ("current", {}, "session", current, ("audio/pcmu", "audio/pcma")),
        ("beta", {"OpenAI-Beta": "realtime=v1"}, "transcription_session", beta, _BETA_FORMATS),
    ):
        changes = {
            **{f"the format {name}": settings(format=name) for name in formats},
            "languages": settings(transcription={"languages": ["en", "de"]}),
            "no turn detection": settings(turns=None),
            "PCM with turn detection": settings(),
        }
        url = f"ws://127.0.0.1:{server.port}/v1/realtime?model=tiny"
        headers = {"Authorization": f"Bearer {server.key}", **headers}
        with connect(url, additional_headers=headers, proxy=None) as socket:
            facts = list(_session(socket, kind, changes))
        yield from (f"realtime {dialect}: {fact}" for fact in facts)


def _session(socket, kind, changes):
    events = []

    def send(type, **fields):
        socket.send(json.dumps({"type": type, "event_id": "mine", **fields}))

    def receive(*last):
        """Read up to one of these types or an error, and say whether it was one of these."""
        while True:
            events.append(json.loads(socket.recv(PATIENCE)))
            if not last or events[-1]["type"] in (*last, "error"):
                return events[-1]["type"] != "error"

    receive()
    for name, session in changes.items():
        send(f"{kind}.update", session=session)
        if receive():
            yield f"takes {kind}.update with {name}"
    send("input_audio_buffer.clear")
    if receive():
        yield "takes input_audio_buffer.clear"
    send("input_audio_buffer.commit")
    if not receive():
        yield f"refuses an empty commit with {events[-1]['error']['code']}"
    send("input_audio_buffer.append", audio=_speech())
    send("input_audio_buffer.commit")
    if receive(_COMPLETED):
        yield "takes input_audio_buffer.append"
        yield "takes input_audio_buffer.commit"
    for event in events:
        yield from (f"sends {event['type']} {field}" for field in json_fields(event))


def _speech():
    samples = np.concatenate([clip("thanks"), silence(1)])
    at_24_khz = np.interp(np.arange(0, len(samples), 2 / 3), np.arange(len(samples)), samples)
    return base64.b64encode((at_24_khz * 32767).astype("<i2").tobytes()).decode()
