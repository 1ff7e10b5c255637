"""Transcripts in Whisper's JSON, with the fields that Harken adds."""

import math
from dataclasses import asdict
from typing import Any

from harken.results import Transcript


def as_json(result: Transcript) -> dict[str, Any]:
    """Whisper's result dictionary, followed by the fields that Harken adds."""
    document = {
        "text": result.text,
        "segments": [asdict(segment, dict_factory=json_fields) for segment in result.segments],
        "language": result.language,
        "duration": result.duration,
        "warnings": list(result.warnings),
        "dropped": [asdict(dropped, dict_factory=json_fields) for dropped in result.dropped],
    }
    if result.language_probability is not None:
        document["language_probability"] = result.language_probability
    if result.turns:
        document["turns"] = [asdict(turn) for turn in result.turns]
    return document


def json_fields(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    """Leave out what was not asked for. JSON has no NaN or infinity, so those become null."""
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in fields
        if value is not None and (key, value) != ("heard", True)
    }
