"""The devices' slots, files and errors, on a small random model of large-v3's family."""

import copy
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import harken
from builds import ROOT
from checkpoints import V3, reference_logits, relative_error, write_random
from harken import _core, cli
from harken._core import inspection, tools
from harken.compile import requirements
from harken.compile.palettes import palettize
from harken.loading import devices
from harken.train.drafter.fit import save_drafter
from harken.train.drafter.network import DrafterNetwork
from helpers import STORED, clip
from stand_ins import (
    NEEDS_COREMLTOOLS,
    WHOLE_DEVICES,
    copy_without_programs,
    open_stand_in,
    update_checksum,
)
from tiny_checkpoint import update_json

STOCK = "CPUExecutionProvider"
PREVIOUS = -1

pytestmark = pytest.mark.filterwarnings("ignore:.* will encode whole windows")


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoint")
    # So few positions that some slots fill a lane.
    return folder, write_random(folder, V3, num_mel_bins=128, max_target_positions=32)


@pytest.fixture(scope="module")
def compiled(checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled") / "bundle"
    bundle = harken.compile_model(checkpoint[0], precision="fp32", output_dir=folder)
    update_json(bundle / "manifest.json", silence_cache={"enabled": False})
    return bundle


@pytest.fixture
def bundle(compiled, tmp_path):
    return copy_without_programs(compiled, tmp_path / "bundle")


@pytest.fixture
def graphs(checkpoint, bundle):
    devices.add_target(checkpoint[0], bundle, "onnx")
    return bundle / "onnx.v1"


def assert_close(found, expected):
    assert np.linalg.norm(found - expected) <= 0.01 * np.linalg.norm(expected)


@pytest.mark.parametrize("kind", WHOLE_DEVICES)
def test_a_model_without_a_silence_cache_gives_the_references_logits(checkpoint, compiled, kind):
    model, tokens = open_stand_in(kind, checkpoint[0], compiled), list(range(50250, 50282))
    found = tools.logits(model._core, clip("a"), tokens, True)
    assert_close(found, reference_logits(checkpoint[1], clip("a"), tokens))


@pytest.mark.parametrize("kind", WHOLE_DEVICES)
def test_any_mix_of_forks_trees_and_windows_gives_the_cpus_logits(checkpoint, compiled, kind):
    if kind == "onnx":  # so that steps span several runs
        devices.add_target(checkpoint[0], compiled, kind)
        update_json(compiled / "onnx.v1" / "device.json", rows=4)
    device = open_stand_in(kind, checkpoint[0], compiled)
    cores = [device._core, harken.load(compiled, threads=2)._core]
    windows = [[inspection.encode_audio(core, clip(n)) for core in cores] for n in ("a", "b")]
    random, slots = np.random.default_rng(0), []

    def open_slots(window):
        return [inspection.open_slot(*pair) for pair in zip(cores, window, strict=True)], []

    with device.profile() as profile:
        for _ in range(24):
            while len(slots) < 12:
                if slots and random.random() < 0.6:
                    twins, parents = slots[random.integers(len(slots))]
                    slots.append(([slot.fork() for slot in twins], list(parents)))
                else:
                    slots.append(open_slots(windows[int(random.random() < 0.2)]))
            rows = []
            for index in random.permutation(len(slots))[:5]:
                twins, parents = slots[index]
                for _ in range(min(random.integers(1, 9), 32 - len(parents))):
                    branches = parents and random.random() < 0.1
                    parent = int(random.integers(len(parents))) if branches else PREVIOUS
                    rows.append((twins, int(random.integers(50000)), parent, random.random() < 0.5))
                    parents.append(parent if branches else len(parents) - 1)
            found, expected = (
                inspection.step(core, [(twins[side], *rest) for twins, *rest in rows])
                for side, core in enumerate(cores)
            )
            for pair in zip(found, expected, strict=True):
                assert_close(*pair)

            slots.pop(random.integers(len(slots)))
            twins, parents = slots[random.integers(len(slots))]
            path, node = [], len(parents) - 1
            while node >= 0:
                path.insert(0, node)
                node = parents[node]
            for slot in twins:
                slot.keep(0, path)
            parents[:] = range(-1, len(path) - 1)
    assert profile.counters["moved_tokens"] > 0


@NEEDS_COREMLTOOLS
def test_core_ml_holds_the_recipes_palettes(checkpoint, bundle):
    recipe = {
        "encoder.layers.0.fc1": 2,
        "encoder.layers.1.fc2": 3,
        "encoder.layers.1.self_attn.out_proj": 4,
        "decoder.layers.0.fc1": 6,
        "decoder.layers.1.fc2": 8,
        "proj_out": 4,
    }
    update_json(bundle / "manifest.json", palettes=recipe)
    model = open_stand_in("coreml", checkpoint[0], bundle)
    functions = (f for p in model.runner.programs.values() for f in p.functions.values())
    operations = [op for function in functions for op in function.operations]
    tables = [op.lut.shape[-2] for op in operations if op.op_type == "constexpr_lut_to_dense"]
    assert sorted(tables) == [4, 8, 16, 16, 16, 64]  # the output layer is the embeddings too
    assert sum(op.op_type == "constexpr_sparse_to_dense" for op in operations) == 6
    # Scaling the result of a table aborts the Neural Engine's compiler.
    scaled = [op for op in operations if op.op_type == "constexpr_blockwise_shift_scale"]
    assert [op.data.op.op_type for op in scaled] == ["const"]

    from harken.compile.whisper.coreml_weights import OUTLIER_SHARE

    reference = copy.deepcopy(checkpoint[1])
    for name, bits in recipe.items():
        weight = reference.get_submodule(name if name == "proj_out" else f"model.{name}").weight
        weight.data = torch.from_numpy(palettize(weight.data.numpy(), bits, OUTLIER_SHARE).dense())
    tokens = list(range(50250, 50258))
    found = tools.logits(model._core, clip("a"), tokens, True)
    assert_close(found, reference_logits(reference, clip("a"), tokens))
    with pytest.raises(AssertionError):
        assert_close(found, reference_logits(checkpoint[1], clip("a"), tokens))


@NEEDS_COREMLTOOLS
@pytest.mark.parametrize("listens", [True, False])
def test_core_mls_drafter_computes_what_the_cpus_does(checkpoint, bundle, listens):
    devices.add_target(checkpoint[0], bundle, "coreml")  # as if the drafter were trained later
    cpu, width = harken.load(bundle, threads=2)._core, checkpoint[1].config.d_model
    torch.manual_seed(0)
    network = DrafterNetwork(torch.randn(64, 256), width, listens)
    weights = network.state_dict()
    if listens:
        weights["query.weight"] *= 8  # sharpen the attention, so that its position matters
        weights["audio_mean"] += 0.3
        weights["audio_scale"] *= 1.5
    file = bundle / "trained.drafter"
    save_drafter(file, network, np.arange(59, dtype=np.int32), "", cpu.fingerprint(), [])
    model = open_stand_in("coreml", checkpoint[0], bundle)

    random = np.random.default_rng(0)
    states, hidden = random.normal(size=(1500, width)), random.normal(size=width)
    # Classes, and frames. The frames include both ends, and -1 keeps the previous step's frame.
    steps = [1, 63, 7, 9, 20, 0, 30], [0, -1, 300, -1, 720, 749, -1]
    for start in (hidden, []):
        found, expected = (
            inspection.drafter_logits(core, file, states, start, *steps)
            for core in (model._core, cpu)
        )
        assert relative_error(found, expected) < 0.03
    assert model.runner.runs.total() == 2 * (7 + listens)


@NEEDS_COREMLTOOLS
def test_core_ml_packages_keep_the_interface_of_format_1(checkpoint, compiled):
    def features(listed):
        arrays = {f.name: getattr(f.type, f.type.WhichOneof("Type")) for f in listed}
        arrays = {name: getattr(kind, "arrayType", kind) for name, kind in arrays.items()}
        return {n: f"{a.ArrayDataType.Name(a.dataType)} {list(a.shape)}" for n, a in arrays.items()}

    runner = open_stand_in("coreml", checkpoint[0], compiled).runner
    found = {
        f"{package} {getattr(function, 'name', 'main')}": {
            part: features(getattr(function, part)) for part in ("input", "output", "state")
        }
        for package, description in runner.descriptions.items()
        for function in description.functions or [description]
    }
    found["layout"] = {**json.loads((compiled / "coreml.v1/device.json").read_bytes()), "files": {}}
    released = json.loads((STORED / "coreml.v1.json").read_bytes())
    # The core copies each output of `keys` to the state of that name, so the packages choose those.
    states, filled = found["decoder main"].pop("state"), found["keys frames_1500"].pop("output")
    assert len(states) == 4 and len(filled) == 2 and filled.items() <= states.items()
    del released["decoder main"]["state"], released["keys frames_1500"]["output"]
    del released["layout"]["lanes"], found["layout"]["revision"]  # the core reads neither
    assert found == released


def test_the_objective_cpp_passes_clang():
    clang = shutil.which(
        "clang-tidy", path=f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    )
    if not clang or sys.platform != "linux":
        pytest.skip("needs clang-tidy, and a system without Apple's own headers")
    flags = ["-std=c++20", "-fobjc-arc", "-fblocks", "-fobjc-runtime=macosx-15", "-Wall", "-Werror"]
    flags += ["-Icpp/src", "-isystem", "cpp/tests/apple"]
    command = [clang, "--quiet", "cpp/src/backend/coreml/runner.mm", "--", *flags]
    assert subprocess.call(command, cwd=ROOT) == 0


def test_overflow_is_an_error_and_no_transcript(bundle, graphs):
    weights = np.memmap(graphs / "weights.bin", np.float16)
    weights[: 128 * 128 * 3] = 60000
    weights.flush()
    update_checksum(graphs / "weights.bin")
    with pytest.raises(harken.HarkenError, match="NaN or infinite"):
        harken.load(bundle, device=STOCK).transcribe(clip("word"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 3}, "needs a newer Harken"),
        ({"cells": 8}, "damaged"),
        ({"rows": 0}, "damaged"),
        ({"rows": "many"}, "damaged"),
        ({"encoder_lengths": [100, 1500]}, "damaged"),
    ],
)
def test_a_wrong_layout_is_refused(bundle, graphs, changes, message):
    update_json(graphs / "device.json", **changes)
    with pytest.raises(harken.ModelError, match=message):
        harken.load(bundle, device=STOCK)


@pytest.mark.parametrize("name", ["weights.bin", "decoder.onnx", "device.json"])
def test_a_cut_file_is_named_and_compiling_mends_it(checkpoint, bundle, graphs, name):
    os.truncate(graphs / name, (graphs / name).stat().st_size // 2)
    with pytest.raises(harken.ModelError, match=r"onnx\.v1.*--target onnx"):
        harken.load(bundle, device=STOCK)
    devices.add_target(checkpoint[0], bundle, "onnx")
    harken.load(bundle, device=STOCK)


def test_a_failed_compilation_leaves_nothing(checkpoint, bundle, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    before = set(bundle.iterdir())
    monkeypatch.setattr("harken.compile.whisper.onnx_stock.describe_decoder", fail)
    with pytest.raises(harken.ModelError, match="No space"):
        devices.add_target(checkpoint[0], bundle, "onnx")
    assert set(bundle.iterdir()) == before


def test_a_block_masked_encoder_is_refused_by_name(checkpoint, bundle, tmp_path):
    folder = shutil.copytree(checkpoint[0], tmp_path / "masked")
    update_json(folder / "config.json", encoder_blocks={"mask": "diagonal", "frames": 750})
    with pytest.raises(harken.ModelError, match="encoder_blocks"):
        devices.add_target(folder, bundle, "onnx")


def test_a_bundle_of_other_weights_is_refused(bundle):
    with pytest.raises(harken.ModelError, match="has changed"):
        devices.add_target("tiny", bundle, "onnx")


def test_a_bundle_without_the_programs_names_the_command(bundle):
    with pytest.raises(harken.ModelError, match="--target onnx --output-dir"):
        harken.load(bundle, device=STOCK)


def test_the_command_makes_a_folder_that_needs_no_checkpoint(checkpoint, tmp_path, capsys):
    source, folder = shutil.copytree(checkpoint[0], tmp_path / "source"), tmp_path / "out"
    assert cli.main(["compile", str(source), "--target", "ONNX", "-o", str(folder)]) == 0
    assert capsys.readouterr().out == f"{folder}\n"
    shutil.rmtree(source)
    model = harken.load(folder, device=" cpuExecutionProvider ")
    assert np.isfinite(tools.logits(model._core, clip("word"), [1, 2], True)).all()


def test_the_missing_extra_is_named_before_any_work(monkeypatch, capsys):
    monkeypatch.setattr(requirements, "find_spec", lambda name: None)
    assert cli.main(["compile", "no-such/model", "--target", "coreml"]) == 1
    assert "harken[coreml]" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["tpu", "", "cuda:", "cuda:-1", "cuda:99999999999", "\udcff", 0])
def test_an_unknown_device_is_refused(name):
    with pytest.raises(harken.OptionError, match="device must be"):
        harken.load("no-such/model", device=name)


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("cuda", "pip install"),
        ("CUDA:1", "pip install"),
        ("coreml", "macOS 15"),
        ("coreml-encoder", "on a Mac"),
        ("OpenVINOExecutionProvider", "a build that has it"),
    ],
)
def test_a_missing_device_names_the_remedy_before_any_work(name, remedy):
    devices.find_device("cpu")
    if set(_core.providers()) - {STOCK, "AzureExecutionProvider"}:
        pytest.skip("this ONNX Runtime has providers for hardware")
    with pytest.raises(harken.HarkenError, match=remedy):
        harken.load("no-such/model", device=name)


def test_a_provider_that_leaves_the_work_to_the_cpu_is_refused(bundle, graphs):
    devices.find_device("cpu")
    if "AzureExecutionProvider" not in _core.providers():
        pytest.skip("needs this provider, which has no operators")
    with pytest.raises(harken.HarkenError, match="takes only 0 of"):
        harken.load(bundle, device="AzureExecutionProvider")


def test_another_precision_is_refused_by_name():
    with pytest.raises(harken.OptionError, match="fp16"):
        harken.load("tiny", device=STOCK, precision="int8")


def test_a_bundle_with_programs_can_be_compiled_again(checkpoint, bundle, graphs):
    harken.compile_model(checkpoint[0], output_dir=bundle)
    assert not graphs.exists()
