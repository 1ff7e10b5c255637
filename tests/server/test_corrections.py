"""Correcting transcripts, renaming, remembered voices and transcribing again."""

import io
import os
import random
import sqlite3
import threading
import zipfile
from contextlib import closing

import numpy as np
import pytest
import srt

from harken import DroppedRange, Transcript, Word, _core
from harken.server.api.library.shapes import EditedPiece
from harken.server.library.database import connect
from harken.server.library.recordings import Recordings
from harken.server.library.transcripts import Transcripts
from helpers import RATE, check_result, clip, clip_path, encode, words_of
from service import RECORDINGS, refusal
from stored_library import add, add_with_audio, segment


class Recording:
    def __init__(self, server, id):
        server.wait(id)
        self.server, self.id, self.path = server, id, f"{RECORDINGS}/{id}"

    def passages(self, **query):
        return self.server.http.get(f"{self.path}/passages", params=query).json()["passages"]

    def edit(self, revision, passages):
        edits = {"revision": revision, "passages": passages}
        return self.server.http.patch(f"{self.path}/passages", json=edits)

    def export(self, **query):
        return self.server.http.get(f"{self.path}/transcript", params=query).raise_for_status()

    def document(self, **query):
        with zipfile.ZipFile(io.BytesIO(self.export(format="docx", **query).content)) as docx:
            return docx.read("word/document.xml")

    def transcript(self, **query):
        return check_result(Transcript.from_json(self.export(**query).text))

    def is_found(self, words):
        return self.id in [hit["recording"] for hit in self.server.search(words)]


@pytest.fixture
def talk(server, conversation):
    recording = Recording(server, server.submit(conversation, "talk.wav", speakers=True))
    yield recording
    server.http.delete(recording.path)


@pytest.fixture
def stored(server):
    """Makes a recording that has a given text."""
    id = os.urandom(4).hex()

    def make(segments, **more):
        return Recording(server, add_with_audio(server, id, segments, **more))

    yield make
    server.http.delete(f"{RECORDINGS}/{id}")


def test_documents_have_the_pages_turns(stored):
    talk = stored(
        [
            segment(0, "One. Two."),
            segment(1, "Three."),
            segment(30, "Four."),
            segment(60, "Five."),
            segment(61, "Six."),
        ]
    )
    assert [s.starts_paragraph for s in talk.transcript().segments] == [None] * 5
    assert [p[0]["starts_turn"] for p in talk.passages().values()] == [1, 0, 1, 1, 0]
    split = [{"text": " One.", "starts_turn": True}, {"text": " Two.", "starts_turn": True}]
    edits = {0: split, 2: [{"text": " Four."}], 3: [{"text": "", "starts_turn": True}]}
    talk.edit(0, edits).raise_for_status()
    paragraphs = ["One.", "Two. Three. Four.", "Six."]
    assert talk.export(format="md").text.strip().split("\n\n")[1:] == paragraphs
    assert all(f">{text}<".encode() in talk.document() for text in paragraphs)


def test_a_gap_leaves_the_exports_once_it_is_typed_in(stored):
    gap = DroppedRange(0.5, 2.0, "no clear speech", option="no_speech_threshold")
    talk = stored([segment(3, "Later.")], dropped=[gap])
    (piece,) = talk.passages()["0"]
    assert "NOTE Words may be missing from 0:00 to 0:02." in talk.export(format="vtt").text
    typed = {"text": "Zebras graze.", "gap": [0.5, 2.0]}
    assert refusal(talk.edit(0, {0: [typed | {"gap": [0, 9e9]}]})) == (400, "invalid_value")
    assert talk.edit(0, {0: [typed, piece]}).json()["recording"]["warnings"] == []
    result, vtt = talk.transcript(), talk.export(format="vtt")
    assert [s.text for s in result.segments] == [" Zebras graze.", " Later."]
    assert 0.5 <= result.segments[0].start < result.segments[0].end <= 2
    assert result.segments[1].start == 3 and not result.dropped
    assert "NOTE" not in vtt.text and "Harken-Warnings" not in vtt.headers
    assert "NOTE Words" in talk.export(format="vtt", original=True).text
    assert talk.edit(1, {0: [piece]}).json()["recording"]["warnings"] == [str(gap)]


@pytest.mark.parametrize(("end", "is_open"), [(1.6, False), (20, True)])
def test_an_added_word_closes_only_a_gap_that_it_fills(stored, end, is_open):
    talk = stored(
        [segment(0, "Before it."), segment(21, "After.")], dropped=[DroppedRange(0.8, end, "noise")]
    )
    reply = talk.edit(0, {0: [{"text": " Before it ended."}]}).json()
    assert reply["passages"]["0"][0]["end"] > 1.6
    assert bool(reply["recording"]["gaps"]) == bool(talk.transcript().dropped) == is_open


def test_a_turn_that_is_retyped_from_a_gap_on_keeps_its_times(stored):
    segments = [segment(0, "Before."), segment(9, "One two."), segment(14, "Three four.")]
    talk = stored(segments, dropped=[DroppedRange(8, 8.5, "noise")])
    typed = {"text": "Zero. One two. Three four.", "gap": [8, 8.5], "starts_turn": True}
    emptied = [{"text": ""}]
    talk.edit(0, {0: [*talk.passages()["0"], typed], 1: emptied, 2: emptied}).raise_for_status()
    result = talk.transcript()
    assert [(s.start, s.text) for s in result.segments[2:]] == [
        (9, " One two."),
        (14, " Three four."),
    ]
    assert result.segments[1].text == " Zero." and not result.dropped


def test_a_gaps_text_does_not_take_the_time_of_a_deleted_sentence(stored):
    segments = [segment(0, "Before."), segment(14, "Bring all your books to the office.")]
    talk = stored(segments, dropped=[DroppedRange(2, 7, "noise")])
    talk.edit(0, {1: [{"text": ""}]}).raise_for_status()
    typed = {"text": "We went to the river.", "gap": [2, 7], "starts_turn": True}
    talk.edit(1, {0: [*talk.passages()["0"], typed]}).raise_for_status()
    last = talk.transcript().segments[-1]
    assert last.text == " We went to the river." and 2 <= last.start < last.end <= 7


def test_exports_word_their_notes_for_people(stored):
    warning = "speakers are less accurate; `harken compile --speakers` downloads it"
    gap = DroppedRange(61, 64, "a guess", option="logprob_threshold")
    talk = stored(["Hello."], warnings=[warning], dropped=[gap])
    texts = [talk.export(format=format).text for format in ("vtt", "md", "ass")]
    for text in (*texts, talk.document().decode()):
        assert (
            "Speakers are less accurate." in text
            and "Words may be missing from 1:01 to 1:04." in text
        )
        assert "logprob" not in text and "compile" not in text
    talk.edit(0, {0: [{"text": " Hi."}]}).raise_for_status()
    result = talk.transcript()
    assert (result.warnings, result.dropped) == ((warning,), (gap,))


def test_a_speaker_without_words_leaves_the_list_and_search_until_they_have_some(stored):
    talk = stored([segment(4 * n, "Yes.", label) for n, label in enumerate("ABC")])

    def is_listed():
        return bool(talk.server.http.get(RECORDINGS, params={"q": "cleopatra"}).json()["total"])

    talk.server.http.patch(talk.path, json={"speakers": {"C": "Cleo"}})
    edits = {1: [{"text": " Yes.", "speaker": "A"}], 2: [{"text": "", "speaker": "C"}]}
    assert talk.edit(0, edits).json()["recording"]["speakers"] == {"A": "A"}
    renamed = talk.server.http.patch(talk.path, json={"speakers": {"C": "Cleopatra"}}).json()
    assert renamed["all_speakers"] == {"A": "A", "B": "B", "C": "Cleopatra"}
    assert renamed["speakers"] == {"A": "A"} and not is_listed()
    reply = talk.edit(1, {2: [{"text": " Yes.", "speaker": "C"}]}).json()
    assert reply["recording"]["speakers"] == {"A": "A", "C": "Cleopatra"} and is_listed()


def test_a_correction_reaches_search_and_exports_and_can_be_undone(talk):
    original, (piece,) = talk.transcript(), talk.passages()["0"]
    text = piece["text"].replace("children", "Kowalskis")
    talk.edit(0, {0: [piece | {"text": text}]}).raise_for_status()
    assert talk.is_found("kowalski walking") and "Kowalskis" in talk.export(format="md").text
    assert b"Kowalskis" in talk.document()
    cues = list(srt.parse(talk.export(format="srt", subtitle_style="broadcast").text))
    assert "Kowalskis" in cues[0].content
    assert max(len(line) for cue in cues for line in cue.content.splitlines()) <= 42
    assert words_of(talk.transcript())[3:] == words_of(original)[3:]
    assert talk.transcript(original=True) == original

    talk.edit(1, {0: [piece]}).raise_for_status()
    assert talk.transcript() == original and not talk.is_found("kowalskis")


@pytest.mark.parametrize("is_prepared", [False, True])
def test_changed_words_are_timed_by_aligning(server, tiny, is_prepared):
    said = "books to the office next week because"
    misheard = Recording(server, server.submit(clip_path("b"), replacements=f"{said}=box"))
    if is_prepared:
        server.playback(misheard.id)
    (piece,) = misheard.passages()["0"]
    misheard.edit(0, {0: [{"text": piece["text"].replace("box", said)}]}).raise_for_status()
    results = (misheard.transcript(), tiny.transcribe(clip_path("b"), word_timestamps=True))
    found, expected = ([word.start for word in words_of(result)[3:10]] for result in results)
    assert found == pytest.approx(expected, abs=0.07)


def test_a_save_does_not_wait_for_slow_aligning_which_overwrites_no_later_edit(tmp_path):
    engine = connect(tmp_path / "library.sqlite")
    add(engine, "a", [segment(0, "One."), segment(9, "Zwei.", language="de")])
    recordings, may_end, languages = Recordings(engine, None, None), threading.Event(), set()
    transcripts, recording = Transcripts(recordings), recordings.get("a")

    def align(language, span, text):
        languages.add(language)
        assert may_end.wait(30)
        return [Word(text, span[0] + 0.1, span[0] + 0.2, 1)]

    def save(revision, texts, align):
        edits = {number: [EditedPiece(text=text)] for number, text in texts.items()}
        transcripts.correct(recording, revision, edits, align)

    save(0, {0: "Two.", 1: "Drei."}, align)
    save(1, {0: "Four."}, lambda *_: None)
    saved = [(p["text"], p["start"]) for (p,) in transcripts.passages(recording).values()]
    assert saved == [(" Four.", 0), (" Drei.", 9)] and transcripts.is_aligning("a")
    may_end.set()
    segments = transcripts.load(recording).segments
    assert [(s.text, s.start) for s in segments] == [(" Four.", 0), (" Drei.", 6.1)]
    assert not transcripts.is_aligning("a")
    assert languages == {"en", "de"} and recordings.get("a")["revision"] == 2
    engine.dispose()


def test_text_that_is_typed_over_several_passages_keeps_its_times(server):
    long = Recording(server, server.submit(clip_path("long")))
    original, texts = long.transcript(), [long.passages()[str(n)][0]["text"] for n in range(3)]
    *moved, kept = texts[2].rsplit(" ", 1)
    edits = {0: texts[0] + texts[1] + moved[0], 1: "", 2: kept}
    long.edit(0, {n: [{"text": text}] for n, text in edits.items()}).raise_for_status()
    long.edit(1, {0: [{"text": edits[0].upper()}]}).raise_for_status()
    times = [[(w.start, w.end) for w in words_of(each)] for each in (long.transcript(), original)]
    assert times[0] == times[1]
    assert [s.text for s in long.transcript().segments[:2]] == [t.upper() for t in texts[:2]]


def test_a_turn_is_split_and_given_to_someone_new(talk):
    (piece,) = talk.passages()["0"]
    first, _, rest = piece["text"].partition(" and")
    pieces = [
        piece | {"text": first},
        {"text": f"and{rest}", "speaker": "Ada", "starts_turn": True},
    ]
    assert talk.edit(0, {0: pieces}).json()["recording"]["speakers"]["Ada"] == "Ada"
    result = talk.transcript()
    assert [s.speaker for s in result.segments[:2]] == ["SPEAKER_00", "Ada"]
    assert [(t.speaker, t.start) for t in result.turns[1:2]] == [("Ada", result.segments[1].start)]
    assert result.turns[0].end <= result.turns[1].start
    assert [
        r["id"] for r in talk.server.http.get(RECORDINGS, params={"q": "ADA tal"}).json()["data"]
    ] == [talk.id]


def test_two_windows_cannot_overwrite_each_other_unseen(talk):
    talk.edit(0, {0: [{"text": "One."}]}).raise_for_status()
    both = {0: [{"text": "Two."}], 1: [{"text": "Lost."}]}
    assert refusal(talk.edit(0, both)) == (409, "edit_conflict")
    assert list(talk.passages(since=0)) == ["0"]
    assert sorted(talk.edit(0, {1: [{"text": ""}]}).json()["passages"]) == ["0", "1"]
    assert talk.transcript().text.startswith(" One.") and "books" not in talk.transcript().text
    assert refusal(talk.edit(2, {99: [{"text": "No."}]})) == (400, "invalid_value")


@pytest.mark.parametrize("seed", range(30))
def test_any_edit_keeps_its_text_and_its_times_in_order(seed):
    draw = random.Random(seed)
    vocabulary = [" the", " Café,", " 42", "東京", "です。", " -", " วันนี้", "  ", "\n", "'s"]
    original = [
        (w, 1 + n / 2, 1.4 + n / 2, 0.5) for n, w in enumerate(draw.choices(vocabulary[:7], k=8))
    ]
    edited = [word for word, *_ in original]
    for _ in range(draw.randint(0, 4)):
        at = draw.randint(0, len(edited))
        edited[at : at + draw.randint(0, 2)] = draw.choices(vocabulary, k=draw.randint(0, 3))
    cut = draw.randint(0, len(edited))
    texts = ["".join(part).rstrip() for part in (edited[:cut], edited[cut:])]
    pieces = _core.retime([Word(*word) for word in original], texts, (0.5, 6), lambda _: None)
    assert ["".join(word.word for word in words) for words in pieces] == texts
    times = [
        0.5,
        *(time for words in pieces for word in words for time in (word.start, word.end)),
        6,
    ]
    assert times == sorted(times)


def test_a_recording_is_renamed_and_transcribed_again_as_a_new_one(talk):
    server = talk.server
    server.http.patch(talk.path, json={"name": 'Call with Dr. "Who"'}).raise_for_status()
    assert talk.export(format="md").text.startswith('# Call with Dr. "Who"\n')
    talk.edit(0, {0: [{"text": "Mine."}]}).raise_for_status()
    reply = server.http.post(f"{talk.path}/again", data={"replacements": "river=sea"})
    again = Recording(server, reply.raise_for_status().json()["id"])
    assert server.job(again.id)["name"] == 'Call with Dr. "Who"'
    assert "to the sea" in again.transcript().text and talk.transcript().text.startswith(" Mine.")
    assert refusal(server.http.post(f"{talk.path}/again", data={"language": "klingon"}))[0] == 400


def test_a_remembered_voice_is_named_in_later_recordings_until_it_is_forgotten(talk):
    server, source = talk.server, {"recording": talk.id, "speaker": "SPEAKER_00"}

    def speakers_of(name):
        return list(server.wait(server.submit(clip_path(name), speakers=True))["speakers"])

    assert refusal(server.http.post("/library/voices", json=source)) == (400, "invalid_value")
    server.http.patch(talk.path, json={"speakers": {"SPEAKER_00": "Linda"}})
    voice = server.http.post("/library/voices", json=source).raise_for_status().json()
    try:
        assert server.http.get("/library/voices").json()["data"] == [voice]
        assert (speakers_of("a"), speakers_of("numbers")) == (["Linda"], ["SPEAKER_00"])
    finally:
        server.http.delete(f"/library/voices/{voice['id']}").raise_for_status()
    assert speakers_of("a") == ["SPEAKER_00"]


def test_voices_name_channels_and_follow_the_model_and_an_unfit_one_fails_no_job(talk, tmp_path):
    server, source = talk.server, {"recording": talk.id, "speaker": "SPEAKER_00"}
    (call := tmp_path / "call.wav").write_bytes(
        encode(np.stack([clip("numbers")[: 4 * RATE], clip("a")[: 4 * RATE]]))
    )

    def run(statement):
        with closing(sqlite3.connect(server.data / "library.sqlite")) as database, database:
            return database.execute(statement).fetchall()

    def speakers():
        return set(server.wait(server.submit(call, speakers="channels"))["speakers"])

    server.http.patch(talk.path, json={"speakers": {"SPEAKER_00": "Linda"}})
    voice = server.http.post("/library/voices", json=source).raise_for_status().json()
    try:
        run("UPDATE voices SET speaker_model = 'earlier', measured = 'of no use'")
        assert speakers() == {"SPEAKER_00", "Linda"}
        run("UPDATE voices SET sample = x'00'")  # which is not read again
        assert speakers() == {"SPEAKER_00", "Linda"}
        run("UPDATE voices SET speaker_model = 'earlier'")
        assert speakers() == {"SPEAKER_00", "SPEAKER_01"}
        assert run("SELECT speaker_model, measured FROM voices") == [("campplus-1", None)]
    finally:
        server.http.delete(f"/library/voices/{voice['id']}").raise_for_status()


@pytest.mark.parametrize("keeps", [False, True])
def test_a_voice_is_replaced_only_if_asked_and_goes_with_its_recording(talk, keeps):
    http = talk.server.http
    http.patch(talk.path, json={"speakers": {"SPEAKER_00": "Ada"}})
    source = {"recording": talk.id, "speaker": "SPEAKER_00"}
    first = http.post("/library/voices", json=source).raise_for_status().json()
    assert refusal(http.post("/library/voices", json=source)) == (409, "voice_exists")
    assert http.get("/library/voices").json()["data"] == [first]
    second = http.post("/library/voices", json=source | {"replace": True}).json()
    assert second["created"] > first["created"]
    http.delete(talk.path, params={"keep_voices": True} if keeps else {}).raise_for_status()
    assert http.get("/library/voices").json()["data"] == [second | {"recording": None}] * keeps
    http.delete(f"/library/voices/{first['id']}")
    assert not any(b"WAVEfmt" in file.read_bytes() for file in talk.server.data.glob("library.*"))


@pytest.mark.parametrize("text", ["Wort " * 2200, "x" * 11_000, "東京" * 20_000], ids=len)
def test_a_long_paste_is_saved_and_exported(talk, text):
    talk.edit(0, {0: [{"text": text}]}).raise_for_status()
    assert text.strip() in talk.export(format="txt").text
    assert text[:4] in talk.export(format="srt", subtitle_style="broadcast").text


def test_exports_leave_names_out_when_asked(talk):
    for format in ("txt", "md", "tsv", "srt", "vtt", "ass"):
        assert "SPEAKER" in talk.export(format=format).text
        assert "SPEAKER" not in talk.export(format=format, speaker_labels="none").text
    assert b"SPEAKER" not in talk.document(speaker_labels="none")


def test_the_description_has_every_route_and_agrees_with_replies(talk):
    about = talk.server.http.get("/openapi.json").json()
    assert all(path.startswith("/library/") for path in about["paths"])
    assert set(about["paths"]["/library/recordings/{id}/passages"]) == {"get", "patch"}
    form = about["paths"][RECORDINGS]["post"]["requestBody"]["content"]["multipart/form-data"]
    assert {"file", "hotwords", "speakers"} <= set(form["schema"]["properties"])
    shapes = about["components"]["schemas"]
    assert set(shapes["Piece"]["properties"]) == set(talk.passages()["0"][0])
    assert set(shapes["Recording"]["required"]) == set(talk.server.job(talk.id))
