"""Memory returns to where it was."""

import os
import sys
import time
from pathlib import Path

import pytest

import harken
from helpers import clip_path
from service import RECORDINGS

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]


def megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def check_level(sizes):
    assert min(sizes[-3:]) < max(sizes[:3]) + 50, sizes


def test_after_dropped_requests_and_deleted_jobs(start, ten_minutes):
    server, sizes = start("serve"), []
    for _ in range(10):
        id = server.submit(ten_minutes)
        form = {"files": {"file": ten_minutes}, "data": {"stream": "true"}}
        with server.http.stream("POST", "/v1/audio/transcriptions", **form) as response:
            next(response.iter_lines())
        server.http.delete(f"{RECORDINGS}/{id}").raise_for_status()
        time.sleep(3)
        sizes.append(megabytes(server.process.pid))
    check_level(sizes)


def test_after_models_are_closed_also_in_mid_call():
    sizes = []
    for round in range(10):
        with harken.load("tiny", threads=1) as model:
            model.transcribe(clip_path("word"))
            if round == 4:
                with pytest.raises(harken.Cancelled):
                    model.transcribe(clip_path("long"), progress=lambda _: model.close())
        sizes.append(megabytes(os.getpid()))
    check_level(sizes)
