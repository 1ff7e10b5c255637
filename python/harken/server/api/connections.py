"""Closes connections on which no request arrives, which uvicorn would keep for ever."""

import asyncio
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol


def protocol_that_times_out(seconds: float) -> type[asyncio.Protocol]:
    class Protocol(H11Protocol):
        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            self.loop.call_later(seconds, self._close_if_idle, None)

        def _close_if_idle(self, earlier: object) -> None:
            """`earlier` is the request that had been answered at the last look, if any."""
            if self.transport.is_closing() or self.transport.get_protocol() is not self:
                return  # a WebSocket has its own limit
            if self.cycle is earlier:
                self.transport.close()
                return
            answered = self.cycle if self.cycle.response_complete else None
            self.loop.call_later(seconds, self._close_if_idle, answered)

    return Protocol
