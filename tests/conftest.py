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

# `tests/setup --full` puts it there. Without it, speakers have the bundled model.
_CAMPPLUS = Path(__file__).parents[1] / ".venv/campplus.pt"
os.environ.setdefault("HARKEN_SPEAKER_CHECKPOINT", str(_CAMPPLUS))

# Parallel workers fill the cores already, and more threads would only wait for each other.
THREADS = 1 if "PYTEST_XDIST_WORKER" in os.environ else 2


# Without --full or a path, only these run. They need neither PyTorch nor any model but tiny.
QUICK_FILES = {
    Path(__file__).parent / folder / f"test_{name}.py"
    for folder, names in {
        "": "imports",
        "commands": "cli kept_files",
        "compatibility": "abi stored_transcript",
        "media": "audio_faults media seeking stale_headers tracks",
        "native": "cpp",
        "transcription": "documents guards languages lost_speech options state stream subtitles "
        "vocabulary windows words writers",
    }.items()
    for name in names.split()
}


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run every test, and fail on a skip")


def runs_only_quick(config):
    return not config.option.full and config.args_source != config.ArgsSource.ARGS


def pytest_ignore_collect(collection_path, config):
    # Folders too, since their conftest.py may import what only --full installs.
    if runs_only_quick(config):
        return not any(path.is_relative_to(collection_path) for path in QUICK_FILES) or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    def applies(item):
        lacks_speech = "speech" in item.fixturenames and not os.environ.get("HARKEN_SPEECH")
        is_for_another_system = any(mark.args[0] for mark in item.iter_markers("skipif"))
        is_left_out = runs_only_quick(config) and not item.get_closest_marker("quick")
        return not (lacks_speech or is_for_another_system or is_left_out)

    for item in items:
        needs_more = {"base", "speech", "slow", "speakers"} & {
            *item.fixturenames,
            *(mark.name for mark in item.iter_markers()),
        }
        if item.path in QUICK_FILES and not needs_more:
            item.add_marker("quick")
    config.hook.pytest_deselected(items=[item for item in items if not applies(item)])
    items[:] = filter(applies, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return failed_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return failed_if_skipped((yield), collector.config)


def failed_if_skipped(report, config):
    if report.skipped and config.option.full:
        report.outcome, report.longrepr = "failed", report.longrepr[2]
    return report


def pytest_configure(config):
    if config.getoption("numprocesses", None):  # PyTorch's threads spin while they wait
        os.environ.update(OMP_NUM_THREADS="1", OMP_WAIT_POLICY="passive")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers(config):
    """The slow tests run serially, since they share build folders and need all the memory."""
    return min(default_threads(), 4) if "not slow" in config.option.markexpr else 0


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
    return Path(os.environ["HARKEN_SPEECH"])
