"""What the page plays: the upload or a copy of it, with its waveform."""

import json
import os
import tempfile
from contextlib import closing
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from harken.media import AudioReader
from harken.media.conversion import downmixed, resampled
from harken.server.library.database import execute, read, write
from harken.server.library.playable import cut, excerpt, make_playable
from harken.server.library.recordings import Recordings
from harken.server.library.storage import audio_key, playback_key


def claim(connection: sa.Connection, id: str) -> bool:
    """Whether the caller is the one to have the recording prepared."""
    insert = """INSERT INTO playbacks (recording, status) SELECT id, 'preparing' FROM recordings
        WHERE id = :id ON CONFLICT DO NOTHING RETURNING recording"""
    return execute(connection, insert, id=id).first() is not None


class Playbacks:
    def __init__(self, recordings: Recordings) -> None:
        self._recordings = recordings
        self._engine, self._storage = recordings.engine, recordings.storage

    def find(self, id: str) -> sa.Row[Any] | None:
        rows = read(self._engine, "SELECT * FROM playbacks WHERE recording = :id", id=id)
        return rows[0] if rows else None

    def prepare(self, id: str) -> None:
        if not (recording := self._recordings.find(id)):
            return
        name = self._recordings.file_name(id)
        with self._storage.fetch(audio_key(id), name) as upload, tempfile.TemporaryFile() as copy:
            playable = make_playable(upload, self._recordings.track(id), copy)
            size = copy.seek(0, os.SEEK_END) if playable.is_copy else recording["bytes"]
            key = playback_key(id) if playable.is_copy else audio_key(id)
            if playable.is_copy:
                self._storage.put(key, copy)
        update = """UPDATE playbacks SET status = 'ready', media_type = :media_type, file = :key,
            bytes = :size, peaks = :peaks WHERE recording = :id"""
        values = {"media_type": playable.media_type, "peaks": json.dumps(playable.peaks)}
        if not write(self._engine, update, id=id, key=key, size=size, **values):
            self._storage.remove(playback_key(id))  # it was deleted meanwhile

    def fail(self, id: str, reason: str) -> None:
        update = "UPDATE playbacks SET status = 'failed', error = :reason WHERE recording = :id"
        write(self._engine, update, id=id, reason=reason)

    def forget_failure(self, id: str) -> None:
        write(
            self._engine, "DELETE FROM playbacks WHERE recording = :id AND status = 'failed'", id=id
        )

    def excerpt(self, id: str, start: float, end: float) -> NDArray[np.float32]:
        """Mono samples at 16 kHz. Until the playback is ready, all before them is decoded too."""
        if (playback := self.find(id)) and playback.status == "ready":
            with self._storage.open(playback.file) as file:
                return excerpt(file, start, end)
        name, choice = self._recordings.file_name(id), self._recordings.track(id)
        with (
            self._storage.fetch(audio_key(id), name) as upload,
            closing(AudioReader(upload, choice=choice)) as reader,
        ):
            return cut(resampled(downmixed(iter(reader.read, None))), start, end)
