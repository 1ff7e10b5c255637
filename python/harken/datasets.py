"""Reads lists of recordings and what is said in them: tables, JSON Lines and corpus folders."""

import csv
import json
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

from harken._core import language_code
from harken.errors import AudioError, OptionError
from harken.folders import media_below
from harken.text_files import MARK, read_text

# Column names, without case, spaces or punctuation. Where a manifest has several, the first listed
# here wins.
_NAMES = {
    "path": "path audiofilepath audiopath filepath audiofile audio filename file wavfilename wav",
    "text": "text sentence transcript transcription reference normalizedtext",
    "language": "language lang locale",
    "speaker": "speaker speakerid clientid",
    "offset": "offset start starttime",
}
_MOST_TABLE_BYTES = 1 << 30
_AUDIO_NAME = re.compile(r"\.(wav|flac|mp3|ogg|opus|m4a)\b", re.IGNORECASE)
_JSON_START = re.compile(r'[\s\[]*{\s*"')
_VISIBLE = re.compile(r"\S")

_Rows: TypeAlias = Iterator[tuple[int, dict[str, str]]]  # a line's number, and its known fields


@dataclass(frozen=True)
class Entry:
    """`name` is the path as listed; the file may be missing. An empty `text` means no speech."""

    path: Path
    name: str
    text: str | None = None
    language: str | None = None
    speaker: str | None = None


def read_manifest(source: Path, *, references: bool, encoding: str | None = None) -> list[Entry]:
    """With `references`, every entry has its text, and a row with a doubtful text is an error.

    Without, such a row just has no text, and a folder gives all the audio below it.
    """
    if not source.is_dir():
        return _from_file(source, references, encoding)
    if references:
        return _from_corpus(source, encoding)
    known = {entry.path: entry for entry in _from_librispeech(source, encoding)}
    paths = sorted(media_below(str(source), _fail))
    return [known.get(path) or Entry(path, path.relative_to(source).as_posix()) for path in paths]


def _fail(message: str) -> NoReturn:
    raise AudioError(message)


def _text_of(file: Path, encoding: str | None) -> str:
    try:
        text = read_text(file, _MOST_TABLE_BYTES, encoding)
    except OptionError as error:
        is_audio = _AUDIO_NAME.match(file.suffix) and file.is_file()
        _fail(f"{file} is neither a folder nor a table" if is_audio else str(error))
    return re.sub("\r\n?", "\n", text.lstrip(MARK))


# Folders


def _from_corpus(folder: Path, encoding: str | None) -> list[Entry]:
    for name in ("test.tsv", "metadata.csv", "metadata.jsonl"):
        if (folder / name).is_file():
            return _from_file(folder / name, True, encoding)
    # A Common Voice release has a folder for each language.
    locales = [t for t in sorted(folder.glob("*/test.tsv")) if t.with_name("clips").is_dir()]
    entries = [entry for table in locales for entry in _from_file(table, True, encoding)]
    return (
        entries
        or list(_from_librispeech(folder, encoding))
        or _fail(
            f"{folder} has no references: no LibriSpeech *.trans.txt, Common Voice test.tsv, "
            "metadata.csv or metadata.jsonl; name the manifest itself"
        )
    )


def _from_librispeech(folder: Path, encoding: str | None) -> Iterator[Entry]:
    for file in sorted(folder.rglob("[!.]*.trans.txt")):
        # Copies are often converted from FLAC.
        audio = {path.stem: path for path in sorted(media_below(str(file.parent), _fail))}
        for line in filter(str.strip, _text_of(file, encoding).split("\n")):
            key, *words = line.split()
            path = audio.get(key, file.parent / f"{key}.flac")
            name = path.relative_to(folder).as_posix()
            yield Entry(path, name, " ".join(words), "en", key.partition("-")[0])


# Files


def _from_file(file: Path, references: bool, encoding: str | None) -> list[Entry]:
    text = _text_of(file, encoding)
    is_json = file.suffix.lower() in (".json", ".jsonl", ".ndjson") or _JSON_START.match(text)
    entries = []
    for line, row in _json_rows(file, text) if is_json else _table_rows(file, text, references):
        doubt = _doubt(row)
        if doubt and references:
            _fail(f"{file}, line {line}: {doubt}")
        if name := row.get("path"):
            language = language_code(_label(row, "language").rstrip(".")) or None
            speaker = _label(row, "speaker") or None
            path = _locate(file.parent, name)
            entries.append(Entry(path, name, None if doubt else row["text"], language, speaker))
    return entries


def _label(row: dict[str, str], field: str) -> str:
    """Normalised, so that labels that look alike are equal."""
    return unicodedata.normalize("NFKC", row.get(field, ""))


def _doubt(row: dict[str, str]) -> str | None:
    """Why the row's text may not be that of its whole recording."""
    if "surplus" in row:
        return "more cells than the header has; put quotes round a text that holds the separator"
    if not row.get("path"):
        return "no path to a recording"
    if "text" not in row:
        return f"no text for {row['path']}; for a clip without speech, give an empty one"
    if row.get("offset", "").strip("0.,:"):
        return f"the clip starts at {row['offset']} in its file; cut it into a file of its own"
    return None


def _locate(folder: Path, name: str) -> Path:
    """The file, also if it was listed on another system or from the working directory."""
    portable = os.path.expanduser(name.replace("\\", "/"))
    spellings = name, unicodedata.normalize("NFC", portable), unicodedata.normalize("NFD", portable)
    # Common Voice lists bare names, and keeps the files in clips/.
    places = (base / each for base in (folder, folder / "clips", Path()) for each in spellings)
    return next(filter(os.path.isfile, places), folder / name)


def _columns(names: list[str]) -> dict[str, int]:
    """Where each known field is among the names."""
    plain = [re.sub(r"[\W_]", "", name.lower()) for name in names]
    return {
        field: plain.index(found)
        for field, known in _NAMES.items()
        if (found := next((name for name in known.split() if name in plain), None))
    }


def _json_rows(file: Path, text: str) -> _Rows:
    """Objects one after another, or in an array."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str)
    line, start, end = 1, 0, 0
    while following := _VISIBLE.search(text, end):
        line += text.count("\n", start, following.start())
        start = following.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            _fail(f"{file}, line {error.lineno}: not valid JSON: {error.msg}")
        for item in value if isinstance(value, list) else [value]:
            if not isinstance(item, dict):
                _fail(f"{file}, line {line}: expected an object with a path and a text")
            yield line, _json_fields(item)


def _json_fields(item: dict[str, Any]) -> dict[str, str]:
    if isinstance(item.get("audio"), dict):  # as Hugging Face's datasets are exported
        item = item["audio"] | item
    strings = {key: value.strip() for key, value in item.items() if isinstance(value, str)}
    values = list(strings.values())
    return {field: values[index] for field, index in _columns(list(strings)).items()}


def _table_rows(file: Path, text: str, references: bool) -> _Rows:
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 1))  # a text may fill hours
    lines = [line + "\n" for line in text.split("\n")]
    top, separator, names = _header(file, lines)
    columns = _columns(names)
    if references and "text" not in columns:
        _fail(f"{file} has no column called text, sentence or transcript, only {', '.join(names)}")
    width = max(index for index, name in enumerate(names, 1) if name)
    for line, cells in _cells(file, lines, top, separator):
        is_comment = cells and cells[0].startswith("# ")
        if any(cells) and cells != names and not is_comment:  # joined files repeat their header
            row = {field: cells[index] for field, index in columns.items() if index < len(cells)}
            yield line, row | ({"surplus": ""} if any(cells[width:]) else {})


def _header(file: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, separator and names. A title above it may well say "Audio"."""
    candidates = []
    for number, line in enumerate(lines, 1):
        for separator in [mark for mark in "\t;,|" if mark in line] or ["\t"]:
            (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
            names = [cell.strip() for cell in cells]
            columns = _columns(names)
            if "path" in columns:
                if "text" in columns or names[columns["path"]].lower() == "path":
                    return number, separator, names
                candidates.append((number, separator, names))
    if not candidates:
        _fail(f"{file} has no column called path; start it with a header such as path,text")
    return candidates[0]


def _cells(file: Path, lines: list[str], top: int, separator: str) -> list[tuple[int, list[str]]]:
    """The rows after line `top`, each with its line's number."""

    def parse(**dialect: Any) -> list[tuple[int, list[str]]]:
        reader = csv.reader(lines[top:], delimiter=separator, skipinitialspace=True, **dialect)
        rows, line = [], top + 1
        for cells in reader:
            # An unclosed quote swallows the rows below it, and they would go unscored.
            if any("\n" in c and ("\t" in c or _AUDIO_NAME.search(c)) for c in cells):
                raise csv.Error(f"line {line}: a quote is opened and not closed")
            rows.append((line, [cell.strip() for cell in cells]))
            line = top + reader.line_num + 1
        return rows

    # Spreadsheets quote some cells of a TSV, while in Common Voice's a quote is just text.
    may_be_unquoted = separator == "\t" and '"' not in lines[top - 1]
    try:
        return parse(strict=may_be_unquoted)
    except csv.Error as error:
        return parse(quoting=csv.QUOTE_NONE) if may_be_unquoted else _fail(f"{file}, {error}")
