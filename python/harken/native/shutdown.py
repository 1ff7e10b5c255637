"""Stops daemon threads that are in the core before Python exits, or they would crash there."""

import atexit
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_EXIT_TIMEOUT = 2.0  # seconds; a thread notices within 0.1 s, unless it is blocked on input

_exiting_thread: threading.Thread | None = None
_inside: list[object] = []
_left = threading.Event()


class Watch:
    """What the core polls: the caller's cancel event, and the interpreter's exit."""

    def __init__(self, cancel: threading.Event | None) -> None:
        self._cancel = cancel

    def is_set(self) -> bool:
        _leave_if_exiting()
        return self._cancel is not None and self._cancel.is_set()


@contextmanager
def inside_core() -> Iterator[None]:
    _inside.append(token := object())
    try:
        _leave_if_exiting()
        yield
    finally:
        _inside.remove(token)
        if _exiting_thread and not _inside:
            _left.set()


def _leave_if_exiting() -> None:
    if _exiting_thread not in (None, threading.current_thread()):
        raise SystemExit  # ends a thread quietly


@atexit.register
def _wait_for_threads() -> None:
    global _exiting_thread
    _exiting_thread = threading.current_thread()
    if _inside:
        _left.wait(_EXIT_TIMEOUT)
