"""Turns a stream's updates into the items and events of OpenAI's Realtime protocol."""

import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from harken import Stream, Update, Word
from harken.results import all_warnings
from harken.server.api.realtime_settings import Settings
from harken.server.api.replies import findings, logprobs, usage
from harken.server.api.speakers import SpeakerLetters

_TRANSCRIPTION = "conversation.item.input_audio_transcription"


def new_id(kind: str) -> str:
    return f"{kind}_{os.urandom(12).hex()}"


@dataclass
class Buffer:
    """The audio up to a client's commit, which has a stream of its own."""

    stream: Stream
    start: float  # on the session's clock
    settings: Settings
    letters: SpeakerLetters
    seconds: float = 0.0
    seconds_in_items: float = 0.0
    is_committed: bool = False
    is_cleared: bool = False


@dataclass
class _Item:
    id: str = field(default_factory=lambda: new_id("item"))
    text: str = ""
    hypothesis: str = ""
    words: list[Word] = field(default_factory=list)
    languages: list[str | None] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Items:
    def __init__(self, send: Callable[..., Awaitable[None]], is_beta: Callable[[], bool]) -> None:
        self._send = send
        self._is_beta = is_beta
        self._previous_item: str | None = None
        self._previous_end_ms = 0

    async def follow(self, buffer: Buffer) -> None:
        item, is_answered, announced = None, False, None
        async for update in buffer.stream:
            if buffer.is_cleared:  # while this update was on its way
                return
            hears_speech = update.speech_since not in (None, announced)
            has_news = update.confirmed or update.hypothesis or all_warnings(update)
            if item is None and (hears_speech or has_news):
                item, announced = await self._begin_item(buffer, update), update.speech_since
            if item is None:
                continue
            await self._send_text(item, buffer, update)
            await self._send_speakers(item, buffer, update)
            was_noise = update.speech_since is None and not (item.text or item.hypothesis)
            if (update.utterance_ended or was_noise) and buffer.settings.turns:
                end = item.words[-1].end if item.words else update.time
                self._previous_end_ms = round(1000 * (buffer.start + end))
                stop = {"item_id": item.id, "audio_end_ms": self._previous_end_ms}
                await self._send("input_audio_buffer.speech_stopped", **stop)
                # A hypothesis model may be well into the next turn.
                next_turn = min([update.time, *(word.start for word in update.hypothesis_words)])
                await self._complete(item, buffer, next_turn)
                item, is_answered = None, buffer.is_committed
        # A commit always gets an item, if need be an empty one, since the client waits for it.
        if item or (buffer.is_committed and not is_answered):
            await self._complete(item or _Item(), buffer, buffer.seconds)

    async def _begin_item(self, buffer: Buffer, update: Update) -> _Item:
        item = _Item()
        if buffer.settings.turns:
            words = (*update.words, *update.hypothesis_words)
            starts = [update.time, update.speech_since, *(word.start for word in words)]
            start = round(1000 * (buffer.start + min(s for s in starts if s is not None)))
            # The padding takes nothing from the turn before, nor from committed or cleared audio.
            earliest = max(self._previous_end_ms, round(1000 * buffer.start))
            start = max(start - buffer.settings.padding_ms, min(start, earliest))
            await self._send(
                "input_audio_buffer.speech_started", item_id=item.id, audio_start_ms=start
            )
        return item

    async def _send_text(self, item: _Item, buffer: Buffer, update: Update) -> None:
        place = {"item_id": item.id, "content_index": 0}
        words = list(update.words)
        if words and not item.words:
            words[0] = replace(words[0], word=words[0].word.lstrip())
        if delta := update.confirmed if item.text else update.confirmed.lstrip():
            item.text += delta
            await self._send(
                f"{_TRANSCRIPTION}.delta", delta=delta, **place, **_logprobs(words, buffer)
            )
        if words:
            item.words += words
            item.languages.append(update.language)
        item.warnings += all_warnings(update)
        if delta or update.hypothesis != item.hypothesis:
            item.hypothesis = update.hypothesis
            await self._send("harken.hypothesis", text=item.hypothesis, **place)

    async def _send_speakers(self, item: _Item, buffer: Buffer, update: Update) -> None:
        for segment in update.segments:
            if segment.speaker:
                times = {"start": buffer.start + segment.start, "end": buffer.start + segment.end}
                fields = buffer.letters.describe(segment) | times | {"id": new_id("seg")}
                place = {"item_id": item.id, "content_index": 0}
                await self._send(f"{_TRANSCRIPTION}.segment", **fields, **place)

    async def _complete(self, item: _Item, buffer: Buffer, end: float) -> None:
        seconds, buffer.seconds_in_items = end - buffer.seconds_in_items, end
        previous, self._previous_item = self._previous_item, item.id
        await self._send("input_audio_buffer.committed", item_id=item.id, previous_item_id=previous)
        await self._send(
            "conversation.item.created" if self._is_beta() else "conversation.item.added",
            previous_item_id=previous,
            item={
                "id": item.id,
                "object": "realtime.item",
                "type": "message",
                "role": "user",
                "status": "completed",
                "content": [{"type": "input_audio"}],
            },
        )
        await self._send(
            f"{_TRANSCRIPTION}.completed",
            item_id=item.id,
            content_index=0,
            transcript=item.text,
            usage=usage(seconds),
            **findings(item.languages, item.warnings),
            **_logprobs(item.words, buffer),
        )


def _logprobs(words: Sequence[Word], buffer: Buffer) -> dict[str, Any]:
    return {"logprobs": logprobs(words)} if buffer.settings.include else {}
