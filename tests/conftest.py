import os
import signal
from pathlib import Path

import pytest

import harken
from harken._core import default_threads
from tiny_checkpoint import write_reduced

pytest.register_assert_rewrite("helpers", "streaming")

# A background job starts with Ctrl-C ignored, and the processes under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Parallel workers fill the cores already, and more threads would only wait for each other.
THREADS = 1 if "PYTEST_XDIST_WORKER" in os.environ else 2


def pytest_configure(config):
    if config.getoption("numprocesses", None):  # PyTorch's threads spin while they wait
        os.environ.update(OMP_NUM_THREADS="1", OMP_WAIT_POLICY="passive")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """The slow tests run serially, since they share build folders and need all the memory."""
    return min(default_threads(), 4) if config.option.markexpr == "not slow" else 0


@pytest.fixture(scope="session", autouse=True)
def _away_from_the_users_data(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("XDG_DATA_HOME", "XDG_STATE_HOME"):
            patch.setenv(name, str(tmp_path_factory.mktemp(name.lower())))
        yield


@pytest.fixture
def drafters(tmp_path_factory, monkeypatch):
    """The folder of trained drafters, which no other test sees."""
    folder = tmp_path_factory.mktemp("data")
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: folder / "harken")
    monkeypatch.setenv("XDG_DATA_HOME", str(folder))
    return folder / "harken" / "drafters"


@pytest.fixture(scope="session")
def threads():
    return THREADS


@pytest.fixture(scope="session")
def tiny():
    return harken.load("tiny", threads=THREADS)


@pytest.fixture(scope="session")
def base():
    return harken.load("base", threads=THREADS)


@pytest.fixture(scope="session")
def reduced(tmp_path_factory):
    """A checkpoint that compiles quickly. Copy it to change it."""
    return write_reduced(tmp_path_factory.mktemp("reduced"))


@pytest.fixture(scope="session")
def speech():
    """A folder of recorded speech: sets of clips, each with a manifest NAME.tsv beside it."""
    folder = os.environ.get("HARKEN_SPEECH")
    if not folder:
        pytest.skip("HARKEN_SPEECH does not name a folder of recorded speech")
    return Path(folder)
