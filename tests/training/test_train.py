"""`harken train drafter`, on a few clips: too few to generalise, but enough to learn by heart."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

import harken
from harken import _core
from harken.cli import main
from harken.native import runtime
from harken.train.corpus import find_recordings, held_out_speakers
from harken.train.drafter.data import Classes, make_batch
from harken.train.drafter.fit import fit_drafter, save_drafter
from harken.train.drafter.labels import label, stored_examples
from harken.train.loop import fit
from harken.train.optimiser import Muon
from helpers import clip, clip_path, encode, kill_once_written, silence


@pytest.fixture(scope="module")
def audio(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audio")
    for speaker, name in (("ann", "a"), ("ann", "b"), ("bob", "thanks")):
        shutil.copy(clip_path(name), folder / f"{speaker}-{name}.flac")
    (folder / "cy-silent.wav").write_bytes(encode(silence(2)))
    (folder / "cy-broken.mp3").write_bytes(b"no audio")
    return folder


@pytest.fixture
def bundle(tmp_path, drafters):
    return shutil.copytree(harken.compile_model("tiny"), tmp_path / "bundle")


def train(*arguments):
    return main(["train", "drafter", *map(str, arguments)])


def test_a_folder_becomes_a_drafter_that_auto_uses(audio, bundle, tiny, capsys, monkeypatch):
    monkeypatch.setattr(runtime, "SHIPPED_DRAFTERS", bundle / "none shipped")
    assert train(bundle, audio, "-l", "English", "--epochs", 25) == 0
    printed = capsys.readouterr()
    assert "Held-out speakers: 1" in printed.out
    assert "cy-broken.mp3" in printed.err
    assert [path.name for path in bundle.parent.iterdir()] == ["bundle"]

    model = harken.load(bundle)
    with model.profile() as profile:
        result = model.transcribe(clip("a"))
    assert result == tiny.transcribe(clip("a"))
    # How much is drafted depends on measured times, but the first draft is always verified.
    assert profile.counters["accepted_tokens"] > 0


def test_each_language_keeps_its_drafter(audio, bundle, drafters, capsys):
    brief = bundle, audio, "--epochs", 1
    assert train(*brief, "-l", "de") == 0
    (german,) = drafters.iterdir()
    trained = german.read_bytes()
    assert train(*brief, "-l", "en") == 0
    assert train(*brief, "-l", "de") == 2 and "--overwrite" in capsys.readouterr().err
    assert train(*brief, "-l", "fr", "-o", german) == 2
    assert german.read_bytes() == trained
    used = harken.load("tiny")._core.drafters()
    assert [file.suffixes[0] for file in used] == [".de", ".en", ".drafter"]


@pytest.mark.parametrize("listens", [True, False])
def test_the_core_computes_what_pytorch_does(audio, tmp_path, listens):
    bundle = harken.compile_model("tiny")
    core, recordings = runtime.open_bundle(bundle), find_recordings(audio)[:2]
    label(harken.Model(core), recordings, "en", tmp_path)
    examples = list(stored_examples(tmp_path, recordings))
    classes = Classes(examples, 50257, 50364)
    network = fit_drafter(
        bundle, examples, classes, listens=listens, epochs=6, checkpoint=tmp_path / "run.pt"
    )
    save_drafter(tmp_path / "d", network, classes.tokens, "tiny", core.fingerprint(), [])

    example = examples[0].load()
    batch = make_batch([example], classes, None)
    with torch.no_grad():
        expected = network.output(network(batch)[0]).numpy()
    states = np.repeat(example.audio, 2, axis=0)
    for chain in (0, 1, 7):
        found = _core.inspection.drafter_logits(
            core,
            tmp_path / "d",
            states,
            example.hidden[chain - 1] if chain else [],
            batch.classes[0, chain, :-1].tolist(),
            batch.frames[0, chain, :-1].tolist(),
        )
        wanted = expected[5 * chain : 5 * chain + 5]
        assert np.abs(found - wanted).max() < 0.03 * np.ptp(wanted)


def test_the_loop_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("harken.train.loop._SAVE_SECONDS", 0)
    monkeypatch.setattr("harken.train.loop._MAX_SAVING_SHARE", float("inf"))

    def run(file, stop_at=None):
        torch.manual_seed(0)
        network, steps = torch.nn.Linear(8, 4), []
        optimisers = [Muon([network.weight], 0.02, 0.1), torch.optim.AdamW([network.bias], 0.02)]

        def loss_at(step):
            if step == stop_at:
                raise KeyboardInterrupt
            steps.append(step)
            return (network(torch.randn(16, 8)) - 1).square().mean()

        fit(network, optimisers, loss_at, 20, tmp_path / file)
        return network.state_dict(), steps

    with pytest.raises(KeyboardInterrupt):
        run("cut.pt", stop_at=13)
    (resumed, steps), (whole, _) = run("cut.pt"), run("whole.pt")
    assert steps == list(range(13, 20))
    assert all(torch.equal(resumed[name], whole[name]) for name in whole)


@pytest.mark.slow
def test_training_resumes_after_a_kill(audio, bundle, tmp_path, drafters):
    def command(name):
        arguments = [bundle, audio, "--epochs", "30", "--threads", "1", "-o", tmp_path / name]
        return [sys.executable, "-m", "harken", "train", "drafter", *arguments]

    for pattern in ("*/*.npz", "*/*.pt"):
        kill_once_written(command("killed"), drafters, f".*.training/{pattern}")
    assert not (tmp_path / "killed").exists()
    resumed = subprocess.run(command("killed"), capture_output=True, text=True, check=True)
    assert " 1/30" in resumed.stderr and " 0/30" not in resumed.stderr
    subprocess.run(command("whole"), capture_output=True, check=True)
    assert (tmp_path / "killed").read_bytes() == (tmp_path / "whole").read_bytes()


@pytest.mark.parametrize(
    "table",
    [
        "path\tspeaker\tlanguage\nann-a.flac\tx\ten\nann-b.flac\ty\ten\nbob-thanks.flac\tz\tde\n",
        '\ufeffMy clips\r\n\r\n"Speaker";"PATH"\r\n"x";"ann-a.flac"\r\n;\r\ny; ann-b.flac\r\n',
        "Path,Speaker,Language\nann-a.flac,x,EN\n\nann-b.flac,y,English\n",
    ],
)
def test_tables_as_people_save_them(audio, table):
    (audio / "list.txt").write_text(table, encoding="utf-8", newline="")
    recordings = find_recordings(audio / "list.txt", "en")
    assert [(r.path.name, r.speaker) for r in recordings] == [
        ("ann-a.flac", "x"),
        ("ann-b.flac", "y"),
    ]
    assert held_out_speakers(recordings) == {"x"}


def test_bad_input_is_named_before_any_work(audio, bundle, tmp_path, capsys, drafters):
    (tmp_path / "empty").mkdir()
    (tmp_path / "headless.tsv").write_text("a.flac\nb.flac\n")
    (tmp_path / "lost.tsv").write_text("path\na.flac\nb.flac\n")
    for arguments, status, cause in (
        ([tmp_path / "empty"], 1, "at least two"),
        ([tmp_path / "headless.tsv"], 1, "no column called path"),
        ([tmp_path / "lost.tsv"], 1, "a.flac, which is not a file"),
        ([clip_path("a")], 1, "neither a folder nor a table"),
        ([tmp_path / "nowhere"], 1, "No such file"),
        ([audio, "-o", tmp_path / "no" / "d"], 2, "folder that exists"),
        ([audio, "-l", "Elvish"], 2, "does not know the language"),
    ):
        assert train(bundle, *arguments) == status
        assert cause in capsys.readouterr().err
    assert not list(drafters.glob("*"))
