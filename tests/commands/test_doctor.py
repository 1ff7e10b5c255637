import json
from functools import partial

import numpy as np
import pytest

from harken.loading.devices import add_target
from helpers import clip_path, encode, silence
from stand_ins import copy_of_tiny, update_checksum


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    bundle = copy_of_tiny(tmp_path_factory.mktemp("cache"), "int8")
    add_target("tiny", bundle, "onnx")
    return bundle


@pytest.fixture
def doctor(run, bundle, monkeypatch):
    monkeypatch.setenv("HARKEN_CACHE", str(bundle.parent))
    return partial(run, "doctor")


def check(doctor, bundle, *more):
    return doctor("--device", "CPUExecutionProvider", "--model", bundle, "--threads", 2, *more)


def test_it_lists_kernels_providers_and_models(doctor):
    done = doctor()
    assert done.status == 0
    for part in ("portable", "CPUExecutionProvider", "whisper-tiny, int8", "onnx.v1", "cuda: "):
        assert part in done.out


def test_it_spots_two_builds_of_onnx_runtime(doctor, tmp_path, monkeypatch):
    for name in ("onnxruntime", "onnxruntime-gpu"):
        record = tmp_path / f"{name.replace('-', '_')}-1.32.0.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Name: {name}\nVersion: 1.32.0\n")
        (record / "top_level.txt").write_text("onnxruntime\n")
    monkeypatch.syspath_prepend(tmp_path)
    done = doctor()
    assert done.status == 1
    assert "pip uninstall -y onnxruntime onnxruntime-gpu" in done.out


@pytest.mark.parametrize("manifest", ["{", "[]", json.dumps({"name": "x", "precision": "int8"})])
def test_it_names_a_damaged_bundle(doctor, tmp_path, monkeypatch, manifest):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "manifest.json").write_text(manifest)
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path))
    done = doctor()
    assert done.status == 1
    assert "broken is damaged" in done.out


@pytest.mark.parametrize(
    "audio", [["--audio", clip_path("thanks")], pytest.param([], marks=pytest.mark.slow)]
)
def test_a_sound_device_passes(doctor, bundle, audio):
    done = check(doctor, bundle, *audio)
    assert done.status == 0, done
    assert "words are the CPU's" in done.out
    assert "x real time" in done.out


def test_a_device_that_hears_wrongly_fails(doctor, bundle, monkeypatch):
    monkeypatch.setattr(
        "harken.doctor.device_check._TRIALS",
        {"Transcript": {"word_timestamps": True, "max_new_tokens": 8}},
    )
    weights = bundle / "onnx.v1" / "weights.bin"

    def negate_the_first_kernel():
        np.memmap(weights, np.float16)[: 384 * 80 * 3] *= -1
        update_checksum(weights)

    negate_the_first_kernel()
    try:
        done = check(doctor, bundle, "--audio", clip_path("thanks"))
    finally:
        negate_the_first_kernel()
    assert done.status == 1
    assert "FAILED" in done.out


def test_a_recording_without_speech_proves_nothing(doctor, bundle, tmp_path):
    (tmp_path / "silence.wav").write_bytes(encode(silence(1)))
    done = check(doctor, bundle, "--audio", tmp_path / "silence.wav")
    assert done.status == 1
    assert "no speech" in done.err
