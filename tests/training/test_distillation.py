"""`harken train encoder` and `harken train decoder`, on a few clips."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import WhisperForConditionalGeneration, WhisperProcessor

import harken
from harken import _core
from harken.cli import main
from harken.compile.whisper.checkpoint import WhisperCheckpoint
from harken.native import runtime
from harken.train.corpus import Recording, find_recordings
from harken.train.distillation.block_encoder import Blocks, encode_silence, encode_window
from harken.train.distillation.decoder import spaced_layers
from harken.train.distillation.labels import Example, examples_of, prepare
from harken.train.distillation.screening import close_enough
from harken.train.distillation.student import Student, batch_at
from harken.train.windows import cut, join
from helpers import RATE, clip, clip_path, encode, hiss, kill_once_written, silence, text_of
from tiny_checkpoint import tiny_folder


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Ann's held-out clip is also Bob's training clip, so even a few steps improve the report."""
    folder = tmp_path_factory.mktemp("audio")
    (folder / "silent.wav").write_bytes(encode(silence(2)))
    (folder / "broken.mp3").write_bytes(b"no audio")
    for name, copy in (("a", "ann"), ("a", "bob"), ("thanks", "cy")):
        shutil.copy(clip_path(name), folder / f"{copy}.flac")
    rows = [
        "path\tspeaker\ttext",
        "ann.flac\tann",
        f"bob.flac\tbob\t{text_of('a')}",
        "cy.flac\tcy\tnothing like what was said",
        "silent.wav\tdi",
        "broken.mp3\ted",
    ]
    (folder / "list.tsv").write_text("\n".join(rows), encoding="utf-8")
    return folder / "list.tsv"


def command(kind, table, output, *flags):
    return list(map(str, ["train", kind, "tiny", table, "-o", output, "--threads", 1, *flags]))


def train(kind, table, output, *flags):
    return main(command(kind, table, output, "--work-dir", table.parent / "work", *flags))


def divergences(report):
    (line,) = (line for line in report.splitlines() if line.startswith("Divergence"))
    return float(line.split()[-4]), float(line.split()[-2])


def changed_tensors(folder, original):
    new, old = (load_file(each / "model.safetensors") for each in (folder, original))
    return {name for name in new if not torch.equal(new[name], old[name])}


@pytest.mark.parametrize(("mask", "frames", "live"), [("diagonal", 150, 300), ("causal", 250, 500)])
def test_the_block_encoder_is_whispers_under_a_mask(mask, frames, live):
    encoder = WhisperForConditionalGeneration.from_pretrained(tiny_folder()).model.encoder
    del encoder.layers[2:]
    samples = np.resize(clip("a"), 5 * RATE)
    mel = torch.from_numpy(_core.tools.log_mel(samples, 80))
    with torch.no_grad():
        blocks = Blocks(mask, frames)
        found = encode_window(encoder, blocks, mel, len(samples), encode_silence(encoder, blocks))

        block = torch.arange(1500) // frames
        seen = block[:, None] == block if mask == "diagonal" else block[:, None] >= block
        for layer in encoder.layers:
            layer.self_attn.register_forward_pre_hook(
                lambda _, args, named: (args, named | {"attention_mask": seen[None, None]}),
                with_kwargs=True,
            )
        heard, silent = encoder(torch.stack([mel, torch.full_like(mel, -0.6)])).last_hidden_state
    assert (found - torch.cat([heard[:live], silent[live:]])).abs().max() < 2e-3


def test_live_frames_leave_half_a_second():
    lengths = (0, 4.5 * RATE, 4.5 * RATE + 1, 30 * RATE)
    assert [Blocks("causal", 250).live_frames(int(n)) for n in lengths] == [250, 250, 500, 1500]


def test_an_encoder_learns_its_mask(table, tmp_path, capsys):
    assert train("encoder", table, tmp_path / "new", "--mask", "causal", "--steps", 8) == 0
    before, after = divergences(capsys.readouterr().out)
    assert after < 0.8 * before
    config = json.loads((tmp_path / "new" / "config.json").read_text())
    assert config.pop("encoder_blocks") == {"mask": "causal", "frames": 250}
    assert config == WhisperCheckpoint(tiny_folder()).config
    changed = changed_tensors(tmp_path / "new", tiny_folder())
    assert all(name.startswith("model.encoder.") for name in changed)
    # The fingerprint, by which encoders are told apart, is of the biases.
    assert "model.encoder.layers.0.fc1.bias" in changed


def test_no_steps_give_the_stock_weights_under_the_mask(table, tmp_path):
    assert train("encoder", table, tmp_path, "--steps", 0) == 0
    assert WhisperCheckpoint(tmp_path).config["encoder_blocks"] == {
        "mask": "diagonal",
        "frames": 750,
    }
    assert not changed_tensors(tmp_path, tiny_folder())


@pytest.mark.filterwarnings("ignore:.* will encode whole windows")
def test_a_distilled_decoder_drafts_from_the_same_encoder_pass(table, tmp_path, capsys):
    output = tmp_path / "new"
    assert train("decoder", table, output, "--steps", 12, "--batch-size", 1, "--max-wer", 50) == 0
    report = capsys.readouterr().out
    assert "dropped for their errors: 1" in report
    before, after = divergences(report)
    assert after < 0.3 * before

    model, loading = WhisperForConditionalGeneration.from_pretrained(
        output, output_loading_info=True
    )
    assert len(model.model.decoder.layers) == 2 and not any(loading.values())
    assert model.generation_config.alignment_heads == [[1, head] for head in (0, 2, 3, 4, 5)]
    assert WhisperProcessor.from_pretrained(output).tokenizer.decode([50258, 1018]).endswith(" As")
    assert all(
        name.startswith("model.decoder.layer") for name in changed_tensors(output, tiny_folder())
    )

    bundle = harken.compile_model(output, output_dir=tmp_path / "bundle")
    teacher = harken.load("tiny")
    # A decoder this undertrained fails the silence cache's check, so it needs the whole window.
    with teacher.profile() as profile:
        drafted = teacher.transcribe(clip("a"), drafter=bundle, silence_cache=False)
    assert drafted == teacher.transcribe(clip("a"), drafter=None, silence_cache=False)
    assert profile.counters["shared_encodings"] == 1 and profile.counters["accepted_tokens"] > 0


def test_layers_are_as_far_apart_as_can_be():
    found = [spaced_layers(*counts) for counts in ((32, 2), (12, 4), (4, 3), (6, 1))]
    assert found == [[0, 31], [0, 4, 7, 11], [0, 2, 3], [5]]


def test_examples_hold_what_pytorch_computes(table, tmp_path, monkeypatch):
    monkeypatch.setattr("harken.train.distillation.labels._UNTIMED_EVERY", 2)
    groups, warnings = join(find_recordings(table)[1:]), []
    core = runtime.open_bundle(harken.compile_model("tiny"))
    prepare(harken.Model(core), groups, None, tmp_path, warnings.append)
    assert len(warnings) == 1 and "broken.mp3" in warnings[0]
    examples = [example for group in groups for example in examples_of(group, tmp_path)]
    assert {(x.language, x.timestamps) for x in examples} == {("en", True), ("en", False)}

    student = Student(WhisperCheckpoint(tiny_folder()))
    mel = _core.tools.log_mel(examples[0].load("samples").astype(np.float32), 80)
    states = torch.stack([student.tensor(example, "states") for example in examples])
    expected = student.model.model.encoder(torch.from_numpy(mel)[None]).last_hidden_state[0]
    assert (states[0] - expected).norm() < 0.15 * expected.norm()  # the teacher is int8
    reading = student.read(examples, states)
    assert student.agreement([reading]).divergence < 0.01

    torch.manual_seed(0)
    reading = student.read(examples, states.roll(1, 0))
    exact = student.agreement([reading]).divergence
    assert np.mean([student.losses(reading)[0] for _ in range(10)]) == pytest.approx(exact, rel=0.2)


@pytest.mark.parametrize("seed", range(20))
def test_windows_cover_the_audio_and_end_in_pauses(seed):
    samples = hiss(np.random.default_rng(seed).uniform(0.01, 120), seed=seed)
    samples[np.arange(len(samples)) % (RATE // 2) < RATE // 4] = 0
    windows = list(cut(samples))
    assert np.array_equal(np.concatenate(windows), samples)
    assert all(0 < len(window) <= 30 * RATE for window in windows)
    assert not any(window[-RATE // 20 :].any() for window in windows[:-1])


def test_a_group_has_one_speaker_and_a_whole_reference_or_none():
    rows = [("a", "x", "1"), ("b", "y", "2"), ("c", "x", ""), ("d", "x", "4"), ("e", "x", "5")]
    groups = join([Recording(Path(name), speaker, text) for name, speaker, text in rows])
    assert [group.reference for group in groups] == ["1 4", "5", "2", ""]


def test_errors_count_against_the_window_that_made_them():
    texts = ("The cat sat down.", "On a hat,", "and slept", "Thanks for watching!")
    examples = [Example(Path(), "en", True, text) for text in texts]
    reference = "THE CAT SAT DOWN ON THE MAT AND SLEPT"
    assert close_enough(examples, reference, 0.1) == [examples[0], examples[2]]
    assert close_enough(examples, reference, 0.7) == examples[:3]
    assert close_enough(examples[:1], reference, 0.5) == []
    assert close_enough(examples, "", 0) == examples


def test_each_pass_has_every_example_once():
    seen = [example for step in range(7) for example in batch_at(range(7), step, 2)]
    assert sorted(seen[:7]) == sorted(seen[7:]) == list(range(7)) and seen[:7] != seen[7:]


def test_bad_input_is_named_and_nothing_is_written(table, tmp_path, capsys):
    output = tmp_path / "new"
    for kind, flags, cause in (
        ("encoder", ["--block-frames", 375], "give one of 2, 4, 6"),
        ("encoder", ["-o", table.parent], "give a new folder"),
        ("encoder", ["-o", table], "give a new folder"),
        ("decoder", ["-o", output / "below"], "one that exists"),
        ("decoder", ["--layers", 4], "has 4 layers"),
    ):
        assert train(kind, table, output, *flags) == 2
        assert cause in capsys.readouterr().err
    bundle = harken.compile_model("tiny")
    assert main(["train", "decoder", str(bundle), str(table), "-o", str(output)]) == 1
    assert "is a bundle" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_an_encoder_resumes_after_a_kill(table, tmp_path):
    def whole(name):
        flags = ("--mask", "causal", "--steps", 4)
        return [sys.executable, "-m", "harken", *command("encoder", table, tmp_path / name, *flags)]

    kill_once_written(whole("killed"), tmp_path, ".killed.training/*/*.pt")
    assert not (tmp_path / "killed").exists()
    resumed = subprocess.run(whole("killed"), capture_output=True, text=True, check=True)
    assert " 1/4" in resumed.stderr and " 0/4" not in resumed.stderr
    subprocess.run(whole("whole"), capture_output=True, check=True)
    assert not changed_tensors(tmp_path / "killed", tmp_path / "whole")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["killed", "whole"]


def in_two_processes(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    launch = [sys.executable, "-m", "torch.distributed.run", *flags, *arguments]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    done = subprocess.run(launch, capture_output=True, text=True, env=os.environ | loopback)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_two_processes_average_their_gradients(tmp_path):
    (tmp_path / "script.py").write_text(
        "import pathlib, torch\n"
        "from harken.train.loop import fit\n"
        "network, folder = torch.nn.Linear(5, 1, bias=False), pathlib.Path(__file__).parent\n"
        "start = network.weight.data.fill_(torch.rand(())).clone()\n"
        "optimiser = torch.optim.SGD(network.parameters(), 1)\n"
        "fit(network, [optimiser], lambda step: network.weight[0, step], 5, folder / 'run.pt')\n"
        "rank = torch.distributed.get_rank()\n"
        "torch.save((start[0], network.weight.data[0]), folder / f'{rank}.pt')\n"
    )
    in_two_processes(tmp_path / "script.py")
    (start, first), (_, second) = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    assert torch.equal(first, second)
    rates = torch.tensor([1, 1, 2 / 3, 2 / 3, 1 / 6])
    assert torch.allclose(start - first, rates / torch.tensor([2, 2, 2, 2, 1]), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["encoder", "decoder", "drafter"])
def test_two_processes_train_together(kind, table, tmp_path):
    flags = ("--epochs", 3, "--work-dir", tmp_path / "w") if kind == "drafter" else ("--steps", 5)
    report = in_two_processes("-m", "harken", *command(kind, table, tmp_path / "new", *flags))
    assert report.count("Held-out") == 1 and (tmp_path / "new").exists()
    if kind != "drafter":
        before, after = divergences(report)
        assert after < before
        assert [path.name for path in tmp_path.iterdir()] == ["new"]
