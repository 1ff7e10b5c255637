"""Nothing in surface.txt may go or change. docs/compatibility.md says how it grows."""

import os
from pathlib import Path

import pytest

from builds import require
from compatibility import facts
from compatibility.readers import (
    c_api,
    commands,
    cpp_wrapper,
    environment,
    python_api,
    realtime,
    routes,
)
from compatibility.samples import unpack_bundle

SURFACE = Path(__file__).with_name("surface.txt")


@pytest.fixture
def check(request):
    """Compares the lines that begin with one word."""

    def compare(part, lines):
        today = set(lines)
        released = {line for line in facts.read(SURFACE) if line.startswith(f"{part} ")}
        if broken := facts.incompatibilities(released, today):
            pytest.fail("\n".join(broken), pytrace=False)
        if request.config.getoption("record_surface", False):
            facts.add(SURFACE, today)
        else:
            assert released, f"{SURFACE.name} has no lines for {part}"

    return compare


def test_python(check, tiny):
    check("python", python_api.describe(tiny))


def test_commands(check):
    check("command", commands.describe())


def test_routes(check, server):
    check("route", routes.describe(server))


def test_realtime(check, server):
    check("realtime", realtime.describe(server))


def test_environment(check, server, tmp_path):
    check("environment", environment.describe(server, tmp_path))


def test_c(check, tmp_path):
    require("cc", "a C compiler")
    if not (program := os.environ.get("HARKEN_CPP_TESTS")):
        pytest.skip("HARKEN_CPP_TESTS does not name the program that tests/run builds")
    # A built program looks for the library under one of these names.
    names = ("libharken.so.1", "libharken.1.dylib", "harken.dll")
    build = Path(program).parents[1]
    (library,) = (x for name in names for x in (build / name, build / "cpp" / name) if x.exists())
    bundle = unpack_bundle(tmp_path / "bundle", "bundle-1-int8")
    check("c", c_api.describe(library, bundle, tmp_path))


def test_cpp(check, tmp_path):
    require("c++", "a C++ compiler")
    check("c++", cpp_wrapper.describe(tmp_path))
