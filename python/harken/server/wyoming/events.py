"""Reads a client's events. The `wyoming` package trusts their sizes and types, so this does not."""

import asyncio
from http import HTTPStatus
from typing import cast

from pydantic import BaseModel, Field
from wyoming.event import Event, async_read_event

from harken.server.limits import Refusal

LONGEST_HEADER = 64 << 10  # bytes
_LARGEST_PART = 4 << 20  # bytes of an event's data, and of its payload


class Request(BaseModel):
    """The data of `transcribe`."""

    name: str | None = None
    language: str | None = None
    transcript_names: list[str] | None = None
    transcript_terms: list[str] | None = None


class Format(BaseModel):
    """The data of `audio-chunk`."""

    rate: int = Field(ge=1000, le=384000)
    width: int = Field(ge=1, le=4)
    channels: int = Field(ge=1, le=32)


class Echo(BaseModel):
    """The data of `ping`."""

    text: str | None = Field(None, max_length=LONGEST_HEADER)


async def read_event(reader: asyncio.StreamReader) -> Event:
    """Raises `EOFError` if the client has hung up."""
    try:
        event = await async_read_event(cast(asyncio.StreamReader, _BoundedReader(reader)))
    except (AttributeError, KeyError, RecursionError, TypeError):  # JSON of another shape
        event = None
    if event and event.data is None:  # as wyoming 1.7.0 gives it
        event.data = {}
    if event is None or not (isinstance(event.type, str) and isinstance(event.data, dict)):
        raise Refusal(HTTPStatus.BAD_REQUEST, "invalid_event", "that is not a Wyoming event")
    return event


class _BoundedReader:
    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader = reader

    async def readline(self) -> bytes:
        try:
            return await self._reader.readuntil()
        except asyncio.LimitOverrunError:
            raise _too_large(f"first line is longer than {LONGEST_HEADER >> 10} KiB") from None

    async def readexactly(self, count: object) -> bytes:
        if not isinstance(count, int):
            raise TypeError("a length must be a whole number")
        if count > _LARGEST_PART:
            raise _too_large(f"data or payload is larger than {_LARGEST_PART >> 20} MiB")
        return await self._reader.readexactly(count)


def _too_large(reason: str) -> Refusal:
    return Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "too_large", f"the event's {reason}")
