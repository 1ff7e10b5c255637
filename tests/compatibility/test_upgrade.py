"""A cached bundle of an earlier format is compiled again on first use, or kept with a warning."""

import os
import shutil
import socket
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest
from safetensors.numpy import load_file, save_file

import harken
from compatibility.samples import unpack_bundle
from harken.compile import bundle as bundle_module
from harken.compile.bundle_format import BUNDLE_FORMAT, Manifest
from harken.compile.families import open_same_model
from harken.compile.whisper import bundle as whisper_bundle
from helpers import clip, text_of, word_error
from tiny_checkpoint import tiny_folder, update_json

TINY = "openai--whisper-tiny.int8.v1"


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def miniature(tmp_path, monkeypatch, drafters):
    """The checkpoint of the stored samples, and their released bundle as its cached one."""
    pytest.importorskip("transformers")
    from compatibility.makers.models import write_checkpoint

    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path / "cache"))
    checkpoint = write_checkpoint(tmp_path / "miniature", width=64)
    bundle = harken.compile_model(checkpoint)
    source = Manifest.read(bundle).source
    shutil.rmtree(bundle)
    unpack_bundle(bundle, "bundle-1-int8", "device-programs-1-onnx")
    update_json(bundle / "manifest.json", source=source)
    return checkpoint, bundle


@pytest.mark.filterwarnings("ignore:the trained drafter")
@pytest.mark.parametrize("use", [harken.load, harken.compile_model])
def test_the_drafter_and_the_device_programs_are_kept(miniature, use, drafters):
    checkpoint, bundle = miniature
    unpack_bundle(bundle, "drafter-1")
    programs, drafter = contents(bundle / "onnx.v1"), (bundle / "trained.drafter").read_bytes()
    use(checkpoint)
    assert Manifest.read(bundle).format == BUNDLE_FORMAT
    assert contents(bundle / "onnx.v1") == programs
    (moved,) = harken.load(checkpoint)._core.drafters()
    assert (moved.parent, moved.read_bytes()) == (drafters, drafter)
    assert not (bundle / "trained.drafter").exists()


def refuse_the_last_rename(path, target):
    if path.name == "new":
        raise PermissionError("in use")
    os.rename(path, target)


@pytest.mark.parametrize(
    "fault",
    [
        mock.patch.object(whisper_bundle, "write_graphs", side_effect=OSError("No space left")),
        mock.patch.object(Path, "rename", refuse_the_last_rename),
    ],
    ids=["full disk", "last rename"],
)
def test_a_failure_leaves_the_bundle_as_it_was(miniature, fault):
    checkpoint, bundle = miniature
    before = contents(bundle)
    with fault, pytest.warns(UserWarning, match="harken compile"):
        harken.load(checkpoint)
    assert contents(bundle) == before


def test_two_at_once_upgrade_it_once(miniature):
    checkpoint, bundle = miniature
    with (
        mock.patch.object(bundle_module, "_compile", wraps=bundle_module._compile) as compile_,
        ThreadPoolExecutor() as pool,
    ):
        list(pool.map(harken.load, [checkpoint] * 2))
    assert (compile_.call_count, Manifest.read(bundle).format) == (1, BUNDLE_FORMAT)


def test_a_merged_lora_is_another_model(miniature):
    checkpoint, bundle = miniature
    open_same_model(checkpoint, bundle)
    weights = load_file(checkpoint / "model.safetensors")
    weights["model.decoder.layers.0.encoder_attn.q_proj.weight"] *= 1.1
    save_file(weights, checkpoint / "model.safetensors")
    with pytest.raises(harken.ModelError, match="has changed"):
        open_same_model(checkpoint, bundle)


def test_a_compressed_bundle_is_left_alone_and_its_command_is_named_once(tmp_path, monkeypatch):
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path / "cache"))
    bundle = unpack_bundle(tmp_path / "small", "bundle-2-palettes")
    before = contents(bundle)
    with pytest.warns(UserWarning, match=r"harken compile \S+ --target-size \d+ -o "):
        harken.load(bundle)
    with warnings.catch_warnings(action="error"):
        harken.load(bundle)
    assert contents(bundle) == before


def test_a_hub_model_is_upgraded_without_the_network(tmp_path, monkeypatch):
    tiny_folder()
    bundle = shutil.copytree(harken.compile_model("tiny"), tmp_path / TINY)
    update_json(bundle / "manifest.json", format=2)
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path))
    with mock.patch.object(socket, "getaddrinfo", side_effect=OSError) as look_up:
        model = harken.load("tiny")
    look_up.assert_not_called()
    assert Manifest.read(bundle).format == BUNDLE_FORMAT
    assert word_error(text_of("a"), model.transcribe(clip("a")).text) < 0.1


@pytest.mark.parametrize("name", [TINY, "someone--never-downloaded.int8.v1"])
def test_without_the_same_checkpoint_the_user_is_told_once(tmp_path, monkeypatch, name):
    tiny_folder()
    before = contents(unpack_bundle(tmp_path / name, "bundle-1-int8"))
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path))
    model = name.removesuffix(".int8.v1").replace("--", "/")
    with pytest.warns(UserWarning, match=f"to gain the speed, run `harken compile {model}`"):
        harken.load(model)
    with warnings.catch_warnings(action="error"):
        harken.load(model)
    assert contents(tmp_path / name) == before
