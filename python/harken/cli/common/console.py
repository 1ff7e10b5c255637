"""What the commands show: results on standard output, all else on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext


def emit(text: str) -> None:
    """Write to standard output, in UTF-8 whatever the locale."""
    with _hiding_progress_bar():
        sys.stdout.buffer.write(text.encode("utf-8", "replace"))
        sys.stdout.buffer.flush()


def report(message: str) -> None:
    with _hiding_progress_bar():
        print(f"harken: {message}", file=sys.stderr)


@contextmanager
def progress_bar(measure: Callable[[], float | None]) -> Iterator[Callable[[float], None] | None]:
    """On a terminal, show a bar of `measure()` seconds, and yield the function that moves it."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    total = measure()
    layout = "{n:.0f} s of audio [{elapsed}]"
    if total:
        layout = "{percentage:3.0f}%|{bar}| {n:.0f}/{total:.0f} s of audio [{elapsed}<{remaining}]"
    with tqdm(total=total, bar_format=layout, leave=False, dynamic_ncols=True) as bar:

        def advance(seconds_done: float) -> None:
            # The total is an estimate. If the count passes it, tqdm drops the total, which the
            # layout needs.
            bar.n = min(seconds_done, total) if total else seconds_done
            bar.update(0)

        yield advance


def _hiding_progress_bar() -> AbstractContextManager[None]:
    if not sys.stderr.isatty():
        return nullcontext()
    from tqdm import tqdm

    return tqdm.external_write_mode()
