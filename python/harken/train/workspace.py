"""The processes that train together, and the folder in which they keep their work."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

import torch
from accelerate import PartialState  # type: ignore[import-untyped]
from filelock import FileLock, Timeout

from harken.errors import OptionError

T = TypeVar("T")

# One process may wait hours for another to label its share.
_TIMEOUT = timedelta(days=1)


def team() -> PartialState:
    """This process alone, unless `accelerate launch` or `torchrun` started several."""
    return PartialState(cpu=not torch.cuda.is_available(), timeout=_TIMEOUT)


def own_share(items: Sequence[T]) -> Sequence[T]:
    return items[team().process_index :: team().num_processes]


def digest(*values: object) -> str:
    """A file name for what depends on these values."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:12]


@contextmanager
def workspace(kept: Path | None, beside: Path) -> Iterator[Path]:
    """The folder `kept`, or else a hidden one that is deleted if the block succeeds."""
    work = kept or beside.with_name(f".{beside.name}.training")
    work.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if team().is_main_process:
            try:
                stack.enter_context(FileLock(work / "lock", timeout=0))
            except Timeout:
                raise OptionError(f"another training is using {work}") from None
        team().wait_for_everyone()
        yield work
        team().wait_for_everyone()
    if kept is None and team().is_main_process:
        shutil.rmtree(work)
