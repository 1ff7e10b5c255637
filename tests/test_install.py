"""The slow checks of what users install, and of what the core assumes about ONNX Runtime."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import clip_path, text_of, word_error

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.slow


def test_a_wheel_built_from_the_git_url_works_on_its_own(tmp_path):
    def run(*command):
        # Outside the checkout, and with no cached bundle, so the wheel must bring all it needs.
        environment = {**os.environ, "HARKEN_CACHE": str(tmp_path / "cache")}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    programs = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", "venv")
    run(programs / "pip", "wheel", "--no-deps", "--no-cache-dir", f"git+{ROOT.as_uri()}")
    run(programs / "pip", "install", "--no-compile", *tmp_path.glob("harken-*.whl"))
    assert "torch" not in run(programs / "pip", "freeze")
    text = run(programs / "harken", "transcribe", clip_path("a"), "--model", "tiny")
    assert word_error(text_of("a"), text) == 0


def test_the_declarations_of_onnx_runtime_match_its_header(tmp_path):
    if not shutil.which("micromamba"):
        pytest.skip("the header comes from conda-forge, through micromamba")
    fetch = ["create", "--yes", "--quiet", "--no-deps", "-c", "conda-forge", "onnxruntime-cpp"]
    subprocess.run(["micromamba", *fetch, "--prefix", tmp_path / "runtime"], check=True)
    (header,) = tmp_path.rglob("onnxruntime_c_api.h")
    compiler = ["c++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}/cpp/src", f"-I{header.parent}"]
    assert subprocess.call([*compiler, ROOT / "cpp/tests/onnx_headers_check.cpp"]) == 0
