import os
import signal
from pathlib import Path

import pytest

import harken

pytest.register_assert_rewrite("helpers")

# A background job starts with Ctrl-C ignored, and the processes under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def tiny():
    return harken.load("tiny", threads=2)


@pytest.fixture(scope="session")
def base():
    return harken.load("base", threads=2)


@pytest.fixture(scope="session")
def speech():
    """A folder of recorded speech: sets of clips, each with a manifest NAME.tsv beside it."""
    folder = os.environ.get("HARKEN_SPEECH")
    if not folder:
        pytest.skip("HARKEN_SPEECH does not name a folder of recorded speech")
    return Path(folder)
