"""A model of another family, which names no language, on each route. Its weights are random."""

import pytest

import harken
from compatibility.samples import unpack_bundle
from helpers import clip_path, text_of, word_error
from test_realtime import COMPLETED, append, check_item, events_until, pcm


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return unpack_bundle(tmp_path_factory.mktemp("models") / "transducer", "parakeet-bundle-3")


def test_requests_jobs_and_sessions(start, bundle):
    expected = harken.load(bundle).transcribe(clip_path("a")).text.strip()
    server = start("serve", "--model", bundle)
    reply = server.openai.audio.transcriptions.create(
        model="whisper-1", file=clip_path("a"), response_format="verbose_json"
    )
    assert reply.text.strip() == expected != ""

    id = server.submit(clip_path("a"))
    assert server.wait(id)["language"] is None
    assert server.export(id).json()["text"].strip() == expected

    with server.openai.realtime.connect(extra_query={"intent": "transcription"}) as connection:
        append(connection, pcm("a") + bytes(2 * 24000 * 2))
        assert events_until(connection, COMPLETED)[-1]["transcript"]


def test_a_second_model_writes_the_hypothesis_and_nothing_else(start, bundle):
    server = start("serve", "--hypothesis-model", bundle)
    with server.openai.realtime.connect(extra_query={"intent": "transcription"}) as connection:
        audio = pcm("a") + bytes(2 * 24000 * 2)
        append(connection, audio[:120000])
        events = events_until(connection, "harken.hypothesis")
        assert word_error(text_of("a"), events[-1]["text"]) > 0.95
        append(connection, audio[120000:])
        check_item(events + events_until(connection, COMPLETED), "a")
