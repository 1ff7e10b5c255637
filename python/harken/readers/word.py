"""A Word document, as it reads with its tracked changes accepted."""

import io
import re
import zlib
from collections.abc import Iterator
from itertools import takewhile
from xml.etree.ElementTree import Element, ParseError, fromstring
from zipfile import BadZipFile, ZipFile

from harken._core import one_line
from harken.errors import OptionError
from harken.readers.documents import PARAGRAPH_TIME, Document, Line
from harken.text_files import read_limited

_MOST_XML_BYTES = 128 << 20
_TIME = re.compile(rf"\s*({PARAGRAPH_TIME})(\s+)")
# RuntimeError is for a password, an unknown compression, or nesting that is too deep.
_DAMAGE = (BadZipFile, LookupError, ValueError, ParseError, RuntimeError, EOFError, zlib.error)
_NAME = re.compile(r"([^:]{1,200}):(?:\s|$)")
_NOT_TEXT = ("del", "moveFrom", "drawing", "pict", "AlternateContent", "pPr", "rt")
_CHARACTERS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def read_word(data: bytes, name: str) -> Document:
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            body = _read_part(archive, "word/document.xml", name)
            has_styles = "word/styles.xml" in archive.namelist()
            styles = _read_part(archive, "word/styles.xml", name) if has_styles else Element("")
        paragraphs = list(_paragraphs(body, _style_names(styles)))
    except OptionError:
        raise
    except _DAMAGE as error:
        raise OptionError(f"{name} is no Word document, or is damaged or locked") from error

    title = _text_of(paragraphs.pop(0)[1]) if paragraphs and paragraphs[0][0] == "title" else None
    listed = takewhile(lambda each: each[0].startswith("list"), reversed(paragraphs))
    notes = [_text_of(lines) for _, lines in listed][::-1]
    heading = len(paragraphs) - len(notes) - 1
    if heading >= 0 and paragraphs[heading] == ("heading 2", [Line("Notes")]):
        del paragraphs[heading:]
    else:
        notes = []
    return Document([line for _, lines in paragraphs for line in (*lines, Line(""))], title, notes)


def _text_of(lines: list[Line]) -> str:
    return " ".join(line.text for line in lines)


def _read_part(archive: ZipFile, part: str, name: str) -> Element:
    with archive.open(part) as file:
        return fromstring(read_limited(file, f"the text of {name}", _MOST_XML_BYTES))


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _attribute(element: Element | None, name: str = "val") -> str:
    attributes = {} if element is None else element.attrib
    return next((value for key, value in attributes.items() if _local(key) == name), "")


def _style_names(styles: Element) -> dict[str, str]:
    """Word translates a style's id, but not its name."""
    return {
        _attribute(style, "styleId"): _attribute(style.find("{*}name")).lower()
        for style in styles.iterfind("{*}style")
    }


def _find(element: Element, name: str) -> Iterator[Element]:
    for child in element:
        if _local(child.tag) == name:
            yield child
        elif _local(child.tag) not in _NOT_TEXT:
            yield from _find(child, name)


def _paragraphs(body: Element, styles: dict[str, str]) -> Iterator[tuple[str, list[Line]]]:
    """Each one's style and lines. One whose mark was deleted runs on into the next."""
    runs: list[Element] = []
    for paragraph in _find(body, "p"):
        runs += _find(paragraph, "r")
        if paragraph.find("{*}pPr/{*}rPr/{*}del") is not None:
            continue
        style = styles.get(_attribute(paragraph.find("{*}pPr/{*}pStyle")), "")
        (text, bold), runs = _join_runs(runs, styles), []
        lines = (
            _line_of(row[0], bold[row.start() : row.end()], style.startswith(("title", "heading")))
            for row in re.finditer(".+", text)
        )
        if filled := [line for line in lines if line.text or line.speaker]:
            yield style, filled


def _join_runs(runs: list[Element], styles: dict[str, str]) -> tuple[str, list[bool]]:
    """Their text, and whether each character is bold."""
    text, bold = "", list[bool]()
    for run in runs:
        own = "".join(
            part.text or "" if _local(part.tag) == "t" else _CHARACTERS.get(_local(part.tag), "")
            for part in run
        )
        mark = run.find("{*}rPr/{*}b")
        is_bold = mark is not None and _attribute(mark) not in ("0", "false", "off")
        is_strong = styles.get(_attribute(run.find("{*}rPr/{*}rStyle"))) == "strong"
        text += own
        bold += [is_bold or is_strong] * len(own)
    return text, bold


def _line_of(text: str, bold: list[bool], is_heading: bool) -> Line:
    """A name is bold, and ends with a colon. A heading may be all bold, so that has no name."""
    time = _TIME.match(text)
    if time and len(time[2]) < 2 and not any(bold[time.end() : time.end() + 1]):
        time = None  # it is spoken
    start = time.end() if time else 0
    name = None if is_heading else _NAME.match(text, start)
    if name and (not all(bold[start : name.end(1)]) or (text[name.end() :] and all(bold[start:]))):
        name = None
    rest = one_line(text[name.end() if name else start :])
    return Line(rest, one_line(name[1]) if name else None, time[1] if time else None)
