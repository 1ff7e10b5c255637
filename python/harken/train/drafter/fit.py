"""Fits a recurrent drafter to a model's own labels."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from harken.compile.packing import WeightFormat
from harken.compile.palettes import unpack_nibbles
from harken.compile.whisper.drafter_file import SIZE, write_drafter
from harken.train.drafter.data import SPECIAL_CLASSES, Classes, group, make_batch
from harken.train.drafter.labels import StoredExample
from harken.train.drafter.network import IGNORED, DrafterNetwork
from harken.train.loop import fit
from harken.train.optimiser import Muon
from harken.train.workspace import team

_MATRIX_RATE = 4e-3
_OTHER_RATE = 2e-3
# Low, so that the embeddings of rarely seen tokens stay comparable with the others.
_EMBEDDING_RATE = 5e-4
_WEIGHT_DECAY = 0.1
_EMBEDDING_DEVIATION = 0.1
_STATISTICS_WINDOWS = 64


def fit_drafter(
    bundle: Path,
    examples: Sequence[StoredExample],
    classes: Classes,
    *,
    listens: bool,
    epochs: int,
    checkpoint: Path,
) -> DrafterNetwork:
    device = team().device
    network = _new_network(bundle, examples, classes, listens).to(device)
    table = network.output.weight
    others = [p for p in network.parameters() if p is not table]
    optimisers = [
        Muon([p for p in others if p.ndim == 2], _MATRIX_RATE, _WEIGHT_DECAY),
        torch.optim.AdamW(
            [
                {"params": [p for p in others if p.ndim == 1], "lr": _OTHER_RATE},
                {"params": [table], "lr": _EMBEDDING_RATE},
            ],
            weight_decay=0,
            fused=True,
        ),
    ]
    batches_of = lru_cache(1)(lambda epoch: group(examples, epoch))
    count = len(batches_of(0))

    def loss_at(step: int) -> Tensor:
        windows = [example.load() for example in batches_of(step // count)[step % count]]
        return network.loss(make_batch(windows, classes, np.random.default_rng(step)).to(device))

    fit(network, optimisers, loss_at, epochs * count, checkpoint)
    return network.cpu()


@torch.no_grad()
def depth_accuracy(
    network: DrafterNetwork, examples: Sequence[StoredExample], classes: Classes
) -> list[float]:
    """For each depth, the share of chains whose best guesses are right that far."""
    runs = []
    for example in examples:
        batch = make_batch([example.load()], classes, None)
        targets = batch.classes[0, :, 1:]
        guesses = torch.full_like(targets, -1)
        guesses[targets != IGNORED] = network.output(network(batch)[0]).argmax(-1)
        runs.append((guesses == targets).cumprod(-1))
    return torch.cat(runs).float().mean(0).tolist()


def save_drafter(
    file: Path,
    network: DrafterNetwork,
    tokens: NDArray[np.int32],
    model: str,
    fingerprint: str,
    languages: list[str],
) -> None:
    """`tokens` gives the token of each class after the special ones."""
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    description = {
        "model": model,
        "fingerprint": fingerprint,
        "languages": languages,
        "listens": network.listens,
        "classes": SPECIAL_CLASSES + len(tokens),
    }
    write_drafter(file, {"tokens": tokens, **weights}, description)


def _new_network(
    bundle: Path, examples: Sequence[StoredExample], classes: Classes, listens: bool
) -> DrafterNetwork:
    """Embeddings start as the principal components of the model's, which cover unseen tokens."""
    torch.manual_seed(0)
    own = _model_embeddings(bundle, classes.tokens)
    own -= own.mean(0)
    directions, strengths, _ = torch.linalg.svd(own, full_matrices=False)
    table = torch.randn(SPECIAL_CLASSES + len(own), SIZE) * _EMBEDDING_DEVIATION
    main = (directions * strengths.sqrt())[:, :SIZE]
    table[SPECIAL_CLASSES:, : main.shape[1]] = main * _EMBEDDING_DEVIATION / main.std()

    network = DrafterNetwork(table, own.shape[1], listens)
    counts = np.concatenate([np.full(SPECIAL_CLASSES, len(examples)), classes.counts])
    network.output.bias.data = 0.5 * torch.from_numpy(counts + 0.5).log().float()
    if listens:
        some = examples[:: max(1, len(examples) // _STATISTICS_WINDOWS)]
        audio = torch.from_numpy(np.concatenate([e.load().audio[: e.length] for e in some])).float()
        network.audio_mean, network.audio_scale = audio.mean(0), 1 / (audio.std(0) + 1e-3)
    return network


def _model_embeddings(bundle: Path, tokens: NDArray[np.int32]) -> Tensor:
    """Up to their mean, and roughly if the bundle keeps them only as its output layer."""
    index = json.loads((bundle / "weights.json").read_bytes())

    def stored(name: str) -> NDArray[Any]:
        entry = index[name]
        shape = tuple(entry["shape"])
        return np.memmap(bundle / "weights.bin", entry["type"], "r", entry["offset"], shape)

    if "decoder.embed_tokens.weight" in index:
        return torch.from_numpy(np.array(stored("decoder.embed_tokens.weight")[tokens], np.float32))
    packed, scales = stored("proj_out.rough.packed"), stored("proj_out.rough.scales")
    table = unpack_nibbles(packed, scales, len(stored("proj_out.mean")))
    return torch.from_numpy(WeightFormat.ROTATED_INT8.restore(table[tokens]))
