"""A Markdown file, with each word on the line where it stood."""

import html
import re

from markdown_it import MarkdownIt

from harken._core import one_line
from harken.readers.documents import PARAGRAPH_TIME, Document, Line, labelled

# What the parser would take for text. The limits keep the search linear.
_UNSPOKEN = re.compile(
    r"\A---\n(?:(?:#.*)?\n){0,9}[\w-]+:.*\n(?:(?:[\w-]+:.*|[ #-].*)?\n){0,100}?---$"  # front matter
    r"|<!--(?:(?!<!--)[\s\S]){0,5000}?-->"
    r"|^[ \t]*\[[^\[\]\n^]{1,200}\]:[ \t]*<?(?:https?:|www\.|\.{0,2}/\w|#\w)"  # a link's target
    r"""\S*(?:[ \t]+["'(].*)?[ \t]*$"""
    r"|\[\^\w{1,50}\]:?",  # a footnote's mark
    re.MULTILINE,
)
_REFERENCE = re.compile(r"(!?)\[([^\[\]]{0,500})\]\[[^\[\]\s]{0,200}\]")
_TAG = re.compile(r"</?[A-Za-z][^<>]{0,500}>")
# A task's box, and emphasis that CommonMark does not allow beside East Asian punctuation.
_MARKS = re.compile(r"^\[[ xX]\] |\*\*(?=\S)|(?<=\S)\*\*")
_LONGEST_LIST_NUMBER = 3  # digits; a longer one is a year
# What a paragraph of Harken's own begins with: its time, and its speaker in bold.
_HEAD = re.compile(
    rf"(?:`({PARAGRAPH_TIME})`\s*)?(?:\*\*((?:\\.|[^*\\]){{1,400}}?)(?::\*\*|\*\*:)\s*)?"
)
# It takes their place, or speech such as "42." would open a list.
_STAND_IN = "\u2060 "


def read_markdown(rows: list[str]) -> Document:
    title, notes = None, []
    rows = _UNSPOKEN.sub(_line_ends, "\n".join(rows)).split("\n")
    filled = [index for index, row in enumerate(rows) if row.strip()]
    if filled and rows[filled[0]].startswith("# "):
        title, rows[filled[0]] = _strip(rows[filled[0]]), ""
    last = next((i for i in reversed(filled) if not rows[i].startswith(("- ", "* "))), 0)
    if rows[last].strip() == "## Notes":
        notes = list(filter(None, _strip("\n".join(rows[last + 1 :])).split("\n")))
        del rows[last:]
    heads = [head for row in rows if (head := _HEAD.match(row))]
    rests = (_STAND_IN * bool(head[0]) + head.string[head.end() :] for head in heads)
    texts = (text.removeprefix(_STAND_IN[0]) for text in _strip("\n".join(rests)).split("\n"))
    lines = (
        labelled(text)
        if head.string.startswith("[")
        else Line(text, head[2] and _strip(head[2]), head[1])
        for head, text in zip(heads, texts, strict=False)
    )
    return Document(list(lines), title, notes)


def _strip(source: str) -> str:
    source = _REFERENCE.sub(r"\1[\2]()", source)
    # In a script, "[Bob]: Hello." is no link's definition, and indented text is no code.
    parser = MarkdownIt().enable(["table", "strikethrough"]).disable(["reference", "code"])
    lines, row = [""] * (source.count("\n") + 1), 0
    for block in parser.parse(source):
        row = block.map[0] + (block.type == "fence") if block.map else row
        text = block.content
        if block.type == "html_block":
            text = html.unescape(_TAG.sub(lambda tag: " " + _line_ends(tag), text))
        elif block.type == "inline":
            parts = (_spoken(part.type, part.content) for part in block.children or ())
            text = _MARKS.sub("", "".join(parts))
        elif block.type == "list_item_open" and len(block.info) > _LONGEST_LIST_NUMBER:
            text = block.info + block.markup
        rows = text.rstrip("\n").split("\n", len(lines) - row - 1)
        for number, line in enumerate(rows, row):
            lines[number] = one_line(f"{lines[number]} {line}")
    return "\n".join(lines)


def _spoken(kind: str, content: str) -> str:
    if kind in ("text", "code_inline"):
        return content.replace("\n", " ")  # which only an entity gives
    return "\n" if kind.endswith("break") else " " * content.startswith("<br")


def _line_ends(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n")
