"""The documented environment variables, each by what it does."""

import os
import subprocess
import sys
from unittest import mock

import harken
from compatibility.readers import commands


def describe(server, folder):
    checks = {
        "HARKEN_API_KEY": _server_has_the_key(server),
        "HARKEN_CACHE": _compiles_into(folder / "not a folder"),
        "HARKEN_DATABASE": all(map(_takes_the_database, ("serve", "worker"))),
        "HARKEN_KERNELS": _refuses_unknown_kernels(),
        "HARKEN_SERVER": _jobs_finds(server),
    }
    return [f"environment {name}" for name, is_read in checks.items() if is_read]


def _server_has_the_key(server):
    """The fixture gave it the key in the variable alone."""
    return server.http.get("/v1/models", headers={"Authorization": "Bearer x"}).status_code == 401


def _compiles_into(file):
    file.touch()
    with mock.patch.dict(os.environ, HARKEN_CACHE=str(file)):
        try:
            harken.compile_model("tiny")
        except (harken.ModelError, OSError) as error:
            return file.name in str(error)
    return False


def _takes_the_database(command):
    with mock.patch.dict(os.environ, HARKEN_DATABASE="postgresql:///library"):
        return any(a.default == "postgresql:///library" for a in commands.arguments_of(command))


def _refuses_unknown_kernels():
    program = "import harken; harken.load('tiny').transcribe(__import__('numpy').zeros(160))"
    environment = {**os.environ, "HARKEN_KERNELS": "unheard-of"}
    result = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    return b"unheard-of" in result.stderr


def _jobs_finds(server):
    with mock.patch.dict(os.environ, HARKEN_SERVER=server.url, HARKEN_API_KEY=server.key):
        # Checked first, since another server may answer on the default port.
        is_read = any(a.default == server.url for a in commands.arguments_of("jobs", "list"))
        return is_read and commands.run("jobs", "list") == 0
