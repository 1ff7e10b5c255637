"""Spans in Chrome's trace event format."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harken.profiling.profile import Span

_PROCESS = 1


def chrome_trace(spans: Sequence["Span"]) -> Iterator[str]:
    """The document in pieces, since there may be millions of spans."""
    yield '{"displayTimeUnit":"ms","traceEvents":[\n'
    for index, event in enumerate(_events(spans)):
        yield (",\n" if index else "") + json.dumps(event, separators=(",", ":"))
    yield "\n]}\n"


def _events(spans: Sequence["Span"]) -> Iterator[dict[str, Any]]:
    yield {"name": "process_name", "ph": "M", "pid": _PROCESS, "args": {"name": "harken"}}
    for track, span in {_track(span): span for span in spans}.items():
        name = f"thread {span.thread}: {_category(span)}s"
        yield {
            "name": "thread_name",
            "ph": "M",
            "pid": _PROCESS,
            "tid": track,
            "args": {"name": name},
        }
    # Of two spans that start together, a viewer nests the later in the earlier.
    for span in sorted(spans, key=lambda span: (_microseconds(span.start), -span.duration)):
        start, end = _microseconds(span.start), _microseconds(span.start + span.duration)
        yield {
            "name": span.name,
            "cat": _category(span),
            "ph": "X",
            "ts": start,
            "dur": end - start,
            "pid": _PROCESS,
            "tid": _track(span),
            **({"args": {"node": span.node}} if span.node else {}),
        }


def _category(span: "Span") -> str:
    return "operator" if span.node else "stage"


def _track(span: "Span") -> int:
    """A track's spans must nest, but one operator straddles `encoder` and `cross_keys`."""
    return _PROCESS + 1 + 2 * span.thread + bool(span.node)


def _microseconds(seconds: float) -> int:
    """By way of the clock's own nanoseconds, so that rounding cannot make neighbours overlap."""
    return round(seconds * 1e9) // 1000
