"""The real tiny model on every device's programs, against transformers and the CPU's back end."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pytest

import harken
from checkpoints import tiny_folder
from harken._core import inspection, tools
from harken.compile.folders import describe_files
from harken.compile.whisper.checkpoint import WhisperCheckpoint
from harken.compile.whisper.padding import build_cache
from harken.compile.whisper.programs import Source
from harken.loading.devices import add_target
from helpers import (
    RATE,
    STORED,
    check_result,
    clip,
    load_samples,
    recorded,
    text_of,
    word_error,
    words_of,
)
from paddings import always_sampled
from parity import EXACT, START, generated, log_probabilities, tokens_of
from stand_ins import DEVICES, NEEDS_COREMLTOOLS, copy_of_tiny, open_stand_in
from streaming import confirmed, play
from tiny_checkpoint import update_json

SAMPLE = STORED / "onnx.v1"
PLAIN = {"language": "en", "temperature": 0}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return copy_of_tiny(tmp_path_factory.mktemp("devices"), "fp32")


@pytest.fixture(scope="module")
def cpu(bundle):
    return harken.load(bundle, threads=2)


@pytest.fixture(scope="module", params=DEVICES)
def device(request, bundle):
    return open_stand_in(request.param, "tiny", bundle)


@pytest.fixture(scope="module")
def compact(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compact") / "tiny"
    return harken.compile_model("tiny", target_size="50 MB", output_dir=folder)


@cache
def reference_tokens(path):
    return generated(load_samples(path))


def divergence(model, cpu, samples):
    tokens = [*START, 50364, *inspection.encode(cpu._core, " " + text_of("a"))][:12]
    found, expected = (
        log_probabilities(tools.logits(one._core, samples, tokens, True).astype(float))
        for one in (model, cpu)
    )
    return (np.exp(expected) * (expected - found)).sum(-1).max()


@pytest.mark.parametrize("rows", [slice(1), pytest.param(slice(1, 8), marks=pytest.mark.slow)])
def test_it_gives_the_references_tokens_on_recorded_speech(device, speech, rows):
    for row in recorded(speech, "short")[rows]:
        result = device.transcribe(row["path"], language="en", **EXACT)
        assert tokens_of(result) == reference_tokens(row["path"])


@pytest.mark.parametrize(
    "frames", [512, *(pytest.param(n, marks=pytest.mark.slow) for n in (256, 1024, 1550))]
)
def test_each_length_gives_the_cpus_probabilities(device, cpu, frames):
    # The CPU's encoder length follows the audio, so this clip makes it equal to the device's.
    samples = clip("long")[: (frames - 50) * RATE // 50]
    assert divergence(device, cpu, samples) < 1e-3


def test_a_batch_with_drafts_and_word_times_is_the_cpus(device, cpu):
    clips = [clip("a"), clip("word"), clip("numbers")]
    options = {"word_timestamps": True, "draft_text": text_of("a"), **PLAIN}
    with device.profile() as profile:
        found = list(device.transcribe_many(clips, **options))
    assert profile.counters["accepted_tokens"] > 5
    for ours, theirs in zip(found, cpu.transcribe_many(clips, **options), strict=True):
        assert word_error(theirs.text, check_result(ours).text) == 0
        times = [[(word.start, word.end) for word in words_of(one)] for one in (ours, theirs)]
        np.testing.assert_allclose(*times, atol=0.11)


def test_windows_of_one_length_share_a_pass_of_the_encoder(bundle, cpu):
    model, names = open_stand_in("onnx", "tiny", bundle), ["word", "a", "thanks", "word"]
    with model.profile() as profile:
        found = [result.text for result in model.transcribe_many(map(clip, names), **PLAIN)]
    assert found == [cpu.transcribe(clip(name), **PLAIN).text for name in names]
    assert profile.stages["encoder"].count == 2


@NEEDS_COREMLTOOLS
@pytest.mark.parametrize("is_sampled", [False, True])
def test_core_ml_runs_the_drafter_too(bundle, is_sampled, tmp_path):
    if is_sampled:
        with always_sampled():
            bundle = harken.compile_model("tiny", output_dir=tmp_path)
    model = open_stand_in("coreml", "tiny", bundle)
    options = [json.dumps({"language": "en", "drafter": drafter}) for drafter in (None, "auto")]
    (plain, _), (drafted, counters) = inspection.decode_each(model._core, clip("a"), options)
    assert drafted == plain
    (checksum,) = json.loads((bundle / "coreml.v1/device.json").read_bytes())["drafters"]
    assert model.runner.runs[f"drafter-audio-{checksum}"] == 1
    assert model.runner.runs[f"drafter-{checksum}"] >= counters["accepted_tokens"] > 1


@pytest.mark.slow
def test_the_recurrent_drafter_hears_the_devices_encoder(device):
    options = [json.dumps({"language": "en", "drafter": drafter}) for drafter in (None, "auto")]
    (plain, _), (drafted, counters) = inspection.decode_each(device._core, clip("a"), options)
    assert drafted == plain
    assert counters["accepted_tokens"] > 0


@pytest.mark.slow
def test_beams_find_the_cpus_text(device, cpu):
    options = {"beam_size": 3, "without_timestamps": True, **PLAIN}
    assert device.transcribe(clip("a"), **options).text == cpu.transcribe(clip("a"), **options).text


def test_a_stream_confirms_the_text(device):
    updates = play(device, clip("a"), every=2, language="en")
    assert word_error(text_of("a"), confirmed(updates)) == 0


def test_timing_operators_is_refused_by_name(device):
    with pytest.raises(harken.OptionError, match="cpu only"), device.profile(operators=True):
        pass


@pytest.mark.slow
def test_threads_share_a_device(bundle):
    model, names = open_stand_in("onnx", "tiny", bundle), ["word", "thanks", "word"]
    with ThreadPoolExecutor(len(names)) as pool:
        results = list(pool.map(lambda name: model.transcribe(clip(name), **PLAIN), names))
    assert [word_error(text_of(n), r.text) for n, r in zip(names, results, strict=True)] == [0] * 3


@pytest.mark.slow
def test_a_long_recording_and_a_draft_model(device, cpu):
    result = check_result(device.transcribe(clip("long"), drafter="tiny", **PLAIN))
    assert word_error(cpu.transcribe(clip("long"), **PLAIN).text, result.text) < 0.03


def test_the_silence_of_an_int8_bundle_is_read_as_that_of_an_fp32_one(bundle, tiny, tmp_path):
    checkpoint = WhisperCheckpoint(tiny_folder())
    exact = Source(checkpoint, [], bundle / "silence.bin", False)
    build_cache(tiny._core, tmp_path)
    rounded = Source(checkpoint, [], tmp_path / "silence.bin", True)
    for site in (0, 7):
        pair = np.array([exact.silence(site), rounded.silence(site)], np.float32)
        assert np.linalg.norm(pair[0] - pair[1]) < 0.1 * np.linalg.norm(pair[0])


def test_graphs_stored_in_format_1_still_run(bundle, cpu, tmp_path):
    """The sample has no weights, so it is pointed at today's, by their names."""
    add_target("tiny", bundle, "onnx")
    old = shutil.copytree(
        bundle, tmp_path / "old", copy_function=lambda a, b: Path(b).hardlink_to(a)
    )
    for stored in SAMPLE.iterdir():
        path, content = old / SAMPLE.name / stored.name, stored.read_bytes()
        if path.suffix == ".onnx":
            today = onnx.load(path, load_external_data=False).graph.initializer
            places = {tensor.name: tensor.external_data for tensor in today}
            model = onnx.load_from_string(content)
            for tensor in (t for t in model.graph.initializer if t.external_data):
                del tensor.external_data[:]
                tensor.external_data.extend(places[tensor.name])
            content = model.SerializeToString()
        path.unlink()
        path.write_bytes(content)
    listing = old / SAMPLE.name / "device.json"
    files = describe_files(listing.parent)
    del files[listing.name]
    update_json(listing, files=files)
    model = harken.load(old, device="CPUExecutionProvider", threads=2)
    assert divergence(model, cpu, clip("a")[: 206 * RATE // 50]) < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("kind", DEVICES)
def test_a_bundle_of_a_target_size_serves_devices_too(kind, compact):
    model = open_stand_in(kind, "tiny", compact)
    with model.profile() as profile:
        assert word_error(text_of("a"), model.transcribe(clip("a"), **PLAIN).text) == 0
    assert profile.counters["silence_frames"] > 0
