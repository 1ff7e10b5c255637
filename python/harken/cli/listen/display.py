"""Shows a stream's updates: redrawn in place on a terminal, and as JSON lines elsewhere."""

import json
import math
import os
import re
import sys
import threading
import unicodedata
from dataclasses import asdict
from typing import Any

from harken.cli.common.console import emit, report
from harken.results import Update, Word

_NOTABLE_LAG = 2.0  # seconds

_ERASE_BELOW = "\r\x1b[J"
_DIM, _PLAIN = "\x1b[2m", "\x1b[0m"
# Control characters, line breaks, and those that reorder what follows them.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Display:
    """One thread calls `show`, and any thread may call `report`."""

    def show(self, update: Update) -> None:
        raise NotImplementedError

    def report(self, message: str) -> None:
        report(message)

    def close(self) -> None:
        """Leave only the confirmed text."""


def open_display(is_dictated: bool = False) -> Display:
    if not sys.stdout.isatty():
        return _JsonLines()
    if os.environ.get("TERM") == "dumb":
        return _DumbTerminal()
    return _Terminal(can_dim=not os.environ.get("NO_COLOR"), is_dictated=is_dictated)


class _JsonLines(Display):
    def show(self, update: Update) -> None:
        fields = asdict(update, dict_factory=_json_fields)
        fields |= {"language": update.language, "speech_since": update.speech_since}
        emit(json.dumps(fields, ensure_ascii=False) + "\n")


class _DumbTerminal(Display):
    """A terminal that cannot erase, so it is shown only whole segments."""

    def __init__(self) -> None:
        self._was_behind = False

    def show(self, update: Update) -> None:
        lines = (_label(segment.speaker) + segment.text.strip() for segment in update.segments)
        emit("".join(_safe(line) + "\n" for line in lines))
        lag = _lag_notice(update)
        if lag and not self._was_behind:
            report(lag)
        self._was_behind = bool(lag)


class _Terminal(Display):
    """Full rows of confirmed text are written once. Everything below them is redrawn each time.

    The cursor rests where the redrawn part begins, so erasing that part needs no count of its rows,
    which resizing the window would change.
    """

    def __init__(self, can_dim: bool, is_dictated: bool = False) -> None:
        self._can_dim, self._is_dictated = can_dim, is_dictated
        self._drawing = threading.Lock()
        self._confirmed = ""  # the confirmed text that is still being redrawn
        self._hypothesis = self._lag = ""
        self._speaker: str | None = None

    def show(self, update: Update) -> None:
        with self._drawing:
            text = update.confirmed
            if any(word.speaker for word in update.words):
                self._hypothesis = self._lag = text = ""
                for word in update.words:
                    self._add_labelled(word)
            *lines, text = text.split("\n") if self._is_dictated else [text]
            for line in lines:
                self._hypothesis = self._lag = ""
                self._confirmed = (self._confirmed + _safe(line)).lstrip(" ") or " "
                self._draw(ends_line=True)
            self._confirmed = (self._confirmed + _safe(text)).lstrip(" ")
            self._hypothesis, self._lag = _safe(update.hypothesis), _lag_notice(update)
            self._draw(ends_line=update.utterance_ended and not self._is_dictated)

    def report(self, message: str) -> None:
        with self._drawing:
            emit(_ERASE_BELOW)
            report(message)
            self._draw()

    def close(self) -> None:
        with self._drawing:
            self._hypothesis = self._lag = ""
            self._draw(ends_line=True)

    def _add_labelled(self, word: Word) -> None:
        """Each turn begins a line, with its speaker."""
        if word.speaker != self._speaker:
            if self._confirmed:
                self._draw(ends_line=True)
            self._speaker, self._confirmed = word.speaker, _safe(_label(word.speaker)).rstrip()
        self._confirmed += _safe(word.word)

    def _draw(self, ends_line: bool = False) -> None:
        columns, lines = os.get_terminal_size(sys.stdout.fileno())
        # Terminals disagree on what follows a character in the last column.
        width, height = max((columns or 80) - 1, 2), lines or 24
        done = [self._confirmed[start:end] for start, end in _wrap(self._confirmed, width)]
        self._confirmed = done.pop() if done and not ends_line else ""
        # The cursor cannot return to a row that has scrolled away.
        rows = self._open_rows(width)[: max(height - bool(self._lag), 1)]
        if self._lag and len(rows) < height:
            rows.append(self._dimmed(f"({self._lag})"[:width]))
        back = f"\x1b[{len(rows) - 1}A" if len(rows) > 1 else ""
        emit(_ERASE_BELOW + "\r\n".join([*done, *(rows or [""])]) + back + "\r")

    def _open_rows(self, width: int) -> list[str]:
        hypothesis = self._hypothesis if self._confirmed else self._hypothesis.lstrip(" ")
        if hypothesis and not self._can_dim:
            hypothesis = re.sub(r"^( *)(.*)", r"\1[\2]", hypothesis)
        text, edge = self._confirmed + hypothesis, len(self._confirmed)
        return [
            text[start : min(edge, end)] + self._dimmed(text[max(edge, start) : end])
            for start, end in _wrap(text, width)
        ]

    def _dimmed(self, text: str) -> str:
        return _DIM + text + _PLAIN if text and self._can_dim else text


def _label(speaker: str | None) -> str:
    return f"[{speaker}]: " if speaker else ""


def _safe(text: str) -> str:
    return _UNSAFE.sub(" ", text)


def _lag_notice(update: Update) -> str:
    return f"{update.lag:.0f} s behind" if update.lag >= _NOTABLE_LAG else ""


def _wrap(text: str, width: int) -> list[tuple[int, int]]:
    """Where each row starts and ends. Unlike `textwrap`, it counts columns."""
    rows, start, end, used = [], 0, 0, 0
    while end < len(text):
        used += _columns(text[end])
        if used <= width:
            end += 1
            continue
        # Scripts of wide characters may break anywhere.
        space = -1 if _columns(text[end]) == 2 else text.rfind(" ", start + 1, end + 1)
        rows.append((start, end if space < 0 else space))
        start = end = end if space < 0 else space + 1
        used = 0
    return [*rows, (start, end)] if text else []


def _columns(character: str) -> int:
    if character == "\ufe0f":  # widens the character before it into an emoji
        return 1
    if unicodedata.category(character) in ("Mn", "Me"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1


def _json_fields(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """Leave out what was not asked for. JSON has no NaN or infinity, so those become null."""
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in fields
        if value is not None and (key, value) != ("heard", True)
    }
