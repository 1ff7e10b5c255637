"""The C++ tests under sanitizers, and the fuzzers. docs/contributing.md explains them."""

import hashlib
import json
import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

from builds import CLANG, ROOT, UNOPTIMISED, build, require, run, with_fixtures

SECONDS = int(os.environ.get("HARKEN_FUZZ_SECONDS", "600"))

pytestmark = pytest.mark.slow


def instrumented(name, target, **variables):
    require(CLANG, "Debian's clang-19 and libclang-rt-19-dev; or set HARKEN_CLANG")
    common = {"CMAKE_CXX_COMPILER": CLANG, "HARKEN_TESTS": "ON"}
    return build(name, [target], **common, **variables) / "cpp" / target


def address_build(target):
    checks = {"HARKEN_SANITIZE": "address,undefined", "HARKEN_FUZZ": "ON"}
    return instrumented("address", target, CMAKE_CXX_FLAGS_RELEASE="-O1", **checks)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    return with_fixtures(tmp_path_factory.mktemp("fixtures"))


def test_address_and_undefined_behaviour(environment):
    print(run(address_build("harken_tests"), env=environment))


def test_threads(environment, tmp_path):
    program = instrumented("thread", "harken_tests", HARKEN_SANITIZE="thread", **UNOPTIMISED)
    # ONNX Runtime is not instrumented, so its own synchronisation cannot be seen.
    # (On Linux, ignore_noninstrumented_modules would hide Harken's races as well.)
    (tmp_path / "ignored").write_text("race:onnxruntime\n")
    options = {"TSAN_OPTIONS": f"halt_on_error=1 suppressions={tmp_path}/ignored"}
    output = run(program, "--test-suite=threads", env=environment | options)
    print(output)
    assert int(re.search(r"test cases: +(\d+)", output)[1]) >= 7


def bundle_seeds(tiny):
    manifest = json.loads((tiny / "manifest.json").read_bytes())
    manifest["tokens"] |= {"languages": {"en": 50259}, "suppressed": [1, 2]}
    manifest["padding_sample"] = {"positions": [9, 1499], "stand_ins": [9] * 9 + [1499] * 1491}
    digest = hashlib.sha256(b"w" * 4096).hexdigest()  # of the file that the fuzzer writes
    manifest["files"] = {"weights.bin": {"size": 4096, "sha256": digest}}
    index = {name: {"shape": [8], "offset": 64} for name in ("encoder.a.bias", "layer_norm.weight")}
    drafter = min((ROOT / "python/harken/drafters").glob("*.drafter")).read_bytes()
    header, _ = json.JSONDecoder().raw_decode(drafter[16:4096].decode("latin-1"))
    header |= {"fingerprint": "fingerprint", "classes": 16}
    header["tensors"] = dict.fromkeys(header["tensors"], 0)
    documents = [json.dumps(document).encode() for document in (manifest, index, header)]
    documents[2] += b"\0" + struct.pack("<11i", *range(11))
    seeds = [bytes([file]) + content for file, content in enumerate([*documents, drafter[:128]])]
    return [*seeds, seeds[1].replace(b"64", b"1e99")]


def tokenizer_seeds(_):
    text = " It's 42 (abc)  «鬱𠮷😀» ab\n".encode()
    table = struct.pack("<15I", 4, 4, 0, 1, 2, 3, 5, 0, 32, 33, 97, 0, 3, 5, 1) + b"ab ab"
    return [b"\0" + text, b"\1" + text + b"\0" + table]


def c_api_seeds(_):
    """Steps as cpp/fuzz/c_api.cpp numbers them."""
    words, profile, subtitles = b"\0\x15\0\1", b"\7\0", b"\x08\0\0\x1f\5\6\6\0"
    return [
        profile + words + b"\1\0\1\1\2\0\0S\xff\0\0\0\0" + subtitles + profile + b"\0",
        b"\3\0\0\0\4S\xff\5\1\5\0\6\1\x08\3",
        b"\1\3\3\4\4\0\4\0\xff\5\1\1\2\5\1\x08\2\x08\4",
        b'\0\x0b\4["a"]\0\2\3\4\0\xff\0\1\1',
    ]


@pytest.mark.parametrize(
    ("name", "seeds", "size"),
    [
        ("bundle", bundle_seeds, 16384),
        ("tokenizer", tokenizer_seeds, 2048),
        ("c_api", c_api_seeds, 128),
    ],
    ids=["bundle", "tokenizer", "c_api"],
)
def test_fuzz(environment, name, seeds, size):
    program = address_build(f"fuzz_{name}")
    corpus = program.with_name(f"corpus_{name}")  # kept, so that runs build on each other
    corpus.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds(Path(environment["HARKEN_FIXTURES"], "tiny-int8"))):
        assert len(seed) <= size, "libFuzzer would cut the seed short"
        (corpus / f"seed{number}").write_bytes(seed)
    limits = [f"-max_total_time={SECONDS}", f"-max_len={size}", "-rss_limit_mb=4096"]
    # Favouring quick inputs keeps the few with speech from taking all the time.
    flags = ["-entropic_scale_per_exec_time=1", "-print_final_stats=1", "-report_slow_units=120"]
    log = run(
        program,
        corpus,
        *limits,
        *flags,
        env=environment,
        cwd=program.parent,
        stderr=subprocess.STDOUT,
    )
    print(*log.splitlines()[-8:], sep="\n")
