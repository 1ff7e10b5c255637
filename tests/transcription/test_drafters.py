"""Whatever drafts, the transcript is that of plain decoding, to the last bit of every score."""

import copy
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import harken
from checkpoints import ENGLISH, V3, tiny_folder, tiny_reference, write_random
from helpers import RATE, clip, longest_in, recorded, text_of

SHIPPED = Path(harken.__file__).with_name("drafters")


def shipped_file(model):
    return SHIPPED / f"{model._core.fingerprint()}.drafter"


def counted(model, audio, **options):
    with model.profile() as profile:
        result = model.transcribe(audio, **options)
    return result, profile.counters


def fresh(name="tiny", **options):
    """A model that has no record yet, good or bad, of any drafter."""
    return harken.load(name, threads=2, **options)


@pytest.mark.parametrize("options", [{}, {"without_timestamps": True}, {"word_timestamps": True}])
@pytest.mark.parametrize("drafting", [{}, {"drafter": "tiny"}, {"draft_text": text_of("b")}])
def test_each_drafter_saves_steps_and_changes_nothing(base, drafting, options):
    plain, before = counted(base, clip("b"), drafter=None, **options)
    drafted, after = counted(fresh("base"), clip("b"), **drafting, **options)
    assert drafted == plain
    assert before["steps"] == before["tokens"] == after["tokens"]
    assert after["steps"] + after["accepted_tokens"] == after["tokens"] > after["steps"]


def test_a_batch_of_windows_with_their_context_is_unchanged(tiny):
    for options in ({}, {"condition_on_previous_text": True}):
        plain = tiny.transcribe(clip("long"), drafter=None, **options)
        drafted, counters = counted(fresh(), clip("long"), draft_text=text_of("long"), **options)
        assert drafted == plain
        assert counters["tokens"] > 2 * counters["steps"]


@pytest.mark.parametrize("drafting", [{}, {"drafter": "base"}, {"draft_text": text_of("long")}])
def test_drafts_after_the_longest_prompt_and_at_the_token_limit(tiny, drafting):
    """Drafts must not run past the decoder's positions. The C++ tests reach position 448 itself."""
    options = {"initial_prompt": "Well then. " * 300, "max_new_tokens": 11, "end": 8}
    plain = tiny.transcribe(clip("long"), drafter=None, **options)
    assert fresh().transcribe(clip("long"), **drafting, **options) == plain


@pytest.mark.parametrize(
    "script",
    [
        text_of("b").replace(",", "").replace(" the ", " a "),
        text_of("long") * 200 + text_of("b"),
        "鬱𠮷😀 <|endoftext|>",
        " ",
    ],
    ids=["edited", "buried", "unrelated", "blank"],
)
def test_any_script_is_harmless(tiny, script):
    drafted, counters = counted(fresh(), clip("b"), drafter=None, draft_text=script)
    assert drafted == tiny.transcribe(clip("b"), drafter=None)
    assert (counters.get("accepted_tokens", 0) > 8) == (len(script) > 30)


@pytest.mark.parametrize("name", ["tiny", "base"])
def test_the_shipped_drafters_know_real_english(speech, name):
    model = fresh(name)
    paths = [row["path"] for row in recorded(speech, "short")[:6]]
    with model.profile() as profile:
        drafted = [model.transcribe(path, language="en") for path in paths]
    assert drafted == [model.transcribe(path, language="en", drafter=None) for path in paths]
    assert profile.counters["accepted_tokens"] > 0.2 * profile.counters["drafted_tokens"] > 0


def test_a_drafter_fits_its_checkpoint_at_any_precision(tiny):
    result, counters = counted(fresh(precision="fp32"), clip("a"), drafter=shipped_file(tiny))
    assert result.text == tiny.transcribe(clip("a")).text
    assert counters["accepted_tokens"] > 0


def test_auto_leaves_other_languages_and_searches_alone(tiny, speech):
    for audio, options in (
        (longest_in(speech, "ru"), {}),
        (longest_in(speech, "ja"), {"language": "ja"}),
        (clip("a"), {"beam_size": 2}),
    ):
        assert counted(fresh(), audio, **options)[1].get("drafted_tokens", 0) == 0


def test_a_distilled_decoder_shares_the_encoder_pass(tiny, tmp_path):
    student = copy.deepcopy(tiny_reference())
    del student.model.decoder.layers[1]
    student.config.decoder_layers = 3
    student.generation_config.alignment_heads = [[2, 0]]
    student.save_pretrained(tmp_path)
    shutil.copy(tiny_folder() / "tokenizer.json", tmp_path)
    bundle = harken.compile_model(tmp_path, output_dir=tmp_path / "bundle")

    options = {"language": "en", "silence_cache": False}
    drafted, counters = counted(fresh(), clip("a"), drafter=bundle, **options)
    assert drafted == tiny.transcribe(clip("a"), drafter=None, **options)
    assert counters["shared_encodings"] == 1
    assert counted(fresh("base"), clip("a"), drafter="tiny")[1]["shared_encodings"] == 0


@pytest.mark.filterwarnings("ignore:the silence cache")
def test_models_of_other_families(tiny, tmp_path):
    """large-v3's token ids are mapped both ways, and an English-only draft model is refused."""
    bundles = {}
    for name, family, bands in (("v3", V3, 128), ("english", ENGLISH, 80)):
        with torch.no_grad():
            write_random(tmp_path / name, family, num_mel_bins=bands)
        bundles[name] = harken.compile_model(tmp_path / name, output_dir=tmp_path / f"{name}.b")
    with pytest.raises(harken.OptionError, match="english cannot draft for openai/whisper-tiny"):
        tiny.transcribe(clip("a"), drafter=bundles["english"])
    assert fresh().transcribe(clip("a"), drafter=bundles["v3"]) == tiny.transcribe(clip("a"))
    v3 = harken.load(bundles["v3"])
    for language in ("en", "yue"):
        options = {"language": language, "max_new_tokens": 12, "temperature": 0}
        assert v3.transcribe(clip("word"), drafter="tiny", **options) == v3.transcribe(
            clip("word"), **options
        )


def damaged(data):
    return data[:-100] + bytes([data[-100] ^ 1]) + data[-99:]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (damaged, "is damaged"),
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: data[:4] + np.uint32(2).tobytes() + data[8:], "format 2.*newer"),
        (lambda data: json.dumps({"a": 1}).encode(), "not a drafter"),
    ],
)
def test_a_bad_file_is_refused_by_name(tiny, tmp_path, change, message):
    file = tmp_path / "mine é.drafter"
    file.write_bytes(change(shipped_file(tiny).read_bytes()))
    with pytest.raises(harken.ModelError, match=f"mine é.drafter.*{message}"):
        tiny.transcribe(clip("a"), drafter=file)


def test_another_checkpoints_drafter_and_unknown_names_are_refused(tiny, base):
    with pytest.raises(harken.ModelError, match="trained for openai/whisper-tiny"):
        base.transcribe(clip("a"), drafter=shipped_file(tiny))
    for drafter in ("fastest", True, 3):
        with pytest.raises(harken.OptionError, match="drafter"):
            base.transcribe(clip("a"), drafter=drafter)


def test_a_damaged_drafter_in_a_bundle_costs_only_a_warning(tiny, tmp_path):
    bundle = shutil.copytree(harken.compile_model("tiny"), tmp_path / "bundle")
    (bundle / "trained.drafter").write_bytes(damaged(shipped_file(tiny).read_bytes()))
    result = harken.load(bundle).transcribe(clip("a")[: 2 * RATE])
    assert result.text == tiny.transcribe(clip("a")[: 2 * RATE]).text
    assert "trained.drafter is damaged" in result.warnings[0]
