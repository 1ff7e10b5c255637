"""Palettes, and bundles compiled to a size."""

import itertools
import json

import numpy as np
import pytest
import torch

import harken
from checkpoints import MULTILINGUAL, reference_logits, relative_error, tiny_folder, write_random
from harken._core import tools
from harken.compile.compression import Matrix, choose_recipe
from harken.compile.packing import WeightFormat
from harken.compile.palettes import WIDTHS, palettize, relative_errors
from harken.compile.whisper import bundle as bundle_module
from harken.compile.whisper.checkpoint import WhisperCheckpoint
from harken.compile.whisper.network import OUTPUT_LAYER, linear_layers
from helpers import check_result, clip, text_of, word_error

pytestmark = pytest.mark.filterwarnings("ignore:.* will encode whole windows")


def heavy_tailed(seed, outputs=40, inputs=256):
    random = np.random.default_rng(seed)
    return np.float32(
        random.standard_t(4, (outputs, inputs)) * random.uniform(0.01, 1, (outputs, 1))
    )


@pytest.mark.parametrize("bits", WIDTHS[:-1])
@pytest.mark.parametrize("seed", range(3))
def test_a_palette_keeps_outliers_and_beats_plain_rounding(bits, seed):
    matrix = heavy_tailed(seed)
    palette = palettize(matrix, bits, outlier_share=0.005)
    dense, kept = palette.dense(), palette.outlier_positions
    assert palette.indices.max() < 2**bits == len(palette.table)
    assert 0 < len(kept) < 0.01 * matrix.size
    assert dense.flat[kept] == pytest.approx(matrix.flat[kept], rel=1e-3)

    step = 2 * np.abs(matrix).max(axis=1, keepdims=True) / 2**bits
    rounded = (np.floor(matrix / step) + 0.5) * step
    assert np.linalg.norm(dense - matrix) < 0.7 * np.linalg.norm(rounded - matrix)

    # The bound that keeps the kernels' 16-bit sums from overflowing.
    lanes = palette.table[palette.indices].reshape(len(matrix), -1, 8, 2, 2)
    assert np.sqrt((lanes**2).sum(axis=(2, 4))).max() <= 208


@pytest.mark.parametrize("bits", WIDTHS[:-1])
@pytest.mark.parametrize("seed", range(3))
def test_rotation_lowers_a_palettes_error_to_what_is_predicted(bits, seed):
    matrix = heavy_tailed(seed)
    rotated = WeightFormat.ROTATED_INT8.transform(matrix)
    dense = palettize(rotated, bits).dense()
    error = np.mean(((dense - rotated) / np.abs(rotated).mean(axis=1, keepdims=True)) ** 2)
    assert error == pytest.approx(relative_errors(rotated)[bits], rel=0.3)
    restored, plain = WeightFormat.ROTATED_INT8.restore(dense), palettize(matrix, bits).dense()
    assert np.linalg.norm(restored - matrix) < 0.9 * np.linalg.norm(plain - matrix)


@pytest.mark.parametrize("value", [0, 0.25])
def test_a_constant_matrix_survives(value):
    matrix = np.full((16, 32), value, np.float32)
    assert palettize(matrix, 3).dense() == pytest.approx(matrix, abs=0.01)


def test_bits_go_where_they_matter_and_never_past_the_budget():
    harm = {bits: 4.0**-bits for bits in WIDTHS}
    dull = Matrix("dull", 512, 512, harm)
    touchy = Matrix("touchy", 512, 512, {bits: 300 * value for bits, value in harm.items()})
    for budget in range(2 * dull.size(2), 2 * dull.size(8), 9973):
        recipe = choose_recipe([dull, touchy], budget)
        assert dull.size(recipe["dull"]) + touchy.size(recipe["touchy"]) <= budget
        assert recipe["touchy"] >= recipe["dull"]
    assert choose_recipe([dull, touchy], dull.size(3) + touchy.size(6)) == {"dull": 3, "touchy": 6}


@pytest.mark.parametrize("tied", [True, False])
@torch.no_grad()
def test_the_core_runs_every_width_as_its_dense_weights(tmp_path, monkeypatch, tied):
    reference = write_random(tmp_path, encoder_layers=1, decoder_layers=1, tie_word_embeddings=tied)
    recipe, widths = {}, itertools.cycle(WIDTHS[1:] + WIDTHS[:1])

    def coarsen(layer):
        recipe[layer.name] = next(widths)
        stored = WeightFormat.of("int8", layer.weight.shape[1])
        palette = palettize(stored.transform(layer.weight), recipe[layer.name])
        dense = torch.from_numpy(stored.restore(palette.dense()))
        parent, _, name = layer.name.rpartition(".")
        joined = name in ("qkv_proj", "kv_proj")
        names = [f"{parent}.{part}_proj" for part in name[:-5]] if joined else [layer.name]
        for part, weight in zip(names, dense.chunk(len(names)), strict=True):
            owner = reference if part == OUTPUT_LAYER else reference.model
            owner.get_submodule(part).weight.copy_(weight)

    linear_layers(WhisperCheckpoint(tmp_path), coarsen)
    monkeypatch.setattr(bundle_module, "_fit_recipe", lambda *_: recipe)
    bundle = harken.compile_model(tmp_path, target_size="1 GB", output_dir=tmp_path / "bundle")
    tokens = [MULTILINGUAL[2], MULTILINGUAL[4], MULTILINGUAL[8], 7, 30000, MULTILINGUAL[0] - 1, 16]
    expected = reference_logits(reference, clip("thanks"), tokens)
    model = harken.load(bundle, threads=2)._core
    found = tools.logits(model, clip("thanks"), tokens, False)
    assert relative_error(found, expected) < 0.03
    assert np.array_equal(tools.logits(model, clip("thanks"), tokens[:1], False), found[:1])


def test_tiny_at_half_of_its_bundle(tmp_path):
    bundle = harken.compile_model(tiny_folder(), target_size="42MB", output_dir=tmp_path)
    assert 41e6 < sum(path.stat().st_size for path in bundle.iterdir()) <= 42e6
    manifest = json.loads((bundle / "manifest.json").read_bytes())
    assert manifest["silence_cache"]["enabled"]
    assert len(set(manifest["palettes"].values())) > 2
    result = check_result(harken.load(bundle).transcribe(clip("long"), word_timestamps=True))
    assert word_error(text_of("long"), result.text) < 0.08

    written = (bundle / "weights.bin").stat().st_mtime_ns
    harken.compile_model(tiny_folder(), target_size=42_000_000, output_dir=tmp_path)
    assert (bundle / "weights.bin").stat().st_mtime_ns == written


def test_a_stopped_compression_resumes_and_gives_the_same_bundle(tmp_path, monkeypatch):
    write_random(tmp_path / "model", d_model=64, encoder_layers=1, decoder_layers=1)
    probes = []

    def compress(name, stop_after=None):
        def counted(matrix, errors=relative_errors):
            if len(probes) == stop_after:
                raise KeyboardInterrupt
            probes.append(matrix.shape)
            return errors(matrix)

        probes.clear()
        monkeypatch.setattr("harken.compile.compression.relative_errors", counted)
        bundle = tmp_path / name
        harken.compile_model(tmp_path / "model", target_size="12MB", output_dir=bundle)
        return (bundle / "manifest.json").read_bytes(), len(probes)

    manifest, matrices = compress("unbroken")
    with pytest.raises(KeyboardInterrupt):
        compress("resumed", stop_after=5)
    assert not (tmp_path / "resumed").exists()
    assert compress("resumed") == (manifest, matrices - 5)
    assert not list(tmp_path.glob(".*probes*"))


@pytest.mark.parametrize("size", ["180", "", "-5MB", "big", "1,5 GB", 0, True, "9" * 400])
def test_a_size_that_is_none_is_refused(size):
    with pytest.raises(harken.OptionError, match="such as 180MB"):
        harken.compile_model("tiny", target_size=size)


def test_a_size_out_of_reach_names_the_smallest(tmp_path):
    write_random(tmp_path, d_model=64, encoder_layers=1, decoder_layers=1)
    with pytest.raises(harken.OptionError, match=r"smallest bundle of this model takes \d+ MB"):
        harken.compile_model(tmp_path, target_size="2 MiB", output_dir=tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()
