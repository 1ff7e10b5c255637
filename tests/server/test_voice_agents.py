"""LiveKit's and Pipecat's OpenAI speech-to-text classes, from PyPI, against a real server."""

import json
import os
import sys
from pathlib import Path

import pytest

from builds import require, run
from helpers import clip, text_of, word_error

SCRIPTS = Path(__file__).parent / "voice_agents"

pytestmark = pytest.mark.slow


@pytest.fixture
def heard_by(start, tmp_path):
    def hear(package, script):
        require("uv", "PyPI")
        python = tmp_path / "venv" / "bin" / "python"
        run("uv", "venv", "--python", sys.executable, tmp_path / "venv")
        run("uv", "pip", "install", "--python", python, package)
        (audio := tmp_path / "audio.pcm").write_bytes((32767 * clip("b")).astype("<i2").tobytes())
        server = start("serve", key="dummy")
        # Nothing is inherited, so no real key, proxy or collector of traces can be picked up.
        environment = {
            "HOME": str(tmp_path),
            "PATH": os.defpath,
            "HF_HUB_OFFLINE": "1",
            "ORT_DISABLE_TELEMETRY": "1",
            "OTEL_SDK_DISABLED": "true",
        }
        command = (python, SCRIPTS / script, str(server.port), audio)
        heard = json.loads(run(*command, env=environment, cwd=tmp_path, timeout=600))
        assert "Traceback" not in server.log.read_text()
        assert {"plain", "realtime"} < heard.keys()
        for case, result in heard.items():
            assert word_error(text_of("b"), result["text"]) == 0, (case, result)
        return heard

    return hear


def test_livekit(heard_by):
    heard = heard_by("livekit-plugins-openai", "with_livekit.py")
    assert {result["language"] for result in heard.values()} == {"en"}


def test_pipecat(heard_by):
    heard_by("pipecat-ai[openai]", "with_pipecat.py")
