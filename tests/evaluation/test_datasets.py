"""Manifests as people save them, and the folders that corpora come in."""

import csv
import json
import random
import subprocess
import sys
import unicodedata

import pytest

from harken import AudioError
from harken.datasets import Entry, read_manifest

ROWS = [("a.wav", "Yes, it is"), ("b.wav", "No")]


def read(folder, content, name="list.txt", references=True):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_manifest(folder / name, references=references)


def pairs(entries):
    return [(entry.name, entry.text) for entry in entries]


def plant(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")


@pytest.mark.parametrize(
    "content",
    [
        "path\ttext\na.wav\tYes, it is\nb.wav\tNo",
        'path\ttext\na.wav\t"Yes, it is"\nb.wav\tNo\n',
        '\ufeffpath,text\r\na.wav,"Yes, it is"\r\n\r\nb.wav,No\r\n,\r\n',
        'Audio\r\rPATH , Text ,\ra.wav, "Yes, it is" ,\rb.wav, No,\r',
        'sep=;\nFile;export.csv\n"Transcript";"File Name"\n"Yes, it is";"a.wav"\n  \nNo;b.wav\n',
        ',wav_filename,size,transcript\n0,a.wav,9,"Yes, it is"\n# checked\n1,b.wav,9,No\n',
        '"Length, s; rounded",path,text\n1,a.wav,"Yes, it is"\n2,b.wav,No\n',
        "audio|text\na.wav|Yes, it is\naudio|text\nb.wav|No\n",
        '{"audio_filepath": "a.wav", "offset": 0.0, "text": "Yes, it is"}\n\n'
        '{"Text": "No", "Path": "b.wav", "language": null}',
        '[\n {"audio": {"path": "a.wav"}, "sentence": "Yes, it is"},\n'
        ' {"audio": "b.wav", "text": "No"}]',
    ],
)
def test_every_way_of_saving_gives_the_same_clips(tmp_path, content):
    assert pairs(read(tmp_path, content)) == ROWS


@pytest.mark.parametrize(("saved", "given"), [("utf-16", None), ("cp1252", "cp1252")])
def test_another_encoding_is_read(tmp_path, saved, given):
    (path := tmp_path / "list.txt").write_bytes("path\ttext\r\na.wav\tZoë\r\n".encode(saved))
    assert pairs(read_manifest(path, references=True, encoding=given)) == [("a.wav", "Zoë")]


def test_optional_columns(tmp_path):
    entries = read(tmp_path, "path,text,Locale,client_id\na.wav,,zh-CN,7\nb.wav,x,Ｇerman.,\n")
    assert entries == [
        Entry(tmp_path / "a.wav", "a.wav", "", "zh", "7"),
        Entry(tmp_path / "b.wav", "b.wav", "x", "de", None),
    ]


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_what_a_spreadsheet_writes_comes_back(tmp_path, separator, quoting):
    choose = random.Random(0).choices
    texts = ["".join(choose('ab é語,;"\n\u2028', k=12)).strip() for _ in range(200)]
    rows = [(f"{index}.wav", text) for index, text in enumerate([*texts, "long " * 30000 + "end"])]
    with (tmp_path / "list").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=quoting).writerows([("path", "text"), *rows])
    assert pairs(read_manifest(tmp_path / "list", references=True)) == rows


@pytest.mark.parametrize(
    "texts", [['"Go', "on", 'now"'], ['"Go," he said', "on"], ["on", '"Go'], ['5" nail', "on"]]
)
def test_a_stray_quote_in_a_tsv_loses_no_row(tmp_path, texts):
    rows = [(str(index), text) for index, text in enumerate(texts)]
    assert pairs(read(tmp_path, "\n".join(map("\t".join, [("path", "text"), *rows])))) == rows


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no column called path"),
        ("a.wav\tYes\n", "no column called path"),
        ("path,words\na.wav,Yes\n", "no column called text.*words"),
        ("path,text\n\na.wav,Yes, it is\n", "line 3: more cells"),
        ('path,text\na.wav,"Yes\nb.wav,No"\n', "line 2: a quote"),
        ("path,text\n,Yes\n", "line 2: no path"),
        ("path,text\na.wav\n", "line 2: no text for a.wav"),
        ("path,text\na.wav,é\n".encode("cp1252"), "line 2.*--encoding"),
        ('{"path": "a", "text": ""}\n{"path": "b", "text": null}', "line 2: no text"),
        ('{"path": "a", "text": ""}\n{"path": "b",}', "line 2: not valid JSON"),
        ('{"path": "a", "text": ""}\n7', "line 2: expected an object"),
        ('{"path": "a", "text": "x", "offset": 10.5}', "line 1: the clip starts at 10.5"),
    ],
)
def test_what_is_in_doubt_is_named(tmp_path, content, cause):
    with pytest.raises(AudioError, match=cause):
        read(tmp_path, content)


def test_references_can_be_optional(tmp_path):
    assert pairs(read(tmp_path, "path\na,b.wav\n", references=False)) == [("a,b.wav", None)]
    table = "path,text\na.wav,Yes, it is\n,lost\nb.wav,No\nc.wav\n"
    expected = [("a.wav", None), ("b.wav", "No"), ("c.wav", None)]
    assert pairs(read(tmp_path, table, references=False)) == expected


def test_paths_written_elsewhere_are_found(tmp_path, monkeypatch):
    stored = ["set/sub/a.wav", unicodedata.normalize("NFD", "set/é.wav"), "other/c.wav", "d.wav"]
    plant(tmp_path, dict.fromkeys(stored, ""))
    monkeypatch.chdir(tmp_path)
    listed = ["sub\\a.wav", "é.wav", "other/c.wav", str(tmp_path / "d.wav")]
    lines = "\n".join(json.dumps({"path": name, "text": ""}) for name in listed)
    for entry, name in zip(read(tmp_path / "set", lines), stored, strict=True):
        assert entry.path.samefile(tmp_path / name)


def test_a_librispeech_folder(tmp_path):
    chapter = "test-clean/19/198"
    files = {"19-198.trans.txt": "19-198-0 HELLO THERE\r\n19-198-1 BYE\n", "19-198-0.wav": ""}
    plant(tmp_path / chapter, files | {"stray.flac": "", "._19-198.trans.txt": "\0 junk"})
    names = f"{chapter}/19-198-0.wav", f"{chapter}/19-198-1.flac", f"{chapter}/stray.flac"
    first = Entry(tmp_path / names[0], names[0], "HELLO THERE", "en", "19")
    missing = Entry(tmp_path / names[1], names[1], "BYE", "en", "19")
    assert read_manifest(tmp_path, references=True) == [first, missing]
    stray = Entry(tmp_path / names[2], names[2])
    assert read_manifest(tmp_path, references=False) == [first, stray]


def test_common_voice_folders(tmp_path):
    header = "client_id\tpath\tsentence_id\tsentence\tup_votes\tlocale\n"
    for code in ("de", "ja"):
        tables = {f"{s}.tsv": f'{header}x\t{s}.mp3\t1\t"{s}\t2\t{code}\n' for s in ("test", "dev")}
        plant(tmp_path / code, tables | {"clips/test.mp3": "", "clips/dev.mp3": ""})

    def expected(code, split):
        return Entry(tmp_path / code / f"clips/{split}.mp3", f"{split}.mp3", f'"{split}', code, "x")

    assert read_manifest(tmp_path / "de", references=True) == [expected("de", "test")]
    assert read_manifest(tmp_path / "de/dev.tsv", references=True) == [expected("de", "dev")]
    both = [expected("de", "test"), expected("ja", "test")]
    assert read_manifest(tmp_path, references=True) == both
    with pytest.raises(AudioError, match="no references"):
        read_manifest(tmp_path / "de/clips", references=True)


def test_the_reader_needs_no_extra():
    code = "import sys, harken.datasets; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"harken.evaluate", "harken.train", "jiwer", "torch"} & set(loaded)
