"""Cross builds, run in emulation, and the files that only other platforms' tools read."""

import os
import platform
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version

import pytest

import harken
from builds import CLANG, ROOT, UNOPTIMISED, build, build_examples, require, run, with_fixtures
from helpers import clip, encode, text_of, word_error

ARM_CORE = """processor : {}
Features : fp asimd asimddp
CPU implementer : 0x41
CPU architecture: 8
CPU variant : 0x3
CPU part : 0xd0c
CPU revision : 1

"""

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        (platform.system(), platform.machine()) != ("Linux", "x86_64"),
        reason="the cross compilers are set up for Linux on x86-64",
    ),
]


def unpacked(package, tag):
    """Another platform's wheel, of the version that is installed here."""
    folder = ROOT / "build/wheels" / f"{package}-{version(package)}-{tag}"
    if not (folder / "files").exists():
        wanted = ["--only-binary=:all:", f"--platform={tag}", f"{package}=={version(package)}"]
        run(sys.executable, "-m", "pip", "download", "--no-deps", "--dest", folder, *wanted)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extractall(folder / "files")
    return folder / "files"


def cross_build(name, folder, targets, **variables):
    """Returns the build's folder, the installed SDK and the examples."""
    toolchain = ROOT / f"cmake/{name}.cmake"
    built = build(name, targets, CMAKE_TOOLCHAIN_FILE=toolchain, **UNOPTIMISED, **variables)
    run("cmake", "--install", built, "--prefix", folder / "sdk")
    examples = build_examples(folder / "sdk", folder / "examples", f"--toolchain={toolchain}")
    return built, folder / "sdk", examples


def check_example(command, folder, name, **settings):
    (folder / "speech.wav").write_bytes(encode(clip(name)))
    rows = run(*command, harken.compile_model("tiny"), folder / "speech.wav", **settings)
    text = "".join(row.split("\t")[2] for row in rows.splitlines())
    assert word_error(text_of(name), text) == 0


def test_arm_under_qemu(tmp_path, monkeypatch):
    require("aarch64-linux-gnu-g++", "g++-aarch64-linux-gnu")
    require("qemu-aarch64", "qemu-user")
    tag = "manylinux_2_28_aarch64"
    zlib = unpacked("cmeel-zlib", tag) / "cmeel.prefix"
    monkeypatch.setenv("LDFLAGS", f"-Wl,-rpath-link,{zlib}/lib64")
    files = {"ZLIB_INCLUDE_DIR": zlib / "include", "ZLIB_LIBRARY": zlib / "lib64/libz.so"}
    _, sdk, examples = cross_build("linux-aarch64", tmp_path, ["harken"], **files)
    shutil.copy(next(unpacked("onnxruntime", tag).rglob("libonnxruntime.so*")), sdk / "lib")
    # ONNX Runtime crashes on this machine's /proc/cpuinfo, so QEMU shows it an Arm one.
    root = tmp_path / "root"
    (root / "proc").mkdir(parents=True)
    (root / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
    (root / "proc/cpuinfo").write_text("".join(map(ARM_CORE.format, range(os.cpu_count()))))
    emulator = ["qemu-aarch64", "-cpu", "neoverse-n1", "-L", root]
    settings = ["-E", f"LD_LIBRARY_PATH={zlib}/lib64", "-E", "HARKEN_KERNELS=neon"]
    check_example([*emulator, *settings, examples / "file_c"], tmp_path, "thanks", timeout=1200)


def test_windows_under_wine(tmp_path):
    require("x86_64-w64-mingw32-g++-posix", "g++-mingw-w64-x86-64-posix and libz-mingw-w64-dev")
    require("wine", "wine and wine64")
    # The cross compiler must find doctest without the rest of this machine's headers.
    headers = ROOT / "build/doctest"
    shutil.copytree("/usr/include/doctest", headers / "doctest", dirs_exist_ok=True)
    tests = {"HARKEN_TESTS": "ON", "DOCTEST_INCLUDE_DIR": headers}
    built, sdk, examples = cross_build(
        "windows-x86_64", tmp_path, ["harken", "harken_tests"], **tests
    )
    runtime = next(unpacked("onnxruntime", "win_amd64").rglob("onnxruntime.dll"))
    app = (sdk / "bin").rename(tmp_path / "données 音声")
    shutil.copy(runtime, app)
    shutil.copy(examples / "file_c.exe", app)

    (tmp_path / "fixtures").mkdir()
    environment = with_fixtures(tmp_path / "fixtures", runtime) | {
        "WINEPREFIX": str(ROOT / "build/wine"),
        "WINEDEBUG": "fixme-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=",  # or Wine offers to download them
        "LC_ALL": "C.UTF-8",
    }
    try:
        check_example(["wine", app / "file_c.exe"], tmp_path, "a", env=environment, timeout=300)
        print(run("wine", built / "cpp/harken_tests.exe", env=environment))
    finally:
        subprocess.run(["wineserver", "--kill"], env=environment, check=False)  # it may have ended


def test_the_workflow():
    require("actionlint", "conda-forge")
    run("actionlint", *(ROOT / ".github/workflows").iterdir())


def test_the_module_map(tmp_path):
    require(CLANG, "clang-19; or set HARKEN_CLANG")
    source = b"#pragma clang module import CHarken\nHarkenModel* model;"
    modules = ["-fmodules", f"-fmodules-cache-path={tmp_path}", f"-I{ROOT}/cpp/include/harken"]
    run(CLANG, "-xc", "-fsyntax-only", *modules, "-", input=source)
