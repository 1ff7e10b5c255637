"""Carries a transcript's warnings in formats that have no field for them."""

import json
from collections.abc import Sequence

from harken._core import one_line

_LONGEST_HEADER = 2000  # proxies allow about 4 KB for all of them


def warning_header(warnings: Sequence[str]) -> dict[str, str]:
    """A JSON list, in ASCII. If they do not all fit, its last item counts the rest."""
    shown: list[str] = []
    for warning in warnings:
        if len(json.dumps([*shown, warning])) > _LONGEST_HEADER:
            shown.append(f"and {len(warnings) - len(shown)} more")
            break
        shown.append(warning)
    return {"Harken-Warnings": json.dumps(shown)} if shown else {}


def with_notes(vtt: str, warnings: Sequence[str]) -> str:
    """An arrow would turn a comment into a cue."""
    header, _, cues = vtt.partition("\n\n")
    notes = (f"NOTE {one_line(warning).replace('-->', '→')}" for warning in warnings)
    return "\n\n".join([header, *notes, cues])
