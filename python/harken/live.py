"""Live transcription: audio goes in as it arrives, and text comes out in updates."""

import threading
import warnings
import weakref
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from harken import _core
from harken.errors import Cancelled, OptionError
from harken.media import live_block
from harken.native.shutdown import Watch, inside_core
from harken.options.table import parse_options, to_json
from harken.results import Update

_SIGNAL_WAIT = 0.1  # so that Ctrl-C and `close` are noticed
_SHORTEST_WAIT = 0.005
_LONGEST_WAIT = 0.02  # so that `end`, and words confirmed in the background, are noticed soon


class Stream:
    """Made by `Model.stream`. One thread may feed it while another takes its updates."""

    def __init__(
        self,
        model: _core.Model,
        options: _core.Options,
        sample_rate: int,
        channels: int,
        speakers: _core.SpeakerTracker | None = None,
    ) -> None:
        layout = to_json({"sample_rate": sample_rate, "channels": channels})
        self._closed = threading.Event()
        self._ended = threading.Event()
        self._core: _core.Stream | None = _core.Stream(
            model, options, layout, Watch(self._closed), speakers
        )
        # Opens a stream with the same settings and speakers, to take its updates after this one.
        self._successor: Callable[[], Stream] | None = partial(
            Stream, model, options, sample_rate, channels, self._core.speakers()
        )
        # A hypothesis model has a thread in the core, which must end before Python does.
        self._stop = weakref.finalize(self, self._core.stop)
        for message in self._core.warnings():
            warnings.warn(message, stacklevel=3)
        self._channels = int(channels)
        self._loose_bytes = b""
        self._updating = threading.Lock()
        self._finished = False
        self._warnings: list[str] = []

    @property
    def backlog(self) -> float:
        """Seconds of audio that have been fed, and that no update has taken yet."""
        return self._open().waiting()

    @property
    def interval(self) -> float:
        """Seconds of audio that a loop over the stream lets gather between updates."""
        return self._open().interval()

    @property
    def seconds_until_due(self) -> float:
        return self._open().seconds_until_due()

    def feed(self, samples: ArrayLike | bytes) -> None:
        """Buffer the next samples: an array, or any number of bytes of 16-bit little-endian PCM.

        It does no inference and never waits for any, so an audio callback may call it.
        """
        if self._ended.is_set():
            raise OptionError("the stream has ended, and takes no more audio")
        loose = self._loose_bytes
        if isinstance(samples, bytes | bytearray | memoryview):
            data = loose + bytes(samples)
            whole = len(data) - len(data) % (2 * self._channels)
            samples = np.frombuffer(data[:whole], "<i2").reshape(-1, self._channels)
            loose = data[whole:]
        self._open().feed(live_block(samples, self._channels))
        self._loose_bytes = loose

    def set_hotwords(self, hotwords: str | Sequence[str] | None) -> None:
        """Replace them, from the next update on. Any thread may call it."""
        self._open().set_hotwords(parse_options({"hotwords": hotwords}, _core.Use.STREAMS))

    def update(self) -> Update:
        """Make one pass over the audio that has arrived, or over 30 s of it if there is more."""
        self._issue_warnings()
        with self._updating, inside_core():
            return self._keep_warnings(self._open().update())

    def end(self) -> None:
        """Say that no more audio will come, which lets a loop over the stream finish."""
        self._ended.set()
        if core := self._core:
            core.end()

    def finish(self) -> Update:
        """End the audio, and confirm all that is left."""
        self.end()
        with self._updating, inside_core():
            update = self._open().finish()
            self._finished = True
            return update

    def close(self) -> None:
        """Abandon the stream. An update under way raises `Cancelled`, and so does a loop."""
        self._closed.set()
        self._ended.set()
        self._core = self._successor = None
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Update]:
        """Yield each update that has something new, at the stream's interval, until `end`."""
        while not self._finished:
            with inside_core():
                is_due = self._open().wait_until_due(_SIGNAL_WAIT)
            if is_due and (update := self._advance()):
                yield update

    async def __aiter__(self) -> AsyncIterator[Update]:
        """The same, with each pass in a thread. Cancelling the task closes the stream."""
        import asyncio

        try:
            while not self._finished:
                if wait := self.seconds_until_due:
                    await asyncio.sleep(min(max(wait, _SHORTEST_WAIT), _LONGEST_WAIT))
                elif update := await asyncio.to_thread(self._advance):
                    yield update
        except asyncio.CancelledError:
            self.close()
            raise

    def _open(self) -> _core.Stream:
        core = self._core
        if core is None:
            raise Cancelled("the stream was closed")
        return core

    def _advance(self) -> Update | None:
        self._issue_warnings()
        with self._updating, inside_core():
            core = self._open()
            update = core.advance()
            self._finished = core.finished()
            return update and self._keep_warnings(update)

    def _keep_warnings(self, update: Update) -> Update:
        self._warnings += update.warnings
        return update

    def _issue_warnings(self) -> None:
        """This comes before the next update, since a warning may be raised, and would lose text."""
        while self._warnings:
            warnings.warn(self._warnings.pop(0), stacklevel=3)
