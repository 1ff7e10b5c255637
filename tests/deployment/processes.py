"""Runs a command from one of deploy/'s files as a plain process."""

import os
import sys
from contextlib import contextmanager

import httpx2

from helpers import clip_path, text_of, word_error
from server.service import PATIENCE, RECORDINGS, Program, until

KEY = "a-key-for-the-test"


@contextmanager
def harken(arguments, env, log):
    command = [sys.executable, "-m", "harken", *arguments]
    with Program(command, log, env=os.environ | env) as program:
        yield
        program.stop(30)


def check_a_job(port):
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE) as http:
        assert http.get(RECORDINGS).status_code == 401
        http.headers["Authorization"] = f"Bearer {KEY}"
        job = http.post(RECORDINGS, files={"file": clip_path("a").read_bytes()}).raise_for_status()
        recording = f"{RECORDINGS}/{job.json()['id']}"
        until(lambda: http.get(recording).json()["status"] in ("done", "failed"), "the job")
        text = http.get(f"{recording}/transcript").raise_for_status().json()["text"]
    assert word_error(text_of("a"), text) == 0
