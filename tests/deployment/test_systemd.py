"""The unit as systemd reads it, and its commands as processes."""

import re
import shlex
import subprocess
import sysconfig

import pytest

from builds import ROOT, require, run
from deployment.processes import KEY, check_a_job, harken
from server.service import free_port

pytestmark = pytest.mark.slow

UNIT = (ROOT / "deploy/harken.service").read_text()


def command(setting):
    return shlex.split(re.search(f"(?m)^{setting}=(.*)", UNIT)[1].replace("$$", "$"))


def test_systemd_finds_no_fault(tmp_path):
    require("systemd-analyze", "the package systemd")
    unit = tmp_path / "harken.service"  # it checks that the program exists
    unit.write_text(UNIT.replace("/opt/harken/bin", sysconfig.get_path("scripts")))
    said = run("systemd-analyze", "verify", unit, stderr=subprocess.STDOUT)
    assert "harken" not in said  # a setting that it does not know gives only a warning


def test_it_does_not_start_without_a_key():
    for key, may_start in (("", False), (KEY, True)):
        status = subprocess.call(command("ExecStartPre"), env={"HARKEN_API_KEY": key})
        assert (status == 0) == may_start


def test_its_command_transcribes_a_job(tmp_path):
    state = "/var/lib/" + command("StateDirectory")[0]
    words = [word.replace(state, str(tmp_path)) for word in command("ExecStart")[1:]]
    words[words.index("${HARKEN_MODEL}")] = "tiny"
    assert any(str(tmp_path) in word for word in words)
    more = ["--port", str(port := free_port()), "--threads", "1"]
    with harken([*words, *more], {"HARKEN_API_KEY": KEY}, tmp_path / "log"):
        check_a_job(port)
