"""Calls a function in a fresh process, whose peak memory is then the function's own.

multiprocessing.Pool hangs if its worker is killed, and ProcessPoolExecutor cannot stop its worker.
"""

import multiprocessing
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TypeVar

from harken.errors import HarkenError

T = TypeVar("T")


def in_own_process(function: Callable[[], T]) -> T:
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_answer, args=(function, sender))
    # The child inherits the ignored SIGINT, so on Ctrl-C it is stopped only by `terminate` below.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        process.start()
    finally:
        signal.signal(signal.SIGINT, handler)
        sender.close()
    try:
        outcome: T | HarkenError | OSError = receiver.recv()
    except EOFError:
        process.join()
        raise HarkenError(f"the measuring process ended with status {process.exitcode}") from None
    except BaseException:
        process.terminate()
        raise
    finally:
        receiver.close()
        process.join()
    if isinstance(outcome, HarkenError | OSError):
        raise outcome
    return outcome


def _answer(function: Callable[[], object], sender: Connection) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwinding removes temporary files
    try:
        outcome = function()
    except (HarkenError, OSError) as error:
        outcome = error
    with suppress(BrokenPipeError):  # the parent was killed
        sender.send(outcome)
