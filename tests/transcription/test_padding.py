"""Short windows whose padding is a weighted sample. test_large_models.py has turbo's."""

import json
import shutil
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import harken
from checkpoints import features, reference_logits, tiny_reference
from compatibility.samples import logits, unpack_bundle
from harken._core import tools
from harken.compile.whisper import padding
from harken.loading.devices import add_target
from helpers import RATE, check_result, clip, text_of, word_error, words_of
from paddings import always_sampled, released_with_unfit_cache, rows_of
from parity import START, generated, log_probabilities
from stand_ins import DEVICES, copy_of_tiny, open_stand_in
from streaming import confirmed, play

WINDOW = 1500
STOCK = "CPUExecutionProvider"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sampled")
    with always_sampled():
        return harken.compile_model("tiny", precision="fp32", output_dir=folder)


@pytest.fixture(scope="module")
def sampled(bundle, threads):
    return harken.load(bundle, threads=threads)


def manifest_of(bundle):
    return json.loads((bundle / "manifest.json").read_bytes())


def divergence(expected, found):
    expected, found = (log_probabilities(each.astype(float)) for each in (expected, found))
    return (np.exp(expected) * (expected - found)).sum(-1).mean()


@torch.no_grad()
def sampled_reference(samples, tokens, plan, frames):
    """transformers on a whole window, in which each row of padding is a copy of its stand-in."""
    sample, positions = {p for p in plan["positions"] if p >= frames}, list(range(frames))
    for position in range(frames, WINDOW):
        while position not in sample:
            position = plan["stand_ins"][position]
        positions.append(position)
    model = tiny_reference()
    hook = model.model.encoder.layers[0].register_forward_pre_hook(
        lambda _, inputs: (inputs[0][:, positions], *inputs[1:])
    )
    with hook:
        mel = features(samples).input_features
        return model(mel, decoder_input_ids=torch.tensor([tokens])).logits[0].numpy()


@pytest.mark.parametrize("name", ["word", "b"])
def test_a_weighted_row_is_that_many_copies_of_it(bundle, sampled, name):
    samples, plan = clip(name), manifest_of(bundle)["padding_sample"]
    tokens = START + generated(samples)
    found = tools.logits(sampled._core, samples, tokens, True)
    frames = max(-(-len(samples) // 320) + 25, 150)
    assert divergence(sampled_reference(samples, tokens, plan, frames), found) < 1e-6
    assert divergence(reference_logits(tiny_reference(), samples, tokens), found) > 1e-5


def test_the_language_and_the_text_come_from_one_short_pass(sampled):
    result, rows = rows_of(sampled, lambda: sampled.transcribe(clip("a")))
    assert (result.language, word_error(text_of("a"), result.text)) == ("en", 0)
    assert rows < 50 * result.duration + 130


@pytest.mark.parametrize("seconds", [27, 29.2, 29.48, 29.6])
def test_audio_may_all_but_fill_the_window(sampled, seconds):
    samples, tokens = clip("long")[: round(seconds * RATE)], [*START, 50364, 18344, 294]
    short, whole = (tools.logits(sampled._core, samples, tokens, each) for each in (True, False))
    assert divergence(whole, short) < 0.01


def test_aligning_and_drafting_take_the_sample(bundle, sampled):
    result = check_result(sampled.transcribe(clip("a"), word_timestamps=True, drafter=None))
    aligned, rows = rows_of(sampled, lambda: sampled.align(clip("a"), result.text))
    starts = [[word.start for word in words_of(each)] for each in (aligned, result)]
    assert starts[0] == pytest.approx(starts[1], abs=0.15) and rows < WINDOW
    for drafter in ("auto", bundle):
        with sampled.profile() as profile:
            assert sampled.transcribe(clip("a"), word_timestamps=True, drafter=drafter) == result
        assert profile.counters["accepted_tokens"] > 0
    assert profile.counters["shared_encodings"] == 1


def test_a_stream_keeps_its_sample_between_passes_and_renews_it_for_the_last(sampled):
    stream, samples = sampled.stream(language="en"), clip("b")
    stream.feed(samples[: 4 * RATE])
    stream.update()
    stream.feed(samples[4 * RATE : 5 * RATE])
    rows = [rows_of(sampled, each)[1] for each in (stream.update, stream.finish)]
    assert rows[0] < 50 * (1 + 2.5 + 1)  # the new second, the unsettled frames and their padding
    assert rows[1] > 50 * 5 + 25 + 70  # all the frames, their padding and the sample
    said = f"{text_of('a')} {text_of('b')} {text_of('a')}"  # long enough to be trimmed
    assert word_error(said, confirmed(play(sampled, np.hstack([*map(clip, "aba")]), 1))) < 0.06


@pytest.mark.parametrize("kind", DEVICES)
def test_a_device_gives_the_cpus_logits(bundle, sampled, kind):
    device = open_stand_in(kind, "tiny", bundle)
    tokens = START + generated(clip("a"))
    whole, short = (tools.logits(sampled._core, clip("a"), tokens, each) for each in (False, True))
    found, rows = rows_of(device, lambda: tools.logits(device._core, clip("a"), tokens, True))
    assert rows == 512 and divergence(whole, found) < 2 * divergence(whole, short)
    assert divergence(whole, tools.logits(device._core, clip("a"), tokens, False)) < 1e-4
    # With this much audio, the CPU encodes the same 256 rows.
    plan = manifest_of(bundle)["padding_sample"]["positions"]
    frames = next(n for n in range(150, 256) if n + sum(p >= n for p in plan) == 256)
    samples = clip("a")[: (frames - 25) * 320]
    pair = (tools.logits(each._core, samples, tokens[:9], True) for each in (sampled, device))
    assert divergence(*pair) < 1e-4


def test_the_compiler_keeps_a_harmless_cache():
    (cache,) = manifest_of(harken.compile_model("tiny"))["padding_checks"].values()
    assert not cache["fault"] and cache["divergence"] > 0 and cache["language_divergence"] > 0


@pytest.mark.parametrize(
    "change",
    [{"language_divergence": 1}, {"changed_tokens": 2}, {"divergence": 3}, {"moves_ending": True}],
)
def test_each_kind_of_change_alone_fails_the_check(change):
    same = dict.fromkeys(("changed_tokens", "divergence", "language_divergence", "moves_ending"), 0)
    effects = [SimpleNamespace(tokens=20, **same)] * 6
    assert not padding.Check.of(effects).fault
    assert padding.Check.of([*effects, SimpleNamespace(tokens=20, **same | change)]).fault


@pytest.mark.parametrize(
    "damage",
    [
        lambda plan: plan["stand_ins"].pop(),
        lambda plan: plan["positions"].pop(),
        lambda plan: plan["positions"].insert(0, -1),
        lambda plan: plan.update(stand_ins=[plan["positions"][0]] * WINDOW),
        lambda plan: plan.update(stand_ins=[WINDOW] * WINDOW),
        lambda plan: plan.update(positions="all"),
    ],
)
def test_a_damaged_plan_is_refused(bundle, tmp_path, damage):
    manifest = manifest_of(bundle)
    damage(manifest["padding_sample"])
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"files": {}}))
    with pytest.raises(harken.ModelError, match="is damaged"):
        harken.load(tmp_path)


def load_with_one_warning(bundle, pattern, **keywords):
    with pytest.warns(UserWarning, match=pattern):
        harken.load(bundle, **keywords)
    with warnings.catch_warnings(action="error"):
        return harken.load(bundle, threads=1, **keywords)


@pytest.mark.parametrize(("version", "is_whole"), [(3, False), (2, True)])
def test_a_stored_bundle_never_uses_an_unfit_cache(tmp_path, monkeypatch, version, is_whole):
    stored = released_with_unfit_cache(harken.compile_model("tiny"), tmp_path / "b", format=version)
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path / "cache"))
    before = manifest_of(stored)
    model = load_with_one_warning(stored, "run `harken compile openai/whisper-tiny -o ")
    result, rows = rows_of(model, lambda: model.transcribe(clip("a")))
    assert word_error(text_of("a"), result.text) == 0 and manifest_of(stored) == before
    assert rows == WINDOW if is_whole else 50 * result.duration + 150 < rows < WINDOW / 2


@pytest.mark.filterwarnings("ignore:.* is from an earlier Harken")
def test_a_stored_compressed_bundle_plans_its_sample_from_the_decoders_keys(tmp_path):
    released = unpack_bundle(tmp_path / "a", "bundle-3-palettes")
    model = harken.load(released_with_unfit_cache(released, tmp_path / "b"), threads=1)
    found, rows = rows_of(model, lambda: logits(model))
    whole = tools.logits(model._core, clip("thanks"), [257, 7, 100], False)
    assert rows <= 150 + 192 and np.linalg.norm(found - whole) < 0.02 * np.linalg.norm(whole)


def test_a_cached_bundle_with_an_unfit_cache_is_compiled_again(tmp_path, monkeypatch):
    cached = harken.compile_model("tiny")
    stored = released_with_unfit_cache(cached, tmp_path / cached.name)
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path))
    with warnings.catch_warnings(action="error"):
        harken.load("tiny")
    assert tools.padding_of(stored) == ("cache", False)


def test_programs_with_an_unfit_cache_get_whole_windows_until_compiled_again(
    bundle, tmp_path, monkeypatch
):
    old = copy_of_tiny(tmp_path, "fp32")
    add_target("tiny", old, "onnx")
    new = shutil.copytree(bundle, tmp_path / "new", ignore=shutil.ignore_patterns("*.v1"))
    shutil.move(old / "onnx.v1", new)
    monkeypatch.setenv("HARKEN_CACHE", str(tmp_path / "cache"))
    model = load_with_one_warning(new, r"--precision fp32 -o \S+ --target onnx`", device=STOCK)
    assert rows_of(model, lambda: model.transcribe(clip("a")))[1] == WINDOW
    add_target("tiny", new, "onnx")
    model = harken.load(new, device=STOCK)
    assert rows_of(model, lambda: model.transcribe(clip("a")))[1] == 512
