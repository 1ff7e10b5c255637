"""OpenAI's way of naming speakers: known ones by a sample, and the others by letters."""

import base64
import binascii
from collections.abc import Collection
from itertools import count, product
from string import ascii_uppercase
from typing import Any

from pydantic import BaseModel

from harken import Segment
from harken.server.limits import Refusal, invalid

_MOST_KNOWN = 20


class KnownSpeakers(BaseModel):
    known_speaker_names: tuple[str, ...] = ()
    known_speaker_references: tuple[str, ...] = ()

    def known_speakers(self) -> dict[str, bytes]:
        names, references = self.known_speaker_names, self.known_speaker_references
        if len(names) != len(references):
            raise _refusal("known_speaker_references", "needs one sample for each name")
        if len(set(names)) != len(names) or len(names) > _MOST_KNOWN:
            raise _refusal("known_speaker_names", f"must be up to {_MOST_KNOWN} different names")
        return {name: _read_data_url(url) for name, url in zip(names, references, strict=True)}


class SpeakerLetters:
    """A, B and so on for the speakers without a name, in the order in which they are asked for."""

    def __init__(self, names: Collection[str] = ()) -> None:
        self._labels = {name: name for name in names}
        letters = ("".join(p) for size in count(1) for p in product(ascii_uppercase, repeat=size))
        self._unused = (letter for letter in letters if letter not in names)

    def describe(self, segment: Segment) -> dict[str, Any]:
        speaker = segment.speaker or ""
        if speaker not in self._labels:
            self._labels[speaker] = next(self._unused)
        return {
            "id": f"seg_{segment.id}",
            "start": segment.start,
            "end": segment.end,
            "text": segment.text,
            "speaker": self._labels[speaker],
        }


def _read_data_url(url: str) -> bytes:
    header, _, content = url.partition(",")
    try:
        if header.startswith("data:") and header.endswith(";base64"):
            return base64.b64decode(content.encode())
    except binascii.Error:
        pass
    raise _refusal("known_speaker_references", "must be data URLs: data:audio/wav;base64,...")


def _refusal(param: str, reason: str) -> Refusal:
    return invalid(f"{param} {reason}", param)
