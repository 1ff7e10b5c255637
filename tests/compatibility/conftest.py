import os
import shutil

import pytest

from helpers import STORED

_KEY = "compatibility"


@pytest.fixture(scope="package", autouse=True)
def _only_what_the_tests_start():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HARKEN_API_KEY", "HARKEN_DATABASE", "HARKEN_SERVER"):
            patch.delenv(name, raising=False)
        patch.setenv("no_proxy", f"127.0.0.1,{os.environ.get('no_proxy', '')}")
        yield


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    """Today's server, started on the stored library."""
    from server.service import Server

    folder = tmp_path_factory.mktemp("library")
    shutil.unpack_archive(STORED / "library-1.zip", folder)
    running = Server(folder, env={"HARKEN_API_KEY": _KEY})
    running.key = _KEY
    running.http.headers["Authorization"] = f"Bearer {_KEY}"
    try:
        yield running.ready()
    finally:
        running.kill()
    assert "Traceback" not in running.log.read_text()
