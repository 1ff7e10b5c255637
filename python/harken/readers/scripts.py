"""Tells a file's format, and reads it."""

import os
import re
from pathlib import Path
from typing import TypeAlias

from harken.errors import OptionError
from harken.readers.documents import Document, read_plain
from harken.readers.subtitle_files import SubtitleFile
from harken.readers.tables import read_table
from harken.results import MOST_JSON_BYTES
from harken.text_files import MARK, read_bytes, read_text

Script: TypeAlias = Document | SubtitleFile

# The core takes 8 MiB of spoken text. A file has room for its times, markup and encoding too.
_MOST_BYTES = 32 << 20
_SUBTITLES = (".srt", ".vtt", ".ass", ".ssa")
_MARKDOWN = (".md", ".markdown")
_TABLES = (".tsv", ".csv")
_KNOWN = (".txt", ".text", *_MARKDOWN, ".docx", ".json", *_TABLES, *_SUBTITLES)
_JSON_START = re.compile(r'\s*\{\s*"')


def read_script(source: str | os.PathLike[str], encoding: str | None = None) -> Script:
    """A string is the text itself."""
    if isinstance(source, str):
        if len(source) > _MOST_BYTES:
            raise OptionError("the text is larger than the limit of 8 MiB")
        return _parse(source, "the text", "")
    if not isinstance(source, os.PathLike):
        raise OptionError("the text must be a string, or the pathlib.Path of a text file")
    name, suffix = os.fspath(source), Path(source).suffix.lower()
    if suffix == ".docx":
        from harken.readers.word import read_word

        return read_word(read_bytes(source, _MOST_BYTES), name)
    most_bytes = MOST_JSON_BYTES if suffix == ".json" else _MOST_BYTES
    return _parse(read_text(source, most_bytes, encoding), name, suffix)


def _parse(content: str, name: str, suffix: str) -> Script:
    content = content.encode(errors="replace").decode()
    text = content.lstrip(MARK)
    if suffix == ".json" or _JSON_START.match(text):
        from harken import _core

        return Document.of(_core.read_json(text, name))
    subtitles = SubtitleFile(content)
    if subtitles.cues and (suffix in _SUBTITLES or not subtitles.is_mostly_prose):
        return subtitles
    rows = subtitles.rows
    separators = "\t;," if suffix in _TABLES else "\t"  # prose may list the header's words
    if subtitles.format == "srt" and (table := read_table(rows, name, separators)):
        return Document.of(table)
    if suffix in _SUBTITLES:
        raise OptionError(f"{name} has no cue with times such as 00:00:01,000 --> 00:00:02,500")
    if suffix in _TABLES:
        raise OptionError(f"{name} lacks the columns start, end and text")
    if suffix in _MARKDOWN:
        from harken.readers.markdown import read_markdown

        return read_markdown(rows)
    if suffix[1:].isalpha() and suffix not in _KNOWN:
        raise OptionError(
            f"{name}: Harken cannot read {suffix} files; the formats are {', '.join(_KNOWN)}"
        )
    return read_plain(rows)
