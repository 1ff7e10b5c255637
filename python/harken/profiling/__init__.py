"""Where a model's time goes. docs/profiling.md explains the stages and the counters."""

from harken.profiling.profile import Profile, Span, Timing
from harken.profiling.recorder import record

__all__ = ["Profile", "Span", "Timing", "record"]
