"""Transcripts to read: a title and paragraphs, in Markdown or for Word."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec

from harken._core import ends_sentence, one_line
from harken.errors import HarkenError
from harken.readers.spacing import space_between
from harken.results import Segment, Transcript, all_warnings
from harken.writers.lines import shows_names

# A pause of this many seconds after a sentence ends a paragraph. It shrinks as the paragraph grows,
# to nothing at the usual length.
_PAUSE, _USUAL_CHARACTERS, _MOST_CHARACTERS = 2.0, 900, 2000


@dataclass
class _Paragraph:
    start: float
    end: float
    speaker: str | None
    text: str = ""
    is_complete: bool = False  # its last spoken sentence has ended
    is_heading: bool = False

    def is_ended_by(self, segment: Segment) -> bool:
        if self.speaker != segment.speaker or self.is_heading or _is_label(segment):
            return True
        pause = segment.start - self.end
        if not self.is_complete:
            return pause >= 2 * _PAUSE or len(self.text) > _MOST_CHARACTERS
        return pause >= _PAUSE * (1 - len(self.text) / _USUAL_CHARACTERS)

    def add(self, segment: Segment) -> None:
        text = segment.text.rstrip()
        if not _is_unheard(segment):
            self.is_complete = ends_sentence(text)
        elif not self.text:
            self.is_heading = text[-1:].isalnum()
        self.text += space_between(self.text, segment.text) + segment.text
        self.end = segment.end


def _is_unheard(segment: Segment) -> bool:
    """A part of an aligned text that takes no time, such as a heading or a note."""
    words = segment.words or ()
    return bool(words) and not any(word.heard or word.end > word.start for word in words)


def _is_label(segment: Segment) -> bool:
    return segment.text.endswith((":", "\uff1a")) and _is_unheard(segment)


def _paragraphs(
    result: Transcript, times: bool, labels: str | None
) -> Iterator[tuple[str, str, str]]:
    """Each one's time if it is wanted, its speaker if that has changed, and its text."""
    found: list[_Paragraph] = []
    for segment in result.segments:
        if not one_line(segment.text):
            continue
        if not found or found[-1].is_ended_by(segment):
            found.append(_Paragraph(segment.start, segment.end, segment.speaker))
        found[-1].add(segment)
    speaker = None
    for paragraph in found:
        name = one_line(paragraph.speaker or "") if paragraph.speaker != speaker else ""
        speaker = paragraph.speaker
        minutes, seconds = divmod(int(paragraph.start), 60)
        time = f"{minutes // 60:02d}:{minutes % 60:02d}:{seconds:02d}" if times else ""
        dash = "\u2013 " if name and labels == "dashes" else ""
        yield time, name if shows_names(labels) else "", dash + one_line(paragraph.text)


def markdown(result: Transcript, title: str, times: bool, labels: str | None) -> str:
    blocks = [f"# {_escaped(one_line(title))}"]
    for time, name, text in _paragraphs(result, times, labels):
        parts = [time and f"`{time}`", name and f"**{_escaped(name)}:**", _escaped(text)]
        blocks.append(" ".join(filter(None, parts)))
    if notes := all_warnings(result):
        blocks += ["## Notes", "\n".join(f"- {_escaped(one_line(note))}" for note in notes)]
    return "\n\n".join(blocks) + "\n"


def _escaped(text: str) -> str:
    """What CommonMark or GitHub would take for markup: anywhere, or at the start of a line."""
    text = re.sub(r"[\\`*_\[\]<>&#|~$]", r"\\\g<0>", text)
    return re.sub(r"^(\d*)([-+=]|[.)](?= |$))", r"\1\\\2", text)


def require_docx() -> None:
    if not find_spec("docx"):
        raise HarkenError("docx needs the documents extra; run `pip install 'harken[documents]'`")


def docx(result: Transcript, title: str, times: bool, labels: str | None) -> bytes:
    require_docx()
    from docx import Document
    from docx.shared import RGBColor

    document = Document()
    properties = document.core_properties
    properties.author = properties.comments = ""  # the library's template names the library
    properties.title = _for_xml(one_line(title))[:255]
    document.add_heading(_for_xml(one_line(title)), level=0)
    for time, name, text in _paragraphs(result, times, labels):
        paragraph = document.add_paragraph()
        if time:
            paragraph.add_run(f"{time}  ").font.color.rgb = RGBColor(0x66, 0x66, 0x66)
        if name:
            paragraph.add_run(_for_xml(f"{name}: ")).bold = True
        paragraph.add_run(_for_xml(text))
    if notes := all_warnings(result):
        document.add_heading("Notes", level=2)
        for note in notes:
            document.add_paragraph(_for_xml(one_line(note)), style="List Bullet")
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def _for_xml(text: str) -> str:
    return re.sub("[\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
