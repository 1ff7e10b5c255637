"""The slow checks of what users install, and of what the core assumes about ONNX Runtime."""

import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from builds import ROOT, require, run
from helpers import clip_path, text_of, word_error

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
BUILD = PYPROJECT["build-system"]["requires"]
RUNTIME = PYPROJECT["project"]["dependencies"]
EXTRAS = PYPROJECT["project"]["optional-dependencies"]

pytestmark = pytest.mark.slow


def test_a_wheel_built_from_the_git_url_works_on_its_own(tmp_path):
    def alone(*command):
        # Outside the checkout, and with no cached bundle, so the wheel must bring all it needs.
        environment = {**os.environ, "HARKEN_CACHE": str(tmp_path / "cache")}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    programs = tmp_path / "venv" / "bin"
    alone(sys.executable, "-m", "venv", "venv")
    alone(programs / "pip", "wheel", "--no-deps", "--no-cache-dir", f"git+{ROOT.as_uri()}")
    assert next(tmp_path.glob("harken-*.whl")).stat().st_size < 30e6
    alone(programs / "pip", "install", "--no-compile", *tmp_path.glob("harken-*.whl"))
    assert "torch" not in alone(programs / "pip", "freeze")
    text = alone(programs / "harken", "transcribe", clip_path("a"), "--model", "tiny")
    assert word_error(text_of("a"), text) == 0


def lowest(requirements):
    return [r.replace(">=", "==") for r in requirements if not r.startswith("harken")]


def environment_with(folder, *requirements):
    """The Python of a new virtual environment."""
    require("uv", "PyPI")
    python = folder / "bin" / "python"
    run("uv", "venv", "--python", sys.executable, folder)
    run("uv", "pip", "install", "--python", python, *requirements)
    return python


@pytest.fixture(scope="module")
def wheel_from_the_lowest_tools(tmp_path_factory):
    if sys.version_info >= (3, 12):
        pytest.skip("the lowest versions have wheels for Python 3.11 only")
    folder = tmp_path_factory.mktemp("wheel")
    python = environment_with(folder / "venv", *lowest(BUILD), "cmake==3.24.*", "ninja")
    run(python, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", folder, ROOT)
    (wheel,) = folder.glob("harken-*.whl")
    return wheel


@pytest.mark.parametrize(
    ("pinned", "tests"),
    [
        pytest.param(
            RUNTIME
            + EXTRAS["server"]
            + EXTRAS["documents"]
            + EXTRAS["wyoming"]
            + EXTRAS["evaluate"],
            "server media commands/test_cli.py commands/test_listen.py compiler/test_compiler.py "
            "compiler/test_model_sources.py evaluation/test_evaluate.py "
            "transcription/test_speakers.py transcription/test_subtitles.py "
            "transcription/test_documents.py",
            id="runtime",
        ),
        # A separate run, because these packages need more than the lowest versions of the others.
        pytest.param(
            EXTRAS["train"], "training/test_distillation.py training/test_train.py", id="train"
        ),
    ],
)
def test_the_lowest_versions_pass_the_tests(wheel_from_the_lowest_tools, tmp_path, pinned, tests):
    harken = f"harken[evaluate,server] @ {wheel_from_the_lowest_tools.as_uri()}"
    requirements = [harken, *lowest(pinned), "-r", ROOT / "tests/requirements.txt"]
    python = environment_with(tmp_path / "venv", *requirements)
    paths = [ROOT / "tests" / name for name in tests.split()]
    environment = {**os.environ, "HARKEN_CACHE": str(tmp_path / "cache")}
    parallel = ["--numprocesses=auto", "--dist=loadfile"]
    print(run(python, "-m", "pytest", "-q", *parallel, *paths, env=environment))


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize(
    "platform",
    [
        "x86_64-apple-darwin",
        "aarch64-apple-darwin",
        "x86_64-manylinux_2_28",
        "aarch64-manylinux_2_28",
        "x86_64-pc-windows-msvc",
    ],
)
def test_the_requirements_have_wheels(platform, python):
    require("uv", "PyPI")
    if (platform, python) == ("x86_64-apple-darwin", "3.14"):
        pytest.skip("ONNX Runtime left Intel Macs before it took up Python 3.14")
    target = [f"--python-platform={platform}", f"--python-version={python}", "--only-binary=:all:"]
    environment = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": "14.0"}
    wanted = BUILD + RUNTIME + EXTRAS["server"] + EXTRAS["documents"]
    requirements = "\n".join(r for r in wanted if not r.startswith("harken")).encode()
    chosen = run("uv", "pip", "compile", *target, "-", input=requirements, env=environment)
    assert "\nonnxruntime==" in chosen


def test_the_declarations_of_onnx_runtime_match_its_header(tmp_path):
    if not shutil.which("micromamba"):
        pytest.skip("the header comes from conda-forge, through micromamba")
    fetch = ["create", "--yes", "--quiet", "--no-deps", "-c", "conda-forge", "onnxruntime-cpp"]
    subprocess.run(["micromamba", *fetch, "--prefix", tmp_path / "runtime"], check=True)
    (header,) = tmp_path.rglob("onnxruntime_c_api.h")
    compiler = ["c++", "-std=c++20", "-fsyntax-only", f"-I{ROOT}/cpp/src", f"-I{header.parent}"]
    assert subprocess.call([*compiler, ROOT / "cpp/tests/onnx_headers_check.cpp"]) == 0
