"""Real `harken serve` and `harken worker` processes, a real PostgreSQL, and clients for them."""

import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import httpx2
import openai
import psycopg
import pytest
from prometheus_client.parser import text_string_to_metric_families

PATIENCE = 240  # seconds; only a failing test waits this long
RECORDINGS = "/library/recordings"
TRANSCRIPTIONS = "/v1/audio/transcriptions"


def until(condition, what, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Program:
    """A command with a log. It is ready within a `with` block, and killed after it."""

    def __init__(self, command, log, is_ready=None, **options):
        self._command, self.log, self._options = command, log, options
        self._is_ready = is_ready or (lambda: re.search("harken: (serving|working) ", self._said()))
        self.start()

    def __enter__(self):
        try:
            return self.ready()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._options)

    def ready(self):
        def has_started():
            assert self.process.poll() is None, self._said()
            return self._is_ready()

        until(has_started, "the process to start")
        return self

    def stop(self, patience=PATIENCE):
        """It must end well on SIGTERM, by which Docker and systemd stop it."""
        self.process.terminate()
        assert self.process.wait(patience) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        self.start()
        self.ready()

    def _said(self):
        return self.log.read_bytes()[self._log_start :].decode()


class Process(Program):
    def __init__(self, folder, *arguments, wrapper=(), env=None):
        folder.mkdir(exist_ok=True)
        self.data = folder / "data"
        command = [*wrapper, sys.executable, "-m", "harken", *map(str, arguments)]
        command += ["--model", "tiny", "--threads", "1", "--data-dir", str(self.data)]
        super().__init__(command, folder / "log", env=os.environ | (env or {}))


class Server(Process):
    def __init__(self, folder, *flags, key=None, **options):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx2.Client(base_url=self.url, headers=headers, timeout=PATIENCE)
        self.openai = openai.OpenAI(
            base_url=f"{self.url}/v1",
            websocket_base_url=f"ws://127.0.0.1:{self.port}/v1",  # the beta client assumes TLS
            api_key=key or "unused",
            max_retries=0,
            _strict_response_validation=True,
        )
        keyed = ("--api-key", key) if key else ()
        super().__init__(folder, "serve", "--port", self.port, *flags, *keyed, **options)

    def post(self, path, audio, name="audio.wav", headers=None, **fields):
        content = audio.read_bytes() if isinstance(audio, Path) else audio
        return self.http.post(path, files={"file": (name, content)}, data=fields, headers=headers)

    def begin_request(self, audio, **fields):
        """Asks for a transcription without waiting. Closing the result hangs up."""
        parts = {"files": {"file": audio}, "data": fields, "headers": self.http.headers}
        form = httpx2.Request("POST", self.url, **parts)
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("POST", TRANSCRIPTIONS, form.read(), dict(form.headers))
        return connection

    def submit(self, audio, name="audio.wav", **fields):
        return self.post(RECORDINGS, audio, name, **fields).raise_for_status().json()["id"]

    def job(self, id):
        return self.http.get(f"{RECORDINGS}/{id}").raise_for_status().json()

    def act(self, id, action):
        return self.http.post(f"{RECORDINGS}/{id}/{action}")

    def wait(self, id, status="done"):
        until(lambda: self.job(id)["status"] not in ("queued", "running"), f"job {id}")
        job = self.job(id)
        assert job["status"] == status, job
        return job

    def export(self, id, format="json"):
        path = f"{RECORDINGS}/{id}/transcript"
        return self.http.get(path, params={"format": format}).raise_for_status()

    def playback(self, id):
        def prepared():
            state = self.act(id, "playback").raise_for_status().json()
            return state["status"] != "preparing" and state

        return until(prepared, "the playback")

    def search(self, query, **parameters):
        response = self.http.get("/library/search", params={"q": query, **parameters})
        return response.raise_for_status().json()["data"]

    def counts(self):
        return self.http.get(RECORDINGS, params={"limit": 1}).raise_for_status().json()["counts"]

    def sql(self, statement, *values):
        with closing(sqlite3.connect(self.data / "library.sqlite")) as database, database:
            return database.execute(statement, values).fetchall()

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(s.value for s in samples if (s.name, s.labels) == (name, labels))


def refusal(response):
    """The status and code of an error, which must have OpenAI's shape."""
    error = response.json()["error"]
    assert set(error) == {"message", "type", "param", "code"}
    return response.status_code, error["code"]


class Postgres:
    def __init__(self):
        found = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
        if not (initdb := next(filter(None, found), None)):
            pytest.skip("needs PostgreSQL, from the package postgresql")
        self.programs = Path(initdb).parent
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._folder = Path(tempfile.mkdtemp())  # pytest's own is closed to other users
        if self._user:
            shutil.chown(self._folder, self._user)
        self.port = free_port()
        self._run("initdb", "--username=harken", "--encoding=UTF8", "--locale=C", "--no-sync")
        self.start()

    def create(self, name):
        url = f"postgresql://harken@127.0.0.1:{self.port}"
        with psycopg.connect(f"{url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{url}/{name}"

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder}"
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def crash(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def remove(self):
        self.crash()
        shutil.rmtree(self._folder)

    def _run(self, program, *arguments):
        env = {**os.environ, "PGDATA": str(self._folder / "data")}
        command = [self.programs / program, *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, env=env, check=True)
