"""The Realtime socket, through the official client."""

import base64
import json

import numpy as np
import pytest
from openai.types.beta.realtime import RealtimeServerEvent as BetaEvent
from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter
from websockets.sync.client import connect

from helpers import clip, clip_path, data_url, encode, load_samples, text_of, word_error
from service import PATIENCE, until

COMPLETED = "conversation.item.input_audio_transcription.completed"
DELTA = "conversation.item.input_audio_transcription.delta"
CURRENT, BETA = TypeAdapter(RealtimeServerEvent), TypeAdapter(BetaEvent)


def pcm(name):
    return (32767 * load_samples(clip_path(name), 24000).clip(-1, 1)).astype("<i2").tobytes()


def append(connection, data, size=4801):
    for start in range(0, len(data), size):
        audio = base64.b64encode(data[start : start + size]).decode()
        connection.input_audio_buffer.append(audio=audio)


def events_until(connection, last, dialect=CURRENT):
    """Each must be valid by the client's own types, and only the last may be an error."""
    events = []
    while not events or events[-1]["type"] != last:
        assert not events or events[-1]["type"] != "error", events[-1]
        events.append(json.loads(connection.recv_bytes()))
        if events[-1]["type"] != "harken.hypothesis":
            dialect.validate_python(events[-1], strict=True)
    return events


def check_item(events, name):
    transcript = events[-1]["transcript"]
    assert word_error(text_of(name), transcript) <= 0.15
    assert "".join(event["delta"] for event in events if event["type"] == DELTA) == transcript
    assert len({event["item_id"] for event in events if "item_id" in event}) == 1


def configure(connection, **input):
    connection.session.update(session={"type": "transcription", "audio": {"input": input}})


@pytest.fixture
def connection(server):
    with server.openai.realtime.connect(extra_query={"intent": "transcription"}) as opened:
        events_until(opened, "session.created")
        yield opened
    until(lambda: not server.metric("harken_active", kind="live streams"), "the stream to end")


def test_pauses_end_turns(connection):
    previous, offset = None, 0
    for name in ("a", "b"):
        audio = pcm(name) + bytes(2 * 24000 * 2)
        append(connection, audio[:120000])
        events = events_until(connection, "harken.hypothesis")
        assert events[-1]["text"]
        append(connection, audio[120000:])
        events += events_until(connection, COMPLETED)
        check_item(events, name)
        started, stopped, committed, added = (
            e for e in events[:-1] if e["type"] not in (DELTA, "harken.hypothesis")
        )
        assert started["audio_start_ms"] == pytest.approx(offset, abs=700)
        assert stopped["audio_end_ms"] == pytest.approx(offset + len(pcm(name)) / 48, abs=700)
        assert committed["previous_item_id"] == added["previous_item_id"] == previous
        previous, offset = committed["item_id"], offset + len(audio) / 48


def test_the_client_can_commit_and_clear(connection):
    configure(connection, turn_detection=None, transcription={"language": "en"})
    (updated,) = events_until(connection, "session.updated")
    assert updated["session"]["audio"]["input"]["turn_detection"] is None
    append(connection, pcm("numbers"))
    connection.input_audio_buffer.clear()
    events_until(connection, "input_audio_buffer.cleared")
    append(connection, pcm("thanks") + bytes(96000))
    connection.input_audio_buffer.commit()
    check_item(events_until(connection, COMPLETED), "thanks")
    append(connection, bytes(48000))
    connection.input_audio_buffer.commit()
    assert events_until(connection, COMPLETED)[-1]["transcript"] == ""


def test_the_beta_dialect_with_telephone_audio(server):
    with server.openai.beta.realtime.connect(model="gpt-4o-transcribe") as connection:
        connection.recv_bytes()
        connection.transcription_session.update(session={"input_audio_format": "g711_ulaw"})
        events_until(connection, "transcription_session.updated", BETA)
        samples = load_samples(clip_path("b"), 8000)
        append(connection, encode(np.clip(samples, -1, 1), "mulaw", "pcm_mulaw", rate=8000))
        connection.input_audio_buffer.commit()
        events = events_until(connection, COMPLETED, BETA)
    check_item(events, "b")
    assert events[-2]["type"] == "conversation.item.created"


def test_errors_leave_the_session_usable(connection):
    connection.input_audio_buffer.commit(event_id="mine")
    error = events_until(connection, "error")[-1]["error"]
    assert (error["code"], error["event_id"]) == ("input_audio_buffer_commit_empty", "mine")
    for input, cause in (
        ({"transcription": {"model": "base"}}, "choose among tiny"),
        ({"transcription": {"language": "klingon"}}, "klingon"),
        ({"format": {"type": "audio/mp3"}}, "format"),
    ):
        configure(connection, **input)
        assert cause in events_until(connection, "error")[-1]["error"]["message"]
    append(connection, pcm("thanks"))
    connection.input_audio_buffer.commit()
    check_item(events_until(connection, COMPLETED), "thanks")


def test_frames_that_are_not_events(server):
    bad_audio = json.dumps({"type": "input_audio_buffer.append", "audio": "é!"})
    with connect(f"ws://127.0.0.1:{server.port}/v1/realtime") as socket:
        socket.recv(PATIENCE)
        for frame in ("{", "[]", b"\0\1", '{"type": "response.create"}', bad_audio):
            socket.send(frame)
            assert json.loads(socket.recv(PATIENCE))["error"]["type"] == "invalid_request_error"


def test_segments_carry_speakers_across_turns(connection):
    known = {"known_speaker_names": ["John"], "known_speaker_references": [data_url(clip("b"))]}
    configure(connection, transcription={"model": "gpt-4o-transcribe-diarize", **known})
    assert "base64" not in json.dumps(events_until(connection, "session.updated"))
    for name, speaker in (("a", "A"), ("b", "John"), ("a", "A")):
        append(connection, pcm(name) + bytes(2 * 24000 * 2))
        events = events_until(connection, COMPLETED)
        segments = [event for event in events if event["type"].endswith(".segment")]
        assert "".join(segment["text"] for segment in segments).strip() == events[-1]["transcript"]
        assert max(segments, key=lambda segment: len(segment["text"]))["speaker"] == speaker


def test_speakers_keep_their_letters_across_a_clients_commits(connection):
    configure(connection, transcription={"speakers": True}, turn_detection=None)
    for name, speaker in (("a", "A"), ("b", "B"), ("a", "A")):
        append(connection, pcm(name))
        connection.input_audio_buffer.commit()
        segments = [e for e in events_until(connection, COMPLETED) if "speaker" in e]
        assert max(segments, key=lambda segment: len(segment["text"]))["speaker"] == speaker


def test_an_update_keeps_the_fields_that_it_does_not_name(connection):
    configure(connection, transcription={"model": "tiny", "language": "en"})
    events_until(connection, "session.updated")
    configure(connection, transcription={"prompt": "Hello."}, turn_detection={"type": "server_vad"})
    settings = events_until(connection, "session.updated")[-1]["session"]["audio"]["input"]
    assert settings["transcription"] == {"model": "tiny", "language": "en", "prompt": "Hello."}


@pytest.mark.parametrize("model", ["gpt-live-transcribe", "gpt-realtime-whisper"])
def test_models_without_turns_leave_the_commits_to_the_client(connection, model):
    configure(connection, transcription={"model": model})
    append(connection, pcm("a") + bytes(96000))
    events = events_until(connection, DELTA)
    connection.input_audio_buffer.commit()
    events += events_until(connection, COMPLETED)
    check_item(events, "a")
    assert not [event for event in events if "speech_" in event["type"]]
    assert events[-1]["languages"] == [{"code": "en"}]


def test_speech_is_announced_before_any_word_and_every_start_has_an_end(connection):
    # In one message, or a pass could take the silence and leave too little for another.
    append(connection, bytes(24000) + pcm("b")[:16000], size=40000)
    (started,) = events_until(connection, "input_audio_buffer.speech_started")
    assert 450 < started["audio_start_ms"] < 850
    append(connection, bytes(96000))
    types = [event["type"] for event in events_until(connection, COMPLETED)]
    assert types.count("input_audio_buffer.speech_stopped") == 1


def test_a_client_that_sends_900_seconds_at_once_loses_nothing(server):
    with server.openai.realtime.connect(model="tiny") as connection:
        configure(connection, turn_detection=None, format={"type": "audio/pcmu"})
        append(connection, b"\xff" * 900 * 8000, size=10**7)
        connection.input_audio_buffer.commit()
        assert events_until(connection, COMPLETED)[-1]["usage"]["seconds"] == 900


def test_include_adds_a_logprob_for_each_word(connection):
    include = ["item.input_audio_transcription.logprobs"]
    for given in (include, None):
        connection.session.update(session={"type": "transcription", "include": given})
        assert events_until(connection, "session.updated")[-1]["session"].get("include") == given
        append(connection, pcm("thanks"))
        connection.input_audio_buffer.commit()
        *events, completed = events_until(connection, COMPLETED)
        entries = [entry for event in events for entry in event.get("logprobs", ())]
        assert entries == completed.get("logprobs", [])
        assert "".join(e["token"] for e in entries) == (completed["transcript"] if given else "")
        assert all(-5 < entry["logprob"] < 0 for entry in entries)


def test_a_higher_threshold_passes_over_unclear_speech(connection):
    speech = np.frombuffer(pcm("thanks"), "<i2")
    noise = np.random.default_rng(0).normal(0, 4 * speech.std(), len(speech))
    heard = []
    for threshold in (0.1, 1):
        configure(connection, turn_detection={"type": "server_vad", "threshold": threshold})
        events_until(connection, "session.updated")
        append(connection, ((speech + noise) / 4).astype("<i2").tobytes())
        connection.input_audio_buffer.commit()
        heard.append(
            any("speech_started" in e["type"] for e in events_until(connection, COMPLETED))
        )
    assert heard == [True, False]
    configure(connection, turn_detection={"type": "server_vad", "threshold": 2})
    assert "threshold" in events_until(connection, "error")[-1]["error"]["message"]


def test_prefix_padding_moves_the_start_but_not_into_the_turn_before(connection):
    turns = {"type": "server_vad", "prefix_padding_ms": 3000}
    configure(connection, turn_detection=turns, transcription={"language": "en"})
    (updated,) = events_until(connection, "session.updated")
    assert updated["session"]["audio"]["input"]["turn_detection"]["prefix_padding_ms"] == 3000
    assert "hears only 500 ms" in updated["warnings"][0]
    times = []
    for seconds in (4, 0):
        append(connection, bytes(48000 * seconds) + pcm("thanks") + bytes(96000))
        events = events_until(connection, COMPLETED)
        times += [e[key] for e in events for key in ("audio_start_ms", "audio_end_ms") if key in e]
    assert 900 < times[0] < 1500 and times[1] == times[2]


def test_prefix_padding_does_not_reach_into_committed_audio(connection):
    turns = {"type": "server_vad", "prefix_padding_ms": 500}
    configure(connection, turn_detection=turns, transcription={"language": "en"})
    starts = []
    for _ in range(2):
        append(connection, pcm("thanks"))
        connection.input_audio_buffer.commit()
        events = events_until(connection, COMPLETED)
        starts += [event["audio_start_ms"] for event in events if "audio_start_ms" in event]
    assert starts == [0, round(len(pcm("thanks")) / 48)]


@pytest.mark.parametrize(("given", "used"), [(100, 200), (15000, 10000), (None, None)])
def test_any_silence_duration_is_accepted(connection, given, used):
    configure(connection, turn_detection={"type": "server_vad", "silence_duration_ms": given})
    (updated,) = events_until(connection, "session.updated")
    note = f"Harken uses silence_duration_ms={used}, its nearest to {given}"
    assert updated.get("warnings") == (used and [note])
