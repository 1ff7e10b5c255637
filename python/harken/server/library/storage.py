"""The audio files, in a folder or wherever else fsspec reaches."""

import io
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from harken.errors import HarkenError
from harken.files import replacing

_CHUNK = 1 << 20


def named_reader(descriptor: int, name: str) -> io.FileIO:
    """Reopen a descriptor from its start, under `name`, which gives its type and labels errors."""
    file = io.FileIO(descriptor, closefd=False)
    file.name = name
    file.seek(0)
    return file


def named_view(file: IO[bytes], name: str) -> IO[bytes]:
    """The same for any open file. Media readers would copy one that is not of a built-in type."""

    class View(io.RawIOBase):
        readinto, seek, tell = file.readinto, file.seek, file.tell  # type: ignore[attr-defined]
        readable = seekable = file.seekable

    view: Any = View()
    view.name = name
    return io.BufferedReader(view)


def audio_key(recording: str) -> str:
    return f"audio/{recording}"


def playback_key(recording: str) -> str:
    return f"playback/{recording}"


class Storage:
    def __init__(self, place: str) -> None:
        try:
            # Other processes write here too, so directory listings must not be cached.
            self._files, self._root = fsspec.url_to_fs(place, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise HarkenError(f"cannot use the storage: {error}") from error
        self._is_local = isinstance(self._files, LocalFileSystem)

    def put(self, key: str, source: IO[bytes]) -> None:
        """Store all of the file, or nothing."""
        source.seek(0)
        path = self._path(key)
        if self._is_local:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                shutil.copyfileobj(source, file, _CHUNK)
            return
        file = self._files.open(path, "wb")
        try:
            shutil.copyfileobj(source, file, _CHUNK)
        except BaseException:
            file.discard()
            raise
        file.close()

    @contextmanager
    def fetch(self, key: str, name: str) -> Iterator[IO[bytes]]:
        """The file itself or a temporary copy, on this machine and under `name`."""
        with open(self._path(key), "rb") if self._is_local else tempfile.TemporaryFile() as file:
            if not self._is_local:
                with self._files.open(self._path(key), "rb") as remote:
                    shutil.copyfileobj(remote, file, _CHUNK)
                file.flush()
            yield named_reader(file.fileno(), name)

    def open(self, key: str) -> IO[bytes]:
        """For reading a little, anywhere in the file."""
        file: IO[bytes] = self._files.open(self._path(key), "rb", block_size=_CHUNK)
        return file

    def remove_partial_files(self, age: float) -> None:
        """Only a folder has any. Elsewhere a file appears when it is whole."""
        for pattern in ("audio/", "playback/") if self._is_local else ():
            for path in Path(self._root).glob(f"{pattern}.*.partial"):
                with suppress(FileNotFoundError):
                    if time.time() - path.stat().st_mtime >= age:
                        path.unlink()

    def chunks(self, key: str, start: int, end: int) -> Iterator[bytes]:
        for offset in range(start, end, _CHUNK):
            yield self._files.cat_file(self._path(key), start=offset, end=min(offset + _CHUNK, end))

    def remove(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._files.rm(self._path(key), recursive=True)

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"
