"""The Compose file as Compose reads it, and its commands as processes."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack

import httpx2
import pytest

from builds import ROOT, run
from deployment.processes import KEY, check_a_job, harken
from server.service import Postgres, free_port

pytestmark = pytest.mark.slow

SECRETS = {"HARKEN_API_KEY": KEY, "HARKEN_DATABASE_PASSWORD": "p@ss/word"}


@pytest.fixture(scope="module")
def config():
    """The command, which needs no engine. It reads no `.env` of the user's."""
    for command in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(command[0]) and not subprocess.call([*command, "version"]):
            file = ROOT / "deploy/compose.yaml"
            return [*command, "--env-file", os.devnull, "-f", file, "config", "--format", "json"]
    pytest.skip("needs Docker Compose, from conda-forge's docker-compose")


@pytest.fixture
def services(config):
    chosen = {"HARKEN_MODEL": "tiny", "HARKEN_THREADS": "1"}
    return json.loads(run(*config, env=os.environ | SECRETS | chosen))["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(config, missing):
    env = os.environ | SECRETS | {missing: ""}
    result = subprocess.run(config, env=env, capture_output=True, text=True, check=False)
    assert result.returncode and missing in result.stderr


def test_only_the_server_is_published_and_only_on_loopback(services):
    ports = [(name, p["host_ip"]) for name, s in services.items() for p in s.get("ports", ())]
    assert ports == [("server", "127.0.0.1")]


def test_its_commands_transcribe_a_job(services, tmp_path):
    server, worker, database = (services[name] for name in ("server", "worker", "database"))
    assert (ROOT / server["build"]["dockerfile"]).is_file()
    assert server["build"]["context"] == str(ROOT)
    assert worker["deploy"]["replicas"] == 2
    assert worker["environment"]["PGPASSWORD"] == database["environment"]["POSTGRES_PASSWORD"]
    port = free_port()

    def start(service, name, *more):
        """A volume is a folder that services share, and /tmp is each one's own."""
        (volume,) = service["volumes"]
        places = {
            "=/tmp/": f"={tmp_path}/{name}/",
            f"={volume['target']}/": f"={tmp_path}/{volume['source']}/",
            "=0.0.0.0": "=127.0.0.1",
            "@database/": f"@127.0.0.1:{postgres.port}/",
        }

        def here(text):
            return next((text.replace(*p) for p in places.items() if p[0] in text), text)

        env = {name: here(value) for name, value in service["environment"].items()}
        env["XDG_DATA_HOME"] = str(tmp_path / volume["source"])  # as the image has it
        assert "@127.0.0.1:" in env["HARKEN_DATABASE"]
        return harken([*map(here, service["command"]), *more], env, tmp_path / f"{name}.log")

    with ExitStack() as running:
        running.callback((postgres := Postgres()).remove)
        postgres.create(database["environment"]["POSTGRES_DB"])
        program, *flags = database["healthcheck"]["test"][1:]
        initdb = (postgres.programs / "initdb").resolve()
        run(initdb.with_name(program), *flags, f"--port={postgres.port}")
        running.enter_context(start(server, "server", f"--port={port}"))
        for number in range(worker["deploy"]["replicas"]):
            running.enter_context(start(worker, f"worker-{number}"))
        check_a_job(port)

        # A proxy outside the container has another address than 127.0.0.1.
        with httpx2.Client(transport=httpx2.HTTPTransport(local_address="127.0.0.2")) as proxy:
            headers = {"Authorization": f"Bearer {KEY}", "X-Forwarded-Proto": "https"}
            reply = proxy.post(f"http://127.0.0.1:{port}/library/session", headers=headers)
        assert "Secure" in reply.headers["set-cookie"]
