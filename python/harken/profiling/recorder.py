"""Switches the core's profiler on and off, and adds what the system knows of the process."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harken import _core
from harken.profiling.profile import Profile


@contextmanager
def record(core: _core.Model, operators: bool) -> Iterator[Profile]:
    """Yield a profile, and fill it when the block ends, however it does."""
    profile = Profile()
    core.start_profile(operators)
    wall, cpu = time.perf_counter(), time.process_time()
    try:
        yield profile
    finally:
        # These come first, because collecting the spans takes time and memory of its own.
        profile.wall_seconds = time.perf_counter() - wall
        profile.cpu_seconds = time.process_time() - cpu
        profile.peak_memory = _peak_memory()
        profile.fill(core.stop_profile())


def _peak_memory() -> int | None:
    if sys.platform == "win32":
        return None
    # On Linux, getrusage's peak starts from the size of the parent process.
    with suppress(OSError, IndexError):
        return int(Path("/proc/self/status").read_bytes().split(b"VmHWM:")[1].split()[0]) * 1024
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
