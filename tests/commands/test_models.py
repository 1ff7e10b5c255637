"""`harken models`, with a hub and caches of each test's own."""

import json
import os
import shutil
from functools import partial
from pathlib import Path
from threading import Thread

import huggingface_hub
import pytest
from filelock import FileLock

import harken
from harken.checkpoints.hub import download
from harken.checkpoints.speaker_models import (
    SEGMENTATION_REPOSITORY,
    SEGMENTATION_REVISION,
    download_segmentation,
)
from harken.compile.folders import bundle_lock
from harken.compile.whisper.drafter_file import write_drafter
from helpers import clip_path
from mock_hub import MockHub

MODEL = "org/model"


@pytest.fixture(scope="module")
def files(reduced):
    return {path.name: path.read_bytes() for path in reduced.iterdir()}


@pytest.fixture(scope="module")
def compiled(reduced, tmp_path_factory):
    return harken.compile_model(reduced, output_dir=tmp_path_factory.mktemp("compiled"))


@pytest.fixture(autouse=True)
def hub(files, compiled, tmp_path, monkeypatch, drafters):
    """Used by every test, so that none can reach the user's own caches."""
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("no_proxy", f"127.0.0.1,{os.environ.get('no_proxy', '')}")
    with MockHub() as server:
        download = partial(huggingface_hub.snapshot_download, endpoint=server.url)
        monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
        server.models[MODEL] = {"main": files}
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def store(hub, files, compiled, tmp_path):
    """Leaves what a pull would, without compiling again."""

    def add(name=MODEL, revision="main", precision="int8", content=files):
        hub.models.setdefault(name, {})[revision] = content
        huggingface_hub.snapshot_download(name, revision=revision)
        at = "" if revision == "main" else "@" + revision.replace("/", "%2F")
        bundle = tmp_path / "cache" / f"{name.replace('/', '--')}{at}.{precision}.v1"
        return shutil.copytree(compiled, bundle) if precision else None

    return add


@pytest.fixture
def models(run):
    def models(*arguments, status=0):
        done = run("models", *arguments)
        assert done.status == status, done
        return done.err if status else done.out

    return models


def listed(models):
    rows = map(json.loads, models("list", "--json").splitlines())
    return {(row["model"], row["kind"]): row for row in rows}


def stored_bytes(*folders):
    found = (path for folder in folders for path in folder.rglob("*"))
    return sum(path.stat().st_size for path in found if path.is_file() and not path.is_symlink())


def test_a_pulled_model_works_offline_without_its_checkpoint(models, hub, files, tmp_path):
    hub.models[SEGMENTATION_REPOSITORY] = {
        "main": {"onnx/model.onnx": b"later"},
        SEGMENTATION_REVISION: {"onnx/model.onnx": b"segmentation"},
    }
    assert models("list") == ""
    said = models("pull", MODEL, "--speakers", "--remove-checkpoint")
    assert f"freed {sum(map(len, files.values())) / 1e6:.0f} MB" in said
    assert stored_bytes(tmp_path / "hub") < 10000
    assert set(listed(models)) == {(MODEL, "int8"), (SEGMENTATION_REPOSITORY, "checkpoint")}

    hub.models.clear()
    model = harken.load(MODEL, threads=1)
    assert model.transcribe(clip_path("word"), max_new_tokens=4, temperature=0).duration
    assert download_segmentation().read_bytes() == b"segmentation"
    assert "is ready" in models("pull", MODEL)


def test_another_revision_of_the_segmentation_serves_only_offline(hub, store, monkeypatch):
    store(SEGMENTATION_REPOSITORY, precision=None, content={"onnx/model.onnx": b"other"})
    hub.models[SEGMENTATION_REPOSITORY][SEGMENTATION_REVISION] = {"onnx/model.onnx": b"pinned"}
    with monkeypatch.context() as offline:
        offline.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        assert download_segmentation().read_bytes() == b"other"
    assert download_segmentation().read_bytes() == b"pinned"


def test_sizes_count_a_linked_file_once(models, store, files, tmp_path):
    bundle = store()
    size = stored_bytes(bundle)
    (bundle / "link").hardlink_to(bundle / "weights.bin")
    rows = listed(models)
    assert rows[MODEL, "int8"]["bytes"] == size
    checkpoint = sum(map(len, files.values()))
    assert rows[MODEL, "checkpoint"]["bytes"] == pytest.approx(checkpoint, abs=5000)

    store(revision="v2", precision=None)  # with the same files
    assert listed(models)[f"{MODEL}@v2", "checkpoint"]["bytes"] == checkpoint
    assert models("list").split()[-3:] == ["total", f"{(size + checkpoint) / 1e6:.0f}", "MB"]
    assert "freed 0.0 MB" in models("remove", f"{MODEL}@v2")


def test_removing_leaves_other_revisions_and_models(models, store, files, tmp_path):
    store(), store(precision="fp32"), store(revision="refs/pr/7")
    store("openai/whisper-tiny")  # at the same commit, as a fork is
    models("remove", MODEL, "--precision", "fp32")
    assert {kind for name, kind in listed(models) if name == MODEL} == {"int8", "checkpoint"}
    models("remove", MODEL)
    rows = listed(models)
    others = (f"{MODEL}@refs/pr/7", "openai/whisper-tiny")
    assert set(rows) == {(name, kind) for name in others for kind in ("int8", "checkpoint")}
    assert all(rows[name, "checkpoint"]["bytes"] > len(files["tokenizer.json"]) for name in others)
    models("remove", "tiny", others[0])
    assert listed(models) == {}
    assert stored_bytes(tmp_path) < 1000


def test_a_checkpoint_with_two_names_belongs_to_the_one_that_is_compiled(models, store, tmp_path):
    bundle = store()
    commit = (tmp_path / "hub/models--org--model/refs/main").read_text()
    pinned = f"{MODEL}@{commit}"
    assert "not in the cache" in models("remove", pinned, status=1)
    bundle.rename(bundle.with_name(f"org--model@{commit}.int8.v1"))
    assert set(listed(models)) == {(pinned, "int8"), (pinned, "checkpoint")}
    models("remove", MODEL, "--checkpoint-only")
    assert set(listed(models)) == {(pinned, "int8")}


def test_other_programs_downloads_are_left_alone(models, store, tmp_path):
    store("org/chat", precision=None, content={"config.json": b'{"model_type": "llama"}'})
    store(precision=None)
    assert set(listed(models)) == {(MODEL, "checkpoint")}
    assert "not in the cache" in models("remove", "org/chat", "nonsense", MODEL, status=1)
    assert [path.name for path in (tmp_path / "hub").glob("models--*")] == ["models--org--chat"]


@pytest.mark.parametrize(
    "place", ["{}/trained.drafter", ".{}.partial/old/trained.drafter", ".{}.training/labels"]
)
def test_a_trained_drafter_goes_only_when_asked(models, store, place, tmp_path):
    bundle = store()
    trained = bundle.parent / place.format(bundle.name)
    trained.parent.mkdir(parents=True, exist_ok=True)
    trained.write_bytes(b"hours of work")
    before = listed(models)
    assert "train" in before[MODEL, "int8"]["notes"][0]
    for flags in ((), ("--precision", "int8")):
        said = models("remove", MODEL, *flags, status=1)
        assert "--delete-drafter" in said and str(trained.parent) in said
    assert listed(models) == before
    models("remove", MODEL, "--checkpoint-only")
    assert set(listed(models)) == {(MODEL, "int8")} and trained.exists()
    models("remove", MODEL, "--delete-drafter")
    assert stored_bytes(tmp_path / "cache") == 0


def test_drafters_of_any_name_outlive_their_model(models, store, drafters):
    bundle = store()
    for name, language in (("trained.drafter", "de"), ("mine", "ko"), ("other.drafter", "ko")):
        about = {"model": MODEL, "fingerprint": "0a", "languages": [language], "name": name}
        write_drafter(bundle / name, {}, about)
    contents = {path.read_bytes() for path in [*bundle.glob("*.drafter"), bundle / "mine"]}
    with pytest.warns(UserWarning, match="outside the cache"):
        models("remove", MODEL)
    assert {path.read_bytes() for path in drafters.iterdir()} == contents
    assert set(listed(models)) == {(MODEL, "drafter")}
    store()
    models("remove", MODEL, "--delete-drafter")
    assert len(list(drafters.iterdir())) == 3


def test_what_a_killed_download_left_is_removed_by_the_next(store, tmp_path):
    store(precision=None)
    blob = next(tmp_path.glob("hub/models--*/blobs/*"))
    (left := blob.with_name(f"{blob.name}.0a1b2c3d.incomplete")).touch()
    (under_way := blob.with_name("0b.0a1b2c3d.incomplete")).touch()
    download(MODEL, ["config.json"])
    assert not left.exists() and under_way.exists()


def test_a_checkpoint_that_is_still_needed_stays(models, store):
    store(precision=None)
    assert "not compiled" in models("remove", MODEL, "--checkpoint-only", status=1)
    weights = store() / "weights.bin"
    weights.write_bytes(bytes(weights.stat().st_size))
    assert "still needed" in models("remove", MODEL, "--checkpoint-only", status=1)
    assert (MODEL, "checkpoint") in listed(models)


@pytest.mark.parametrize("flags", [["--delete-drafter"], ["--checkpoint-only"]])
def test_a_model_that_is_being_compiled_or_trained_stays(models, store, flags):
    bundle = store()
    (training := bundle.with_name(f".{bundle.name}.training")).mkdir()
    for lock in (bundle_lock(bundle), FileLock(training / "lock")):
        with lock:
            assert "another process" in models("remove", MODEL, *flags, status=1)
    assert len(listed(models)) == 2


def test_what_is_damaged_or_unfinished_is_listed_and_removed(models, store, tmp_path):
    (store() / "manifest.json").write_text("{")
    for leftover in (
        "cache/.org--model.fp16.v1.partial/new/weights.bin",
        "hub/models--openai--whisper-base/blobs/0a.incomplete",
    ):
        (tmp_path / leftover).parent.mkdir(parents=True)
        (tmp_path / leftover).write_bytes(bytes(5000))
    rows = listed(models)
    assert [rows[MODEL, kind]["notes"] for kind in ("int8", "fp16")] == [
        ["damaged"],
        ["unfinished"],
    ]
    assert rows["openai/whisper-base", "checkpoint"]["bytes"] == 5000
    assert rows["openai/whisper-base", "checkpoint"]["notes"] == ["incomplete"]
    models("remove", MODEL, "base")
    assert stored_bytes(tmp_path) < 1000


def test_the_users_own_folders_are_never_deleted(models, reduced, compiled, tmp_path):
    before = stored_bytes(reduced, compiled)
    assert "is a folder" in models("pull", reduced, "--remove-checkpoint", status=1)
    models("pull", reduced)
    (row,) = listed(models).values()
    assert row["notes"] == [f"from {reduced.name}"]
    copy = shutil.copytree(row["path"], tmp_path / "copy")
    assert "is a folder" in models("remove", reduced, "--checkpoint-only", status=1)
    assert "not in the cache" in models("remove", compiled, status=1)
    models("remove", reduced)
    Path(row["path"]).symlink_to(copy)
    assert "freed 0.0 MB" in models("remove", row["model"])
    assert listed(models) == {}
    assert (stored_bytes(reduced, compiled), stored_bytes(copy)) == (before, row["bytes"])
