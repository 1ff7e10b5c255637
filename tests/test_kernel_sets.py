"""Runs the C++ kernel tests, in emulation, on instruction sets that this machine may lack."""

import os
import platform
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ARM_COMPILER = "aarch64-linux-gnu-g++"

# As in CMakeLists.txt and cpp/CMakeLists.txt.
FLAGS = ["-std=c++20", "-Icpp/src", "-ffp-contract=off"]
AVX2 = ["-mavx2", "-mfma", "-mf16c"]
NEON = ["-march=armv8.2-a+dotprod"]
# SIMDe writes wrapping sums as signed additions.
SIMDE = [*AVX2, "-include", "cpp/tests/emulation/avx512.h", "-fwrapv", "-Wno-psabi"]
TESTS = [
    f"cpp/tests/{name}.cpp"
    for name in ("main", "linear_test", "attention_test", "kernel_sets_test")
]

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
    plain = ["-O3", "-DHARKEN_ARM"]
    wide = [*plain, *NEON, "-fno-schedule-insns"]
    objects = (
        compile_each(ARM_COMPILER, TESTS, ["-O1"], folder)
        | compile_each(ARM_COMPILER, sources("."), plain, folder)
        | compile_each(ARM_COMPILER, sources("simd", "neon"), wide, folder)
    )
    return link(ARM_COMPILER, objects, folder / "tests")


@pytest.fixture(scope="module")
def x86_objects(tmp_path_factory):
    require("g++", "g++")
    require("libsimde-dev", header="simde/x86/avx512.h")
    folder = tmp_path_factory.mktemp("x86")
    plain = ["-O3", "-DHARKEN_X86"]
    return (
        compile_each("g++", TESTS, ["-O1"], folder)
        | compile_each("g++", sources("."), plain, folder)
        | compile_each("g++", sources("simd", "avx2"), [*plain, *AVX2], folder)
        | compile_each("g++", sources("vnni"), ["-O1", *SIMDE], folder)
    )


def test_neon_under_qemu(arm_program):
    result = run("qemu-aarch64", "-cpu", "neoverse-n1", arm_program)
    assert_passes(result, "portable neon (using neon)")


def test_an_arm_cpu_without_dot_product_falls_back(arm_program):
    command = ["qemu-aarch64", "-cpu", "cortex-a72", arm_program, "--source-file=*kernel_sets*"]
    assert_passes(run(*command), "portable (using portable)")


def test_the_environment_picks_a_supported_set_only(arm_program):
    def on(cpu, kernels):
        return run("qemu-aarch64", "-cpu", cpu, arm_program, "-tc=the set in use*", kernels=kernels)

    assert_passes(on("neoverse-n1", "portable"), "portable neon (using portable)")
    refusal = "HARKEN_KERNELS is 'neon', but the kernels that this CPU can run are: portable\n"
    assert refusal in on("cortex-a72", "neon").stdout


def test_vnni_through_simde(x86_objects, tmp_path):
    if "avx2" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("the VNNI set takes its other kernels from AVX2, which this CPU lacks")
    objects = x86_objects | compile_each("g++", ["cpp/tests/emulation/cpu.cpp"], [], tmp_path)
    del objects["cpp/src/kernels/cpu.cpp"]
    assert_passes(run(link("g++", objects, tmp_path / "tests")), "portable avx2 vnni (using vnni)")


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
    files = [*sources("neon"), "cpp/src/kernels/cpu.cpp", "cpp/src/kernels/dispatch.cpp"]
    flags = [*FLAGS, *NEON, "-DHARKEN_ARM", "--target=aarch64-linux-gnu"]
    assert subprocess.call(["clang-tidy", "--quiet", *files, "--", *flags], cwd=ROOT) == 0
