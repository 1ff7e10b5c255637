"""The audio tracks of a stored upload."""

from contextlib import closing
from typing import Any

from harken.media.containers import Container
from harken.media.report import Report
from harken.media.tracks import choose_tracks
from harken.server.library.recordings import Recordings
from harken.server.library.storage import audio_key, named_view


def tracks_of(recordings: Recordings, id: str) -> list[dict[str, Any]]:
    """Those whose codec is known. Only the file's header is read."""
    name, choice = recordings.file_name(id), recordings.track(id)
    try:
        file = recordings.storage.open(audio_key(id))
    except FileNotFoundError:  # it was deleted meanwhile
        raise recordings.not_found(id) from None
    with file, closing(Container(named_view(file, name), name)) as container:
        usable = {n: s for n, s in enumerate(container.tracks) if s.codec_context is not None}
        read = choose_tracks(container, choice, usable.__contains__, Report([]))
        return [
            {"number": number, "language": stream.language, "is_read": number in read}
            for number, stream in usable.items()
        ]
