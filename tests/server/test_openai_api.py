"""The official client against a running server."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import openai
import pytest
import srt
import webvtt
from openai.types import audio as types
from pydantic import TypeAdapter

from harken import DroppedRange, Transcript
from harken.server.api.replies import Writer
from harken.server.api.speakers import SpeakerLetters
from helpers import clip, clip_path, data_url, encode, recorded, silence, text_of, word_error
from service import TRANSCRIPTIONS, refusal, until


def create(server, file=None, **fields):
    raw = server.openai.audio.transcriptions.with_raw_response
    return raw.create(**{"file": file or clip_path("a"), "model": "whisper-1", **fields})


def strictly(kind, response):
    return kind.model_validate_json(response.text, strict=True)


def test_json_and_text_give_what_the_python_api_does(server, tiny):
    expected = tiny.transcribe(clip_path("a")).text.strip()
    reply = strictly(types.Transcription, create(server))
    assert reply.text == expected
    assert reply.usage.seconds == pytest.approx(len(clip("a")) / 16000, abs=1)
    assert create(server, response_format="text").parse() == expected + "\n"


def test_subtitles_parse(server):
    cues = srt.parse(create(server, response_format="srt").parse())
    assert word_error(text_of("a"), " ".join(cue.content for cue in cues)) < 0.1
    captions = webvtt.from_buffer(io.StringIO(create(server, response_format="vtt").parse()))
    assert word_error(text_of("a"), " ".join(caption.text for caption in captions)) < 0.1


@pytest.mark.parametrize("granularities", [[], ["word"], ["segment"], ["word", "segment"]])
def test_verbose_json_with_any_granularities(server, granularities):
    fields = {"response_format": "verbose_json", "timestamp_granularities": granularities}
    reply = strictly(types.TranscriptionVerbose, create(server, language="en-US", **fields))
    assert reply.language == "english"
    assert "".join(segment.text for segment in reply.segments).strip() == reply.text
    words = [word.word for word in reply.words or ()]
    assert words == (reply.text.split() if "word" in granularities else [])


def test_speakers_are_lettered_in_a_reply_and_in_a_stream(server, conversation):
    fields = {"response_format": "diarized_json", "chunking_strategy": "auto"}
    reply = strictly(types.TranscriptionDiarized, create(server, conversation, **fields))
    speakers = [segment.speaker for segment in reply.segments]
    assert speakers[0] == speakers[-1] == "A" and set(speakers) == {"A", "B"}
    events = create(server, conversation, stream=True, **fields).parse()
    streamed = [event.to_dict() for event in events if event.type == "transcript.text.segment"]
    assert streamed == [segment.to_dict() for segment in reply.segments]


def test_known_speakers_are_named_and_others_lettered(server, conversation):
    fields = {"response_format": "diarized_json", "known_speaker_names": ["A"]}
    reply = create(server, conversation, known_speaker_references=[data_url(clip("b"))], **fields)
    assert [speaker for speaker, _ in groupby(s.speaker for s in reply.parse().segments)] == list(
        "BAB"
    )
    for references, message in [
        ([], "one sample for each name"),
        (["https://example.com/a.wav"], "data URLs"),
        ([data_url(silence(3))], "holds no speech"),
    ]:
        with pytest.raises(openai.BadRequestError, match=message):
            create(server, conversation, known_speaker_references=references, **fields)


def test_deltas_join_into_the_text_of_a_plain_request(server):
    *deltas, done = events = list(create(server, clip_path("long"), stream=True).parse())
    for event in events:
        TypeAdapter(types.TranscriptionStreamEvent).validate_python(event.to_dict(), strict=True)
    assert len(deltas) > 3
    assert "".join(event.delta for event in deltas) == done.text
    assert done.text == create(server, clip_path("long")).parse().text


def test_translation(server, tiny, speech):
    path = recorded(speech, "languages", "de")[0]["path"]
    raw = server.openai.audio.translations.with_raw_response
    response = raw.create(file=path, model="whisper-1", response_format="verbose_json")
    reply = strictly(types.TranslationVerbose, response)
    assert reply.language == "english"
    assert reply.text == tiny.transcribe(path, task="translate").text.strip()
    assert reply.text != tiny.transcribe(path).text.strip()


def test_silence_is_an_empty_text(server):
    response = create(server, encode(silence(2)), response_format="verbose_json")
    assert strictly(types.TranscriptionVerbose, response).text == ""


def test_only_the_operators_models_can_be_chosen(server, tmp_path):
    assert [model.id for model in server.openai.models.list()] == ["tiny"]
    assert server.openai.models.retrieve("gpt-4o-transcribe").id == "tiny"
    for name in ("base", str(tmp_path)):
        with pytest.raises(openai.NotFoundError, match="choose among tiny"):
            create(server, model=name)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("content", [b"", b"not audio" * 99])
def test_bad_audio_is_a_400(server, content, stream):
    with pytest.raises(openai.BadRequestError, match=r"notes\.mp3") as caught:
        create(server, ("notes.mp3", content), stream=stream)
    assert caught.value.code == "invalid_audio"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"language": "klingon"}, "klingon"),
        ({"language": "klingon", "stream": True}, "klingon"),
        ({"languages": ["en", "klingon"]}, "klingon"),
        ({"temperature": 2}, "temperature"),
        ({"response_format": "xml"}, "response_format"),
        ({"timestamp_granularities": ["word"]}, "verbose_json"),
        ({"response_format": "srt", "stream": True}, "stream"),
        ({"include": ["logprobs"], "response_format": "srt"}, "include"),
    ],
)
def test_a_wrong_field_is_named(server, fields, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        create(server, **fields)


def test_malformed_requests_get_errors_of_the_same_shape(server):
    assert refusal(server.http.post(TRANSCRIPTIONS, json={})) == (400, "missing_file")
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    assert refusal(server.http.post(TRANSCRIPTIONS, content=b"junk", headers=headers))[0] == 400
    assert refusal(server.http.get(TRANSCRIPTIONS))[0] == 405
    assert refusal(server.http.get("/v1/nothing"))[0] == 404


def test_requests_at_once_each_get_their_own_text(server):
    names = ["a", "b", "thanks", "word"] * 2
    with ThreadPoolExecutor(len(names)) as pool:
        texts = pool.map(lambda name: create(server, clip_path(name)).parse().text, names)
    assert all(word_error(text_of(n), t) < 0.1 for n, t in zip(names, texts, strict=True))


@pytest.mark.parametrize("stream", ["false", "true"])
def test_a_long_request_holds_nobody_up_and_stops_when_dropped(server, ten_minutes, stream):
    before = server.metric("harken_audio_seconds_total")
    connection = server.begin_request(ten_minutes, stream=stream)
    until(lambda: server.metric("harken_active", kind="long requests"), "the long request")

    assert word_error(text_of("a"), create(server).parse().text) < 0.1
    assert server.http.get("/health").json() == {"status": "ok"}
    assert server.metric("harken_active", kind="long requests") == 1

    connection.close()
    until(lambda: not server.metric("harken_active", kind="long requests"), "it to stop")
    assert server.metric("harken_audio_seconds_total") - before < 500


def test_what_voice_agents_read(server):
    reply = strictly(types.Transcription, create(server, include=["logprobs"]))
    assert "".join(each.token for each in reply.logprobs).strip() == reply.text
    assert -0.5 < sum(each.logprob for each in reply.logprobs) / len(reply.logprobs) < 0
    assert create(server).http_response.json()["languages"] == [{"code": "en"}]
    fields = {"response_format": "verbose_json", "timestamp_granularities": ["word"]}
    assert create(server, encode(silence(2)), **fields).parse().words == []


def test_warnings_reach_every_format(server):
    cut_off = encode(clip("a"))[:100_000]
    (warning,) = server.post(TRANSCRIPTIONS, cut_off).json()["warnings"]
    *_, done = create(server, ("audio.wav", cut_off), stream=True).parse()
    assert done.to_dict()["warnings"] == [warning]
    for format in ("text", "srt", "vtt"):
        response = server.post(TRANSCRIPTIONS, cut_off, response_format=format)
        assert json.loads(response.headers["harken-warnings"]) == [warning]
    assert webvtt.from_string(response.text).header_comments == [warning]


def test_a_dropped_range_is_a_warning():
    result = Transcript("", "en", 9, (), dropped=(DroppedRange(1, 2, "a loop"),))
    writer = Writer("json", "transcribe", SpeakerLetters(), has_words=False, has_logprobs=False)
    warnings = ["no text for 1.00 s to 2.00 s: a loop"]
    assert json.loads(writer.reply(result).body)["warnings"] == warnings
    assert list(writer.events([result]))[-1]["warnings"] == warnings
