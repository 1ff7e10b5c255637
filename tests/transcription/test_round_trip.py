"""What Harken writes, it reads back, with the corrections that were made meanwhile."""

import json
import random
import zipfile
from dataclasses import replace
from math import nan
from unicodedata import category

import av
import docx
import numpy as np
import pysubs2
import pytest

from harken import OptionError, Segment, Transcript, Word, _core
from harken.cli import main
from harken.readers.scripts import read_script
from harken.writers import render, write
from helpers import RATE, clip, clip_path, silence, text_of, words_of

FORMATS = ("json", "txt", "md", "docx", "srt", "vtt", "ass", "tsv")
HAVE_PARAGRAPHS = ("json", "txt", "md", "docx")
HAVE_TIMES = ("json", "srt", "vtt", "ass", "tsv")
WORDS = (
    "mare",
    "Straße",
    "R&D",
    "*so*",
    "<b>",
    "1.",
    "#",
    "-",
    "=2",
    "привет",
    "مرحبا",
    "a_b",
    '"no"',
)
NAMES = ("Ada", "SPEAKER_01", "Dr. O'Neil", "ليلى")


def segment(words, start, speaker=None, language="en"):
    timed = tuple(
        Word(f" {word}", round(start + 0.4 * i, 2), round(start + 0.4 * i + 0.3, 2), 1, speaker)
        for i, word in enumerate(words)
    )
    text, end = "".join(word.word for word in timed), timed[-1].end
    return Segment(0, 0, start, end, text, (), 0, nan, nan, nan, language, timed, speaker)


def transcript(*segments):
    text = "".join(s.text for s in segments)
    return Transcript(text, "en", segments[-1].end, segments, ("a note",))


def edit(path, old, new, part="word/document.xml"):
    if path.suffix != ".docx":
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
        return
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts[part] = parts[part].replace(old.encode(), new.encode())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


def paragraphs_of(result):
    found = _core.paragraphs(result.segments).items()
    return [(result.segments[first].speaker, text.strip()) for first, text in found]


def spoken(result):
    return [(s.speaker, word) for s in result.segments for word in s.text.split()]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("format", FORMATS)
def test_a_random_transcript_comes_back_with_its_edits(tmp_path, format, seed):
    draw = random.Random(seed)
    segments = [
        replace(
            segment(draw.choices(WORDS, k=draw.randint(1, 5)), 35990 + 3 * i, draw.choice(NAMES)),
            starts_paragraph=draw.random() < 0.3,
        )
        for i in range(20)
    ]
    write(transcript(*segments), path := tmp_path / f"talk.{format}", paragraph_times=seed % 2)
    edit(path, "mare", "lord mayor")
    found = read_script(path).transcript()
    edited = transcript(*(replace(s, text=s.text.replace("mare", "lord mayor")) for s in segments))
    assert spoken(found) == spoken(edited)
    if format in HAVE_PARAGRAPHS:
        assert paragraphs_of(found) == paragraphs_of(edited)
        assert found.warnings == ("a note",) * (format != "txt")
    if format in HAVE_TIMES and format != "ass":
        times = [[(s.start, s.end) for s in each] for each in (found.segments, segments)]
        np.testing.assert_allclose(*times, rtol=0, atol=1e-6)
    if format == "ass":  # whose cues are cut for reading
        assert {round(s.start, 2) for s in found.segments} <= {w.start for w in words_of(edited)}


@pytest.mark.parametrize("format", FORMATS)
def test_aligning_keeps_speakers_and_paragraphs_and_hears_no_markup(tiny, tmp_path, format):
    said = [("a", "Ada"), ("b", "Ada"), ("thanks", "Bob")]
    parts = (segment(text_of(name).split(), 20 * i, who) for i, (name, who) in enumerate(said))
    written = transcript(*(replace(part, starts_paragraph=True) for part in parts))
    write(written, path := tmp_path / f"talk.{format}", title="The river", paragraph_times=True)
    audio = np.concatenate([part for name, _ in said for part in (clip(name), silence(0.3))])
    result = tiny.align(audio, path, language="en")
    assert (spoken(result), result.warnings, result.dropped) == (spoken(written), (), ())
    assert [turn.speaker for turn in result.turns] == ["Ada", "Bob"]
    if format in HAVE_PARAGRAPHS:
        assert paragraphs_of(Transcript.from_json(render(result, "json"))) == paragraphs_of(written)


def test_word_is_read_with_its_tracked_changes_in_any_language(tmp_path):
    write(transcript(segment(["The", "mare."], 0, "Ada")), path := tmp_path / "a.docx", title="Hi")
    changes = (
        "</w:t></w:r><w:del><w:r><w:delText>mare</w:delText></w:r></w:del>"
        "<w:ins><w:r><w:t>mayor</w:t></w:r></w:ins><w:r><w:t>"
    )
    edit(path, "mare", changes)
    edit(path, 'w:val="Title"', 'w:val="Titel"')
    edit(path, 'w:styleId="Title"', 'w:styleId="Titel"', "word/styles.xml")
    script = read_script(path)
    assert (script.title, paragraphs_of(script.transcript())) == ("Hi", [("Ada", "The mayor.")])


def test_right_to_left_text_says_so(tmp_path):
    result = transcript(segment(["مرحبا", "New", "York", "بكم."], 0, language="ar"))
    assert pysubs2.SSAFile.from_string(render(result, "ass")).styles["Default"].encoding == -1
    write(result, path := tmp_path / "a.docx")
    paragraph = docx.Document(path).paragraphs[1]
    runs = [(run.text, bool(run.font.rtl)) for run in paragraph.runs]
    assert runs == [("مرحبا ", True), ("New York", False), (" بكم.", True)]
    assert "<w:bidi/>" in paragraph._p.xml and 'w:bidi="ar"' in paragraph._p.xml


def convert(capsys, *arguments):
    return main(["convert", *map(str, arguments)]), *capsys.readouterr()


def test_a_text_without_times_makes_documents_but_no_subtitles(tmp_path, capsys):
    (path := tmp_path / "a.md").write_text(text := "# Hi\n\n**Ada:** One.\n\nTwo.\n")
    assert convert(capsys, path, "-f", "md") == (0, text, "")
    status, _, err = convert(capsys, path, "-f", "srt")
    assert status == 2 and "harken align" in err


def test_a_long_paragraph_in_several_lines_stays_one(tmp_path, capsys):
    (path := tmp_path / "a.txt").write_text(text := "Eins.\n\n" + "Noch ein Satz.\n" * 200)
    assert convert(capsys, path) == (0, text, "")


@pytest.mark.parametrize("format", ["md", "docx"])
def test_dictated_breaks_reach_a_document(tmp_path, format):
    dictated = replace(segment(["x"], 0), text=" Liebe Ada,\n\n# danke.\n", words=None)
    write(transcript(dictated), path := tmp_path / f"a.{format}")
    assert paragraphs_of(read_script(path).transcript()) == [
        (None, "Liebe Ada,"),
        (None, "# danke."),
    ]


def test_a_folder_is_converted_past_a_bad_file(tmp_path, capsys):
    (tmp_path / "in" / "day").mkdir(parents=True)
    write(transcript(segment(["Hello."], 1)), saved := tmp_path / "in" / "day" / "b.json")
    assert '\n      "text": " Hello.",\n' in saved.read_text()
    (tmp_path / "in" / "a.json").write_text("{")
    status, _, err = convert(capsys, tmp_path / "in", "-o", tmp_path / "out")
    assert status == 1 and "a.json" in err
    assert (tmp_path / "out" / "day" / "b.txt").read_text() == "Hello.\n"


def test_subtitles_are_sorted_and_may_have_whole_seconds_and_another_encoding(tmp_path, capsys):
    text = "2\n00:00:04 --> 00:00:07\nZoë\n\n1\n00:00:01 --> 00:00:02\ncafé\n"
    (path := tmp_path / "a.srt").write_bytes(text.encode("cp1252"))
    status, _, err = convert(capsys, path)
    assert status == 2 and "--encoding" in err
    out = convert(capsys, path, "--encoding", "cp1252", "-f", "tsv")[1]
    assert out.splitlines()[1:] == ["1000\t2000\tcafé", "4000\t7000\tZoë"]
    assert convert(capsys, path, "--encoding", "klingon")[0] == 2


def test_rolling_captions_are_heard_once(tiny, tmp_path):
    names, rows, last = ("a", "b", "thanks"), ["WEBVTT\n"], " "
    for i, name in enumerate(names, 2):
        rows.append(f"00:{i}0.010 --> 00:{i + 1}0.000\n{last}\n{text_of(name)}\n")
        rows.append(f"00:{i + 1}0.000 --> 00:{i + 1}0.010\n{(last := text_of(name))}\n \n")
    (path := tmp_path / "a.vtt").write_text("\n".join(rows))
    parts = [np.concatenate([clip(name), silence(0.5)]) for name in names]
    result = tiny.align(np.concatenate(parts), path, language="en")
    assert [s.text.strip() for s in result.segments] == list(map(text_of, names))
    starts = np.cumsum([0, *(len(part) / RATE for part in parts[:-1])])
    assert [s.start for s in result.segments] == pytest.approx(starts, abs=0.7)
    retimed = read_script(read_script(path).retimed(result))
    assert all(cue.end > cue.start for cue in retimed.cues[:-1])


def test_an_ass_file_keeps_its_styles(tmp_path, capsys):
    line = "Dialogue: 0,0:01:00.00,0:01:09.00,Sign,Ada,0,0,0,,{\\i1}" + text_of("a")
    (path := tmp_path / "a.ass").write_text(f"[Script Info]\n\n[Events]\n{line}\n")
    assert main(["align", str(clip_path("a")), str(path), "-m", "tiny", "--threads", "1"]) == 0
    _, start, _, rest = capsys.readouterr().out.splitlines()[-1].split(",", 3)
    assert start.startswith("0:00:00.") and line.endswith(rest)


@pytest.mark.parametrize("separator", "\t;,")
def test_a_table_is_read_as_a_spreadsheet_saves_it(tmp_path, separator):
    text = 'My talk\n\n"Text"| End|start\r\n \r\n"One,\ntwo"|2000.0|1000|\r\n'
    (path := tmp_path / "a.csv").write_bytes(text.replace("|", separator).encode())
    (found,) = read_script(path).transcript().segments
    assert (found.start, found.end, found.text) == (1, 2, " One, two")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,end,text,\n0,1000,One, two", "row 2 .* more cells"),
        ('start,end,text,speaker\n0,1000,"Yes, please",\n1000,2000,"Stop" he said,', "line 3"),
        ("start,end,text\n0.0,4.0,Hello.", "milliseconds"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, cause):
    (path := tmp_path / "a.csv").write_text(text)
    with pytest.raises(OptionError, match=cause):
        read_script(path)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "From\n10:00:00 -> 11:00:00", [(None, "From"), (None, "10:00:00 -> 11:00:00")]),
        ("a.txt", "An id, start, end, text", [(None, "An id, start, end, text")]),
        ("a.txt", "[laughs] so [Bob]: hi", [(None, "[laughs] so [Bob]: hi")]),
        ("a.md", "[Bob]: ...and so.\n\n[Ada]: #1 fan", [("Bob", "...and so."), ("Ada", "#1 fan")]),
        ("a.md", "---\na: b\n\nc: d\n---\n# Title\n**Ada**: 42.", [("Ada", "42.")]),
        ("a.tsv", 'start\tend\ttext\n0\t100\t"Oh\n100\t200\tno', [(None, '"Oh'), (None, "no")]),
        (
            "a.SRT",
            "0:00:01 --> 0:00:02\n- [Bob]: Yes\n- [Ada]: No",
            [("Bob", "Yes"), ("Ada", "No")],
        ),
    ],
)
def test_speech_that_looks_like_markup_is_kept(tmp_path, name, content, expected):
    (path := tmp_path / name).write_text(content)
    found = read_script(path).transcript().segments
    assert [(s.speaker, s.text.strip()) for s in found] == expected


def test_text_on_the_line_of_its_times_is_refused():
    with pytest.raises(OptionError, match="line 1"):
        read_script("00:00:01 --> 00:00:05 Hello there.")


def test_a_name_in_word_is_bold_but_a_bold_heading_is_none(tmp_path):
    document = docx.Document()
    document.add_paragraph().add_run("Chapter 1: The Storm").bold = True
    paragraph = document.add_paragraph("00:00:07 ")
    paragraph.add_run("Ada", "Strong")
    paragraph.add_run(":\u00a0Bye.\n")  # Shift+Enter
    paragraph.add_run("Bob: ").bold = True
    paragraph.add_run("See you.")
    document.save(path := tmp_path / "a.docx")
    found = read_script(path).transcript()
    assert paragraphs_of(found) == [
        (None, "Chapter 1: The Storm"),
        ("Ada", "Bye."),
        ("Bob", "See you."),
    ]
    assert found.segments[1].start == 7


@pytest.mark.parametrize(("extension", "format"), [("al", "alaw"), ("ul", "mulaw")])
def test_headerless_telephone_audio_has_its_rate(tiny, tmp_path, extension, format):
    path = tmp_path / f"call.{extension}"
    with av.open(path, "w", format) as file, av.open(clip_path("a")) as source:
        stream = file.add_stream(f"pcm_{format}", 8000, layout="mono")
        for frame in [*source.decode(audio=0), None]:
            file.mux(stream.encode(frame))
    result = tiny.transcribe(path, language="en")
    assert "children" in result.text
    assert result.duration == pytest.approx(len(clip("a")) / RATE, abs=0.05)


def test_a_whole_number_may_have_a_point():
    text = json.dumps({"segments": [{"id": 3.0, "start": 0, "end": 1, "text": "a"}]})
    assert Transcript.from_json(text).segments[0].id == 3


@pytest.mark.parametrize("text", ["สวัสดีครับที่นี่น้ำดื่ม", "ສະບາຍດີເຈົ້າ", "ខ្ញុំស្រឡាញ់អ្នក"])
@pytest.mark.filterwarnings("ignore:.*exceed the width")
def test_no_line_begins_with_a_mark_or_ends_with_a_joining_sign(text):
    own = {"start": 0, "end": 4, "text": text, "words": [{"word": "x", "start": 0, "end": 4}]}
    cues = Transcript.from_json({"segments": [own]}).cues(max_line_width=2, max_line_count=1)
    lines = [line for cue in cues for line in cue.lines]
    assert "".join(lines) == text and len(lines) > 2
    assert not any(category(x[0])[0] == "M" or x[-1] in "เເ\u0e31\u17d2" for x in lines)
