"""The text of a Markdown file, with each word on the line where it stood."""

import re

from markdown_it import MarkdownIt

from harken._core import one_line

_FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*\n(?:.+\n){0,100}?---$", re.MULTILINE)
# HTML's comments and tags, a footnote's mark, and a task's box.
_UNSPOKEN = re.compile(r"<!--.{0,5000}?-->|</?[A-Za-z][^<>]{0,500}>", re.DOTALL)
_MARKS = re.compile(r"\[\^\w{1,50}\]:?|^\[[ xX]\] ")


def strip_markdown(source: str) -> str:
    source = _FRONT_MATTER.sub(_line_ends, source)
    lines, row = [""] * (source.count("\n") + 1), 0
    for block in MarkdownIt().enable(["table", "strikethrough"]).parse(source):
        row = block.map[0] + (block.type == "fence") if block.map else row
        text = block.content
        if block.type == "html_block":
            text = _UNSPOKEN.sub(_line_ends, text)
        elif block.type == "inline":
            parts = (_spoken(part.type, part.content) for part in block.children or ())
            text = _MARKS.sub("", "".join(parts))
        for number, line in enumerate(text.rstrip("\n").split("\n"), row):
            lines[number] = one_line(f"{lines[number]} {line}")
    return "\n".join(lines)


def _spoken(kind: str, content: str) -> str:
    if kind in ("text", "code_inline"):
        return content.replace("\n", " ")  # which only an entity gives
    return "\n" if kind.endswith("break") else " " * content.startswith("<br")


def _line_ends(match: re.Match[str]) -> str:
    return " " + "\n" * match[0].count("\n")
