"""Bundles: caching, races, interruptions and damage."""

import json
import os
import shutil
import subprocess
import sys
from functools import partial

import pytest

import harken
from harken import _core
from harken.compile.whisper import bundle as bundle_module
from helpers import clip, clip_path, text_of, word_error
from tiny_checkpoint import edit_json, tiny_folder, update_json

pytestmark = pytest.mark.filterwarnings("ignore:.* will encode whole windows")


@pytest.fixture
def checkpoint(reduced, tmp_path):
    return shutil.copytree(reduced, tmp_path / "checkpoint")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def tiny_bundle(tmp_path):
    return shutil.copytree(harken.compile_model("tiny"), tmp_path / "bundle")


def bundles(cache):
    return [path for path in cache.iterdir() if path.is_dir()]


def python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def halve(path):
    os.truncate(path, path.stat().st_size // 2)


def zero_the_middle(path):
    """Its size and its time of modification stay the same."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(before.st_size // 2)
        file.write(bytes(min(before.st_size // 4, 2**20)))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_folder_is_compiled_once_and_again_when_it_changes(checkpoint, cache):
    harken.load(checkpoint)
    (first,) = bundles(cache)
    written = (first / "weights.bin").stat().st_mtime_ns
    harken.load(str(checkpoint))
    assert harken.compile_model(checkpoint) == first
    assert (first / "weights.bin").stat().st_mtime_ns == written

    update_json(checkpoint / "generation_config.json", suppress_tokens=[5])
    second = harken.compile_model(checkpoint)
    assert json.loads((second / "manifest.json").read_bytes())["tokens"]["suppressed"] == [5]


def test_racing_processes_compile_once(checkpoint, cache):
    code = """if True:
        import harken, sys
        bundle = harken.compile_model(sys.argv[1])
        harken.load(sys.argv[1])
        print(bundle, (bundle / "weights.bin").stat().st_mtime_ns)"""
    racers = [python(code, checkpoint) for _ in range(2)]
    assert len({racer.communicate()[0] for racer in racers}) == 1
    assert [racer.returncode for racer in racers] == [0, 0]
    assert len(bundles(cache)) == 1


def test_a_killed_compilation_leaves_no_bundle_and_a_retry_recovers(checkpoint, cache):
    code = """if True:
        import harken, os, sys
        from harken.compile.whisper import padding
        padding.read_clip = lambda path: os._exit(9)
        harken.load(sys.argv[1])"""
    killed = python(code, checkpoint)
    killed.communicate()
    assert killed.returncode == 9
    assert [path.suffix for path in bundles(cache)] == [".partial"]
    harken.load(checkpoint)
    assert [path.suffix for path in bundles(cache)] == [".v1"]


def test_a_full_disk_is_an_error_that_leaves_nothing(checkpoint, cache, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(bundle_module, "write_graphs", full)
    with pytest.raises(harken.ModelError, match="No space left"):
        harken.load(checkpoint)
    assert bundles(cache) == []


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        (
            "model.safetensors",
            lambda p: p.write_text("version https://git-lfs.github.com/spec/v1\n"),
            "git lfs pull",
        ),
        ("model.safetensors", halve, "download it again"),
        ("model.safetensors", lambda p: p.write_bytes(b""), "download it again"),
        ("model.safetensors", os.remove, "missing"),
        ("config.json", halve, "download it again"),
        ("config.json", os.remove, "missing"),
        ("config.json", partial(update_json, model_type="bert"), "not describe a Whisper"),
        ("config.json", partial(update_json, d_model=96), "heads of size 64"),
        ("config.json", partial(update_json, num_mel_bins=128), "implies"),
        ("tokenizer.json", os.remove, r"tokenizer\.json is missing; download"),
    ],
)
def test_a_broken_checkpoint_names_the_file_and_the_remedy(
    checkpoint, cache, name, damage, message
):
    damage(checkpoint / name)
    with pytest.raises(harken.ModelError, match=message) as error:
        harken.load(checkpoint)
    assert name in str(error.value)
    assert bundles(cache) == []


@pytest.mark.parametrize("name", ["", "smal", "no/such/folder", "./missing"])
def test_an_unknown_model_lists_the_names(name):
    with pytest.raises(harken.ModelError, match="large-v3-turbo"):
        harken.load(name)


def test_a_folder_with_other_files_is_never_replaced(checkpoint, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "manifest.json").write_text("mine")
    for folder in (tmp_path / "out", checkpoint):
        with pytest.raises(harken.ModelError, match="holds other files"):
            harken.compile_model(checkpoint, output_dir=folder)
    assert (tmp_path / "out" / "manifest.json").read_text() == "mine"


def test_compiling_again_mends_a_damaged_bundle(checkpoint, cache):
    weights = harken.compile_model(checkpoint) / "weights.bin"
    good = weights.read_bytes()
    weights.write_bytes(good[::-1])
    harken.compile_model(checkpoint)
    assert weights.read_bytes() == good


@pytest.mark.parametrize(
    "name", ["weights.bin", "silence.bin", "tokenizer.bin", "decoder.onnx", "manifest.json"]
)
def test_a_cut_bundle_is_refused_by_name(tiny_bundle, name):
    halve(tiny_bundle / name)
    with pytest.raises(harken.ModelError, match=rf"{name}.*harken compile"):
        harken.load(tiny_bundle)


@pytest.mark.parametrize("name", ["weights.bin", "silence.bin", "tokenizer.bin", "speaker.onnx"])
def test_damage_since_the_last_load_is_refused_by_name(tiny_bundle, tiny, name):
    harken.load(tiny_bundle).close()
    zero_the_middle(tiny_bundle / name)
    for _ in range(2):
        with pytest.raises(harken.ModelError, match=rf"{name} is damaged.*harken compile"):
            harken.load(tiny_bundle)
    with pytest.raises(harken.ModelError, match=f"{name} is damaged"):
        tiny.transcribe(clip("word"), drafter=tiny_bundle)


def test_a_damaged_bundle_in_the_cache_is_refused(tiny, monkeypatch, tmp_path):
    bundle = harken.compile_model("tiny")
    zero_the_middle(shutil.copytree(bundle, tmp_path / bundle.name) / "weights.bin")
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path))
    with pytest.raises(harken.ModelError, match=r"weights\.bin is damaged"):
        harken.load("tiny")


def test_a_bundle_is_verified_only_when_it_has_changed(tiny_bundle, cache, monkeypatch):
    verified = []
    monkeypatch.setattr(_core, "verify_bundle", verified.append)
    for _ in range(2):
        harken.load(tiny_bundle)
    assert len(verified) == 1
    (tiny_bundle / "vad.onnx").touch()
    for _ in range(2):
        harken.load(tiny_bundle)
    assert len(verified) == 2


def test_a_bundle_is_verified_where_the_cache_cannot_be_written(tiny_bundle, cache):
    cache.write_text("a file, so that no folder can be made there")
    assert harken.load(tiny_bundle).transcribe(clip("thanks")).text
    zero_the_middle(tiny_bundle / "weights.bin")
    with pytest.raises(harken.ModelError, match="is damaged"):
        harken.load(tiny_bundle)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.update(format=_core.BUNDLE_FORMAT + 1), "needs a newer Harken"),
        (lambda m: m["architecture"].update(alignment_heads=[[9, 0]]), "alignment head"),
        (lambda m: m["tokens"].update(no_speech=99999), "no_speech"),
        (lambda m: m["architecture"].update(heads=8), "shape"),
    ],
)
def test_a_manifest_is_checked(tiny_bundle, change, message):
    edit_json(tiny_bundle / "manifest.json", change)
    with pytest.raises(harken.ModelError, match=message):
        harken.load(tiny_bundle)


def test_a_bundle_keeps_its_precision(tiny_bundle):
    assert harken.load(tiny_bundle, precision="int8").transcribe(clip("thanks")).text
    with pytest.raises(harken.OptionError, match="compiled as int8, not fp32"):
        harken.load(tiny_bundle, precision="fp32")


def test_transcribing_needs_no_network_and_no_pytorch(tiny, tmp_path):
    """By name from the cache, and from a folder that has yet to be compiled."""
    code = """if True:
        import ctypes, json, os, sys
        os.environ.pop("ORT_DISABLE_TELEMETRY", None)
        def refuse(event, arguments):
            if event in ("socket.connect", "socket.getaddrinfo"):
                os._exit(3)
        sys.addaudithook(refuse)
        import harken
        texts = [harken.load("tiny").transcribe(sys.argv[1]).text]
        os.environ["HARKEN_CACHE"] = sys.argv[3]
        texts.append(harken.load(sys.argv[2]).transcribe(sys.argv[1]).text)
        getenv = ctypes.CDLL(None).getenv
        getenv.restype = ctypes.c_char_p
        heavy = sorted({"torch", "onnxruntime", "huggingface_hub"} & set(sys.modules))
        print(json.dumps([texts, heavy, getenv(b"ORT_DISABLE_TELEMETRY").decode()]))"""
    output = python(code, clip_path("a"), tiny_folder(), tmp_path / "données 音声").communicate()[0]
    texts, heavy, telemetry_off = json.loads(output)
    assert [word_error(text_of("a"), text) for text in texts] == [0, 0]
    assert (heavy, telemetry_off) == ([], "1")
