"""Runs the C++ tests, with the real models and speech that they need."""

import os
import shutil
import subprocess

import pytest

from builds import with_fixtures


def test_cpp(tmp_path):
    program = os.environ.get("HARKEN_CPP_TESTS")
    if not program:
        pytest.skip("HARKEN_CPP_TESTS does not name the program that tests/run builds")
    if not shutil.which(program):
        pytest.skip("needs doctest, from the package doctest-dev")
    assert subprocess.call([program], env=with_fixtures(tmp_path)) == 0
