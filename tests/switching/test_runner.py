"""python -m harken.compat."""

import os
import subprocess
import sys

import pytest

from helpers import clip_path, normalise

PROGRAM = """
import os, subprocess, sys
import faster_whisper.vad, faster_whisper.version
from faster_whisper.transcribe import Segment
import neighbour

if __name__ == "__main__":
    assert os.path.isabs(__file__)
    model = faster_whisper.WhisperModel("tiny", cpu_threads=1)
    (segment,), info = model.transcribe(sys.argv[1])
    assert isinstance(segment, Segment)
    print(segment.text, flush=True)
    subprocess.run([sys.executable, "-c", "from faster_whisper import WhisperModel"], check=True)
    sys.exit(int(sys.argv[2]))
"""


@pytest.fixture
def python(tmp_path):
    """Runs Python where another faster_whisper is installed."""
    (tmp_path / "installed/faster_whisper").mkdir(parents=True)
    (tmp_path / "installed/faster_whisper/__init__.py").write_text("real = True")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "installed")}

    def run(*arguments, cwd=tmp_path):
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    ("folder", "how"), [(".", ["app/main.py"]), ("app", ["python", "-m", "main"])]
)
def test_a_program_and_its_children_get_harken(tiny, python, tmp_path, folder, how):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/main.py").write_text(PROGRAM)
    (tmp_path / "app/neighbour.py").touch()
    result = python("-m", "harken.compat", *how, clip_path("thanks"), "7", cwd=tmp_path / folder)
    assert (result.returncode, normalise(result.stdout)) == (7, "thank you"), result.stderr


def test_a_command_is_found_by_its_name(python):
    assert "transcribe" in python("-m", "harken.compat", "harken", "--help").stdout


def test_importing_harken_leaves_the_real_package_alone(python):
    code = "import harken.compat.faster_whisper, faster_whisper; print(faster_whisper.real)"
    assert python("-c", code).stdout.strip() == "True"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "usage"), (["-m"], "usage"), (["gone.py"], "neither"), (["-m", "gone.x"], "no module")],
)
def test_a_wrong_command_is_explained(python, arguments, message):
    result = python("-m", "harken.compat", *arguments)
    assert result.returncode == 2
    assert message in result.stderr and "Traceback" not in result.stderr
