"""Switches the core's profiler on and off, and adds what the system knows of the process."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory

from harken import _core
from harken.profiling.profile import Profile, Span


@contextmanager
def record(core: _core.Model, operators: bool) -> Iterator[Profile]:
    """Yield a profile, and fill it when the block ends, however it does."""
    profile = Profile()
    with TemporaryDirectory(prefix="harken-") if operators else nullcontext() as folder:
        core.start_profile(Path(folder) if folder else None)
        wall, cpu = time.perf_counter(), time.process_time()
        try:
            yield profile
        finally:
            # These come first, because collecting the spans takes time and memory of its own.
            profile.wall_seconds = time.perf_counter() - wall
            profile.cpu_seconds = time.process_time() - cpu
            profile.peak_memory = _peak_memory()
            spans, profile.counters = core.stop_profile()
            profile.spans = tuple(sorted(map(Span._make, spans), key=attrgetter("start")))


def _peak_memory() -> int | None:
    if sys.platform == "win32":
        return None
    # On Linux, getrusage's peak starts from the size of the parent process.
    with suppress(OSError, IndexError):
        return int(Path("/proc/self/status").read_bytes().split(b"VmHWM:")[1].split()[0]) * 1024
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
