"""Stored bundles, drafters and device programs open, and compute what their release did."""

import zipfile

import numpy as np
import pytest

import harken
from compatibility.samples import (
    drafter_logits,
    logits,
    stored_logits,
    transducer_logits,
    unpack_bundle,
)
from harken.native import runtime
from helpers import STORED, check_result, clip
from stand_ins import NEEDS_COREMLTOOLS, WHOLE_DEVICES, open_programs

BUNDLES = sorted(path.stem for path in STORED.glob("bundle-*-*.zip"))
# Random weights write nonsense, which the guards would retry and drop.
UNGUARDED = {
    "temperature": 0,
    "compression_ratio_threshold": None,
    "compression_ratio_hallucination_threshold": None,
    "logprob_threshold": None,
    "no_speech_threshold": None,
}


def assert_as_released(found, name):
    expected = stored_logits(name)
    # Instruction sets round differently, which moves these random networks by up to 2.2%.
    assert np.linalg.norm(found - expected) < 0.03 * np.linalg.norm(expected)


def test_no_released_bundle_has_been_removed():
    released = ("1-int8", "1-fp16", "1-fp32", "2-blocks", "2-palettes")
    released += ("3-int8", "3-fp16", "3-fp32", "3-palettes", "3-added-text", "3-sampled")
    assert {f"bundle-{name}" for name in released} <= set(BUNDLES)


@pytest.mark.parametrize("name", BUNDLES)
def test_a_bundle(tmp_path, name):
    with harken.load(unpack_bundle(tmp_path, name), threads=1) as model:
        assert_as_released(logits(model), name)
        assert check_result(model.transcribe(clip("thanks"), **UNGUARDED)).text


def test_a_bundle_from_before_the_pooled_silence(tmp_path):
    with zipfile.ZipFile(STORED / "bundle-1-int8.zip") as archive:
        archive.extract("tokenizer.bin", tmp_path)
    # The sample leaves out the tokenizer and its checksum, so `load` would refuse it.
    with harken.Model(runtime.open_bundle(unpack_bundle(tmp_path, "bundle-1"), 1)) as model:
        assert_as_released(logits(model, (257, 7, 300)), "bundle-1")


@pytest.mark.parametrize("device", ["cpu", "CPUExecutionProvider"])
@pytest.mark.parametrize(("version", "programs"), [(3, 1), (4, 2)])
def test_a_parakeet_bundle(tmp_path, device, version, programs):
    names = [f"parakeet-bundle-{version}", f"parakeet-device-programs-{programs}"]
    names = names[: 1 if device == "cpu" else 2]
    with harken.load(unpack_bundle(tmp_path, *names), device=device, threads=1) as model:
        assert_as_released(transducer_logits(model), names[-1])
        assert check_result(model.transcribe(clip("thanks"), **UNGUARDED)).text


def test_a_drafter(tmp_path):
    with harken.load(unpack_bundle(tmp_path, "bundle-1-int8", "drafter-1"), threads=1) as model:
        assert_as_released(drafter_logits(model, tmp_path / "trained.drafter"), "drafter-1")


@pytest.mark.filterwarnings("ignore:.* is from an earlier Harken")
@pytest.mark.filterwarnings("ignore:the trained drafter")
def test_the_cache_finds_its_bundle_and_the_drafter_in_it(tmp_path, monkeypatch, drafters):
    unpack_bundle(tmp_path / "openai--whisper-tiny.int8.v1", "bundle-1-int8", "drafter-1")
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path))
    with harken.load("tiny", threads=1) as model:
        assert_as_released(logits(model), "bundle-1-int8")
        with model.profile() as profile:
            model.transcribe(clip("thanks"), **UNGUARDED)
    assert "draft" in profile.stages


@pytest.mark.parametrize("kind", WHOLE_DEVICES)
@pytest.mark.parametrize(("version", "bundle"), [(1, "bundle-1-int8"), (2, "bundle-3-sampled")])
def test_device_programs(tmp_path, kind, version, bundle):
    name = f"device-programs-{version}-{kind}"
    with open_programs(kind, unpack_bundle(tmp_path, bundle, name)) as model:
        assert_as_released(logits(model), name)
    if kind == "coreml":
        assert model.runner.runs.total() > 0


@NEEDS_COREMLTOOLS
def test_a_drafters_core_ml_programs(tmp_path):
    bundle = unpack_bundle(tmp_path, "bundle-1-int8", "drafter-1", "device-programs-1-coreml")
    model = open_programs("coreml", bundle)
    assert_as_released(drafter_logits(model, bundle / "trained.drafter"), "drafter-1")
    assert model.runner.runs.total() > 0
