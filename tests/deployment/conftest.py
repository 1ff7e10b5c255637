import os

import pytest


@pytest.fixture(autouse=True)
def _only_what_the_tests_start(monkeypatch):
    for name in ("API_KEY", "DATABASE", "DATABASE_PASSWORD", "MODEL", "SERVER", "THREADS"):
        monkeypatch.delenv(f"HARKEN_{name}", raising=False)
    monkeypatch.setenv("no_proxy", f"127.0.0.1,{os.environ.get('no_proxy', '')}")
