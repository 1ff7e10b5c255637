"""Runs the C++ tests, with the real models and speech that they need."""

import subprocess

from builds import built, with_fixtures


def test_cpp(tmp_path):
    assert (
        subprocess.call([built("harken_tests", "harken_tests.exe")], env=with_fixtures(tmp_path))
        == 0
    )
