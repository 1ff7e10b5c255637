"""The comparison of two surfaces, and the recording of one."""

import inspect

import pytest

from compatibility import facts
from compatibility.readers.python_api import describe_callable


def surface(function):
    return set(describe_callable("f", inspect.signature(function).parameters.values()))


@pytest.mark.parametrize(
    ("today", "expected"),
    [
        (lambda a, b=1, c=2, *, d=3: 0, []),
        (lambda a=0, b=1: 0, []),
        (lambda a, b=2: 0, ["gone or changed: f: keyword b = 1"]),
        (lambda a, *, b=1: 0, ["gone or changed: f: argument 2 is b"]),
        (lambda a, c=2, b=1: 0, ["gone or changed: f: argument 2 is b"]),
        (lambda a, /, b=1: 0, ["gone or changed: f: keyword a"]),
        (lambda a, b=1, *, c: 0, ["new: f: requires c"]),
    ],
)
def test_only_what_breaks_a_caller_is_reported(today, expected):
    additions = {"g", "g: requires x"}
    assert (
        facts.incompatibilities(surface(lambda a, b=1: 0), surface(today) | additions) == expected
    )


def test_recording_keeps_every_line(tmp_path):
    file = tmp_path / "surface.txt"
    file.write_text("b\nc\n")
    facts.add(file, {"a", "c"})
    assert file.read_text() == "a\nb\nc\n"
