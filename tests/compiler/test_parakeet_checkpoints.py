"""Parakeet checkpoints of many shapes, with random weights, against transformers."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import harken
from harken._core import inspection, tools
from harken.cli import main
from harken.compile.bundle_format import Manifest
from harken.compile.families import open_same_model
from harken.loading.sizes import size_of
from helpers import RATE, check_result, clip, clip_path
from stand_ins import open_stand_in
from streaming import confirmed, play
from tiny_checkpoint import edit_json, update_json
from transducers import TOKENS, reference_logits, reference_tokens, write_random

READ = [len(TOKENS), 7, 40, 7]
SHAPES = {
    "biased": {},
    "published": {
        "encoder": {"attention_bias": False, "convolution_bias": False, "scale_input": False}
        | {"num_attention_heads": 1, "num_mel_bins": 128, "subsampling_conv_channels": 128},
    },
    "narrow": {
        "encoder": {"hidden_size": 96, "num_attention_heads": 3, "intermediate_size": 160}
        | {"conv_kernel_size": 31, "subsampling_factor": 4, "num_mel_bins": 80},
        "front_end": {"n_fft": 1024, "win_length": 801, "preemphasis": None},
        "decoder_hidden_size": 64,
        "num_decoder_layers": 1,
        "durations": [0, 1, 2],
    },
    "coarse": {"encoder": {"subsampling_factor": 16}, "num_decoder_layers": 3},
}


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARKEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    return folder, write_random(folder)


@pytest.fixture
def copy(plain, tmp_path):
    return shutil.copytree(plain[0], tmp_path / "copy")


def distance(model, reference, samples):
    expected = reference_logits(*reference, samples, READ)
    found = tools.transducer_logits(model._core, samples, READ, 0)[:, : expected.shape[1]]
    # The predictor's part is the same in every frame, and would hide a fault of the encoder.
    return np.linalg.norm(found - expected) / np.linalg.norm(expected - expected.mean(axis=0))


@pytest.mark.parametrize("name", SHAPES)
def test_each_precision_and_device_gives_the_logits_of_transformers(tmp_path, name):
    reference, samples = write_random(tmp_path, **SHAPES[name]), clip("a")
    for precision, most in (("fp32", 3e-5), ("fp16", 0.003), ("int8", 0.1)):
        assert distance(harken.load(tmp_path, precision=precision), reference, samples) < most
    device = open_stand_in("onnx", tmp_path, harken.compile_model(tmp_path, precision="fp32"))
    assert distance(device, reference, samples) < 0.02


@pytest.mark.parametrize("kind", ["parakeet_tdt", "parakeet_tdt_ctc"])
def test_extra_heads_are_left_out(plain, copy, kind):
    extra = {"ctc_head.weight": np.ones((9, 64), "f4"), "vad_head.steps": np.ones(1, "i8")}
    save_file(load_file(copy / "model.safetensors") | extra, copy / "model.safetensors")
    update_json(copy / "config.json", model_type=kind, vad_head={})
    assert distance(harken.load(copy, precision="fp32"), plain[1], clip("a")) < 3e-5


def test_audio_of_any_length_up_to_a_window(plain):
    model, speech = harken.load(plain[0], precision="fp32"), clip("long")
    lengths = [*np.random.default_rng(0).integers(1600, 4 * RATE, 12), 2560, 2559, 30 * RATE]
    for length in lengths:
        assert distance(model, plain[1], speech[RATE : RATE + length]) < 1e-3, length


def test_greedy_decoding_gives_the_tokens_of_transformers(tmp_path):
    # transformers has no limit on the tokens in one frame.
    reference = write_random(tmp_path, max_symbols_per_step=100)
    found = inspection.transducer_tokens(harken.load(tmp_path, precision="fp32")._core, clip("a"))
    assert len(set(found)) > 5
    assert found == reference_tokens(*reference, clip("a"))


def test_a_model_that_never_moves_on_is_made_to(tmp_path):
    write_random(tmp_path, durations=[0], max_symbols_per_step=3)
    found = inspection.transducer_tokens(harken.load(tmp_path)._core, clip("a")[:RATE])
    assert 13 < len(found) <= 3 * 13


def test_reused_frames_and_threads_change_no_bit(plain):
    one, two = (harken.load(plain[0], threads=threads)._core for threads in (1, 2))
    expected = tools.transducer_logits(one, clip("a"), READ, 0)
    for reused in (0, 1, 2, 7, 33, len(expected) - 1):
        assert np.array_equal(tools.transducer_logits(two, clip("a"), READ, reused), expected)


@pytest.mark.parametrize("name", ["published", "coarse"])
def test_windows_that_share_a_pass_give_the_results_of_each_alone(tmp_path, name):
    write_random(tmp_path, **SHAPES[name])
    model, random = harken.load(tmp_path), np.random.default_rng(0)
    clips = [clip("long")[RATE : RATE + n] for n in random.integers(RATE, 4 * RATE, 8)]
    options = {"logprob_threshold": None, "no_speech_threshold": None}
    with model.profile() as alone:
        expected = [model.transcribe(each, **options).segments for each in clips]
    with model.profile() as together:
        assert [result.segments for result in model.transcribe_many(clips, **options)] == expected
    assert all(expected)
    assert together.stages["encoder"].count <= alone.stages["encoder"].count - 7
    with ThreadPoolExecutor(8) as pool:  # separate calls share passes too
        found = pool.map(lambda each: model.transcribe(each, **options).segments, 3 * clips)
        assert list(found) == 3 * expected


def test_a_devices_padding_to_a_fixed_length_changes_nothing(plain, copy):
    model = open_stand_in("onnx", copy, harken.compile_model(copy, precision="fp32"))
    speech = clip("long")
    for mel_frames in (81, 82, 83, 85, 1023, 1024, 1025, 2999, 3000):
        assert distance(model, plain[1], speech[RATE : RATE + 160 * mel_frames]) < 0.005, mel_frames


def test_a_stream_runs_on_a_device(copy):
    model = open_stand_in("onnx", copy, harken.compile_model(copy))
    assert confirmed(play(model, clip("a"), every=1.5))


def test_a_merged_lora_is_another_model(copy):
    bundle = harken.compile_model(copy)
    open_same_model(copy, bundle)
    weights = load_file(copy / "model.safetensors")
    weights["encoder.layers.0.self_attn.q_proj.weight"] *= 1.1
    save_file(weights, copy / "model.safetensors")
    with pytest.raises(harken.ModelError, match="has changed"):
        open_same_model(copy, bundle)


def test_training_is_refused(copy, tmp_path, capsys):
    for kind, *flags in (["drafter"], ["decoder", "--layers", "1", "-o", str(tmp_path / "out")]):
        assert main(["train", kind, str(copy), str(clip_path("a").parent), *flags]) == 2
        assert "Whisper" in capsys.readouterr().err


def test_core_ml_is_refused_by_name(copy):
    with pytest.raises(harken.OptionError, match="the device coreml cannot run copy"):
        open_stand_in("coreml", copy, harken.compile_model(copy))
    with pytest.raises(harken.OptionError, match="the device coreml-encoder cannot run copy"):
        open_stand_in("encoder", copy, harken.compile_model(copy))


def test_the_bundle_carries_the_attribution_and_can_be_mended(copy, tmp_path):
    bundle = harken.compile_model(copy, output_dir=tmp_path / "bundle")
    notice = (bundle / "NOTICE.txt").read_text()
    assert "NVIDIA" in notice
    assert "creativecommons.org/licenses/by/4.0" in notice
    (bundle / "joint.onnx").write_bytes(b"")
    with pytest.raises(harken.ModelError, match=r"joint\.onnx"):
        harken.load(bundle)
    harken.compile_model(copy, output_dir=bundle)
    assert check_result(harken.load(bundle).transcribe(clip("a"))).text


@pytest.mark.parametrize(
    ("card", "languages"),
    [
        ("---\nlanguage:\n- en\n- no\n---\n", ["en", "no"]),
        ("---\r\nlanguage: German\r\n---\r\n", ["de"]),
        ("---\nlanguage: [multilingual, en]\n---\n", []),
        ("---\nlanguage: [\n---\n", []),
        ("No header.", []),
    ],
)
def test_the_languages_are_those_of_the_model_card(copy, card, languages):
    (copy / "README.md").write_bytes(card.encode())
    bundle = harken.compile_model(copy)
    assert json.loads((bundle / "manifest.json").read_bytes())["languages"] == languages
    model = harken.load(bundle)
    only = languages[0] if len(languages) == 1 else None
    assert model.transcribe(clip("thanks")).language == only
    if languages:
        with pytest.raises(harken.OptionError, match="use a model such as turbo"):
            model.transcribe(clip("thanks"), language="ja")
    else:
        assert model.transcribe(clip("thanks"), language="Japanese").language == "ja"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.update(model_type="parakeet_ctc"), "only Parakeet's TDT models"),
        (lambda c: c.update(blank_token_id=9999), "a blank token in the vocabulary"),
        (lambda c: c.update(durations=["a", 1, 2, 3, 4]), "a list of durations"),
        (lambda c: c.update(encoder_config="x"), "damaged"),
        (lambda c: c["encoder_config"].update(num_attention_heads=8), "heads of a multiple of 32"),
        (lambda c: c["encoder_config"].update(hidden_act="gelu"), "SiLU"),
        (lambda c: c["encoder_config"].update(num_hidden_layers=3), r"lack encoder\.layers\.2"),
        (lambda c: c["encoder_config"].update(hidden_size=None), "hidden_size is None"),
    ],
)
def test_a_checkpoint_that_cannot_be_run_is_refused(copy, change, message):
    edit_json(copy / "config.json", change)
    with pytest.raises(harken.ModelError, match=message):
        harken.load(copy)


def test_a_nemo_archive_is_refused(tmp_path):
    (tmp_path / "model.nemo").write_bytes(b"archive")
    with pytest.raises(harken.ModelError, match="is a NeMo archive"):
        harken.load(tmp_path)


def test_a_target_size_is_met_with_little_change(tmp_path):
    reference = write_random(tmp_path, encoder={"hidden_size": 256, "intermediate_size": 1024})
    target = size_of([harken.compile_model(tmp_path)]) - 800_000  # of 3 MB in the encoder's layers
    bundle = harken.compile_model(tmp_path, target_size=target)
    assert target - 400_000 < size_of([bundle]) <= target
    assert len(set(Manifest.read(bundle).entries["palettes"].values())) > 1
    assert distance(harken.load(bundle), reference, clip("a")) < 0.3
