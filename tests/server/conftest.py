import itertools
import os

import numpy as np
import pytest

from helpers import clip, encode, silence

pytest.register_assert_rewrite("service")
from real_parts import S3_SETTINGS, seaweedfs  # noqa: E402
from service import Postgres, Process, Server  # noqa: E402

_numbers = itertools.count()


@pytest.fixture(scope="session", autouse=True)
def _only_what_the_tests_start():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HARKEN_API_KEY", "HARKEN_DATABASE", "HARKEN_SERVER"):
            patch.delenv(name, raising=False)
        patch.setenv("no_proxy", f"127.0.0.1,{os.environ.get('no_proxy', '')}")
        yield


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """With the default limits. Tests that share it leave nothing running."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture
def start(tmp_path):
    """Starts a server or a worker that ends with the test."""
    started = []

    def launch(command, *flags, folder=None, **options):
        folder = folder or tmp_path / f"{command}-{len(started)}"
        is_server = command == "serve"
        kind, first = (Server, ()) if is_server else (Process, (command,))
        started.append(kind(folder, *first, *flags, **options))
        return started[-1].ready()

    yield launch
    for process in started:
        process.kill()


@pytest.fixture(scope="session")
def postgres():
    cluster = Postgres()
    yield cluster
    cluster.remove()


@pytest.fixture
def database_url(postgres):
    return postgres.create(f"library{next(_numbers)}")


@pytest.fixture
def bucket(tmp_path_factory, monkeypatch):
    s3fs = pytest.importorskip("s3fs", reason="needs s3fs, from PyPI")
    with seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as url:
        for name, value in (S3_SETTINGS | {"AWS_ENDPOINT_URL": url}).items():
            monkeypatch.setenv(name, value)
        for name in ("AWS_ENDPOINT_URL_S3", "AWS_PROFILE", "AWS_SESSION_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        files = s3fs.S3FileSystem(
            key="dummy", secret="dummy", endpoint_url=url, use_listings_cache=False
        )
        files.mkdir("library")
        yield files


@pytest.fixture(scope="session")
def conversation():
    """Two voices in turn, as a file."""
    return encode(np.concatenate([clip("a"), silence(0.8), clip("b"), silence(0.8), clip("a")]))


@pytest.fixture(scope="session")
def ten_minutes():
    """Unbroken speech, as a file."""
    return encode(np.resize(clip("long"), 600 * 16000))
