"""Runs a live stream from its source to the display, and saves the transcript however it ends."""

import math
import signal
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from threading import Event, Thread

from harken.cli.listen.display import Display
from harken.cli.listen.saving import LiveOutput
from harken.cli.listen.sources import POLL, Source, Warn
from harken.live import Stream
from harken.results import DroppedRange, Segment, SpeakerTurn, Transcript, Update, Word

# Seconds of backlog at which the source is paused. A live pipe loses audio then, so this is high.
_HIGH_WATER = 60.0


class Listener:
    def __init__(
        self,
        source: Source,
        stream: Stream,
        display: Display,
        output: Callable[[Warn], LiveOutput] | None,
    ) -> None:
        self._source, self._stream, self._display = source, stream, display
        self._output = output(self._report) if output else None
        self._stopped = Event()
        self._errors: list[Exception] = []
        self._segments: list[Segment] = []
        self._words: list[Word] = []  # confirmed, and in no segment yet
        self._dropped: list[DroppedRange] = []
        self._warnings: list[str] = []
        self._language: str | None = None
        self._duration = 0.0

    def run(self) -> None:
        """A failure of the source or the display ends the audio, and is raised after saving."""
        feeder = Thread(target=self._feed, daemon=True)
        is_complete = False
        with _on_first_signal(self._stop), ExitStack() as afterwards:
            # Python's own printing of a stream's warnings would garble the display.
            afterwards.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", ".* cannot keep up")
            feeder.start()
            afterwards.callback(self._attempt, self._display.close)
            afterwards.callback(feeder.join)
            try:
                for update in self._stream:
                    self._keep(update)
                    if self._output and (update.words or update.segments):
                        self._output.update(self._segments, self._unfinished())
                    self._show(update)
                is_complete = not self._errors
            finally:
                self._stop()
                if self._output and (is_complete or self._segments or self._words):
                    self._output.finish(self._transcript())
        if self._errors:
            raise self._errors[0]

    def _stop(self) -> None:
        self._stopped.set()
        self._stream.end()

    def _feed(self) -> None:
        try:
            with closing(self._source.blocks(self._stopped, self._report, self._warn)) as blocks:
                for block in blocks:
                    self._stream.feed(block)
                    while self._is_full() and not self._stopped.wait(POLL):
                        pass
        except Exception as error:
            if not self._stopped.is_set():  # after a stop, the stream just refuses a last block
                self._errors.append(error)
        finally:
            self._stream.end()

    def _is_full(self) -> bool:
        # Ask the stream for its backlog: updates cannot report it, as silence yields none.
        return self._source.can_wait and self._stream.backlog > _HIGH_WATER

    def _keep(self, update: Update) -> None:
        self._segments += update.segments
        self._words += update.words
        # Segments join into the confirmed text, and need not have words.
        letters = sum(len("".join(segment.text.split())) for segment in update.segments)
        while self._words and letters > 0:
            letters -= len("".join(self._words.pop(0).word.split()))
        self._dropped += update.dropped
        self._language = update.language or self._language
        self._duration = update.time

    def _show(self, update: Update) -> None:
        self._attempt(lambda: self._display.show(update))
        for warning in (*update.warnings, *update.dropped):
            self._report(f"warning: {warning}")

    def _warn(self, message: str) -> None:
        self._warnings.append(message)
        self._report(f"warning: {message}")

    def _report(self, message: str) -> None:
        self._attempt(lambda: self._display.report(message))

    def _attempt(self, write: Callable[[], None]) -> None:
        try:
            write()
        except OSError as error:
            self._errors.append(error)
            self._stop()

    def _unfinished(self) -> list[Segment]:
        """The confirmed words of the sentence under way, as a segment."""
        if not (words := self._words):
            return []
        number, times = len(self._segments), (words[0].start, words[-1].end)
        text, scores = "".join(word.word for word in words), (math.nan,) * 3
        language, speaker = self._language or "", words[0].speaker
        return [Segment(number, 0, *times, text, (), 0, *scores, language, tuple(words), speaker)]

    def _transcript(self) -> Transcript:
        segments = (*self._segments, *self._unfinished())
        return Transcript(
            text="".join(segment.text for segment in segments),
            language=self._language,
            duration=self._duration,
            segments=segments,
            warnings=tuple(self._warnings),
            dropped=tuple(self._dropped),
            turns=tuple(SpeakerTurn(s.start, s.end, s.speaker) for s in segments if s.speaker),
        )


@contextmanager
def _on_first_signal(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` on Ctrl-C, SIGTERM or a hang-up. A further Ctrl-C or SIGTERM aborts.

    Raising KeyboardInterrupt for the first signal could lose an update that the core is returning.
    """
    was_called = False
    hang_ups = [signal.SIGHUP] if hasattr(signal, "SIGHUP") else []  # Windows has none

    def handle(number: int, _: object) -> None:
        nonlocal was_called
        if was_called and number not in hang_ups:  # a closing terminal may send two
            raise KeyboardInterrupt
        was_called = True
        Thread(target=stop).start()  # the interrupted code may hold a lock that `stop` takes

    with ExitStack() as handlers:
        for number in (signal.SIGINT, signal.SIGTERM, *hang_ups):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                handlers.callback(signal.signal, number, signal.signal(number, handle))
        yield
