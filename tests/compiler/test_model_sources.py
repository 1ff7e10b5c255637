"""Where a model comes from: the hub and its revisions, and other programs' layouts."""

import json
import os
import socket
from functools import partial
from threading import Thread

import huggingface_hub
import pytest

import harken
from harken.cli import main
from harken.compile import requirements
from helpers import clip_path
from mock_hub import MockHub

pytestmark = pytest.mark.filterwarnings("ignore:.* will encode whole windows")

LAYOUTS = [
    (["adapter_config.json", "adapter_model.safetensors"], "a LoRA adapter.*merge_and_unload"),
    (["config.json", "adapter_model.bin", "optimizer.pt"], "a LoRA adapter"),
    (["config.json", "model.bin", "vocabulary.txt"], "CTranslate2.*converted from"),
    (["ggml-base.en.bin"], "ggml.*converted from"),
    (["config.json", "weights.npz"], "MLX"),
    (["config.json", "onnx/encoder_model.onnx"], "an ONNX export"),
    (["config.json", "openvino_encoder_model.xml"], "OpenVINO"),
    (["config.json", "flax_model.msgpack"], "Flax"),
    (["large-v3.pt"], "OpenAI's whisper package.*convert_openai_to_hf"),
]


@pytest.fixture
def use_hub(tmp_path, monkeypatch):
    """Points the hub's client at an address on loopback, with empty caches."""

    def use(url):
        download = partial(huggingface_hub.snapshot_download, cache_dir=tmp_path / "hub")
        monkeypatch.setattr(huggingface_hub, "snapshot_download", partial(download, endpoint=url))
        listing = huggingface_hub.HfApi(endpoint=url).list_repo_files
        monkeypatch.setattr(huggingface_hub, "list_repo_files", listing)

    monkeypatch.setenv("no_proxy", f"127.0.0.1,{os.environ.get('no_proxy', '')}")
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path / "cache"))
    return use


@pytest.fixture
def hub(use_hub):
    with MockHub() as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        use_hub(server.url)
        yield server
        server.shutdown()


def test_a_revision_has_its_own_bundle_which_then_works_offline(reduced, hub, capsys):
    files = {path.name: path.read_bytes() for path in reduced.iterdir()}
    german = files | {"generation_config.json": b'{"language": "de"}'}
    hub.models["org/model"] = {"main": {}, "refs/pr/7": german}
    assert main(["compile", "org/model", "--revision", "refs/pr/7"]) == 0
    bundle = harken.compile_model("org/model", revision="refs/pr/7")
    assert capsys.readouterr().out == f"{bundle}\n"
    assert json.loads((bundle / "manifest.json").read_bytes())["defaults"] == {"language": "de"}
    with pytest.raises(harken.ModelError, match="org/model holds no weights"):
        harken.load("org/model")

    hub.models.clear()
    brief = {"max_new_tokens": 4, "temperature": 0}
    for model in (
        harken.load("org/model", revision="refs/pr/7"),
        harken.load("org/model@refs/pr/7"),
    ):
        assert model.transcribe(clip_path("word"), **brief).language == "de"
    flags = ["--max-new-tokens", "4", "--temperature", "0", "--format", "json"]
    source = ["--model", "org/model", "--revision", "refs/pr/7"]
    assert main(["transcribe", str(clip_path("word")), *source, *flags]) == 0
    assert json.loads(capsys.readouterr().out)["language"] == "de"


def test_the_main_revision_is_the_plain_model():
    assert harken.compile_model("tiny", revision="main") == harken.compile_model("tiny")


@pytest.mark.parametrize(
    ("model", "revision", "message"),
    [
        (".", "v2", "is a folder"),
        ("tiny@v1", "v2", "names a revision already"),
        ("tiny", "", "must name a branch"),
        ("tiny", 7, "must name a branch"),
        ("tiny", "v1/../..", "must name a branch"),
        ("tiny@", None, "must name a branch"),
    ],
)
def test_a_revision_that_cannot_be_right_is_refused(hub, model, revision, message):
    with pytest.raises(harken.OptionError, match=message):
        harken.load(model, revision=revision)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("org/gated", "ask for access at https://huggingface.co/org/gated, then log in with `hf "),
        ("org/absent", "neither a folder nor a public model.*if it is private, log in"),
        ("org/gated@v9", "has no branch, tag or commit called v9"),
    ],
)
def test_the_hubs_refusal_gives_its_remedy(hub, model, message):
    hub.models["org/gated"] = {"main": {"config.json": b"{}"}}
    hub.gated.add("org/gated")
    with pytest.raises(harken.ModelError, match=message):
        harken.load(model)


def test_offline_the_error_says_how_to_bring_a_model(use_hub):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        use_hub(f"http://127.0.0.1:{unanswered.getsockname()[1]}")
        with pytest.raises(harken.ModelError) as error:
            harken.load("base")
    assert "run `harken compile openai/whisper-base -o DIR` on a machine" in str(error.value)
    assert "snapshot" not in str(error.value)


@pytest.mark.parametrize(("files", "message"), LAYOUTS)
def test_another_layout_is_named_in_a_folder_and_on_the_hub(hub, tmp_path, files, message):
    hub.models["org/other"] = {"main": dict.fromkeys(files, b"{}")}
    (tmp_path / "other" / "onnx").mkdir(parents=True)
    for name in files:
        (tmp_path / "other" / name).write_text("{}")
    for model in ("org/other", tmp_path / "other"):
        with pytest.raises(harken.ModelError, match=message):
            harken.load(model)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("small.PT", b"PK", "OpenAI's whisper package"),
        ("ggml-small.bin", b"", "ggml"),
        ("model.bin", b"lmgg", "ggml"),
        ("model.bin", b"", "CTranslate2"),
        ("config.json", b"{}", "one file of a model; give its folder, models"),
        ("talk.wav", b"RIFF", "is a file, but a model is"),
    ],
)
def test_a_file_is_named_for_what_it_is(hub, tmp_path, monkeypatch, name, content, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / name).write_bytes(content)
    with pytest.raises(harken.ModelError, match=message):
        harken.load(f"models/{name}")  # which also has the form of a hub id


def test_coremltools_without_its_native_libraries_is_explained(tmp_path, monkeypatch, capsys):
    (tmp_path / "coremltools").mkdir()
    (tmp_path / "coremltools" / "__init__.py").touch()
    monkeypatch.setattr(
        requirements, "find_spec", partial(requirements.PathFinder.find_spec, path=[str(tmp_path)])
    )
    assert main(["compile", "tiny", "--target", "coreml"]) == 1
    assert "without its native libraries" in capsys.readouterr().err
