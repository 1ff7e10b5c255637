"""A disk that is full, and what a crash leaves on it."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from helpers import RATE, clip, clip_path, encode, hiss, normalise, silence
from service import RECORDINGS, refusal, until

pytestmark = pytest.mark.skipif(
    subprocess.call("unshare --map-root-user --mount mount -t tmpfs tmpfs /tmp", shell=True) != 0,
    reason="this machine does not let a test mount a small disk",
)


@pytest.fixture
def small(start, tmp_path):
    """A server on a disk of 40 MB that only it sees, and that disk as others reach it."""
    (data := tmp_path / "small" / "data").mkdir(parents=True)
    # Another process holds the mount, so that the disk outlasts a restart.
    mount = 'mount -t tmpfs -o size=40m tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, data]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        server = start("serve", folder=data.parent, wrapper=enter)
        yield server, Path(f"/proc/{holder.pid}/root{data}")


def test_a_full_disk_fails_what_does_not_fit_and_can_be_cleared(small):
    server, disk = small
    # The first upload is too large to receive. The second is received, but its copy does not fit.
    for samples in (hiss(1400), np.stack([hiss(330)] * 2)):
        assert refusal(server.post(RECORDINGS, encode(samples))) == (507, "disk_full")

    server.wait(server.submit(encode(silence(1500), "flac", "flac")))  # 48 MB as samples

    id = server.submit(clip_path("word"))
    server.wait(id)
    with pytest.raises(OSError, match="No space"):
        (disk / "other").write_bytes(bytes(40 << 20))
    assert server.http.delete(f"{RECORDINGS}/{id}").status_code == 204
    assert refusal(server.http.get(f"{RECORDINGS}/{id}"))[0] == 404


@pytest.mark.parametrize("has_reserve", [True, False])
def test_the_server_starts_on_a_full_disk_and_works_once_there_is_room(small, has_reserve):
    server, disk = small
    server.wait(id := server.submit(encode(silence(60))))
    server.kill()
    if not has_reserve:
        (disk / "reserve").unlink()
    with pytest.raises(OSError, match="No space"):
        (disk / "other").write_bytes(bytes(40 << 20))
    server.restart()
    assert server.http.delete(f"{RECORDINGS}/{id}").status_code == 204
    (disk / "other").unlink()
    server.wait(server.submit(clip_path("word")))


def test_what_a_crash_left_is_cleared_and_a_cancelled_job_goes_on(start):
    audio = np.concatenate([clip("thanks"), silence(400), np.resize(clip("long"), 45 * RATE)])
    server = start("serve")
    id = server.submit(encode(audio, "flac", "flac"), language="en")
    until(lambda: server.job(id)["progress"] > 0.5, "the first part")
    server.act(id, "cancel").raise_for_status()

    left = [server.data / "audio/.1.partial", server.data / "parts/abc/0.wav"]
    for file in left:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    server.restart()
    until(lambda: not any(file.exists() for file in left), "the files to be removed")
    server.act(id, "retry").raise_for_status()
    assert server.wait(id)["duration"] == pytest.approx(len(audio) / RATE)
    text = normalise(server.export(id, "txt").text)
    assert (text.count("thank you"), text.count("apple trees")) == (1, 1)
