"""The Dockerfile's steps in a clean Debian. No image is built, since that takes an engine."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from builds import ROOT, require, run
from deployment.debian_root import apply_dockerignore, build
from deployment.processes import KEY
from helpers import clip_path, text_of, word_error
from server.service import Program, until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """From the last commit."""
    for program, package in (("debootstrap", "debootstrap"), ("ip", "iproute2")):
        require(program, package)
    if os.geteuid() != 0:
        pytest.skip("needs root, for debootstrap and chroot")
    folder, context = tmp_path_factory.mktemp("roots"), tmp_path_factory.mktemp("context")
    run("git", "archive", "--output", folder / "source.tar", "HEAD", cwd=ROOT)
    run("tar", "-xf", folder / "source.tar", "-C", context)
    dockerfile = (context / "deploy/Dockerfile").read_text()
    apply_dockerignore(context)
    return build(dockerfile, context, folder)


def test_its_user_can_write_only_to_the_volume(image):
    assert image.run("id", "-un") == "harken\n"
    writable = image.run("find", "/opt", "/usr", "/data", "-writable", "-type", "d", "-prune")
    assert writable.split() == [image.settings["VOLUME"]]
    assert not image.path("/usr/bin/g++").exists()


def test_with_a_pulled_model_it_serves_without_a_network(image, tmp_path):
    harken = image.words("ENTRYPOINT")
    shutil.copy(os.environ["HARKEN_SPEAKER_CHECKPOINT"], image.path("/tmp/campplus.pt"))
    pull = ("models", "pull", "tiny", "--speakers", "--remove-checkpoint")
    image.run(*harken, *pull, HARKEN_SPEAKER_CHECKPOINT="/tmp/campplus.pt")
    shutil.copy(clip_path("a"), image.path("/tmp/clip"))
    serve = (*harken, *image.words("CMD"), "--model", "tiny", "--threads", "1")
    # A network of its own, with nothing but loopback, so the image's address and port can stay.
    alone = ("unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")

    def beside(process, *words):
        command = ("nsenter", f"--net=/proc/{process.pid}/ns/net")
        command += (*image.command(*words, HARKEN_API_KEY=KEY),)
        return subprocess.run(command, capture_output=True, text=True, check=False)

    command = (*alone, *image.command(*serve, HARKEN_API_KEY=KEY))
    with Program(command, tmp_path / "log") as program:
        server = program.process
        health = image.words("HEALTHCHECK")
        assert beside(server, *health).returncode == 0
        assert "Uid:\t10001" in Path(f"/proc/{server.pid}/status").read_text()
        assert run(*alone, *image.command("sh", "-c", '"$@" || echo ill', "sh", *health)) == "ill\n"

        submitted = beside(server, *harken, "jobs", "submit", "/tmp/clip", "--speakers")
        assert submitted.returncode == 0, submitted.stderr
        url = f"http://127.0.0.1:8000/library/recordings/{submitted.stdout.split()[0]}"
        fetch = f"""import httpx2
headers = {{"Authorization": "Bearer {KEY}"}}
print(httpx2.get("{url}/transcript", headers=headers).raise_for_status().json()["text"])"""
        text = until(lambda: beside(server, "python", "-c", fetch).stdout, "the transcript")
        assert word_error(text_of("a"), text) == 0
        assert image.path("/data/harken/library.sqlite").exists()
        program.stop(30)
