"""Runs the C++ kernel tests, in emulation, on instruction sets that this machine may lack."""

import os
import platform
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ARM_COMPILER = "aarch64-linux-gnu-g++"

# As in CMakeLists.txt and cpp/CMakeLists.txt.
JSON_HEADERS = Path(sysconfig.get_path("purelib"), "nlohmann_json/include")
FLAGS = ["-std=c++20", "-Icpp/src", f"-isystem{JSON_HEADERS}", "-ffp-contract=off"]
AVX2 = ["-mavx2", "-mfma", "-mf16c"]
NEON = ["-march=armv8.2-a+dotprod"]
I8MM = ["-march=armv8.2-a+dotprod+i8mm"]
ARM = ["-DHARKEN_ARM", "-DHARKEN_I8MM"]
# SIMDe writes wrapping sums as signed additions.
SIMDE = [*AVX2, "-include", "cpp/tests/emulation/x86.h", "-fwrapv", "-Wno-psabi"]
SUBJECTS = ["attention", "conformer", "kernel_sets", "linear", "palette", "rescoring"]
TESTS = ["cpp/tests/main.cpp", *(f"cpp/tests/{subject}_test.cpp" for subject in SUBJECTS)]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        (platform.system(), platform.machine()) != ("Linux", "x86_64"),
        reason="the emulators are set up for Linux on x86-64",
    ),
]


def require(package, program=None, header=None):
    if not (shutil.which(program) if program else Path("/usr/include", header).exists()):
        pytest.skip(f"needs {program or header}: apt-get install {package}")


def sources(*folders):
    kernels = ROOT / "cpp/src/kernels"
    return [str(p.relative_to(ROOT)) for f in folders for p in sorted((kernels / f).glob("*.cpp"))]


def compile_each(compiler, files, flags, folder):
    require("doctest-dev", header="doctest/doctest.h")
    objects = {file: folder / f"{file.replace('/', '_')}.o" for file in files}
    for file, target in objects.items():
        subprocess.run([compiler, *FLAGS, *flags, "-c", file, "-o", target], cwd=ROOT, check=True)
    return objects


def link(compiler, objects, program):
    subprocess.run([compiler, "-static", *objects.values(), "-o", program], check=True)
    return program


def run(*command, kernels=""):
    environment = {**os.environ, "HARKEN_KERNELS": kernels}
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def assert_passes(result, sets):
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr
    assert f"kernel sets: {sets}" in result.stdout


@pytest.fixture(scope="module")
def arm_program(tmp_path_factory):
    require("g++-aarch64-linux-gnu", ARM_COMPILER)
    require("qemu-user", "qemu-aarch64")
    folder = tmp_path_factory.mktemp("arm")
    plain = ["-O3", *ARM]
    wide = [*plain, "-fno-schedule-insns"]
    objects = (
        compile_each(ARM_COMPILER, TESTS, ["-O1"], folder)
        | compile_each(ARM_COMPILER, sources(".", "formats"), plain, folder)
        | compile_each(ARM_COMPILER, sources("simd", "neon"), [*wide, *NEON], folder)
        | compile_each(ARM_COMPILER, sources("i8mm"), [*wide, *I8MM], folder)
    )
    return link(ARM_COMPILER, objects, folder / "tests")


@pytest.fixture(scope="module")
def x86_objects(tmp_path_factory):
    require("g++", "g++")
    require("libsimde-dev", header="simde/x86/avx512.h")
    folder = tmp_path_factory.mktemp("x86")
    plain = ["-O3", "-DHARKEN_X86", "-DHARKEN_AVX_VNNI", "-DHARKEN_AMX"]
    return (
        compile_each("g++", TESTS, ["-O1"], folder)
        | compile_each("g++", sources(".", "formats"), plain, folder)
        | compile_each("g++", sources("simd", "avx2"), [*plain, *AVX2], folder)
        | compile_each("g++", sources("avx_vnni", "vnni", "amx"), ["-O1", *SIMDE], folder)
    )


def test_the_arm_sets_under_qemu(arm_program):
    result = run("qemu-aarch64", "-cpu", "max", arm_program)
    assert_passes(result, "portable neon i8mm (using i8mm)")


@pytest.mark.parametrize(
    ("cpu", "sets"),
    [("cortex-a72", "portable (using portable)"), ("neoverse-n1", "portable neon (using neon)")],
)
def test_older_arm_cpus_fall_back(arm_program, cpu, sets):
    assert_passes(
        run("qemu-aarch64", "-cpu", cpu, arm_program, "--source-file=*kernel_sets*"), sets
    )


def test_the_environment_picks_a_supported_set_only(arm_program):
    def on(cpu, kernels):
        return run("qemu-aarch64", "-cpu", cpu, arm_program, "-tc=the set in use*", kernels=kernels)

    assert_passes(on("neoverse-n1", "portable"), "portable neon (using portable)")
    refusal = "HARKEN_KERNELS is 'neon', but the kernels that this CPU can run are: portable\n"
    assert refusal in on("cortex-a72", "neon").stdout


def test_the_newer_x86_sets_in_emulation(x86_objects, tmp_path):
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("these sets take their other kernels from AVX2, which this CPU lacks")
    objects = x86_objects | compile_each("g++", ["cpp/tests/emulation/cpu.cpp"], [], tmp_path)
    del objects["cpp/src/kernels/cpu.cpp"]
    result = run(link("g++", objects, tmp_path / "tests"))
    assert_passes(result, "portable avx2 avx-vnni vnni amx (using amx)")


@pytest.mark.parametrize(
    ("cpu", "sets"),
    [
        ("Nehalem", "portable (using portable)"),
        ("Haswell,-xsave", "portable (using portable)"),  # no support from the operating system
        ("Haswell", "portable avx2 (using avx2)"),
    ],
)
def test_older_x86_cpus_fall_back(x86_objects, tmp_path, cpu, sets):
    require("qemu-user", "qemu-x86_64")
    program = link("g++", x86_objects, tmp_path / "tests")
    assert_passes(run("qemu-x86_64", "-cpu", cpu, program, "--source-file=*kernel_sets*"), sets)


def test_the_arm_sources_are_tidy():
    require("g++-aarch64-linux-gnu", ARM_COMPILER)
    require("clang-tidy", "clang-tidy")
    files = [*sources("neon", "i8mm"), "cpp/src/kernels/cpu.cpp", "cpp/src/kernels/dispatch.cpp"]
    flags = [*FLAGS, *I8MM, *ARM, "--target=aarch64-linux-gnu"]
    assert subprocess.call(["clang-tidy", "--quiet", *files, "--", *flags], cwd=ROOT) == 0
