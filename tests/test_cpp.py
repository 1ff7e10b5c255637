"""Runs the C++ tests, with the real models and speech that they need."""

import os
import subprocess

import pytest

import harken
from harken.runtime import library_path
from helpers import clip


def test_cpp(tmp_path):
    program = os.environ.get("HARKEN_CPP_TESTS")
    if not program:
        pytest.skip("HARKEN_CPP_TESTS does not name the program that tests/run builds")
    (tmp_path / "onnxruntime").symlink_to(library_path())
    for precision in ("int8", "fp16", "fp32"):
        (tmp_path / f"tiny-{precision}").symlink_to(
            harken.compile_model("tiny", precision=precision)
        )
    for name in ("a", "long", "thanks", "word"):
        clip(name).tofile(tmp_path / f"{name}.f32")

    run = subprocess.run(
        [program], env={**os.environ, "HARKEN_FIXTURES": str(tmp_path)}, check=False
    )
    assert run.returncode == 0
