"""The text of a Markdown file, with each word on the line where it stood."""

import html
import re

from harken._core import one_line

_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_ENTITY = re.compile(r"&#?\w{1,32};")
_TARGET = r"(?:\((?:[^()\n]|\([^()\n]{0,200}\)){0,2000}\)|\[[^\[\]\s]{0,200}\])"
# Of each match, only the group `text` and the line ends stay. The limits keep the search linear.
_MARKUP = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"\A---\n[\w-]+:.*\n(?:.+\n){0,100}?---$",  # front matter
        r"<!--[\s\S]{0,5000}?-->",
        r"^(?:[ \t]*>)+",
        r"^[ \t]*(?:```|~~~)[^`\n]*$",
        r"^[-=*_|: \t]+$",  # a rule, or the line under a heading or a table's head
        r"^[ \t]*\[[^\[\]\n]{1,200}\]:[ \t]*<?(?:https?:|www\.|[./#]+\w).*",  # a link's target
        r"^[ \t]*#{1,6}[ \t](?P<text>.*?)(?: #+)?$",
        r"^[ \t]*(?:[-+*]|\d{1,3}[.)])[ \t]+(?:\[[ xX]\] )?",
        rf"!\[[^\[\]]{{0,500}}\]{_TARGET}|\[\^\w{{1,50}}\]:?",  # an image, or a footnote's mark
        rf"\[(?P<text>[^\[\]]{{1,500}})\]{_TARGET}",
        r"<(?P<text>https?://[^<>\s]{1,2000})>",
        r"</?[A-Za-z][A-Za-z\d]{0,20}(?:\s[^<>\n]{0,500})?/?>",
        r"^[ \t]*\|(?P<text>.*)\|[ \t]*$",
        r"`+|~~|\\$",
        # Emphasis touches a word, unlike the marks in 2 * 3 and snake_case.
        r"\*{1,3}(?=[^\s*])|(?<=[^\s*])\*{1,3}|\b_{1,3}(?=[^\s_])|(?<=[^\s_])_{1,3}\b",
    )
]
_PARTING = re.compile(r"<br ?/?>|(?<= )\|(?= )")


def strip_markdown(text: str) -> str:
    # As entities, escaped marks are out of the patterns' reach.
    text = _PARTING.sub(" ", _ESCAPE.sub(lambda match: f"&#{ord(match[1])};", text))
    for pattern in _MARKUP:
        text = pattern.sub(_remains, text)
    return _ENTITY.sub(lambda match: one_line(html.unescape(match[0])) or " ", text)


def _remains(match: re.Match[str]) -> str:
    text = match.groupdict().get("text") or ""
    return text + "\n" * (match[0].count("\n") - text.count("\n"))
