"""Measures lost audio in the formats that store no timestamps."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from av import AudioStream, Packet

_ID3V2_HEADER = re.compile(rb"ID3[\x02-\x04]\x00.([\x00-\x7f]{4})", re.DOTALL)
_APE_HEADER = re.compile(rb"APETAGEX.{4}(.{4})", re.DOTALL)
_TAG_START = re.compile(rb"ID3|TAG|APETAGEX|\xff...\0{9,32}(Xing|Info)", re.DOTALL)


class ByteTally:
    """Estimates lost time from lost bytes."""

    def __init__(self) -> None:
        self.met_tag = False
        self._after_tag = False  # and before the next good frame
        self._tag_bytes_left = self._good_bytes = self._lost_bytes = 0
        self._good_seconds = 0.0

    def holds_audio(self, data: bytes) -> bool:
        """False for padding, and for the tags between files that were joined byte for byte."""
        if self._tag_bytes_left > 0:  # cover art can look like many frames
            self._tag_bytes_left -= len(data)
            return False
        if not _TAG_START.match(data):
            return any(data)
        self.met_tag = self._after_tag = True
        if header := _ID3V2_HEADER.search(data):
            size = sum(byte << 7 * place for place, byte in enumerate(reversed(header[1])))
            self._tag_bytes_left = header.end() + size - len(data)
        elif header := _APE_HEADER.match(data):
            self._tag_bytes_left = int.from_bytes(header[1], "little") - len(data)
        return False

    def count_good(self, packet: Packet[AudioStream]) -> None:
        sound_bytes = len(bytes(packet).lstrip(b"\0"))
        if not self._after_tag:  # the MP3 decoder silently skips zeroed frames
            self._lost_bytes += packet.size - sound_bytes
        self._after_tag = False
        self._good_bytes += sound_bytes
        self._good_seconds += float((packet.duration or 0) * (packet.time_base or 0))

    def count_bad(self, packet: Packet[AudioStream]) -> bool:
        """Count a packet that would not decode, and say whether it was audio."""
        if not self._after_tag:
            self._lost_bytes += packet.size
        return not self._after_tag

    def take_lost_seconds(self) -> float:
        seconds = self._lost_bytes * self._good_seconds / max(self._good_bytes, 1)
        self._lost_bytes = 0
        return seconds if seconds > 0.01 else 0.0  # less than a frame is padding
